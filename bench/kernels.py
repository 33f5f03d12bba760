"""The figures for GPU kernels. The peer is Oclgrind."""

import sys
from collections import Counter
from pathlib import Path

from measure import CORPUS, median_seconds, output_of, records_of

OURS = ("run", "kernel.py", "--inputs", "inputs.npz", "--race-free")
THEIRS = ("oclgrind-kernel", "--data-races", "--uninitialized", "--num-threads", "1", "kernel.sim")


def tiled_matmul(tircheck: Path, work: Path) -> None:
    peer = 0.0
    for size in (128, 512):
        output_of(sys.executable, CORPUS / "oclgrind.py", "matmul", work, str(size))
        # At the larger size Oclgrind would take a quarter of an hour, so its rate is carried over.
        peer = peer or size**3 / median_seconds(1, *THEIRS, folder=work)
        rate = size**3 / median_seconds(5, tircheck, *OURS, folder=work)
        shadow = records_of(tircheck, *OURS, "--json", folder=work)[0]["shadow_bytes"] / (3 * 4 * size**2)
        print(
            f"{size}-cubed kernel: {rate / 1e6:.0f} M multiply-adds a second, {rate / peer:.0f}x Oclgrind's "
            f"{peer / 1e6:.2f} M; shadow memory is {shadow:.2f}x the data"
        )


def barriers(tircheck: Path, work: Path) -> None:
    outcomes: Counter[str] = Counter()
    for record in records_of(sys.executable, CORPUS / "oclgrind.py", "barriers", work, tircheck):
        if "not_opencl" in record:
            print(f"{record['workload']} cannot be emitted as OpenCL")
            continue
        theirs = record["oclgrind"] and ("race" if "data race" in record["oclgrind"] else record["oclgrind"])
        outcomes[
            f"{'whole kernels' if record['removed'] is None else 'barriers removed'}: Oclgrind {theirs}, "
            f"tircheck {record['ours']}, and with synchronous copies {record['ours_if_synchronous']}"
        ] += 1
    for outcome, count in sorted(outcomes.items()):
        print(count, outcome)
