"""Generated code against the interpreter, on the CPU and on PoCL."""

import json
import os
import shutil
import signal
import sys

import pytest
from tircheck import InputError, check_backend
from workloads import WORKLOADS

OPENCL = {"kind": "opencl", "max_num_threads": 1024, "max_threads_per_block": 1024}
GENERATOR = "the code generator"


def elementwise(value, dtype="float32", result=None, gpu=False, size=64):
    loop = f'T.thread_binding({size}, thread="threadIdx.x")' if gpu else f"range({size})"
    return f"""
@T.prim_func(s_tir=True)
def main(A: T.Buffer(({size},), "{dtype}"), B: T.Buffer(({size},), "{result or dtype}")):
    for i in {loop}:
        B[i] = {value}
"""


# TVM's OpenCL gives each thread its own copy of `shared.dyn`.
EXCHANGE = """
@T.prim_func(s_tir=True)
def main(A: T.Buffer((64,), "int32"), B: T.Buffer((64,), "int32")):
    i = T.launch_thread("threadIdx.x", 64)
    S = T.alloc_buffer((64,), "int32", scope="shared.dyn")
    S[i] = A[i]
    T.tvm_storage_sync("shared")
    B[i] = S[63 - i]
"""


def backend(tircheck, *arguments):
    return tircheck("backend", *arguments, "--python", sys.executable)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("cpu_matmul_dynamic", "llvm"),
        ("cpu_softmax_tuned", "llvm"),
        ("cpu_embedding", "llvm"),
        ("cpu_silu_bfloat16", "llvm"),
        ("cpu_resize", "llvm"),
        ("cpu_matmul_int8", "c"),
        ("cpu_layer_norm", "c"),
        ("gpu_softmax_dynamic", OPENCL),
        ("gpu_matmul_ragged", OPENCL),
        ("gpu_argsort", OPENCL),
    ],
)
def test_workloads_agree(name, target):
    verdict = check_backend(WORKLOADS[name]().scheduled, target)
    assert (verdict.verdict, verdict.method) == ("tested", "concrete"), verdict


@pytest.mark.parametrize("target", ["llvm", "opencl"])
@pytest.mark.parametrize(
    "value",
    [
        "T.exp(A[i]) + T.sigmoid(A[i])",
        "T.tanh(A[i]) * T.erf(A[i])",
        "T.sin(A[i]) / T.sqrt(T.fabs(A[i]))",
        "A[i] * A[(i + 1) % 64] - A[(i + 2) % 64]",
        "T.Select(A[i] * A[i] + A[i] < T.float32(2), A[i], T.log(T.fabs(A[i])))",
    ],
)
def test_rounding_that_a_target_may_do_is_no_fault(value, target):
    verdict = check_backend(elementwise(value, gpu=target == "opencl"), target)
    assert verdict.verdict == "tested", verdict


@pytest.mark.parametrize(
    ("program", "target", "floats", "guilty"),
    [
        (elementwise("A[i] << T.uint8(3) >> T.uint8(3)", "uint8", size=4), "c", "real", GENERATOR),
        (elementwise("T.Select(A[i] != T.float32(1), 1, 0)", result="int32", size=2), "llvm", "exact", GENERATOR),
        (elementwise("T.float32(0.6428571343421936)"), "c", "real", GENERATOR),
        (elementwise("A[(5 - i) % 4]", size=4), "llvm", "real", "FlattenBuffer"),
        (elementwise("A[(5 - i) % 4]", size=4, gpu=True), "opencl", "real", "FlattenBuffer"),
        (EXCHANGE, "opencl", "real", GENERATOR),
    ],
    ids=["shift", "nan", "literal", "modulo", "modulo-gpu", "dynamic-shared"],
)
def test_faults_of_tvm_are_blamed(program, target, floats, guilty):
    verdict = check_backend(program, target, floats=floats)
    assert (verdict.verdict, verdict.kind) == ("refuted", "value"), verdict
    assert verdict.pass_name == guilty


@pytest.mark.parametrize(
    ("program", "target"),
    [
        (elementwise("T.Select(A[i] == 0, 0, T.truncdiv(100, A[i]))", "int32"), "llvm"),
        (EXCHANGE.replace("shared.dyn", "shared"), "opencl"),
        (elementwise("A[i]").replace("s_tir=True", "s_tir=True, private=True"), "llvm"),
        (
            elementwise("L[(A[i] & 255) * 256]", "int32", gpu=True, size=128).replace(
                "        B[i]",
                '        L = T.alloc_buffer((65536,), "int32", scope="local")\n'
                "        for j in range(256):\n"
                "            L[j * 256] = A[j % 128]\n"
                "        B[i]",
            ),
            "opencl",
        ),
    ],
    ids=["undefined-in-unused-side", "static-shared", "private", "large-private-array"],
)
def test_right_code_is_not_blamed(program, target):
    verdict = check_backend(program, target)
    assert verdict.verdict == "tested", verdict


def test_every_kind_of_argument_and_result_arrives():
    program = """
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def scale(a: T.handle, F: T.Buffer((3,), "bool"), x: T.float32, k: T.int64) -> T.float32:
        n, row = T.int32(), T.int32()
        A = T.match_buffer(a, (n, 3), "float16", strides=(row, 1))
        for i, j in T.grid(n, 3):
            if F[j]:
                A[i, j] = T.Cast("float16", T.Cast("int32", k & T.int64(7)))
        return x

    @T.prim_func(s_tir=True)
    def count(V: T.Buffer((2,), "int8x4"), k: T.int32) -> T.int32:
        V[0] = V[1]
        return k // 2
"""
    verdict = check_backend(program, "llvm")
    assert verdict.verdict == "tested", verdict


LARGE = """
@T.prim_func(s_tir=True)
def main(A: T.Buffer((2048, 512), "uint8"), B: T.Buffer((2048, 2048), "uint8")):
    for i, j, k in T.grid(2048, 2048, 512):
        with T.sblock("B"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                B[vi, vj] = T.uint8(0)
            B[vi, vj] = B[vi, vj] + A[vi, vk] * A[vj, vk]
"""


def test_a_large_program_is_compared_on_a_sample():
    verdict = check_backend(LARGE, "llvm", timeout=120)
    assert (verdict.verdict, verdict.method) == ("tested", "sampled"), verdict


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "bundle"
    assert check_backend(elementwise("A[i] * T.float32(3)", gpu=True), "opencl", save=folder)
    return folder


def planted(saved, folder, statement):
    """A copy of the bundle whose kernel ends with one more statement."""
    shutil.copytree(saved, folder / "bundle")
    kernels = folder / "bundle" / "kernels.cl"
    start, brace, end = kernels.read_text().rpartition("}")
    kernels.write_text(start + statement + brace + end)
    return folder / "bundle"


def test_a_bundle_needs_no_tvm(tircheck, saved):
    result = tircheck("backend", saved, "--python", "/no/python")
    assert (result.returncode, result.stdout[:7]) == (0, "tested:"), result


def test_a_bundle_of_version_1_opens(tircheck, root):
    assert tircheck("backend", root / "tests" / "bundles" / "1").returncode == 0


@pytest.mark.parametrize(
    ("statement", "kind", "story"),
    [
        ("B_ptr[get_local_id(0)] *= 1.000001f;", "value", "gives"),
        ("A_ptr[63] = 1.0f;", "value", "gives 1"),
        ("B_ptr[64] = 0.0f;", "out-of-bounds", "at byte 256 of B"),
        ("A_ptr[-1] = A_ptr[-2];", "out-of-bounds", "before the start of A"),
        ("*(volatile __global int*)(get_local_id(0) + 8) = 1;", "crash", "Segmentation fault"),
    ],
)
def test_wrong_kernels_are_refuted(tircheck, saved, tmp_path, statement, kind, story):
    (record,) = tircheck.json("backend", planted(saved, tmp_path, statement))
    assert (record["verdict"], record["kind"], record["pass"]) == ("refuted", kind, GENERATOR), record
    assert story in record["witness"]["after"]["story"]


def test_a_kernel_that_does_not_compile_is_unknown(saved, tmp_path):
    verdict = check_backend(planted(saved, tmp_path, "nonsense;"))
    assert verdict.verdict == "unknown"
    assert "nonsense" in verdict.reason


def with_wrong_c(tircheck, folder, monkeypatch, text, edit):
    """The verdict for the `c` target, if its compiler first has sed edit the source."""
    compiler, program = folder / "g++", folder / "program.py"
    compiler.write_text(
        f"#!/bin/sh\nfor file; do case $file in *.c) sed -i '{edit}' $file;; esac; done\nexec g++ \"$@\"\n"
    )
    compiler.chmod(0o755)
    program.write_text(text)
    monkeypatch.setenv("CXX", str(compiler))
    return json.loads(backend(tircheck, program, "--target", "c", "--timeout", 15, "--json").stdout)


def test_a_sample_finds_code_that_stops_one_row_short(tircheck, tmp_path, monkeypatch):
    record = with_wrong_c(tircheck, tmp_path, monkeypatch, LARGE.replace("2048", "1024"), "s/i < 1024/i < 1023/")
    assert (record["verdict"], record["method"], record["pass"]) == ("refuted", "sampled", GENERATOR), record
    assert record["witness"]["cell"].startswith("B[1023,")


@pytest.mark.parametrize(
    ("action", "kind"),
    [("__builtin_trap()", "crash"), ('for (;;) asm("")', "nontermination"), ("B[-1] = 0", "out-of-bounds")],
)
def test_wrong_code_for_the_cpu_is_refuted(tircheck, tmp_path, monkeypatch, action, kind):
    record = with_wrong_c(tircheck, tmp_path, monkeypatch, elementwise("T.floor(A[i])"), f"s/B.i. = /{action}; &/")
    assert (record["verdict"], record["kind"], record["pass"]) == ("refuted", kind, GENERATOR), record


def test_a_child_that_was_killed_meanwhile_is_replaced(tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho $$ > {tmp_path}/id\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    assert check_backend(elementwise("A[i]"), "llvm", python=python)
    child = int((tmp_path / "id").read_text())
    os.kill(child, signal.SIGKILL)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    assert check_backend(elementwise("A[i]"), "llvm", python=python)


def test_cuda_passes_only_on_a_gpu(tmp_path):
    verdict = check_backend(WORKLOADS["gpu_matmul_wmma"]().scheduled, "cuda", save=tmp_path)
    assert "mma_sync" in (tmp_path / "kernels.cu").read_text()
    if shutil.which("nvidia-smi"):
        assert verdict.verdict == "tested", verdict
    else:
        assert verdict.verdict == "unknown"
        assert verdict.reason.startswith(("the CUDA compiles, but there is no GPU", "there is no NVRTC"))


@pytest.mark.parametrize(
    ("value", "target", "verdict", "reason"),
    [
        ('T.call_extern("float32", "getpid")', "llvm", "unknown", "external call"),
        ("A[i + 1]", "llvm", "invalid", "undefined on every input"),
        ("A[i]", "opencl", "unknown", "a host function that accesses A"),
        ("A[i]", {"kind": "llvm", "colour": "red"}, "unknown", "TVM cannot compile it"),
    ],
)
def test_what_cannot_be_judged_does_not_pass(value, target, verdict, reason):
    result = check_backend(elementwise(value), target)
    assert result.verdict == verdict
    assert reason in result.reason


def test_the_command_replays_and_never_executes_the_script(tircheck, root, tmp_path):
    program = tmp_path / "program.py"
    program.write_text("import no_such_module\n" + (root / "examples" / "miscompiled" / "before.py").read_text())
    result = backend(tircheck, program, "--target", "llvm")
    assert result.returncode == 1
    assert result.stdout.startswith("refuted: FlattenBuffer changes B[0]")
    assert f"replay: tircheck backend {program} --target llvm --python {sys.executable} --seed 0" in result.stdout


def test_bad_input_is_refused_and_nothing_is_overwritten(tircheck, saved, tmp_path):
    program = tmp_path / "program.py"
    program.write_text(text := elementwise("A[i]", gpu=True))
    later = shutil.copytree(saved, tmp_path / "later")
    (later / "bundle.json").write_text(json.dumps({"version": 2}))
    for arguments, message in [
        ([program], "needs --target"),
        ([program, "--target", "metal"], "must be llvm, c, opencl or cuda"),
        ([program, "--target", "llvm", "--config", "{"], "invalid JSON"),
        ([program, "--target", "llvm", "--save", tmp_path / "new"], "only a build for opencl or cuda"),
        ([program, "--target", "opencl", "--save", tmp_path], "neither empty nor a bundle"),
        ([program, "--target", "opencl", "--save", later], "version 2"),
        ([program, "--target", "opencl", "--func", "other"], "no public function other"),
        ([later], "bundle.json: the bundle has version 2"),
        ([saved, "--target", "cuda"], "compiled already"),
    ]:
        result = backend(tircheck, *arguments)
        assert (result.returncode, message in result.stderr) == (2, True), result
    assert program.read_text() == text
    for python, message in [("/no/python", "cannot run"), ("false", "cannot import TVM")]:
        with pytest.raises(InputError, match=message):
            check_backend(program, "opencl", python=python)
