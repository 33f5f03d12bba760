"""Runs the script of every finding of some campaigns, and prints the lists in docs/bugs-found.md.

python bench/bugs_found.py TIRCHECK CAMPAIGN...
"""

import contextlib
import json
import multiprocessing
import os
import re
import runpy
import statistics
import subprocess
import sys
import textwrap
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

Finding = dict[str, Any]


def run_script(folder: Path) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)
    with contextlib.suppress(Exception):
        runpy.run_path(str(folder / "repro.py"), run_name="__main__")


def is_shown(finding: Finding) -> bool:
    """Wrong code that crashes or hangs is shown as well."""
    child = multiprocessing.get_context("fork").Process(target=run_script, args=(Path(finding["folder"]),))
    child.start()
    child.join(10)
    child.kill()
    child.join()
    return child.exitcode != 0


def findings_of(program: str, campaign: str) -> list[Finding]:
    command = [program, "fuzz", "--out", campaign, "--cases", "0", "--json", "--python", sys.executable]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    return [json.loads(line) for line in lines]


def reproducer_of(finding: Finding) -> str:
    folder = Path(finding["folder"])
    report = (folder / "report.md").read_text()
    function = textwrap.dedent((folder / "program.py").read_text().partition("class Module:\n")[2])
    steps = report.partition("## The steps\n\n````python\n")[2].partition("````")[0].splitlines()
    notes = [f"step: {step}" for step in steps] + [f"config: {text}" for text in re.findall("config `(.*)`", report)]
    return function + "".join(f"# {note}\n" for note in notes)


def describe(findings: list[Finding]) -> None:
    print("| Pass or primitive | Findings, by kind |\n|---|---|")
    passes = [(name, list(group)) for name, group in groupby(findings, lambda finding: finding["pass"])]
    for name, group in passes:
        kinds = Counter("hang" if finding["class"] == "hang" else finding["kind"] for finding in group)
        print(f"| [{name}](#{name.lower()}) | {', '.join(f'{n} {kind}' for kind, n in kinds.most_common())} |")
    for name, group in passes:
        print(f"\n## {name}")
        for _, alike in groupby(group, lambda finding: finding["class"]):
            best = min(alike, key=lambda f: (not f["is_shown"], f["kind"] != "value", len(reproducer_of(f))))
            witness = best["witness"] or {}
            values = (
                f": it should be {witness['before_value']}, and is {witness['after_value']}"
                if witness.get("before_value")
                else ""
            )
            print(f"\nIt {best['reason']}{values}.{'' if best['is_shown'] else ' Confirmed by reading.'}\n")
            print(f"```python\n{reproducer_of(best)}```")


if __name__ == "__main__":
    import tvm.script  # type: ignore[import-untyped]  # noqa: F401 (each fork then has it)

    found = [finding for campaign in sys.argv[2:] for finding in findings_of(sys.argv[1], campaign)]
    found.sort(key=lambda finding: (finding["pass"], finding["class"] != "wrong-code", finding["class"]))
    for each in found:
        each["is_shown"] = is_shown(each)
    describe(found)
    guilty = {finding["pass"] for finding in found if finding["class"] == "wrong-code"}
    print(
        f"{len(found)} findings; {len(guilty)} passes give wrong code; "
        f"median {statistics.median(f['lines'] for f in found)} lines, reduced in "
        f"{statistics.median(f['seconds_to_reduce'] for f in found):.1f} s. To be read:",
        *(f["folder"] for f in found if not f["is_shown"]),
        sep="\n",
        file=sys.stderr,
    )
