"""Each way of installing gives a program and a package that work outside the checkout."""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

ALONE = """
import importlib.metadata, sys, tircheck
(plugin,) = importlib.metadata.entry_points(group="pytest11")
print(tircheck.check(*sys.argv[1:]).verdict, plugin.value, importlib.metadata.requires("tircheck"))
"""
# What every Linux has.
SYSTEM = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "libz.so.1", "ld-linux-x86-64.so.2"}


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def pip_that_builds(root, python, *arguments):
    """The compiler's cache knows a file by its path from the build folder, so that lies where the usual one does."""
    (root / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root / "build") as scratch:
        # `c++` is the name that CMake chooses by itself.
        environment = {"CXX": "c++"} | dict(os.environ) | {"TMPDIR": scratch, "PYTHONPATH": ""}
        command = [
            python,
            "-m",
            "pip",
            *arguments,
            "--quiet",
            "--no-cache-dir",
            "--config-settings=build-dir=build/dev",
        ]
        subprocess.run(command, env=environment, check=True)


@pytest.fixture(scope="module")
def sdist(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    output_of(sys.executable, "-m", "build", "--sdist", "--outdir", folder, root)
    return next(folder.glob("*.tar.gz"))


@pytest.fixture(scope="module")
def wheel(root, sdist):
    pip_that_builds(root, sys.executable, "wheel", "--wheel-dir", sdist.parent, sdist)
    return next(sdist.parent.glob("*.whl"))


def install(way, request, root, folder):
    """Returns the folder of a fresh environment's programs."""
    output_of(sys.executable, "-m", "venv", folder / "env")
    python = folder / "env" / "bin" / "python"
    if way == "wheel":
        output_of(python, "-I", "-m", "pip", "install", "--no-index", request.getfixturevalue("wheel"))
    else:
        pip_that_builds(root, python, "install", f"git+file://{root}" if way == "git" else request.getfixturevalue(way))
    return python.parent


@pytest.mark.parametrize("way", ["wheel", *(pytest.param(way, marks=pytest.mark.slow) for way in ("sdist", "git"))])
def test_it_works_alone_and_beside_tvm(way, request, root, tmp_path):
    programs = install(way, request, root, tmp_path)
    outside = {"cwd": tmp_path, "env": os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": ""}}
    for binary in programs / "tircheck", *programs.parent.rglob("_native*.so"):
        assert set(re.findall(r"NEEDED +(\S+)", output_of("objdump", "-p", binary))) <= SYSTEM
    assert "method: z3" in output_of(
        "tircheck", "remap", "--shape", "n", "--map", "lambda i: (i // 4, i % 4)", **outside
    )
    # Only Z3 finds the one input on which these differ.
    (tmp_path / "a.py").write_text("@T.prim_func\ndef main(x: T.uint32, B: T.Buffer((1,), 'int32')):\n    B[0] = 0\n")
    (tmp_path / "b.py").write_text(
        (tmp_path / "a.py").read_text().replace("= 0", "= T.Select(x * 77 == 123456789, 1, 0)")
    )
    assert output_of("python", "-c", ALONE, "a.py", "b.py", **outside) == "refuted tircheck.pytest_plugin None\n"
    (next(programs.parent.glob("lib/*/site-packages")) / "tvm.pth").write_text(sysconfig.get_path("purelib"))
    gated = ["python", "-B", "-m", "pytest", "-p", "no:cacheprovider", "--tircheck", root / "examples" / "new_pass"]
    result = subprocess.run(gated, capture_output=True, text=True, check=False, **outside)
    assert result.returncode == 1 and "refuted: DivisionToShift changes B[1]" in result.stdout


@pytest.mark.slow
def test_the_wheel_runs_on_a_processor_without_avx(request, root, tmp_path):
    program = install("wheel", request, root, tmp_path) / "tircheck"
    command = [program, "check", "--pairs", root / "tests" / "wrong" / "serial.jsonl"]
    here, there = (
        subprocess.run([*way, *command], capture_output=True, text=True, check=False)
        for way in ([], ["qemu-x86_64", "-cpu", "qemu64"])
    )
    assert (there.returncode, there.stdout) == (1, here.stdout)


@pytest.mark.skipif("TIRCHECK" not in os.environ, reason="it installs the build tree that TIRCHECK is in")
def test_a_cmake_project_uses_the_installed_matcher(root, tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    for command in (
        ["cmake", "--install", Path(os.environ["TIRCHECK"]).parent, "--prefix", prefix],
        ["cmake", "-S", root / "examples" / "gtest", "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["cmake", "--build", build],
    ):
        subprocess.run(command, check=True)
    remap = [prefix / "bin" / "tircheck", "remap", "--shape", "n", "--map", "lambda i: (i // 4, i % 4)"]
    assert "method: z3" in output_of(*remap)
    assert "[  PASSED  ] 2 tests." in subprocess.check_output([build / "pass_test"], text=True)
