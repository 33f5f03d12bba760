"""A pass with a bug: it turns a division by a power of two into a shift."""

import tvm
import tvm_ffi
from tvm import tirx


def to_shift(division):
    divisor = division.b.value if isinstance(division.b, tirx.IntImm) else 0
    if divisor > 0 and divisor & (divisor - 1) == 0:
        return division.a >> (divisor.bit_length() - 1)
    return division


@tvm.tirx.transform.prim_func_pass(opt_level=0, name="DivisionToShift")
def division_to_shift(func, mod, context):
    return func.with_body(tvm_ffi.structural_map(func.body, [(tirx.FloorDiv, to_shift), (tirx.Div, to_shift)]))
