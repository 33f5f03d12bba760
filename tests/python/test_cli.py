"""The command line as users meet it: reports, exit statuses and bad input."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest

COPY = """from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def main(A: T.Buffer(("n",), "int32"), k: T.int32, B: T.Buffer((n,), "int32")):
    for i in range(n):
        B[i] = A[i] + k
"""


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def flatten(root):
    return root / "tests" / "wrong" / "flatten-reversed-modulo"


def test_the_replay_command_repeats_the_report(tircheck, write):
    before, after = write("it's $(a).py", COPY), write("b; c.py", COPY.replace("+ k", "- k"))
    first = tircheck("check", before, after, "--assume", "k > 3 and n % 2 == 0", "--size", "n=6", "--seed", "5")
    assert first.returncode == 1
    assert "k = 4" in first.stdout
    assert tircheck(*shlex.split(first.stdout.split("replay: tircheck ")[1])).stdout == first.stdout


def test_json_has_every_field(tircheck, flatten):
    [record] = tircheck.json("check", flatten / "before.json", flatten / "after.json")
    fields = "verdict kind scope floats method reason assumptions witness pass before after seconds"
    assert set(fields.split()) <= set(record)
    assert (record["verdict"], record["kind"], record["scope"], record["pass"]) == ("refuted", "value", None, None)
    assert record["witness"]["inputs"]["A"]["values"] == [1, 2, 3, 4]


def test_a_folder_names_the_first_guilty_pass(tircheck, flatten, tmp_path):
    for name, side in (("1-input", "before"), ("2-Harmless", "before"), ("10-Guilty", "after"), ("11-Also", "before")):
        shutil.copy(flatten / f"{side}.json", tmp_path / f"{name}.json")
    result = tircheck("check", tmp_path)
    assert result.returncode == 1
    assert result.stdout.endswith("3 pairs: 1 proved, 2 refuted\nfirst guilty pass: Guilty\n")


@pytest.mark.parametrize(
    ("afters", "status"),
    [("same", 0), ("same odd", 3), ("odd missing", 2), ("missing wrong odd", 1)],
)
def test_exit_statuses_are_ranked(tircheck, write, afters, status):
    write("same", COPY), write("wrong", COPY.replace("+ k", "")), write("odd", COPY.replace("+ k", "+ T.odd(k)"))
    listing = write("pairs.jsonl", "".join(json.dumps({"before": "same", "after": a}) + "\n" for a in afters.split()))
    assert tircheck("check", "--pairs", listing).returncode == status


def test_jobs_do_not_change_verdicts_or_their_order(tircheck, root):
    def verdicts(jobs):
        records = tircheck.json("check", "--pairs", root / "tests" / "wrong" / "serial.jsonl", "--jobs", jobs)
        return [record | {"seconds": 0} for record in records]

    assert len(verdicts(1)) == 21
    assert verdicts(1) == verdicts(4)


def test_a_list_gives_sizes_and_is_read_as_people_save_it(tircheck, write):
    write("a.py", COPY), write("b.py", COPY.replace("range(n)", "range(3)"))
    lines = ['\ufeff{"before": "a.py", "after": "b.py", "sizes": {"n": 3}, "note": 1}', "", "# a comment"]
    listing = write("pairs.jsonl", "\r\n".join([*lines, '{"before": "a.py", "after": "b.py"}']))
    assert [record["verdict"] for record in tircheck.json("check", "--pairs", listing)] == ["proved", "refuted"]


@pytest.mark.parametrize(
    "variant",
    [
        COPY.replace("\n", "\r\n"),
        "\ufeff" + COPY,
        COPY.replace("    ", "\t"),
        COPY.replace(":\n", ":  # é\n\n  # more\n").rstrip(),
        '"""Doc."""\nimport os\n' + COPY + '\nif __name__ == "__main__":\n    print([x for x in f"{main!r}"])\n',
        COPY.replace("A[i] + k", "(A[i]\n + \\\n k)"),
    ],
)
def test_a_script_is_read_as_people_save_it(tircheck, write, variant):
    [record] = tircheck.json("check", write("clean.py", COPY), write("saved.py", variant))
    assert record["method"] == "identical"


def test_json_is_read_as_people_save_it(tircheck, flatten, write):
    pretty = json.dumps(json.loads((flatten / "before.json").read_text()), indent="\t", sort_keys=True)
    saved = write("saved.json", "\ufeff// a comment\r\n" + pretty.replace("\n", "\r\n"))
    assert tircheck.json("check", flatten / "before.json", saved)[0]["method"] == "identical"


def test_reading_executes_nothing(tircheck, write, tmp_path):
    program = write("a.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n" + COPY)
    assert tircheck("check", program, program).returncode == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ":1: the file is empty"),
        ("Dear reader,\nthis is prose.\n", ":1: this is not TIR"),
        (b"\x89PNG\r\n\x1a\n\0\0", ":2: this is not TVMScript"),
        ('{"name": "config"}', ":1: this is not TIR"),
        ('{"root_index": 1,\n "nodes": [{"type": "None"},\n {"type": "ir.IRM', ":3: the JSON is cut off"),
        ("[" * 100_000, ":1: this is not TVM's JSON"),
        (COPY[:-7], ":6: the file is cut off"),
        (COPY[:-3], ":6: expected an expression, found the end of the file"),
        (COPY.replace("A[i]", "Z[i]"), ":6: the name 'Z' is not defined"),
        (COPY.replace('"int32"), k', '"int33q"), k'), ":4: 'int33q' is not a dtype"),
        (COPY.replace("+ k", "+ k" * 5000), ":6: the program nests deeper than the limit"),
        (COPY.replace("k\n", "(" * 50_000 + "k" + ")" * 50_000), ":6: the program nests deeper than the limit"),
        (
            COPY.replace("+ k", "+ T.comm_reducer(lambda a, b: a + b, [0])"),
            ":6: expected an expression, found a reducer",
        ),
    ],
    ids=range(13),
)
def test_an_unreadable_file_is_named_with_its_line_and_cause(tircheck, write, content, message):
    path = write("bad", content)
    result = tircheck("check", write("good.py", COPY), path)
    assert result.returncode == 2
    assert result.stderr.startswith(f"tircheck: {path}{message}")


def test_a_missing_file_is_named(tircheck, write):
    result = tircheck("check", "nowhere.json", write("good.py", COPY))
    assert (result.returncode, result.stderr) == (2, "tircheck: nowhere.json: No such file or directory\n")


def test_damaged_json_never_crashes(tircheck, root, tmp_path):
    source = root / "tests" / "wrong" / "match-buffer-captures-shape-variable" / "before.json"
    text, rng, pairs = source.read_text(), np.random.default_rng(0), []
    numbers = list(re.finditer(r"(?<=[:,\[])\d+", text))
    for count in range(1500):
        spot = numbers[rng.integers(len(numbers))]
        (tmp_path / f"{count}.json").write_text(f"{text[: spot.start()]}{rng.integers(-1, 60)}{text[spot.end() :]}")
        pairs.append({"before": f"{count}.json", "after": source})
    verdicts = {record["verdict"] for record in tircheck.pairs(tmp_path, pairs)}
    assert verdicts >= {None, "proved", "invalid", "refuted"}


def test_a_shared_subexpression_cannot_blow_up(tircheck, flatten, write):
    graph = json.loads((flatten / "before.json").read_text())
    nodes = graph["nodes"]
    store = next(i for i, node in enumerate(nodes) if node["type"] == "tirx.BufferStore")
    load = nodes[store]["data"]["value"]
    # A chain of sums, each of the last with itself.
    chain = [
        {"type": "prim.Add", "data": {"ty": 10, "a": len(nodes) + i - 1, "b": len(nodes) + i - 1}} for i in range(60)
    ]
    chain[0]["data"] |= {"a": load, "b": load}
    function = next(node for node in nodes if node["type"] == "tirx.PrimFunc")
    nodes += chain
    nodes.append({"type": "tirx.Evaluate", "data": {"value": len(nodes) - 1}})
    nodes.append({"type": "tirx.PrimFunc", "data": function["data"] | {"body": len(nodes) - 1}})
    path = write("dag.json", json.dumps(graph | {"root_index": len(nodes) - 1}))
    assert "more than the limit of 20000000 nodes" in tircheck("check", path, path).stderr


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("0.27.0.post1", "0.31.0", "TVM 0.31.0"),
        ("prim.FloorMod", "prim.Mystery", "prim.Mystery"),
    ],
)
def test_what_is_not_known_is_unknown_by_name(tircheck, flatten, write, old, new, named):
    path = write("odd.json", (flatten / "before.json").read_text().replace(old, new))
    result = tircheck("check", path, path)
    assert (result.returncode, result.stdout[:8]) == (3, "unknown:")
    assert named in result.stdout


def test_the_time_limit_gives_unknown(tircheck, write):
    slow = COPY.replace(
        "range(n):", "range(n):\n      for j in range(2000000000):\n       if j < 0: break\n       else:"
    )
    result = tircheck("check", write("a.py", COPY), write("b.py", slow), "--timeout", "0.2")
    assert result.returncode == 3
    assert "time limit" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check a.py", "two files, one folder, --pairs"),
        ("check a.py a.py --size m=3", "no size or scalar named m; it has k, n"),
        ("check a.py a.py --size n", "expected NAME=INTEGER"),
        ("check a.py a.py --size n=-1", "n cannot be -1"),
        ("check a.py a.py --assume z>1", "'z' is not defined"),
        ("check a.py a.py --floats fuzzy", "fuzzy"),
        ("run a.py --inputs a.py", "not a whole .npz file"),
        ("opt a.py --pass Nope", "the passes are LowerMatchBuffer"),
        ("", "Usage"),
    ],
)
def test_usage_errors(tircheck, write, tmp_path, arguments, message):
    write("a.py", COPY)
    result = tircheck(*arguments.split(), cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr


def test_version_and_help(tircheck):
    assert re.fullmatch(r"tircheck \d+\.\d+\.\d+\n", tircheck("--version").stdout)
    assert "--strict-overflow" in tircheck("check", "--help").stdout


def test_run_reads_what_numpy_writes(tircheck, write, tmp_path):
    signature = 'A: T.Buffer((2, 3), "int32", strides=(1, 4)), k: T.int32, B: T.Buffer((2, 3), "int32")'
    program = write(
        "a.py", f"@T.prim_func\ndef f({signature}):\n for i, j in T.grid(2, 3):\n  B[i, j] += A[i, j] * k\n"
    )
    a = np.arange(6, dtype="int32").reshape(3, 2).T
    np.savez_compressed(tmp_path / "in.npz", A=a, k=10)
    assert tircheck("run", program, "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz").returncode == 0
    with np.load(tmp_path / "out.npz") as saved:
        assert (saved["A"].tolist(), saved["B"].tolist()) == (a.tolist(), (a * 10).tolist())


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"A": np.zeros(3), "k": 1}, "A holds float64, but the parameter holds int32"),
        ({"A": np.zeros((3, 1), "int32"), "k": 1}, "has the shape (3, 1)"),
        ({"A": np.zeros(3, "int32"), "B": np.zeros(4, "int32"), "k": 1}, "n would be both 3 and 4"),
        ({"a": np.zeros(3, "int32")}, "is not a parameter; those are A, k, B"),
        ({"A": np.zeros(3, "int32")}, "no value for the scalar k"),
    ],
)
def test_run_refuses_arrays_that_do_not_fit(tircheck, write, tmp_path, arrays, message):
    np.savez(tmp_path / "in.npz", **arrays)
    result = tircheck("run", write("a.py", COPY), "--inputs", tmp_path / "in.npz")
    assert result.returncode == 2
    assert message in result.stderr


def test_a_fault_in_run_leaves_the_old_outputs(tircheck, write):
    outputs = write("out.npz", "old")
    result = tircheck("run", write("a.py", COPY.replace("A[i]", "A[i + 1]")), "--size", "n=3", "--outputs", outputs)
    assert (result.returncode, outputs.read_text()) == (1, "old")
    assert "i = 2 reads A[3]: cell 3 of A, which has 3" in result.stdout


def test_given_inputs_decide_a_check(tircheck, write, tmp_path):
    before, after = write("a.py", COPY), write("b.py", COPY.replace("+ k", "+ T.min(k, 5)"))
    for k, verdict in ((5, "proved"), (6, "refuted")):
        np.savez(tmp_path / "in.npz", A=np.ones(2, "int32"), k=k)
        assert tircheck.json("check", before, after, "--inputs", tmp_path / "in.npz")[0]["verdict"] == verdict


def test_opt_says_why_it_refuses(tircheck, root, write):
    program = write("a.py", (root / "examples" / "tiled_matmul.py").read_text().replace("factor=4", "factor=8"))
    result = tircheck("opt", program, "--pass", "LowerMatchBuffer")
    assert (result.returncode, result.stdout) == (3, "")
    assert f"LowerMatchBuffer refuses {program}:12" in result.stderr
    assert "offset_factor of 8" in result.stderr


def test_a_run_of_thread_sync_counts_as_one(tircheck, root, tmp_path):
    racy = (root / "tests" / "wrong" / "threadsync-half-index-no-barrier" / "after.py").read_text()
    mended = racy.replace("B[tx] =", 'T.tvm_storage_sync("shared"); B[tx] =')
    for last, verdicts in ((mended, ["proved", "proved"]), (racy, ["proved", "refuted"])):
        for name, text in {"0-input": racy, "1-ThreadSync": racy, "2-ThreadSync": last}.items():
            (tmp_path / f"{name}.py").write_text(text)
        assert [record["verdict"] for record in tircheck.json("check", tmp_path)] == verdicts


def test_run_finds_races_when_asked(tircheck, root):
    program = root / "tests" / "wrong" / "threadsync-write-after-write" / "after.py"
    assert tircheck("run", program).returncode == 0
    assert tircheck("run", program, "--race-free").returncode == 1
    (race,) = tircheck.json("run", program, "--race-free")
    assert (race["fault"], race["cell"]) == ("race", "S[63]")
    assert (race["at"]["statement"], race["rival"]["statement"]) == ("S[63 - tx] = A[tx]", "S[tx] = 0")
    assert "thread 0 of block 0 writes" in race["at"]["story"]
    assert "thread 63 of block 0" in race["rival"]["story"]


def test_prove_runs_the_cells_that_a_sample_leaves_out(tircheck, tmp_path):
    def program(name, loops, column):
        (tmp_path / name).write_text(f"""
@T.prim_func(s_tir=True)
def main(A: T.Buffer((256, 128)), B: T.Buffer((128, 256)), C: T.Buffer((256, 256))):
    for {loops}:
        with T.sblock("C"):
            x, y, z = T.axis.remap("SSR", [i, j, k])
            C[x, y] = C[x, y] + A[x, z] * B[z, {column}]
""")
        return tmp_path / name

    before = program("before.py", "i, j, k in T.grid(256, 256, 128)", "y")
    right = program("right.py", "j, i, k in T.grid(256, 256, 128)", "y")
    wrong = program("wrong.py", "j, i, k in T.grid(256, 256, 128)", "T.Select(x == 3 and y == 5, 6, y)")
    records = [tircheck.json("check", before, after, "--timeout", 10, "--prove")[0] for after in (right, wrong)]
    assert [(r["verdict"], r["method"]) for r in records] == [("proved", "fingerprint"), ("tested", "sampled")]
