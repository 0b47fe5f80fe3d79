import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.cxx.lexer import code_tokens, spell, spellings, tokenize
from kernelwright.cxx.outline import Outline

PIECES = [
    " X ", " X ", "\n", "\r\n", " \\\n", " ", "//", "/*", "*/", "/", '"', '"a\\"b"', " 'c' ", " '\"' ",
    " 1'000 ", ' R"(', ')"', ' u8R"x(', ')x"', "\n#define Y ", "\n  # if ", "é", "(",
    ";", "\n#include <a/b.h>\n",
]  # fmt: skip
code = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@given(st.text() | code)
def test_tokens_join_to_the_text(text):
    tokens = list(tokenize(text))
    assert "".join(token.text for token in tokens) == text
    assert all(text[token.offset : token.end] == token.text for token in tokens)


@settings(max_examples=1500)
@given(code)
def test_the_outline_agrees_with_the_tokens_on_what_is_code(text):
    outline = Outline(text)
    found = [offset for offset, character in enumerate(text) if character == "X" and outline.is_code(offset)]
    assert found == [token.offset for token in code_tokens(text) if token.text == "X"]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("a->*b...c<<=1", ["a", "->*", "b", "...", "c", "<<=", "1"]),
        ("1'000 1e+5f .5 0x1p-3 a'b'", ["1'000", "1e+5f", ".5", "0x1p-3", "a", "'b'"]),
        ('R"x( )" )x" u8"a\\"" FOOR"("', ['R"x( )" )x"', 'u8"a\\""', "FOOR", '"("']),
        ("a // b \\\r\n c\r\nd /* e */ f /* g", ["a", "d", "f"]),
        ("don't\nstop", ["don", "'", "t", "stop"]),
    ],
)
def test_spellings(text, tokens):
    assert spellings(text) == tokens
    assert [token.text for token in code_tokens(text)] == tokens


def test_a_directive_is_one_token():
    tokens = code_tokens("f() {\n  #define A { \\\n ( // why\n}")
    assert [token.text for token in tokens] == ["f", "(", ")", "{", "#define A { \\\n (", "}"]


def test_spell_gives_one_style():
    assert spell(spellings("const  std :: map< int,T *const> &x")) == "const std::map<int, T* const>& x"
