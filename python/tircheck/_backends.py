"""Generated code against the interpreter."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._api import program_of
from ._options import options_of
from ._verdict import Verdict, verdict_of

_SERVE = "import sys; sys.path[0] = sys.argv[1]; from tircheck import _native; _native.serve_device()"
_local = threading.local()


def _workers(python: str) -> _native.Workers:
    """Each thread keeps its children, since TVM takes seconds to import."""
    key = python, os.getpid()
    if getattr(_local, "key", None) != key:
        device_command = [sys.executable, "-c", _SERVE, str(Path(_native.__file__).parents[1])]
        _local.key, _local.workers = key, _native.Workers(python, device_command)
    workers: _native.Workers = _local.workers
    return workers


def check_backend(
    program: object,
    target: object = None,
    *,
    config: Mapping[str, Any] | None = None,
    save: str | os.PathLike[str] = "",
    python: str | os.PathLike[str] = sys.executable,
    function: str = "",
    sizes: Mapping[str, int] | None = None,
    assume: str | Sequence[str] = (),
    floats: Literal["real", "exact"] = "real",
    seed: int = 0,
    timeout: float = 60,
) -> Verdict:
    """Has TVM compile a program in a child process, and judges the code against the interpreter.

    The verdict is never `proved`. The `pass_name` of a refutation is the guilty pass, or "the code generator".

    Args:
        program: In any form that `check` takes, or the path of a bundle.
        target: "llvm", "c", "opencl" or "cuda", or a Target or a dict of one of those kinds. A bundle takes none.
        config: The options of the PassContext.
        save: A folder for a bundle, which can be judged on a GPU machine that has no TVM.
        python: The interpreter whose TVM compiles.
        function, sizes, assume, floats, seed, timeout: As for `check`.

    Raises:
        InputError: The program cannot be read, an option does not fit it, or `python` has no TVM.
    """
    judging = {"function": function, "sizes": sizes or {}, "assume": assume, "floats": floats, "seed": seed}
    options = options_of(judging | {"timeout": timeout})
    if isinstance(program, str | os.PathLike) and os.path.isdir(program):
        if target is not None or config:
            raise _native.InputError("a bundle is compiled already, so it takes no target or config")
        bundle = _native.read_bundle(os.fspath(program))
    elif target is None:
        raise _native.InputError("a program needs a target: llvm, c, opencl or cuda")
    else:
        spelled = json.dumps(dict(target)) if isinstance(target, Mapping) else str(target)
        bundle = _native.Bundle(*program_of(program, "program"), spelled)
    workers = _workers(os.fspath(python))
    return verdict_of(workers.check(bundle, json.dumps(dict(config or {})), os.fspath(save), options))
