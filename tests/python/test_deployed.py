"""Pipelines at the sizes that people deploy are decided, and a fault in them is still found."""

import pytest
import record
from deployed import DEPLOYED

# A pass that is only sampled, and a wrong twin of a piece of its output.
FAULTS = {
    "matmul_4096": ("Schedule", "ax3_0_0 in T.serial(64,", "ax3_0_0 in T.serial(63,"),
    "resnet_convolution": ("ThreadSync", 'T.tvm_storage_sync("shared")', "T.evaluate(0)"),
    "softmax_50000": ("LowerThreadAllreduce", "red_buf0[0], 16,", "red_buf0[0], 15,"),
}


@pytest.mark.parametrize("name", DEPLOYED)
def test_a_pipeline_is_mostly_proved_and_a_fault_is_refuted(tircheck, tmp_path, name):
    pairs = record.record(name, DEPLOYED[name](), tmp_path)
    records = tircheck.pairs(tmp_path, pairs)
    assert {(r["verdict"], r["method"]) for r in records if r["verdict"] != "proved"} == {("tested", "sampled")}
    assert sum(r["verdict"] == "proved" for r in records) >= 0.7 * len(records)
    # A sample keeps few enough blocks for a gate, even where one fused loop counts them all.
    assert tircheck.pairs(tmp_path, pairs[:1], "--timeout", 10)[0]["verdict"] == "tested"

    step, right, wrong = FAULTS[name]
    pair = next(pair for pair in pairs if pair["pass"] == step)
    text = (tmp_path / pair["after"]).with_suffix(".py").read_text()
    assert right in text
    (tmp_path / "wrong.py").write_text(text.replace(right, wrong))
    [verdict] = tircheck.pairs(tmp_path, [pair | {"after": "wrong.py"}])
    assert (verdict["verdict"], verdict["method"]) == ("refuted", "sampled")
