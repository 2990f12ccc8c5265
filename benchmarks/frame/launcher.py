"""Run Python code in a child process, and report its time and peak memory.

A child's peak memory starts from its parent's, so the parent has to be this small.
"""

import json
import resource
import subprocess
import sys
import textwrap
import time

REPORT = """
import json
score = globals().get("score")
readings = score if isinstance(score, dict) else {"score": score}
print("\\n@reply", json.dumps(readings, default=lambda x: x.tolist()))
"""

start = time.perf_counter()
if subprocess.call([sys.executable, "-c", textwrap.dedent(sys.argv[1]) + REPORT]) == 0:
    wall = time.perf_counter() - start
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(
        "@reply", json.dumps({"wall": wall, "cpu": used.ru_utime + used.ru_stime, "MB": megabytes})
    )
