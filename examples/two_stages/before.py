# Z is the sum of each row of 2 * X + 1.
from tvm.script import tirx as T


@T.prim_func
def main(X: T.Buffer((4, 6), "int32"), Z: T.Buffer((4,), "int32")):
    Y = T.alloc_buffer((4, 6), "int32")
    for i, j in T.grid(4, 6):
        Y[i, j] = 2 * X[i, j] + 1
    for i in range(4):
        Z[i] = 0
        for j in range(6):
            Z[i] = Z[i] + Y[i, j]
