"""The HTML page, in a real browser."""

import html
import json
import os
import re

import pytest
from support.scan_views import declaration, paddle

QUIET = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Chromium will not start as root with its sandbox.
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
# `steps` acts as a user would; what it returns, or throws, becomes the document's text.
DRIVER = """<script>
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((each) => each.textContent);
  const enter = (id, text) => {
    const field = document.getElementById(id);
    field.value = field.options ? [...field.options].find((each) => each.text === text).value : text;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const click = (selector, text) => all(selector).find((each) => each.textContent === text).click();
  let result;
  try { result = (() => { %s })(); } catch (failure) { result = String(failure); }
  const report = Object.assign(document.createElement("pre"), { textContent: JSON.stringify(result) });
  document.body.replaceChildren(report);
}
</script>"""


@pytest.fixture
def browse(cli, run, work, need):
    def open_page(steps, *options, dark=False):
        need("chromium")
        page = work / "out/page.html"
        assert cli("scan", "list", "src", "--format", "html", "-o", page, *options).status == 0
        page.write_text(page.read_text().replace("</body>", DRIVER % steps + "</body>"))
        scheme = f"--blink-settings=preferredColorScheme={int(not dark)}"
        flags = [
            *QUIET,
            scheme,
            f"--user-data-dir={work / 'profile'}",
            "--window-size=1200,800",
            "--dump-dom",
        ]
        document = run("chromium", *flags, page.as_uri(), timeout=120)
        return json.loads(html.unescape(re.search(r"<pre>(.*)</pre>", document, re.DOTALL)[1]))

    return open_page


def test_search_filters_totals_and_links(write, browse, work):
    wide, narrow = paddle("conv", "GPU", "float", "double"), paddle("conv", "GPU", "float")
    conditional = f"#ifdef WIDE\n{wide}#else\n{narrow}#endif"
    write(
        "src/my #1/k.cc",
        declaration() + paddle("add", "CPU", "float", "double") + paddle("add", "GPU", "float") + conditional,
    )
    seen = browse("""
        const rows = () => texts("tbody .name");
        const seen = { totals: texts("#totals")[0], sums: texts(".total span") };
        seen.marks = all("tbody .mark").map((each) => each.classList[1]);
        seen.link = all("tbody a.sometimes")[0].href;
        click("#backends button", "GPU");
        enter("without", "float64");
        seen.lacking = [rows(), texts("#totals")[0], texts("th.backend")];
        enter("without", "–");
        enter("search", "ON");
        seen.found = rows();
        click("tbody button", "conv");
        seen.details = texts("#details code");
        enter("search", "nothing");
        seen.empty = !document.getElementById("empty").hidden;
        seen.requests = performance.getEntriesByType("resource").length;
        return seen;
    """)
    assert seen == {
        "totals": "2 kernels on 2 backends",
        "sums": ["1", "1", "2", "1"],
        "marks": ["always", "always", "always", "always", "sometimes"],
        "link": (work / "src/my #1/k.cc").as_uri() + "#L6",
        "lacking": [["add"], "1 of 2 kernels", ["GPU1"]],
        "found": ["conv"],
        "details": ["K", "defined(WIDE)", "K", "!defined(WIDE)"],
        "empty": True,
        "requests": 0,
    }


def test_five_thousand_rows_are_reached_with_few_in_the_document(write, browse):
    write("src/k.cc", declaration() + "".join(paddle(f"k{i:04}", "CPU", "float") for i in range(5000)))
    most, last, is_in_view, link = browse(
        """
        const scroller = document.getElementById("scroller");
        scroller.scrollTop = scroller.scrollHeight;
        scroller.dispatchEvent(new Event("scroll"));
        const row = all("tr.kernel").at(-1), bottom = row.getBoundingClientRect().bottom;
        const isInView = Math.abs(innerHeight - bottom) < 30;
        return [all("tr").length, row.textContent, isInView, row.querySelector("a").href];
        """,
        "--source-url=https://example.org/blob/{file}?line={line}",
    )
    assert most < 100
    assert (last, is_in_view, link) == ("k4999", True, "https://example.org/blob/k.cc?line=5002")


def test_each_mark_stands_under_its_dtype_and_a_gap_is_named(write, browse):
    kernels = (
        paddle("a", "CPU", "bool", "double") + paddle("b", "CPU", "int") + paddle("b", "GPUDNN", "float")
    )
    write("src/k.cc", declaration() + kernels)
    marks, gap = browse("""
        const middle = (each) => each.getBoundingClientRect().x + each.getBoundingClientRect().width / 2;
        const above = (mark) => all(".dtype").find((each) => Math.abs(middle(each) - middle(mark)) < 1);
        const strip = all("tbody .strip")[0];
        strip.dispatchEvent(new MouseEvent("mousemove", { clientX: middle(all(".dtype")[1]) }));
        return [all("tbody .mark").map((mark) => above(mark).textContent), strip.title];
    """)
    assert (marks, gap) == (["bool", "float64", "int32", "float32"], "a, CPU, int32: missing")


def test_rows_stay_in_order_while_scrolling_both_ways(write, browse):
    write("src/k.cc", declaration() + "".join(paddle(f"k{i:03}", "CPU", "float") for i in range(300)))
    views = browse("""
        const scroller = document.getElementById("scroller");
        return [2400, 2640, 2160].map((top) => {
          scroller.scrollTop = top;
          scroller.dispatchEvent(new Event("scroll"));
          return texts("tbody .name");
        });
    """)
    for names, first in zip(views, (94, 104, 84), strict=True):
        assert names == [f"k{i:03}" for i in range(first, first + max(len(names), 30))]


def contrast(first, second):
    """WCAG's ratio for two CSS `rgb()` colours."""

    def luminance(color):
        parts = [int(number) / 255 for number in re.findall(r"\d+", color)[:3]]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    darker, lighter = sorted(map(luminance, (first, second)))
    return lighter / darker


@pytest.mark.parametrize("dark", [False, True])
def test_text_of_the_tree_stays_text_and_is_legible(write, browse, dark):
    name = "</script><img src=x>$title"
    write("src/k.cc", f'TORCH_LIBRARY(lib, m) {{ m.impl("{name}", f); }}')
    seen = browse(
        """
        const style = (selector) => getComputedStyle(all(selector)[0]);
        return {
          texts: [...texts("h1"), ...texts("tbody .name"), all("img").length],
          page: style("body").backgroundColor,
          inks: [style("tbody button").color, style("#totals").color, style("tbody .always").backgroundColor],
        };
        """,
        "--title=<b>A & B</b>",
        dark=dark,
    )
    assert seen["texts"] == ["<b>A & B</b>", f"lib::{name}", 0]
    assert (contrast(seen["page"], "rgb(0, 0, 0)") < 2) == dark
    assert min(contrast(ink, seen["page"]) for ink in seen["inks"]) >= 4.5
