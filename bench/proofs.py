"""The figures for proofs. The peer is the time that TVM takes to compile the same workloads."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from measure import CORPUS, median_seconds, output_of, record_corpus, records_of

TILE = """@T.prim_func(s_tir=True)
def main(A: T.Buffer((64, 4096)), B: T.Buffer((4096, 64)), C: T.Buffer((64, 64))):
    for i, j in T.grid(64, 64):
        C[i, j] = 0.0
    for {loops}:
        C[{i}, {j}] += A[{i}, {k}] * B[{k}, {j}]
"""
NAIVE = {"loops": "i, j, k in T.grid(64, 64, 4096)", "i": "i", "j": "j", "k": "k"}
TILED = {"loops": "a, b, c, i, k, j in T.grid(4, 4, 128, 16, 32, 16)", "i": "a * 16 + i", "j": "b * 16 + j"}


def corpus(tircheck: Path, work: Path) -> None:
    record_corpus("", work)
    pairs = [json.loads(line) for line in (work / "pairs.jsonl").read_text().splitlines()]
    theirs = sorted(float(output_of(sys.executable, CORPUS / "compile_time.py")) for _ in range(3))[1]
    command: list[str | Path] = [tircheck, "check", "--pairs", work / "pairs.jsonl", "--jobs", "1", "--json"]
    ours = median_seconds(3, *command)
    print(f"{len(pairs)} pairs: {ours:.1f} s, {ours / theirs:.1f}x the {theirs:.1f} s in which TVM compiles them")
    records = records_of(*command)
    for outcome, count in Counter((r["verdict"], r["method"], r["scope"]) for r in records).most_common():
        print(count, *outcome)
    symbolic = [r for r, pair in zip(records, pairs, strict=True) if pair["example_sizes"] and r["pass"] != "Schedule"]
    others = Counter(r["pass"] for r in symbolic if r["scope"] != "all-shapes")
    print(f"of {len(symbolic)} symbolic lowering pairs, {others.total()} are not all-shapes: {dict(others)}")


def tile(tircheck: Path, work: Path) -> None:
    (work / "naive.py").write_text(TILE.format(**NAIVE))
    for order, k in (("in order", "c * 32 + k"), ("reordered", "k * 128 + c")):
        (work / "tiled.py").write_text(TILE.format(**TILED, k=k))
        command: list[str | Path] = [tircheck, "check", work / "naive.py", work / "tiled.py", "--json"]
        record = records_of(*command)[0]
        seconds = median_seconds(5, *command)
        print(f"64x64x4096 tile, its sums {order}: {record['verdict']}, {record['floats']}, in {seconds:.2f} s")


def deployed(tircheck: Path, work: Path) -> None:
    for name in ("matmul_4096", "resnet_convolution", "softmax_50000"):
        output_of(sys.executable, CORPUS / "deployed.py", work, name)
        command: list[str | Path] = [tircheck, "check", "--pairs", work / "pairs.jsonl", "--jobs", "1", "--json"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            verdicts = Counter(json.loads(line)["verdict"] for line in process.stdout or ())
            peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
        print(f"{name}: {dict(verdicts)} in {time.perf_counter() - start:.1f} s and {peak:.0f} MiB")
