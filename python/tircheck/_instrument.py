"""The gate as a plain instrument. This is the only module that imports TVM."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

import tvm  # type: ignore[import-untyped]

from . import _native, _passes
from ._api import live
from ._gate import Gate
from ._options import GateOptions, settings_of
from ._verdict import CheckFailed, Verdict

if TYPE_CHECKING:
    from typing_extensions import Unpack

# An error that passes through TVM keeps only its message, and its type if that is registered.
tvm.error.register_error(CheckFailed)


@tvm.instrument.pass_instrument
class Instrument:
    """Checks the passes that run under a PassContext which lists it, and raises CheckFailed at the first refuted.

    It changes nothing else in the process, so it sees no schedules, nested contexts or child processes. It takes the
    options of `gate()`, less `require_pass`, `update_baseline`, `junit` and `html`, which need an end.
    """

    def __init__(self, **options: Unpack[GateOptions]) -> None:
        for name in options.keys() & {"require_pass", "update_baseline", "junit", "html"}:
            raise TypeError(f"{name} is for gate(), not for an Instrument")
        self._gate = Gate(_native.Session.create(settings_of(options)), raises=True)
        weakref.finalize(self._gate, Gate._close, Gate(self._gate._session, raises=False))

    @property
    def verdicts(self) -> list[Verdict]:
        """One for each distinct pair so far."""
        return self._gate.verdicts

    def run_before_pass(self, mod: Any, info: Any) -> None:
        _passes.enter(self._gate._watcher(), mod, info)

    def run_after_pass(self, mod: Any, info: Any) -> None:
        watcher = self._gate._watcher()
        watcher.leave(live(mod))
        self._gate._judge_passes(watcher)

    def exit_pass_ctx(self) -> None:
        watcher = self._gate._watcher()
        # A pass that raised an error was never left.
        watcher.unwind(0)
        self._gate._judge_passes(watcher, is_last=True)
