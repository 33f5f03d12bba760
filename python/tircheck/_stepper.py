"""The child in which TVM takes the steps of a fuzzer's cases. fuzz/targets/stepper.cc asks the questions.

It is built into the program, and uses nothing of this package. It imports TVM once and works in a fork, so that a
crash costs only another fork. Each result is sent as soon as it is known, and ends with a tab.
"""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import json
import os
import resource
import signal
import sys
from collections.abc import Callable
from typing import Any, BinaryIO

import tvm  # type: ignore[import-untyped]
import tvm_ffi.serialization

LINE = 3
MOST_BYTES = 8 << 30
SPACES = {"tirx": tvm.tirx, "s_tir": tvm.s_tir}
NAMES = {"__builtins__": {}, "Target": tvm.target.Target} | SPACES
SYNTAX = (ast.Expression, ast.Call, ast.keyword, ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Subscript, ast.Load)
SYNTAX_OF_MAPS = (ast.Lambda, ast.arguments, ast.arg, ast.Name, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
DONE, RENEW = 100, 101
ALWAYS = 2
Message = dict[str, Any]


def is_allowed(node: ast.AST) -> bool:
    if not isinstance(node, ast.Attribute):
        return isinstance(node, SYNTAX + SYNTAX_OF_MAPS)
    owner = ast.unparse(node.value)
    if owner == "sch":
        return not node.attr.startswith("_") and node.attr != "show"
    return node.attr == "transform" if owner in SPACES else f"{owner}.{node.attr}" in passes()


@functools.cache
def passes() -> list[str]:
    return [
        f"{space}.transform.{name}"
        for space, package in SPACES.items()
        for name, value in vars(getattr(package, "transform", sys)).items()
        if inspect.isfunction(value) and name[0].isupper()
    ]


@functools.lru_cache(maxsize=4096)
def code_of(step: str) -> Any:
    """A step may come from a file, so it can call passes and primitives and nothing else."""
    tree = ast.parse(step, mode="eval")
    if not all(map(is_allowed, ast.walk(tree))):
        raise ValueError(f"{step} is not a call of a pass or a primitive")
    return compile(tree, "<step>", "eval")


@functools.cache
def passes_of(step: str) -> Any:
    made = eval(code_of(step), NAMES)
    return made if isinstance(made, tuple) else (made,)


def steps_made_by(build: Callable[[], object]) -> list[str]:
    """The calls with which `build` makes its passes. A run of ThreadSync is one step."""
    steps: list[str] = []
    originals: dict[str, Any] = {}

    def noted(name: str, *arguments: object, **keywords: object) -> Any:
        spelled = [json.dumps(value) if isinstance(value, str) else repr(value) for value in arguments]
        call = f"{name}({', '.join(spelled + [f'{key}={value!r}' for key, value in keywords.items()])})"
        continues = name.endswith(".ThreadSync") and steps and steps[-1].startswith(name)
        steps.append(f"{steps.pop()}, {call}" if continues else call)
        return originals[name](*arguments, **keywords)

    def replace(name: str, function: object) -> None:
        space, _, attribute = name.split(".")
        setattr(SPACES[space].transform, attribute, function)

    for name in passes():
        originals[name] = eval(name, NAMES)
        replace(name, functools.partial(noted, name))
    try:
        build()
    finally:
        for name, original in originals.items():
            replace(name, original)
    return steps


def users_pass(name: str) -> Any:
    """A pass, something that makes one, or a function from module to module."""
    module, function = name.split(":")
    sys.path.insert(0, os.getcwd())
    found = getattr(importlib.import_module(module), function)
    if isinstance(found, tvm.transform.Pass):
        return found
    required = [p for p in inspect.signature(found).parameters.values() if p.default is p.empty and p.kind < 2]
    return found if required else found()


def cause_of(error: BaseException) -> str:
    lines = str(error).strip().splitlines() or [""]
    return " ".join(f"{type(error).__name__}: {lines[0]}".split())[:200]


class Stepper:
    def __init__(self, function: str) -> None:
        self.users = {function: users_pass(function)} if function else {}
        self.mod: Any = None
        self.sch: Any = None
        self.context: Any = None
        self.is_unseen = False
        self.complete = tvm.get_global_func("script.Complete")

    def load(self, request: Message) -> bool:
        self.sch, self.is_unseen = None, bool(request["shown"][0])
        self.context = tvm.transform.PassContext(config=json.loads(request["config"]))
        if "script" in request:
            self.mod = tvm.script.from_source(request["script"], check_well_formed=False)
        else:
            params, body, attrs = tvm_ffi.serialization.from_json_graph_str(request["json"])
            func = tvm.tirx.PrimFunc(params, body, tvm.ir.TupleType([])).with_attr(dict(attrs))
            self.mod = tvm.IRModule({"main": self.complete(func, [], True)})
        return self.is_unseen

    def take(self, step: str) -> bool:
        """Returns whether the module has changed."""
        mod = self.mod
        if step.startswith("sch."):
            # A primitive that refuses may leave its schedule half changed.
            sch = self.sch.copy() if self.sch else tvm.s_tir.Schedule(mod, seed=1, error_render_level="none")
            eval(code_of(step), NAMES | {"sch": sch})
            self.sch, mod = sch, sch.mod
        else:
            with self.context:
                # A function may edit the module that it is given.
                mod = (
                    self.users[step](mod.clone())
                    if step in self.users
                    else functools.reduce(lambda m, p: p(m), passes_of(step), mod)
                )
            if not isinstance(mod, tvm.IRModule):
                raise TypeError(f"it returned {type(mod).__name__}, not an IRModule")
        before, self.mod = self.mod, mod
        return not tvm_ffi.structural_equal(before, mod)

    def answer(self, request: Message) -> None:
        signal.setitimer(signal.ITIMER_PROF, request["seconds"])
        signal.alarm(int(10 * request["seconds"]) + 10)
        steps = ([""] if "config" in request else []) + request["steps"]
        for step, is_shown in zip(steps, request["shown"], strict=True):
            try:
                has_changed = self.take(step) if step else self.load(request)
                self.is_unseen |= has_changed
                result = "~" if has_changed or not step else "="
                if self.is_unseen and (is_shown == ALWAYS or (is_shown and has_changed)):
                    result, self.is_unseen = result + tvm.ir.save_json(self.mod).replace("\n", ""), False
            except Exception as error:
                # TVM's own errors are RuntimeErrors and ValueErrors.
                is_fault = step in self.users and not isinstance(error, RuntimeError | ValueError)
                result = ("*" if is_fault else "!") + cause_of(error)
            send(result + "\t")
            if result[0] in "!*" and not step.startswith("sch."):
                break
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)
        send("\n")


def send(text: str) -> None:
    data = memoryview(text.encode(errors="replace"))
    while data:
        data = data[os.write(LINE, data) :]


def serve(stepper: Stepper, requests: BinaryIO) -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    limit = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (min(MOST_BYTES, limit[0] % 2**63), limit[1]))
    # TVM has its own handler, which takes long over a backtrace.
    signal.signal(signal.SIGSEGV, signal.SIG_DFL)
    for line in requests:
        request = json.loads(line)
        if not request:
            return RENEW
        stepper.answer(request)
    return DONE


def main() -> None:
    os.set_inheritable(LINE, False)
    with open(LINE, "rb", closefd=False) as requests:
        function = json.loads(requests.readline())["function"]
        try:
            stepper = Stepper(function)
        except Exception as error:
            return send(json.dumps({"error": f"cannot load {function}: {cause_of(error)}"}) + "\n")
        pipeline, host, device = tvm.tirx.get_tir_pipeline("default")
        offer = {"version": tvm.__version__, "passes": passes(), "device_steps": steps_made_by(device)}
        send(json.dumps(offer | {"pipeline": steps_made_by(lambda: (pipeline(tvm.IRModule()), host()))}) + "\n")
        while True:
            if os.fork() == 0:
                os._exit(serve(stepper, requests))
            status = os.waitstatus_to_exitcode(os.wait()[1])
            if status == DONE:
                return
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            has_hung = -status in (signal.SIGPROF, signal.SIGALRM)
            send("\n" if status == RENEW else "?\t\n" if has_hung else f"*{how}\t\n")


if __name__ == "__main__":
    main()
