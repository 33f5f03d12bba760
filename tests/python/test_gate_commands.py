"""`tircheck gate` and `pytest --tircheck`."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(HERE / "programs.py", tmp_path)


def python(code):
    return "--", sys.executable, "-c", code


def test_a_script_fails_until_its_refutation_is_in_the_baseline(tircheck):
    script = python("from programs import *; unroll(wrong); unroll(right); print('done')")
    result = tircheck("gate", *script)
    assert (result.returncode, result.stdout) == (1, "done\n")
    assert re.search(r"^tirx.UnrollLoop +1 +\. +1 +\. +\.$", result.stderr, re.M)
    assert tircheck("gate", "--baseline", "known.json", "--update-baseline", *script).returncode == 0
    result = tircheck("gate", "--baseline", "known.json", "--require-pass", "UnrollLoop", *script)
    assert result.returncode == 0 and "1 refutation known" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (python("pass"), 3, "it checked nothing"),
        (python("raise SystemExit(7)"), 7, "the command failed"),
        (("--baseline", "new.json", "--update-baseline", *python("exit(7)")), 7, "new.json was left as it is"),
        (("--", "./absent"), 2, "cannot run ./absent"),
        (("--baseline", "absent.json", *python("pass")), 2, "absent.json: No such file"),
        (("--update-baseline", *python("pass")), 2, "name the baseline"),
        ((), 2, "command is required"),
    ],
)
def test_other_failures(tircheck, arguments, status, message):
    result = tircheck("gate", *arguments)
    assert result.returncode == status and message in result.stderr


def test_the_script_keeps_its_own_start_up(tircheck, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "sitecustomize.py").write_text("print('mine')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "own")}
    code = "import sys; print(sys.path, 'tvm' in sys.modules)"
    outside = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert outside.startswith("mine")
    assert tircheck("gate", *python(code), env=environment).stdout == outside


def run_pytest(*arguments):
    plugin = [] if entry_points(group="pytest11", name="tircheck") else ["-p", "tircheck.pytest_plugin"]
    command = [sys.executable, "-m", "pytest", "-q", "-rf", *plugin, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


SUITE = """
import pytest
from programs import *

@pytest.fixture
def unrolled(): return unroll(wrong)

def test_right(): unroll(right)
def test_wrong(): unroll(wrong)
def test_fixture(unrolled): pass
@pytest.mark.tircheck_exempt
def test_exempt(): unroll(wrong)
def test_swallows():
    with pytest.raises(Exception):
        unroll(wrong) + 1
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_pytest_fails_the_tests_that_apply_a_wrong_pass(tmp_path, workers):
    (tmp_path / "test_suite.py").write_text(SUITE)
    result = run_pytest("--tircheck", "-n", workers)
    failed = {"test_wrong", "test_fixture", "test_swallows"}
    assert result.returncode == 1
    assert set(re.findall(r"^FAILED test_suite.py::(\w+)", result.stdout, re.M)) == failed
    assert set(re.findall(r"test: test_suite.py::(\w+)", result.stdout)) == failed
    assert "2 pairs: 1 proved, 1 refuted" in result.stdout


def test_pytest_fails_if_nothing_was_checked(tmp_path):
    (tmp_path / "test_suite.py").write_text("def test_sum(): assert 1 + 1 == 2")
    assert run_pytest().returncode == 0
    result = run_pytest("--tircheck")
    assert result.returncode == 1 and "it checked nothing" in result.stdout
    assert "--tircheck-strict needs --tircheck" in run_pytest("--tircheck-strict").stderr


def test_the_guide_s_pass_is_refuted_and_then_proved(root, tmp_path):
    shutil.copytree(root / "examples" / "new_pass", tmp_path, dirs_exist_ok=True)
    result = run_pytest("--tircheck")
    assert result.returncode == 1 and "refuted: DivisionToShift changes B[" in result.stdout
    source = tmp_path / "division_to_shift.py"
    source.write_text(source.read_text().replace(", (tirx.Div, to_shift)", ""))
    result = run_pytest("--tircheck", "--tircheck-require-pass", "DivisionToShift")
    assert result.returncode == 0 and re.search(r"^DivisionToShift +1( +\.){4}$", result.stdout, re.M)
