"""Our passes on live modules and on the corpus, beside TVM's own."""

import re

import numpy as np
import pytest
import tvm
import workloads
from tircheck import CheckFailed, InputError, gate, passes
from tvm.script import from_source

STAGES = """
@T.prim_func(s_tir=True)
def main(a: T.handle, c: T.handle, alpha: T.float32):
    n = T.int64()
    A = T.match_buffer(a, (n, 6), "float32")
    C = T.match_buffer(c, (n, 6), "float32")
    B = T.sblock_alloc_buffer((n, 8), "float32")
    for x, y in T.grid(n, 6):
        with T.sblock("B"):
            i, j = T.axis.remap("SS", [x, y])
            B[i, j] = A[i, j] * alpha
    for x, y in T.grid(n, 6):
        with T.sblock("C"):
            i, j = T.axis.remap("SS", [x, y])
            C[i, j] = C[i, j] + B[i, 5 - j]
"""

TILES = """
@I.ir_module
class Module:
    @T.prim_func(private=True, s_tir=True)
    def twist(tile: T.handle("float32"), row: T.int32, column: T.int32):
        Flat = T.decl_buffer((24,), "float32", data=tile)
        Flat[0] = Flat[row] - Flat[column]

    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((4, 6), "float32"), C: T.Buffer((4, 6), "float32")):
        row, column = T.int32(), T.int32()
        B = T.sblock_alloc_buffer((4, 6), "float32")
        for i, j in T.grid(4, 6):
            B[i, j] = A[i, j]
        for x, y in T.grid(2, 3):
            with T.sblock("tile"):
                i, j = T.axis.remap("SS", [x, y])
                V = T.match_buffer(B[2*i : 2*i + 2, 2*j : 2*j + 2], (2, 2), strides=(row, column), offset_factor=1)
                Module.twist(T.address_of(V[0, 0]), row, column)
        for i, j in T.grid(4, 6):
            C[i, j] = B[i, j]
"""
# It takes the columns to be neighbours, without saying so.
ASSUMING = TILES.replace("Flat[column]", "Flat[1]")


def call(mod, *arguments):
    tensors = [tvm.runtime.tensor(item) if isinstance(item, np.ndarray) else item for item in arguments]
    tvm.compile(mod, "llvm")(*tensors)
    return tensors[1].numpy()


@pytest.mark.parametrize(
    "step",
    [
        passes.ComputeInline("B"),
        passes.CacheRead("A"),
        passes.CacheRead("B", "global", block="C"),
        passes.CacheWrite("C"),
        passes.TransformLayout(B=lambda i, j: (j // 4, i, j % 4)),
        passes.TransformLayout(B="lambda i, j: (j, i // 4, i % 4)"),
        passes.CompactBuffer(),
        passes.FlattenBuffer(),
    ],
    ids=lambda step: type(step).__name__,
)
def test_tvm_compiles_the_result_to_what_numpy_computes(step):
    func = from_source(STAGES)
    text = func.script()
    result = step(func)
    assert step.verdict.verdict == "proved"
    assert func.script() == text != result.script()
    a, c = np.arange(60, dtype="float32").reshape(2, 5, 6)
    np.testing.assert_array_equal(call(result, a, c, 0.5), c + a[:, ::-1] / 2)


def test_a_specialised_function_takes_its_parameters_in_a_new_layout():
    mod = passes.Specialize(A=(5, 6), alpha=0.5)(tvm.IRModule({"main": from_source(STAGES)}))
    mod = passes.TransformLayout(A=lambda i, j: (j, i))(mod)
    a, c = np.arange(60, dtype="float32").reshape(2, 5, 6)
    np.testing.assert_array_equal(call(mod, a.T.copy(), c), c + a[:, ::-1] / 2)


@pytest.mark.parametrize("index_map", ["(j, i)", "(i // 2, j // 2, i % 2, j % 2)"])
def test_tvm_binds_the_new_strides_of_a_view(index_map):
    func = from_source(TILES)
    a, c = np.arange(48, dtype="float32").reshape(2, 4, 6) ** 2
    result = passes.TransformLayout(B=f"lambda i, j: {index_map}")(func)
    np.testing.assert_array_equal(call(result, a, c), call(func, a, c))


def test_errors_are_raised_and_nothing_is_returned():
    func = from_source(STAGES)
    with pytest.raises(passes.Refusal, match="ComputeInline refuses: C is a parameter"):
        passes.ComputeInline("C")(func)
    with pytest.raises(InputError, match="has no buffer Z, only A, C, B"):
        passes.CacheRead("Z")(func)
    with pytest.raises(TypeError, match="an IRModule or a PrimFunc"):
        passes.FlattenBuffer()(STAGES)
    with pytest.raises(CheckFailed, match="refuted"):
        passes.TransformLayout(B="lambda i, j: (j, i)")(from_source(ASSUMING))


def test_the_rest_of_a_module_stays():
    builder = tvm.relax.BlockBuilder()
    x = tvm.relax.Var("x", tvm.relax.TensorType((4, 6), "float32"))
    with builder.function("main", [x]):
        builder.emit_func_output(builder.emit_te(tvm.topi.nn.softmax, x))
    mod = builder.get()
    result = passes.ComputeInline("T_softmax_exp")(mod)
    assert result["main"].same_as(mod["main"])
    assert "T_softmax_exp[" not in result["softmax"].script()
    machine = tvm.relax.VirtualMachine(tvm.compile(result, "llvm"), tvm.cpu())
    output = machine["main"](tvm.runtime.tensor(np.ones((4, 6), "float32")))
    np.testing.assert_allclose(output.numpy(), 1 / 6, rtol=1e-6)
    with pytest.raises(passes.Refusal, match="Relax"):
        passes.TransformLayout(x="lambda i, j: (j, i)")(mod)


def inner_loop_of(mod):
    source = tvm.compile(mod, workloads.GPU).mod.imports[0].inspect_source()
    return re.search(r"for \(int k_1 = 0.*?\n    }", source, re.S)[0]


def test_local_pad_leaves_no_guard_in_the_inner_loop_of_the_cuda():
    guarded = workloads.gpu_matmul_ragged().scheduled
    step = passes.LocalPad()
    padded = step(guarded)
    assert step.verdict.verdict == "proved"
    assert "if (" in inner_loop_of(guarded)
    assert "if (" not in inner_loop_of(padded)
    with gate():
        tvm.compile(padded, workloads.GPU)


def test_local_pad_takes_symbolic_sizes_and_staged_tiles():
    def steps(s):
        block = s.get_sblock("C")
        i, j, k = s.get_loops(block)
        (by, ty, i2), (bx, tx, j2) = s.split(i, [None, 4, 2]), s.split(j, [None, 8, 2])
        ko, ki = s.split(k, [None, 5])
        s.reorder(by, bx, ty, tx, ko, ki, i2, j2)
        for loop, axis in ((by, "blockIdx.y"), (bx, "blockIdx.x"), (ty, "threadIdx.y"), (tx, "threadIdx.x")):
            s.bind(loop, axis)
        s.reverse_compute_at(s.cache_write(block, 0, "local"), tx)
        for operand in (0, 1):
            shared, local = s.cache_read(block, operand, "shared"), s.cache_read(block, operand, "local")
            s.compute_at(local, ki)
            s.compute_at(shared, ko)
            _, y, x = s.split(s.fuse(*s.get_loops(shared)[-2:]), [None, 4, 8])
            s.bind(y, "threadIdx.y")
            s.bind(x, "threadIdx.x")

    for rows in (21, tvm.te.var("m", "int64")):
        padded = passes.LocalPad()(workloads.by_hand(workloads.matmul(rows, 37, 23), steps, workloads.GPU).scheduled)
        assert "<" not in re.sub(r"for \(.*", "", inner_loop_of(padded).replace("<=", "")).replace("<<", "")


def test_ours_are_right_where_tvms_are_wrong(root, tircheck):
    programs = [*root.glob("tests/wrong/flatten-*/before.json"), *root.glob("tests/wrong/match-buffer-*/before.json")]
    assert len(programs) == 6
    for program in programs:
        records = tircheck.json("opt", program, "--pass", "LowerMatchBuffer", "--pass", "FlattenBuffer")
        assert [record["verdict"] for record in records] == ["proved", "proved"]


def test_opt_prints_nothing_that_is_refuted_or_refused(tircheck, tmp_path):
    program = tmp_path / "tiles.py"
    program.write_text(ASSUMING)
    refuted = tircheck("opt", program, "--pass", "TransformLayout:B=lambda i, j: (j, i)")
    refused = tircheck("opt", program, "--pass", "FlattenBuffer")
    assert (refuted.returncode, refuted.stdout, refused.returncode, refused.stdout) == (1, "", 3, "")
    assert f"FlattenBuffer refuses {program}:16: V is matched; apply LowerMatchBuffer first" in refused.stderr
    assert "expected CacheRead:BUFFER" in tircheck("opt", program, "--pass", "CacheRead:A,size=3").stderr
