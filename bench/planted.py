"""Plants one mistake at a time in the source of our passes, and times `fuzz --target builtin` until it finds that.

python bench/planted.py TIRCHECK
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import output_of

PASSES = Path(__file__).parents[1] / "passes"
# The pass, its file, what that says, and what it says instead.
MISTAKES = [
    ("LowerMatchBuffer", "buffer_math.cc", "ir::Sum(source[i].min, indices[i - dropped])", "indices[i - dropped]"),
    ("LowerMatchBuffer", "buffer_math.cc", "i < dropped ? source[i].min", "i < dropped ? source[0].min"),
    (
        "Specialize",
        "specialize.cc",
        "Fold(result)",
        "Fold(ir::IsComparison(result->kind) ? ir::Not(result) : result)",
    ),
    (
        "ComputeInline",
        "compute_inline.cc",
        "return ir::Substitute(store_.value, values);",
        "if (values.size() > 1) values.begin()->second = std::next(values.begin())->second;"
        "return ir::Substitute(store_.value, values);",
    ),
    ("CacheRead", "cache.cc", "(use == ir::AccessUse::kLoad || copy_out)", "use != ir::AccessUse::kAddress"),
    ("CacheRead", "cache.cc", "return MaySee(load, store, round_);", "return load.order < 0;"),
    ("CacheWrite", "cache.cc", "return IsCovered(load, stores, round_);", "return load.order >= 0;"),
    ("CacheWrite", "cache.cc", "fits ? *hull :", "fits ? ir::Range{zero, hull->extent} :"),
    (
        "TransformLayout",
        "transform_layout.cc",
        "image.push_back(Simplify(ir::Substitute(result, values)));",
        "image.insert(image.begin(), Simplify(ir::Substitute(result, values)));",
    ),
    ("CompactBuffer", "compact_buffer.cc", "shrinks ? ir::Combine(kSub, index, hull->min) : index", "index"),
    (
        "FlattenBuffer",
        "flatten_buffer.cc",
        "ir::Sum(widened(buffer.elem_offset), positions.back())",
        "positions.back()",
    ),
    ("LocalPad", "local_pad/local_pad.cc", "padding_.at(store.access.buffer))", "ir::Constant(store.value->type, 0))"),
]


def plant(program: Path, source: Path, text: str, folder: Path) -> Path:
    """The changed object comes before the library that has the right one, so the build tree is left alone."""
    commands = output_of("ninja", "-t", "commands", "tircheck", folder=program.parent).splitlines()
    # The files of a folder are compiled as one, which includes them.
    unit = next(program.parent.glob(f"CMakeFiles/tircheck_passes.dir/Unity/unity_{source.parent.name}_*.cxx"))
    assert str(source.resolve()) in unit.read_text()
    (folder / "changed.cc").write_text(text)
    (folder / "planted.cc").write_text(unit.read_text().replace(str(source.resolve()), str(folder / "changed.cc")))
    words = next(command for command in commands if command.endswith(str(unit))).split()
    compiler = [word for word in words[: words.index("-MD")] if word != "-Werror"]
    output_of(*compiler, "-c", folder / "planted.cc", "-o", folder / "planted.o", folder=program.parent)
    link = [word for word in commands[-1].split() if word not in (":", "&&")]
    link[link.index("-o") + 1] = str(folder / "tircheck")
    output_of(link[0], folder / "planted.o", *link[1:], folder=program.parent)
    return folder / "tircheck"


def seconds_to_find(program: Path, name: str, folder: Path) -> float | None:
    command: list[str | Path] = [
        program,
        "fuzz",
        "--target",
        "builtin",
        "--time",
        "1m",
        "-j",
        "1",
        "--out",
        folder / "out",
    ]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as campaign:
        is_found = any(f"refuted: {name} " in line for line in campaign.stderr or [])
        campaign.terminate()
    return time.perf_counter() - start if is_found else None


if __name__ == "__main__":
    for name, file, right, wrong in MISTAKES:
        text = (PASSES / file).read_text()
        assert right in text, f"{file} no longer says {right}"
        with tempfile.TemporaryDirectory() as work:
            planted = plant(Path(sys.argv[1]).resolve(), PASSES / file, text.replace(right, wrong), Path(work))
            seconds = seconds_to_find(planted, name, Path(work))
        print(f"{name}, with `{wrong[:50]}`: {'missed' if seconds is None else f'{seconds:.1f} s'}", flush=True)
