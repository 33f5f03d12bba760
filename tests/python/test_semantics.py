"""Single operations against TVM's LLVM build and against ml_dtypes, and scripts against TVM's own parser."""

import ml_dtypes
import numpy as np
import pytest
import tvm

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOAT8 = [
    f"float8_{name}" for name in ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
]
MATH = (
    "exp exp2 log log2 log10 log1p sqrt rsqrt sigmoid erf sin cos tan atan sinh cosh tanh floor ceil trunc round fabs"
)


def script(params, body):
    lines = "".join(f"    {line}\n" for line in body.strip("\n").split("\n"))
    return f"@T.prim_func(s_tir=True)\ndef main({params}):\n{lines}"


def parse(text):
    return tvm.IRModule({"main": tvm.script.from_source(text)})


def both_ways(tircheck, tmp_path, expressions, a, b, result):
    """Each expression over a[i] and b[i], from us and from TVM."""
    count, rows = len(a), len(expressions)
    params = f'A: T.Buffer(({count},), "{a.dtype}"), B: T.Buffer(({count},), "{b.dtype}"), '
    body = "".join(f"    C[{row}, i] = {e.format(a='A[i]', b='B[i]')}\n" for row, e in enumerate(expressions))
    text = script(params + f'C: T.Buffer(({rows}, {count}), "{result}")', f"for i in range({count}):\n{body}")
    (tmp_path / "program.py").write_text(text)
    arrays = {"A": a, "B": b, "C": np.zeros((rows, count), result)}
    tensors = [tvm.runtime.tensor(array) for array in arrays.values()]
    tvm.tirx.build(parse(text), "llvm")["main"](*tensors)
    return tircheck.run(tmp_path / "program.py", arrays, tmp_path)["C"], tensors[2].numpy()


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_operations(tircheck, tmp_path, dtype):
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    a, b = (rng.integers(info.min, info.max, 256, dtype, endpoint=True) for _ in range(2))
    a, b = a >> (a % 7).astype(dtype), b >> rng.integers(0, info.bits - 1, 256).astype(dtype)
    b[(b == 0) | (b == -1 if info.min else False)] = 3
    count = f"({{b}} & T.{dtype}({info.bits - 1}))"
    expressions = ["{a} // {b}", "{a} % {b}", "T.truncdiv({a}, {b})", "T.truncmod({a}, {b})", "T.min({a}, {b})"]
    expressions += ["T.max({a}, {b})", "{a} & {b}", "{a} | {b}", "{a} ^ {b}", "~{a}", "T.popcount({a})"]
    expressions += [f"{{a}} << {count}", f"{{a}} >> {count}", "T.Select({a} < {b}, {a}, ~{b})"]
    expressions += [f'T.Cast("{dtype}", T.Cast("{other}", {{a}}))' for other in [*INTEGERS, "bool"]]
    if info.bits < 32:
        expressions += ["{a} + {b}", "{a} - {b}", "{a} * {b}"]
    else:
        expressions += [f'T.Cast("{dtype}", T.clz({{b}}))']
    np.testing.assert_array_equal(*both_ways(tircheck, tmp_path, expressions, a, b, dtype))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_float_arithmetic_has_the_same_bits(tircheck, tmp_path, dtype):
    rng = np.random.default_rng(0)
    a, b = ((rng.normal(size=512) * 4.0 ** rng.integers(-8, 4, 512)).astype(dtype) for _ in range(2))
    a[:8] = np.arange(8) - 3.5
    expressions = ["{a} + {b}", "{a} - {b}", "{a} * {b}", "{a} / {b}", "T.min({a}, {b})", "T.max({a}, {b})"]
    expressions += ["T.round({a})", "T.nearbyint({a})", "T.sqrt(T.fabs({a}))", "T.if_then_else({a} < {b}, {a}, -{b})"]
    expressions += [f'T.Cast("{dtype}", T.Cast("{other}", {{a}}))' for other in ("int32", "int64", "float32", "bool")]
    np.testing.assert_array_equal(*both_ways(tircheck, tmp_path, expressions, a, b, dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_math_functions(tircheck, tmp_path, dtype):
    a, b = (np.random.default_rng(seed).uniform(0.1, 0.9, 64).astype(dtype) for seed in range(2))
    expressions = [f"T.{name}({{a}} + {{b}} * T.{dtype}(0.5))" for name in MATH.split()]
    expressions += [f"T.{name}({{a}})" for name in ("asin", "acos", "asinh", "atanh", "exp10")]
    expressions += [f"T.{name}({{a}}, {{b}})" for name in ("pow", "atan2", "hypot", "copysign", "nextafter")]
    ours, theirs = both_ways(tircheck, tmp_path, expressions, a, b, dtype)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5 if dtype == "float32" else 1e-9)


def test_fixed_point_multiplication(tircheck, tmp_path):
    a, b = (np.random.default_rng(seed).integers(-50_000, 50_000, 64, "int32") for seed in range(2))
    expressions = [f"T.q_multiply_shift({{a}}, {y}, 31, {s})" for y in (1518500250, 2**30) for s in (-3, 0, 2)]
    expressions += [f"T.q_multiply_shift_per_axis({{a}}, {{b}}, 2, 3, 9, T.bool({left}), T.bool(1))" for left in (0, 1)]
    np.testing.assert_array_equal(*both_ways(tircheck, tmp_path, expressions, a, b, "int32"))


@pytest.mark.parametrize("dtype", [*FLOAT8, "bfloat16"])
def test_narrow_floats_convert_as_in_ml_dtypes(tircheck, tmp_path, dtype):
    narrow = np.dtype(getattr(ml_dtypes, dtype))
    every = np.arange(256**narrow.itemsize).astype(f"uint{8 * narrow.itemsize}").view(narrow)
    with np.errstate(all="ignore"):
        exact = every.astype("float32")
        ordered = np.sort(exact[np.isfinite(exact) & (np.abs(exact) > 1e-37)])
        ties = ordered[:-1] / 2 + ordered[1:] / 2
        wide = np.concatenate([exact, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), ordered * 1.2])
        expected = wide.astype(narrow).astype("float32")
    params = f'N: T.Buffer(("n",), "{dtype}"), X: T.Buffer((n,)), W: T.Buffer(("m",)), R: T.Buffer((m,), "{dtype}")'
    body = 'for i in range(n):\n    X[i] = T.Cast("float32", N[i])\n'
    body += f'for i in range(m):\n    R[i] = T.Cast("{dtype}", W[i])'
    (tmp_path / "program.py").write_text(script(params, body))
    arrays = {"N": every, "X": np.zeros_like(exact), "W": wide, "R": np.zeros(len(wide), narrow)}
    result = tircheck.run(tmp_path / "program.py", arrays, tmp_path)
    assert result["N"].tobytes() == every.tobytes()
    np.testing.assert_array_equal(result["X"], exact)
    np.testing.assert_array_equal(result["R"].astype("float32"), expected)


HAND_WRITTEN = {
    "handles": (
        "a: T.handle, b: T.handle",
        """
n, m = T.int32(), T.int64()
A = T.match_buffer(a, [n, m])
B = T.match_buffer(b, (n,), dtype="float16", offset_factor=1)
for i, k in T.grid(n, m):
    with T.sblock("sum"):
        vi, vk = T.axis.remap("SR", [i, k])
        with T.init():
            B[vi] = 0
        B[vi] += T.cast(A[vi, vk], "float16") * 2
""",
    ),
    "promotion": (
        'A: T.Buffer((4,), "int8"), U: T.Buffer((4,), "uint32"), H: T.Buffer((4,), "float16"), F: T.Buffer(4)',
        """
for i in T.serial(1, 4):
    A[i] = A[i] + 100
    U[i] = U[i] * 3 + A[i] - (U[i] >> 1)
    H[i] = H[i] * 0.1 + i
    F[i] = -F[i] / 3 + H[i].astype("float32") + T.max(F[i], 0) + T.abs(A[i])
    if H[i] > 0.1 and not A[i] == 3:
        F[i] = T.if_then_else(i % 2 == 0, 1, H[i])
""",
    ),
    "blocks": (
        "A: T.Buffer((8, 8)), B: T.Buffer((8, 8))",
        """
S = T.sblock_alloc_buffer((8, 8), scope="local")
for i in T.parallel(3):
    with T.sblock():
        vi = T.axis.S(8, i * 3)
        vj = T.axis.reduce((2, 6), 2)
        T.where(i * 3 < 8)
        V = T.match_buffer(A[vi, :], (8,), offset_factor=1)
        for j in T.vectorized(8):
            S[vi, j] = V[j]
        B[vi, 0:4] = S[vi, T.ramp(4, 1, 4)] + 1.0
""",
    ),
    "variables": (
        'n: T.int32, A: T.Buffer(("n", "k"), "int32")',
        """
total = 0
step: T.let = T.ceildiv(n, 4)
while total < n:
    total += step
    if total == 5:
        continue
    elif total > 9:
        break
A[0, 0] = total
assert total >= 0, "overflow"
""",
    ),
}


@pytest.mark.parametrize("name", HAND_WRITTEN)
def test_hand_written_scripts_read_as_in_tvm(tircheck, tmp_path, name):
    text = script(*HAND_WRITTEN[name])
    (tmp_path / "ours.py").write_text(text)
    (tmp_path / "theirs.json").write_text(tvm.ir.save_json(parse(text)))
    for sides in (("ours.py", "theirs.json"), ("theirs.json", "ours.py")):
        [record] = tircheck.json("check", *(tmp_path / side for side in sides), "--floats", "exact")
        assert record["verdict"] in ("proved", "tested"), record


def test_tvm_compiles_what_opt_prints(tircheck, root):
    result = tircheck("opt", root / "examples" / "tiled_matmul.py", "--pass", "LowerMatchBuffer")
    assert result.stderr.startswith("proved")
    rng = np.random.default_rng(0)
    a, b, c = (rng.integers(-9, 9, shape).astype("float32") for shape in ((5, 4, 8), (8, 12), (5, 4, 12)))
    tensors = [tvm.runtime.tensor(array) for array in (a, b, c)]
    tvm.tirx.build(tvm.script.from_source(result.stdout), "llvm")["main"](*tensors)
    np.testing.assert_array_equal(tensors[2].numpy(), a @ b)


def test_calls_and_scalars_survive_the_packed_abi(tircheck, tmp_path):
    module = tvm.script.from_source("""
@I.ir_module
class Module:
    @T.prim_func(s_tir=True, private=True)
    def twice(x: T.float32) -> T.float32:
        return x * T.float32(2)

    @T.prim_func(s_tir=True)
    def main(A: T.Buffer(("n",), "float32"), scale: T.float32, shift: T.int16, flag: T.bool) -> T.int32:
        n = T.int32()
        for i in range(n):
            A[i] = Module.twice(A[i]) * scale + T.Select(flag, shift, T.int16(1))
        T.call_packed("observe", A, scale, shift, "label")
        return n + shift
""")
    stages = [tvm.tirx.transform.BindTarget(tvm.target.Target("llvm", host="llvm"))(module)]
    for step in (tvm.tirx.transform.MakePackedAPI(), tvm.tirx.transform.LowerTVMBuiltin()):
        stages.append(step(stages[-1]))
    for number, stage in enumerate(stages):
        (tmp_path / f"{number}.json").write_text(tvm.ir.save_json(stage))
    assert [record["verdict"] for record in tircheck.json("check", tmp_path)] == ["tested", "tested"]
    wrong = (tmp_path / "2.json").read_text().replace('"label"', '"other"')
    (tmp_path / "2.json").write_text(wrong)
    assert [record["kind"] for record in tircheck.json("check", tmp_path)] == [None, "effects"]
