"""Tells whether a transformation changed what a TVM TensorIR program computes.

Importing it does not import TVM, and only live TVM objects need it.
"""

from typing import TYPE_CHECKING

from . import passes
from ._api import assert_refines, check, run
from ._backends import check_backend
from ._contracts import contract
from ._gate import Gate, gate
from ._native import InputError, Unsupported
from ._native import version as __version__
from ._verdict import CheckFailed, Fault, Verdict

if TYPE_CHECKING:
    from ._instrument import Instrument as Instrument

__all__ = [
    "CheckFailed",
    "Fault",
    "Gate",
    "InputError",
    "Unsupported",
    "Verdict",
    "__version__",
    "assert_refines",
    "check",
    "check_backend",
    "contract",
    "gate",
    "passes",
    "run",
]


def __getattr__(name: str) -> object:
    # It derives from a class of TVM's.
    if name == "Instrument":
        from ._instrument import Instrument

        return Instrument
    raise AttributeError(f"module 'tircheck' has no attribute {name!r}")
