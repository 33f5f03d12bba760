"""What TVM really does to the CPU workloads, and what its LLVM build of them computes."""

import json

import ml_dtypes
import numpy as np
import pytest
import tvm
from workloads import CPU, WORKLOADS


def stages(corpus):
    folder, pairs = corpus
    return [folder / name for name in sorted({pair[side] for pair in pairs for side in ("before", "after")})]


@pytest.mark.parametrize("suffix", [".json", ".py"])
def test_every_pair_is_proved(tircheck, corpus, suffix):
    folder, pairs = corpus
    listed = [pair | {side: pair[side].replace(".json", suffix) for side in ("before", "after")} for pair in pairs]
    records = tircheck.pairs(folder, listed)
    assert len(records) == 276
    assert [r for r in records if r["verdict"] != "proved"] == []
    assert [r["pass"] for r in records if r["scope"] != "all-shapes"] == ["Schedule"]


def test_text_and_json_are_the_same_program(tircheck, corpus):
    twins = [{"before": path, "after": path.with_suffix(".py")} for path in stages(corpus)]
    unpacked = [twin for twin in twins if "calling_conv" not in twin["after"].read_text()]
    assert len(unpacked) > 200
    assert [r["after"] for r in tircheck.pairs(corpus[0], unpacked) if r["method"] != "identical"] == []


def test_tvm_parses_what_we_print(tircheck, corpus, tmp_path):
    pairs = []
    for number, path in enumerate(stages(corpus)):
        if path.stat().st_size < 100_000:
            module = tvm.script.from_source(tircheck("opt", path).stdout, check_well_formed=False)
            (tmp_path / f"{number}.json").write_text(tvm.ir.save_json(module))
            pairs.append({"before": path, "after": f"{number}.json"})
    assert len(pairs) > 250
    assert [r for r in tircheck.pairs(tmp_path, pairs) if r["verdict"] not in ("proved", "tested")] == []


@pytest.mark.parametrize("name", [name for name in WORKLOADS if name.startswith("cpu_")])
def test_run_agrees_with_llvm(tircheck, corpus, tmp_path, name):
    folder, pairs = corpus
    own = [pair for pair in pairs if pair["before"].startswith(name + "/")]
    source = tvm.ir.load_json((folder / own[0]["before"]).read_text())
    rng, arrays = np.random.default_rng(1), {}
    for param in source["main"].params:
        sizes = own[0]["example_sizes"]
        shape = [eval(str(extent).replace("T.int64", "int"), {}, sizes) for extent in param.ty.shape]
        dtype = np.dtype(getattr(ml_dtypes, str(param.ty.dtype), str(param.ty.dtype)))
        key = param.name + "_1" * (param.name in arrays)
        arrays[key] = (rng.integers(0, 50, shape) if dtype.kind == "i" else rng.normal(size=shape)).astype(dtype)
    tensors = [tvm.runtime.tensor(array) for array in arrays.values()]
    tvm.tirx.build(WORKLOADS[name]().scheduled, tvm.target.Target(CPU))["main"](*tensors)
    expected = dict(zip(arrays, (tensor.numpy() for tensor in tensors), strict=True))

    # The last stage makes the same operations in the same order as the build, so the bits agree.
    last = tircheck.run(folder / own[-1]["after"], arrays, tmp_path)
    assert {key: value.tobytes() for key, value in last.items()} == {k: v.tobytes() for k, v in expected.items()}
    # The source sums in another order, and rounds bfloat16 at every operation.
    for key, value in tircheck.run(folder / own[0]["before"], arrays, tmp_path).items():
        tolerance = 3e-2 if value.dtype == ml_dtypes.bfloat16 else 1e-4
        np.testing.assert_allclose(value.astype(float), expected[key].astype(float), rtol=tolerance, atol=1e-4)


@pytest.mark.parametrize("suffix", [".json", ".py"])
def test_each_wrong_pair_is_refuted_for_its_reason(tircheck, root, tmp_path, suffix):
    folder = root / "tests" / "wrong"
    pairs = [json.loads(line) for line in (folder / "serial.jsonl").read_text().splitlines()]
    cases = [json.loads((folder / pair["before"]).with_name("case.json").read_text()) for pair in pairs]
    listed = [pair | {s: (folder / pair[s]).with_suffix(suffix) for s in ("before", "after")} for pair in pairs]
    assert len(pairs) == 21
    for seed in range(5):
        records = tircheck.pairs(tmp_path, listed, "--seed", seed)
        assert [(r["verdict"], r["kind"]) for r in records] == [("refuted", case["kind"]) for case in cases]


def test_our_passes_are_proved_against_tvms(tircheck, corpus, tmp_path):
    records = tircheck.against_tvm(corpus, tmp_path)
    assert len(records) > 17
    assert [record for record in records if record["verdict"] != "proved"] == []
