import subprocess

import pytest

from kernelwright import matrix
from kernelwright.core.diagnostics import InputError

SUITE = """\
Dialect: plain
Datatypes:
  - op: {bases: [c_int], attr: {default: 0, transpose: 1}}
Arguments:
  - name: c_char*4
  - side: c_char
  - sizes: c_int64*2
  - op: op
  - new: c_bool
  - alpha: c_float
  - threads: c_uint16
Lists to not expand: [sizes]
Tests:
  - {name: [ab, full], side: L, sizes: [3, -4], op: transpose, new: true, alpha: 0.5, threads: 9}
"""
PROGRAM = r"""
#include "arguments.h"
#include <iostream>
int main(int, char** argv) try {
    for (const lib::Case& each : lib::read_case(argv[1]))
        std::cout << lib::case_text(each.name) << each.side << each.sizes[1]
                  << (each.op == lib::op::transpose) << each.new_
                  << ' ' << each.alpha << ' ' << each.threads << '\n';
} catch (const std::exception& failure) {
    std::cout << failure.what();
    return 1;
}
"""
STRUCT = """\
#include <stdint.h>
namespace lib {
typedef enum { lib_op_default, lib_op_transpose } lib_op;
struct Arguments {
    static constexpr int limit = 2;
    char name[4];
    char side;
    int64_t sizes[limit];
    lib_op op;
    bool new_;
    float alpha;
    uint16_t threads;
    void reset();
};
}
"""


def test_generated_reader_reads_the_records_and_refuses_others(cli, write, run, work):
    suite = write("suite.yaml", SUITE)
    assert (
        cli("matrix", "struct", suite, "--name", "Case", "--namespace", "lib", "-o", "arguments.h").status
        == 0
    )
    run(
        "g++",
        "-std=c++11",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        write("main.cc", PROGRAM),
        "-o",
        "main",
    )
    matrix.expand(suite).write("a.data")
    assert run("./main", "a.data") == "abL-411 0.5 9\nfullL-411 0.5 9\n"
    assert run("./main", write("empty.data", "")) == ""
    data = (work / "a.data").read_bytes()
    for damaged, words in [
        (data[:-1], "middle of a record"),
        (data[:20] + b"x" + data[21:], "another layout"),
    ]:
        result = subprocess.run(["./main", write("bad.data", damaged)], capture_output=True, text=True)
        assert (result.returncode, words in result.stdout) == (1, True)


def test_name_that_is_no_identifier_never_becomes_code(write):
    with pytest.raises(InputError, match=r"suite.yaml:6:.*cannot be a name in C\+\+"):
        matrix.struct_header(write("suite.yaml", SUITE.replace("- side:", "- 'x; int y':")))


@pytest.fixture
def differences(write, need):
    pytest.importorskip("clang")
    need("g++")

    def compare(old="", new=""):
        found = matrix.check_struct(write("suite.yaml", SUITE), write("lib.h", STRUCT.replace(old, new)))
        return [f"{each.severity}: {each.message}" for each in found]

    return compare


def test_matching_struct_has_no_findings(differences):
    assert differences() == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "float alpha",
            "double alpha",
            "error: `alpha` is a `c_float`, but the struct has a `double`: 4 bytes against 8",
        ),
        ("float alpha", "int alpha", "error: `alpha` is a `c_float`, but the struct has a `int`"),
        ("uint16_t", "int16_t", "warning: `threads` is a `c_uint16`, but the struct has a `int16_t`"),
        ("char side", "char uplo", "warning: `side` is called `uplo` in `lib::Arguments`"),
        ("    char side;\n", "", "error: `lib::Arguments` has no member `side`"),
        ("char side;", "char side; double extra;", "error: `Arguments` in the suite has no field `extra`"),
        (
            "    lib_op op",
            "    alignas(16) lib_op op",
            "error: `op` is at offset 24, but at 32 in `lib::Arguments`",
        ),
        (
            "struct Arg",
            "struct alignas(64) Arg",
            "error: `lib::Arguments` takes 64 bytes, but a record takes 40",
        ),
        (
            "lib_op_transpose",
            "lib_op_transpose = 5",
            "error: `transpose` is 1 in the suite, but `lib_op_transpose` is 5",
        ),
        ("bool new_", "bool new_ : 1", "error: `new` is a `c_bool`, but the struct has a `bool : 1`"),
    ],
)
def test_one_difference_gives_one_finding(old, new, expected, differences):
    assert differences(old, new) == [expected]


def test_commands_compare_the_struct(differences, cli):
    differences("float alpha", "int alpha")
    for verb in ("check", "struct"):
        result = cli("matrix", verb, "suite.yaml", "--header", "lib.h")
        assert (result.status, "suite.yaml:10:5: error" in result.out + result.err) == (1, True)
    assert (
        "no struct `Other`"
        in cli("matrix", "struct", "suite.yaml", "--header", "lib.h", "--name", "Other").err
    )


def test_errors_elsewhere_in_the_header_do_not_hide_the_struct(differences):
    broken = '#include "generated.h"\n#include <stdint.h>\n__device__ half_t convert(float);\n'
    (remark,) = differences("#include <stdint.h>\n", broken)
    assert remark.startswith("note: the header has errors that do not touch `lib::Arguments`")


@pytest.mark.parametrize("member", ["missing_t op", "alias_t op", "second_t op"])
def test_unknown_type_is_never_taken_for_int(member, differences, write):
    aliases = "typedef missing_t alias_t; using second_t = alias_t;\n"
    write("lib.h", aliases + STRUCT.replace("lib_op op", member))
    with pytest.raises(InputError, match="the type of `op` does not compile"):
        matrix.check_struct(write("suite.yaml", SUITE), "lib.h")


@pytest.mark.parametrize(
    "member", ["struct { float alpha; }", "union { int bits; struct { float alpha; }; }"]
)
def test_members_of_anonymous_structs_and_unions_count(member, differences):
    assert differences("float alpha", member) == []
