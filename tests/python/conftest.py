"""The tests use the program that TIRCHECK names and the Python package beside it, or else the installed ones."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests" / "corpus"))
if "TIRCHECK" in os.environ:
    PACKAGE = str(Path(os.environ["TIRCHECK"]).parent / "python")
    sys.path.insert(0, PACKAGE)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PACKAGE, os.environ.get("PYTHONPATH")]))


class Tircheck:
    program = os.environ.get("TIRCHECK", "tircheck")

    def __call__(self, *arguments, **options):
        command = [self.program, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)

    def json(self, *arguments):
        return [json.loads(line) for line in self(*arguments, "--json").stdout.splitlines()]

    def pairs(self, folder, pairs, *arguments):
        listing = folder / "listed.jsonl"
        listing.write_text("".join(json.dumps(pair, default=str) + "\n" for pair in pairs))
        records = self.json("check", "--pairs", listing, *arguments)
        assert len(records) == len(pairs)
        return records

    def against_tvm(self, corpus, folder):
        """Judges what TVM's FlattenBuffer and LowerMatchBuffer made against what ours make of the same programs."""
        out, pairs = corpus
        rivals = []
        for pair in pairs:
            if pair["pass"] in ("FlattenBuffer", "LowerMatchBuffer"):
                ours = folder / f"ours{len(rivals)}.py"
                ours.write_text(self("opt", out / pair["before"], "--pass", pair["pass"]).stdout)
                rivals.append({"pass": pair["pass"], "before": ours, "after": out / pair["after"]})
        return self.pairs(folder, rivals)

    def run(self, program, arrays, folder, *options):
        import numpy as np

        np.savez(folder / "in.npz", **arrays)
        result = self("run", program, "--inputs", folder / "in.npz", "--outputs", folder / "out.npz", *options)
        assert result.returncode == 0, result.stdout + result.stderr
        with np.load(folder / "out.npz") as saved:
            return {name: saved[name].view(arrays[name].dtype) for name in saved}


@pytest.fixture(scope="session")
def tircheck():
    return Tircheck()


@pytest.fixture(scope="session")
def root():
    return ROOT


def recorded(prefix, tmp_path_factory):
    """The folder into which TVM has recorded some workloads, and their pairs."""
    import record
    from workloads import WORKLOADS

    out = tmp_path_factory.mktemp("corpus")
    names = [name for name in WORKLOADS if name.startswith(prefix)]
    return out, [pair for name in names for pair in record.record(name, WORKLOADS[name](), out)]


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return recorded("cpu_", tmp_path_factory)


@pytest.fixture(scope="session")
def gpu_corpus(tmp_path_factory):
    return recorded("gpu_", tmp_path_factory)
