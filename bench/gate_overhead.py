"""What the gate adds to compiling the corpus.

python bench/gate_overhead.py TIRCHECK WORK_FOLDER [PREFIX]
"""

import subprocess
import sys
from pathlib import Path

from measure import CORPUS

# The time is the script's own, so that it leaves out importing TVM.
COMPILE = """
import sys, time, tvm
from workloads import WORKLOADS
start = time.perf_counter()
for name, make in WORKLOADS.items():
    if name.startswith(sys.argv[1]):
        work = make()
        with tvm.transform.PassContext(opt_level=3, config=work.config):
            tvm.tirx.build(work.scheduled, tvm.target.Target(work.target))
print(time.perf_counter() - start)
"""


def gate_overhead(tircheck: Path, work: Path, prefix: str = "") -> None:
    """Schedules and compiles the workloads whose names start so, outside the gate and then inside."""
    script = [sys.executable, "-c", COMPILE, prefix]
    gate = [str(tircheck), "gate", "--save", str(work.resolve() / "failures"), "--"]
    outside = subprocess.run(script, cwd=CORPUS, capture_output=True, text=True, check=True)
    inside = subprocess.run(gate + script, cwd=CORPUS, capture_output=True, text=True, check=True)
    plain, gated = float(outside.stdout), float(inside.stdout)
    print(f"compiling the corpus: {plain:.1f} s, and {gated:.1f} s in the gate, {gated / plain:.1f}x as long")
    print(next(line for line in inside.stderr.splitlines() if " pairs: " in line))


if __name__ == "__main__":
    gate_overhead(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), *sys.argv[3:])
