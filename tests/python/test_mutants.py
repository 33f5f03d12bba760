"""Soundness: no mutant of the corpus is proved if concrete runs, or TVM's own build, show it to differ."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import tvm
from workloads import CPU


def campaign(tircheck, folder, pairs, *options):
    listing = folder / "parents.jsonl"
    listing.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    program = Path(shutil.which(tircheck.program)).parent / "tests" / "tircheck_mutants"
    command = [program, listing, "--seed", "1", "--jobs", "2", *map(str, options)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return {name: int(count) for count, name in re.findall(r"^ *(\d+) (.+)$", result.stdout, re.M)}


def test_mutants_that_differ_are_refuted(tircheck, corpus, gpu_corpus):
    pairs = [
        pair | {side: str(folder / pair[side]) for side in ("before", "after")}
        for folder, listed in (corpus, gpu_corpus)
        for pair in listed
    ]
    counts = campaign(tircheck, corpus[0], pairs, "--count", 240)
    assert counts["differ, but proved"] == 0
    assert counts["differ"] > 100
    assert counts["differ, and refuted"] >= 0.99 * counts["differ"]
    assert len([name for name in counts if name.startswith("mutants by")]) == 10


def built_results(module, sizes):
    rng, tensors = np.random.default_rng(1), []
    for param in module["main"].params:
        shape = [eval(str(extent).replace("T.int64", "int"), {}, sizes) for extent in param.ty.shape]
        dtype = np.dtype(getattr(ml_dtypes, str(param.ty.dtype), str(param.ty.dtype)))
        values = rng.integers(0, 50, shape) if dtype.kind == "i" else rng.normal(size=shape)
        tensors.append(tvm.runtime.tensor(values.astype(dtype)))
    tvm.tirx.build(module, tvm.target.Target(CPU))["main"](*tensors)
    return [tensor.numpy() for tensor in tensors]


def test_tvm_builds_proved_mutants_to_the_same_results(tircheck, corpus, tmp_path):
    folder, pairs = corpus
    # TVM's pipeline takes a program only in the form that it has at the start.
    early = {str(folder / pair["after"]): pair for pair in pairs if pair["pass"] in ("Schedule", "BindTarget")}
    campaign(tircheck, folder, early.values(), "--count", 300, "--save", tmp_path, "--save-proofs")
    expected, compared = {}, 0
    for line in (tmp_path / "pairs.jsonl").read_text().splitlines()[:25]:
        saved = json.loads(line)
        parent = early[saved["parent"]]
        sizes = parent["example_sizes"]
        if saved["parent"] not in expected:
            expected[saved["parent"]] = built_results(tvm.ir.load_json((folder / parent["before"]).read_text()), sizes)
        try:
            results = built_results(tvm.script.from_source((tmp_path / saved["after"]).read_text()), sizes)
        except (RuntimeError, ValueError):
            continue  # TVM refuses some right programs, such as a parallel loop inside another
        for result, wanted in zip(results, expected[saved["parent"]], strict=True):
            tolerance = 3e-2 if result.dtype == ml_dtypes.bfloat16 else 1e-4
            np.testing.assert_allclose(result.astype(float), wanted.astype(float), tolerance, 1e-4, err_msg=line)
        compared += 1
    assert compared >= 3
