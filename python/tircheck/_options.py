"""The keyword options that several functions share, and their native forms."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from . import _native

Stage = Literal["schedule", "unguarded", "lowering", "finished"]


class Judging(TypedDict, total=False):
    floats: Literal["real", "exact"]
    assume: str | Sequence[str]
    aliasing: bool
    strict_overflow: bool
    preconditions: str | os.PathLike[str]
    seed: int
    timeout: float


class CheckOptions(Judging, total=False):
    sizes: Mapping[str, int]
    remap: Mapping[str, str]
    pass_name: str
    function: str
    stage: Stage
    tolerance: float
    trace: str


class GateOptions(Judging, total=False):
    baseline: str | os.PathLike[str]
    update_baseline: bool
    strict: bool
    only_pass: str | Sequence[str]
    only_func: str | Sequence[str]
    require_pass: str | Sequence[str]
    save: str | os.PathLike[str]
    cache: str | os.PathLike[str]
    junit: str | os.PathLike[str]
    html: str | os.PathLike[str]


def _assign(target: object, name: str, value: Any) -> None:
    if name == "floats":
        if value not in ("real", "exact"):
            raise _native.InputError(f"floats must be real or exact, not {value!r}")
        name, value = "exact", value == "exact"
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str) and isinstance(getattr(target, name), list):
        value = [value]
    try:
        setattr(target, name, value)
    except TypeError:
        raise TypeError(f"{name} cannot be {value!r}") from None
    if name == "timeout" and not 1e-3 <= value <= 1e8:
        raise _native.InputError(f"timeout must be from 0.001 to 1e8 seconds, not {value}")
    if name == "tolerance" and not 0 <= value <= 1e8:
        raise _native.InputError(f"tolerance must be from 0 to 1e8, not {value}")


def _require_known(given: Mapping[str, object], known: Mapping[str, object]) -> None:
    for name in given.keys() - known.keys():
        raise TypeError(f"there is no option {name}; the options are {', '.join(known)}")


def options_of(given: Mapping[str, object]) -> _native.Options:
    _require_known(given, CheckOptions.__annotations__)
    options = _native.Options()
    for name, value in given.items():
        _assign(options, name, value)
    return options


def settings_of(given: Mapping[str, object]) -> _native.Settings:
    _require_known(given, GateOptions.__annotations__)
    settings = _native.Settings()
    for name, value in given.items():
        _assign(settings.options if name in Judging.__annotations__ else settings, name, value)
    return settings
