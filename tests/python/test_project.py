"""Which folder may include which."""

import re

# A folder may include only folders on later rows.
ROWS = [
    ["cli", "python"],
    ["gate", "fuzz", "backends", "tuning"],
    ["report", "opt", "worker"],
    ["verifier"],
    ["interpreter", "passes"],
    ["smt"],
    ["ir"],
]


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
