"""After `tidyboost warm`, nothing is left to compile."""

import json
import subprocess
import sys
from pathlib import Path


def test_no_kernel_and_no_signature_is_forgotten():
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            "import runpy; runpy.run_path('tests/cli/after_warming.py', run_name='__main__')",
        ],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout.splitlines()[-1])
    remedy = "Add a fit that uses it to tidyboost/cli/warming.py."
    assert "tidyboost.grower.growth.grow_on_bags" in report["warmed"]
    assert [name for name, count in report["warmed"].items() if not count] == [], remedy
    assert {name: new for name, new in report["later"].items() if new} == {}, remedy
