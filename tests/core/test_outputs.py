import os
import stat
import subprocess
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelwright.core.diagnostics import UsageError
from kernelwright.core.outputs import Outputs, write_file

chunk_lists = st.lists(st.sampled_from([b"", b"a", b"ab", b"b"]), max_size=5)


@given(chunk_lists, chunk_lists)
def test_a_file_is_replaced_exactly_when_its_bytes_differ(tmp_path_factory, earlier, chunks):
    path = tmp_path_factory.getbasetemp() / "replaced"
    path.write_bytes(b"".join(earlier))
    inode = path.stat().st_ino
    changed = write_file(path, map(memoryview, chunks))
    assert path.read_bytes() == b"".join(chunks)
    assert changed == (b"".join(earlier) != b"".join(chunks)) == (path.stat().st_ino != inode)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
def test_a_failure_keeps_every_earlier_output(work, write, failure):
    def chunks():
        yield b"new"
        raise failure

    def write_both():
        with Outputs() as outputs:
            outputs.write(write("a", "old"), "new")
            outputs.write(write("b", "old"), chunks())

    with pytest.raises(failure):
        write_both()
    assert {path.name: path.read_text() for path in work.iterdir()} == {"a": "old", "b": "old"}


def test_check_writes_nothing(work, write):
    with Outputs(check=True) as outputs:
        outputs.write(write("fresh", "x"), "x")
        outputs.write(write("stale", "x"), "y")
        outputs.write("folder/missing", "")
    assert [output.changed for output in outputs.files] == [False, True, True]
    assert {path.name: path.read_text() for path in work.iterdir()} == {"fresh": "x", "stale": "x"}


def test_modes_and_links_are_kept(work, write):
    write("real", "old").chmod(0o640)
    (work / "link").symlink_to("real")
    write_file("link", "new")
    assert (work / "link").is_symlink()
    assert (work / "real").read_text() == "new"
    assert stat.S_IMODE(os.stat("real").st_mode) == 0o640
    assert write_file("real", "new", executable=True)
    assert stat.S_IMODE(os.stat("real").st_mode) == 0o750


def test_a_new_file_has_the_mode_of_the_umask(write):
    write_file("new", "x")
    assert os.stat("new").st_mode == write("plain", "x").stat().st_mode


def test_a_pipe_is_written_through(work):
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append((work / "pipe").read_text()))
    reader.start()
    write_file("pipe", "text")
    reader.join()
    assert received == ["text"]
    assert (work / "pipe").is_fifo()


@pytest.mark.parametrize(("name", "stream"), [("/dev/stdout", "stdout"), ("/dev/fd/2", "stderr")])
def test_a_redirected_descriptor_is_appended_to(write, name, stream):
    log = write("log", "earlier ")
    program = f"from kernelwright.core.outputs import write_file; write_file('{name}', 'new')"
    with log.open("a") as file:
        subprocess.run([sys.executable, "-c", program], check=True, **{stream: file})
    assert log.read_text() == "earlier new"


@pytest.mark.parametrize("name", ["/dev/full", ".", "file/below"])
def test_an_unwritable_output_is_named(write, name):
    write("file", "")
    with pytest.raises(UsageError, match=f"cannot write `{name}`"):
        write_file(name, "x")


def test_two_outputs_cannot_share_a_file(work):
    with Outputs() as outputs:
        outputs.write("a", "1")
        with pytest.raises(UsageError, match="two outputs"):
            outputs.write("./a", "2")
