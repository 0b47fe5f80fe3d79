"""The manual's commands run, its links lead somewhere, and its generated pages are fresh."""

import re
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
PAGES = sorted((REPOSITORY / "docs").glob("*.md"))


def runnable_blocks(page):
    """Blocks marked `console` or `py` need more than the example library."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if runnable_blocks(page)], ids=lambda page: page.name
)
def test_the_commands_of_a_page_run_in_the_example(miniblas, run, page):
    for language, code in runnable_blocks(page):
        for program in re.findall(r"^(cmake|ctest|git|ptxas|nvcc|ninja)\b", code, re.M):
            run(program, "--version")
        if language == "sh":
            run("bash", "-e", "-c", code)
        else:
            run(sys.executable, "-c", code)


@pytest.mark.parametrize("page", [REPOSITORY / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(
    ("command", "file"),
    [(["explain", "--format", "markdown"], "docs/rules.md"), (["schema"], "docs/kernelwright.schema.json")],
)
def test_generated_pages_are_fresh(cli, command, file):
    result = cli(*command, "-o", REPOSITORY / file, "--check")
    assert result.status == 0, result.err
