# Y is now worked out a row at a time, in tiles of 4. The second tile reads from the wrong place.
from tvm.script import tirx as T


@T.prim_func
def main(X: T.Buffer((4, 6), "int32"), Z: T.Buffer((4,), "int32")):
    for i in range(4):
        Y = T.alloc_buffer((6,), "int32")
        for tile, j in T.grid(2, 4):
            if tile * 4 + j < 6:
                Y[tile * 4 + j] = 2 * X[i, tile * 2 + j] + 1
        Z[i] = 0
        for j in range(6):
            Z[i] = Z[i] + Y[j]
