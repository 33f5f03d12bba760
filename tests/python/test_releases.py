"""The readers of TVM 0.25 and 0.26, on files that those releases wrote: see tests/releases/record.py."""

import json
import tarfile
from itertools import pairwise

import numpy as np
import pytest

releases = pytest.mark.parametrize("release", ["0.25", "0.26"])
forms = pytest.mark.parametrize("suffix", [".json", ".py"])


@pytest.fixture(scope="module")
def stored(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    for archive in (root / "tests" / "releases").glob("*.tar.xz"):
        with tarfile.open(archive) as files:
            files.extractall(folder / archive.name.removesuffix(".tar.xz"), filter="data")
    return folder


def stage(stored, release, program, step, suffix):
    (path,) = (stored / release / program).glob(f"*-{step}{suffix}")
    return path


def edited(path, folder, old, new):
    text = path.read_text()
    assert old in text
    (folder / path.name).write_text(text.replace(old, new))
    return folder / path.name


def verdict(tircheck, before, after):
    (record,) = tircheck.json("check", before, after)
    return record


@forms
@pytest.mark.parametrize("listing", ["older", "fixed"])
def test_real_bugs_are_refuted_and_their_fixes_proved(tircheck, root, tmp_path, listing, suffix):
    folder = root / "tests" / "wrong"
    pairs = [json.loads(line) for line in (folder / f"{listing}.jsonl").read_text().splitlines()]
    kinds = [json.loads((folder / pair["before"]).with_name("case.json").read_text())["kind"] for pair in pairs]
    listed = [pair | {s: (folder / pair[s]).with_suffix(suffix) for s in ("before", "after")} for pair in pairs]
    expected = [("refuted", kind) for kind in kinds] if listing == "older" else [("proved", None)] * 4
    assert [(r["verdict"], r["kind"]) for r in tircheck.pairs(tmp_path, listed)] == expected


@releases
@forms
def test_right_steps_pass(tircheck, stored, tmp_path, release, suffix):
    # Text does not say that a parameter is a SizeVar.
    programs = [path for path in (stored / release).iterdir() if (path.name, suffix) != ("sized", ".py")]
    pairs = [
        {"pass": after.stem[3:], "before": before, "after": after}
        for program in programs
        for before, after in pairwise(sorted(program.glob(f"*{suffix}")))
    ]
    assert len(pairs) >= 20
    for record in tircheck.pairs(tmp_path, pairs):
        retypes_bools = release == "0.25" and "offsets/01" in record["after"]
        assert record["verdict"] in (("proved", "tested") if retypes_bools else ("proved",)), record


@releases
def test_text_and_json_give_one_program(tircheck, stored, tmp_path, release):
    files = [path for path in (stored / release).glob("*/*.json") if path.parent.name != "sized"]
    pairs = [{"before": path, "after": path.with_suffix(".py")} for path in files]
    assert len(pairs) >= 26
    assert [r for r in tircheck.pairs(tmp_path, pairs) if r["verdict"] != "proved"] == []


@releases
@forms
def test_bit_operations_and_large_literals(tircheck, stored, tmp_path, release, suffix):
    a = np.array([0, 1, 2**63 + 9, 0x123456789ABCDEF0], "uint64")
    result = tircheck.run(stage(stored, release, "bits", "input", suffix), {"A": a, "B": a}, tmp_path)
    assert result["B"].tolist() == [((x << 3 | x >> 7) ^ (~x & 2**63 + 5)) % 2**64 for x in a.tolist()]


@releases
@forms
def test_predicates_mask_lanes(tircheck, stored, tmp_path, release, suffix):
    arrays = {"A": np.arange(1, 9, dtype="float32"), "B": np.zeros(8, "float32"), "n": np.array([3], "int32")}
    result = tircheck.run(stage(stored, release, "masks", "input", suffix), arrays, tmp_path)
    assert result["B"].tolist() == [1, 2, 3, 0, 1, 3, 5, 7]


@releases
@pytest.mark.parametrize(
    ("program", "step", "suffix", "old", "new", "kind"),
    [
        ("bits", "FlattenBuffer", ".json", "tirx.shift_right", "tirx.shift_left", "value"),
        ("bits", "FlattenBuffer", ".json", '"value":2147483648', '"value":1073741824', "value"),
        ("bits", "FlattenBuffer", ".py", "T.uint32(5)", "T.uint32(4)", "value"),
        ("masks", "FlattenBuffer", ".json", "tirx.LT", "tirx.LE", "value"),
        ("masks", "FlattenBuffer", ".py", "return n", "return 0", "value"),
        ("offsets", "FlattenBuffer", ".py", "j + 8]", "j + 9]", "value"),
        ("offsets", "FlattenBuffer", ".json", "tirx.GT", "tirx.LT", "value"),
        ("offsets", "LowerIntrin", ".json", '"value":95}', '"value":97}', "value"),
        ("blocks", "LowerTVMBuiltin", ".json", "tirx.Mul", "tirx.Add", "value"),
        (
            "shared",
            "SplitHostDevice",
            ".py",
            '"async_wait_inflight_count": 0',
            '"async_wait_inflight_count": 1',
            "race",
        ),
        ("guarded", "InjectPTXLDG32", ".py", "wait_group(0)", "wait_group(1)", "race"),
        ("guarded", "InjectPTXLDG32", ".json", "tirx.LT", "tirx.LE", "out-of-bounds"),
    ],
)
def test_a_wrong_step_is_refuted(tircheck, stored, tmp_path, release, program, step, suffix, old, new, kind):
    after = edited(stage(stored, release, program, step, suffix), tmp_path, old, new)
    record = verdict(tircheck, stage(stored, release, program, "input", suffix), after)
    assert (record["verdict"], record["kind"]) == ("refuted", kind)


def test_an_offset_that_may_count_twice_is_unknown(tircheck, stored, tmp_path):
    after = edited(stage(stored, "0.25", "offsets", "FlattenBuffer", ".py"), tmp_path, "j + 8]", "j]")
    record = verdict(tircheck, stage(stored, "0.25", "offsets", "input", ".py"), after)
    assert record["verdict"] == "unknown"
    assert "elem_offset" in record["reason"]


def test_an_offset_counts_twice_in_text_that_tvm_did_not_print(tircheck, stored, tmp_path):
    flat = stage(stored, "0.25", "offsets", "FlattenBuffer", ".py")
    after = edited(flat, tmp_path, "# from tvm.tirx.layout import Axis", "")
    assert verdict(tircheck, stage(stored, "0.25", "offsets", "input", ".py"), after)["verdict"] == "refuted"


def test_only_a_size_is_taken_to_be_non_negative(tircheck, stored, tmp_path):
    sides = [stage(stored, "0.25", "sized", step, ".json") for step in ("input", "StmtSimplify")]
    plain = [edited(side, tmp_path, "tirx.SizeVar", "tirx.Var") for side in sides]
    assert [verdict(tircheck, *pair)["verdict"] for pair in (sides, plain)] == ["proved", "refuted"]


def test_a_bare_name_is_the_cell_of_a_buffer_that_has_one(tircheck, tmp_path):
    program = tmp_path / "cell.py"
    program.write_text('@T.prim_func\ndef main(B: T.Buffer((1,), "float32")):\n    B = B + T.sqrt(B)\n')
    assert tircheck.run(program, {"B": np.array([9], "float32")}, tmp_path)["B"].tolist() == [12]


@pytest.mark.parametrize(
    ("release", "old", "new", "named"),
    [
        ("0.25", "0.25.0.post1", "0.24.0", "TVM 0.24.0"),
        ("0.26", "0.26.0", "0.260.0", "TVM 0.260.0"),
        ("0.26", "tirx.For", "tirx.Mystery", "tirx.Mystery"),
        ("0.26", "tirx.BufferLoad", "ir.TensorLoad", "ir.TensorLoad"),
        ("0.25", "tirx.bitwise_or", "tirx.mystery", "tirx.mystery"),
        ("0.25", "tirx.bitwise_or", "tirx.bitwise_not", "this form of the builtin bitwise_not"),
        ("0.25", '"buffer_type":1', '"buffer_type":2', "auto_broadcast"),
    ],
)
def test_what_is_not_known_is_unknown_by_name(tircheck, stored, tmp_path, release, old, new, named):
    path = edited(stage(stored, release, "bits", "input", ".json"), tmp_path, old, new)
    record = verdict(tircheck, path, path)
    assert record["verdict"] == "unknown"
    assert named in record["reason"]


@pytest.mark.parametrize(
    ("release", "old", "new", "cause"),
    [
        ("0.26", '"value":7}', '"value":"7"}', "its value is not an integer"),
        ("0.26", '"predicate"', '"mask"', "it has no field predicate"),
        ("0.25", '"buffer_map"', '"buffers"', "it has no field buffer_map"),
        ("0.25", '"dtype":"handle"', '"dtype":"int32"', "its data is not a pointer"),
        ("0.25", '"dtype":"uint64"', '"dtype":3', "its dtype is not a string"),
    ],
)
def test_a_malformed_file_is_an_error(tircheck, stored, tmp_path, release, old, new, cause):
    path = edited(stage(stored, release, "bits", "input", ".json"), tmp_path, old, new)
    result = tircheck("check", path, path)
    assert result.returncode == 2
    assert f"{path}:1: node" in result.stderr
    assert cause in result.stderr
