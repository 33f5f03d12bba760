"""`check --remap` and `check --size`, on what TVM's `transform_layout` and `specialize` make."""

import json
import shlex

import pytest
import tvm

MATMUL = """
@T.prim_func(s_tir=True)
def main(a: T.handle, b: T.handle, c: T.handle, scale: T.int32):
    T.func_attr({{"tirx.noalias": True}})
    n = T.int32()
    A = T.match_buffer(a, ({rows}, 6), "float32")
    B = T.match_buffer(b, (6, 6), "float32")
    C = T.match_buffer(c, ({rows}, 6), "float32")
    for i, j, k in T.grid({rows}, 6, 6):
        with T.sblock("C"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.Cast("float32", scale)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]
"""

# A buffer, its map, its pad value, and another map into the same shape.
LAYOUTS = [
    ("B", "lambda i, j: (j, i)", None, "lambda i, j: (i, j)"),
    ("A", "lambda i, j: (j, i)", None, "lambda i, j: (5 - j, i)"),
    ("C", "lambda i, j: (j // 2, i, j % 2)", None, "lambda i, j: (j % 3, i, j // 3)"),
    ("A", "lambda i, j: (i * 6 + j,)", None, "lambda i, j: (i * 6 + (j ^ 1),)"),
    ("A", "lambda i, j: (j // 4, i, j % 4)", 0.0, "lambda i, j: (j // 4, i, j % 4 ^ 1)"),
    ("A", "lambda i, j: (i // 4, j, i % 4)", 1.0, "lambda i, j: (i // 4, 5 - j, i % 4)"),
    ("C", "lambda i, j: (j // 4, i, j % 4)", 0.0, "lambda i, j: (j // 3, i, j % 3)"),
    ("C", "lambda i, j: (i // 4, j, i % 4)", 2.0, "lambda i, j: (i // 4, j, 3 - i % 4)"),
]
PASSES = ("proved", "tested")


def matmul(rows):
    return tvm.script.from_source(MATMUL.format(rows=rows))


def transformed(function, *layouts):
    schedule = tvm.s_tir.Schedule(function)
    for buffer, text, pad_value in layouts:
        schedule.transform_layout("C", buffer, eval(text), pad_value=pad_value)
    return schedule.mod["main"]


def saved(folder, before, after):
    for name, program in ("before", before), ("after", after):
        (folder / name).write_text(program if isinstance(program, str) else tvm.ir.save_json(program))
    return folder / "before", folder / "after"


def check(tircheck, folder, before, after, *options):
    [record] = tircheck.json("check", *saved(folder, before, after), *options)
    return record


@pytest.mark.parametrize("rows", [7, "n"])
@pytest.mark.parametrize("buffer, text, pad_value, other", LAYOUTS)
def test_a_layout_passes_under_its_own_map_alone(tircheck, tmp_path, rows, buffer, text, pad_value, other):
    before = matmul(rows)
    after = transformed(before, (buffer, text, pad_value))
    record = check(tircheck, tmp_path, before, after, "--remap", f"{buffer}={text}")
    assert record["verdict"] in PASSES, record
    is_assumed = any("padding of A holds" in assumption for assumption in record["assumptions"] or [])
    assert is_assumed == (buffer == "A" and pad_value is not None)
    record = check(tircheck, tmp_path, before, after, "--remap", f"{buffer}={other}")
    assert (record["verdict"], record["kind"]) == ("refuted", "value"), record
    wrong = after.script().replace(" * B[", " + B[")
    record = check(tircheck, tmp_path, before, wrong, "--remap", f"{buffer}={text}")
    assert (record["verdict"], record["kind"]) == ("refuted", "value"), record
    assert tircheck(*shlex.split(record["witness"]["replay"])[1:]).returncode == 1


SUM = """
@T.prim_func
def main(A: T.Buffer(("n",), "int32"), B: T.Buffer((n,), "int32"), S: T.Buffer((1,), "int32")):
    for i in range(n):
        S[0] = S[0] ^ A[i] ^ B[i]
"""
PADDED_SUM = """
@T.prim_func
def main(A: T.Buffer(("(n + 3) // 4", 4), "int32"), B: T.Buffer(((n + 3) // 4, 4), "int32"),
         S: T.Buffer((1,), "int32")):
    for o, k in T.grid((n + 3) // 4, 4):
        T.assume(o * 4 + k < n or A[o, k] == 5)
        T.assume(o * 4 + k < n or B[o, k] == {})
    for o, k in T.grid((n + 3) // 4, 4):
        S[0] = S[0] ^ A[o, k] ^ B[o, k]
"""


@pytest.mark.parametrize("pad_value, verdicts", [(5, PASSES), (4, ["refuted"]), ("T.undef()", ["refuted"])])
def test_after_may_rely_on_the_padding_that_it_assumes(tircheck, tmp_path, pad_value, verdicts):
    remaps = [f"--remap={name}=lambda i: (i // 4, i % 4)" for name in "AB"]
    record = check(tircheck, tmp_path, SUM, PADDED_SUM.format(pad_value), *remaps)
    assert record["verdict"] in verdicts and record["kind"] in (None, "value"), record
    assert any(line.startswith("the padding of A holds 5") for line in record["assumptions"])


def test_a_list_gives_each_pair_its_maps_and_sizes(tircheck, tmp_path):
    before = matmul("n")
    fixed = before.specialize({before.params[0]: tvm.tirx.decl_buffer((45, 6)), before.params[3]: 3})
    layouts = [LAYOUTS[0][:3], LAYOUTS[5][:3], LAYOUTS[6][:3]]
    saved(tmp_path, before, transformed(fixed, *layouts))
    maps = {buffer: text for buffer, text, _ in layouts}
    pair = {"before": "before", "after": "after", "remap": maps, "sizes": {"n": 45, "scale": 3}}
    changes = [{}, {"remap": maps | {"B": "lambda i, j: (i, j)"}}, {"sizes": {"n": 45, "scale": 4}}, {"remap": {}}]
    records = tircheck.pairs(tmp_path, [pair | change for change in changes] + [pair | {"remap": {"b": "lambda i: i"}}])
    assert records[0]["verdict"] in PASSES and records[0]["scope"] != "all-shapes"
    assert [record["verdict"] for record in records[1:]] == ["refuted", "refuted", "unknown", None]


@pytest.mark.parametrize("sizes", [{"n": 45}, {"scale": -3}, {"n": 1, "scale": 0}])
def test_a_specialised_pair_is_proved_for_its_sizes_alone(tircheck, tmp_path, sizes):
    before = matmul("n")
    values = {before.params[3]: sizes["scale"]} if "scale" in sizes else {}
    values |= {before.params[0]: tvm.tirx.decl_buffer((sizes["n"], 6))} if "n" in sizes else {}
    after = before.specialize(values)
    options = [f"--size={name}={value}" for name, value in sizes.items()]
    record = check(tircheck, tmp_path, before, after, *options, "--assume", "n + scale != 77")
    assert (record["verdict"], record["scope"]) == ("proved", "these-shapes"), record
    assert check(tircheck, tmp_path, before, after)["verdict"] == "unknown"
    others = [f"--size={name}={value + 1}" for name, value in sizes.items()]
    assert check(tircheck, tmp_path, before, after, *others)["verdict"] == ("unknown" if "n" in sizes else "refuted")
    record = check(tircheck, tmp_path, before, after.script().replace(" * B[", " + B["), *options)
    assert record["verdict"] == "refuted"
    assert all(name in json.dumps(record["witness"]["inputs"]) for name in sizes)


COPY = """
@T.prim_func
def main(A: T.Buffer(("n",), "int32"), B: T.Buffer((n,), "int32")):
    for i in range(n):
        B[i] = A[i]
"""
TILED_COPY = COPY.replace("(n,)", "(n // 4, 4)").replace("B[i]", "B[i // 4, i % 4]")


@pytest.mark.parametrize("option", ["--assume=n % 4 == 0", "--size=n=12"])
def test_a_map_may_hold_for_some_sizes_only(tircheck, tmp_path, option):
    record = check(tircheck, tmp_path, COPY, TILED_COPY, "--remap", "B=lambda i: (i // 4, i % 4)", option)
    assert record["verdict"] in PASSES, record
    assert record["scope"] != "all-shapes" or "n % 4 == 0" in record["assumptions"]


@pytest.mark.parametrize(
    "options, message",
    [
        (["B=lambda i: (i // 4, i % 4)"], "--remap B: [0] goes to [0, 0], outside the shape [0, 4], where n = 1"),
        (["B=lambda i: (i // 4, i % 2)", "--size=n=8"], "--remap B: [0] and [2] both go to [0, 0], where n = 8"),
        (["B=lambda i: (i // 4, i % 4 - (i == 70000))", "--assume=n % 4 == 0"], "[70000] goes to [17500, -1]"),
        (["B=lambda i: (i // 0, 0)"], "divides by zero"),
        (["B=lambda i: (i // 4, i % 4)", "--assume=n < 0"], "--remap B: no sizes keep the assumptions"),
        (["B=lambda i, j: (i, j)"], "the map has 2 parameters, but the buffer has rank 1 in before"),
        (["B=lambda i: i"], "the map has 1 result, but the buffer has rank 2 in after"),
        (["B=lambda i: (i // t, i % t)"], "before has no size or integer scalar named t"),
        (["B=lambda i: (i, open('x'))"], "--remap B: "),
        (["B=lambda i: (i"], "--remap B"),
        (["B="], "--remap B"),
        (["C=lambda i: i"], "takes no buffer named C; it takes A, B"),
        (["lambda i: (i, i == 0)"], "expected BUFFER=LAMBDA"),
        (["A=lambda i: i", "--remap", "A=lambda i: i"], "A is given twice"),
    ],
)
def test_a_bad_map_is_a_usage_error(tircheck, tmp_path, options, message):
    result = tircheck("check", *saved(tmp_path, COPY, TILED_COPY), "--remap", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_map_that_is_not_proved_gives_no_pass(tircheck, tmp_path):
    after = COPY.replace("(n,)", "(2 * n,)").replace("B[i]", "B[i ^ i >> 1]")
    record = check(tircheck, tmp_path, COPY, after, "--remap", "B=lambda i: i ^ i >> 1")
    assert record["verdict"] == "unknown" and "not proved one-to-one" in record["reason"]
    assert check(tircheck, tmp_path, COPY, after, "--remap=B=lambda i: i ^ i >> 1", "--size=n=99")["verdict"] in PASSES


@pytest.mark.parametrize("remap, options", [("B", []), ({"B": 1}, []), ({}, ["--remap", "B=lambda i: i"])])
def test_a_list_takes_maps_only_as_objects_in_its_lines(tircheck, tmp_path, remap, options):
    saved(tmp_path, COPY, COPY)
    (tmp_path / "list").write_text(json.dumps({"before": "before", "after": "after", "remap": remap}))
    result = tircheck("check", "--pairs", tmp_path / "list", *options)
    assert result.returncode == 2 and "remap" in result.stderr
