import random

import pytest
from support.cxx import gcc_tokens

from kernelwright.cxx.headers import parse_macros
from kernelwright.cxx.lexer import spellings
from kernelwright.cxx.limits import LimitError, SourceError
from kernelwright.cxx.macros import expand


def expanded(definitions, text):
    return expand(text, parse_macros(definitions).get)


def with_undefs(definitions, text):
    return "\n".join([definitions, text, *(f"#undef {name}" for name in parse_macros(definitions))])


HARD_CASES = [
    ("#define f(a) a*g\n#define g(a) f(a)", "f(2)(9)"),
    ("#define A A B\n#define B A", "A B"),
    ("#define id(x) x\n#define self id(self)", "id(id(self))"),
    ("#define f(x) x\n#define open f(open", "open)"),
    ("#define S(x) #x\n#define T(x) S(x)\n#define N 4", r"""S( N  + "a\n"  '"' ) T(N) T(N+N) S() T(-N)"""),
    ("#define C(a, b) a##b\n#define xy 1", "C(x, y) C(, y) C(x,) C(,) C(1, e) C(+, =) C(a b, c d)"),
    ("#define C(a, b, c) p a ## b ## c q", "C(,,) C(1,,) C(,2,) C(,,3)"),
    ("#define L(f, ...) g(f, ##__VA_ARGS__)", "L(a) L(a,) L(a, b, c)"),
    ("#define L(rest...) g(rest) #rest", "L() L(a , b)"),
    ("#define O(a, ...) f(a __VA_OPT__(, __VA_ARGS__))\n#define E", "O(1) O(1,) O(1, E) O(1, 2, 3)"),
    ("#define O(...) x ## __VA_OPT__(y) z", "O() O(1)"),
    ("#define M(x) -x\n#define W(x) x", "M(-1) W(a)W(b) W(/)W(/) 1"),
    ("#define F() 1\n#define G F", "F G() F ( ) G"),
    ("#define e 2\n#define L 3\n#define R 4", """1e+e 0x1.e L"e" L 'e' R"x(e ")x" 1'0e"""),
    ("#define P(x, y) x y", """P("a,b", ',') P((a, b), c) P(R"(,))", d)"""),
    ("#define W(x) L ## #x", "W(a)"),
    ("#define N(_1, _2, n, ...) n\n#define COUNT(...) N(__VA_ARGS__, 2, 1)", "COUNT(a) COUNT(a, b)"),
    ("#define E()\n#define D(x) x E()\n#define V(x) x\n#define A() 1", "D(A)() V(D(A)())"),
]


def test_hard_cases_expand_as_in_gcc(need):
    judged = gcc_tokens(need("gcc"), [with_undefs(*case) for case in HARD_CASES])
    assert [spellings(expanded(*case)) for case in HARD_CASES] == judged


def random_code(rng, names, depth=0):
    pieces = []
    for _ in range(rng.randint(0, 3)):
        name = rng.choice(names)
        if depth < 2 and rng.random() < 0.45:
            name += (
                "(" + ",".join(random_code(rng, names, depth + 1) for _ in range(rng.choice([1, 1, 2]))) + ")"
            )
        pieces.append(name)
    return " ".join(pieces)


def random_program(rng):
    names = ["A", "B", "F", "G", "V", "AB", "k", "1", "+", '"s"', ""]
    lines = []
    for head, params in [
        ("A", ""),
        ("B", ""),
        ("AB", ""),
        ("F(x)", "x"),
        ("G(x,y)", "x y"),
        ("V(x,...)", "x __VA_ARGS__"),
    ]:
        own = params.split()
        pasted = [f"{rng.choice([*own, 'A'])} ## {rng.choice([*own, 'B'])}"]
        lines.append(
            f"#define {head} {random_code(rng, names + own * 3 + pasted + ['#' + p for p in own[:1]], 1)}"
        )
    return "\n".join(lines), random_code(rng, names[:6])


@pytest.mark.parametrize("seed", range(3))
def test_random_macros_expand_as_in_gcc(need, seed):
    rng = random.Random(seed)
    programs = [random_program(rng) for _ in range(1000)]
    judged = gcc_tokens(need("gcc"), [with_undefs(*program) for program in programs])
    accepted = [
        (program, tokens) for program, tokens in zip(programs, judged, strict=True) if tokens is not None
    ]
    assert len(accepted) > 400
    for program, tokens in accepted:
        assert spellings(expanded(*program)) == tokens, program


@pytest.mark.parametrize(
    ("definitions", "text", "message"),
    [
        ("#define F(a, b) a", "F(1)", "takes 2 argument"),
        ("#define F(a, b, ...) a", "F(1)", "takes at least 2"),
        ("#define F(a) a", "F(1", "never closes"),
        ("#define F(a", "", "parameters that close"),
    ],
)
def test_a_wrong_call_is_refused(definitions, text, message):
    with pytest.raises(SourceError, match=message):
        expanded(definitions, text)


@pytest.mark.parametrize(
    ("definitions", "text"),
    [
        ("\n".join(f"#define M{i + 1} M{i} M{i}" for i in range(40)), "M40"),
        ("#define D(x) x x x x x x x x", "D(" * 30 + "a" + ")" * 30),
        ("#define I(x) x", "I(" * 500 + ")" * 500),
    ],
)
def test_growth_without_bound_is_refused(definitions, text):
    with pytest.raises(LimitError):
        expanded(definitions, text)
