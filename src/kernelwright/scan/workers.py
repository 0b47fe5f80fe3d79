"""One function over many items, on several cores.

Forked workers inherit the index of headers as it stands, which a pool would have to be sent.
"""

import marshal
import os
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A fork costs CPU time, as each page that a worker touches is copied. It pays only for a long wait.
_FILES_WORTH_FORKING = 5000
_TREE_FILES_PER_WORKER = 1000
_ITEMS_PER_WORKER = 200
_RUN = 32  # Neighbours share headers, so they go to the same worker.


def worker_count(items: int, tree_size: int, jobs: int | None) -> int:
    """How many processes should share `items` of a tree's files."""
    threading = sys.modules.get("threading")
    if not hasattr(os, "fork") or (threading and threading.active_count() > 1):
        return 1  # A fork copies other threads' locks, but not the threads that would release them.
    if jobs is not None:
        return max(1, min(jobs, items // _RUN))
    if tree_size < _FILES_WORTH_FORKING:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, tree_size // _TREE_FILES_PER_WORKER, items // _ITEMS_PER_WORKER))


def map_in_workers(
    function: Callable[[Item], Result], items: Sequence[Item], count: int
) -> dict[Item, Result]:
    """`function` of each item. Its results must be plain data, which `marshal` can carry."""
    if count == 1:
        return {item: function(item) for item in items}
    shares = [[item for i, item in enumerate(items) if i // _RUN % count == share] for share in range(count)]
    children: dict[int, tuple[int, list[Item]]] = {}
    results: dict[Item, Result] = {}
    try:
        for share in shares[1:]:
            if child := _start(function, share):
                children[child[0]] = child[1], share
        results |= {item: function(item) for item in shares[0]}
        for process, (pipe, share) in list(children.items()):
            with open(pipe, "rb", closefd=False) as stream:
                data = stream.read()
            del children[process]
            os.close(pipe)
            if os.waitpid(process, 0)[1] == 0:
                results |= zip(share, marshal.loads(data), strict=True)
    finally:
        _stop(children)
    # What a worker could not start on or finish is done here, where a fault of ours can be seen.
    return {item: results[item] if item in results else function(item) for item in items}


def _start(function: Callable[[Item], Result], share: list[Item]) -> tuple[int, int] | None:
    """The process id of a new worker, and the pipe that its results come through."""
    reading, writing = os.pipe()
    try:
        process = os.fork()
    except OSError:
        os.close(reading)
        os.close(writing)
        return None
    if process:
        os.close(writing)
        return process, reading
    status = 1
    try:
        os.close(reading)
        with open(writing, "wb") as stream:
            stream.write(marshal.dumps([function(item) for item in share]))
        status = 0
    finally:
        os._exit(status)


def _stop(children: dict[int, tuple[int, list[Item]]]) -> None:
    for process, (pipe, _) in children.items():
        import signal

        os.close(pipe)
        os.kill(process, signal.SIGKILL)
        os.waitpid(process, 0)
