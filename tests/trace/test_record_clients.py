"""The ready descriptions, on real libraries and programs."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.lab import Run

from kernelwright import trace
from kernelwright.core.diagnostics import InputError, UsageError
from kernelwright.trace.tracer.hints import include_folders, read_hints, ready_api_path, ready_apis

CUDA_DRIVER = Path(__file__).parents[2] / ".ci/tools/cuda-driver/cuda-compat"


@pytest.fixture
def record(work, tmp_path_factory):
    def record_client(api, *command, variables=()):
        """The program must succeed."""
        environment = os.environ | {"POCL_CACHE_DIR": str(tmp_path_factory.getbasetemp() / "pocl")}
        try:
            launch = trace.prepare_recording(command, "t", api=api, environment=environment | dict(variables))
        except UsageError as failure:
            if "needs `" not in str(failure):
                raise
            pytest.skip(str(failure))
        done = subprocess.run(command, env=launch.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return Run(0, done.stdout, work / "t")

    return record_client


@pytest.fixture
def build(run, write):
    def build_client(header, body, *flags):
        probe = subprocess.run(
            [
                "cc",
                "-E",
                f"-include{header}",
                "-xc",
                os.devnull,
                *(f for f in flags if str(f)[:2] in ("-I", "-D")),
            ],
            capture_output=True,
        )
        if probe.returncode:
            pytest.skip(f"needs `{header}`")
        source = write("client.c", f"#include <{header}>\nint main(void) {{ {body} }}\n")
        run("cc", source, *flags, "-o", "client")
        return "./client"

    return build_client


@pytest.fixture
def pocl():
    return next(Path("/etc/OpenCL/vendors").glob("pocl*"), None) or pytest.skip("needs PoCL")


@pytest.fixture
def cuda(build):
    """Builds a client of the runtime from NVIDIA's wheel, given the library's file name."""
    folders = map(Path, include_folders(read_hints(ready_api_path("cudart"), ready=True)))
    root = next((each.parent for each in folders if (each.parent / "lib/libcudart_static.a").exists()), None)
    if not root or not (CUDA_DRIVER / "libcuda.so.1").exists():
        pytest.skip(
            "needs nvidia-cuda-runtime, and the driver library that .ci/install-trace-clients installs"
        )
    body = "int version, count; cudaDriverGetVersion(&version); cudaGetDeviceCount(&count); return !version;"
    flags = [f"-I{root}/include", f"-Wl,-rpath,{root}/lib"]
    return lambda library: build(
        "cuda_runtime_api.h", body, *flags, next(root.glob(f"lib/{library}")), "-lstdc++"
    )


def test_the_help_names_every_ready_description_and_each_can_be_read(cli):
    text = cli("trace", "record", "--help").out
    for name in ready_apis():
        assert name in text
        assert read_hints(ready_api_path(name), ready=True).libraries


def test_clpeak(record, need, pocl):
    run = record("opencl", need("clpeak"), "--kernel-latency", variables={"OCL_ICD_VENDORS": str(pocl)})
    assert dict(run.counts().most_common(4)) == {
        "clGetEventProfilingInfo": 40_000,
        "clEnqueueNDRangeKernel": 20_002,
        "clFinish": 20_001,
        "clReleaseEvent": 20_000,
    }
    assert not [row.name for row in run.report().functions if row.failures or row.unfinished]


PYOPENCL = """
import numpy, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source = "kernel void fill(global int *x, int k) { x[get_global_id(0)] = k; }"
buffer, result = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, 24), numpy.zeros(6, numpy.int32)
cl.Program(context, source).build().fill(queue, (6,), None, buffer, numpy.int32(7))
cl.enqueue_copy(queue, result, buffer)
print(result.sum())
"""


def test_pyopencl_with_its_private_loader(record, pocl):
    if not importlib.util.find_spec("pyopencl"):
        pytest.skip("needs pyopencl")
    variables = {"OCL_ICD_VENDORS": str(pocl), "PYOPENCL_NO_CACHE": "1"}
    run = record("opencl", sys.executable, "-c", PYOPENCL, variables=variables)
    [launch] = run.calls(only="clEnqueueNDRangeKernel")
    assert (run.out, launch.arguments["*global_work_size"]) == ("42\n", [6])
    assert run.calls(only="clCreateKernel")[0].arguments["kernel_name"] == "fill"
    assert run.calls(only="clSetKernelArg")[-1].arguments["*arg_value"] == b"\7\0\0\0"


def test_cblas_on_openblas(record, build):
    body = """
    double a[] = {1, 2, 3, 4}, c[4];
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 2, 2, 2, 0.5, a, 2, a, 2, 0, c, 2);
    return c[0] != 2.5 || cblas_zdotu(1, a, 1, a, 1) == 0;"""
    product, dot = record("cblas", build("cblas.h", body, "-lopenblas")).calls()
    shown = [product.arguments[name] for name in ("TransB", "K", "alpha", "ldc")]
    assert (shown, dot.result) == (["CblasTrans", 2, 0.5, 2], {"real": -3, "imag": 4})


def test_the_hip_runtime(record, build):
    body = "int version; hipRuntimeGetVersion(&version); hipGetErrorName(hipErrorNotReady); return !version;"
    client = build("hip/hip_runtime_api.h", body, "-D__HIP_PLATFORM_AMD__", "-lamdhip64")
    version, name = record("hip", client).calls()
    assert (version.result, version.arguments["*runtimeVersion"] > 0) == ("hipSuccess", True)
    assert (name.arguments, name.result) == ({"hip_error": "hipErrorNotReady"}, "hipErrorNotReady")


def test_a_static_cuda_runtime_is_unseen_but_its_driver_calls_show(record, cuda):
    client = cuda("libcudart_static.a")
    [found] = trace.prepare_recording([client], "t", api="cudart").warnings
    assert "static copy" in found.message
    run = record("cuda", client, variables={"LD_LIBRARY_PATH": str(CUDA_DRIVER)})
    assert run.counts()["cuGetProcAddress_v2"] > 400
    assert run.counts()["cuInit"] == 1
    assert run.calls(only="cuDriverGetVersion")[0].arguments["*driverVersion"] == 13020


def test_the_cuda_runtime_and_driver_in_one_recording(record, cuda):
    client = cuda("libcudart.so.*")
    assert not trace.prepare_recording([client], "t", api="cudart").warnings
    run = record(["cudart", "cuda"], client, variables={"LD_LIBRARY_PATH": str(CUDA_DRIVER)})
    depths = {call.function: call.depth for call in run.calls()}
    assert (depths["cudaDriverGetVersion"], depths["cuInit"], depths["cudaGetDeviceCount"]) == (0, 1, 0)


def test_the_drivers_resolver_picks_by_version_and_flags(record, cuda, build):
    body = """
    int asked[][2] = {{2000, 0}, {13000, 0}, {13000, 2}};
    for (int n = 0; n < 3; n++) {
      void *found;
      if (cuGetProcAddress("cuMemsetD8", &found, asked[n][0], asked[n][1], 0)) return 1;
      ((CUresult (*)(CUdeviceptr, unsigned char, size_t))found)(0x1000, 5, 16);
    }"""
    folders = [f"-I{folder}" for folder in include_folders(read_hints(ready_api_path("cuda"), ready=True))]
    client = build("cuda.h", body, *folders, CUDA_DRIVER / "libcuda.so.1")
    calls = record("cuda", client, variables={"LD_LIBRARY_PATH": str(CUDA_DRIVER)}).calls(only="cuMemset*")
    assert [call.function for call in calls] == ["cuMemsetD8", "cuMemsetD8_v2", "cuMemsetD8_v2_ptds"]
    assert (calls[1].arguments, calls[1].failed) == ({"dstDevice": 0x1000, "uc": 5, "N": 16}, True)


# NVIDIA's own libraries are too large for these tests; conformance/trace_nvidia.py runs them.
HALF_BLAS = """
#include <crt/made_up.h>
#ifdef __cplusplus
extern "C" int cublasHgemm(const __half* alpha, int n);
extern "C"
#endif
int cublasSgemm(const float* alpha, int n);
"""


@pytest.fixture
def half_blas(write, run, monkeypatch, work):
    """A client of a stand-in for cuBLAS, whose header is in a wheel of the active environment."""
    write("env/lib/python3.99/site-packages/nvidia/cublas/include/cublas_v2.h", HALF_BLAS)
    monkeypatch.setenv("VIRTUAL_ENV", str(work / "env"))
    for variable in ("CUDA_HOME", "CUDA_PATH"):
        monkeypatch.delenv(variable, raising=False)
    if os.path.exists("/usr/local/cuda/include/cublas_v2.h"):
        pytest.skip("the toolkit's header would be found first")
    functions = "int cublasHgemm(void* a, int n) { return 0; } int cublasSgemm(void* a, int n) { return 0; }"
    run("cc", "-shared", "-fPIC", write("blas.c", functions), "-o", "libcublas.so")
    main = "int cublasHgemm(void*, int), cublasSgemm(void*, int);"
    main += "int main(void) { cublasHgemm(0, 1); return cublasSgemm(0, 2); }"
    run("cc", write("main.c", main), "./libcublas.so", "-o", "client")
    return "env/lib/python3.99/site-packages/triton/backends/nvidia/include/crt/made_up.h"


def test_functions_that_only_cxx_sees_are_recorded_or_said_to_be_missed(
    record, half_blas, write, monkeypatch
):
    write(half_blas, "")
    assert record("cublas", "./client").counts() == {"cublasHgemm": 1, "cublasSgemm": 1}
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert record("cublas", "./client").counts() == {"cublasSgemm": 1}
    [found] = trace.prepare_recording(["./client"], "t", api="cublas").warnings
    assert "only to C++" in found.message


def test_a_missing_part_of_the_toolkit_names_its_wheel(half_blas):
    with pytest.raises(InputError) as failure:
        trace.prepare_recording(["./client"], "t", api="cublas")
    assert "nvidia-cuda-nvcc-cu12" in failure.value.diagnostics[0].help


GPU_PROGRAMS = {
    "cupy": "import cupy; print(int((cupy.ones(1000) * 2).sum()))",
    "torch": "import torch; print(int((torch.ones(1000, device='cuda') * 2).sum()))",
}


@pytest.mark.gpu
def test_a_cupy_or_pytorch_program(record):
    framework = next((name for name in GPU_PROGRAMS if importlib.util.find_spec(name)), None)
    has_card = (
        shutil.which("nvidia-smi")
        and not subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode
    )
    if not (framework and has_card):
        pytest.skip("needs an NVIDIA GPU, and CuPy or PyTorch")
    run = record("cuda", sys.executable, "-c", GPU_PROGRAMS[framework])
    launches = run.calls(only="cuLaunchKernel*")
    assert (run.out, len(launches) >= 2, any(call.failed for call in launches)) == ("2000\n", True, False)
