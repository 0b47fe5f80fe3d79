import os
import threading

import pytest

from kernelwright.scan.workers import worker_count

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the system cannot fork")


@pytest.fixture(autouse=True)
def sixteen_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(16), raising=False)
    monkeypatch.setattr(threading, "active_count", lambda: 1)


@pytest.mark.parametrize(("files", "processes"), [(3000, 1), (4999, 1), (5000, 5), (30_000, 16)])
def test_only_a_large_tree_is_shared(files, processes):
    assert worker_count(files, files, None) == processes


def test_jobs_overrides_the_size_of_the_tree():
    assert worker_count(3000, 3000, 4) == 4
