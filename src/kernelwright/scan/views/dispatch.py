"""Where each framework looks for a kernel that a program asks for: which name, backends and version."""

import os
import re
from collections.abc import Collection, Sequence
from glob import escape

from kernelwright.core.diagnostics import InputError, UsageError, error
from kernelwright.core.inputs import read_source
from kernelwright.scan.model import Inventory, Kernel, full_name
from kernelwright.scan.support import Backends, versions_of
from kernelwright.scan.views.questions import Question
from kernelwright.scan.views.selection import named, similar_kernel

# The keys that serve every backend.
_FOR_ANY_BACKEND = {
    "pytorch": (
        "CatchAll",
        "CompositeImplicitAutograd",
        "CompositeExplicitAutograd",
        "CompositeExplicitAutogradNonFunctional",
    ),
    "tensorflow": ("DEFAULT",),
}
# What a framework calls the device that users also know by another name.
_GPU_NAMES = ("gpu", "cuda", "rocm", "hip")
_GPU = {"paddle": "GPU", "tensorflow": "GPU", "cuda": "GPU", "pytorch": "CUDA"}
_PADDLE_BACKENDS = ("CPU", "GPU", "GPUDNN", "KPS", "XPU", "IPU", "OneDNN", "Custom")
_OPERATOR_NAMES = ("paddle/phi/ops/yaml/op_compat.yaml", "paddle/phi/api/yaml/op_compat.yaml")


def meant_kernel(inventory: Inventory, asked: Question) -> Kernel:
    """A kernel or schema of the operator that is meant. A name may lack its namespace or overload."""
    schemas = [record for record in inventory.records if record.role == "schema"]
    known = [each for each in (*inventory.kernels, *schemas) if asked.dialect in ("", each.dialect)]
    found = named(known, escape(asked.name))
    hint = None
    if asked.is_operator or not found:
        renamed = _paddle_kernel_names(inventory.root)
        if asked.name in renamed:
            found = named(known, renamed[asked.name]) or found
        elif other := next((old for old, new in renamed.items() if new == asked.name), None):
            found, hint = [], f"the kernel `{asked.name}` serves the operator `{other}`, and not this one"
    if not found:
        if asked.name.startswith("aten::"):
            hint = "PyTorch generates the registrations of its own operators from `native_functions.yaml`"
        subject = f"the operator `{asked.name}`" if asked.is_operator else f"`{asked.name}`"
        fault = error("unknown-kernel", f"no build of `{inventory.root}` registers {subject}", None)
        hint = hint or similar_kernel(asked.name, inventory)
        raise InputError(*inventory.diagnostics, fault.with_help(hint))
    # An error of ONNX Runtime names no domain, but its opset tells.
    if not asked.is_model_opset:
        found = [kernel for kernel in found if asked.opset in versions_of(kernel)] or found
    found = [kernel for kernel in found if full_name(kernel) == asked.name] or found
    found = [kernel for kernel in found if kernel.dialect != "cuda"] or found
    if len(names := sorted(set(map(full_name, found)))) > 1:
        raise UsageError(f"`{asked.name}` may be any of {', '.join(names)}; give its whole name")
    return found[0]


def _paddle_kernel_names(root: str) -> dict[str, str]:
    """For each old operator that was renamed, as `reduce_max` to `max`; from the checkout around `root`."""
    folders = (os.path.normpath(os.path.join(root, *[os.pardir] * level)) for level in range(5))
    paths = (os.path.join(folder, name) for folder in folders for name in _OPERATOR_NAMES)
    path = next(filter(os.path.isfile, paths), None)
    text = read_source(path, strict=False).text if path else ""
    lines = re.findall(r"(?m)^(?:- op|  backward) *:.*", text)
    return {old: new.rstrip("_") for new, old in re.findall(r"(\w+) *\((\w+)\)", "\n".join(lines))}


def backends_tried(asked: Question, own: Collection[str], in_tree: Collection[str]) -> list[str]:
    """The backends to answer for, in the framework's spelling. The kernel is on the backends `own`."""
    known = [*sorted(own), *sorted(in_tree), *(_PADDLE_BACKENDS if asked.dialect == "paddle" else ())]
    wanted = asked.backend.lower()
    backend = next((each for each in known if each.lower() == wanted), asked.backend)
    if backend not in known and wanted in _GPU_NAMES:
        backend = _GPU.get(asked.dialect, "CUDA" if wanted == "gpu" else wanted.upper())
    if backend == "KPS" and "KPS" not in own and "GPU" in own:
        return ["GPU"]  # What a KPS kernel is in all other builds.
    tried = [backend]
    if asked.dialect == "paddle" and backend in ("GPU", "GPUDNN"):
        # Paddle goes on from GPUDNN to GPU, and its error then names only GPU.
        return [each for each in ("GPUDNN", "GPU") if each in own] or ["GPU"]
    if asked.dialect == "paddle" and backend not in _PADDLE_BACKENDS and backend.islower():
        tried.append("Custom")  # For the device of any plugin.
    return [each for each in tried if each in own] or [backend]


def serves(kernel: Kernel, backend: str, backends: Backends) -> bool:
    return backend in backends.of(kernel) or kernel.backend in _FOR_ANY_BACKEND.get(kernel.dialect, ())


def operator_version(asked: Question, kernels: Sequence[Kernel]) -> int | None:
    """A model's opset means the operator's last change up to it, which any provider's kernel may show."""
    starts = [kernel.facts["since"] for kernel in kernels if "since" in kernel.facts]
    if asked.opset is None or not asked.is_model_opset:
        return asked.opset
    return max((start for start in starts if start <= asked.opset), default=asked.opset)
