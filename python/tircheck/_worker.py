"""The child in which TVM compiles a program, and runs it if it is for the CPU. backends/workers.cc asks the questions.

It is built into the program, and uses nothing of this package.
"""

from __future__ import annotations

import ctypes
import importlib
import json
import mmap
import os
import signal
import struct
import sys
import tempfile
from contextlib import suppress
from typing import Any

import tvm  # type: ignore[import-untyped]
import tvm_ffi

LINE, MEMORY = 3, 4
BUILD: Any = sys.modules["tvm.tirx.build"]
TO_RUNTIME = BUILD.tir_to_runtime
CONTAINERS = {"sequential", "_pipeline", "Filter"}
Message = dict[str, Any]


class ManagedTensor(ctypes.Structure):
    """DLPack's DLManagedTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("owner", ctypes.c_void_p * 2),
    )


new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
CAPSULE_NAME = b"dltensor"


def load(graph: Message) -> Any:
    """Also takes our own copies of live objects, which have no spans, and of a module only these two fields."""
    nodes = graph["nodes"]
    for node in nodes:
        if isinstance(node.get("data"), dict):
            node["data"]["span"] = len(nodes)
    root = nodes[graph["root_index"]]
    nodes.append({"type": "None"})
    if root["type"] != "ir.IRModule":
        return tvm.IRModule.from_expr(tvm.ir.load_json(json.dumps(graph)))
    nodes.append({"type": "ffi.Array", "data": [root["data"]["functions"], root["data"]["attrs"]]})
    functions, attrs = tvm.ir.load_json(json.dumps(graph | {"root_index": len(nodes) - 1}))
    return tvm.IRModule({name: f for name, f in functions.items() if isinstance(f, tvm.tirx.PrimFunc)}, attrs=attrs)


def module_of(request: Message) -> Any:
    """JSON is exact and quick, but a release loads only its own. `script` is our printer's text, never the user's."""
    with suppress(Exception):
        graph = json.loads(request["json"])
        if graph["metadata"]["tvm_version"] == tvm.__version__:
            return load(graph)
    return tvm.script.from_source(request["script"], check_well_formed=False)


def build(request: Message, finish: Any, instruments: list[Any]) -> Any:
    """`finish` is given the modules that the code generators would get."""
    if "mma_store" in request["script"]:
        # It registers the layout that the code generator asks for, and is slow to import.
        importlib.import_module("tvm.s_tir.tensor_intrin.cuda")
    BUILD.tir_to_runtime = finish
    with tvm.transform.PassContext(config=json.loads(request["config"]), instruments=instruments):
        return tvm.tirx.build(module_of(request), tvm.target.Target(json.loads(request["target"])))


class Worker:
    library: Any = None
    lowered: Any = None

    def hello(self, request: Message) -> Message:
        return {}

    def compile(self, request: Message) -> Message:
        def finish(host: Any, devices: dict[Any, Any], host_target: Any) -> str:
            self.lowered = tvm.IRModule(dict(host.functions), attrs=host.attrs)
            for device in devices.values():
                self.lowered.update(device)
            if request["is_gpu"]:
                return "".join(BUILD.codegen_build(mod, target).inspect_source() for target, mod in devices.items())
            self.library = TO_RUNTIME(host, devices, host_target)
            if self.library.kind == "c":
                with tempfile.TemporaryDirectory() as folder:
                    self.library.export_library(f"{folder}/program.so", options=["-O2"])
                    self.library = tvm.runtime.load_module(f"{folder}/program.so")
            # The first look-up makes LLVM emit the machine code, which must not count as running it.
            for func in host.functions.values():
                with suppress(AttributeError):
                    self.library.get_function(str(func.attrs.get("global_symbol")).removeprefix("__tvm_ffi_"))
            return ""

        return {"kernels": build(request, finish, [])}

    def show(self, request: Message) -> Message:
        return {"lowered": self.lowered.script()}

    def record(self, request: Message) -> Message:
        started: list[str] = []
        steps: Message = {"passes": [], "befores": [], "afters": []}

        def add(name: str, before: str, after: str) -> None:
            for key, value in zip(steps, (name, before, after), strict=True):
                steps[key].append(value)

        class Recorder:
            def run_before_pass(self, mod: Any, info: Any) -> None:
                started.append(mod.script())

            def run_after_pass(self, mod: Any, info: Any) -> None:
                before, after, name = started.pop(), mod.script(), str(info.name).split(".")[-1]
                # A pass that another calls may see only a part of the program.
                if name not in CONTAINERS and len(started) <= 2 and before != after:
                    add(name, before, after)

        add("TVM's parser", request["script"], module_of(request).script())
        build(request, lambda *modules: None, [tvm.instrument.pass_instrument(Recorder)()])
        return steps

    def run(self, request: Message) -> Message:
        memory = mmap.mmap(MEMORY, request["bytes"])
        base = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        tensors = []

        def argument(given: Message) -> object:
            if "word" in given:
                real = struct.unpack("d", struct.pack("q", given["word"]))[0]
                return real if given["is_float"] else given["word"]
            shape, strides = ((ctypes.c_int64 * len(given[key]))(*given[key]) for key in ("shape", "strides"))
            layout = *given["type"], shape, strides, given["byte_offset"]
            tensors.append(ManagedTensor(base + given["start"], (1, 0), len(shape), *layout))
            return tvm_ffi.from_dlpack(new_capsule(ctypes.addressof(tensors[-1]), CAPSULE_NAME, None))

        function = self.library[request["function"]]
        arguments = [argument(given) for given in request["arguments"]]
        try:
            result = function(*arguments)
        except Exception as error:
            return {"raised": cause_of(error)}
        finally:
            # TVM reads each tensor once more as it lets go of it.
            arguments.clear()
        if isinstance(result, float):
            return {"real": struct.unpack("Q", struct.pack("d", result))[0]}
        return {} if result is None else {"whole": int(result) % 2**64}


def cause_of(error: BaseException) -> str:
    # The frames of a traceback hold tensors whose memory is about to go.
    error.__traceback__ = None
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return next((line.partition(" error: ")[2] for line in lines if " error: " in line), lines[0]).strip()[:400]


def serve() -> None:
    worker = Worker()
    for descriptor in (LINE, MEMORY):
        os.set_inheritable(descriptor, False)
    with open(LINE, "rb", closefd=False) as requests, open(LINE, "w", closefd=False) as replies:
        for line in requests:
            request = json.loads(line)
            signal.alarm(request["alarm"])
            try:
                reply = getattr(worker, request["do"])(request)
            except Exception as error:
                reply = {"error": cause_of(error)}
            signal.alarm(0)
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
