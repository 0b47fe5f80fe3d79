"""Arguments and results are what the program passed, as the compiler judges."""

import random

import pytest
from support.lab import PROGRAMS

from kernelwright import trace
from kernelwright.core.diagnostics import InputError

INTEGERS = {
    **{f"int{bits}_t": (-(1 << bits - 1), (1 << bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": (0, (1 << bits) - 1) for bits in (8, 16, 32, 64)},
    "__int128": (-(1 << 62), 1 << 62),
    "_Bool": (0, 1),
}
FLOATS = ["float", "double", "long double"]


class RandomApi:
    """A type is a function that gives a C initialiser and the value that a recording should show."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.declarations = ["#include <stdint.h>", "typedef int pair __attribute__((vector_size(8)));"]
        self.declarations.append("typedef union { float f; int32_t i; } either;")

    def integer(self, low, high):
        value = self.rng.randint(low, high)
        return f"{value + 1}LL - 1" if value < 0 else f"{value}ULL", value

    def real(self):
        value = self.rng.randint(-800, 800) / 8
        return str(value), value

    def complex(self):
        (_, real), (_, imag) = self.real(), self.real()
        return f"__builtin_complex({real}, {imag})", {"real": real, "imag": imag}

    def type(self, depth=0):
        roll = self.rng.random()
        if roll < 0.3 and depth < 2:
            return self.record(depth)
        if roll < 0.6:
            return self.rng.choice(FLOATS + FLOATS[:2] * 3), self.real
        if roll < 0.66:
            return f"{self.rng.choice(FLOATS)} _Complex", self.complex
        if roll < 0.7:
            union = "either", lambda: ("{.i = 0x01020304}", b"\4\3\2\1")
            return self.rng.choice([union, ("pair", lambda: ("{1, 2}", b"\1\0\0\0\2\0\0\0"))])
        name = self.rng.choice(list(INTEGERS))
        return name, lambda: self.integer(*INTEGERS[name])

    def member(self, name, depth):
        spelling, make = self.type(depth + 1)
        roll = self.rng.random()
        if roll < 0.1:
            return f"int {name} : 5;", lambda: self.integer(-16, 15)
        if roll < 0.25:
            length = self.rng.randint(1, 3)
            return f"{spelling} {name}[{length}];", lambda: braced([make() for _ in range(length)])
        return f"{spelling} {name};", make

    def record(self, depth):
        members = {f"m{n}": self.member(f"m{n}", depth) for n in range(self.rng.choice([1, 1, 2, 2, 3, 4]))}
        name = f"s{len(self.declarations)}"
        packing = self.rng.choice([""] * 8 + ["__attribute__((packed))", "__attribute__((aligned(16)))"])
        body = " ".join(text for text, _ in members.values())
        self.declarations.append(f"typedef struct {packing} {{ {body} }} {name};")

        def make():
            text, values = braced([make_member() for _, make_member in members.values()])
            return text, dict(zip(members, values, strict=True))

        return name, make


def braced(parts):
    return "{" + ", ".join(text for text, _ in parts) + "}", [value for _, value in parts]


@pytest.mark.parametrize("seed", [1])
def test_random_signatures_are_read_as_the_compiler_passes_them(lab, write, seed):
    api, definitions, calls, expected = RandomApi(seed), [], [], []
    for number in range(200):
        types = [api.type() for _ in range(api.rng.randint(1, 14))]
        values = [make() for _, make in types]
        parameters = ", ".join(f"{name} p{n}" for n, (name, _) in enumerate(types))
        api.declarations.append(prototype := f"{types[-1][0]} f{number}({parameters});")
        definitions.append(f"{prototype[:-1]} {{ return p{len(types) - 1}; }}")
        arguments = [
            f"({name}){text if text[0] == '{' else f'({text})'}"
            for (name, _), (text, _) in zip(types, values, strict=True)
        ]
        calls.append(f"f{number}({', '.join(arguments)});")
        expected.append((prototype, [value for _, value in values], values[-1][1]))
    header = write("random.h", "\n".join(api.declarations))
    flags = ["-O0", "-Wno-psabi", "-Wno-packed-bitfield-compat", f"-include{header}"]
    library = lab.build(f"librandom{seed}.so", write("library.c", "\n".join(definitions)), *flags)
    main = write("main.c", "int main(void) {\n" + "\n".join(calls) + "\n}")
    program = lab.build(f"random{seed}", main, f"-lrandom{seed}", *flags)
    found = lab.record(program, header=header, library=library).calls()
    for call, (prototype, arguments, result) in zip(found, expected, strict=True):
        assert (list(call.arguments.values()), call.result) == (arguments, result), prototype


def test_a_wide_vector_is_passed_on_and_said_to_be_unrecorded(native, write):
    header = write(
        "wide.h", "typedef int wide __attribute__((vector_size(32)));\nint f(int a, wide v, int b);"
    )
    source = write("wide.c", '#include "wide.h"\nint f(int a, wide v, int b) { return v[7] + b; }')
    library = native.build("libwide.so", source, "-Wno-psabi")
    main = write(
        "main.c", '#include "wide.h"\nint main(void) { return f(1, (wide){0, 0, 0, 0, 0, 0, 0, 5}, 2) != 7; }'
    )
    program = native.build("wide", main, "-lwide", "-Wno-psabi")
    [call] = native.record(program, header=header, library=library).calls()
    assert (call.arguments, call.result) == ({"a": 1}, 7)
    for _ in ("generated", "cached"):
        warnings = native.prepare([program], header=header, library=library).warnings
        assert [(found.code, found.span.line) for found in warnings] == [("values-not-recorded", 2)]


def test_outputs_are_read_only_after_success_and_only_from_readable_memory(lab):
    *counts, create, fill = lab.record("client", "outputs").calls()
    assert [(call.arguments["*count_out"], call.result, call.failed) for call in counts] == [
        (42, "LAB_OK", False),
        (trace.MISSING, "LAB_REFUSED", True),
        (trace.MISSING, "LAB_OK", False),
    ]
    assert create.arguments["*handle"] == 0xABC0
    assert list(fill.arguments) == ["device_count", "y"]


def test_strings_are_copied_at_once_and_never_past_readable_memory(lab):
    *calls, greeting = lab.record("client", "strings").calls()
    text, empty, null, hole, unended, counted, large = (next(iter(call.arguments.values())) for call in calls)
    assert (text.encode(errors="surrogateescape"), empty, null) == (b'a"b\n\xff\xc3\xa9', "", 0)
    assert (type(hole), hole - unended, counted) == (trace.Address, 3, "xxx")
    assert (type(large), large) == (trace.CutString, "y" * 4096)
    assert greeting.result == "hello"


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_only_read_only_text_is_read_without_asking_the_kernel(native, linking):
    program = native.build(f"constants{linking}", "constants.c", "-llab", "-D_GNU_SOURCE", linking)
    names = [call.arguments["name"] for call in native.record(program, "unasked").calls()]
    assert (names[:2], [type(name) for name in names[2:]]) == (["literal", "plugin"], [trace.Address] * 2)


def test_the_text_of_an_unloaded_library_is_not_read(lab):
    lab.build("unresolved.so", "plugin.c", "-llab", "-DUNRESOLVED")
    program = lab.build("constants", "constants.c", "-llab", "-D_GNU_SOURCE")
    names = [call.arguments["name"] for call in lab.record(program, "unloaded").calls()]
    assert [name == "plugin" for name in names] == [True, False, False] * 2


# Parameters; arguments, where `T` is "abcdefgh"; what is shown of it, and whether that is marked as cut.
COUNTED = [
    ("int, const char *, int, void (*)(void *)", "1, T, 3, 0", "abc", True),
    ("const char *, int", "T, -1", "abcdefgh", False),
    ("const char *, int", "T, 0", "", True),
    ("const char *buf, unsigned buflen", "T, 3", "abc", False),
    ("const char *zKey, int flags, int nKey", "T, 1, 3", "abc", False),
    ("const char *a, const char *b, size_t n", 'T, "", 3', "abc", True),
    ("const char *text, size_t most", "T, 3", "abc", True),
    ("int length, const char *text", "3, T", "abc", True),
    ("const char *name, size_t size", "T, 3", "abc", True),
    ("const char *name, int flags", "T, 3", "abcdefgh", False),
    ("const char *path, const char *data, size_t data_size", 'T, "", 3', "abcdefgh", False),
    ("void *data, size_t size, const char *name", "0, 3, T", "abcdefgh", False),
]


def test_no_text_is_read_beyond_a_number_that_may_be_its_length(native, write):
    header = write(
        "counted.h",
        "#include <stddef.h>\n" + "".join(f"void f{n}({row[0]});" for n, row in enumerate(COUNTED)),
    )
    source = write("counted.c", "".join(f"void f{n}(void) {{}}" for n in range(len(COUNTED))))
    library = native.build("libcounted.so", source)
    body = "".join(f"f{n}({row[1]});" for n, row in enumerate(COUNTED))
    main = write("main.c", f'#include "counted.h"\n#define T "abcdefgh"\nint main(void) {{ {body} }}')
    calls = native.record(native.build("counted", main, "-lcounted"), header=header, library=library).calls()
    texts = [next(each for each in call.arguments.values() if isinstance(each, str)) for call in calls]
    assert [(text, type(text) is trace.CutString) for text in texts] == [row[2:] for row in COUNTED]


def test_success_is_not_a_name_that_only_ends_like_it_and_counted_results_are_not_read(native, write):
    declarations = """
    typedef enum { A_NOT_OK, A_OK } a;
    typedef enum { B_PARTIAL_SUCCESS = 1, B_SUCCESS = 2 } b;
    a first(a given); b second(b given); const char *third(int *size);
    """
    header = write("status.h", declarations)
    definitions = """a first(a given) { return given; } b second(b given) { return given; }
    const char *third(int *size) { *size = 2; return "abcdef"; }"""
    library = native.build("libstatus.so", write("status.c", declarations + definitions))
    body = (
        "int size; first(A_OK), first(A_NOT_OK), second(B_SUCCESS), second(B_PARTIAL_SUCCESS), third(&size);"
    )
    program = native.build(
        "status", write("main.c", f"{declarations} int main(void) {{ {body} }}"), "-lstatus"
    )
    *calls, third = native.record(program, header=header, library=library).calls()
    assert [call.failed for call in calls] == [False, True, False, True]
    assert type(third.result) is trace.Address


def test_several_results_may_be_success(native, write):
    declarations = """
    typedef enum { Z_OK, Z_STREAM_END, Z_ERROR_NOT_DONE } status;
    status code(status given); int step(int given); status start(status given); int old();
    """
    definitions = """status code(status given) { return given; } int step(int given) { return given; }
    status start(status given) { return given; } int old() { return 0; }"""
    library = native.build("libseveral.so", write("several.c", declarations + definitions))
    body = "code(0), code(1), code(2), step(100), step(-1), step(0), start(2), start(1), old();"
    main = write("main.c", f"{declarations} int main(void) {{ {body} }}")
    overrides = write("o.toml", 'version = 1\n[success]\nstep = "100 | -1"\nstart = "Z_OK|Z_ERROR_NOT_DONE"')
    program = native.build("several", main, "-lseveral")
    run = native.record(program, header=write("a.h", declarations), library=library, overrides=overrides)
    assert [int(call.failed) for call in run.calls()] == [0, 0, 1, 0, 0, 1, 0, 1, 0]
    assert "old() = 0" in str(list(trace.dump(trace.open_recording(run.path))))


def test_overrides_say_what_to_read(lab):
    good, bad, negative = lab.record("client", "query", overrides=PROGRAMS / "overrides.toml").calls()
    shown = [good.arguments[name] for name in ("*shape", "*sizes", "label", "*area")]
    assert (shown, good.failed) == ([{"rows": 2, "columns": 3}, [5, -6], "2x3", 6.0], False)
    assert (bad.arguments["*sizes"], bad.arguments["*area"], bad.failed) == (
        trace.MISSING,
        trace.MISSING,
        True,
    )
    assert negative.arguments["*sizes"] is trace.MISSING


def test_overrides_can_forbid_a_read_as_windows_saves_them(native, write):
    overrides = write("o.toml", '\ufeffversion = 1\r\n[pointers."lab_c*"]\r\n"*" = "opaque"\r\n')
    calls = native.record("client", "outputs", overrides=overrides).calls()
    assert not [name for call in calls for name in call.arguments if name.startswith("*")]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('[pointers.lab_cuont]\ncount_out = "out"', 3, "did you mean `lab_count`"),
        ('[pointers.lab_count]\ncount_uot = "out"', 3, "did you mean `count_out`"),
        ('[pointers.lab_count]\nrefuse = "out"', 3, "no pointer `refuse`"),
        ('[pointers.lab_count]\ncount_out = "output"', 3, "not a direction"),
        ("[pointers.lab_count]\ncount_out = 1", 3, "must be a string"),
        ('[pointers.lab_query]\nsizes = "in[shape]"', 3, "neither a number nor an integer parameter"),
        ('[pointers.lab_query]\narea = "string"', 3, "does not point to characters"),
        ('[success]\nlab_count = "LAB_OKAY"', 3, "did you mean `LAB_OK`"),
        ('[success]\nlab_count = "LAB_OK | zero"', 3, "`zero` is not a result"),
        ('[success]\nlab_add = "0x100000000"', 3, "not a result of `lab_add`"),
        ('[success]\nlab_sum = "zero"', 3, "not a result of `lab_sum`"),
        ('[success]\nlab_state = "zero"', 3, "neither a function"),
        ('[pointer.lab_count]\ncount_out = "out"', 2, "did you mean `pointers`"),
        ('resolvers = "lab_resolve"', 2, "must be a list"),
    ],
)
def test_a_fault_in_overrides_has_its_line(native, write, text, line, words):
    with pytest.raises(InputError) as caught:
        native.prepare(["true"], overrides=write("o.toml", f"version = 1\n{text}\n"))
    [fault] = caught.value.diagnostics
    assert (fault.span.line, words in f"{fault.message} {fault.help}") == (line, True)


def test_newer_overrides_are_refused(native, write):
    with pytest.raises(InputError, match="newer than this release"):
        native.prepare(["true"], overrides=write("o.toml", "version = 2\n"))
