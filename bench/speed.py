"""Measures, on one core, the figures in docs/performance.md.

python bench/speed.py TIRCHECK WORK_FOLDER
"""

import os
import statistics
import sys
from pathlib import Path

from gate_overhead import gate_overhead
from kernels import barriers, tiled_matmul
from measure import CORPUS, median_seconds, record_corpus, records_of
from proofs import corpus, deployed, tile
from remaps import remaps

SIZE = 512
HEADER = f"""@T.prim_func(s_tir=True)
def main(A: T.Buffer(({SIZE}, {SIZE})), B: T.Buffer(({SIZE}, {SIZE})), C: T.Buffer(({SIZE}, {SIZE}))):
"""
BLOCK = f"""with T.sblock("C"):
    vi = T.axis.spatial({SIZE}, {{i}})
    vj = T.axis.spatial({SIZE}, {{j}})
    vk = T.axis.reduce({SIZE}, {{k}})
    with T.init():
        C[vi, vj] = 0.0
    C[vi, vj] += A[vi, vk] * B[vk, vj]"""
# Loops, outermost first, and then the three indices.
MATMULS = {
    "naive": (["i, j, k in T.grid(512, 512, 512)"], "i", "j", "k"),
    "tiled 32x32x32": (
        ["a, b, c, i, j, k in T.grid(16, 16, 16, 32, 32, 32)"],
        "a * 32 + i",
        "b * 32 + j",
        "c * 32 + k",
    ),
    "tiled 8x16x4, parallel and vectorized": (
        ["a in T.parallel(64)", "b, c, i in T.grid(32, 128, 8)", "k in T.unroll(4)", "j in T.vectorized(16)"],
        "a * 8 + i",
        "b * 16 + j",
        "c * 4 + k",
    ),
}


def verdicts(tircheck: Path, work: Path) -> None:
    record_corpus("cpu_", work)
    theirs = records_of(sys.executable, CORPUS / "baseline.py", work)
    listed = records_of(tircheck, "check", "--pairs", work / "pairs.jsonl", "--jobs", "1", "--json")
    judged = [i for i, record in enumerate(theirs) if record["outcome"] != "cannot compile"]
    baseline = statistics.geometric_mean(theirs[i]["seconds"] for i in judged)
    print(f"compiling both sides: {1e3 * baseline:.0f} ms, over the {len(judged)} of {len(theirs)} pairs it can judge")
    ways = {
        "in one list": [listed[i]["seconds"] for i in judged],
        "of which not identical": [listed[i]["seconds"] for i in judged if listed[i]["method"] != "identical"],
        "a process each, start-up included": [
            median_seconds(1, tircheck, "check", listed[i]["before"], listed[i]["after"]) for i in judged
        ],
    }
    for way, seconds in ways.items():
        ours = statistics.geometric_mean(seconds)
        print(f"tircheck, {way}: {1e3 * ours:.2f} ms, {baseline / ours:.0f}x sooner")


def matmuls(tircheck: Path, work: Path) -> None:
    for name, (loops, i, j, k) in MATMULS.items():
        lines = [f"{'    ' * depth}for {loop}:" for depth, loop in enumerate(loops, 1)]
        lines += ["    " * (len(loops) + 1) + line for line in BLOCK.format(i=i, j=j, k=k).splitlines()]
        (work / "matmul.py").write_text(HEADER + "\n".join(lines) + "\n")
        seconds = median_seconds(5, tircheck, "run", work / "matmul.py")
        print(f"{SIZE}-cubed matmul, {name}: {SIZE**3 / seconds / 1e6:.0f} M multiply-adds a second")


def main() -> None:
    tircheck, work = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    work.mkdir(parents=True, exist_ok=True)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print(f"start-up: {1e3 * median_seconds(50, tircheck, '--version'):.1f} ms")
    matmuls(tircheck, work)
    verdicts(tircheck, work)
    corpus(tircheck, work)
    tile(tircheck, work)
    deployed(tircheck, work)
    gate_overhead(tircheck, work)
    tiled_matmul(tircheck, work / "kernel")
    barriers(tircheck, work / "kernel")
    remaps(tircheck)


if __name__ == "__main__":
    main()
