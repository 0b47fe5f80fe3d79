"""Warnings about keys that a suite gives but that reach no record."""

from typing import Any

from kernelwright.core.diagnostics import Diagnostic, did_you_mean, warning
from kernelwright.core.yaml_data import Map, Seq, describe
from kernelwright.matrix.suite import Document, Suite

PLATFORMS = "known_bug_platforms"

# A file of unknown keys is some other file, and each suggestion costs a search.
_MAX_SUGGESTIONS = 200


class KeyChecker:
    """Checks the mappings of one document as they are laid over a case."""

    def __init__(
        self, suite: Suite, document: Document, found: list[Diagnostic], advice: dict[str, Any]
    ) -> None:
        dialect = suite.dialect
        self.found = found
        self.advice = advice  # For each unknown key of the suite so far.
        self.groups = dialect.groups
        self.fields = document.layout.fields
        self.dict_lists = {target or key for key, target in document.dict_lists} - self.fields.keys()
        self.known = {
            *self.fields,
            *document.defaults,
            *(key for entry in document.dict_lists for key in entry if key),
            *dialect.other_keys,
            *((dialect.groups.switch, dialect.groups.list) if dialect.groups else ()),
            *("function", "name", "category", dialect.function_key),
        }
        self.discards_platforms = dialect.bug_platforms
        self.harmless = self.known - self.dict_lists - {PLATFORMS}

    def check(self, mapping: Map) -> None:
        if self.harmless.issuperset(mapping):
            return
        for key, value in mapping.items():
            if key in self.dict_lists:
                self._check_dict_list(key, value, mapping, key)
            elif key == PLATFORMS and self.discards_platforms:
                if value:
                    message = f"a test's own `{PLATFORMS}` is discarded"
                    fault = warning("platforms-discarded", message, mapping.key_span(key))
                    self.found.append(fault.with_help("name the platforms in an entry of `Known bugs`"))
            elif key not in self.known:
                if key not in self.advice and len(self.advice) < _MAX_SUGGESTIONS:
                    self.advice[key] = did_you_mean(key, self.known)
                fault = warning(
                    "unknown-key", f"`{key}` is not a field, and is ignored", mapping.key_span(key)
                )
                self.found.append(fault.with_help(self.advice.get(key)))

    def check_pairs(self, target: str, pairs: Map) -> None:
        if target in self.dict_lists:
            for name, value in pairs.items():
                self._check_dict_list(target, value, pairs, name)

    def _check_dict_list(self, key: str, value: Any, mapping: Map, written_as: str) -> None:
        if value is None:
            message = f"`{key}` is empty, so the test runs with the defaults"
            self.found.append(warning("empty-dict-list", message, mapping.key_span(written_as)))
        elif type(value) is not Seq and type(value) is not Map:
            message = f"`{key}` is ignored: it takes mappings, not {describe(value)}"
            fault = warning("scalar-dict-list", message, mapping.key_span(written_as))
            self.found.append(fault.with_help("write a mapping, a list of them, or an alias such as `*name`"))

    def check_grouped(self, items: Any) -> None:
        assert self.groups is not None
        for item in items if type(items) is Seq else [items]:
            for key in item if type(item) is Map else ():
                if key not in self.groups.keys:
                    message = (
                        f"`{key}` is ignored: a grouped case takes only {', '.join(self.groups.keys)} here"
                    )
                    self.found.append(warning("grouped-key-ignored", message, item.key_span(key)))
