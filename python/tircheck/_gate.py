"""A gate's presence in one process. The judging itself is native."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from . import _native, _passes, _schedules, _tilelang, _tuning
from ._options import GateOptions, settings_of
from ._patching import Patches
from ._verdict import CheckFailed, Verdict, verdict_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Only the innermost gate is told of a pass. None stands for a pause.
_gates: list[Gate | None] = []
_patches: Patches | None = None


class Gate:
    """What `gate()` gives. `verdicts` is its only public member."""

    def __init__(self, session: _native.Session, *, raises: bool) -> None:
        self._session = session
        self._native = _native.Gate(session)
        self._raises = raises
        self._process = os.getpid()
        self._passes: dict[int, _native.PassWatcher] = {}
        self._schedules: dict[int, _native.ScheduleWatcher] = {}
        self._verdicts: dict[str, Verdict] = {}
        self._offset = 0
        self._is_closed = False

    @property
    def verdicts(self) -> list[Verdict]:
        """One for each distinct pair so far, those of other threads and of child processes included."""
        if not self._is_closed:
            entries, self._offset = self._session.read(self._offset)
            self._verdicts.update({entry.key: verdict_of(entry.report) for entry in entries})
        return list(self._verdicts.values())

    def _watcher(self) -> _native.PassWatcher:
        return self._passes.setdefault(threading.get_ident(), _native.PassWatcher())

    def _judge_passes(self, watcher: _native.PassWatcher, *, is_last: bool = False) -> None:
        __tracebackhide__ = True
        self._report(watcher.judge(self._native, _current_test(), is_last))

    def _judge_schedule(self, watcher: _native.ScheduleWatcher) -> None:
        __tracebackhide__ = True
        if self._watcher().depth > 0:
            self._watcher().defer(watcher)
        else:
            self._report(watcher.judge(self._native, _current_test()))

    def _flush(self) -> None:
        """Judges what was held back in case more followed."""
        for watcher in list(self._passes.values()):
            self._judge_passes(watcher, is_last=True)

    def _report(self, failures: list[_native.Entry]) -> None:
        __tracebackhide__ = True
        if failures and self._raises and os.getpid() == self._process:
            verdict = verdict_of(failures[0].report)
            raise CheckFailed(str(verdict), verdict)

    def _close(self) -> None:
        # A forked child must leave the session to its parent.
        if os.getpid() == self._process and not self._is_closed:
            self.verdicts  # noqa: B018 (they must outlast the journal)
            self._is_closed = True
            self._session.remove()


def _current_test() -> str:
    """pytest puts it in the environment, so child processes have it too."""
    return os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]


def _innermost() -> Gate | None:
    return _gates[-1] if _gates else None


def _push(gate: Gate | None) -> None:
    global _patches
    _gates.append(gate)
    if not _patches:
        _patches = Patches(
            {
                "tvm.ir.transform": partial(_passes.install, innermost=_innermost),
                "tvm.s_tir.schedule": partial(_schedules.install, innermost=_innermost, gates=_gates),
                "tvm.s_tir.meta_schedule.tune_context": partial(_tuning.install, innermost=_innermost),
                "tilelang.env": partial(_tilelang.install, innermost=_innermost),
            }
        )


@contextmanager
def watching(gate: Gate | None) -> Iterator[None]:
    """Makes that gate the one of this process and of its children, or with None, pauses the present one."""
    global _patches
    wanted = gate._session.environment() if gate else {"TIRCHECK_GATE": ""}
    old = {name: os.environ.get(name) for name in wanted}
    os.environ.update(wanted)
    _push(gate)
    try:
        yield
    finally:
        _gates.reverse()
        _gates.remove(gate)
        _gates.reverse()
        for name, value in old.items():
            if os.environ.get(name) == wanted[name]:
                os.environ.pop(name) if value is None else os.environ.update({name: value})
        if _patches and not _gates:
            _patches.undo()
            _patches = None


def join(folder: str) -> Gate:
    """Makes this process one of a session's, for the rest of its life."""
    gate = Gate(_native.Session(folder), raises=False)
    _push(gate)
    atexit.register(gate._flush)
    return gate


@contextmanager
def gate(**options: Unpack[GateOptions]) -> Iterator[Gate]:
    """Checks every pass and schedule that TVM applies inside a `with` block, in any thread or child process.

    Args:
        options: Those of `tircheck gate`: `baseline`, `update_baseline`, `strict`, `only_pass`, `only_func`,
            `require_pass`, `save`, `cache`, `junit`, `html`, `preconditions`, `floats`, `assume`, `aliasing`,
            `strict_overflow`, `seed` and `timeout`.

    Raises:
        CheckFailed: From the call that ran a refuted pass, or that read a refuted schedule's module. Also at the end,
            if that error was caught or arose in a child, if nothing was checked, or if a required pass was not.
        InputError: The baseline cannot be read.
    """
    own = Gate(_native.Session.create(settings_of(options)), raises=True)
    try:
        try:
            with watching(own):
                yield own
                own._flush()
        except Exception:
            # The reports are wanted most after a failure.
            own._session.conclude(False)
            raise
        conclusion = own._session.conclude(True)
        if not conclusion.passed:
            failures = [verdict_of(entry.report) for entry in own._session.read(0)[0] if entry.fails]
            raise CheckFailed((conclusion.failures + conclusion.summary).rstrip(), next(iter(failures), None))
    finally:
        own._close()
