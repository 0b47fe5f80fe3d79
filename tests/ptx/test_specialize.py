"""`ptx specialize`: the guard, baking, options, several kernels at once, and bad input."""

import json
import os
import subprocess
import sys
from contextlib import nullcontext

import pytest
from support.ptx_passes import DATA, INTERLEAVED, LOADS, STORES, checked, each, kernel, launch, requests

from kernelwright import ptx
from kernelwright.core.diagnostics import InputError
from kernelwright.ptx import toolchain
from kernelwright.ptx.toolchain import Resources, assemble

SCALED = each("ld.global.u32 %r{k}, [%x+{at}]; mul.lo.s32 %r{k}, %r{k}, %n; st.global.u32 [%z+{at}], %r{k};")
KERNELS = sorted(path.parent for path in (DATA / "kernels").glob("*/launch.json"))


@pytest.fixture
def files(write):
    write("k.ptx", kernel(SCALED).source.text)
    write("launch.json", json.dumps(launch(3)))


@pytest.mark.parametrize("folder", KERNELS, ids=lambda folder: folder.name)
def test_compiled_kernels_keep_their_results_and_do_not_spill(folder, need):
    need("ptxas")
    guarded, baked = (
        ptx.specialize(folder / "kernel.ptx", folder / "launch.json", bake=bake, verify=True)
        for bake in (False, True)
    )
    assert not [warning for warning in guarded.warnings + baked.warnings if warning.code == "not-optimized"]
    counts = [requests(result.original, result, result.launch) for result in (guarded, baked)]
    assert counts[0] == counts[1]


class TestGuard:
    module = kernel(SCALED)

    @pytest.mark.parametrize(
        ("described", "expected"),
        [
            (launch(3), 2),
            (launch(4), 8),
            (launch(3, grid=3), 8),
            (launch(3, block=16), 8),
            (launch(3, a={"ptr": "a", "offset": 4}), 8),
            (launch(3, a={"ptr": "out"}), 8),
            (launch(3, b={"ptr": "out", "offset": 16}), 2),
            (launch(3, a={"ptr": "out", "offset": 1024}), 2),
            (launch(3, out={"ptr": "a", "offset": 1024}), 2),
        ],
    )
    def test_any_other_launch_runs_the_original(self, described, expected):
        assert requests(self.module, ptx.specialize(self.module, launch(3)), described) == expected

    @pytest.mark.parametrize("moved", ["a", "out"])
    def test_ranges_that_share_their_last_bytes_overlap(self, moved):
        module = kernel(
            "ld.global.u32 %r0, [%x+12]; ld.global.u32 %r1, [%x]; st.global.v4.u32 [%z], {%r0, %r1, 0, 0};"
        )
        result = ptx.specialize(module, launch(grid=1, block=2))
        other = {"a": {"ptr": "a"}, "out": {"ptr": "a"}} | {moved: {"ptr": "a", "offset": 16}}
        requests(module, result, launch(grid=1, block=2, **other))  # A stale `.nc` load would be a fault.

    def test_the_original_keeps_its_text(self):
        body = self.module.source.text.partition("{")[2].rpartition("}")[0]
        assert body in ptx.specialize(self.module, launch(3)).text

    def test_a_buffer_indexed_by_data_may_overlap_anything(self):
        body = "ld.global.u32 %r9, [%y]; mad.wide.u32 %x, %r9, 16, %a;" + LOADS + STORES
        guarded = checked(body, bake=False)
        assert [[field["param"] for field in pair] for pair in guarded.result.manifest["apart"]] == [[1, 2]]
        assert "ld.global.v4" in guarded.text
        assert "ld.global.nc.v4" in checked(body).text

    def test_what_is_left_to_run_time_is_not_tested(self):
        result = ptx.specialize(self.module, launch(3), runtime=["n"])
        assert requests(self.module, result, launch(9)) == 2

    def test_a_specialised_kernel_can_be_specialised_again(self):
        once = ptx.parse_module(ptx.specialize(self.module, launch(3)).text)
        twice = ptx.specialize(once, launch(5))
        assert [requests(self.module, twice, launch(n)) for n in (3, 5, 7)] == [2, 2, 8]


class TestVerify:
    def test_a_wrong_result_is_not_written(self, cli, files, work, monkeypatch):
        monkeypatch.setattr("kernelwright.ptx.passes.constants.to_signed", lambda number, bits: number + 1)
        result = cli("ptx", "specialize", "k.ptx", "--launch", "launch.json", "--verify", "-o", "out.ptx")
        assert (result.status, "[results-differ]" in result.err) == (1, True)
        assert not (work / "out.ptx").exists()

    def test_a_new_spill_is_a_fault(self, monkeypatch):
        spills = iter([0, 8])
        monkeypatch.setattr(toolchain, "assemble", lambda *_, **__: {"k": Resources(32, next(spills), None)})
        with pytest.raises(InputError, match="spills 8 bytes"):
            ptx.specialize(kernel(SCALED), launch(), verify=True)

    @pytest.mark.parametrize("bake", [False, True])
    def test_so_is_a_block_that_no_longer_fits_unless_baked(self, bake, monkeypatch):
        registers = iter([80, 81])
        monkeypatch.setattr(
            toolchain, "assemble", lambda *_, **__: {"k": Resources(next(registers), 0, None)}
        )
        with nullcontext() if bake else pytest.raises(InputError, match="needs 81 registers"):
            ptx.specialize(kernel(SCALED), launch(), bake=bake, verify=True)


def test_baking_drops_folded_parameters_and_states_its_assumptions(cli, files, work):
    result = cli("ptx", "specialize", "k.ptx", "--launch", "launch.json", "--bake", "--manifest", "m.json")
    manifest = json.loads((work / "m.json").read_text())
    assert (manifest["version"], manifest["entry"], manifest["params"]) == (1, "k", [0, 1, 2])
    assert manifest["values"] == [{"param": 3, "offset": 0, "size": 4, "bits": "0x3"}]
    assert manifest["apart"] == [[{"param": p, "offset": 0, "range": [0, 1024]} for p in (0, 2)]]
    head = result.out.partition(".version")[0]
    assert all(fact in head for fact in ("n is 0x3", "a and out do not overlap", "block is [32, 1, 1]"))
    assert ".reqntid 32, 1, 1" in result.out


STRUCT = """
.version 8.0
.target sm_80
.address_size 64
.entry s(.param .align 8 .b8 p[16]) {
  .reg .b64 %d<3>; .reg .b32 %r<3>;
  mov.u64 %d0, p; ld.param.u64 %d1, [%d0]; ld.param.u32 %r0, [%d0+8]; ld.param.s16 %r1, [p+12];
  st.u32 [%d1], %r0; st.u32 [%d1+4], %r1; ret;
}
"""


def test_fields_of_a_structure(cli, write):
    described = launch() | {
        "args": [{"struct": [{"ptr": "out"}, {"s32": 77}, {"s16": -2}]}],
        "grid": 1,
        "block": 1,
    }
    done = checked(ptx.parse_module(STRUCT), described)
    assert (done.requests, done.result.params, done.text.count("ld.param")) == (1, (0,), 1)
    options = [
        "--set",
        "p+8:s32=77",
        "--set",
        "0+12:s16=-2",
        "--align",
        "p=16",
        "--grid",
        "1",
        "--block",
        "1",
    ]
    assert done.text in cli("ptx", "specialize", write("s.ptx", STRUCT), "--bake", *options).out


def test_options_say_what_a_launch_does(cli, files):
    options = ["--set", "n=3", "--grid", "2", "--block", "32,1", "--align", "16", "--no-overlap"]
    by_options = cli("ptx", "specialize", "k.ptx", *options)
    assert by_options.out == cli("ptx", "specialize", "k.ptx", "--launch", "launch.json").out
    assert ".nc.v4" in by_options.out


def test_explain_names_lines(cli, files):
    lines = kernel(SCALED).source.text.splitlines()
    load = 1 + next(number for number, line in enumerate(lines) if "[%x+4]" in line)
    err = cli("ptx", "specialize", "k.ptx", "--launch", "launch.json", "--explain").err
    assert f"k.ptx:{load}: merge: 4 loads become one of 16 bytes" in err
    assert f"k.ptx:{load}: nc: refused: " in cli("ptx", "specialize", "k.ptx", "--explain").err


def test_several_launches_of_one_entry_go_to_a_folder(cli, files, write, work):
    write("other.json", json.dumps(launch(5)))
    arguments = ["ptx", "specialize", "k.ptx", "--launch", "launch.json", "--launch", "other.json", "--bake"]
    assert "--output-dir" in cli(*arguments).err
    assert cli(*arguments, "--output-dir", "made").status == 0
    assert sorted(os.listdir("made")) == [
        "launch.manifest.json",
        "launch.ptx",
        "other.manifest.json",
        "other.ptx",
    ]
    assert "n is 0x5" in (work / "made/other.ptx").read_text()


def test_modules_of_one_name_are_told_apart_by_folder(cli, work):
    launches = [word for folder in KERNELS[:2] for word in ("--launch", folder / "launch.json")]
    cli(
        "ptx",
        "specialize",
        *[folder / "kernel.ptx" for folder in KERNELS[:2]],
        *launches,
        "--output-dir",
        "made",
    )
    assert sorted(path.name for path in work.glob("made/*.ptx")) == [
        f"{f.name}.kernel.ptx" for f in KERNELS[:2]
    ]


def test_launches_of_different_entries_make_one_module(cli, write):
    text = kernel(SCALED).source.text
    write("two.ptx", text + text[text.index(".visible") :].replace("entry k(", "entry j("))
    launches = [f"--launch={write(name, json.dumps(launch() | {'entry': name}))}" for name in "kj"]
    assert cli("ptx", "specialize", "two.ptx", *launches).out.count("ld.global.nc.v4") == 2


@pytest.mark.parametrize("bake", [[], ["--bake"]])
def test_a_file_from_windows_keeps_its_line_ends(cli, files, write, bake):
    write("w.ptx", b"\xef\xbb\xbf" + kernel(SCALED).source.text.replace("\n", "\r\n").encode())
    clean, saved = (
        cli("ptx", "specialize", name, "--launch", "launch.json", *bake) for name in ("k.ptx", "w.ptx")
    )
    assert saved.out == clean.out.replace("\n", "\r\n")


def test_output_does_not_depend_on_the_hash_seed():
    folder = DATA / "kernels" / "cuda_softmax"
    command = [
        sys.executable,
        "-m",
        "kernelwright",
        "ptx",
        "specialize",
        "kernel.ptx",
        "--launch",
        "launch.json",
    ]
    outputs = {
        subprocess.check_output(command, cwd=folder, env=os.environ | {"PYTHONHASHSEED": s}) for s in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set m=1", "no parameter `m`"),
        ("--set n=1.5", "takes an integer"),
        ("--set n=4294967296", "takes an integer"),
        ("--set n+4:s32=1", "lies outside"),
        ("--set n", "not PARAM=NUMBER"),
        ("--align 12", "power of two"),
        ("--align n=16", "too small to be a pointer"),
        ("--block 2048", "sizes of a block"),
        ("--grid 1,2,3,4", "one to three"),
        ("--runtime 9", "numbered from 0"),
        ("--disable unrol", "did you mean `unroll`"),
        ("--unroll-budget 99999999", "unroll budget"),
        ("--verify", "needs a launch"),
        ("--launch launch.json --set n=1", "not both"),
        ("k.ptx", "--output-dir"),
    ],
)
def test_wrong_usage(cli, files, arguments, message):
    result = cli("ptx", "specialize", "k.ptx", *arguments.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_launch_that_does_not_fit_leaves_the_earlier_output(cli, files, write):
    output = write("out.ptx", "earlier")
    write("bad.json", json.dumps(launch(n=1) | {"args": []}))
    result = cli("ptx", "specialize", "k.ptx", "--launch", "bad.json", "-o", output)
    assert (result.status, output.read_text()) == (1, "earlier")
    assert "bad.json:1:" in result.err


def test_line_information_and_debug_sections_survive(need):
    need("ptxas")
    text = kernel(".loc 1 7 0\nBEGIN:" + INTERLEAVED + "END:").source.text
    text += '.file 1 "k.py"\n.section .debug_ranges { .b64 BEGIN\n .b64 END }\n'
    result = ptx.specialize(ptx.parse_module(text), launch(), bake=True)
    assert ".loc 1 7 0" in result.definition
    assert assemble(ptx.parse_module(result.text), disassemble=False)


class TestFloatParameter:
    def bits(self, cli, write, declared, setting):
        body = "ld.global.f32 %f1, [%x]; mul.rn.f32 %f1, %f1, %n; st.global.f32 [%z], %f1;"
        text = (
            kernel(body)
            .source.text.replace(".u32 n)", f".{declared} n)")
            .replace("u32 %n, [n]", "b32 %n, [n]")
        )
        result = cli("ptx", "specialize", write("k.ptx", text), "--set", setting, "--bake")
        return result.err if result.status else result.out.partition("n is ")[2].partition(".")[0]

    @pytest.mark.parametrize(
        ("declared", "setting"),
        [
            ("f32", "n=2"),
            ("b32", "n=2.0"),
            ("b32", "n:f32=2"),
            ("b32", "n=0x40000000"),
            ("f32", "n:b32=0x40000000"),
        ],
    )
    def test_is_read_as_it_was_meant(self, cli, write, declared, setting):
        assert self.bits(cli, write, declared, setting) == "0x40000000"

    @pytest.mark.parametrize(("declared", "setting"), [("b32", "n=2"), ("f32", "n=0x40000000")])
    def test_is_refused_where_that_is_unclear(self, cli, write, declared, setting):
        assert "`n:f32` for the number, or `n:b32` for its bits" in self.bits(cli, write, declared, setting)

    def test_is_not_the_layer_of_a_texture(self):
        body = "tex.a1d.v4.f32.f32 {%f1, %f2, %f3, %f4}, [%b, {%n, %f0}]; st.global.f32 [%z], %f1;"
        assert ptx.specialize(kernel(body), values={"n": 2}).manifest["values"][0]["bits"] == "0x2"


def test_a_prototype_loses_the_parameters_that_its_entry_does(need):
    need("ptxas")
    prototype = ".visible .entry k(.param .u64 a, .param .u64 b, .param .u64 out, .param .u32 n);"
    result = ptx.specialize(kernel(SCALED, before=prototype), launch(3), bake=True)
    assert assemble(ptx.parse_module(result.text), disassemble=False)


@pytest.mark.parametrize(
    ("after", "params"),
    [
        (".entry parent() { .reg .b64 %d; mov.u64 %d, k; ret; }", (0, 1, 2, 3)),
        (".global .u64 children[1] = {k};", (0, 1, 2, 3)),
        (".global .u64 block; .entry other() { .reg .b64 %d, k; mov.u64 %d, k; ret; }", (0, 1, 2)),
    ],
)
def test_an_entry_that_the_device_may_launch_keeps_its_parameters(after, params):
    module = ptx.parse_module(kernel(SCALED).source.text + after)
    assert ptx.specialize(module, launch(3), entry="k", bake=True).params == params


def test_a_grid_of_clusters_has_more_blocks_than_it_says():
    directives = ".blocksareclusters .reqntid 32, 1, 1 .reqnctapercluster 2, 1, 1"
    module = kernel(
        "mov.u32 %r1, %nctaid.x; st.global.u32 [%z], %r1;",
        directives=directives,
        version="9.0",
        target="sm_90",
    )
    baked = checked(module, launch(grid=3))
    outcome = ptx.run(ptx.parse_module(baked.result.text), launch(grid=3), params=baked.result.params)
    assert (outcome.threads, outcome.buffers["out"][4 * 191]) == (192, 6)


@pytest.mark.parametrize(
    ("before", "body", "after"),
    [
        (
            ".shared .u32 s; .func f() { st.shared.u32 [s], 2; ret; }",
            ".shared .u32 s; st.shared.u32 [s], %n; call.uni f, (); ld.shared.u32 %i, [s];",
            "",
        ),
        (".func f();", "call.uni f, ();", ".global .u32 g; .func f() { st.global.u32 [g], 7; ret; }"),
    ],
    ids=["hidden", "declared later"],
)
def test_a_callee_is_not_inlined_where_its_names_mean_something_else(before, body, after):
    module = ptx.parse_module(kernel(body + "st.global.u32 [%z], %i;", before=before).source.text + after)
    assert "call" in checked(module).text


def test_elements_that_fill_a_vector_are_not_dealt_anew():
    words = "{%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}"
    copy = "ld.global.v8.b32 WORDS, [%x+AT]; st.global.v8.b32 [%z+AT], WORDS;".replace("WORDS", words)
    body = "mad.wide.u32 %x, %r199, 32, %a; mad.wide.u32 %z, %r199, 32, %out;"
    module = kernel(
        body + copy.replace("AT", "0") + copy.replace("AT", "1024"), version="8.8", target="sm_100"
    )
    assert "no vector" in checked(module, launch(grid=1)).reasons("relayout", False)


def test_slots_that_an_atomic_deals_out_verify_though_the_last_block_has_its_own_body():
    loads = each(
        "mov.u32 %r{k}, 0; mad.lo.s32 %r9, %i, 4, {k}; setp.lt.s32 %p1, %r9, %n;"
        "@%p1 ld.global.u32 %r{k}, [%x+{at}];"
    )
    keep = "atom.global.add.u32 %r8, [%b], 1; mad.wide.u32 %z, %r8, 4, %out; st.global.u32 [%z], %r{k};"
    described = launch(255)
    described["buffers"]["b"]["range"] = [0, 1]
    assert checked(loads + each(keep), described).reasons("edge", True)
