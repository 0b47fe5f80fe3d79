"""What one definition must satisfy by itself, and that no two define the same operator."""

from collections.abc import Iterator

from kernelwright.core.diagnostics import Diagnostic, error, warning
from kernelwright.core.tables import plural
from kernelwright.dialects.ops.paddle import EAGER_VARIANTS
from kernelwright.ops.catalog import Catalog
from kernelwright.ops.compat import default_faults
from kernelwright.ops.model import Operator
from kernelwright.ops.syntax import parse_pairs

# What the names under each key may be; under any other key, arguments.
_REFERENTS = {
    "optional": ("input", "output"),
    "intermediate": ("output",),
    "no_need_buffer": ("input",),
    "data_transform.skip_transform": ("input",),
    "data_transform.support_trans_dtype": ("input",),
    "infer_meta.local_shape": ("output",),
    "infer_meta.global_shape": ("output",),
    "kernel.force_backend": ("attribute",),
    "support_tensor": ("attribute",),
    "inplace": ("input", "output"),
    "view": ("input", "output"),
    "invoke": ("input", "attribute", "output"),
    "composite": ("input", "attribute", "output"),
}
_ARGUMENTS = ("input", "attribute")


def duplicate_operators(catalog: Catalog) -> Iterator[Diagnostic]:
    """A name may recur in another namespace or variant, but the eager API is made of two variants."""
    seen: dict[tuple[str, str, str], Operator] = {}
    for operator in catalog.operators:
        role = operator.role
        variant = "eager" if role.variant in EAGER_VARIANTS else role.variant
        first = seen.setdefault((operator.name, role.namespace, variant), operator)
        if first is not operator:
            fault = error("duplicate-operator", f"`{operator.name}` is defined twice", operator.span)
            yield fault.with_note("first here", first.span)


def definition_faults(operator: Operator) -> Iterator[Diagnostic]:
    interface = operator.interface
    names = {
        "input": [item.name for item in interface.inputs],
        "attribute": [item.name for item in interface.attributes],
        "output": [item.name for item in interface.outputs],
    }
    yield from _repeated_names(operator, "args", names["input"] + names["attribute"])
    # Outputs without a name are all called `out`, and told apart by position.
    written = operator.texts["output"].text
    yield from _repeated_names(operator, "output", [name for name in names["output"] if name in written])
    yield from _default_faults(operator)
    yield from _unknown_names(operator, {kind: set(found) for kind, found in names.items()})
    yield from _form_faults(operator)


def _repeated_names(operator: Operator, key: str, names: list[str]) -> Iterator[Diagnostic]:
    seen = set()
    for name in names:
        if name in seen:
            message = f"`{key}` of `{operator.name}` has `{name}` twice"
            yield error("duplicate-argument", message, operator.span_in(key, name))
        seen.add(name)


def _default_faults(operator: Operator) -> Iterator[Diagnostic]:
    with_default = None
    for argument in operator.interface.arguments:
        if argument.default is not None:
            with_default = argument
            yield from default_faults(argument, f"`{operator.name}`", operator.texts["args"])
        elif with_default:
            message = (
                f"`{argument.name}` of `{operator.name}` has no default but follows "
                f"`{with_default.name}`, which has one"
            )
            yield error("missing-default", message, operator.span_in("args", argument.name))
            with_default = None


def _unknown_names(operator: Operator, names: dict[str, set[str]]) -> Iterator[Diagnostic]:
    for mention in operator.mentions:
        kinds = _REFERENTS.get(mention.key, _ARGUMENTS)
        for kind in kinds:
            if mention.name in names[kind]:
                break
        else:
            what = " or ".join(kinds).replace("input or attribute", "argument")
            message = f"`{mention.key}` of `{operator.name}` names `{mention.name}`, which is no {what} of it"
            # A call is C++, where a name may also be a constant.
            report = warning if mention.key in ("invoke", "composite") else error
            known = [name for kind in kinds for name in names[kind]]
            yield report("unknown-name", message, mention.span).suggest(mention.name, known)
    for key in ("inplace", "view"):
        for source, target in parse_pairs(operator.texts[key].text) if key in operator.texts else ():
            if source in names["output"] - names["input"] or target in names["input"] - names["output"]:
                message = f"`{source} -> {target}` in `{key}` of `{operator.name}` is not `input -> output`"
                yield error("unknown-name", message, operator.span_in(key, source))


def _form_faults(operator: Operator) -> Iterator[Diagnostic]:
    for call in operator.kernels:
        if call.input_forms is None or call.output_forms is None:
            continue
        inputs = [item.name for item in operator.interface.inputs]
        passed = sum(name in inputs for name in operator.kernel_params)
        required = sum(name not in operator.optional for name in inputs)
        outputs = len(operator.interface.outputs)
        for noun, forms, least, most in (
            ("input", call.input_forms, min(required, passed), len(inputs)),
            ("output", call.output_forms, outputs, outputs),
        ):
            if not least <= len(forms) <= most:
                message = (
                    f"`{operator.name}` has {plural(most, noun)}, but `{call.name}` "
                    f"states the form of {len(forms)}"
                )
                yield warning("tensor-form-count", message, operator.span_in("kernel.func", call.name))
