"""Matmuls whose sizes do not divide their tiles, before and after LocalPad, on the first OpenCL device.

python bench/local_pad.py TIRCHECK
"""

import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from measure import CORPUS

TILE = 16
# Rows, columns and the length of each sum.
SIZES = (50, 37, 70), (960, 770, 2304), (960, 2304, 770)


def seconds_on(queue: cl.CommandQueue, mod: Any, rows: int, columns: int, depth: int) -> float:
    import tvm  # type: ignore[import-untyped]

    source = tvm.compile(mod, "opencl").mod.imports[0].inspect_source()
    kernel = cl.Program(queue.context, source).build().main_kernel
    random = np.random.default_rng(0)
    a, b = (random.integers(-4, 5, shape).astype("float32") for shape in ((rows, depth), (depth, columns)))
    c = np.zeros((rows, columns), "float32")
    buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in (a, b, c)]
    grid = tuple(-(-size // TILE) * TILE for size in (columns, rows))

    def once() -> float:
        event = kernel(queue, grid, (TILE, TILE), *buffers)
        event.wait()
        return float(event.profile.end - event.profile.start) * 1e-9

    seconds = statistics.median(once() for _ in range(5 if rows > 100 else 101))
    cl.enqueue_copy(queue, c, buffers[2])
    np.testing.assert_array_equal(c, a @ b)
    return seconds


def local_pad(tircheck: Path) -> None:
    sys.path[:0] = [str(CORPUS), str(tircheck.parent / "python")]
    import workloads  # type: ignore[import-not-found]
    from tircheck.passes import LocalPad

    device = cl.get_platforms()[0].get_devices()[0]
    queue = cl.CommandQueue(cl.Context([device]), properties=cl.command_queue_properties.PROFILING_ENABLE)
    print(f"LocalPad on {device.name}")
    for sizes in SIZES:
        guarded = workloads.by_hand(workloads.matmul(*sizes), workloads.stage_matmul, workloads.GPU).scheduled
        step, start = LocalPad(), time.perf_counter()
        padded = step(guarded)
        taken = time.perf_counter() - start
        before, after = (seconds_on(queue, mod, *sizes) for mod in (guarded, padded))
        print(
            f"{sizes}: {step.verdict and step.verdict.verdict} in {taken:.1f} s; guarded {1e3 * before:.3g} ms, "
            f"padded {1e3 * after:.3g} ms, {before / after:.2f}x as fast"
        )


if __name__ == "__main__":
    local_pad(Path(sys.argv[1]).resolve())
