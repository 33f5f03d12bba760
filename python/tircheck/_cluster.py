"""Carries a campaign's tasks to a Dask cluster and their results back. fuzz/campaign/pool.cc asks the questions.

It is built into the program, and uses nothing of this package. Dask runs a task again if its worker is lost.
"""

from __future__ import annotations

import json
import os
import queue
import shutil
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import distributed

LINE = 3
Message = dict[str, Any]


def serve(program: str, request: str) -> str:
    """Runs on a worker. Each of its threads keeps one child, which ends by itself once it has been idle for long."""
    children = vars(distributed.get_worker()).setdefault("tircheck_children", {})
    thread = threading.get_ident()
    for _ in range(3):
        if thread not in children:
            path = shutil.which(program) or shutil.which(
                "tircheck", path=f"{os.path.dirname(sys.executable)}:{os.getenv('PATH')}"
            )
            if not path:
                return json.dumps({"error": f"tircheck is not installed on {socket.gethostname()}"})
            ours, theirs = socket.socketpair()
            with theirs:
                actions = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), LINE)]
                child = os.posix_spawn(path, [path, "serve-fuzz", sys.executable], os.environ, file_actions=actions)
            children[thread] = child, ours
        child, line = children[thread]
        with suppress(OSError), line.makefile(encoding="utf-8") as replies:
            line.sendall(request.encode() + b"\n")
            if (reply := replies.readline()).endswith("\n"):
                return str(reply)
        del children[thread]
        line.close()
        os.waitpid(child, 0)
    return json.dumps({"error": f"tircheck keeps dying on {socket.gethostname()}"})


class Cluster:
    def __init__(self, address: str, program: str) -> None:
        self.client: Any = distributed.Client(address, timeout=20)  # type: ignore[no-untyped-call]
        self.program = program
        self.running: dict[Any, tuple[int, str]] = {}
        self.finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.threads, self.counted_at = 0, 0.0

    def submit(self, number: int, request: str) -> None:
        future = self.client.submit(serve, self.program, request, pure=False, priority=-number)
        self.running[future] = number, request
        future.add_done_callback(self.finished.put)

    def exchange(self, request: Message) -> Message:
        """Submits tasks, and waits a little for results."""
        for number, task in zip(request["ids"], request["tasks"], strict=True):
            self.submit(number, task)
        done = {}
        with suppress(queue.Empty):
            future = self.finished.get(timeout=0.2)
            number, task = self.running.pop(future)
            try:
                done[number] = future.result()
            except distributed.KilledWorker:
                # Dask gives up on a task that was near three deaths, though our child cannot have caused them.
                self.submit(number, task)
        if time.monotonic() > self.counted_at + 1 or not self.threads:
            self.threads, self.counted_at = sum(self.client.nthreads().values()), time.monotonic()
        return {"threads": self.threads, "ids": list(done), "replies": list(done.values())}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cluster = None
    with open(LINE, "rb", closefd=False) as requests, open(LINE, "w", closefd=False) as replies:
        for line in requests:
            request = json.loads(line)
            try:
                cluster = cluster or Cluster(request["address"], request["program"])
                reply = cluster.exchange(request)
            except BaseException as error:
                reply = {"error": f"{type(error).__name__}: {error}"}
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
