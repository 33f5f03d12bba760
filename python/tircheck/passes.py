"""Buffer passes for live TVM modules. Each application is checked, and one that does not pass raises.

mod = tircheck.passes.LocalPad()(sch.mod)
tvm.compile(mod, "cuda")
"""

from __future__ import annotations

import importlib
import sys
import textwrap
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from . import _native
from ._api import live
from ._native import Refusal
from ._options import CheckOptions, options_of
from ._schedules import spell_map
from ._verdict import CheckFailed, Verdict, verdict_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "CacheRead",
    "CacheWrite",
    "CompactBuffer",
    "ComputeInline",
    "FlattenBuffer",
    "LocalPad",
    "LowerMatchBuffer",
    "Pass",
    "Refusal",
    "Specialize",
    "TransformLayout",
]


class Pass:
    """Call it on an IRModule or a PrimFunc. `verdict` is that of its last application."""

    def __init__(self, *arguments: str, **keywords: str) -> None:
        self._arguments, self._keywords = list(arguments), keywords
        self.verdict: Verdict | None = None

    def __call__(self, program: Any, **options: Unpack[CheckOptions]) -> Any:
        """Returns a new module or function, and leaves `program` as it was.

        Args:
            options: Those of `tircheck.check`. `function` names the only function to transform.

        Raises:
            Refusal: The pass cannot apply. The message says why.
            CheckFailed: The result is neither `proved` nor `tested`.
            InputError: An argument does not fit the program.
            Unsupported: The program has a construct that is not modelled.
        """
        __tracebackhide__ = True
        self.verdict = None
        tvm = sys.modules.get("tvm")
        if not tvm or not isinstance(program, tvm.IRModule | tvm.tirx.PrimFunc):
            raise TypeError(f"expected an IRModule or a PrimFunc, not {type(program).__name__}")
        is_function = isinstance(program, tvm.tirx.PrimFunc)
        mod = tvm.IRModule({"main": program}) if is_function else program
        before = _native.serialize(live(mod)), "before"
        name = type(self).__name__
        scripts, checking, changes_signature = _native.transform(
            before, name, self._arguments, self._keywords, options_of(options)
        )
        if changes_signature and not all(isinstance(func, tvm.tirx.PrimFunc) for func in mod.functions.values()):
            raise Refusal(f"{name} would change a signature that Relax functions may rely on")
        result = _rebuild(mod, scripts)
        # TVM's parser folds as it reads, so what it gave is what is checked.
        self.verdict = verdict_of(*_native.check(before, (_native.serialize(live(result)), "after"), checking))
        if not self.verdict:
            raise CheckFailed(str(self.verdict), self.verdict)
        return result["main"] if is_function else result


def _rebuild(mod: Any, scripts: dict[str, str]) -> Any:
    """`mod` with these functions in place of its own."""
    script = importlib.import_module("tvm.script")
    callees = SimpleNamespace(**{_native.identifier(var.name_hint): var for var in mod.functions})
    names = {"T": importlib.import_module("tvm.script.tirx"), "Module": callees}
    result = mod.clone()
    for name, text in scripts.items():
        func = script.from_source(textwrap.dedent(text), names, check_well_formed=False)
        result[name] = func.with_attrs(mod[name].attrs)
    return result


class LowerMatchBuffer(Pass):
    """Replaces each matched buffer by the region that it views."""


class Specialize(Pass):
    """Fixes sizes and scalars, and the shapes of buffers: `Specialize(alpha=0.5, A=(45, 96))`."""

    def __init__(self, /, **values: int | float | Sequence[int]) -> None:
        super().__init__()
        self._keywords = {name: str(value) for name, value in values.items()}


class ComputeInline(Pass):
    """Replaces each load of an allocation by the value that its one store puts there."""

    def __init__(self, buffer: str) -> None:
        super().__init__(buffer)


class CacheRead(Pass):
    """Has the loop nest of `block`, or all that read the finished buffer, read a copy of it."""

    def __init__(self, buffer: str, scope: str = "local", block: str = "") -> None:
        super().__init__(buffer, scope=scope, block=block)


class CacheWrite(Pass):
    """Has the loop nest of `block`, or all that write the buffer, work on a cache that is then copied back."""

    def __init__(self, buffer: str, scope: str = "local", block: str = "") -> None:
        super().__init__(buffer, scope=scope, block=block)


class TransformLayout(Pass):
    """Moves the elements of buffers: `TransformLayout(B=lambda i, j: (j, i))`. A map may also be a text."""

    def __init__(self, /, **maps: str | Callable[..., Any]) -> None:
        super().__init__()
        self._keywords = {name: _spell(index_map) for name, index_map in maps.items()}


def _spell(index_map: str | Callable[..., Any]) -> str:
    if isinstance(index_map, str):
        return index_map
    index_maps = sys.modules["tvm"].tirx.IndexMap
    return spell_map(index_map if isinstance(index_map, index_maps) else index_maps.from_func(index_map))


class CompactBuffer(Pass):
    """Shrinks an allocation, or all that it can, to the box that is used while it lives."""

    def __init__(self, buffer: str = "") -> None:
        super().__init__(*([buffer] if buffer else []))


class FlattenBuffer(Pass):
    """Gives every access one index."""


class LocalPad(Pass):
    """Pads the shared and local tiles of a GPU kernel, so that its compute loop needs no guard."""
