"""Compiles the run time, once, and puts it where the dynamic loader can take it."""

import os
import stat
import sys
from binascii import crc32

from kernelwright.core import cache
from kernelwright.core.diagnostics import UsageError
from kernelwright.core.inputs import package_path, read_bytes
from kernelwright.core.outputs import write_file

FILE_PREFIX = "kernelwright-tracer-"
SOURCES = package_path("trace", "tracer", "runtime")

_FLAGS = [
    *("-std=gnu11", "-O2", "-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", "-fPIC", "-shared", "-nostdlib"),
    *("-ffreestanding", "-fno-stack-protector", "-fno-strict-aliasing", "-fvisibility=hidden"),
    # A call's vector and floating-point registers pass through without being restored.
    *("-mgeneral-regs-only", "-fasynchronous-unwind-tables", "-Wl,--eh-frame-hdr,-z,defs,-z,now"),
]
_MACHINE_FLAGS = {"x86_64": [], "aarch64": ["-mno-outline-atomics", "-ffixed-x18"]}


def target_machine() -> str:
    from kernelwright.cxx.compiler import describe_compiler

    machine = (describe_compiler("c").target or os.uname().machine).partition("-")[0]
    if sys.platform != "linux" or machine not in _MACHINE_FLAGS:
        raise UsageError("`trace record` works on Linux, on x86-64 and AArch64")
    return machine


def runtime_library() -> str:
    """The path of the compiled run time."""
    checksum = 0
    for name in sorted(os.listdir(SOURCES)):
        checksum = crc32(read_bytes(os.path.join(SOURCES, name)), checksum)
    flags = [*_FLAGS, *([] if _has_steady_counter() else ["-DKW_UNSTEADY_COUNTER"])]
    key = repr((checksum, flags, os.environ.get("CC"), os.uname().machine))
    if (library := cache.load("trace", key)) is None:
        library = _compile(flags, f"{FILE_PREFIX}{crc32(key.encode()):08x}")
        cache.store("trace", key, library)
    name = f"{FILE_PREFIX}{crc32(library):08x}.so"
    folder = cache.cache_folder()
    path = folder and _install(os.path.join(folder, "trace"), name, library)
    path = path or _install(_private_temporary_folder(), name, library)
    if not path:
        raise UsageError(
            "no folder can hold the tracer: set KERNELWRIGHT_CACHE_DIR to one that can be written, "
            "allows programs, and has no space or colon in its path"
        )
    return path


def _has_steady_counter() -> bool:
    """Whether the processor's counter runs at one rate, and alike on every core."""
    if os.uname().machine != "x86_64":
        return True
    try:
        # The kernel withdraws `tsc` from this list when it finds it unsteady.
        with open("/sys/devices/system/clocksource/clocksource0/available_clocksource") as file:
            return "tsc" in file.read().split()
    except OSError:
        return False


def _compile(flags: list[str], soname: str) -> bytes:
    import subprocess
    import tempfile

    from kernelwright.cxx.compiler import compiler_command

    machine = target_machine()
    names = [name for name in sorted(os.listdir(SOURCES)) if name.endswith((".c", f"_{machine}.S"))]
    command = [*compiler_command("c"), *flags, *_MACHINE_FLAGS[machine]]
    command += [f'-DKW_SONAME="{soname}"', f"-Wl,-soname,{soname}"]
    try:
        with tempfile.TemporaryDirectory() as folder:
            output = os.path.join(folder, "tracer.so")
            command += [*(os.path.join(SOURCES, name) for name in names), "-o", output]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
            if done.returncode:
                raise UsageError(f"`{command[0]}` cannot compile the tracer:\n{os.fsdecode(done.stderr)}")
            with open(output, "rb") as file:
                return file.read()
    except OSError as failure:
        raise UsageError(f"cannot compile the tracer with `{command[0]}`: {failure.strerror}") from None


def _install(folder: str | None, name: str, library: bytes) -> str | None:
    """Compares every byte each time, so a damaged copy is replaced and never loaded."""
    # LD_PRELOAD is split at these, and expands `$`; it has no way of quoting.
    if folder is None or any(character in folder for character in " :$"):
        return None
    try:
        write_file(path := os.path.join(folder, name), library)
    except UsageError:
        return None
    return None if os.statvfs(folder).f_flag & os.ST_NOEXEC else path


def _private_temporary_folder() -> str | None:
    """It has to outlive this process: the traced program's children load the tracer too."""
    import tempfile

    try:
        folder = os.path.join(tempfile.gettempdir(), f"kernelwright-{os.geteuid()}")
        os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.lstat(folder)
    except OSError:
        return None
    is_private = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077
    return folder if is_private else None
