"""How many cases a campaign judges in a second, beside compiling and running each with TVM, and how Dask scales.

python bench/fuzzing.py TIRCHECK
"""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any


def campaign(program: str, out: Path, target: str, cases: int, *options: str) -> tuple[float, dict[str, int]]:
    """The whole command is timed: starting TVM, storing results and reducing findings too."""
    start = time.perf_counter()
    command = [program, "fuzz", "--target", target, "--cases", str(cases), "--seed", "11", "--out", str(out)]
    result = subprocess.run([*command, "--python", sys.executable, *options], capture_output=True, check=False)
    seconds = time.perf_counter() - start
    assert result.returncode in (0, 1), result.stderr
    with closing(sqlite3.connect(out / "campaign.db")) as database:
        return seconds, dict(database.execute("SELECT * FROM counts"))


def peer_rate(out: Path) -> float:
    """A differential fuzzer must at least build each program twice. This builds the campaign's own favourites once."""
    import tvm  # type: ignore[import-untyped]

    with closing(sqlite3.connect(out / "campaign.db")) as database:
        scripts = [
            json.loads(given)["program"] for (given,) in database.execute("SELECT given FROM favourites LIMIT 40")
        ]
    seconds = []
    for script in scripts:
        with suppress(Exception):
            mod = tvm.script.from_source(script, check_well_formed=False)
            start = time.perf_counter()
            tvm.tirx.build(mod, "llvm")["main"]
            seconds.append(time.perf_counter() - start)
    return len(seconds) / sum(seconds) / 2


def rates(program: str, work: Path) -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    peer = None
    for target, cases in (("builtin", 30000), ("tvm:StmtSimplify", 5000), ("tvm:RemoveNoOp", 5000)):
        seconds, counts = campaign(program, work / target, target, cases, "--jobs", "1")
        peer = peer or peer_rate(work / target)
        print(
            f"{target}: {cases / seconds:.0f} cases a second, {counts['judged'] / seconds:.0f} of them judged, "
            f"{counts['judged'] / seconds / peer:.0f}x the {peer:.1f} of building twice; "
            f"{100 - 100 * counts['invalid'] / cases:.1f}% valid"
        )
    os.sched_setaffinity(0, cores)


def five_minutes(program: str, work: Path) -> None:
    """Two campaigns at once, with a worker each."""
    commands = [
        [program, "fuzz", "--target", target, "--time", "5m", "--seed", "1", "--jobs", "1", "--json"]
        + ["--out", str(work / target), "--python", sys.executable]
        for target in ("tvm:pipeline", "tvm:schedule")
    ]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for command in commands]
    findings = [json.loads(line) for process in running for line in process.communicate()[0].splitlines()]
    blamed = {finding["pass"] for finding in findings if finding["class"] == "wrong-code"}
    lines = statistics.median(finding["lines"] for finding in findings)
    seconds = statistics.median(finding["seconds_to_reduce"] for finding in findings)
    print(f"five minutes: {len(findings)} findings, with wrong code from {len(blamed)} passes and primitives")
    print(f"the median finding has {lines:.0f} lines, and took {seconds:.1f} s to reduce")


def scaling(program: str, work: Path) -> None:
    import distributed

    make: Any = distributed.LocalCluster
    taken = []
    for workers in (1, 2):
        with make(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster:
            options = ("--scheduler", cluster.scheduler_address)
            taken.append(campaign(program, work / f"dask{workers}", "tvm:StmtSimplify", 10000, *options)[0])
    print(f"Dask: {taken[0]:.1f} s with one worker and {taken[1]:.1f} s with two, {taken[0] / taken[1]:.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rates(sys.argv[1], Path(folder))
        five_minutes(sys.argv[1], Path(folder))
        scaling(sys.argv[1], Path(folder))
