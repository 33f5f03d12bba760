"""MetaSchedule makes its schedules in C++. Those that it hands to Python are replayed where the gate sees them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ._patching import Patches

if TYPE_CHECKING:
    from ._gate import Gate


def _replay(mod: Any, sch: Any) -> None:
    # With no seed it would draw one, and so change the program's next.
    fresh = sys.modules["tvm"].s_tir.Schedule(mod, seed=1)
    try:
        sch.trace.apply_to_schedule(fresh, False)
    except Exception:
        # A custom rule may do what its trace cannot repeat. The program itself has met no error.
        return
    fresh.mod  # noqa: B018 (reading it has it judged)


def install(module: ModuleType, patches: Patches, innermost: Callable[[], Gate | None]) -> None:
    def watch(name: str, schedule_of: Callable[[Any], Any]) -> None:
        method = getattr(module.TuneContext, name)

        @functools.wraps(method)
        def watched(context: Any) -> Any:
            results = method(context)
            for result in results if results and innermost() else []:
                _replay(context.mod, schedule_of(result))
            return results

        patches.set(module.TuneContext, name, watched)

    watch("generate_design_space", lambda sch: sch)
    watch("generate_measure_candidates", lambda candidate: candidate.sch)
