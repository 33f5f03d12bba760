"""What a failure looks like: in a terminal, in JUnit's XML, in a browser, and under `--trace` and `--witness`."""

import json
import os
import pty
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

HOSTILE = '</pre><script>alert(1)</script><img src=x onerror="a&b">]]>\'; DROP TABLE findings; --$(touch hit)\x1b[2J'


class Page(HTMLParser):
    """The document as Chromium has parsed it: each element's tag, attributes and text."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.open = [], []
        browser = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]
        command = [*browser, f"--user-data-dir={path.parent / 'profile'}", "--dump-dom", path.as_uri()]
        self.feed(subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout)

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, "text": "", **dict(attrs)})
        if tag not in ("meta", "col", "img"):
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag):
        self.open.pop()

    def handle_data(self, data):
        for element in self.open:
            element["text"] += data

    def texts(self, tag, style=None):
        return [e["text"].strip() for e in self.elements if e["tag"] == tag and style in (None, e.get("class"))]

    def is_inert(self):
        links = [e["href"] for e in self.elements if "href" in e]
        targets = {"#" + e["id"] for e in self.elements if "id" in e}
        return set(links) <= targets and not any(e["tag"] in ("script", "img") or "src" in e for e in self.elements)


def cases_of(path):
    """Each case's class and outcome. The counts must agree with them."""
    suite = ElementTree.parse(path).getroot()[0]
    cases = [(case.get("classname"), case[0].tag) for case in suite]
    counts = [sum(tag == wanted for _, tag in cases) for wanted in ("failure", "error", "skipped")]
    assert [int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")] == [len(cases), *counts]
    return cases


@pytest.fixture
def stages(root):
    return [root / "examples" / "two_stages" / name for name in ("before.py", "after.py")]


def write_pair(folder, signature, before, after):
    for name, body in ("before.py", before), ("after.py", after):
        lines = "".join(f"    {line}\n" for line in body.strip().splitlines())
        (folder / name).write_text(f"@T.prim_func\ndef main({signature}):\n{lines}")
    return folder / "before.py", folder / "after.py"


def test_the_page_of_a_pipeline(tircheck, stages, tmp_path):
    text = stages[0].read_text()
    (tmp_path / "00-input.py").write_text(text)
    (tmp_path / "01-Commute.py").write_text(text.replace("2 * X[i, j] + 1", "1 + X[i, j] * 2"))
    (tmp_path / "02-Break.py").write_text(text.replace("range(4)", "range(3)"))
    (tmp_path / "03-Garble.py").write_text("def f(:")
    result = tircheck("check", tmp_path, "--html", tmp_path / "out" / "page.html", "--junit", tmp_path / "junit.xml")
    assert result.returncode == 1
    assert cases_of(tmp_path / "junit.xml") == [("Commute", "system-out"), ("Break", "failure"), ("Garble", "error")]
    page = Page(tmp_path / "out" / "page.html")
    assert page.is_inert() and "first guilty pass: Break" in page.texts("pre")[0]
    assert [page.texts("td", name) for name in ("proved", "refuted", "unreadable")] == [
        ["proved"],
        ["refuted"],
        ["unreadable"],
    ]
    assert sum(text.endswith(" ms") for text in page.texts("td", "number")) == 3
    assert page.texts("td", "guilty") == ["Z[i] = Z[i] + Y[i, j]"]
    assert "for i in range(3):" in page.texts("td", "come") and "1 + X[i, j] * 2" in page.texts("details")[0]
    assert [e.get("class") for e in page.elements if e["tag"] == "rect"] == [None, None, None, "x"]


def test_the_page_of_a_race(tircheck, root, tmp_path):
    pair = [root / "examples" / "missing_barrier" / name for name in ("before.py", "after.py")]
    tircheck("check", *pair, "--pass", "ThreadSync", "--html", tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert page.texts("td", "guilty") == ["S[tx] = 0", "S[63 - tx] = A[tx]"]
    assert [e.get("class") for e in page.elements if e["tag"] == "rect"] == ["b", *[None] * 62, "a"]


def test_a_large_buffer_is_drawn_coarsely(tircheck, tmp_path):
    loop = "for i, j in T.grid(960, 1280):\n    B[i, j] = "
    pair = write_pair(
        tmp_path, "B: T.Buffer((960, 1280), 'int32')", loop + "0", loop + "T.Select(i >= 480 and j >= 20, 1, 0)"
    )
    picture = tircheck.json("check", *pair)[0]["witness"]["picture"]
    assert picture["rows"] == ["." * 64] * 24 + ["." + "x" * 63] * 24 and "20 by 20" in picture["caption"]


def test_a_guilty_line_deep_in_a_long_program_is_shown(tircheck, tmp_path):
    body = "".join(f"B[{i}] = {i}\n" for i in range(6000))
    pair = write_pair(tmp_path, "B: T.Buffer((6000,), 'int32')", body, body.replace("= 5000", "= -1"))
    tircheck("check", *pair, "--html", tmp_path / "page.html")
    assert Page(tmp_path / "page.html").texts("td", "guilty") == ["B[5000] = 5000", "B[5000] = -1"]


def test_the_page_of_a_layout(tircheck, tmp_path):
    remap = ["remap", "--html", tmp_path / "page.html", "--junit", tmp_path / "junit.xml", "--shape"]
    assert tircheck(*remap, "2,n", "--map", "lambda i, j: (j // 8, i, j % 8)").returncode == 0
    page = Page(tmp_path / "page.html")
    assert "[1, 1, 2] holds [1, 10]" in page.texts("rect", "element") and len(page.texts("rect", "padding")) == 10
    assert tircheck(*remap, "4000,4000", "--map", "lambda i, j: (i * 3999 + j,)").returncode == 1
    assert "[3999] holds [1, 0] and [0, 3999]" in Page(tmp_path / "page.html").texts("rect", "x")
    assert cases_of(tmp_path / "junit.xml") == [("tircheck", "failure")]


@pytest.mark.skipif("TIRCHECK_SANITIZED" in os.environ, reason="it needs the package")
def test_the_reports_of_a_gate(tircheck, root, tmp_path):
    environment = os.environ | {"PYTHONPATH": f"{root / 'tests' / 'python'}:{os.environ.get('PYTHONPATH', '')}"}
    script = [sys.executable, "-c", "import os; os.chdir('/'); from programs import *; unroll(right); unroll(wrong)"]

    def gate(*options):
        reports = ["--html", "page.html", "--junit", "junit.xml"]
        tircheck("gate", *reports, *options, "--", *script, cwd=tmp_path, env=environment)
        return [outcome for _, outcome in cases_of(tmp_path / "junit.xml")]

    assert gate("--require-pass", "Absent") == ["system-out", "failure", "error"]
    page = Page(tmp_path / "page.html")
    assert page.is_inert() and page.texts("td", "guilty") == ["B[1] = A[1]"] and "programs.py:" in page.texts("pre")[1]
    with np.load(next((tmp_path / "tircheck-failures").glob("*/input.npz"))) as saved:
        assert set(saved) == {"A", "B"}
    assert gate("--baseline", "known.json", "--update-baseline") == ["system-out", "skipped"]


def test_the_page_of_a_stored_campaign(tircheck, root, tmp_path):
    (tmp_path / "campaign").mkdir()
    with closing(sqlite3.connect(tmp_path / "campaign" / "campaign.db")) as database:
        database.executescript((root / "tests" / "campaigns" / "1" / "campaign.sql").read_text())
    reports = ["--html", tmp_path / "page.html", "--junit", tmp_path / "junit.xml"]
    findings = tircheck.json("fuzz", "--out", tmp_path / "campaign", "--cases", 0, "--python", sys.executable, *reports)
    assert findings and cases_of(tmp_path / "junit.xml")[:-1] == [(finding["pass"], "failure") for finding in findings]
    page = Page(tmp_path / "page.html")
    assert page.is_inert() and page.texts("td", "guilty")


def test_names_stay_text(tircheck, root, tmp_path):
    folder = root / "tests" / "wrong" / "flatten-reversed-modulo"
    name = HOSTILE.replace("/", "")
    for side in "before", "after":
        text = (folder / f"{side}.json").read_text()
        for old in '"B"', '"make.py"':
            text = text.replace(old, json.dumps(HOSTILE)[:-1] + 'BYTES"')
        (tmp_path / f"{side}{name}").write_bytes(text.encode().replace(b"BYTES", b"\xff\xc3"))
    command = [tircheck.program, "check", f"before{name}", f"after{name}", "--pass", HOSTILE]
    result = subprocess.run(
        [*command, "--html", "p.html", "--junit", "j.xml"], cwd=tmp_path, capture_output=True, check=False
    )
    assert result.returncode == 1 and b"\x1b" not in result.stdout
    assert cases_of(tmp_path / "j.xml") == [(HOSTILE.replace("\x1b", "?"), "failure")]
    page = Page(tmp_path / "p.html")
    assert page.is_inert() and "<script>alert(1)" in page.texts("td", "guilty")[0]
    replay = re.search(r"replay: (.*)", result.stdout.decode(errors="replace"))[1]
    assert shlex.split(replay)[2:6] == [word.replace("\x1b", "?") for word in command[2:]]


def test_a_report_never_replaces_a_program(tircheck, stages, tmp_path):
    program = shutil.copy(stages[1], tmp_path)
    assert tircheck("check", stages[0], program, "--html", program).returncode == 2
    assert (tmp_path / "after.py").read_text() == stages[1].read_text()


def on_a_terminal(command, **environment):
    ours, theirs = pty.openpty()
    variables = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run(command, stdout=theirs, stderr=theirs, env=variables | {"TERM": "xterm"} | environment, check=False)
    os.close(theirs)
    shown = b""
    # A terminal hands its text over in pieces, and ends with an error.
    with suppress(OSError):
        while piece := os.read(ours, 1 << 16):
            shown += piece
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_colour(tircheck, stages):
    command = [tircheck.program, "check", *stages]
    assert on_a_terminal(command).startswith("\x1b[1;31mrefuted\x1b[0m: ")
    for plain in (
        on_a_terminal(command, NO_COLOR="1"),
        on_a_terminal(command, TERM="dumb"),
        tircheck(*command[1:]).stdout,
    ):
        assert plain.startswith("refuted: ") and "\x1b" not in plain


def test_a_terminal_gets_progress(tircheck, stages, tmp_path):
    # A program that is slow to arrive takes the same time on every machine.
    script = '"$0" check "$1" <(sleep 2; cat "$1")'
    shown = on_a_terminal(["bash", "-c", script, tircheck.program, stages[0]], NO_COLOR="1")
    assert "1 s: judging" in shown and shown.split("\x1b[K")[1:] and "\r\x1b[Kproved: " in shown


SIGNATURE = "A: T.Buffer((8,), 'float32'), Z: T.Buffer((8,), 'float32')"
CHAIN = """
X = T.alloc_buffer((8,))
Y = T.alloc_buffer((8,))
for i in range(8):
    X[i] = A[i] * 2
for i in range(8):
    Y[i] = X[i] + 1
for i in range(8):
    Z[i] = Y[i] * 3
"""
CACHED = "C = T.alloc_buffer((8,))\nfor i in range(8):\n    C[i] = Y[i]\nfor i in range(8):\n    Z[i] = C[i] * 3"


@pytest.mark.parametrize(
    ("edits", "buffer"),
    [
        ({"A[i] * 2": "A[i] * 4"}, "X"),
        ({"X[i] + 1": "X[i] + 2"}, "Y"),
        ({"Y[i] * 3": "Y[i] * 4"}, None),
        # The buffer is right, and the wrong cell of it is read.
        ({"X[i] + 1": "X[7 - i] + 1"}, "Y"),
        # A buffer that is rightly laid out anew is not at fault.
        ({"X[i] =": "X[7 - i] =", "X[i] + 1": "X[7 - i] + 2"}, "Y"),
        ({"A[i] * 2": "A[i] * 4", "for i in range(8):\n    Z[i] = Y[i] * 3": CACHED}, "X"),
        ({"A[i] * 2": "A[i] * 4", "Y[i] * 3": "(X[i] + 1) * 3"}, None),
    ],
)
def test_a_failure_names_the_first_buffer_that_differs(tircheck, tmp_path, edits, buffer):
    after = CHAIN
    for old, new in edits.items():
        after = after.replace(old, new)
    origin = tircheck.json("check", *write_pair(tmp_path, SIGNATURE, CHAIN, after))[0]["witness"]["origin"]
    assert (origin and origin["buffer"]) == buffer
    assert not origin or origin["after"]["statement"].startswith(buffer)


def test_a_witness_is_saved_whole(tircheck, tmp_path):
    signature = "A: T.Buffer((n, 300), 'float16'), k: T.int32, Z: T.Buffer((n, 300), 'float16')".replace("n", "'n'", 1)
    loops = "Y = T.alloc_buffer((n, 300), 'float16')\nfor i, j in T.grid(n, 300):\n    Y[i, j] = A[i, j] * A[i, j]\n"
    pair = write_pair(tmp_path, signature, loops + "    Z[i, j] = Y[i, j]", loops + "    Z[i, j] = Y[i, T.min(j, 298)]")
    assert tircheck("check", *pair, "--witness", tmp_path / "w").returncode == 1
    given, before, after = (dict(np.load(tmp_path / "w" / f"{name}.npz")) for name in ("input", "before", "after"))
    assert set(given) == {"A", "k", "n", "Z"} and (before["Y"] == given["A"] ** 2).all()
    assert np.argwhere(before["Z"] != after["Z"]).tolist() == [[0, 299]]
    assert tircheck("check", *pair, "--inputs", tmp_path / "w" / "input.npz").returncode == 1


def test_a_trace_lists_the_stores_to_a_cell(tircheck, stages, tmp_path):
    def trace(cell, *programs):
        return tircheck.json("run" if len(programs) == 1 else "check", *programs, "--trace", cell)[0]["trace"]

    sums = trace("Z[2]", *stages)
    assert [sums[side]["count"] for side in ("before", "after")] == [7, 7]
    assert [int(store["story"].split()[-1]) for store in sums["before"]["stores"]] == [0, 27, 56, 87, 120, 155, 192]
    flat = tmp_path / "flat.py"
    flat.write_text(tircheck("opt", stages[0], "--pass", "FlattenBuffer").stdout)
    inner = trace("Y[1, 2]", stages[0], flat)
    assert inner["inputs"] and inner["before"]["count"] == inner["after"]["count"] == 1
    assert inner["after"]["stores"][0]["story"].startswith("i = 1, j = 2 ")
    assert trace("Y[5]", stages[1])["before"]["count"] == 4
    assert "Y has no such cell" in trace("Y[1, 2]", *stages)["obstacle"]
    assert "shape (4)" in trace("Z[4]", *stages)["obstacle"]
    assert "the buffers are X, Y, Z" in trace("Q[0]", *stages)["obstacle"]
    assert tircheck("check", *stages, "--trace", "Z[i]").returncode == 2


def test_a_long_trace_keeps_its_last_store(tircheck, tmp_path):
    body = "Z[0] = 0\nfor i in range(1000):\n    Z[0] = Z[0] + 1"
    program, _ = write_pair(tmp_path, "Z: T.Buffer((1,), 'int32')", body, body)
    shown = tircheck("run", program, "--trace", "Z[0]").stdout
    assert "makes 1001 stores" in shown and "801 more" in shown and shown.endswith("stores 1000\n")
