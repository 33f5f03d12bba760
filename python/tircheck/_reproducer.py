"""Shows one fault that tircheck found, with TVM and NumPy alone.

It prints the program before and after the guilty step, builds both and runs them on one input. It exits 1 if the run
shows the fault. Not every fault does show in a run, such as a read out of bounds or a race between GPU threads.
"""

import sys
from typing import Any

import ml_dtypes  # noqa: F401 (it gives NumPy bfloat16 and float8)
import numpy as np
import tvm  # type: ignore[import-untyped]
import tvm_ffi

GUARD = 4096


def place(argument: dict[str, Any]) -> tuple[Any, Any, Any]:
    """The tensor, its cells, and the memory in which they lie between two guard zones."""
    cells = np.array(argument["given"], argument["dtype"]).reshape(argument["shape"])
    if cells.dtype.isbuiltin == 2:
        return tvm.runtime.tensor(cells), None, np.zeros(0, "uint8")
    memory = np.full(2 * GUARD + 64 * cells.nbytes, 0x55, "uint8")
    strides = [stride * cells.itemsize for stride in argument["strides"]] or None
    view: Any = np.ndarray(cells.shape, cells.dtype, memory, GUARD - memory.ctypes.data % 64, strides)
    view[...] = cells
    return tvm_ffi.from_dlpack(view), view, memory


def run(label: str, mod: Any, target: str, arguments: list[Any]) -> bool:
    """Returns whether the results are right."""
    placed = [place(argument) if isinstance(argument, dict) else (argument, None, None) for argument in arguments]
    tvm.tirx.build(mod, target)["main"](*[tensor for tensor, _, _ in placed])
    problems = []
    for argument, (tensor, view, memory) in zip(arguments, placed, strict=True):
        if memory is None:
            continue
        got = (tensor.numpy() if view is None else view).flatten()
        right = np.array(argument["right"], argument["dtype"])
        close = np.isclose(got.astype(float), right.astype(float), argument["rtol"], argument["rtol"], equal_nan=True)
        if not (close if argument["rtol"] else got == right).all():
            problems.append(f"{argument['name']} should be {right.tolist()}, and is {got.tolist()}")
        if view is not None:
            view[...] = np.full(view.itemsize, 0x55, "uint8").view(view.dtype)[0]
        if (memory != 0x55).any():
            problems.append(f"memory outside {argument['name']} was written")
    print(f"{label}: {'; '.join(problems) or 'right'}", flush=True)
    return not problems


def show(before: Any, after: Any, builds: dict[str, Any], target: str, arguments: list[Any] | None) -> None:
    """The last of `builds` has the fault. The one before it has it too if the default pipeline is to blame."""
    print(before.script(), "\n\n# becomes\n\n", after.script(), "\n", sep="", flush=True)
    if arguments is None:
        return print("It is not run here: read the two.")
    is_right = True
    for label, mod in builds.items():
        try:
            is_right = run(label, mod, target, arguments)
        except (RuntimeError, ValueError) as error:
            print(f"{label}: {str(error).strip().splitlines()[0]}")
            # The fault is that TVM no longer takes a program which it took before.
            is_right = not (is_right and label == "after")
            if label != "after":
                return print("TVM cannot run the program here: read the two.")
    if is_right:
        print("The run does not show the fault: read the two.")
    sys.exit(0 if is_right else 1)
