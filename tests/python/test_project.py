"""The project's own rules: which folder may include which, and what `pip install` gives."""

import os
import re
import subprocess
import sys

# A folder may include only folders on later rows.
ROWS = [["cli"], ["report"], ["verifier"], ["interpreter", "passes"], ["smt"], ["ir"]]


def includes(root, folder):
    for path in (root / folder).rglob("*"):
        if path.suffix in (".h", ".cc"):
            yield from re.findall(r'#include ["<]([^/">]+)', path.read_text())


def test_folders_include_only_those_below(root):
    folders = {folder for row in ROWS for folder in row}
    for number, row in enumerate(ROWS):
        below = {folder for later in ROWS[number + 1 :] for folder in later}
        for folder in row:
            included = set(includes(root, folder))
            assert included & folders <= below | {folder}
            assert ("z3++.h" in included) == (folder == "smt")
    assert "passes" not in set(includes(root, "verifier"))


def test_the_docs_list_every_builtin(root):
    registry = re.findall(r'^ +(?:Math\(|Action\(|\{)k\w+, "([\w.]+)"', (root / "ir" / "builtin.cc").read_text(), re.M)
    documented = set(re.findall(r"`([\w.]+)`", (root / "docs" / "builtins.md").read_text()))
    assert len(registry) > 110
    assert set(registry) <= documented


def test_pip_installs_a_program_that_needs_nothing_else(root, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    subprocess.run([tmp_path / "env" / "bin" / "pip", "install", "--quiet", root], check=True)
    command = ["tircheck", "opt", root / "examples" / "tiled_matmul.py", "--pass", "LowerMatchBuffer"]
    environment = os.environ | {"PATH": str(tmp_path / "env" / "bin")}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert result.stderr.startswith("proved")
