"""`tircheck.check`, `assert_refines` and `run`."""

import ctypes
import inspect
import linecache
import os
import subprocess
import sys
import threading
import time

import ml_dtypes
import numpy as np
import pytest
import tircheck
import tvm
from programs import doubled, edited, module, right, unroll, wrong
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T


def test_every_form_of_a_program_gives_the_same_verdict(tmp_path):
    (tmp_path / "before.py").write_text(wrong.script())
    path = tmp_path / "before.py"
    for before in wrong, module(wrong), wrong.script(), tvm.ir.save_json(wrong), path, str(path):
        verdict = tircheck.check(before, unroll(wrong), pass_name="UnrollLoop")
        assert (bool(verdict), verdict.verdict, verdict.kind) == (False, "refuted", "value")
        assert verdict.witness["cell"] == "B[1]"
        assert str(verdict).startswith("refuted: UnrollLoop changes B[1]")


def test_a_live_object_is_read_as_its_json_is(corpus, gpu_corpus):
    for folder, pairs in corpus, gpu_corpus:
        for pair in pairs[::12]:
            text = (folder / pair["after"]).read_text()
            live, saved = tircheck.check(text, tvm.ir.load_json(text)), tircheck.check(text, text)
            assert (live.verdict, live.method) == (saved.verdict, saved.method), pair


@pytest.mark.parametrize("literal", ['T.float64("nan")', 'T.float64("-inf")', "T.float64(-0.0)", "T.float64(5e-324)"])
def test_odd_literals_are_copied_exactly(literal):
    text = f'@T.prim_func\ndef main(A: T.Buffer((1,), "float64")):\n    A[0] = {literal}\n'
    func = tvm.script.from_source(text)
    assert tircheck.check(text, func, floats="exact").method == "identical"


def test_relax_functions_are_passed_over():
    @I.ir_module
    class Mixed:
        @T.prim_func(s_tir=True)
        def copy(A: T.Buffer((6,), "int32"), B: T.Buffer((6,), "int32")):
            for i in T.unroll(6):
                B[i] = A[i]

        @R.function
        def main(x: R.Tensor((6,), "int32")):
            return R.add(x, R.const(1, "int32"))

    assert tircheck.check(Mixed, tvm.tirx.transform.UnrollLoop()(Mixed)).verdict == "proved"


def test_a_newer_release_is_unknown_by_name(monkeypatch):
    monkeypatch.setattr(tvm, "__version__", "0.99.0")
    verdict = tircheck.check(right, right)
    assert verdict.verdict == "unknown" and "0.99.0" in verdict.reason


def test_assert_refines():
    assert tircheck.assert_refines(right, unroll(right)).scope == "all-shapes"
    with pytest.raises(AssertionError, match=r"changes B\[1\]") as failure:
        tircheck.assert_refines(wrong, unroll(wrong))
    assert failure.value.verdict.kind == "value"


@pytest.mark.parametrize(
    ("before", "options", "error", "message"),
    [
        (3, {}, TypeError, "before must be an IRModule"),
        ("absent.py", {}, tircheck.InputError, "absent.py: No such file"),
        ("def f(:\n", {}, tircheck.InputError, "before:1"),
        (right, {"flaots": "real"}, TypeError, "no option flaots"),
        (right, {"floats": "fast"}, tircheck.InputError, "real or exact"),
        (right, {"seed": -1}, TypeError, "seed cannot be -1"),
        (right, {"timeout": 0}, tircheck.InputError, "timeout must be"),
        (right, {"tolerance": float("nan")}, tircheck.InputError, "tolerance must be"),
        (right, {"stage": "late"}, tircheck.InputError, "not late"),
        (right, {"function": "other"}, tircheck.InputError, "no function other"),
    ],
)
def test_bad_input_is_named(before, options, error, message):
    with pytest.raises(error, match=message):
        tircheck.check(before, right, **options)


def test_a_witness_comes_as_arrays(root):
    pair = [root / "examples" / "two_stages" / name for name in ("before.py", "after.py")]
    verdict = tircheck.check(*pair, trace="Z[1]")
    given, before, after = verdict.arrays().values()
    assert (before["Y"] == 2 * given["X"] + 1).all() and (before["Z"] == before["Y"].sum(1)).all()
    tircheck.run(pair[1], given["X"], given["Z"])
    assert (given["Z"] == after["Z"]).all() and (after["Z"] != before["Z"]).any()
    assert verdict.trace["after"]["stores"][-1]["story"].endswith(f"stores {after['Z'][1]}")
    assert tircheck.check(right, right).arrays() == {"input": {}, "before": {}, "after": {}}


def test_a_failure_names_the_users_own_line():
    path = inspect.getsourcefile(module)
    for after in unroll(wrong), tvm.ir.save_json(unroll(wrong)):
        source = tircheck.check(wrong, after).witness["after"]["source"]
        file, _, line = source.rpartition(":")
        assert file == path and linecache.getline(path, int(line)).strip() == "B[i] = A[i]"
    assert "source" not in tircheck.check(wrong, unroll(tvm.script.from_source(wrong.script()))).witness["after"]


def test_a_tolerance_gives_at_best_tested():
    near = edited(doubled, "T.float32(2.0)", "T.float32(2.001)")
    assert tircheck.check(doubled, near).verdict == "refuted"
    assert tircheck.check(doubled, near, tolerance=1e-5).verdict == "refuted"
    verdict = tircheck.check(doubled, near, tolerance=1e-3)
    assert verdict.verdict == "tested" and "floats may be off by 0.001 * (1 + |before|)" in verdict.assumptions
    assert tircheck.check(wrong, unroll(wrong), tolerance=100).verdict == "refuted"


def test_other_threads_run_during_a_check():
    endless = """
@T.prim_func
def main(A: T.Buffer((1,), "uint32")):
    for i in range({}):
        A[0] = A[0] * A[0]
"""
    worker = threading.Thread(target=tircheck.check, args=(endless.format(300000), endless.format(300001)))
    ticks = 0
    worker.start()
    while worker.is_alive():
        ticks += 1
        time.sleep(0.001)
    assert ticks > 10


def test_the_deepest_program_fits_a_small_stack():
    value = " + ".join(["A[0]"] * 1400)
    text = f'@T.prim_func\ndef main(A: T.Buffer((1,), "uint32")):\n    A[0] = {value}\n'
    verdicts = []
    old = threading.stack_size(256 << 10)
    worker = threading.Thread(target=lambda: verdicts.append(tircheck.check(text, text)))
    worker.start()
    threading.stack_size(old)
    worker.join()
    assert verdicts[0].verdict == "proved"


def test_run_updates_numpy_and_dlpack_arrays():
    a = np.arange(16, dtype="float32").reshape(4, 4)
    b, c = np.zeros((4, 8), "float32"), tvm.runtime.tensor(np.zeros((4, 4), "float32"))
    a.flags.writeable = False
    assert tircheck.run(doubled, a.T, b[:, ::2]) is None
    tircheck.run(doubled, a, c)
    assert (b[:, ::2] == 2 * a.T).all() and not b[:, 1::2].any() and (c.numpy() == 2 * a).all()
    with pytest.raises(tircheck.InputError, match="B is written, but its array is read-only"):
        tircheck.run(doubled, a, a)


SCALE = """
@T.prim_func
def main(a: T.handle, k: T.int32, x: T.float32) -> T.int32:
    n = T.int32()
    A = T.match_buffer(a, (n,), "bfloat16")
    A[k] = T.Cast("bfloat16", x)
    return n + k
"""


def test_run_takes_scalars_and_returns_a_value():
    a = np.zeros(3, ml_dtypes.bfloat16)
    assert tircheck.run(SCALE, a, 2, 1.5) == 5
    assert tircheck.run(SCALE, a, np.int32(0), (ctypes.c_float * 1)(4)) == 3
    assert a.tolist() == [4, 0, 1.5]


def test_run_reports_faults_and_bad_arguments():
    a = np.zeros(3, ml_dtypes.bfloat16)
    with pytest.raises(tircheck.Fault) as fault:
        tircheck.run(SCALE, a, 3, 1.5)
    assert fault.value.kind == "out-of-bounds"
    for arguments, message in [
        ((a,), r"takes 3 arguments \(A, k, x\), not 1"),
        ((np.zeros(3), 0, 0.0), "holds float64"),
        ((np.zeros(3, "complex64"), 0, 0.0), "real floats"),
        (([0], 0, 0.0), "argument 1 is neither"),
    ]:
        with pytest.raises(tircheck.InputError, match=message):
            tircheck.run(SCALE, *arguments)
    with pytest.raises(tircheck.Unsupported, match="external function f"):
        tircheck.run('@T.prim_func\ndef main():\n    T.call_extern("int32", "f")\n')


def test_it_works_where_save_json_crashes(tmp_path, root):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "ffi"]
    subprocess.run([*install, "apache-tvm-ffi==0.1.16"], check=True)
    script = """
import tircheck, tvm, tvm_ffi
from programs import *
with tircheck.gate(baseline="known.json", update_baseline=True) as gate:
    unroll(wrong)
    sch = tvm.s_tir.Schedule(doubled)
    sch.transform_layout("B", "A", lambda i, j: (j, i))
    sch.mod
print(tvm_ffi.__version__, *[verdict.verdict for verdict in gate.verdicts])
"""
    path = os.pathsep.join([str(tmp_path / "ffi"), str(root / "tests" / "python"), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": path}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert output == "0.1.16 refuted proved\n"


def test_another_z3_among_the_global_symbols_is_left_alone(tmp_path):
    (tmp_path / "other.c").write_text("void Z3_mk_context(void) {} void Z3_mk_context_rc(void) {}")
    subprocess.run(["cc", "-shared", "-fPIC", "other.c", "-o", "libother.so"], cwd=tmp_path, check=True)
    script = """
import ctypes, sys
ctypes.CDLL("./libother.so", ctypes.RTLD_GLOBAL)
import tircheck
print(tircheck.check(*sys.argv[1:]).verdict)
"""
    # Only Z3 finds the one input on which these differ.
    before = "@T.prim_func\ndef main(x: T.uint32, B: T.Buffer((1,), 'int32')):\n    B[0] = 0\n"
    command = [sys.executable, "-c", script, before, before.replace("= 0", "= T.Select(x * 77 == 123456789, 1, 0)")]
    environment = os.environ | {"LD_DEBUG": "bindings"}
    log = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    bindings = [line for line in log.stderr.splitlines() if "Z3_mk_context_rc" in line]
    assert log.stdout == "refuted\n" and bindings
    assert not any("libother" in line for line in bindings)
