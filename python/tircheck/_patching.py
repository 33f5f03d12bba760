"""Changes to TVM's Python modules, which wait until those are imported and can be undone."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType


class Patches:
    def __init__(self, installers: dict[str, Callable[[ModuleType, Patches], None]]) -> None:
        """Calls each installer on the module of that name: now, or else once the program has imported it."""
        self._undo: list[Callable[[], object]] = []
        self._waiting = dict(installers)
        sys.meta_path.insert(0, self)
        for name in installers.keys() & sys.modules.keys():
            self._waiting.pop(name)(sys.modules[name], self)

    def set(self, owner: object, name: str, value: object) -> None:
        old = vars(owner).get(name)
        self.on_undo(lambda: delattr(owner, name) if old is None else setattr(owner, name, old))
        setattr(owner, name, value)

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undo.append(action)

    def undo(self) -> None:
        self._waiting.clear()
        with suppress(ValueError):
            sys.meta_path.remove(self)
        while self._undo:
            self._undo.pop()()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        install = self._waiting.pop(name, None)
        if not install:
            return None
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._waiting[name] = install
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name and name in self._waiting:
                    self._waiting.pop(name)(module, self)

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec
