"""The functions that a file declares at namespace level, those that its macros declare included.

Macros are expanded only where one may make a name or a parameter, so that a signature keeps the
spelling that its author gave it.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property

from kernelwright.cxx.conditions import NEVER, Condition
from kernelwright.cxx.declarations import FunctionHead, read_function_head
from kernelwright.cxx.extents import extent, next_code
from kernelwright.cxx.fragments import WORD, macro_arguments, tidy, without_comments, words
from kernelwright.cxx.lexer import LETTER
from kernelwright.cxx.limits import SourceError
from kernelwright.cxx.macros import Macro
from kernelwright.cxx.outline import Outline
from kernelwright.cxx.preprocessor import Preprocessor
from kernelwright.cxx.scopes import Head, heads
from kernelwright.cxx.signatures import Signature
from kernelwright.cxx.variants import Builds, variants

_CALL = re.compile(rf"\b({LETTER}++)\s*+\(")
_FEW = 64  # A file with more macro calls than this may hide a name anywhere in them.
_MANY = 500  # With more, expanding each once beats choosing among them for each name.


class FunctionReader:
    """Reads the heads of one file, which signatures call `file`."""

    def __init__(self, source: Preprocessor, file: str, until: int | None = None) -> None:
        """Heads that start after the offset `until` are not wanted."""
        self.source = source
        self.file = file
        self.text = source.outline.text
        self.until = until

    @cached_property
    def heads(self) -> list[Head]:
        """Each declaration, and apart from it each macro call with no `;` that comes before it."""
        found = []
        for head in heads(self.source.outline, until=self.until):
            while end := self._end_of_whole_call(head):
                found.append(Head(head.start, end, head.namespace))
                head = Head(next_code(self.text, end + 1), head.end, head.namespace)
            if head.start < head.end:
                found.append(head)
        return sorted(found)

    def _end_of_whole_call(self, head: Head) -> int | None:
        """The offset of the `)` of a call that starts `head` and is no part of what follows."""
        call = _CALL.match(self.text, head.start, head.end)
        if call is None:
            return None
        found = macro_arguments(self.text, call.end() - 1, head.end)
        if not found or "#" in self.text[head.start : found[1]]:
            return None
        following = next_code(self.text, found[1])
        if following >= head.end:
            return found[1] - 1 if self.text[head.end : head.end + 1] not in (";", "{") else None
        if _CALL.match(self.text, following) or self.text.startswith(("template", "namespace"), following):
            return found[1] - 1
        is_whole = "#" in self.text[found[1] : following] or any(
            macro.body.endswith((";", "}")) for macro in self._definitions(call[1], head.start)
        )
        return found[1] - 1 if is_whole else None

    def _definitions(self, name: str, offset: int) -> list[Macro]:
        try:
            return [macro for macro in self.source.cases(name, offset) if macro]
        except (SourceError, RecursionError):
            return []

    def all(self) -> list[Signature]:
        """Every function. One that cannot be read is left out, for whoever wants it to miss."""
        return self._read_each(self.heads)

    def named(self, name: str) -> list[Signature]:
        """The functions of one unqualified name. Only macros that may make it are expanded."""
        if found := _with_name(name, self._read_each(self._heads_with(name))):
            return found
        calls = self._macro_heads
        if len(calls) <= _MANY:
            found = _with_name(name, self._read_each(head for head in calls if self._may_make(head, name)))
        return found if found or len(calls) <= _FEW else self._made_by_macros.get(name, [])

    def _heads_with(self, name: str) -> list[Head]:
        found: dict[Head, None] = {}
        for offset in self.source.outline.offsets(name):
            if head := self.head_at(offset):
                found[head] = None
        return list(found)

    def head_at(self, offset: int) -> Head | None:
        index = bisect_right(self.heads, (offset + 1,)) - 1
        return self.heads[index] if index >= 0 and offset < self.heads[index].end else None

    @cached_property
    def _macro_heads(self) -> list[Head]:
        may_be_macro = self.source.may_be_macro
        return [h for h in self.heads if (first := WORD.match(self.text, h.start)) and may_be_macro(first[0])]

    @cached_property
    def _made_by_macros(self) -> dict[str, list[Signature]]:
        by_name: dict[str, list[Signature]] = {}
        for signature in self._read_each(self._macro_heads):
            by_name.setdefault(signature.name.rpartition("::")[2], []).append(signature)
        return by_name

    def _may_make(self, head: Head, name: str) -> bool:
        macro_name, *given = words(self.text[head.start : head.end])
        if any(word in name for word in given):
            return True
        return any(name in macro.body for macro in self._definitions(macro_name, head.start))

    def _read_each(self, wanted: Iterable[Head]) -> list[Signature]:
        found: list[Signature] = []
        for head in wanted:
            try:
                found += self.read(head)
            except (SourceError, RecursionError):
                continue
        return found

    def read(self, head: Head, expand: bool = False) -> list[Signature]:
        """What `head` declares, with one signature for each variant. Raises `SourceError`."""
        source = self.source
        condition = source.condition_at(head.start)
        if condition is NEVER:
            return []
        written, ending = self.text[head.start : head.end], self.text[head.end : head.end + 1]
        is_plain = "#" not in written and ending in (";", "{", ")")
        code = without_comments(written)
        if is_plain and not expand:
            function = read_function_head(code) if ending != ")" else None
            if not self._needs_expansion(code, function):
                return [self._written(head, code, function, str(condition), ending)] if function else []

        def read(builds: Builds) -> tuple[Signature, ...]:
            whole = code + ending if is_plain else extent(source, head.start, builds, ";{}").text
            function = None if is_plain else read_function_head(whole[:-1])
            if is_plain or expand or self._needs_expansion(whole, function):
                return tuple(self._made(head, source.expand(whole, head.start, builds)))
            return (self._written(head, whole, function, "", whole[-1]),) if function else ()

        found: dict[Signature, Condition] = {}
        for signatures, builds in variants(condition, read).items():
            for signature in signatures:
                found[signature] = found.get(signature, NEVER) | builds
        return [each._replace(when=str(builds)) if builds.macro else each for each, builds in found.items()]

    def _needs_expansion(self, code: str, function: FunctionHead | None) -> bool:
        source = self.source
        if function is None:
            first = WORD.match(code)
            called = _CALL.findall(code) if "(" in code else ()
            return any(map(source.may_be_macro, [first[0] if first else "", *called]))
        if source.may_be_macro(function.name) or "(" in code[function.end : function.end + 2]:
            return True
        if function.start and source.may_hold_macro(code[: function.start]):
            return True
        if not source.may_hold_macro(function.param_text):
            return False
        unnamed = [param.type for param in function.params if not param.name]
        return bool(unnamed) and source.may_hold_macro(" ".join(unnamed))

    def _written(self, head: Head, code: str, function: FunctionHead, when: str, ending: str) -> Signature:
        outline, offset = self.source.outline, head.start + function.name_start
        if not self.text.startswith(function.name, offset):  # A comment or a directive comes before it.
            offset = _find_name(outline, function.name, head.start)
        line, column = outline.position(offset)
        name, text = head.namespace + function.name, code[function.start : function.end]
        return Signature(name, function.param_text, text, self.file, line, column, when, ending == "{")

    def _made(self, head: Head, text: str) -> Iterator[Signature]:
        line, column = self.source.outline.position(head.start)
        for inner in heads(Outline(text), head.namespace):
            code = text[inner.start : inner.end]
            if function := read_function_head(code):
                name, spelt = inner.namespace + function.name, _laid_out(code[function.start : function.end])
                is_definition = text.startswith("{", inner.end)
                params = " ".join(function.param_text.split())  # So that spacing makes no variant.
                yield Signature(name, params, spelt, self.file, line, column, "", is_definition, True)


def _with_name(name: str, signatures: list[Signature]) -> list[Signature]:
    return [each for each in signatures if each.name.rpartition("::")[2] == name]


def _find_name(outline: Outline, name: str, start: int) -> int:
    """Where `name` is first written as a word of its own soon after `start`, or else `start`."""
    for word in WORD.finditer(outline.text, start, start + 2000):
        if word[0] == name and outline.is_code(word.start()):
            return word.start()
    return start


def _laid_out(text: str) -> str:
    """A macro's text is one line with runs of space in it."""
    text = " ".join(text.split()) if '"' not in text else tidy(text)
    return text.replace("( ", "(").replace("> void ", ">\nvoid ", 1)
