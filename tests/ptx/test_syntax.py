"""The parser reads all of PTX, prints it back unchanged, and locates what is not PTX."""

import struct
from pathlib import Path

import pytest

from kernelwright.core.diagnostics import InputError
from kernelwright.ptx import syntax
from kernelwright.ptx.syntax import (
    Address,
    Brace,
    Float,
    Group,
    Immediate,
    Not,
    Pair,
    Register,
    Special,
    Symbol,
    Variable,
    Vector,
    parse_module,
    print_function,
    print_module,
    read_module,
)

DATA = Path(__file__).parent / "data"
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
REGISTERS = ".reg .pred p, q; .reg .b32 %r<9>; .reg .b64 %rd<9>;"
R1, R2, RD1 = Register("%r1", "b32"), Register("%r2", "b32"), Register("%rd1", "b64")
P, Q = Register("p", "pred"), Register("q", "pred")


def entry(body):
    return parse_module(f"{HEADER}.entry k()\n{{ {REGISTERS}\n{body}\n}}\n").entry()


def reprinted(module, change=lambda body: body):
    functions = [module.function(name) for name in module.definitions]
    return print_module(module, {each.item: print_function(each, change(each.body)) for each in functions})


def respelled(body):
    """No statement is as it was read, scopes are gone, and the printer declares the registers."""
    kept = [item for item in body if not isinstance(item, Brace)]
    return [
        item._replace(start=0) for item in kept if not (isinstance(item, Variable) and item.space == "reg")
    ]


def test_every_sample_is_printed_back_byte_for_byte():
    paths = sorted(DATA.rglob("*.ptx"))
    assert len(paths) > 70
    for path in paths:
        assert reprinted(read_module(path)).encode() == path.read_bytes(), path


def test_respelled_statements_assemble_to_the_same_machine_code(run, write):
    module = read_module(DATA / "syntax/everything.ptx")
    listings = []
    for text in (module.source.text, reprinted(module, respelled)):
        run("ptxas", "-arch=sm_90a", write("module.ptx", text), "-o", "module.cubin")
        listings.append(run("nvdisasm", "-c", "module.cubin"))
    assert "HMMA" in listings[0]
    assert listings[0] == listings[1]


@pytest.mark.parametrize(
    ("text", "operand"),
    [
        ("%r1", R1),
        ("%tid.x", Special("%tid.x")),
        ("%clock64", Special("%clock64")),
        ("%r9", Symbol("%r9")),
        ("table + 8", Symbol("table", 8)),
        ("[ %rd1 + 0 ]", Address(RD1, 0)),
        ("[%rd1+-8]", Address(RD1, -8)),
        ("[%rd1+0xFFFFFFFFFFFFFFF0]", Address(RD1, -16)),
        ("[table+4*3]", Address(Symbol("table"), 12)),
        ("[256]", Address(None, 256)),
        ("{ %r1 }", Vector((R1,))),
        ("{%r1, _}", Vector((R1, syntax.SINK))),
        ("!p", Not(P)),
        ("%r1 | q", Pair(R1, Q)),
        ("-1", Immediate(-1)),
        ("0xffU", Immediate(255)),
        ("017", Immediate(15)),
        ("0b101", Immediate(5)),
        ("WARP_SZ - 1", Immediate(31)),
        ("0f3F800000", Float(0x3F800000, 32)),
        ("-0d3FF0000000000000", Float(0xBFF0000000000000, 64)),
        ("1.5e-3", Float(struct.unpack("<Q", struct.pack("<d", 1.5e-3))[0], 64)),
    ],
)
def test_operands_are_decoded_and_their_spelling_reads_the_same(text, operand):
    assert entry(f"op {text};").instructions[0].operands == (operand,)
    assert entry(f"op {operand};").instructions[0].operands == (operand,)


def test_constant_expressions_have_the_values_that_ptxas_gives_them(run, write):
    expressions = (
        "1+2*3-4, (1+2)*3, -7/2, -7 % 4, -1>>1, (.u64)-1>>60, 1<<4|3, ~0>>63, (-8&-1)>>62, !5+!0, 3>2?10:20, "
        "-1<1, -1<1U, 1&&0||2, 6^3&5, 0x8000000000000000>>63, 1.5>1.25, 10-3-2, 1==1!=0, "
        "(-1%-2)-2>>63, (-8|1)>>62, (1?-1:1U)>>63, 1<<65"
    )
    text = f"{HEADER}.visible .global .s64 values[] = {{{expressions}}};"
    module = parse_module(text)
    ours = [item.value.value % 2**64 for item in module.initial_values(module.variables["values"])]
    run("ptxas", "-arch=sm_80", write("module.ptx", text), "-o", "module.cubin")
    elf = pytest.importorskip("elftools.elf.elffile").ELFFile.load_from_path("module.cubin")
    with elf:
        assert ours == list(
            struct.unpack(f"<{len(ours)}Q", elf.get_section_by_name(".nv.global.init").data())
        )


def test_a_call_over_several_lines_has_its_lists():
    (call,) = entry("@!p call.uni (%r1), // result\n f, (\n%r2, 4\n);").instructions
    assert call[:4] == ("call", ("uni",), (Group((R1,)), Symbol("f"), Group((R2, Immediate(4)))), Not(P))


def test_names_of_nested_scopes_are_unique():
    block = "{ .reg .f32 %r1; bra done; mov.f32 %r1, 1.0; done: }"
    instructions = entry(f"{block} {block} mov.b32 %r1, 2; bra done; done:").instructions
    registers = [item.operands[0] for item in instructions if item.opcode == "mov"]
    assert [register.type for register in registers] == ["f32", "f32", "b32"]
    assert len({register.name for register in registers}) == 3
    assert len({item.operands[0] for item in instructions if item.opcode == "bra"}) == 3


def test_parameters_and_variables_have_their_sizes():
    module = read_module(DATA / "syntax/everything.ptx")
    described = [(item.size, item.alignment) for item in module.entry("tensor").parameters]
    assert described == [(8, 8), (128, 64), (4, 4)]
    assert module.entry("tensor").sizes("reqntid") == (128, 1, 1)
    assert module.variables["offsets"].shape == (3, 2)
    values = module.initial_values(module.variables["offsets"])
    assert [(item.position, item.value.value) for item in values] == [(0, -1), (1, 0), (2, 7), (4, 1), (5, 2)]


def test_only_changed_statements_lose_their_text():
    function = entry("mov.b32   %r1 ,1; // one\n  mov.b32   %r2 ,2; /* two */ ret ;")
    first, second, last = function.instructions
    changed = second._replace(operands=(Register("%new", "b32"), Immediate(3)))
    text = print_function(function, [*function.body[:-3], first, changed, last])
    assert ".reg .b32 \t%new;" in text
    assert text.endswith("mov.b32   %r1 ,1;\n\tmov.b32 \t%new, 3; /* two */ ret ;\n}")


def test_a_fault_in_one_function_does_not_matter_to_another():
    module = parse_module(f"{HEADER}.entry good() {{ ret; }} .entry bad() {{ ? }}")
    assert len(module.entry("good").instructions) == 1
    with pytest.raises(InputError):
        module.entry("bad")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "starts with `.version`"),
        ("// old Mac\r.version 8.0\r", 1, "bare CR"),
        ("int main() {}", 1, "expected a PTX directive"),
        (f"{HEADER}.entry k() {{\nret;", 4, "cut short"),
        (f"{HEADER}.entry k() {{ /* \nret; }}", 4, "comment"),
        (f"{HEADER}.global .u32 x", 4, "no `;`"),
        (f"{HEADER}.entry k() {{}}\n.entry k() {{}}", 5, "defined twice"),
        (f"{HEADER}.entry k(\n.param .u31 n) {{}}", 5, "no known type"),
        (f"{HEADER}.entry k() {{\nret\n}}", 5, "ends in `;`"),
        (f"{HEADER}.entry k() {{ .reg .b32 a;\nmov.b32 a, a\nret; }}", 5, "expected `,` or `;`"),
        (f"{HEADER}.entry k() {{ .reg .b32 a;\nmov.b32 a, 1\nret; }}", 5, "not a valid constant"),
        (f"{HEADER}.entry k() {{ .reg .b32 a;\nadd.s32 a, , a; }}", 5, "operand is missing"),
        (f"{HEADER}.entry k() {{\nld.u32 a, [a; }}", 5, "brackets"),
        (f"{HEADER}.entry k() {{\n@p ret; }}", 5, "not a declared predicate"),
        (f"{HEADER}.entry k() {{ a:\na: ret; }}", 5, "defined twice"),
        (f"{HEADER}.entry k() {{\nmov.b32 a, 1/0; }}", 5, "divides by zero"),
        (f"{HEADER}.entry k() {{\nmov.b64 a, 18446744073709551616; }}", 5, "not a valid constant"),
    ],
)
def test_what_is_not_ptx_is_refused_with_its_line(text, line, words):
    with pytest.raises(InputError, match=words) as failure:
        parse_module(text).entry()
    assert failure.value.diagnostics[0].span.line == line


@pytest.mark.parametrize(
    "body",
    [
        "{" * 200 + "}" * 200,
        "op " + "(" * 200 + "1" + ")" * 200 + ";",
        "op " + "{" * 200 + "1" + "}" * 200 + ";",
    ],
    ids=["scopes", "expression", "vector"],
)
def test_deep_nesting_meets_a_limit(body):
    with pytest.raises(InputError, match="limit-exceeded"):
        entry(body)


@pytest.mark.parametrize(
    "text",
    [
        ".entry k() {" + "word " * 300_000 + "}",
        ".entry k() { @" + " " * 1_000_000 + "? }",
        ".entry" + " " * 1_000_000 + "{}",
        ".entry k() " + ".pragma " * 200_000,
    ],
    ids=["no semicolon", "no guard", "no name", "no body"],
)
def test_long_faulty_text_is_refused_without_being_rescanned(text):
    with pytest.raises(InputError, match="syntax-error"):
        parse_module(HEADER + text).entry()


def test_files_as_windows_saves_them_give_the_same_statements(write):
    text = (DATA / "syntax/everything.ptx").read_text()
    saved = b"\xef\xbb\xbf// caf\xe9\r\n" + text.replace("\n", "\r\n").encode()
    clean, other = parse_module(text), read_module(write("saved.ptx", saved))
    for name in clean.definitions:
        assert list(map(str, other.function(name).body)) == list(map(str, clean.function(name).body))


def test_a_wrong_entry_name_gets_a_suggestion():
    module = parse_module(f"{HEADER}.entry saxpy() {{}} .entry sgemv() {{}}")
    with pytest.raises(InputError, match="ambiguous-entry"):
        module.entry()
    with pytest.raises(InputError, match="unknown-entry") as failure:
        module.entry("saxby")
    assert "`saxpy`" in failure.value.diagnostics[0].help


def test_a_range_of_registers_that_is_declared_again_prints_back_unchanged():
    module = parse_module(f"{HEADER}.entry k()\n{{ {REGISTERS} mov.b32 %r8, 1; .reg .b32 %r<2>; }}\n")
    assert reprinted(module) == module.source.text


def test_two_parameters_of_one_name_are_an_error():
    module = parse_module(".version 8.0\n.target sm_80\n.entry k(.param .u64 a,\n.param .u32 a) { ret; }")
    with pytest.raises(InputError, match=r"4:.*`a` is declared twice"):
        module.entry()
