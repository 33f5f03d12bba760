"""Verdicts, and the errors that carry them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

# An array's group, name, type, shape and bytes.
_Saved = tuple[str, str, str, list[int], bytes]


@dataclass(frozen=True)
class Verdict:
    """The answer for one pair, with the fields of `tircheck check --json`. `str()` gives the report for people.

    It is true if it is `proved` or `tested`.
    """

    verdict: Literal["proved", "tested", "refuted", "invalid", "unknown"]
    kind: str | None
    scope: Literal["all-shapes", "these-shapes"] | None
    floats: Literal["real", "exact"] | None
    method: str | None
    reason: str
    assumptions: list[str]
    fixed: list[str]
    stores: int | None
    unrun: list[dict[str, str]] = field(repr=False)
    witness: dict[str, Any] | None = field(repr=False)
    trace: dict[str, Any] | None = field(repr=False)
    function: str | None
    pass_name: str | None
    before: str | None
    after: str | None
    seconds: float
    text: str = field(repr=False)
    _saved: Sequence[_Saved] = field(repr=False, compare=False)

    def arrays(self) -> dict[str, dict[str, Any]]:
        """The witness as NumPy arrays, by name: its `input`, and the buffers that `before` and `after` leave.

        Those include the internal ones. Each of the three is empty if there is no witness.
        """
        import numpy as np

        groups: dict[str, dict[str, Any]] = {"input": {}, "before": {}, "after": {}}
        for group, name, dtype, shape, data in self._saved:
            groups[group][name] = np.frombuffer(data, dtype).reshape(shape).copy()
        return groups

    def __bool__(self) -> bool:
        return self.verdict in ("proved", "tested")

    def __str__(self) -> str:
        return self.text


def verdict_of(report: tuple[str, str], saved: Sequence[_Saved] = ()) -> Verdict:
    record = json.loads(report[0])
    record.update(pass_name=record["pass"], text=report[1].rstrip(), _saved=saved)
    return Verdict(**{item.name: record[item.name] for item in fields(Verdict)})


class CheckFailed(AssertionError):
    """A pair or a gate did not pass. `verdict` is the first at fault, or None if a gate failed for another cause."""

    def __init__(self, message: str, verdict: Verdict | None = None) -> None:
        super().__init__(message)
        self.verdict = verdict


class Fault(RuntimeError):
    """A program is undefined on its input, or raised an error. `kind` is one of a refutation's kinds."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind
