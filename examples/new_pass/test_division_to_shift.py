"""An ordinary test of that pass. It passes, since its input has no negative number."""

import numpy as np
import tvm
from division_to_shift import division_to_shift
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def average(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
    for i in range(4):
        B[i] = T.truncdiv(A[i] + A[i // 2], 2)


def test_average():
    compiled = tvm.compile(division_to_shift(tvm.IRModule({"main": average})), "llvm")
    a, b = tvm.runtime.tensor(np.arange(4, dtype="int32")), tvm.runtime.tensor(np.zeros(4, "int32"))
    compiled(a, b)
    assert b.numpy().tolist() == [0, 0, 1, 2]
