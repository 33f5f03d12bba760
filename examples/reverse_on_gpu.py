"""A kernel whose threads pass their values through shared memory."""

from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(A: T.Buffer((64,), "int32"), B: T.Buffer((64,), "int32")):
    tx = T.launch_thread("threadIdx.x", 64)
    S = T.alloc_shared((64,), "int32")
    S[63 - tx] = A[tx]
    T.tvm_storage_sync("shared")
    B[tx] = S[tx]
