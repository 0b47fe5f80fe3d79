"""Time the page of `scan list --format html` in headless Chromium: loading, typing, filters and scrolling.

A figure is the CPU time of the page's main thread until the next frame is painted: the median, and the
worst, of several actions in a window of 1,920 by 1,080.
"""

import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
from pathlib import Path

from harness import Bench, Cost, main

from kernelwright import scan
from kernelwright.dialects.scan.paddle import EVERY_DTYPE, KERNELS_FOLDER

TREES = {"Paddle": f"paddle-2024-05/{KERNELS_FOLDER}", "ONNX Runtime": "onnxruntime-1.21"}
WORDS = ["add", "conv", "fused", "grad", "matmul", "norm", "pool", "reduce", "scatter", "softmax"]
FLAGS = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"

FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
LOADED = "new Promise((done) => (document.readyState === 'complete' ? done() : (onload = done)))"
CHANGE = "field.dispatchEvent(new Event('input', { bubbles: true }))"
ACTIONS = {
    "a keystroke": [
        f"field = document.getElementById('search'); field.value = '{'conv'[:length]}'; {CHANGE}"
        for length in (1, 2, 3, 4, 3, 2, 1, 0)
    ],
    "a filter": [
        f"field = document.getElementById('{name}'); field.selectedIndex = {index}; {CHANGE}"
        for name, index in itertools.product(("with", "without"), (1, 2, 0))
    ]
    + ["document.querySelector('#backends button').click()"] * 2,
    "a step of the wheel": ["document.getElementById('scroller').scrollBy(0, 120)"] * 8,
}


class Browser:
    """Chromium's DevTools protocol, over the descriptors 3 and 4."""

    def __init__(self, profile: Path) -> None:
        script = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        flags = [*FLAGS.split(), "--window-size=1920,1080", f"--user-data-dir={profile}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []  # It will not start as root with one.
        command = ["sh", "-c", script, "sh", "chromium", "--remote-debugging-pipe", *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._numbers, self._unread, self._session = itertools.count(), b"", {}

    def send(self, method: str, **params: object) -> dict:
        request = {"id": next(self._numbers), "method": method, "params": params, **self._session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self._unread:
                if not (more := self.process.stdout.read1()):
                    raise RuntimeError("Chromium has ended")
                self._unread += more
            message, _, self._unread = self._unread.partition(b"\0")
            if (reply := json.loads(message)).get("id") == request["id"]:
                if "error" in reply or "exceptionDetails" in reply["result"]:
                    raise RuntimeError(reply)
                return reply["result"]

    def open(self, page: Path) -> float:
        """In a new tab, so that nothing is compiled yet."""
        self._session = {}
        tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **tab, flatten=True)
        self.send("Performance.enable", timeDomain="threadTicks")
        self.send("Page.navigate", url=page.as_uri())
        self.act(f"await {LOADED}")
        return self._busy()

    def act(self, script: str) -> float:
        start = self._busy()
        expression = f"(async () => {{ let field; {script}; await {FRAME}; await {FRAME}; }})()"
        self.send("Runtime.evaluate", expression=expression, awaitPromise=True)
        return self._busy() - start

    def _busy(self) -> float:
        metrics = self.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    def close(self) -> None:
        self.process.communicate()  # It ends when its pipe does.


def generated(folder: Path, count: int) -> Path:
    """Each kernel is on three backends with eight dtypes, and one in ten is under an `#if`."""
    chance, lines = random.Random(1), []
    for number in range(count):
        name = "_".join([*chance.sample(WORDS, 2), str(number)])
        for backend in chance.sample(["CPU", "GPU", "GPUDNN", "XPU", "OneDNN"], 3):
            dtypes = ", ".join(chance.sample(EVERY_DTYPE, 8))
            call = f"PD_REGISTER_KERNEL({name}, {backend}, ALL_LAYOUT, K{number}, {dtypes}) {{}}\n"
            lines.append(f"#ifdef WIDE\n{call}#endif\n" if number % 10 == 0 else call)
    folder.mkdir()
    for start in range(0, len(lines), 30):
        (folder / f"kernel_{start}.cc").write_text("".join(lines[start : start + 30]))
    return folder


def run(bench: Bench) -> None:
    if not shutil.which("chromium"):
        bench.skip("the page", "chromium")
        return
    roots = {"5,000 kernels": generated(bench.scratch / "generated", 5000)}
    roots |= {name: bench.trees / tree for name, tree in TREES.items() if bench.trees}
    browser, page = Browser(bench.scratch / "profile"), bench.scratch / "page.html"
    try:
        for name, root in roots.items():
            page.write_text(scan.inventory_html(scan.read_inventory(root, signatures=False)))
            load = min(browser.open(page) for _ in range(3))
            bench.row(f"The page, {name}, {page.stat().st_size / 1e6:.1f} MB: loading", Cost(load, None))
            for action, scripts in ACTIONS.items():
                times = [browser.act(script) for script in scripts]
                job = f"The page, {name}: {action} (at worst {max(times) * 1000:.0f} ms)"
                bench.row(job, Cost(statistics.median(times), None))
    finally:
        browser.close()


if __name__ == "__main__":
    main(run)
