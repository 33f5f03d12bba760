"""TVM's own LowerMatchBuffer, proved on views whose every extent, stride, offset, start and index is a variable."""

import itertools

import pytest
import tvm

HIGHEST_RANK = 4
MISTAKES = ["forgets a start", "forgets the root's offset", "reverses the strides"]


def names(stem, count):
    return [f"{stem}{axis}" for axis in range(count)]


def listed(items):
    return "(" + "".join(f"{item}, " for item in items) + ")"


def strided(strides):
    """TVM's parser fails on empty strides at rank 0."""
    return f"strides={listed(strides)}, " if strides else ""


def template(ranks, is_strided, mistake=None):
    """Each view is of a region of the one before. The last is stored to, and its layout is written to `Out`."""
    shape, strides = names("n", ranks[0]), names("stride", ranks[0] * is_strided)
    indices = names("i", ranks[-1])
    scalars, symbols, blocks = list(indices), [*shape, *strides, "offset"], []
    root = f'V0 = T.match_buffer(a, {listed(shape)}, "int32", {strided(strides)}elem_offset=offset)'
    for level, (outer, rank) in enumerate(itertools.pairwise(ranks), 1):
        starts, extents = names(f"start{level}_", outer), names(f"extent{level}_", rank)
        shape, strides = names(f"n{level}_", rank), names(f"stride{level}_", rank)
        scalars += starts + extents
        symbols += [*shape, *strides, f"offset{level}"]
        if mistake == "forgets a start" and level == 1:
            starts[0] = "T.int64(0)"
        dropped = outer - rank
        region = starts[:dropped] + [f"{s} : {s} + {e}" for s, e in zip(starts[dropped:], extents, strict=True)]
        blocks += [
            "    " * (level - 1) + line
            for line in [
                f'with T.sblock("level{level}"):',
                "    T.reads()",
                "    T.writes()",
                f'    V{level} = T.match_buffer(V{level - 1}[{", ".join(region) or "()"}], {listed(shape)}, "int32", '
                f"{strided(strides)}elem_offset=offset{level}, offset_factor=1)",
            ]
        ]
    depth = len(ranks) - 1
    offset = f"offset{depth}" + " - offset" * (mistake == "forgets the root's offset")
    layout = [offset, *(reversed(strides) if mistake == "reverses the strides" else strides), *shape]
    body = [f"V{depth}[{', '.join(indices) or '()'}] = 7", *(f"Out[{i}] = {part}" for i, part in enumerate(layout))]
    params = ["a: T.handle", f'Out: T.Buffer(({len(layout)},), "int64")', *(f"{name}: T.int64" for name in scalars)]
    lines = [
        'T.func_attr({"tirx.noalias": True})',
        *(f"{name} = T.int64()" for name in symbols),
        root,
        *blocks,
        *("    " * depth + line for line in body),
    ]
    header = f"@T.prim_func(s_tir=True)\ndef main({', '.join(params)}):\n"
    return tvm.IRModule({"main": tvm.script.from_source(header + "".join(f"    {line}\n" for line in lines))})


def chains(depth):
    return list(itertools.combinations_with_replacement(range(HIGHEST_RANK, -1, -1), depth + 1))


def judge(tircheck, folder, cases):
    """Each right template against what TVM's pass makes of it, or of the one with the mistake."""
    pairs = []
    for number, (ranks, is_strided, mistake) in enumerate(cases):
        before = template(ranks, is_strided)
        after = tvm.s_tir.transform.LowerMatchBuffer()(template(ranks, is_strided, mistake))
        assert "match_buffer(V" not in after.script()
        pairs.append({"before": f"{number}-before.json", "after": f"{number}-after.json", "pass": "LowerMatchBuffer"})
        (folder / pairs[-1]["before"]).write_text(tvm.ir.save_json(before))
        (folder / pairs[-1]["after"]).write_text(tvm.ir.save_json(after))
    # The pairs that a thread has judged before can steer Z3's search, so one thread takes them all, in order.
    return dict(zip(cases, tircheck.pairs(folder, pairs, "--jobs", 1), strict=True))


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_it_is_right_for_all_shapes_strides_and_offsets(tircheck, tmp_path, depth):
    records = judge(tircheck, tmp_path, list(itertools.product(chains(depth), [False, True], [None])))
    unproved = {
        case: r["reason"] for case, r in records.items() if (r["verdict"], r["scope"]) != ("proved", "all-shapes")
    }
    assert unproved == {}


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_planted_mistake_in_each_is_refuted(tircheck, tmp_path, depth):
    cases = []
    for number, (ranks, is_strided) in enumerate(itertools.product(chains(depth), [False, True])):
        possible = [m for m, fits in zip(MISTAKES, [ranks[0] > 0, True, ranks[-1] > 1], strict=True) if fits]
        cases.append((ranks, is_strided, possible[number % len(possible)]))
    records = judge(tircheck, tmp_path, cases)
    missed = {
        case: r["reason"] for case, r in records.items() if r["verdict"] != "refuted" or r["kind"] == "ill-formed"
    }
    assert missed == {}
