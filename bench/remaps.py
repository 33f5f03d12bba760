"""`tircheck remap` against the two ways in which an index map is checked today."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from measure import median_seconds, records_of

MAPS: dict[str, Callable[..., Any]] = {
    "lambda i, j: (i // 16, j // 16, i % 16, j % 16)": lambda i, j: (i // 16, j // 16, i % 16, j % 16),
    "lambda i, j: (i, (j // 8 ^ i % 8) * 8 + j % 8)": lambda i, j: (i, (j // 8 ^ i % 8) * 8 + j % 8),
}


def with_numpy(shape: tuple[int, int], function: Callable[..., Any]) -> str:
    start = time.perf_counter()
    image = function(*np.indices(shape))
    cells = np.ravel_multi_index(image, [axis.max() + 1 for axis in image])
    assert np.count_nonzero(np.bincount(cells.ravel())) == math.prod(shape)
    return f"{1e3 * (time.perf_counter() - start):.2f} ms"


def with_tvm(shape: tuple[int, int], function: Callable[..., Any]) -> str:
    from tvm.tirx import IndexMap  # type: ignore[import-untyped]

    index_map = IndexMap.from_func(function)
    start = time.perf_counter()
    try:
        index_map.non_surjective_inverse(shape)
    except RuntimeError:
        return "refuses"
    return f"{1e3 * (time.perf_counter() - start):.2f} ms"


def remaps(tircheck: Path) -> None:
    for text, function in MAPS.items():
        for shape in (64, 64), (4096, 4096), None:
            command = (tircheck, "remap", "--shape", str(shape or "n, m"), "--map", text)
            assert records_of(*command, "--json")[0]["verdict"] == "proved"
            peers = f"; NumPy {with_numpy(shape, function)}; TVM {with_tvm(shape, function)}" if shape else ""
            print(f"{text} on {shape or 'all shapes'}: {1e3 * median_seconds(5, *command):.1f} ms{peers}")
