"""Large input under a cap on memory and on processor time: below a limit it is judged, and past one it is refused."""

import json
import os
import random
import resource

import pytest

HEADER = "@T.prim_func\ndef main(A: T.Buffer((50001,), 'int32'), B: T.Buffer((50000,), 'int32')):\n"


@pytest.fixture
def capped(tircheck, tmp_path):
    def cap():
        # A sanitizer maps terabytes, and is many times slower.
        if "TIRCHECK_SANITIZED" not in os.environ:
            resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
            resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    def capped(command, *texts, options=()):
        paths = [tmp_path / f"{number}.py" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text) if isinstance(text, str) else os.truncate(path.touch() or path, text)
        result = tircheck(command, *paths, *options, preexec_fn=cap)
        return result.returncode, result.stdout + result.stderr

    return capped


def test_a_kernel_of_50000_lines(capped):
    loop = HEADER + "    for i in range(50000):\n        B[i] = A[i] ^ A[i + 1]\n"
    unrolled = HEADER + "".join(f"    B[{i}] = A[{i + 1}] ^ A[{i}]\n" for i in range(50000))
    assert capped("check", loop, unrolled)[1].startswith("proved")
    assert "changes B[43210]" in capped("check", unrolled, unrolled.replace("^ A[43210]", "| A[43210]"))[1]


def test_a_module_of_1000_functions(capped):
    def module(loops):
        return "@I.ir_module\nclass Module:\n" + "".join(
            f"    @T.prim_func\n    def f{k}(B: T.Buffer((8, {k + 2}), 'int32')):\n"
            f"        for {loops}:\n            B[i, j] = i * {k} + j\n"
            for k in range(1000)
        )

    before, after = module("i, j in T.grid(8, 2)"), module("j, i in T.grid(2, 8)")
    assert capped("check", before, after)[1].startswith("proved")
    assert ", in f987\n" in capped("check", before, after.replace("i * 987 +", "i * 987 -"))[1]


@pytest.mark.parametrize(
    ("program", "status", "message"),
    [
        (1 << 40, 2, "larger than the limit of 256 MiB"),
        (HEADER + "    B[0] = " + "(" * 10**6 + "1" + ")" * 10**6, 2, "limit of 1500"),
        (HEADER + "    B[0] = " + " + ".join(["A[0]"] * 10**5), 2, "limit of 1500"),
        (HEADER + "    for i, j in T.grid(1 << 30, 1 << 30):\n        B[0] = B[0] ^ A[0]\n", 3, "time limit"),
        (HEADER + "    X = T.alloc_buffer((1 << 30, 1 << 30))\n    X[0, 0] = 0\n", 3, "limit of 4 TiB"),
    ],
    ids=["file", "brackets", "chain", "steps", "buffer"],
)
def test_past_a_limit_the_answer_is_clear(capped, program, status, message):
    found, text = capped("run", program)
    assert found == status and message in text


@pytest.mark.skipif("TIRCHECK_SANITIZED" in os.environ, reason="it needs the cap")
def test_running_out_of_memory_is_unknown(capped):
    body = "    X = T.alloc_buffer((1 << 30,), 'int32')\n    for i in range(1 << 23):\n        X[i * 128] = 0\n"
    status, text = capped("run", HEADER + body)
    assert status == 3 and "memory" in text


def test_verdicts_and_witnesses_depend_on_neither_jobs_nor_order(tircheck, root, tmp_path):
    wrong = root / "tests" / "wrong"
    pairs = [json.loads(line) for name in ("serial", "threads", "fixed") for line in (wrong / f"{name}.jsonl").open()]
    pairs = [pair | {side: wrong / pair[side] for side in ("before", "after")} for pair in pairs]
    # Each has many witnesses, of which Z3 picks one.
    head = "@T.prim_func\ndef main(x: T.int32, y: T.int32, B: T.Buffer((1,), 'int32')):\n    B[0] = "
    (tmp_path / "zero.py").write_text(head + "0")
    for k in range(12):
        test = f"(x % {1009 + k} == {k} and y // 7 - x // 5 == {100003 * (k + 1)} and x > 5000)"
        (tmp_path / f"{k}.py").write_text(head + f"T.Select({test}, 1, 0)")
        pairs.append({"before": tmp_path / "zero.py", "after": tmp_path / f"{k}.py"})

    def judged(listed, jobs):
        records = tircheck.pairs(tmp_path, listed, "--jobs", jobs, "--seed", 5)
        return sorted(json.dumps(record | {"seconds": 0}) for record in records)

    alone = judged(pairs, 1)
    assert sum('"verdict": "refuted"' in record for record in alone) >= 36
    assert judged(pairs, 8) == alone == judged(random.Random(1).sample(pairs, len(pairs)), 1)
