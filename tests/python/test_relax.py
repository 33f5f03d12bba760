"""The gate round Relax: fusion, functions that come and go, the paged KV cache, and the cache of verdicts."""

import json
import re
import shlex
import sys
from contextlib import suppress

import pytest
import tvm
from programs import doubled, edited, module, right, row_sums, unroll, wrong
from tircheck import CheckFailed, check, gate
from tvm import relax
from tvm.ir.transform import Sequential, module_pass
from tvm.relax.frontend import nn
from tvm.relax.frontend.nn.llm import kv_cache


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Gated(nn.Module):
    def forward(self, x: nn.Tensor, y: nn.Tensor):
        first, second = nn.op.split(nn.op.exp(x) - y, 2, axis=-1)
        return nn.op.relu(nn.op.relu(first) - second)


@pytest.fixture(scope="module")
def grouped():
    spec = {"forward": dict.fromkeys("xy", nn.spec.Tensor(["n", 8], "float32"))}
    passes = relax.transform
    return Sequential([passes.LegalizeOps(), passes.AnnotateTIROpPattern(), passes.FuseOps()])(
        Gated().export_tvm(spec)[0]
    )


def test_fusion_is_proved_against_the_calls_that_it_replaces(grouped):
    with gate(require_pass="FuseTIR", strict=True) as own:
        fused = relax.transform.FuseTIR()(grouped)
    names = {name.name_hint for name in fused.functions if name.name_hint.startswith("fused")}
    assert {(v.pass_name, v.function, v.scope) for v in own.verdicts} == {("FuseTIR", n, "all-shapes") for n in names}


IN_PLACE = """
@I.ir_module
class Module:
    @T.prim_func(private=True, s_tir=True)
    def scale(A: T.Buffer((T.int64(4),), "int32"), by: T.int64):
        for i in range(T.int64(4)):
            with T.sblock("scale"):
                v = T.axis.spatial(T.int64(4), i)
                A[v] = A[v] * T.Cast("int32", by)

    @T.prim_func(private=True, s_tir=True)
    def turn(A: T.Buffer((T.int64(4),), "int32"), B: T.Buffer((T.int64(4),), "int32")):
        for i in range(T.int64(4)):
            with T.sblock("turn"):
                v = T.axis.spatial(T.int64(4), i)
                B[v] = A[T.int64(3) - v]

    @R.function(private=True)
    def fused(x: R.Tensor((4,), "int32")):
        R.func_attr({"Primitive": True})
        with R.dataflow():
            y = R.call_tir(Module.turn, (x,), R.Tensor((4,), "int32"))
            z = R.call_tir_inplace(Module.scale, (y, R.prim_value(3)), [0], R.Tensor((4,), "int32"))
            both = (R.call_tir(Module.turn, (z,), R.Tensor((4,), "int32")), z)
            R.output(both)
        return both

    @R.function
    def main(x: R.Tensor((4,), "int32")):
        return Module.fused(x)
"""


def test_fusion_may_work_in_place_take_scalars_and_give_a_tuple():
    with gate(strict=True) as own:
        relax.transform.FuseTIR()(tvm.script.from_source(IN_PLACE))
    assert [(v.function, v.verdict) for v in own.verdicts] == [("fused", "proved")]


@pytest.mark.parametrize(("old", "new"), [("v_ax1 + T.int64(4)]", "v_ax1 + T.int64(3)]"), ("] - ", "] + ")])
def test_a_bug_in_fusion_is_blamed_on_it(grouped, tircheck, old, new):
    @module_pass(opt_level=0, name="FuseTIR")
    def planted(mod, context):
        mod = relax.transform.FuseTIR()(mod)
        name = next(name for name, func in mod.functions.items() if old in func.script())
        mod[name] = edited(mod[name], old, new)
        return mod

    with pytest.raises(CheckFailed, match=r"FuseTIR changes .*, in fused_") as failure, gate():
        planted(grouped)
    assert tircheck(*shlex.split(failure.value.verdict.witness["replay"])[1:]).returncode == 1


def test_the_summary_lists_what_was_not_checked(grouped):
    with pytest.raises(CheckFailed, match="it checked nothing") as failure, gate():
        relax.transform.LegalizeOps()(
            Gated().export_tvm({"forward": dict.fromkeys("xy", nn.spec.Tensor([2, 8], "float32"))})[0]
        )
        module_pass(lambda mod, context: tvm.IRModule({"relu": mod["relu"]}), opt_level=0, name="Prune")(grouped)
    lines = str(failure.value).splitlines()
    assert "  LegalizeOps changed Relax: forward" in lines
    assert any(line.startswith("  LegalizeOps created: relu, split, subtract") for line in lines)
    assert any(line.startswith("  Prune removed: split, subtract") for line in lines)


@pytest.mark.parametrize(("factor", "verdict"), [("2.0", "proved"), ("3.0", "refuted")])
def test_a_renamed_function_is_followed_by_its_symbol(factor, verdict):
    other = right.with_attr("global_symbol", "other")
    result = tvm.IRModule({"new": edited(doubled, "2.0", factor), "other": other})
    with suppress(CheckFailed), gate() as own:
        module_pass(lambda mod, context: result, opt_level=0, name="Rename")(
            tvm.IRModule({"old": doubled, "other": other})
        )
    assert [(v.function, v.verdict) for v in own.verdicts] == [("old", verdict)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("seq_offset // 16]", "seq_offset // 17]"),
        ("cur_page_indptr_begin + ", "page_table_indptr[0] + "),
        ("pages[page_no, 1, ", "pages[page_no, 0, "),
    ],
)
def test_a_bug_in_the_indexing_of_paged_attention_is_blamed_on_its_pass(old, new):
    kernel = kv_cache._attention_decode_cpu(2, 2, 64, "float32", False, {})
    # TVM cannot parse the regions that it prints for this one.
    text = re.sub(r"(?m)^ *(kv_chunk_len = T.Buffer|T.reads).*\n", "", kernel.script())
    assert old in text
    broken = tvm.script.from_source(text.replace(old, new))
    planted = tvm.tirx.transform.prim_func_pass(lambda *_: broken, opt_level=0, name="Planted")
    pipeline = Sequential([planted, tvm.s_tir.transform.PlanAndUpdateBufferAllocationLocation()])
    with pytest.raises(CheckFailed, match=r"Planted changes (output|lse)"), gate():
        pipeline(tvm.IRModule({"batch_decode_paged_kv_cpu": kernel}))


def test_stores_that_a_fault_keeps_from_running_are_explained():
    """TVM 0.27's kernel reads `scale_O[d_idx]`, which has one element."""
    kernel = kv_cache._attention_prefill_cpu(2, 2, 64, "float32", False, {})
    plan = tvm.s_tir.transform.PlanAndUpdateBufferAllocationLocation()
    broken, mended = (tvm.IRModule({"main": func}) for func in (kernel, edited(kernel, "scale_O[d_idx]", "scale_O[0]")))
    verdict = check(broken, plan(broken))
    assert verdict.unrun
    assert "reads scale_O[1]" in verdict.reason
    verdict = check(mended, plan(mended), sizes={"causal": 0})
    assert (verdict.verdict, len(verdict.unrun)) == ("tested", 2)
    # A masked key reads the `new_m` of the one before, and the pass gives each its own.
    assert check(mended, plan(mended)).kind == "uninitialized"


def test_a_language_model_passes_for_cuda_but_for_the_bugs_of_tvm(root, tircheck):
    example = root / "examples" / "language_model"
    result = tircheck("gate", "--baseline", example / "known.json", "--", sys.executable, example / "model.py", "cuda")
    assert result.returncode == 0, result.stderr
    assert "unknown:" not in result.stderr
    assert "  1 invalid: " in result.stderr
    assert "3 refutations known, and 0 of it not met" in result.stderr


def test_a_schedule_lends_no_preconditions_to_the_pass_that_ran_it(tmp_path):
    (tmp_path / "tircheck.toml").write_text("[functions.main.buffers]\nA = {range = [0, 0]}\nC = {range = [0, 0]}")

    @module_pass(opt_level=0, name="ApplyDefaultSchedule")
    def reordering(mod, context):
        sch = tvm.s_tir.Schedule(mod["row_sums"])
        sch.reorder(*reversed(sch.get_loops(sch.get_sblock("C"))))
        return tvm.IRModule({"row_sums": sch.mod["main"]})

    with suppress(CheckFailed), gate() as own:
        reordering(tvm.IRModule({"row_sums": row_sums}))
    assert [(v.function, v.verdict) for v in own.verdicts] == [("main", "tested"), ("row_sums", "refuted")]


def tamper(folder):
    """Marks every cached verdict, so that its use shows."""
    for path in folder.glob("*/*"):
        path.write_text(path.read_text().replace('\\"method\\":\\"', '\\"method\\":\\"cached '))


def methods(func, **options):
    with suppress(CheckFailed), gate(cache="cache", **options) as own:
        unroll(func)
    return [verdict.method for verdict in own.verdicts]


def test_the_cache_is_keyed_on_the_pair_and_the_options(tmp_path):
    (first,) = methods(right)
    tamper(tmp_path / "cache")
    assert methods(right) == ["cached " + first]
    assert methods(edited(right, "A[i]", "A[i] + 1")) == [first]
    for options in ({"seed": 1}, {"floats": "exact"}, {"aliasing": True}, {"timeout": 11}):
        assert "cached" not in methods(right, **options)[0]
    (tmp_path / "tircheck.toml").write_text("version = 1")
    assert methods(right) == [first]


def test_the_cache_pays_only_for_the_function_that_changed(tmp_path):
    def verdicts(other):
        with gate(cache="cache") as own:
            tvm.tirx.transform.UnrollLoop()(tvm.IRModule({"main": module(right)["main"], "other": other}))
        return {verdict.function: verdict.method.startswith("cached") for verdict in own.verdicts}

    verdicts(edited(right, "A[i]", "A[i] + 1"))
    tamper(tmp_path / "cache")
    assert verdicts(edited(right, "A[i]", "A[i] + 2")) == {"main": True, "other": False}


def test_the_cache_hides_no_refutation_and_survives_damage(tmp_path):
    for _ in range(2):
        with pytest.raises(CheckFailed) as failure, gate(cache="cache"):
            unroll(wrong)
        # A run that knows the refutation keeps it, and must not excuse it in the next.
        with gate(cache="cache", baseline="known.json", update_baseline=True):
            unroll(wrong)
        with open(failure.value.verdict.before) as saved:
            assert json.load(saved)
    expected = methods(right)
    for damage in ("", '{"key": \nend\n'):
        for path in (tmp_path / "cache").glob("*/*"):
            path.write_text(damage)
        assert methods(right) == expected
