"""Reading one entry of ops.yaml, backward.yaml or their relatives."""

from collections.abc import Callable
from typing import TypeVar

from kernelwright.core import yaml
from kernelwright.core.diagnostics import Diagnostic, error
from kernelwright.cxx.literals import is_identifier
from kernelwright.ops import syntax
from kernelwright.ops.fields import Fields, entry_schema
from kernelwright.ops.model import FileRole, Interface, Mention, Operator

Parsed = TypeVar("Parsed")

_CONSTANTS = ("true", "false", "True", "False", "nullptr")


def _names_in_pairs(text: str) -> list[str]:
    return [name for pair in syntax.parse_pairs(text) for name in pair]


def _names_in_call(text: str) -> list[str]:
    return [argument for argument in syntax.parse_call(text)[1] if _is_name(argument)]


def _is_name(text: str) -> bool:
    return is_identifier(text) and text not in _CONSTANTS


# How each key that names arguments is read.
_NAME_PARSERS: dict[str, Callable[[str], list[str]]] = {
    "optional": syntax.parse_names,
    "intermediate": syntax.parse_names,
    "no_need_buffer": syntax.parse_names,
    "data_transform.skip_transform": syntax.parse_names,
    "data_transform.support_trans_dtype": syntax.parse_names,
    "infer_meta.local_shape": syntax.parse_names,
    "infer_meta.global_shape": syntax.parse_names,
    "kernel.force_backend": syntax.parse_names,
    "kernel.data_type": syntax.parse_selectors,
    "kernel.backend": syntax.parse_selectors,
    "kernel.layout": syntax.parse_selectors,
    "inplace": _names_in_pairs,
    "view": _names_in_pairs,
    "invoke": _names_in_call,
    "composite": _names_in_call,
}


class EntryReader:
    """Reads an entry's strings, and reports each that does not parse."""

    def __init__(self, entry: yaml.Mapping, faults: list[Diagnostic]) -> None:
        self.entry = entry
        self.faults = faults
        self.fields = Fields(entry, entry_schema("ops"), faults, lambda _: True)
        self.is_backward = "backward_op" in self.fields.texts
        self.name = self._name()

    def operator(self, role: FileRole) -> Operator | None:
        """None if the entry is too broken to check further without false alarms."""
        texts = self.fields.texts
        arguments = self._parse("args", syntax.parse_arguments)
        has_outputs = "output" in texts and not yaml.is_null(texts["output"])
        outputs = self._parse("output", syntax.parse_outputs) if has_outputs else ()
        kernels = self._parse("kernel.func", syntax.parse_kernel_calls)
        backward = self._parse("backward", syntax.parse_names)
        forward = self._parse("forward", syntax.parse_forward)
        mentions = self._mentions()
        if self.name is None or arguments is None or outputs is None or not self.fields.is_whole:
            return None
        interface = Interface(*arguments, outputs)
        listed = self.fields.lists.get("kernel.param")
        return Operator(
            name=self.name,
            role=role,
            is_backward=self.is_backward,
            interface=interface,
            optional=tuple([mention.name for mention in mentions if mention.key == "optional"]),
            kernels=kernels or (),
            kernel_params=tuple(
                [item.name for item in interface.arguments]
                if listed is None
                else [item.text for item in listed]
            ),
            backward=tuple(backward or ()),
            forward=forward,
            mentions=tuple(mentions),
            texts=texts,
        )

    def _name(self) -> str | None:
        if self.is_backward and "op" in self.fields.texts:
            message = f"{self.fields.owner} has both `op` and `backward_op`"
            fault = error("duplicate-key", message, self.fields.texts["backward_op"].span)
            self.faults.append(fault.with_help("start each entry with `- `"))
            return None
        if not self.is_backward and "op" not in self.fields.texts and self.fields.is_whole:
            self.faults.append(
                error("missing-key", "this entry has no `op` or `backward_op`", self.entry.span)
            )
        return self._parse("backward_op" if self.is_backward else "op", syntax.identifier)

    def _mentions(self) -> list[Mention]:
        mentions = [
            Mention(key, name, node)
            for key, node in self.fields.texts.items()
            if key in _NAME_PARSERS
            for name in self._parse(key, _NAME_PARSERS[key]) or ()
        ]
        for key, nodes in self.fields.lists.items():
            mentions += [Mention(key, node.text, node) for node in nodes if _is_name(node.text)]
        return mentions

    def _parse(self, key: str, parse: Callable[[str], Parsed]) -> Parsed | None:
        node = self.fields.texts.get(key)
        if node is None:
            return None
        try:
            return parse(node.text)
        except syntax.TextError as failure:
            self.faults.append(failure.diagnostic(node, f"`{key}` of {self.fields.owner}"))
            self.fields.is_whole = False
            return None
