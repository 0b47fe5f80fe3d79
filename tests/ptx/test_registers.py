"""No kernel starts to spill, or to refuse a block that it took. ptxas is the judge."""

import pytest
from support.ptx_passes import DATA, INTERLEAVED, checked, each, kernel, launch

from kernelwright import ptx
from kernelwright.core.diagnostics import UsageError
from kernelwright.core.inputs import Dependencies
from kernelwright.ptx import toolchain
from kernelwright.ptx.specializer.budget import launch_step

SUM_TWICE = (
    "mov.u32 %r0, 0;"
    + "".join(f"ld.global.u32 %r1, [%x+{1024 * k}]; xor.b32 %r0, %r0, %r1;" for k in [*range(60), *range(60)])
    + "st.global.u32 [%z], %r0;"
)


def many_sums(sums, **options):
    step = "".join(
        f"ld.global.f32 %f199, [%x+{1024 * k}]; fma.rn.f32 %f{k}, %f{k}, %f198, %f199;" for k in range(sums)
    )
    return kernel(
        each("mov.f32 %f{k}, 0f00000000;", sums)
        + f'LOOP: .pragma "nounroll"; ld.global.f32 %f198, [%y]; {step}'
        + "add.s64 %x, %x, 4; add.s64 %y, %y, 4;"
        + "sub.s32 %n, %n, 1; setp.gt.s32 %p1, %n, 0; @%p1 bra LOOP;"
        + "mad.wide.s32 %z, %i, 256, %out;"
        + each("st.global.f32 [%z+{at}], %f{k};", sums),
        **options,
    )


@pytest.fixture(params=["asked", "missing"])
def fitted(request, need, monkeypatch):
    """Specialises with ptxas at hand and without, and requires of ptxas that the result fits."""
    need("ptxas")

    def specialize(module, *arguments, **options):
        with monkeypatch.context() as patch:
            if request.param == "missing":
                patch.setattr(toolchain, "find_program", lambda name: None)
            result = ptx.specialize(module, *arguments, **options)
        before, after = (
            toolchain.assemble(
                judged, [result.entry], max_registers=options.get("max_registers"), disassemble=False
            )[result.entry]
            for judged in (module, ptx.parse_module(result.text))
        )
        assert after.spilled_bytes <= before.spilled_bytes
        assert "ntid " in result.definition or after.registers <= launch_step(before.registers)
        return result

    return specialize


@pytest.fixture
def without_ptxas(monkeypatch):
    monkeypatch.setattr(toolchain, "find_program", lambda name: None)


@pytest.fixture(scope="module")
def compiled(run, need):
    need("g++")
    return ptx.parse_module(run("nvcc", "-ptx", "-arch=sm_80", DATA / "cuda/registers.cu", "-o", "-"))


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("shared_gemmIfLi8", {3: 1024, 4: 16}, {"block": 256, "bake": True}),
        ("boxIfLi5", {3: 1024, 4: 100}, {"block": 256}),
        ("boxIfLi5", {3: 1024, 4: 100}, {"block": 1024, "bake": True}),
        ("boxIfLi5", {3: 1024, 4: 100}, {"block": 128, "max_registers": 64}),
        ("boxIdLi3", {3: 1024, 4: 100}, {"block": 128, "bake": True}),
        ("marchIfLi4ELi4", {3: 128, 4: 32}, {"block": 128}),
        ("patchesIfLi5", {2: 1024, 3: 4}, {"block": 128}),
        ("mixIxLi20", {2: 100}, {"block": 768, "bake": True}),
    ],
)
def test_compiled_kernels_for_which_ptxas_needs_more_than_is_live(compiled, fitted, name, values, options):
    entry = next(entry for entry in compiled.entry_names if name in entry)
    fitted(compiled, entry=entry, values=values, grid=64, align=16, no_overlap=True, **options)


@pytest.mark.parametrize("sums", [44, 48, 56, 70])
def test_a_guarded_kernel_fits_the_largest_block_that_it_did(fitted, sums):
    fitted(many_sums(sums), launch(3, size=32768))


def test_texture_reads_count_as_loads_do(fitted):
    read = "tex.1d.v4.f32.s32 {%f1, %f2, %f3, %f4}, [%b, {%r1}];"
    body = f"""
        mov.f32 %f0, 0f00000000; mov.u32 %r1, 0;
        LOOP: {read} add.rn.f32 %f0, %f0, %f1; add.s32 %r1, %r1, 1; setp.lt.s32 %p1, %r1, %n; @%p1 bra LOOP;
        st.global.f32 [%z], %f0;
    """
    assert ".maxnreg 64" in fitted(kernel(body), values={"n": 80}).definition


class TestCallee:
    """It needs many registers, and only the original body still calls it."""

    function = (
        ".func heavy(.param .u64 p) { .reg .b32 %r<90>; .reg .b64 %d; .local .b32 own; ld.param.u64 %d, [p];"
        + each("ld.volatile.global.u32 %r{k}, [%d+{at}];", 90)
        + each("st.volatile.global.u32 [%d+{at}], %r{k};", 90)
        + "ret; }"
    )
    body = f"""
        setp.eq.s32 %p1, %n, 3; @%p1 bra LIGHT;
        {{ .param .u64 p; st.param.u64 [p], %z; call.uni heavy, (p); }}
        LIGHT: {each("ld.global.u32 %r{k}, [%x+{at}];", 24)} {each("st.global.u32 [%z+{at}], %r{k};", 24)}
    """

    @pytest.mark.parametrize("directives", ["", ".maxntid 128"])
    def test_keeps_its_registers(self, fitted, directives):
        fitted(kernel(self.body, before=self.function, directives=directives), values={"n": 3}, align=16)

    def test_has_its_spills_counted(self, need):
        need("ptxas")
        module = kernel(self.body, before=self.function, directives=".maxnreg 40")
        assert ptx.stats(module, entry="k").functions[0].spilled_bytes > 100


def test_the_registers_of_unknown_instructions_count(without_ptxas):
    fragment = "{" + ", ".join(f"%r{{k}}{lane}" for lane in range(8)) + "}"
    load = f"wmma.load.a.sync.aligned.row.m16n16k16.global.f16 {fragment}, [%a];".replace("%r{k}", "%r1{k}")
    assert "may have 64" in ptx.specialize(kernel(each(load, 6)), block=32).warnings[0].message


def test_ptxas_is_not_started_far_below_the_limit(monkeypatch):
    monkeypatch.setattr(toolchain, "assemble", lambda *_, **__: pytest.fail("ptxas was asked"))
    for path in (DATA / "kernels").glob("*/launch.json"):
        for bake in (False, True):
            assert not ptx.specialize(path.with_name("kernel.ptx"), path, bake=bake).warnings


def test_in_doubt_ptxas_lets_through_what_fits(need, monkeypatch):
    need("ptxas")
    arguments = many_sums(40), launch(3, size=32768)
    assert not ptx.specialize(*arguments).warnings
    monkeypatch.setattr(toolchain, "find_program", lambda name: None)
    assert "where ptxas is installed" in ptx.specialize(*arguments).warnings[0].message


def test_a_result_that_ptxas_decides_is_made_again_when_ptxas_changes(need, monkeypatch):
    need("ptxas")
    arguments = many_sums(40), launch(3, size=32768)
    with Dependencies() as asked:
        ptx.specialize(*arguments)
    assert (list(asked.stamps), asked.repeatable) == ([toolchain.find_program("ptxas")], True)
    monkeypatch.setattr(toolchain, "find_program", lambda name: None)
    with Dependencies() as missing:
        ptx.specialize(*arguments)
    assert not missing.repeatable


def test_a_baked_kernel_has_one_signature_whether_or_not_it_is_rebuilt(without_ptxas):
    done = checked(many_sums(56), launch(3, block=1024, grid=1, size=1 << 17, dtype="float32"))
    assert (done.result.params, done.result.warnings[0].code) == ((0, 1, 2), "not-optimized")


def test_an_entry_that_fills_a_large_limit_is_left_as_it_is():
    module = many_sums(110, directives=".maxntid 512")
    result = ptx.specialize(module, values={"n": 3})
    assert result.text == module.source.text
    assert "nearly fills its 128 registers" in result.warnings[0].message


@pytest.mark.parametrize("directives", [".maxnreg 48", ".maxntid 256\n.minnctapersm 5"])
def test_passes_that_might_spill_are_left_out(directives, without_ptxas):
    done = checked(kernel(SUM_TWICE, directives=directives), launch(size=16384), bake=False)
    assert "may have 48" in done.result.warnings[0].message
    assert done.requests == 121


def test_a_pass_is_given_up_before_the_entry_is(without_ptxas):
    reads = each("ld.global.u32 %r1, [%x+{at}00]; xor.b32 %r0, %r0, %r1;", 40).replace("+000", "")
    store = "st.global.u32 [%z], %r0;"
    body = kernel(f"mov.u32 %r0, 0; {reads} {store} {reads} {store}")
    assert checked(body, launch(size=16384)).requests == 42
    done = checked(body, launch(size=16384), max_registers=48)
    assert (done.result.warnings, done.requests) == ((), 82)
    assert "may have 48" in done.reasons("reuse", False)


def test_baking_replaces_a_largest_block_by_the_only_one(fitted):
    module = kernel(INTERLEAVED, directives=".maxntid 256, 1, 1\n.minnctapersm 2")
    definition = fitted(module, block=128, bake=True).definition
    assert (".reqntid 128, 1, 1" in definition, ".maxntid" in definition) == (True, False)
    with pytest.raises(UsageError, match="at most 256 threads"):
        ptx.specialize(module, block=512)
