"""Campaigns and reduction, on TVM, on a pass with planted faults, and on our own passes."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

PYTHON = ("--python", sys.executable)

FAULTY = """
import os, signal, tvm

def with_a_while(act):
    def run(mod):
        if "while " in mod.script():
            act()
        return mod
    return run

def spin():
    while True:
        pass

crashes = with_a_while(lambda: os.kill(os.getpid(), signal.SIGSEGV))
hangs = with_a_while(spin)
raises = with_a_while(lambda: {}["missing"])

def refuses(mod):
    raise NotImplementedError("not yet")

def Simplify():
    return tvm.tirx.transform.StmtSimplify()
"""

MODULO = """
@T.prim_func(s_tir=True)
def kernel(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32"), C: T.Buffer((8, 8), "float32")):
    for i, j in T.grid(8, 8):
        C[i, j] = C[i, j] * T.float32(2) + A[j // 2]
    for i in range(4):
        B[i] = A[(5 - i) % 4] + C[i, 3]
"""


def rows(folder, query):
    with closing(sqlite3.connect(folder / "campaign.db")) as database:
        return database.execute(query).fetchall()


def state(folder):
    """All that a campaign knows, but for how long its reductions took."""
    assert rows(folder, "PRAGMA integrity_check") == [("ok",)]
    queries = ("counts", "keys", "favourites", "suspects", "groups", "(SELECT name, cases FROM findings)")
    return [sorted(rows(folder, f"SELECT * FROM {table}")) for table in queries]


def counts(folder):
    return dict(rows(folder, "SELECT * FROM counts"))


def start(tircheck, *arguments, **options):
    command = [tircheck.program, "fuzz", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_begun(folder):
    return (folder / "campaign.db").exists() and (folder / "campaign.db").stat().st_size > 100_000


def run_script(folder, **options):
    return subprocess.run([sys.executable, folder / "repro.py"], capture_output=True, text=True, check=False, **options)


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    return tmp_path


# Enough batches for some to be steered by earlier ones.
OWN = ("--target", "builtin", "--seed", 5, "--cases", 4500)


@pytest.fixture(scope="module")
def undisturbed(tircheck, tmp_path_factory):
    out = tmp_path_factory.mktemp("campaign")
    result = tircheck("fuzz", *OWN, "--out", out)
    assert result.returncode == 0, result.stdout + result.stderr
    assert counts(out)["judged"] > 3500 and counts(out)["invalid"] < 100
    return state(out)


def test_a_schedule_campaign_hands_over_what_a_maintainer_needs(tircheck, tmp_path):
    arguments = ("fuzz", "--target", "tvm:schedule", "--cases", 120, "--out", tmp_path, *PYTHON)
    findings = tircheck.json(*arguments)
    wrong = [finding for finding in findings if finding["class"] == "wrong-code"]
    assert len({finding["pass"] for finding in wrong}) >= 3
    assert all(finding["verdict"] == "refuted" and not finding["known"] for finding in findings)
    assert np.median([finding["lines"] for finding in findings]) <= 16
    chosen = next(finding for finding in wrong if finding["kind"] == "value")
    folder = tmp_path / chosen["folder"]
    replayed = tircheck(*chosen["witness"]["replay"].split()[1:], cwd=folder)
    assert replayed.returncode == 1 and chosen["reason"] in replayed.stdout
    assert tircheck("run", folder / "program.py", "--inputs", folder / "input.npz").returncode == 0
    assert chosen["pass"] in (folder / "report.md").read_text()
    shown = run_script(folder)
    assert shown.returncode == 1 and "before: right" in shown.stdout and "should be" in shown.stdout
    assert "import tircheck" not in (folder / "repro.py").read_text()

    # A file that is lost comes back, and one that was edited stays.
    (folder / "repro.py").unlink()
    (folder / "report.md").write_text("mine")
    assert tircheck(*arguments).returncode == 1
    assert (folder / "repro.py").exists() and (folder / "report.md").read_text() == "mine"
    baseline = json.loads((tmp_path / "baseline.json").read_text())
    assert tircheck(*arguments, "--baseline", tmp_path / "baseline.json").returncode == 0
    baseline["findings"] = [known for known in baseline["findings"] if known["pass"] != chosen["pass"]]
    (tmp_path / "fewer.json").write_bytes(
        b"\xef\xbb\xbf" + json.dumps(baseline, indent=1).replace("\n", "\r\n").encode()
    )
    assert tircheck(*arguments, "--baseline", tmp_path / "fewer.json").returncode == 1


def test_the_pipeline_is_tvms_own_and_a_corpus_is_mutated(tircheck, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "modulo.py").write_text(MODULO)
    out = tmp_path / "out"
    findings = tircheck.json(
        "fuzz", "--target", "tvm:pipeline", "--cases", 32, "--corpus", tmp_path / "corpus", "--out", out, *PYTHON
    )
    assert ("FlattenBuffer", ["division"]) in [(finding["pass"], finding["cause"]) for finding in findings]
    assert counts(out)["pairs"] > 100 and counts(out)["invalid"] <= 2


@pytest.mark.parametrize("target", ["tvm:pipeline", "tvm:FlattenBuffer", "tvm:backend:llvm"])
def test_reduce_finds_the_guilty_pass_and_keeps_little_else(tircheck, tmp_path, target):
    program = MODULO if "backend" not in target else MODULO.replace(MODULO.splitlines()[4], "        T.evaluate(0)")
    (tmp_path / "program.py").write_text(program)
    result = tircheck("reduce", tmp_path / "program.py", "--target", target, "--out", tmp_path / "out", *PYTHON)
    assert result.returncode == 1 and "refuted: FlattenBuffer changes" in result.stderr
    assert "%" in result.stdout and "C[" not in result.stdout and "float32" not in result.stdout
    if target == "tvm:pipeline":
        assert result.stderr.count("step: ") == 1
        assert run_script(tmp_path / "out").returncode == 1


def test_reduce_says_when_nothing_fails_and_runs_no_code_from_a_step(tircheck, tmp_path):
    (tmp_path / "program.py").write_text(MODULO)
    reduce = ("reduce", tmp_path / "program.py", "--target", "tvm:pipeline", *PYTHON, "--step")
    right = tircheck(*reduce, "tirx.transform.UnrollLoop()", "--config", '{"tirx.UnrollLoop": {"auto_max_step": 8}}')
    assert right.returncode == 0 and "nothing to reduce" in right.stderr
    refused = tircheck(*reduce, "tirx.transform.tvm.os.mkdir('made')", cwd=tmp_path)
    assert refused.returncode == 3 and "is not a call of a pass" in refused.stderr
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(("function", "kind"), [("crashes", "crash"), ("hangs", "hang"), ("raises", "crash")])
def test_a_crash_or_a_hang_is_a_finding_and_the_campaign_goes_on(tircheck, faulty, function, kind):
    arguments = ("--target", f"faulty:{function}", "--cases", 64, "--timeout", 0.4, "--out", "out", "-j", 1, "--json")
    result = tircheck("fuzz", *arguments, *PYTHON, cwd=faulty)
    findings = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == 1 and counts(faulty / "out")["cases"] == 64
    assert {(finding["class"], finding["pass"]) for finding in findings} == {(kind, function)}
    assert all("while" in finding["cause"] for finding in findings)
    if function == "crashes":
        assert run_script(faulty / findings[0]["folder"], cwd=faulty).returncode == -signal.SIGSEGV


def test_a_users_pass_is_judged_and_a_refusal_is_no_finding(tircheck, faulty):
    arguments = ("fuzz", "--cases", 20, "-j", 1, *PYTHON, "--target")
    tircheck(*arguments, "faulty:Simplify", "--out", "right", cwd=faulty)
    assert counts(faulty / "right")["judged"] >= 10
    result = tircheck(*arguments, "faulty:refuses", "--out", "refused", cwd=faulty)
    assert result.returncode == 3 and "not yet" in result.stdout and "Nothing was judged" in result.stdout


def test_ctrl_c_and_kill_lose_nothing(tircheck, tmp_path, undisturbed):
    first = start(tircheck, *OWN, "--out", tmp_path, "-j", 1, start_new_session=True)
    wait_for(lambda: has_begun(tmp_path))
    rival = tircheck("fuzz", "--out", tmp_path)
    assert rival.returncode == 2 and "another process" in rival.stderr
    os.killpg(first.pid, signal.SIGINT)
    assert "Interrupted" in first.communicate()[1] and first.returncode == 3
    assert 0 < counts(tmp_path)["cases"] < 4500
    size = (tmp_path / "campaign.db").stat().st_size
    second = start(tircheck, *OWN, "--out", tmp_path, "-j", 3, start_new_session=True)
    wait_for(lambda: (tmp_path / "campaign.db").stat().st_size > size)
    os.killpg(second.pid, signal.SIGKILL)
    second.communicate()
    assert tircheck("fuzz", "--out", tmp_path, "--cases", 4321).returncode == 0
    assert tircheck("fuzz", "--out", tmp_path, "--cases", 4500).returncode == 0
    assert state(tmp_path) == undisturbed


def test_a_full_disk_loses_nothing(tircheck, tmp_path, undisturbed):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    result = tircheck("fuzz", *OWN, "--out", tmp_path, preexec_fn=limit)
    assert result.returncode == 2 and "campaign.db" in result.stderr
    assert 0 < counts(tmp_path)["cases"] < 4500
    assert tircheck("fuzz", *OWN, "--out", tmp_path).returncode == 0
    assert state(tmp_path) == undisturbed


def test_dask_gives_the_same_campaign_though_a_worker_is_lost(tircheck, tmp_path, undisturbed):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
        running = start(tircheck, *OWN, "--out", tmp_path, "--scheduler", cluster.scheduler_address, *PYTHON)
        wait_for(lambda: has_begun(tmp_path))
        os.kill(victim, signal.SIGKILL)
        assert running.poll() is None
        assert running.communicate(timeout=120) and running.returncode == 0
    assert state(tmp_path) == undisturbed


def test_a_campaign_of_version_1_opens_whole(tircheck, root, tmp_path):
    stored = root / "tests" / "campaigns" / "1"
    with closing(sqlite3.connect(tmp_path / "campaign.db")) as database:
        database.executescript((stored / "campaign.sql").read_text())
    assert rows(tmp_path, "SELECT count(*) FROM suspects") == [(1,)]
    findings = tircheck.json("fuzz", "--out", tmp_path, "--cases", 0, "--baseline", stored / "baseline.json", *PYTHON)
    assert [(finding["pass"], finding["known"]) for finding in findings] == [("FlattenBuffer", True)]
    assert findings[0]["cases"] == 2 and rows(tmp_path, "SELECT count(*) FROM suspects") == [(0,)]
    assert len(list((tmp_path / findings[0]["folder"]).iterdir())) == 6


def test_what_does_not_fit_is_refused(tircheck, tmp_path):
    def error(*arguments):
        result = tircheck("fuzz", "--out", tmp_path / "out", "--cases", 1, "-j", 1, *arguments)
        assert result.returncode == 2
        return result.stderr

    assert "needs --target" in error()
    assert "expected builtin" in error("--target", "pipeline")
    assert "no pass or primitive Unrol" in error("--target", "tvm:Unrol", *PYTHON)
    assert "cannot import TVM" in error("--target", "tvm:pipeline", "--python", shutil.which("false"))
    assert "cannot load absent:f" in error("--target", "absent:f", *PYTHON)
    (tmp_path / "bad.py").write_text(MODULO.replace("range(4):", "range(4)"))
    assert "bad.py:6" in error("--target", "builtin", "--corpus", tmp_path)
    assert tircheck("fuzz", "--out", tmp_path / "out", "--cases", 1, "--target", "builtin").returncode != 2
    assert "has --seed 0" in error("--seed", 1)
    assert "has --target builtin" in error("--target", "tvm:pipeline")
    rows(tmp_path / "out", "PRAGMA user_version = 2")
    assert "has version 2" in error()
