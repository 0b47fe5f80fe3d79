"""Records calls into NVIDIA's own cuBLAS, cuBLASLt and NCCL. None of the calls needs a GPU.

pip install --target WHEELS nvidia-cublas nvidia-nccl-cu13 nvidia-cuda-runtime nvidia-cuda-crt
python conformance/trace_nvidia.py WHEELS
"""

import argparse
import ctypes
import subprocess
import sys
import tempfile
from collections.abc import Callable
from ctypes import byref, c_int, c_int64, c_void_p
from pathlib import Path

from kernelwright import trace


def call_cublas(library: ctypes.CDLL) -> None:
    library.cublasGetProperty(0, byref(c_int()))
    library.cublasGetProperty(77, byref(c_int()))
    library.cublasGetStatusName(1)
    library.cublasHgemm(None, 0, 1, 2, 3, 4, None, None, 5, None, 6, None, None, 7)
    library.cublasSaxpy_v2_64(None, c_int64(1 << 33), None, None, c_int64(1), None, c_int64(1))


def call_cublaslt(library: ctypes.CDLL) -> None:
    layout = c_void_p()
    library.cublasLtMatrixLayoutCreate(byref(layout), 2, c_int64(3), c_int64(4), c_int64(3))
    library.cublasLtMatrixLayoutSetAttribute(layout, 5, byref(c_int(9)), c_int64(4))
    library.cublasLtMatrixLayoutDestroy(layout)


def call_nccl(library: ctypes.CDLL) -> None:
    library.ncclGetVersion(byref(c_int()))
    library.ncclGetErrorString(0)
    library.ncclGroupStart()
    library.ncclGroupEnd()
    library.ncclAllReduce(None, None, c_int64(2), 9, 0, None, None)


# For each description: its library, the calls, and a piece of the line that each call must give.
CLIENTS: dict[str, tuple[str, Callable[[ctypes.CDLL], None], list[str]]] = {
    "cublas": (
        "libcublas.so.*",
        call_cublas,
        [
            "*value=1",
            "= CUBLAS_STATUS_INVALID_VALUE",
            '= "CUBLAS_STATUS_NOT_INITIALIZED"',
            "cublasHgemm(handle=NULL, transa=CUBLAS_OP_N, transb=CUBLAS_OP_T, m=2, n=3, k=4",
            "n=8589934592",
        ],
    ),
    "cublaslt": (
        "libcublasLt.so.*",
        call_cublaslt,
        [
            "type=CUDA_R_16F, rows=3, cols=4",
            "attr=CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT",
            "= CUBLAS_STATUS_SUCCESS",
        ],
    ),
    "nccl": (
        "libnccl.so.*",
        call_nccl,
        ["*version=2", '= "no error"', "ncclGroupStart() = ncclSuccess", "ncclGroupEnd()", "ncclBfloat16"],
    ),
}


def check(api: str, wheels: Path, recording: Path) -> bool:
    done = trace.record([sys.executable, __file__, wheels, "--call", api], recording, api=api)
    dump = [sys.executable, "-m", "kernelwright", "trace", "dump", str(recording)]
    lines = subprocess.check_output(dump, text=True).splitlines()
    outermost = [line for line in lines if f"] {api}" in line.lower()]
    expected = CLIENTS[api][2]
    passed = not done.status and not done.warnings and len(outermost) == len(expected)
    passed = passed and all(piece in line for piece, line in zip(expected, outermost, strict=True))
    print(f"{api}: {len(expected)} calls as expected" if passed else "\n".join([f"{api}: FAILED", *lines]))
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", type=Path, help="the folder that holds `nvidia`")
    parser.add_argument("--call", choices=CLIENTS, help="only make this library's calls")
    options = parser.parse_args()
    if options.call:
        pattern, make_calls, _ = CLIENTS[options.call]
        make_calls(ctypes.CDLL(str(next(options.wheels.glob(f"nvidia/*/lib/{pattern}")))))
        return 0
    sys.path.insert(0, str(options.wheels))  # The descriptions look for their headers there.
    with tempfile.TemporaryDirectory() as folder:
        results = [check(api, options.wheels, Path(folder, "calls.trace")) for api in CLIENTS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
