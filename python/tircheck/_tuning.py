"""MetaSchedule makes its schedules in C++. Those that it hands to Python are replayed where the gate sees them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ._patching import Patches
from ._schedules import replay_trace

if TYPE_CHECKING:
    from ._gate import Gate


def install(module: ModuleType, patches: Patches, innermost: Callable[[], Gate | None]) -> None:
    def watch(name: str, schedule_of: Callable[[Any], Any]) -> None:
        method = getattr(module.TuneContext, name)

        @functools.wraps(method)
        def watched(context: Any) -> Any:
            results = method(context)
            for result in results if results and innermost() else []:
                replay_trace(context.mod, schedule_of(result))
            return results

        patches.set(module.TuneContext, name, watched)

    watch("generate_design_space", lambda sch: sch)
    watch("generate_measure_candidates", lambda candidate: candidate.sch)
