"""What judging generated code adds to compiling and running it, over the corpus's CPU workloads.

python bench/backends.py TIRCHECK WORK_FOLDER
"""

import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from measure import CORPUS


def compile_and_run(work: Any) -> None:
    import tvm  # type: ignore[import-untyped]

    library = tvm.tirx.build(work.scheduled, tvm.target.Target(work.target))
    sizes = tvm.arith.Analyzer()
    tensors = []
    for buffer in work.scheduled["main"].params:
        for var in (var for extent in buffer.shape for var in tvm.tirx.analysis.undefined_vars(extent)):
            sizes.bind(var, tvm.tirx.const(work.sizes[var.name], "int64"), True)
        shape = [int(sizes.simplify(extent)) for extent in buffer.shape]
        tensors.append(tvm.runtime.tensor(np.zeros(shape, str(buffer.dtype))))
    library["main"](*tensors)


def backends(program: Path, folder: Path) -> None:
    sys.path[:0] = [str(CORPUS), str(program.parent / "python")]
    import tircheck
    import tvm
    import workloads  # type: ignore[import-not-found]

    folder.mkdir(parents=True, exist_ok=True)
    saved = folder / "program.json"
    works = [make() for name, make in workloads.WORKLOADS.items() if name.startswith("cpu_")]
    seconds: Counter[str] = Counter()
    # The first round only warms both sides up.
    for work in works[:1] + works:
        saved.write_text(tvm.ir.save_json(work.scheduled))
        marks = [time.perf_counter()]
        compile_and_run(work)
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
