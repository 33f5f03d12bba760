from collections.abc import Sequence

version: str

class InputError(ValueError): ...
class Unsupported(NotImplementedError): ...

class Options:
    sizes: dict[str, int]
    assume: list[str]
    remap: dict[str, str]
    aliasing: bool
    strict_overflow: bool
    exact: bool
    pass_name: str
    stage: str
    tolerance: float
    function: str
    seed: int
    timeout: float

class Terms:
    assume: list[str]
    stage: str
    tolerance: float
    remap: dict[str, str]
    def __init__(self, stage: str, tolerance: float, remap: dict[str, str], /) -> None: ...

class Settings:
    options: Options
    baseline: str
    update_baseline: bool
    strict: bool
    only_pass: list[str]
    only_func: list[str]
    require_pass: list[str]
    save: str

class Entry:
    key: str
    test: str
    fails: bool
    report: tuple[str, str]

class Conclusion:
    passed: bool
    failures: str
    summary: str

class Session:
    def __init__(self, folder: str, /) -> None: ...
    @staticmethod
    def create(settings: Settings, /) -> Session: ...
    def environment(self) -> dict[str, str]: ...
    def read(self, offset: int, /) -> tuple[list[Entry], int]: ...
    def conclude(self, ran_to_end: bool, /) -> Conclusion: ...
    def remove(self) -> None: ...

class Gate:
    def __init__(self, session: Session, /) -> None: ...

class PassWatcher:
    depth: int
    def enter(self, name: str, terms: Terms, module: tuple[int, str], /) -> None: ...
    def leave(self, module: tuple[int, str], /) -> None: ...
    def unwind(self, depth: int, /) -> None: ...
    def judge(self, gate: Gate, test: str, is_last: bool, /) -> list[Entry]: ...

class ScheduleWatcher:
    def __init__(self, module: tuple[int, str], /) -> None: ...
    def apply(self, primitive: str, module: tuple[int, str], terms: Terms, obstacle: str, /) -> None: ...
    def judge(self, gate: Gate, test: str, /) -> list[Entry]: ...

def read_text(path: str, /) -> str: ...
def plain_name(name: str, /) -> str: ...
def require_stage(stage: str, /) -> None: ...
def serialize(live: tuple[int, str], /) -> str: ...
def check(before: tuple[str, str], after: tuple[str, str], options: Options, /) -> tuple[str, str]: ...
def run(
    program: tuple[str, str], arguments: Sequence[object], options: Options, race_free: bool, /
) -> tuple[str, str]: ...
def transform(
    program: tuple[str, str], pass_name: str, arguments: list[str], keywords: dict[str, str], options: Options
) -> tuple[dict[str, str], Options, bool]: ...
def identifier(name: str) -> str: ...

class Refusal(ValueError): ...
