"""What judging generated code adds to compiling and running it, over the corpus's CPU workloads.

python bench/backends.py TIRCHECK WORK_FOLDER
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from measure import CORPUS


def backends(program: Path, folder: Path) -> None:
    sys.path[:0] = [str(CORPUS), str(program.parent / "python")]
    import baseline  # type: ignore[import-not-found]
    import tircheck
    import tvm  # type: ignore[import-untyped]
    import workloads  # type: ignore[import-not-found]

    folder.mkdir(parents=True, exist_ok=True)
    saved = folder / "program.json"
    works = [make() for name, make in workloads.WORKLOADS.items() if name.startswith("cpu_")]
    seconds: Counter[str] = Counter()
    # The first round only warms both sides up.
    for work in works[:1] + works:
        saved.write_text(tvm.ir.save_json(work.scheduled))
        inputs = baseline.random_inputs(work.scheduled, work.sizes)
        marks = [time.perf_counter()]
        baseline.compile_and_run(work.scheduled, inputs)
        for source in (saved, work.scheduled):
            marks.append(time.perf_counter())
            assert tircheck.check_backend(source, work.target, sizes=work.sizes)
        taken = np.diff([*marks, time.perf_counter()]) * bool(seconds)
        seconds.update(dict(zip(("TVM", "JSON", "a live module"), taken, strict=True)))
    peer = seconds.pop("TVM")
    print(f"compiling and running {len(works)} workloads: {peer:.2f} s")
    for way, ours in seconds.items():
        print(f"check_backend on {way}: {ours:.2f} s, {100 * (ours / peer - 1):.0f}% more")


if __name__ == "__main__":
    backends(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
