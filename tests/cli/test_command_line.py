import os
import signal
import subprocess
import sys
import time

import pytest

from kernelwright import __version__
from kernelwright.cli import COMMANDS, TOOLS, verbs_of

ALL_COMMANDS = [[name] for name in COMMANDS] + [[tool, verb] for tool in TOOLS for verb in verbs_of(tool)]
EXPAND = ["matrix", "expand", "tests/suite.yaml", "--dialect", "plain"]
HEAVY = {"yaml", "numpy", "msgspec", "jinja2", "clang"}


def modules_after(*arguments):
    program = "import sys, kernelwright.cli as c; c.main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    return set(result.stderr.split())


def test_help_imports_no_tool_and_no_library():
    modules = modules_after("--help")
    assert {name for name in modules if "kernelwright" in name} == {"kernelwright", "kernelwright.cli"}
    assert not modules & {*HEAVY, "argparse"}


def test_the_parsers_import_no_library():
    modules = modules_after("completion", "--help") | modules_after("schema", "-o", os.devnull)
    assert "kernelwright.cli.ptx.specialize" in modules
    assert not modules & HEAVY


def test_an_idle_generate_loads_no_tool(miniblas, cli):
    time.sleep(0.03)  # The copy must be older than a tick of the file system's clock.
    assert cli("generate").status == 0
    modules = modules_after("generate")
    assert "kernelwright.cli.generate" in modules
    assert not modules & {*HEAVY, "tomllib", *(f"kernelwright.{tool}" for tool in TOOLS)}


@pytest.mark.parametrize("command", ALL_COMMANDS, ids=" ".join)
def test_every_command_has_help(cli, command):
    result = cli(*command, "--help")
    assert result.status == 0
    assert result.out.startswith(f"usage: kernelwright {' '.join(command)}")


def test_version(cli):
    assert cli("--version").out == f"kernelwright {__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["matirx"], "did you mean `matrix`?"),
        (["matrix", "expnad"], "did you mean `expand`?"),
        (["matrix", "expand", "--dialekt=plain"], "did you mean `--dialect`?"),
        (["explain", "duplicate-keys"], "did you mean `duplicate-key`?"),
        (["matrix"], "usage:"),
    ],
)
def test_wrong_usage_exits_2_with_advice(cli, arguments, advice):
    result = cli(*arguments)
    assert result.status == 2
    assert advice in result.err


def test_an_argument_file_holds_one_argument_a_line(miniblas, cli):
    (miniblas / "arguments").write_bytes(b"tests/suite.yaml\r\n--dialect\r\nplain\r\n-o\r\na b.data\r\n")
    assert cli("matrix", "expand", "@arguments").status == 0
    assert (miniblas / "a b.data").read_bytes() == cli(*EXPAND).data


def test_check_names_the_stale_output_and_its_command(miniblas, cli):
    result = cli(*EXPAND, "-o", "a b", "--check")
    assert (result.status, (miniblas / "a b").exists()) == (1, False)
    assert "`a b` is missing" in result.err
    assert "run `kernelwright matrix expand tests/suite.yaml --dialect plain -o 'a b'`" in result.err
    assert cli(*EXPAND, "-o", "a b").status == cli(*EXPAND, "-o", "a b", "--check").status == 0


def test_an_input_is_never_overwritten(miniblas, cli):
    earlier = (miniblas / "tests/common.yaml").read_bytes()
    result = cli(*EXPAND, "-o", "tests/../tests/common.yaml")
    assert (result.status, (miniblas / "tests/common.yaml").read_bytes()) == (2, earlier)


def test_a_depfile_lists_includes(miniblas, cli):
    cli(*EXPAND, "-o", "out", "--depfile", "out.d")
    target, *inputs = (miniblas / "out.d").read_text().replace("\\\n", "").split()
    assert target == "out:"
    assert {f"{miniblas}/tests/suite.yaml", f"{miniblas}/tests/common.yaml"} <= set(inputs)


def large_suite(miniblas):
    (miniblas / "tests/suite.yaml").write_text(
        "include: common.yaml\nTests:\n- {function: f, m: 1..3000, n: 1..3000}\n"
    )
    (miniblas / "out").mkdir()
    (miniblas / "out/data").write_text("earlier")
    return ["kernelwright", *EXPAND, "-o", "out/data"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_mid_write_keeps_the_earlier_output(miniblas, number):
    with subprocess.Popen(large_suite(miniblas), stderr=subprocess.PIPE) as process:
        while len(os.listdir("out")) < 2 and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(number)
        assert process.stderr.read() == b""
    assert process.returncode in (128 + number, -number)
    assert (miniblas / "out/data").read_text() == "earlier"
    assert os.listdir("out") == ["data"] or number == signal.SIGKILL


def test_a_full_disk_keeps_the_earlier_output(miniblas):
    limited = ["sh", "-c", 'ulimit -f 100 && exec "$@"', "sh", *large_suite(miniblas)]
    result = subprocess.run(limited, capture_output=True, text=True)
    assert result.returncode == 2
    assert "cannot write `out/data`" in result.stderr
    assert (os.listdir("out"), (miniblas / "out/data").read_text()) == (["data"], "earlier")


def test_a_closed_pipe_is_no_error_message(miniblas):
    command = large_suite(miniblas)[:-2]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert process.stderr.read() == b""
