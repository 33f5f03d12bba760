"""What ten times the program costs, through the command line and through Python.

python bench/large_programs.py TIRCHECK
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CALL = (
    "import sys, time, tircheck; t = time.perf_counter(); tircheck.check(*sys.argv[1:]); print(time.perf_counter() - t)"
)


def unrolled(lines: int, value: str) -> str:
    header = f"@T.prim_func\ndef main(A: T.Buffer(({lines + 1},)), B: T.Buffer(({lines},))):\n"
    return header + "".join(f"    B[{i}] = {value.format(i, i + 1)}\n" for i in range(lines))


def module(functions: int, loops: str) -> str:
    return "@I.ir_module\nclass Module:\n" + "".join(
        f"    @T.prim_func\n    def f{k}(A: T.Buffer((8, {k + 8})), B: T.Buffer((8, {k + 8}))):\n"
        f"        for {loops} in T.grid(8, 8):\n            B[i, j] = A[i, j] + 1.0\n"
        for k in range(functions)
    )


def measure(*command: str | Path) -> str:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1), command
    return f"{time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB"


def main(tircheck: Path, work: Path) -> None:
    before, after = work / "before.py", work / "after.py"
    package = os.environ | {"PYTHONPATH": str(tircheck.parent / "python")}
    pairs = [
        (f"{n} lines", unrolled(n, "A[{0}] * 2.0 + A[{1}]"), unrolled(n, "A[{1}] + A[{0}] * 2.0"))
        for n in (5000, 50000)
    ]
    pairs += [(f"{n} functions", module(n, "i, j"), module(n, "j, i")) for n in (100, 1000)]
    for name, first, second in pairs:
        before.write_text(first)
        after.write_text(second)
        print(f"{name}: check {measure(tircheck, 'check', before, after)}", end="; ")
        inside = subprocess.check_output([sys.executable, "-c", CALL, before, after], env=package)
        print(f"in Python {float(inside):.2f} s", end="; ")
        print(f"opt {measure(tircheck, 'opt', before, '--pass', 'FlattenBuffer')}", end="; ")
        after.write_text("-".join(second.rsplit("+", 1)))
        print(
            f"refuted, with --html {measure(tircheck, 'check', before, after, '--html', work / 'page.html')}",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(folder))
