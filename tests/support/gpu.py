"""Runs a launch on the first NVIDIA GPU, through `cuda-bindings`."""

import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from kernelwright.ptx.launch import Pointer, fields
from kernelwright.ptx.toolchain import find_program

_DEFAULT_STREAM = 0


class NoDeviceError(Exception):
    pass


class Device:
    def __init__(self):
        try:
            from cuda.bindings import driver

            self.driver = driver
            self.call("cuInit", 0)
            device = self.call("cuDeviceGet", 0)
        except (ImportError, OSError, RuntimeError) as failure:
            raise NoDeviceError(f"needs an NVIDIA GPU and the `gpu` extra ({failure!s:.80})") from None
        self.call("cuCtxSetCurrent", self.call("cuDevicePrimaryCtxRetain", device))
        self.name = self.call("cuDeviceGetName", 256, device).split(b"\0")[0].decode()
        attributes = driver.CUdevice_attribute
        major, minor, self.multiprocessors = (
            self.call("cuDeviceGetAttribute", getattr(attributes, f"CU_DEVICE_ATTRIBUTE_{name}"), device)
            for name in ("COMPUTE_CAPABILITY_MAJOR", "COMPUTE_CAPABILITY_MINOR", "MULTIPROCESSOR_COUNT")
        )
        self.architecture = 10 * major + minor

    def call(self, name, *arguments):
        """Each function of the bindings returns its status, then its results."""
        status, *results = getattr(self.driver, name)(*arguments)
        if status != self.driver.CUresult.CUDA_SUCCESS:
            raise RuntimeError(f"{name} fails with {status!r}")
        return results[0] if results else None

    def assemble(self, text):
        """With ptxas, since a driver refuses PTX that is newer than itself."""
        with tempfile.TemporaryDirectory() as folder:
            source, binary = Path(folder, "kernel.ptx"), Path(folder, "kernel.cubin")
            source.write_text(text)
            subprocess.run(
                [find_program("ptxas"), f"-arch=sm_{self.architecture}", source, "-o", binary], check=True
            )
            return binary.read_bytes()

    def run(self, text, launch, contents):
        """The buffers after one launch."""
        with ExitStack() as held:
            start, addresses = self._prepare(held, text, launch, contents)
            start()
            self.call("cuCtxSynchronize")
            results = {name: np.empty_like(array) for name, array in contents.items()}
            for name, array in results.items():
                self.call("cuMemcpyDtoH", array.ctypes.data, addresses[name], array.nbytes)
            return results

    def time(self, text, launch, contents, launches=20, rounds=5):
        """Seconds for one launch: the least mean over some rounds of launches that follow each other."""
        with ExitStack() as held:
            start, _ = self._prepare(held, text, launch, contents)
            events = [self.call("cuEventCreate", 0) for _ in range(2)]
            for event in events:
                held.callback(self.call, "cuEventDestroy", event)
            times = []
            for _ in range(rounds):
                start()  # Keeps the card busy while the timed launches are queued.
                self.call("cuEventRecord", events[0], _DEFAULT_STREAM)
                for _ in range(launches):
                    start()
                self.call("cuEventRecord", events[1], _DEFAULT_STREAM)
                self.call("cuEventSynchronize", events[1])
                times.append(self.call("cuEventElapsedTime", *events) / 1000 / launches)
            return min(times)

    def _prepare(self, held, text, launch, contents):
        """Load the kernel and its buffers. Returns a function that launches it, and their addresses."""
        module = self.call("cuModuleLoadData", self.assemble(text))
        held.callback(self.call, "cuModuleUnload", module)
        function = self.call("cuModuleGetFunction", module, launch.entry.encode())
        addresses = {}
        for name, buffer in launch.buffers.items():
            allocation = self.call("cuMemAlloc", buffer.size + 3 * buffer.alignment)
            held.callback(self.call, "cuMemFree", allocation)
            # As in the interpreter, a buffer has no more alignment than its launch says.
            addresses[name] = int(allocation) + -int(allocation) % (2 * buffer.alignment) + buffer.alignment
            self.call("cuMemcpyHtoD", addresses[name], contents[name].ctypes.data, buffer.size)
        values = [_bytes_of(argument, addresses) for argument in launch.arguments]
        pointers = np.array([value.ctypes.data for value in values], np.uint64)
        held.callback(values.clear)  # Until then the pointers stay valid.

        def start():
            sizes = *launch.grid, *launch.block, launch.shared_bytes
            self.call("cuLaunchKernel", function, *sizes, _DEFAULT_STREAM, pointers.ctypes.data, 0)

        return start, addresses


def _bytes_of(argument, addresses):
    data = np.zeros(argument.size, np.uint8)
    for offset, field in fields(argument):
        bits = addresses[field.buffer] + field.offset if isinstance(field, Pointer) else field.bits
        data[offset : offset + field.size] = list(bits.to_bytes(field.size, "little"))
    return data
