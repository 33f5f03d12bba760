"""`--emit-smt` writes queries that stand by themselves."""

import pytest
import z3


@pytest.mark.parametrize(
    "command",
    [
        ["opt", "examples/tiled_matmul.py", "--pass", "LowerMatchBuffer"],
        ["remap", "--shape", "n, m", "--map", "lambda i, j: (i // 4 * m + j, i % 4 ^ j % 4)"],
        ["remap", "--shape", "n", "--map", "lambda i: i % 70001"],
    ],
)
def test_a_fresh_solver_gives_each_query_the_same_answer(tircheck, root, tmp_path, command):
    folder = tmp_path / "new" / "queries"
    assert tircheck(*command, "--emit-smt", folder, cwd=root).stdout == tircheck(*command, cwd=root).stdout
    assert list(folder.glob("unsat-*.smt2"))
    for path in folder.iterdir():
        solver = z3.Solver()
        solver.from_file(str(path))
        assert path.name.startswith(f"{solver.check()}-")


def test_a_folder_that_cannot_be_made_is_a_usage_error(tircheck, tmp_path):
    (tmp_path / "file").write_text("kept")
    result = tircheck("remap", "--shape", "n", "--map", "lambda i: i", "--emit-smt", tmp_path / "file")
    assert (result.returncode, result.stdout, (tmp_path / "file").read_text()) == (2, "", "kept")
