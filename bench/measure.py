"""Runs and times commands."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

CORPUS = Path(__file__).parents[1] / "tests" / "corpus"


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd=folder).stdout


def records_of(*command: str | Path, folder: Path | None = None) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output_of(*command, folder=folder).splitlines()]


def median_seconds(repeats: int, *command: str | Path, folder: Path | None = None) -> float:
    def once() -> float:
        start = time.perf_counter()
        output_of(*command, folder=folder)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeats))


def record_corpus(prefix: str, work: Path) -> None:
    """Lists the pairs of the workloads whose names start so in `work / "pairs.jsonl"`."""
    names = output_of(sys.executable, "-c", "from workloads import *; print(*WORKLOADS)", folder=CORPUS)
    output_of(sys.executable, CORPUS / "record.py", work, *(name for name in names.split() if name.startswith(prefix)))
