"""One pair, or one program."""

from __future__ import annotations

import json
import os
import sys
from array import array
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import _native
from ._contracts import terms_of
from ._options import CheckOptions, options_of
from ._verdict import CheckFailed, Fault, Verdict, verdict_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


def live(tvm_object: Any) -> tuple[int, str]:
    """How the native code is told of a TVM object. The caller must keep the object alive."""
    return tvm_object.__chandle__(), sys.modules["tvm"].__version__


def program_of(source: object, name: str) -> tuple[str, str]:
    if isinstance(source, str) and ("\n" in source or source.lstrip().startswith("{")):
        return source, name
    if isinstance(source, str | os.PathLike):
        return _native.read_text(os.fspath(source)), os.fspath(source)
    tvm = sys.modules.get("tvm")
    if tvm and isinstance(source, tvm.IRModule | tvm.tirx.PrimFunc):
        return _native.serialize(live(source)), name
    raise TypeError(f"{name} must be an IRModule, a PrimFunc, a text or a path, not {type(source).__name__}")


def check(before: object, after: object, **options: Unpack[CheckOptions]) -> Verdict:
    """Judges whether `after` computes what `before` does. Other threads run meanwhile.

    Args:
        before, after: Each an IRModule, a PrimFunc, a text of TVMScript or of TVM's JSON, or the path of one.
        options: Those of `tircheck check`: `sizes`, `assume`, `remap`, `floats`, `aliasing`, `strict_overflow`,
            `pass_name`, `function`, `stage`, `tolerance`, `preconditions`, `trace`, `seed` and `timeout`.

    Raises:
        InputError: A program cannot be read, or an option does not fit it.
    """
    terms = terms_of(options_of(options).pass_name)
    declared = {"stage": terms.stage, "tolerance": terms.tolerance, "remap": terms.remap}
    programs = program_of(before, "before"), program_of(after, "after")
    return verdict_of(*_native.check(*programs, options_of(declared | options)))


def assert_refines(before: object, after: object, **options: Unpack[CheckOptions]) -> Verdict:
    """As `check`, but raises CheckFailed, an AssertionError, unless the verdict is `proved` or `tested`."""
    __tracebackhide__ = True
    verdict = check(before, after, **options)
    if not verdict:
        raise CheckFailed(str(verdict), verdict)
    return verdict


def _array(argument: Any) -> object:
    if isinstance(argument, int):
        if not -(2**63) <= argument < 2**64:
            raise _native.InputError(f"{argument} has more than 64 bits")
        return array("q" if argument < 2**63 else "Q", [argument])
    if isinstance(argument, float):
        return array("d", [argument])
    # NumPy exports the types of ml_dtypes by no protocol.
    if getattr(getattr(argument, "dtype", None), "isbuiltin", 0) == 2:
        return argument.view(f"u{argument.itemsize}")
    # ctypes gives a buffer without strides, on which nanobind crashes. A view supplies them.
    with suppress(TypeError, ValueError):
        return memoryview(argument)
    return argument


def run(
    func: object,
    *arguments: object,
    function: str = "",
    sizes: Mapping[str, int] | None = None,
    race_free: bool = False,
    timeout: float = 60,
) -> int | float | None:
    """Calls a program on the reference interpreter, and returns what it returns. Other threads run meanwhile.

    Args:
        func: A program, in any form that `check` takes.
        arguments: One for each parameter: a number, or an array on the CPU from NumPy or by DLPack. Arrays are
            updated in place, and are taken not to overlap.
        function: The function of a module to run. The default is `main`, or the only one.
        sizes: The symbolic sizes that the arrays' shapes do not decide.
        race_free: Lets GPU threads run free, and makes a race between them a fault.
        timeout: In seconds.

    Raises:
        Fault: The program is undefined on this input, or raises an error. The arrays are left as they were.
        InputError: The program cannot be read, or the arguments do not fit it.
        Unsupported: It has a construct that is not modelled, or calls an external function.
    """
    options = options_of({"function": function, "sizes": sizes or {}, "timeout": timeout})
    line, text = _native.run(program_of(func, "func"), [_array(item) for item in arguments], options, race_free)
    execution = json.loads(line)
    if execution["fault"]:
        raise Fault(text.rstrip(), execution["fault"])
    returned: int | float | str | None = execution["return"]
    return float(returned) if isinstance(returned, str) else returned
