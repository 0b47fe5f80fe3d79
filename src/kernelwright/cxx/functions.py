"""The functions that a file declares at namespace level, those that its macros declare included."""

import re
from collections.abc import Iterator

from kernelwright.cxx.conditions import ALWAYS, NEVER, Condition
from kernelwright.cxx.declarations import FunctionHead, read_function_head
from kernelwright.cxx.extents import extent
from kernelwright.cxx.fragments import WORD, macro_arguments, tidy, without_comments
from kernelwright.cxx.outline import Outline
from kernelwright.cxx.preprocessor import Preprocessor
from kernelwright.cxx.scopes import Head, heads
from kernelwright.cxx.signatures import Signature
from kernelwright.cxx.variants import Builds, variants

_CALLED = re.compile(r"\w+(?=\s*\()")


def functions_in(source: Preprocessor, head: Head, file: str, expand: bool = False) -> list[Signature]:
    """What `head` declares, one signature for each variant. Raises `SourceError`.

    Macros are expanded only if `expand` is set or one may make a name or a parameter, so that a
    signature keeps the spelling that its author gave it.
    """
    outline = source.outline
    condition = source.condition_at(head.start)
    if condition is NEVER:
        return []
    written = outline.text[head.start : head.end]
    ending = outline.text[head.end : head.end + 1]
    if not expand and "#" not in written and ending in (";", "{"):
        code = without_comments(written)
        function = read_function_head(code)
        if not _needs_expansion(source, code, function):
            return [_signature(outline, head, file, code, function, condition, ending)] if function else []

    def read(builds: Builds) -> tuple[Signature, ...]:
        code = extent(source, head.start, builds, ";{}").text
        function = read_function_head(code[:-1])
        if expand or _needs_expansion(source, code, function):
            return tuple(_expanded(source, head, file, code, builds))
        return (_signature(outline, head, file, code, function, ALWAYS, code[-1]),) if function else ()

    found: dict[Signature, Condition] = {}
    for signatures, builds in variants(condition, read).items():
        for signature in signatures:
            found[signature] = found.get(signature, NEVER) | builds
    return [signature._replace(when=str(builds)) for signature, builds in found.items()]


def _needs_expansion(source: Preprocessor, code: str, function: FunctionHead | None) -> bool:
    if function is None:
        first = WORD.match(code)
        return any(map(source.may_be_macro, [first[0] if first else "", *_CALLED.findall(code)]))
    if function.start and source.may_hold_macro(code[: function.start]):
        return True
    if source.may_be_macro(function.name) or code[function.end :].lstrip().startswith("("):
        return True
    return any(not param.name and source.may_hold_macro(param.type) for param in function.params)


def _signature(
    outline: Outline, head: Head, file: str, code: str, function: FunctionHead, when: Condition, ending: str
) -> Signature:
    offset = head.start + function.name_start
    if not outline.text.startswith(function.name, offset):  # A comment or a directive comes before it.
        offset = _find_name(outline, function.name, head)
    line, column = outline.position(offset)
    text = code[function.start : function.end].replace("\r\n", "\n")
    name = head.namespace + function.name
    return Signature(name, function.params, text, file, line, column, str(when), ending == "{")


def _find_name(outline: Outline, name: str, head: Head) -> int:
    """Where `name` is written as a word of its own in `head`, or else the head's start."""
    for word in WORD.finditer(outline.text, head.start, head.end):
        if word[0] == name and outline.is_code(word.start()):
            return word.start()
    return head.start


def _expanded(source: Preprocessor, head: Head, file: str, code: str, builds: Builds) -> Iterator[Signature]:
    """A head may be many macro calls with no `;` between them, and a real declaration at its end."""
    outline = source.outline
    searched = head.start
    while code:
        # Expand call by call, so that each function gets the line of its own call.
        word = WORD.match(code)
        call = word and code.startswith("(", word.end()) and macro_arguments(code, word.end())
        text = source.expand(code[: call[1]], head.start, builds).rstrip() if call else ""
        if call and text.endswith((";", "}")):
            code = code[call[1] :].lstrip()
        elif word and not call and code[word.end() :].strip() in (";", "}"):
            text, code = source.expand(code, head.start, builds), ""
        else:
            own = read_function_head(code[:-1])
            if own and not _needs_expansion(source, code, own) and code.startswith("template"):
                yield _signature(outline, head._replace(start=searched), file, code, own, ALWAYS, code[-1])
                return
            text, code = source.expand(code, head.start, builds), ""
        start = _find_name(outline, word[0], head._replace(start=searched)) if word else searched
        searched = min(start + 1, head.end)
        line, column = outline.position(start)
        for inner in heads(Outline(text), head.namespace):
            written = text[inner.start : inner.end]
            if function := read_function_head(written):
                spelt = _layout(written[function.start : function.end])
                is_definition = text.startswith("{", inner.end)
                name = inner.namespace + function.name
                yield Signature(name, function.params, spelt, file, line, column, "", is_definition, True)


def _layout(text: str) -> str:
    """A macro's text is one line with runs of space in it."""
    text = " ".join(text.split()) if '"' not in text else tidy(text)
    return text.replace("( ", "(").replace("> void ", ">\nvoid ", 1)
