"""Fuzzes the readers behind `trace api`, `header`, `patch` and `diff`."""

import tempfile
from pathlib import Path

from harness import REPOSITORY, Target, main

from kernelwright import trace
from kernelwright.core.inputs import decode
from kernelwright.trace.calls import find_calls
from kernelwright.trace.generated import read_arguments, read_ids
from kernelwright.trace.styles import STYLES

CASES = REPOSITORY / "tests/trace/header_cases"
HEADERS = [path.read_bytes() for path in sorted(CASES.glob("h*/api.h"))]
SOURCES = [path.read_bytes() for path in sorted(CASES.glob("*/src/impl.cpp"))]
SOURCES.append(
    b'namespace hip {\n#if A\nextern "C" int hipOpen(int s) {\n#else\nint hipOpen(long s) {\n#endif\n'
    b"  HIP_INIT_API(hipClose, R\"(})\", '{', 1'0); /* } */\n}\n"
    b"struct S { int f() { HIP_INIT_API(); } };\n}\n"
)
API = CASES / "p01_basic/api.h"


def calls(data):
    source = decode("a.cpp", data, strict=False, keep_bom=True)
    for call in find_calls(source, r"HIP_INIT\w*"):
        assert source.text.startswith(call.macro.text, call.macro.offset)
        assert source.text[call.inside - 1] == "("
        assert call.definition is None or call.definition.name in source.text.replace("\\\n", "")


def generated(data):
    source = decode("old.h", data, strict=False)
    ids = read_ids(source) or {}
    assert len({entry.number for entry in ids.values()}) == len(ids)
    read_arguments(source)


def patch(data, scratch):
    """A patch is repeatable, and the older style only inserts."""
    (path := scratch / "a.cpp").write_bytes(data)
    plan = trace.plan_patch(API, path)
    plan.apply()
    if plan.style == "hip-cbstr":
        remaining = iter(path.read_bytes())
        assert all(byte in remaining for byte in data)
    assert not trace.plan_patch(API, path, style=plan.style).files


def header(data, scratch):
    """Every function gets an ID, which is read back from each style."""
    (path := scratch / "api.h").write_bytes(data)
    for style in STYLES:
        result = trace.generate_header(path, style=style)
        ids = read_ids(decode("out.h", result.text.encode(errors="surrogateescape"), strict=False))
        assert {name: entry.number for name, entry in ids.items()} == result.ids


if __name__ == "__main__":
    outputs = [trace.generate_header(API, style=style).text.encode() for style in STYLES]
    with tempfile.TemporaryDirectory() as folder:
        main(
            {
                "calls": Target(calls, SOURCES),
                "generated": Target(
                    generated, [*outputs, (CASES / "i01_stable_ids/previous.h").read_bytes()]
                ),
                "patch": Target(lambda data: patch(data, Path(folder)), SOURCES),
                "header": Target(lambda data: header(data, Path(folder)), HEADERS),
            }
        )
