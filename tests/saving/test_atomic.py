"""A save removes what a killed save left, and leaves a save in progress alone."""

import os
import subprocess
import sys

import pytest

import tidyboost as tb
from tidyboost.saving import atomic

WRITER = """
import runpy, sys
with runpy.run_path(sys.argv[1])["replacing"](sys.argv[2]) as file:
    file.write(b"whole")
    print(flush=True)
    sys.stdin.readline()
"""
TAILOR = tb.tailor().adjust_numeric_range(0)


def paused_writer(path):
    command = [sys.executable, "-c", WRITER, atomic.__file__, str(path)]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    writer.stdout.readline()
    return writer


@pytest.mark.skipif(sys.platform == "win32", reason="Without locks, only age tells")
def test_the_next_save_removes_a_killed_saves_file_and_spares_a_live_one(tmp_path):
    (tmp_path / ".tidyboost-notes.tmp").touch()
    with paused_writer(tmp_path / "live") as live, paused_writer(tmp_path / "killed") as killed:
        killed.kill()
        killed.wait()
        assert len(os.listdir(tmp_path)) == 3
        TAILOR.save(tmp_path / "tailor.zip")
        live.communicate(b"\n")
    assert sorted(os.listdir(tmp_path)) == [".tidyboost-notes.tmp", "live", "tailor.zip"]
    assert (tmp_path / "live").read_bytes() == b"whole"


def test_without_locks_only_an_old_temporary_file_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "_lock", lambda file, exclusive: False)
    old, recent = (tmp_path / f".tidyboost-{digit * 16}.tmp" for digit in "01")
    old.touch()
    recent.touch()
    os.utime(old, (0, 0))
    TAILOR.save(tmp_path / "tailor.zip")
    assert sorted(os.listdir(tmp_path)) == [recent.name, "tailor.zip"]
