"""Small programs and passes, for the tests of the Python package and of the gate."""

import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def right(A: T.Buffer((6,), "int32"), B: T.Buffer((6,), "int32")):
    for i in T.unroll(6):
        B[i] = A[i]


@T.prim_func(s_tir=True)
def wrong(A: T.Buffer((6,), "int32"), B: T.Buffer((6,), "int32")):
    """TVM 0.27's UnrollLoop ignores the step."""
    for i in T.unroll(0, 6, step=3):
        B[i] = A[i]


@T.prim_func(s_tir=True)
def row_sums(A: T.Buffer((2, 3), "int32"), C: T.Buffer((2,), "int32")):
    """TVM 0.27 lets `reorder` swap these loops, after which the init no longer comes first."""
    for f0, f1 in T.grid(3, 2):
        with T.sblock("C"):
            vi = T.axis.spatial(2, (f0 * 2 + f1) // 3)
            vk = T.axis.reduce(3, (f0 * 2 + f1) % 3)
            with T.init():
                C[vi] = 0
            C[vi] = C[vi] + A[vi, vk]


@T.prim_func(s_tir=True)
def doubled(A: T.Buffer((4, 4), "float32"), B: T.Buffer((4, 4), "float32")):
    for i, j in T.grid(4, 4):
        with T.sblock("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * T.float32(2)


def module(func):
    return tvm.IRModule({"main": func.with_attr("global_symbol", "main")})


def unroll(func):
    return tvm.tirx.transform.UnrollLoop()(module(func))


def edited(func, old, new):
    assert old in func.script()
    return tvm.script.from_source(func.script().replace(old, new))


def replacing(name, result):
    """A pass that gives that function, whatever it is given."""
    return tvm.transform.module_pass(lambda mod, context: module(result), opt_level=0, name=name)
