import shlex

import pytest
from click.testing import CliRunner

from tidyboost.cli.commands import tidyboost


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run():
    """Run a command that must succeed."""

    def call(line, stdin=None):
        result = CliRunner().invoke(tidyboost, shlex.split(line), stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result

    return call


@pytest.fixture
def refusal(folder):
    """The one line with which a command fails, having left every file as it was."""

    def call(line):
        before = {path: path.read_bytes() for path in folder.iterdir()}
        result = CliRunner().invoke(tidyboost, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 1
        assert {path: path.read_bytes() for path in folder.iterdir()} == before
        *notes, error = result.stderr.splitlines()
        assert error.startswith("Error: ") and all(n.startswith("Left out") for n in notes)
        return error

    return call
