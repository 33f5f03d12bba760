"""Record small programs with the installed TVM, for the tests of releases that CI does not have.

    python record.py

RELEASE.tar.xz gets each program as written and after each of its steps, as NAME/NN-Pass.py and NAME/NN-Pass.json.
"""

import io
import re
import tarfile
from pathlib import Path

import tvm
from tvm import s_tir, tirx
from tvm.script import tirx as T

RELEASE = ".".join(tvm.__version__.split(".")[:2])
SOURCE_FOLDER = re.compile(r'"(\\?/[^"/]*)*/(?=[^"/]*\.py")')  # spans name files by their whole path
CPU = tvm.target.Target("llvm", host="llvm")
GPU = tvm.target.Target({"kind": "cuda", "arch": "sm_80"}, host="llvm")


@T.prim_func(s_tir=True)
def bits(A: T.Buffer((4,), "uint64"), B: T.Buffer((4,), "uint64")):
    for i in range(4):
        B[i] = ((A[i] << T.uint64(3)) | (A[i] >> T.uint64(7))) ^ (~A[i] & tirx.const(2**63 + 5, "uint64"))


@T.prim_func(s_tir=True)
def masks(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32"), n: T.int32) -> T.int32:
    row = T.meta_var(T.Ramp(0, 1, 4))
    B.vstore([row], A.vload([row], predicate=row < T.Broadcast(n, 4)), predicate=row < T.Broadcast(n, 4))
    B[4:8] = A[0:8:2]
    return n


@T.prim_func(s_tir=True)
def offsets(a: T.handle, b: T.handle, M: T.Buffer((8,), "bool")):
    n = T.int32()
    A = T.match_buffer(a, (n, 4), offset_factor=1)
    B = T.match_buffer(b, (n, 4), elem_offset=8)
    for i, j in T.grid(n, 4):
        if M[j]:
            B[i, j] = T.exp(A[i, j])
        M[j + 4] = A[i, j] > 0


@T.prim_func(s_tir=True)
def blocks(A: T.Buffer((8, 40), "float32"), B: T.Buffer((8,), "float32")):
    S = T.sblock_alloc_buffer((8, 40))
    for i in range(8):
        with T.sblock("square"):
            vi = T.axis.spatial(8, i)
            R = T.match_buffer(A[vi, 0:40], (40,), offset_factor=1)
            for j in range(40):
                S[vi, j] = R[j] * R[j]
    for i, j in T.grid(8, 40):
        with T.sblock("sum"):
            vi, vj = T.axis.remap("SR", [i, j])
            with T.init():
                B[vi] = T.float32(0)
            B[vi] = B[vi] + S[vi, vj]


@T.prim_func(s_tir=True)
def shared(A: T.Buffer((64,), "float32"), B: T.Buffer((64,), "float32")):
    T.func_attr({"tirx.noalias": True})
    for block in T.thread_binding(2, "blockIdx.x"):
        S = T.alloc_buffer((32,), scope="shared.dyn")
        R = T.alloc_buffer((32,), scope="shared.dyn")
        for t in T.thread_binding(32, "threadIdx.x"):
            with T.attr(0, "async_commit_queue_scope", 0), T.attr(0, "async_scope", 1):
                S[t] = A[block * 32 + t]
            with T.attr(0, "async_wait_queue_scope", 0), T.attr(0, "async_wait_inflight_count", 0):
                T.tvm_storage_sync("shared.dyn")
                R[t] = S[31 - t]
            T.tvm_storage_sync("shared.dyn")
            B[block * 32 + t] = R[t // 2] + S[t]


@T.prim_func(s_tir=True)
def guarded(A: T.Buffer((16,), "float32"), B: T.Buffer((32,), "float32")):
    t = T.launch_thread("threadIdx.x", 32)
    L = T.alloc_buffer((1,), scope="local")
    S = T.alloc_buffer((32,), scope="shared")
    L[0] = T.if_then_else(t < 16, A[t], T.float32(0))
    with T.attr(0, "async_scope", 1):
        S[t] = A[t // 2]
    T.ptx.cp_async.commit_group()
    T.ptx.cp_async.wait_group(0)
    T.cuda.cta_sync()
    B[t] = L[0] + S[31 - t]


@T.prim_func(s_tir=True)
def forward(a: T.handle, b: T.handle):
    n = T.int64()
    A = T.match_buffer(a, (n + 1,), "int32")
    B = T.match_buffer(b, (n,), "int32")
    for i in range(n):
        B[i] = A[i + 1]


def sized():
    """Only 0.25 has variables that are never negative."""
    n, out = tirx.SizeVar("n", "int32"), tirx.decl_buffer((2,), "int32", "B")
    return tirx.PrimFunc([out, n], tirx.BufferStore(out, tirx.Select(n >= 0, 1, 2), [0])).with_attr("s_tir", True)


def separated():
    @T.prim_func(s_tir=True)
    def function(a: T.handle, B: T.Buffer((2, 3, 4), "float32")):
        A = T.match_buffer(a, (2, 3, 4), axis_separators=[2])
        for i, j, k in T.grid(2, 3, 4):
            B[i, j, k] = A[i, j, k]

    return function


LOWER = ["LowerInitBlock", "ConvertBlocksToOpaque", "LowerMatchBuffer", "LowerOpaqueBlock", "FlattenBuffer"]
SPLIT = ["InjectPTXAsyncCopy", "MergeSharedMemoryAllocations", "SplitHostDevice"]
PROGRAMS = {
    "bits": (bits, CPU, ["FlattenBuffer"]),
    "masks": (masks, CPU, ["FlattenBuffer"]),
    "offsets": (offsets, CPU, ["FlattenBuffer", "MakePackedAPI", "LowerIntrin"]),
    "forward": (forward, CPU, ["FlattenBuffer", "MakePackedAPI"]),
    "blocks": (blocks, CPU, [*LOWER, "MakePackedAPI", "LowerTVMBuiltin"]),
    "shared": (shared, GPU, ["LowerOpaqueBlock", "FlattenBuffer", *SPLIT]),
    "guarded": (guarded, GPU, ["FlattenBuffer", "InjectPTXAsyncCopy", "InjectPTXLDG32"]),
}
if RELEASE == "0.25":
    PROGRAMS |= {"sized": (sized(), CPU, ["StmtSimplify"]), "separated": (separated(), CPU, ["FlattenBuffer"])}


def stages(function, target, steps):
    mod = tirx.transform.BindTarget(target)(tvm.IRModule({"main": function.with_attr("global_symbol", "main")}))
    yield "input", mod
    for step in steps:
        mod = getattr(tirx.transform if hasattr(tirx.transform, step) else s_tir.transform, step)()(mod)
        yield step, mod


def main() -> None:
    with tarfile.open(Path(__file__).with_name(f"{RELEASE}.tar.xz"), "w:xz") as archive:
        for name, program in PROGRAMS.items():
            for number, (step, mod) in enumerate(stages(*program)):
                forms = {"py": mod.script() + "\n", "json": SOURCE_FOLDER.sub('"', tvm.ir.save_json(mod))}
                for suffix, text in forms.items():
                    member = tarfile.TarInfo(f"{name}/{number:02}-{step}.{suffix}")
                    member.size = len(text.encode())
                    archive.addfile(member, io.BytesIO(text.encode()))


if __name__ == "__main__":
    main()
