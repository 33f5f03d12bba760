"""`pytest --tircheck`: every test runs inside a gate, and fails if a pass that it applies is refuted."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import ExitStack, nullcontext
from typing import Any

import pytest

from . import _native
from ._gate import Gate, watching
from ._options import settings_of

_FLAG: dict[str, Any] = {"action": "store_true", "default": None}
_NAMES: dict[str, Any] = {"action": "append", "metavar": "NAME"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "baseline": {"metavar": "FILE", "help": "refutations that are known, and do not fail"},
    "update_baseline": _FLAG | {"help": "write this run's refutations to the baseline"},
    "strict": _FLAG | {"help": "also fail on unknown and invalid"},
    "only_pass": _NAMES | {"help": "judge only this pass or primitive"},
    "only_func": _NAMES | {"help": "judge only this function"},
    "require_pass": _NAMES | {"help": "fail if this pass or primitive was never judged"},
    "save": {"metavar": "DIR", "help": "where failing pairs go (default: tircheck-failures)"},
    "cache": {"metavar": "DIR", "help": "keep verdicts here from one run to the next"},
    "junit": {"metavar": "FILE", "help": "write each pair's verdict as JUnit's XML"},
    "html": {"metavar": "FILE", "help": "write a page that shows them"},
    "preconditions": {"metavar": "FILE", "help": "what holds of each function's inputs (default: tircheck.toml)"},
    "floats": {"choices": ["real", "exact"], "help": "real: may reorder and fuse (default); exact: the same bits"},
    "assume": {"action": "append", "metavar": "EXPR", "help": "a condition on sizes and scalars"},
    "aliasing": _FLAG | {"help": "also let buffers overlap, unless the function has tirx.noalias"},
    "strict_overflow": _FLAG | {"help": "refute a new overflow even if it needs an integer above 1024"},
    "seed": {"type": int, "metavar": "N", "help": "decides every random choice (default 0)"},
    "timeout": {"type": float, "metavar": "SECONDS", "help": "give up on a pair after this long (default 10)"},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tircheck")
    group.addoption("--tircheck", action="store_true", help="check every TVM pass and schedule that the tests apply")
    for name, how in _OPTIONS.items():
        group.addoption("--tircheck-" + name.replace("_", "-"), **how)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "tircheck_exempt: do not check what this test has TVM do")
    options = {name: value for name in _OPTIONS if (value := config.getoption("tircheck_" + name)) is not None}
    if config.getoption("tircheck"):
        config.pluginmanager.register(_Plugin(config, options))
    elif options:
        # Ignoring it would give a passing run that checked nothing.
        raise pytest.UsageError(f"--tircheck-{next(iter(options)).replace('_', '-')} needs --tircheck")


class _Plugin:
    def __init__(self, config: pytest.Config, options: dict[str, Any]) -> None:
        self.is_worker = hasattr(config, "workerinput")
        self.conclusion: _native.Conclusion | None = None
        self.offset = 0
        try:
            if self.is_worker:
                self.session = _native.Session(os.environ.get("TIRCHECK_GATE", ""))
            else:
                self.session = _native.Session.create(settings_of(options))
        except (_native.InputError, TypeError) as error:
            raise pytest.UsageError(f"tircheck: {error}") from None
        self.gate = Gate(self.session, raises=False)
        stack = ExitStack()
        if not self.is_worker:
            stack.callback(self.session.remove)
        stack.enter_context(watching(self.gate))
        config.add_cleanup(stack.close)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        with watching(None) if item.get_closest_marker("tircheck_exempt") else nullcontext():
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        self.gate._flush()
        # A fixture's refutation fails the test, and not its set-up.
        if report.when == "setup":
            return
        entries, self.offset = self.session.read(self.offset)
        text = "\n".join(entry.report[1] for entry in entries if entry.fails and entry.test == item.nodeid)
        if text and report.passed:
            report.outcome, report.longrepr = "failed", text.rstrip()

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self.gate._flush()
        if self.is_worker or session.config.getoption("collectonly"):
            return
        try:
            self.conclusion = self.session.conclude(exitstatus == pytest.ExitCode.OK)
        except _native.InputError as error:
            pytest.exit(f"tircheck: {error}", pytest.ExitCode.USAGE_ERROR)
        if not self.conclusion.passed and exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.conclusion:
            terminalreporter.section("tircheck")
            terminalreporter.write(self.conclusion.failures + self.conclusion.summary)
