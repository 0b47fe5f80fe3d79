"""Small headers and sources that each hold one trap. The expected results are model-labelled."""

import json
import re
import shutil
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "header_cases"


def cases(pattern):
    return pytest.mark.parametrize("case", sorted(CASES.glob(pattern)), ids=lambda case: case.name)


@cases("[hp][0-9]*")
def test_functions_are_those_the_compiler_sees(case, cli):
    found = json.loads(cli("trace", "api", case / "api.h", "--format", "json").out)["functions"]
    for function in found:
        names = [re.sub(r"^arg\d$", "", param["name"]) for param in function["params"]]
        function["params"] = [
            [param["type"], name] for param, name in zip(function["params"], names, strict=True)
        ]
    keys = ("name", "returns", "params", "variadic")
    assert [{key: each[key] for key in keys} for each in found] == json.loads(
        (case / "expected.json").read_text()
    )


@cases("h0[348]*")
def test_the_header_compiles(case, cli, run, write):
    assert cli("trace", "header", case / "api.h", "--style", "hip-cbstr", "-o", "hip_cbstr.h").status == 0
    write("use.cc", '#include "api.h"\n#include "hip_cbstr.h"\nhip_cb_data_t data;\n')
    run("g++", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{case}", "use.cc")


@cases("p[0-9]*")
def test_patches_are_exact_and_repeatable(case, cli, work):
    shutil.copytree(case / "src", "src")
    for _ in range(2):
        assert cli("trace", "patch", case / "api.h", "src").status == 0
        assert Path("src/impl.cpp").read_bytes() == (case / "expected/impl.cpp").read_bytes()


def test_ids_are_carried_over(cli):
    case = CASES / "i01_stable_ids"
    options = ["--style", "hip-prof-str", "--sources", case / "src", "--previous", case / "previous.h"]
    result = cli("trace", "header", case / "api.h", *options)
    found = re.findall(r"^  HIP_API_ID_(\w+) = (\w+),", result.out.replace("= HIP_API_ID_NONE", "= 0"), re.M)
    expected = [tuple(line.split()) for line in (case / "expected.tsv").read_text().splitlines()[1:]]
    assert [entry for entry in found if entry[0] not in ("NONE", "FIRST", "LAST")] == expected
    assert ("LAST", "5") in found
    assert "`hipGone` is no longer declared" in result.err
