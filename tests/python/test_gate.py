"""What a gate sees, and when it fails."""

import ctypes
import json
import multiprocessing
import os
import shlex
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
import tvm
from programs import doubled, edited, module, replacing, right, row_sums, unroll, wrong
from tircheck import CheckFailed, InputError, Instrument, contract, gate
from tvm.ir.transform import PassContext, Sequential, module_pass
from tvm.s_tir import Schedule
from tvm.script import tirx as T
from workloads import WORKLOADS

UNROLL = tvm.tirx.transform.UnrollLoop()


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def seen(work, **options):
    """The pass and verdict of each pair, whether the gate passes or not."""
    with suppress(CheckFailed), gate(**options) as own:
        work()
    return [(verdict.pass_name.split(".")[-1], verdict.verdict) for verdict in own.verdicts]


def test_a_failure_names_the_pass_and_replays_without_tvm(tircheck):
    with pytest.raises(CheckFailed, match=r"tirx.UnrollLoop changes B\[1\], in main") as failure, gate():
        unroll(wrong)
        pytest.fail("the pass should have raised")
    replayed = tircheck.json(*shlex.split(failure.value.verdict.witness["replay"])[1:])[0]
    assert replayed["witness"]["inputs"] == failure.value.verdict.witness["inputs"]
    assert (replayed["verdict"], replayed["witness"]["cell"]) == ("refuted", "B[1]")


def test_a_caught_failure_still_fails_the_gate():
    with pytest.raises(CheckFailed, match="the gate failed: 1 refutation"), gate(), suppress(AssertionError):
        unroll(wrong)


def test_identical_pairs_are_checked_once():
    assert seen(lambda: [unroll(right) for _ in range(3)]) == [("UnrollLoop", "proved")]


def test_a_gate_that_checked_nothing_fails():
    with pytest.raises(CheckFailed, match="it checked nothing"), gate():
        unroll(doubled)


def in_nested_context():
    with PassContext(opt_level=3), PassContext(opt_level=1):
        unroll(wrong)


def in_thread():
    def work():
        with suppress(CheckFailed):
            unroll(wrong)

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def in_forked_child():
    child = multiprocessing.get_context("fork").Process(target=unroll, args=(wrong,))
    child.start()
    child.join()
    assert child.exitcode == 0


def in_new_python():
    code = "from programs import *; unroll(wrong)"
    subprocess.run([sys.executable, "-c", code], cwd=os.path.dirname(__file__), check=True)


def in_python_pass():
    module_pass(lambda mod, context: in_nested_context() or mod, opt_level=0, name="Outer")(module(right))


def before_an_error():
    with suppress(ZeroDivisionError):
        Sequential([UNROLL, module_pass(lambda mod, context: 1 // 0, opt_level=0)])(module(wrong))


@pytest.mark.parametrize(
    "work", [in_nested_context, in_thread, in_forked_child, in_new_python, in_python_pass, before_an_error]
)
def test_a_pass_is_seen_wherever_it_runs(work):
    assert seen(work) == [("UnrollLoop", "refuted")]


def test_a_pass_that_edits_in_place():
    @module_pass(opt_level=0)
    def InPlace(mod, context):
        mod["main"] = module(wrong)["main"]
        return mod

    assert seen(lambda: InPlace(module(right))) == [("InPlace", "refuted")]


def test_a_pass_answers_for_its_own_work_but_not_for_its_helpers():
    wrapper = module_pass(lambda mod, context: UNROLL(mod), opt_level=0, name="Wrapper")
    assert seen(lambda: wrapper(module(right)), only_pass="Wrapper") == [("UnrollLoop", "proved")]
    meddler = module_pass(lambda mod, context: UNROLL(mod) and module(wrong), opt_level=0, name="Meddler")
    assert seen(lambda: meddler(module(right))) == [("UnrollLoop", "proved"), ("Meddler", "refuted")]


@pytest.mark.parametrize("name", ["gpu_matmul_double_buffer", "gpu_argsort"])
def test_a_whole_pipeline_passes_strictly(name):
    with gate(strict=True, require_pass=["FlattenBuffer", "SplitHostDevice", "ThreadSync", "MakePackedAPI"]) as own:
        work = WORKLOADS[name]()
        tvm.tirx.build(work.scheduled, tvm.target.Target(work.target))
    assert all(own.verdicts)


@T.prim_func(s_tir=True)
def reversal(A: T.Buffer((64,), "int32"), B: T.Buffer((64,), "int32")):
    T.launch_thread("blockIdx.x", 1)
    S = T.alloc_buffer((64,), "int32", scope="shared.dyn")
    tx = T.launch_thread("threadIdx.x", 64)
    S[tx] = A[tx]
    B[tx] = S[63 - tx]


def test_a_run_of_thread_syncs_counts_as_one():
    first, second = (tvm.s_tir.transform.ThreadSync(scope) for scope in ("shared", "shared.dyn"))
    assert seen(lambda: second(first(module(reversal)))) == [("ThreadSync", "proved")]
    assert seen(lambda: first(module(reversal))) == [("ThreadSync", "refuted")]


def two_functions():
    UNROLL(tvm.IRModule({"right": right, "wrong": wrong}))


def test_functions_are_judged_one_by_one_and_can_be_chosen():
    assert seen(two_functions) == [("UnrollLoop", "proved"), ("UnrollLoop", "refuted")]
    assert seen(two_functions, only_func="right") == [("UnrollLoop", "proved")]
    assert seen(two_functions, only_pass="FlattenBuffer") == []


def test_what_is_saved_is_what_was_judged(tircheck):
    """Functions are copied apart, and those that a pass leaves alone are shared between its two sides."""
    odd = edited(doubled, "T.float32(2.0)", 'T.float32("-inf")')
    functions = {"z": right, "a": odd, "m": wrong}
    mod = tvm.IRModule({name: func.with_attr("global_symbol", name) for name, func in functions.items()}, {"note": 1})
    with pytest.raises(CheckFailed) as failure, gate():
        UNROLL(mod)
    verdict = failure.value.verdict
    [again] = tircheck.json("check", verdict.before, verdict.after, "--pass", "UnrollLoop")
    assert again["function"] == "m" and again["witness"]["inputs"] == verdict.witness["inputs"]
    with open("whole.json", "w") as whole:
        whole.write(tvm.ir.save_json(mod))
    assert tircheck("opt", verdict.before).stdout == tircheck("opt", "whole.json").stdout != ""


def test_a_required_pass_must_be_judged():
    with pytest.raises(CheckFailed, match="VectorizeLoop was never judged"), gate(require_pass="VectorizeLoop"):
        tvm.tirx.transform.VectorizeLoop()(unroll(right))


def test_an_undecided_pair_fails_only_a_strict_gate():
    def work():
        unroll(right)
        replacing("NewSignature", doubled)(module(right))

    with gate() as own:
        work()
    assert [verdict.verdict for verdict in own.verdicts] == ["proved", "unknown"]
    with pytest.raises(CheckFailed, match="unknown"), gate(strict=True):
        work()


def misorder(sch):
    outer, inner = sch.get_loops("C")
    sch.annotate(outer, "note", 1)
    sch.unannotate(outer, "note")
    sch.reorder(inner, outer)
    sch.split(outer, [1, 3])
    sch.annotate(sch.get_sblock("C"), "note", 1)
    return sch


def test_a_schedule_is_bisected_to_the_guilty_primitive():
    assert seen(lambda: misorder(Schedule(row_sums)).mod) == [("reorder", "refuted")]
    assert seen(lambda: misorder(Schedule(row_sums)).mod, only_pass="split") == [("split", "proved")]


def test_a_schedule_inside_a_pass_is_judged_even_if_the_pass_raises(tmp_path):
    def schedule(mod, context):
        misorder(Schedule(row_sums)).mod  # noqa: B018
        raise ValueError("it gives up")

    with pytest.raises(CheckFailed, match="Schedule.reorder"), gate(html="page.html"):
        module_pass(schedule, opt_level=0, name="GivesUp")(module(right))
    assert "Schedule.reorder" in (tmp_path / "page.html").read_text()


def test_verdicts_do_not_depend_on_the_cores():
    def reports(cores):
        os.sched_setaffinity(0, cores)
        with gate() as own:
            for make in [make for name, make in WORKLOADS.items() if "softmax" in name]:
                work = make()
                with PassContext(opt_level=3, config=work.config):
                    tvm.tirx.build(work.scheduled, tvm.target.Target(work.target))
        return [(verdict.pass_name, str(verdict)) for verdict in own.verdicts]

    cores = os.sched_getaffinity(0)
    alone = reports({min(cores)})
    assert reports(cores) == alone and len(alone) > 20


def test_a_trace_is_followed():
    trace, fresh = misorder(Schedule(row_sums)).trace, [Schedule(row_sums) for _ in range(2)]
    assert seen(lambda: (trace.apply_to_schedule(fresh[0], False), fresh[0].mod)) == [("reorder", "refuted")]
    saved = trace.as_json()
    assert seen(lambda: (trace.apply_json_to_schedule(saved, fresh[1]), fresh[1].mod)) == [("reorder", "refuted")]


def test_a_parameter_is_transposed_by_the_primitive_s_own_map():
    sch, fresh, loaded = (Schedule(doubled) for _ in range(3))

    def work():
        sch.split(sch.get_loops("B")[0], [2, 2])
        sch.transform_layout("B", "A", lambda i, j: (j, i))
        sch.transform_layout("B", "B", lambda i, j: (i, j // 3, j % 3), pad_value=0.0)
        return sch.mod

    verdicts = seen(work)
    assert [name for name, _ in verdicts] == ["Schedule", "transform_layout", "transform_layout"]
    assert {verdict for _, verdict in verdicts} <= {"proved", "tested"}
    assert seen(lambda: (sch.trace.apply_to_schedule(fresh, False), fresh.mod)) == verdicts
    saved = sch.trace.as_json()
    assert seen(lambda: (sch.trace.apply_json_to_schedule(saved, loaded), loaded.mod)) == verdicts
    loaded = Schedule(doubled)
    loaded.get_sblock("B")
    assert seen(lambda: (sch.trace.apply_json_to_schedule(saved, loaded), loaded.mod)) == [("Schedule", "unknown")]


def test_a_scalar_that_tiles_a_buffer_is_taken_to_be_positive():
    func = tvm.script.from_source("""
@T.prim_func(s_tir=True)
def main(A: T.Buffer((16,), "int32"), C: T.Buffer((1,), "int32"), n: T.int32):
    B = T.sblock_alloc_buffer((16,), "int32")
    for i in range(16):
        with T.sblock("B"):
            vi = T.axis.spatial(16, i)
            B[vi] = A[vi]
    C[0] = B[5]
""")
    sch, n = Schedule(func), func.params[2]
    with gate(strict=True) as own:
        sch.transform_layout("B", "B", lambda i: (i // n, i % n), pad_value=0)
        assert sch.mod
    assert "n >= 1" in own.verdicts[0].assumptions


@pytest.mark.parametrize("name", ["gpu_row_sum", "cpu_softmax_tuned"])
def test_dlight_and_meta_schedule_are_seen_and_unchanged(name):
    expected = WORKLOADS[name]().scheduled.script()
    with gate(strict=True, require_pass="split"):
        assert WORKLOADS[name]().scheduled.script() == expected


def test_a_pass_that_an_instrument_runs_is_kept_apart():
    @tvm.instrument.pass_instrument
    class Meddler:
        def run_before_pass(self, mod, info):
            if info.name == "tirx.VectorizeLoop":
                unroll(doubled)

    with gate() as own, PassContext(instruments=[Meddler()]):
        Sequential([UNROLL, tvm.tirx.transform.VectorizeLoop()])(module(right))
    assert all(own.verdicts)


def test_it_leaves_no_trace():
    events = []

    @tvm.instrument.pass_instrument
    class Log:
        def enter_pass_ctx(self):
            events.append("enter")

        def run_after_pass(self, mod, info):
            events.append(info.name)

    before = dict(os.environ), dict(vars(Schedule)), list(sys.meta_path)
    with PassContext(instruments=[Log()]) as context:
        with gate():
            unroll(right)
        assert len(context.instruments) == 1
    assert events == ["enter", "tirx.UnrollLoop"]
    assert (dict(os.environ), dict(vars(Schedule)), sys.meta_path) == before
    assert os.listdir() == []


def test_it_holds_none_of_tvm_s_objects():
    def references():
        mod = unroll(right)
        return [ctypes.c_uint32.from_address(item.__chandle__()).value for item in (mod, mod["main"].body)]

    outside = references()
    with gate():
        assert references() == outside


def test_a_baseline_accepts_only_what_it_lists(tmp_path):
    with gate(baseline="known.json", update_baseline=True):
        unroll(wrong)
    saved = json.loads((tmp_path / "known.json").read_text())
    assert [(item["pass"], item["kind"]) for item in saved["refutations"]] == [("tirx.UnrollLoop", "value")]
    with gate(baseline="known.json") as own:
        unroll(wrong)
    assert own.verdicts[0].verdict == "refuted"
    with pytest.raises(CheckFailed), gate(baseline="known.json"):
        unroll(edited(wrong, "step=3", "step=2"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "known.json:1: invalid JSON"),
        ("[]", "version is missing"),
        ('{"version": 2}', "has version 2"),
        ('{"version": 1, "refutations": [{"pass": 3}]}', "the field pass"),
    ],
)
def test_a_bad_baseline_is_neither_used_nor_overwritten(tmp_path, text, message):
    (tmp_path / "known.json").write_text(text)
    for update in False, True:
        with pytest.raises(InputError, match=message), gate(baseline="known.json", update_baseline=update):
            unroll(wrong)
    assert (tmp_path / "known.json").read_text() == text


def test_a_plain_instrument():
    instrument = Instrument()
    with pytest.raises(CheckFailed, match="UnrollLoop"), PassContext(instruments=[instrument]):
        unroll(right)
        unroll(wrong)
    assert [verdict.verdict for verdict in instrument.verdicts] == ["proved", "refuted"]


@pytest.mark.parametrize(
    ("before", "after", "terms", "undeclared", "declared"),
    [
        (doubled, ("T.float32(2.0)", "T.float32(2.001)"), {"tolerance": 1e-3}, "refuted", "tested"),
        (doubled, ("A[vi, vj]", "A[vj, vi]"), {"remap": {"A": "lambda i, j: (j, i)"}}, "refuted", "proved"),
        (edited(reversal, "S[63", "A[63"), ("A[63", "S[63"), {"stage": "finished"}, "proved", "refuted"),
    ],
)
def test_a_contract(request, before, after, terms, undeclared, declared):
    mine = replacing("Mine", edited(before, *after))
    assert seen(lambda: mine(module(before))) == [("Mine", undeclared)]
    request.addfinalizer(lambda: contract("Mine"))
    contract(mine, **terms)
    assert seen(lambda: mine(module(before))) == [("Mine", declared)]


def test_a_pass_gets_no_credit_for_what_it_does_after_its_schedule():
    def schedule(mod, context):
        sch = Schedule(mod)
        sch.split(sch.get_loops(sch.get_sblock("B"))[0], [None, 2])
        text = sch.mod.script()
        assert "= A[" in text
        return tvm.script.from_source(text.replace("= A[", "= 1 + A["))

    spoiling = module_pass(schedule, opt_level=0, name="DefaultGPUSchedule")
    assert sorted(seen(lambda: spoiling(tvm.IRModule({"main": doubled})))) == [
        ("DefaultGPUSchedule", "refuted"),
        ("Schedule", "proved"),
    ]
