"""Shows one fault that tircheck found, with TVM and NumPy alone.

It prints the program before and after the guilty step, builds both and runs them on one input. It exits 1 if that
shows the fault. Not every fault does show in a run: a race seldom does, and GPU code is not run.
"""

import sys
from typing import Any

import ml_dtypes  # noqa: F401 (it gives NumPy bfloat16 and float8)
import numpy as np
import tvm  # type: ignore[import-untyped]
import tvm_ffi

GUARD = 4096
UNSET = 0x55
Argument = dict[str, Any]


def expose(mod: Any) -> tuple[Any, list[Argument]]:
    """Makes parameters of the root block's buffers, so that they get guard zones too, and start out as junk."""
    func = mod["main"]
    root: Any = getattr(func.body, "block", None)
    buffers = list(root.alloc_buffers) if root is not None else []
    if not buffers or not all(isinstance(n, tvm.tirx.IntImm) and n.value > 0 for b in buffers for n in b.shape):
        return mod, []
    block = type(root)([], [], [], root.name_hint, root.body)
    body = type(func.body)([], func.body.predicate, block)
    exposed = tvm.tirx.PrimFunc([*func.params, *buffers], body, func.ret_type, func.attrs)
    return tvm.IRModule({"main": exposed}), [
        {"name": b.name, "dtype": str(b.dtype), "shape": list(map(int, b.shape)), "strides": list(map(int, b.strides))}
        for b in buffers
    ]


def place(argument: Argument, filling: int) -> tuple[Any, Any, Any]:
    """The tensor, its cells, and the memory in which they lie between two guard zones."""
    dtype, shape = np.dtype(argument["dtype"]), argument["shape"]
    unset = np.full(dtype.itemsize, UNSET, "uint8").view(dtype)[0]
    cells = np.array(argument["given"], dtype).reshape(shape) if "given" in argument else np.full(shape, unset)
    if dtype.isbuiltin == 2:
        return tvm.runtime.tensor(cells), None, np.zeros(0, "uint8")
    memory = np.full(2 * GUARD + 64 * cells.nbytes, filling, "uint8")
    strides = [stride * dtype.itemsize for stride in argument["strides"]] or None
    view: Any = np.ndarray(shape, dtype, memory, GUARD - memory.ctypes.data % 64, strides)
    view[...] = cells
    return tvm_ffi.from_dlpack(view), view, memory


def call(function: Any, arguments: list[Any], filling: int, problems: set[str]) -> list[bytes]:
    """Returns what the buffers hold at the end."""
    placed = [place(given, filling) if isinstance(given, dict) else (given, None, None) for given in arguments]
    function(*[tensor for tensor, _, _ in placed])
    contents = []
    for argument, (tensor, view, memory) in zip(arguments, placed, strict=True):
        if memory is None:
            continue
        got = (tensor.numpy() if view is None else view).flatten()
        contents.append(got.tobytes())
        if "right" in argument:
            right, tolerance = np.array(argument["right"], argument["dtype"]), argument["tolerance"]
            is_close = np.isclose(got.astype(float), right.astype(float), tolerance, tolerance, equal_nan=True)
            if not (is_close if got.dtype.kind not in "iub" else got == right).all():
                problems.add(f"{argument['name']} should be {right.tolist()}, and is {got.tolist()}")
        if view is not None:
            view[...] = np.full(view.itemsize, filling, "uint8").view(view.dtype)[0]
        if (memory != filling).any():
            problems.add(f"memory outside {argument['name']} was written")
    return contents


def judge(mod: Any, target: str, arguments: list[Any] | None) -> str:
    """What is wrong, or nothing."""
    defect = "" if tvm.s_tir.analysis.verify_well_formed(mod, False) else "TVM finds it ill-formed"
    if arguments is None:
        return defect
    mod, internals = expose(mod)
    try:
        function = tvm.tirx.build(mod, target)["main"]
    except (RuntimeError, ValueError) as error:
        return defect or f"TVM cannot build it: {str(error).strip().splitlines()[0]}"
    problems: set[str] = set()
    first, second = (call(function, arguments + internals, filling, problems) for filling in (1, 0))
    return "; ".join(sorted(problems)) or (defect if first == second else "it copies memory from outside its buffers")


def show(
    before: Any, after: Any, builds: dict[str, Any], target: str, arguments: list[Any] | None, is_pass: bool
) -> None:
    """The last of `builds` has the fault. If a pass is to blame, building "before" may well run into it too."""
    print(before.script(), "\n\n# becomes\n\n", after.script(), "\n", sep="", flush=True)
    problems = []
    for label, mod in builds.items():
        problems.append(judge(mod, target, arguments))
        print(f"{label}: {problems[-1] or ('not run' if arguments is None else 'right')}", flush=True)
    if problems[-1] and not (problems[0].startswith("TVM ") if is_pass else problems[0]):
        sys.exit(1)
    print("That does not show the fault. Read the two programs.")
