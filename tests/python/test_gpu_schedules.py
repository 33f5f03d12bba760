"""Schedules that use the matrix builtins which the corpus leaves out.

TVM describes each builtin by plain loops, and tensorizes a program only where it matches them. So those descriptions
check our layouts, from the source to the last stage.
"""

import pytest
import record
import tvm
from tvm.s_tir import dlight
from tvm.s_tir.tensor_intrin import cuda
from tvm.testing.tir import mma_schedule
from workloads import GPU, Workload, by_dlight, by_hand, by_tuner, matmul, module, tensor

METAL = {"kind": "metal", "max_threads_per_block": 1024, "thread_warp_size": 32}


def tiled(rows, columns, layout):
    return lambda i, j: (i // rows, j // columns, *layout(i % rows, j % columns))


def by_mma(short, dtype, accumulator, transposed):
    program = matmul(64, 64, 128, dtype, accumulator, transposed)
    square = tiled(16, 16, cuda.shared_16x16_to_ldmatrix_32x8_layout)
    wide = tiled(16, 32, cuda.shared_16x32_to_ldmatrix_32x16_layout)
    tall = wide if transposed else tiled(32, 16, cuda.shared_32x16_to_ldmatrix_32x16_layout)
    depth, layouts = (16, (square, square)) if dtype == "float16" else (32, (wide, tall))
    result = accumulator[0] + accumulator[-2:]
    names = [
        f"LDMATRIX_{short}_A",
        f"LDMATRIX_{short}_B" + "_TRANS" * transposed,
        f"MMA_{short}{short}{result}" + "_TRANS_B" * transposed,
        f"MMA_fill_16x16_{result}",
        f"MMA_store_16x16_{result}_global",
    ]
    tiles = [1, 1, 2, 1, 2], [2, 1, 1, 1, 2], [64 // depth, 2, 1]
    intrinsics = [getattr(cuda, name + "_INTRIN") for name in names]
    schedule = mma_schedule(module(program)["main"], depth, dtype, transposed, *tiles, *layouts, square, *intrinsics)
    return Workload(module(program), schedule.mod, GPU | {"arch": "sm_89"})


def with_virtual_threads(s):
    block = s.get_sblock("C")
    i, j, k = s.get_loops(block)
    (bx, vx, tx), (ko, _) = s.split(s.fuse(i, j), [None, 2, 16]), s.split(k, [None, 4])
    for loop, axis in ((bx, "blockIdx.x"), (vx, "vthread.x"), (tx, "threadIdx.x")):
        s.bind(loop, axis)
    s.reverse_compute_at(s.cache_write(block, 0, "local"), tx)
    s.compute_at(copy := s.cache_read(block, 1, "shared"), ko)
    s.bind(s.split(s.fuse(*s.get_loops(copy)[4:]), [None, 16])[1], "threadIdx.x")


def softmax():
    a = tensor((3, 70), "A")
    return [a, tvm.topi.nn.softmax(a)]


SCHEDULES = {
    "mma_halves": (lambda: by_mma("f16", "float16", "float16", True), "ptx_legacy.mma"),
    "mma_bytes": (lambda: by_mma("i8", "int8", "int32", False), "ptx_legacy.mma"),
    "mma_bytes_transposed": (lambda: by_mma("i8", "int8", "int32", True), "ptx_legacy.mma"),
    "mma_float8": (lambda: by_mma("e4m3", "float8_e4m3fn", "float32", True), "ptx_legacy.mma"),
    "wmma_bytes": (
        lambda: by_tuner(matmul(64, 64, 64, "int8", "int32", True), GPU, 1, "cuda-tensorcore", "mma"),
        "mma_sync",
    ),
    "simdgroup": (
        lambda: by_dlight(matmul(20, 64, 32, "float16", "float16"), dlight.gpu.Matmul(), METAL),
        "simdgroup_load",
    ),
    "metal_shuffles": (lambda: by_dlight(softmax(), dlight.gpu.GeneralReduction(), METAL), "simd_shuffle"),
    "virtual_threads": (lambda: by_hand(matmul(8, 16, 12), with_virtual_threads, GPU), "vthread.x"),
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_every_pair_passes(tircheck, tmp_path, name):
    make, builtin = SCHEDULES[name]
    pairs = record.record(name, make(), tmp_path)
    assert any(builtin in path.read_text() for path in (tmp_path / name).glob("*.py"))
    assert [r for r in tircheck.pairs(tmp_path, pairs) if r["verdict"] not in ("proved", "tested")] == []
