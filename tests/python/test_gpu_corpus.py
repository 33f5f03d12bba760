"""What TVM really does to the GPU workloads, against NumPy and Oclgrind."""

import json
import re

import numpy as np
import oclgrind
import pytest
import tvm
from workloads import WORKLOADS

NAMES = [name for name in WORKLOADS if name.startswith("gpu_")]


def stage(folder, name, pass_name):
    return max((folder / name).glob(f"*-{pass_name}.json"))


def test_every_pair_passes(tircheck, gpu_corpus):
    records = tircheck.pairs(*gpu_corpus)
    assert len(records) == 378
    assert [r for r in records if r["verdict"] not in ("proved", "tested")] == []
    assert {r["after"].split("/")[-2] for r in records if r["verdict"] == "tested"} <= {"gpu_argsort"}
    assert sum(r["scope"] == "all-shapes" for r in records) >= 363


def test_pairs_pass_without_the_name_of_their_pass(tircheck, gpu_corpus):
    folder, pairs = gpu_corpus
    unnamed = [
        pair | {"pass": None, "sizes": pair["example_sizes"]} for pair in pairs if "attention" not in pair["after"]
    ]
    assert [r for r in tircheck.pairs(folder, unnamed) if r["verdict"] not in ("proved", "tested")] == []


def test_text_and_json_are_the_same_program(tircheck, gpu_corpus):
    folder, pairs = gpu_corpus
    twins = [
        {"before": p["after"], "after": p["after"].replace(".json", ".py")} for p in pairs if "SplitHost" in p["after"]
    ]
    records = tircheck.pairs(folder, twins)
    assert [r for r in records if r["verdict"] not in ("proved", "tested")] == []
    assert sum(r["method"] == "identical" for r in records) >= 12


def test_tvm_parses_what_we_print(tircheck, gpu_corpus, tmp_path):
    pairs = []
    for name in NAMES:
        for path in (
            stage(gpu_corpus[0], name, step) for step in ("BindTarget", "AnnotateEntryFunc", "SplitHostDevice")
        ):
            if path.stat().st_size < 500_000:
                module = tvm.script.from_source(tircheck("opt", path).stdout, check_well_formed=False)
                (tmp_path / f"{len(pairs)}.json").write_text(tvm.ir.save_json(module))
                pairs.append({"before": path, "after": f"{len(pairs)}.json"})
    assert len(pairs) > 35
    assert [r for r in tircheck.pairs(tmp_path, pairs) if r["verdict"] not in ("proved", "tested")] == []


@pytest.mark.parametrize("suffix", [".json", ".py"])
def test_each_wrong_pair_is_refuted_for_its_reason(tircheck, root, tmp_path, suffix):
    folder = root / "tests" / "wrong"
    pairs = [json.loads(line) for line in (folder / "threads.jsonl").read_text().splitlines()]
    kinds = [json.loads((folder / pair["before"]).with_name("case.json").read_text())["kind"] for pair in pairs]
    listed = [pair | {s: (folder / pair[s]).with_suffix(suffix) for s in ("before", "after")} for pair in pairs]
    assert [(r["verdict"], r["kind"]) for r in tircheck.pairs(tmp_path, listed)] == [("refuted", k) for k in kinds]
    assert len(pairs) == 3


@pytest.mark.parametrize(
    "pass_name", [None, "StripBarriers", "StmtSimplify", "StorageRewrite", "ThreadSync", "Schedule"]
)
def test_stripping_barriers_is_refuted(tircheck, gpu_corpus, tmp_path, pass_name):
    pairs = []
    for name in NAMES:
        for step in ("ThreadSync", "SplitHostDevice", "LowerIntrin"):
            for path in (gpu_corpus[0] / name).glob(f"*-{step}.py"):
                stripped, count = re.subn(r"T\.tvm_storage_sync\(.*", "pass", path.read_text())
                if count:
                    (tmp_path / f"{len(pairs)}.py").write_text(stripped)
                    pairs.append({"before": path, "after": f"{len(pairs)}.py", "pass": pass_name})
    assert len(pairs) > 40
    assert [r for r in tircheck.pairs(tmp_path, pairs) if (r["verdict"], r["kind"]) != ("refuted", "race")] == []


@pytest.mark.parametrize("name", ["gpu_matmul_double_buffer", "gpu_layer_norm", "gpu_transpose"])
def test_races_agree_with_oclgrind(tircheck, tmp_path, name):
    records = list(oclgrind.compare(tircheck.program, name, tmp_path))
    assert [r["ours"] for r in records] == [r["oclgrind"] and "race" for r in records]
    assert {r["ours"] for r in records} == {None, "race"}


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def gemv_int4(packed, scale, x):
    nibbles = (packed.astype("int64")[:, :, None] >> np.arange(0, 32, 4) & 15).reshape(96, 512)
    return [x @ ((nibbles - 7) * scale.repeat(32, 1)).T]


def conv2d(image, weight):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
    return [np.einsum("nhwcij,ijco->nhwo", windows, weight)]


def attention(q, k, v):
    """Causal, with two heads of queries for each of keys. The second result is the logarithm, to base 2, of the sum."""
    scores = np.einsum("bqhd,bkhd->bqhk", q, k.repeat(2, 2))
    queries, keys = np.ogrid[: q.shape[1], : k.shape[1]]
    scores = np.where((keys <= queries + k.shape[1] - q.shape[1])[:, None], scores, -np.inf)
    return [np.einsum("bqhk,bkhd->bqhd", softmax(scores), v.repeat(2, 2)), np.log2(np.exp(scores).sum(-1))]


REFERENCES = {
    "gpu_matmul_wmma": lambda a, b: [a @ b.T],
    "gpu_gemv_int4": gemv_int4,
    "gpu_row_sum": lambda a: [a.sum(1)],
    "gpu_softmax_dynamic": lambda a: [softmax(a)],
    "gpu_layer_norm": lambda a, g, b: [
        (a - a.mean(1, keepdims=True)) / np.sqrt(a.var(1, keepdims=True) + 1e-5) * g + b
    ],
    "gpu_transpose": lambda a: [a.T],
    "gpu_pad_concat": lambda a, b: [np.concatenate([np.pad(a, [(1, 1), (2, 2)]), b], 1)],
    "gpu_conv2d_tuned": conv2d,
    "gpu_argsort": lambda a: [a.argsort(1, kind="stable")],
    "gpu_attention_prefill": attention,
}


@pytest.mark.parametrize("name", NAMES)
def test_the_last_stage_computes_what_numpy_does(tircheck, gpu_corpus, tmp_path, name):
    folder, pairs = gpu_corpus
    sizes = next(pair["example_sizes"] for pair in pairs if pair["before"].startswith(name + "/"))
    rng, arrays = np.random.default_rng(1), {}
    for param in tvm.ir.load_json((folder / name / "00-input.json").read_text())["main"].params:
        shape = [eval(str(extent).splitlines()[-1].replace("T.int64", "int"), {}, sizes) for extent in param.ty.shape]
        values = rng.integers(0, 2**31, shape) if "int" in str(param.ty.dtype) else rng.normal(0, 0.5, shape)
        arrays[param.name] = values.astype(str(param.ty.dtype))
    reference = REFERENCES.get(name, lambda a, b: [a @ b])
    inputs = [array if array.dtype.kind == "u" else array.astype(float) for array in arrays.values()]
    expected = reference(*inputs[: reference.__code__.co_argcount])

    # TVM finishes the host and the kernels apart. Together they are the program that it would run.
    own = [tvm.ir.load_json((folder / p["after"]).read_text()) for p in pairs if p["after"].startswith(name + "/")]
    last = {var.name_hint: function for module in own for var, function in module.functions.items()}
    assert all(function.attrs["calling_conv"] in (1, 2) for function in last.values())
    (tmp_path / "last.json").write_text(tvm.ir.save_json(tvm.IRModule(last)))
    results = list(tircheck.run(tmp_path / "last.json", arrays, tmp_path, "--race-free").values())
    for ours, theirs in zip(results[reference.__code__.co_argcount :], expected, strict=True):
        tolerance = 5e-3 if ours.dtype == np.float16 else 1e-5
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())


def test_our_passes_are_proved_against_tvms(tircheck, gpu_corpus, tmp_path):
    records = tircheck.against_tvm(gpu_corpus, tmp_path)
    assert len(records) > 15
    assert [record for record in records if record["verdict"] != "proved"] == []
