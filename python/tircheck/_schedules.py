"""Tells the innermost gate of every schedule primitive, called from Python or replayed from a trace.

Instruments do not see primitives, so the methods of `Schedule` are wrapped.
"""

from __future__ import annotations

import ast
import functools
import inspect
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import _native
from ._api import live
from ._contracts import terms_of
from ._patching import Patches

if TYPE_CHECKING:
    from ._gate import Gate

_CHANGES_NOTHING = re.compile(r"_|get(_|$)|sample_|can_|(work_on|copy|seed|fork_seed|show|remove_rv|enter_postproc)$")
_NO_MAP = "it was made outside Python, where a parameter's layout or type may have changed unseen"


def _same_name(name: str) -> str:
    """A trace spells `compute_at` as `ComputeAt`."""
    return name.replace("_", "").lower()


def _parameters(func: Any) -> list[Any]:
    """Older releases pass a buffer as a handle, and map that to the buffer."""
    buffers = getattr(func, "buffer_map", {})
    return [buffers.get(param, param) for param in func.params]


def spell_map(index_map: Any) -> str:
    """An IndexMap as the text of a lambda."""
    indices = ", ".join(map(str, index_map.initial_indices))
    return f"lambda {indices}: ({', '.join(map(str, index_map.final_indices))},)"


def _divisors(index_map: Any) -> list[str]:
    """Those that are not literals."""
    return sorted(
        {
            ast.unparse(node.right)
            for node in ast.walk(ast.parse(spell_map(index_map)))
            if isinstance(node, ast.BinOp)
            and isinstance(node.op, ast.FloorDiv | ast.Mod)
            and any(isinstance(part, ast.Name) and part.id != "T" for part in ast.walk(node.right))
        }
    )


def _layout_terms(mod: Any, block: Any, index: int, is_write: bool, index_map: Any) -> _native.Terms:
    """Takes the arguments of `transform_layout`. Whoever tiles by a scalar says that it is positive."""
    terms = _native.Terms("", 0, _remaps(mod, (block.writes if is_write else block.reads)[index], index_map))
    terms.assume = [f"{divisor} >= 1" for divisor in _divisors(index_map)]
    return terms if terms.remap or terms.assume else terms_of("transform_layout")


def _remaps(mod: Any, region: Any, index_map: Any) -> dict[str, str]:
    """The map matters only if the buffer is a parameter."""
    buffer = region.source if hasattr(region, "source") else region.buffer
    for func in mod.functions.values():
        params = _parameters(func) if isinstance(func, sys.modules["tvm"].tirx.PrimFunc) else []
        namesakes = [param for param in params if param.name == buffer.name]
        for count, param in enumerate(namesakes):
            if param.same_as(buffer):
                name = f"{buffer.name}_{count}" if count else str(buffer.name)
                return {name: spell_map(index_map)}
    return {}


def replay_trace(mod: Any, sch: Any) -> bool:
    """Repeats on `mod`, where the gate sees each primitive, what C++ did to make `sch`. Returns whether it could."""
    tvm = sys.modules["tvm"]
    # With no seed it would draw one, and so change the program's next.
    fresh = tvm.s_tir.Schedule(mod, seed=1)
    if sch.func_working_on is not None:
        fresh.work_on(sch.func_working_on.name_hint)
    try:
        sch.trace.apply_to_schedule(fresh, False)
    except Exception:
        # A custom rule may do what its trace cannot repeat. The program itself has met no error.
        return False
    fresh.mod  # noqa: B018 (reading it has it judged)
    return True


class _Hooks:
    def __init__(self, module: ModuleType, innermost: Callable[[], Gate | None]) -> None:
        self.innermost = innermost
        self.get_mod = module._ffi_api.ScheduleGetMod
        self.transform_layout = module._ffi_api.ScheduleTransformLayout
        methods = vars(module.Schedule).items()
        self.primitives = {
            _same_name(name): name
            for name, method in methods
            if inspect.isfunction(method) and not _CHANGES_NOTHING.match(name)
        }

    def watcher(self, sch: Any, *, begins: bool = True) -> _native.ScheduleWatcher | None:
        gate = self.innermost()
        if not gate or not hasattr(sch, "__chandle__"):
            return None
        if begins and sch.__chandle__() not in gate._schedules:
            mod = self.get_mod(sch)
            gate._schedules[sch.__chandle__()] = _native.ScheduleWatcher(live(mod))
        return gate._schedules.get(sch.__chandle__())

    def note(self, sch: Any, name: str, terms: _native.Terms | None = None, obstacle: str = "") -> None:
        if watcher := self.watcher(sch, begins=False):
            mod = self.get_mod(sch)
            watcher.apply(name, live(mod), terms or terms_of(name), obstacle)

    def note_unseen(self, sch: Any) -> None:
        """For whatever C++ has done to it since the last primitive that was seen."""
        trace = sch.trace
        kinds = {str(inst.kind.name) for inst in trace.insts} if trace is not None else None
        self.note(sch, "", obstacle=_NO_MAP if kinds is None or kinds & {"TransformLayout", "UnsafeSetDType"} else "")

    def layout_terms(self, sch: Any, block: Any, index: Any, kind: Any, index_map: Any) -> _native.Terms | None:
        try:
            return _layout_terms(self.get_mod(sch), sch.get(block), int(index), int(kind) == 1, index_map)
        except (IndexError, SyntaxError):
            # The primitive will refuse it in its own words, or a name in the map is not one of Python's.
            return None

    def primitive(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def watched(sch: Any, /, *arguments: Any, **keywords: Any) -> Any:
            self.watcher(sch)
            try:
                return method(sch, *arguments, **keywords)
            finally:
                self.note(sch, name)

        return watched

    def watch_layout(self, sch: Any, block: Any, index: int, kind: int, index_map: Any, *rest: Any) -> None:
        terms = self.layout_terms(sch, block, index, kind, index_map) if self.watcher(sch) else None
        self.transform_layout(sch, block, index, kind, index_map, *rest)
        self.note(sch, "transform_layout", terms)

    def read(self, sch: Any) -> Any:
        __tracebackhide__ = True
        gate = self.innermost()
        if gate and (watcher := self.watcher(sch, begins=False)):
            self.note_unseen(sch)
            gate._judge_schedule(watcher)
        return self.get_mod(sch)

    def replay(self, apply: Callable[..., None]) -> Callable[..., None]:
        def watched(trace: Any, sch: Any, remove_postproc: bool, provider: Callable[..., Any] | None) -> None:
            if not self.watcher(sch):
                return apply(trace, sch, remove_postproc, provider)
            running: list[tuple[str, _native.Terms | None]] = []

            def before_each(inst: Any, inputs: Any, attrs: Any, decision: Any) -> Any:
                if running:
                    self.note(sch, *running.pop())
                if name := self.primitives.get(_same_name(str(inst.kind.name))):
                    is_layout = name == "transform_layout"
                    terms = self.layout_terms(sch, inputs[0], attrs[0], attrs[1], inputs[1]) if is_layout else None
                    running.append((name, terms))
                return provider(inst, inputs, attrs, decision) if provider else decision

            try:
                return apply(trace, sch, remove_postproc, before_each)
            finally:
                if running:
                    self.note(sch, *running.pop())

        return watched

    def replay_json(self, apply: Callable[..., None]) -> Callable[..., None]:
        def watched(json: Any, sch: Any) -> None:
            gate = self.innermost() if self.watcher(sch) else None
            start = self.get_mod(sch) if gate and sch.trace is not None and not sch.trace.insts else None
            apply(json, sch)
            if gate and start is not None and replay_trace(start, sch):
                del gate._schedules[sch.__chandle__()]
            elif gate:
                self.note_unseen(sch)

        return watched


def install(
    module: ModuleType, patches: Patches, innermost: Callable[[], Gate | None], gates: list[Gate | None]
) -> None:
    hooks, api, schedule = _Hooks(module, innermost), module._ffi_api, module.Schedule

    def forget(sch: Any) -> None:
        """A Schedule takes neither attributes nor weak references, and its address will be used again."""
        for gate in filter(None, gates):
            gate._schedules.pop(sch.__chandle__(), None)

    patches.set(schedule, "__del__", forget)
    for name in hooks.primitives.values():
        patches.set(schedule, name, hooks.primitive(name, getattr(schedule, name)))
    patches.set(api, "ScheduleGetMod", hooks.read)
    patches.set(api, "ScheduleTransformLayout", hooks.watch_layout)
    patches.set(api, "TraceApplyToSchedule", hooks.replay(api.TraceApplyToSchedule))
    patches.set(api, "TraceApplyJSONToSchedule", hooks.replay_json(api.TraceApplyJSONToSchedule))
