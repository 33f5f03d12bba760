"""`tircheck remap`, against NumPy and TVM."""

import math

import numpy as np
import pytest
from tvm.tirx import IndexMap

AFFINE = [
    "lambda i, j: (j, i)",
    "lambda i, j: (j // 8, i, j % 8)",
    "lambda i, j: (i // 4, j // 16, i % 4, j % 16)",
    "lambda i, j: (j // 32, i, j // 4 % 8, j % 4)",
]
OTHERS = [
    "lambda i, j: (i, (j // 8 ^ i % 4) * 8 + j % 8)",
    "lambda i, j: (i * 100 + j,)",
    "lambda i, j: (i + j, j % 70)",
    "lambda i, j: (i // 2, j * 2 + (i & 1))",
    "lambda i, j: (i // 3, j * 2 + (i & 1))",
    "lambda i, j: (i, j - (i + j == 180))",
]


def remap(tircheck, shape, text, *options):
    [record] = tircheck.json("remap", "--shape", shape, "--map", text, *options)
    return record


@pytest.mark.parametrize("text", AFFINE)
def test_shapes_agree_with_tvm(tircheck, text):
    symbolic = remap(tircheck, "n, m", text)
    for n, m in (3, 5), (64, 64), (130, 1001):
        theirs = [int(extent) for extent in IndexMap.from_func(eval(text)).map_shape([n, m])]
        for record in symbolic, remap(tircheck, (n, m), text):
            assert [eval(extent, {"n": n, "m": m}) for extent in record["shape"]] == theirs
            assert eval(record["padding"], {"n": n, "m": m}) == math.prod(theirs) - n * m


@pytest.mark.parametrize("text", AFFINE + OTHERS)
@pytest.mark.parametrize("shape", [(7, 9), (90, 101)])
def test_verdicts_agree_with_numpy(tircheck, text, shape):
    function = eval(text)
    image = np.stack([axis.ravel() for axis in function(*np.indices(shape))], axis=1)
    record = remap(tircheck, shape, text)
    if len(np.unique(image, axis=0)) == len(image):
        assert record["verdict"] == "proved"
        assert (image < [int(extent) for extent in record["shape"]]).all()
    else:
        first, second = record["witness"]["indices"]
        assert (record["verdict"], record["kind"]) == ("refuted", "collision")
        assert first != second
        assert list(function(*first)) == list(function(*second)) == record["witness"]["image"]


def test_what_is_left_open_is_named(tircheck):
    record = remap(tircheck, "n", "lambda x: x ^ x >> 1")
    assert (record["verdict"], record["scope"], record["shape"]) == ("tested", None, None)
    assert record["reason"].endswith("that it is one-to-one")
    assert tircheck("remap", "--shape", "n", "--map", "lambda x: x ^ x >> 1", "--timeout", "0.001").returncode == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--map", "lambda i, j: i"], "--map: it has 2 parameters"),
        (["--map", "lambda i: i * 0.5"], "--map: only arithmetic on integers"),
        (["--map", "open('made', 'w')"], "--map: expected one lambda"),
        (["--map", "lambda i: open('made', 'w')"], "--map: the name 'open' is not defined"),
        (["--map", "lambda i: " + "(" * 5000 + "i" + ")" * 5000], "deeper than the limit"),
        (["--map", "lambda i: i", "--to", "4, 4"], "--to: it has 2 extents"),
        (["--map", "lambda i: i", "--inverse", "lambda x: (x, x)"], "--inverse: it has 2 results"),
        (["--map", "lambda i: i", "--size", "m=3"], "--size: no formula has a symbol named m"),
        (["--map", "lambda i: i", "--assume", "m > 3"], "--assume: no formula has a symbol named m"),
        (["--map", "lambda i: i", "--size", "n=0"], "no sizes"),
    ],
)
def test_bad_input_is_a_usage_error(tircheck, tmp_path, options, message):
    result = tircheck("remap", "--shape", "n", *options, cwd=tmp_path)
    assert (result.returncode, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in result.stderr
