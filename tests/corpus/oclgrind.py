"""Compares our races with Oclgrind's, on kernels that TVM has generated as OpenCL.

    python oclgrind.py barriers FOLDER TIRCHECK [WORKLOAD...]
    python oclgrind.py matmul FOLDER SIZE

`barriers` takes each kernel that has barriers, as it is and then without each one in turn, and prints a JSON line that
says what each tool found. Both get the same lowered kernel, launch and inputs. `matmul` only writes the textbook tiled
matmul, as kernel.sim for Oclgrind and as kernel.py and inputs.npz for us.
"""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tvm
import tvm_ffi
from tvm import tirx
from workloads import GPU, WORKLOADS, by_hand, matmul, stage_matmul

OPENCL = {"kind": "opencl", "max_num_threads": 1024, "max_threads_per_block": 1024}
C_TYPES = {"float16": "float", "float32": "float", "int32": "int", "uint32": "uint", "int64": "long"}


@dataclass
class Launch:
    name: str
    kernel: tirx.PrimFunc
    arguments: dict[str, np.ndarray]
    extents: dict[str, int]


def nodes(body, kind):
    found = []
    tvm_ffi.structural_walk(body, (kind, found.append))
    return found


def is_call(expr, op):
    return isinstance(expr, tvm.ir.Call) and getattr(expr.op, "name", "") == op


def launches(work):
    """Those of the kernels that have barriers."""
    target, stages = tvm.target.Target(OPENCL), {}

    @tvm.instrument.pass_instrument
    class Keep:
        def run_after_pass(self, mod, info):
            stages[str(info.name).split(".")[-1]] = mod.clone()

    with tvm.transform.PassContext(opt_level=3, instruments=[Keep()]):
        tirx.build(work.scheduled, target)
    host, kernels = stages["SplitHostDevice"]["main"], {}
    for var, function in stages["LowerIntrin"].functions.items():
        kernels[var.name_hint] = function
    values, rng = dict(work.sizes), np.random.default_rng(0)

    def evaluate(expr):
        text = str(expr).splitlines()[-1].replace("T.int64", "int")
        return eval(re.sub(r'T\.Cast\("\w+", ', "int(", text), {}, values)

    for bind in nodes(host.body, tirx.Bind):
        if "T." not in str(bind.value).splitlines()[-1].replace("T.int64", ""):
            values[bind.var.name] = evaluate(bind.value)
    for call in nodes(host.body, tvm.ir.Call):
        if not is_call(call, "tirx.call_ffi_kernel") or not barriers(kernel := kernels[call.args[0].value]):
            continue
        arguments = {}
        for param, argument in zip(kernel.params, call.args[1:], strict=False):
            if is_call(argument, "tirx.buffer_data"):
                buffer = argument.args[0].ty
                cells, dtype = np.prod([evaluate(extent) for extent in buffer.shape]), str(buffer.dtype)
                contents = rng.integers(0, 2**31, cells) if "int" in dtype else rng.normal(size=cells)
                arguments[param.name] = contents.astype(dtype)
            else:
                arguments[param.name] = np.array(evaluate(argument), str(param.ty))
        extents = zip(call.attrs.launch_params, call.args[1 + len(arguments) :], strict=True)
        yield Launch(call.args[0].value, kernel, arguments, {str(tag): evaluate(extent) for tag, extent in extents})


def barriers(kernel):
    """Their places in the text. TVM may use one node for several."""
    return [match.start() for match in re.finditer(r"T\.tvm_storage_sync\(", kernel.script())]


def without(pattern, text, number):
    """The text with one of the matches replaced by nothing."""
    if number is None:
        return text
    match = list(re.finditer(pattern, text))[number]
    return text[: match.start()] + ("pass" if match[0].startswith("T.") else "") + text[match.end() :]


def write_simulation(launch, source, folder):
    # Oclgrind has no arithmetic on halves. Floats in their place make the same accesses.
    source = re.sub(r"(\b|_)half(\d*)\b", r"\1float\2", source[source.index("__kernel") :])
    # TVM 0.27 declares the variables of a vector store's index in the middle of that store.
    while (moved := re.sub(r"( +vstore[^;]*?) +(int \w+ = [^;]*;\n)", r"\2\1", source)) != source:
        source = moved
    (folder / "kernel.cl").write_text(source)
    threads, blocks = ([launch.extents.get(f"{kind}Idx.{x}", 1) for x in "xyz"] for kind in ("thread", "block"))
    lines = ["kernel.cl", launch.name, " ".join(map(str, np.multiply(threads, blocks))), " ".join(map(str, threads))]
    for array in launch.arguments.values():
        kind = C_TYPES[str(array.dtype)]
        lines.append(f"<size={array.size * (8 if kind == 'long' else 4)} {kind}> " + " ".join(map(str, array.flat)))
    (folder / "kernel.sim").write_text("\n".join(lines) + "\n")
    np.savez(folder / "inputs.npz", **launch.arguments)


def oclgrind(folder, *options):
    """The first complaint, at which it is stopped, or None."""
    command = ["oclgrind-kernel", "--data-races", "--num-threads", "1", *options, "kernel.sim"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            if line.strip():
                process.kill()
                return line.strip()
    assert process.returncode == 0
    return None


def ours(tircheck, script, folder):
    (folder / "kernel.py").write_text(script)
    command = [tircheck, "run", folder / "kernel.py", "--inputs", folder / "inputs.npz", "--race-free", "--json"]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=False).stdout)["fault"]


def source_of(launch):
    module = tvm.IRModule({launch.name: launch.kernel})
    return tvm.get_global_func("target.build.opencl")(module, tvm.target.Target(OPENCL)).inspect_source()


def compare(tircheck, name, folder):
    try:
        found = [(launch, source_of(launch)) for launch in launches(WORKLOADS[name]())]
    except tvm.error.InternalError as refusal:
        yield {"workload": name, "not_opencl": str(refusal).strip().splitlines()[-1]}
        return
    for launch, source in found:
        count = len(barriers(launch.kernel))
        assert source.count("barrier(") == count
        for number in [None, *range(count)]:
            write_simulation(launch, without(r"barrier\(\w+\);", source, number), folder)
            script = without(r"T\.tvm_storage_sync\(.*", launch.kernel.script(), number)
            record = {"workload": name, "removed": number, "ours": ours(tircheck, script, folder)}
            record["oclgrind"] = oclgrind(folder)
            # OpenCL has no asynchronous stores, so TVM emits plain ones.
            record["ours_if_synchronous"] = ours(tircheck, script.replace("async_scope", "plain_scope"), folder)
            yield record


def main():
    command, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    if command == "matmul":
        (launch,) = launches(by_hand(matmul(*[int(sys.argv[3])] * 3), stage_matmul, GPU))
        write_simulation(launch, source_of(launch), folder)
        (folder / "kernel.py").write_text(launch.kernel.script())
        return
    for name in sys.argv[4:] or [name for name in WORKLOADS if name.startswith("gpu_")]:
        for record in compare(sys.argv[3], name, folder):
            print(json.dumps(record), flush=True)


if __name__ == "__main__":
    main()
