"""A matmul of any number of rows, whose inner block sees 4x4 tiles through match_buffer."""

from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(a: T.handle, B: T.Buffer((8, 12), "float32"), c: T.handle):
    tiles = T.int32()
    A = T.match_buffer(a, (tiles, 4, 8), "float32")
    C = T.match_buffer(c, (tiles, 4, 12), "float32")
    for t, jo, ko in T.grid(tiles, 3, 2):
        with T.sblock("tile"):
            vt, vj, vk = T.axis.remap("SSR", [t, jo, ko])
            X = T.match_buffer(A[vt, 0:4, vk * 4 : vk * 4 + 4], (4, 4), offset_factor=4)
            Y = T.match_buffer(B[vk * 4 : vk * 4 + 4, vj * 4 : vj * 4 + 4], (4, 4), offset_factor=4)
            Z = T.match_buffer(C[vt, 0:4, vj * 4 : vj * 4 + 4], (4, 4), offset_factor=4)
            with T.init():
                for i, j in T.grid(4, 4):
                    Z[i, j] = 0.0
            for i, j, k in T.grid(4, 4, 4):
                Z[i, j] += X[i, k] * Y[k, j]
