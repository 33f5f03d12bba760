"""Runs the commands that the manual shows, and follows its links.

Each `console` block runs in a fresh copy of `examples/`. A command must exit 0 unless its comment says otherwise. If
output is shown it must be what is printed, where `...` stands for any text.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
BLOCKS = [
    pytest.param(text, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, (kind, text) in enumerate(FENCE.findall(page.read_text()))
    if kind == "console"
]
# The commands of `sh` blocks, which build tircheck or need other machines. test_installation.py, test_backends.py and
# test_fuzz.py do the like.
ELSEWHERE = re.compile(r"make |pip |python -m build|cmake |dask |tircheck .*(--scheduler|cuda|bundle/)")


@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_does_what_it_shows(tircheck, tmp_path, block):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    folder = tmp_path
    path = [Path(shutil.which(tircheck.program)).parent, Path(sys.executable).parent, os.environ["PATH"]]
    # An installed package registers the plugin by itself.
    environment = os.environ | {"PATH": ":".join(map(str, path)), "PYTEST_PLUGINS": "tircheck.pytest_plugin"}
    commands = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)
    assert commands
    for command, shown in commands:
        if command.startswith("cd "):
            folder /= command[3:]
            continue
        result = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        status = re.search(r"# .*exits (\d)", command)
        assert result.returncode == (int(status[1]) if status else 0), f"{command}\n{result.stdout}"
        pattern = ".*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n|\.\.\.", shown)))
        assert not shown or re.fullmatch(pattern, result.stdout, re.S), f"{command}\n{result.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_command_escapes_the_test(page):
    text = page.read_text()
    assert not re.findall(r"^    (?:tircheck|pytest|make|pip|cmake) .*", FENCE.sub("", text), re.M)
    for kind, block in FENCE.findall(text):
        if kind == "sh":
            assert all(map(ELSEWHERE.match, block.splitlines())), block
        elif kind != "console":
            assert not re.findall(r"^(?:\$|tircheck|pytest) .*", block, re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", FENCE.sub("", page.read_text())):
        headings = re.findall(r"^#+ (.*)", (page.parent / (file or page.name)).read_text(), re.M)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
