"""`Kernel`: variants chosen by the real arguments."""

from types import SimpleNamespace

import numpy as np
import pytest
from support.ptx_passes import DATA, each, kernel, launch

from kernelwright import ptx
from kernelwright.core.diagnostics import UsageError

MODULE = kernel(each("ld.global.u32 %r0, [%x+{at}]; add.s32 %r0, %r0, %n; st.global.u32 [%z+{at}], %r0;"))
MB = 1 << 20


def array(address, shape=(4096,), strides=None):
    interface = {"data": (address, False), "shape": shape, "strides": strides, "typestr": "<i4", "version": 3}
    return SimpleNamespace(__cuda_array_interface__=interface)


A, B, OUT = array(MB), array(2 * MB), array(3 * MB)


def requests(variant, described):
    after = ptx.verify(MODULE, ptx.parse_module(variant.ptx), described).second
    return after.requests / after.threads


def test_a_variant_keeps_the_signature_and_needs_no_guard():
    variant = ptx.Kernel(MODULE).variant(2, (32,), [A, B, OUT, 7])
    assert requests(variant, launch(7)) == 2
    assert "ld.global.nc.v4" in variant.ptx
    assert "bra" not in variant.ptx


def test_variants_are_cached_by_facts_and_not_by_addresses():
    loaded = []
    runtime = ptx.Kernel(MODULE, load=lambda text, entry: loaded.append(entry) or len(loaded))
    first = runtime.variant((2,), (32,), [A, B, OUT, 7])
    assert runtime.variant([2], [32], (array(9 * MB), array(8 * MB), array(5 * MB), np.int32(7))) is first
    assert runtime.variant((2,), (32,), [A, B, OUT, 8]).loaded == 2
    assert runtime.variant((3,), (32,), [A, B, OUT, 7]).loaded == 3
    assert loaded == ["k"] * 3


def test_alignment_is_read_from_the_address():
    variant = ptx.Kernel(MODULE).variant(2, 32, [array(MB + 8), B, OUT, 7])
    assert requests(variant, launch(7, a={"ptr": "a", "offset": 8})) == 3


@pytest.mark.parametrize(
    ("source", "overlaps"),
    [
        (array(3 * MB - 16384), False),
        (array(3 * MB - 16368), True),
        (array(3 * MB + 16368), True),
        (array(3 * MB + 16384), False),
        (array(3 * MB + 16384, strides=(-4,)), True),
        (array(3 * MB - 16384, (64, 64), (512, 4)), True),
        (OUT, True),
        (MB, True),  # A bare address has no known end.
    ],
)
def test_overlap_is_read_from_the_extents(source, overlaps):
    assert (".nc" not in ptx.Kernel(MODULE).variant(2, 32, [source, B, OUT, 7]).ptx) == overlaps


def test_what_is_left_to_run_time_shares_one_variant():
    runtime = ptx.Kernel(MODULE, runtime=["n", "grid"])
    variant = runtime.variant(2, 32, [A, B, OUT, 7])
    assert runtime.variant(5, 32, [A, B, OUT, 9]) is variant
    assert requests(variant, launch(9, grid=5)) == 2


def test_the_variant_unused_for_longest_leaves_the_cache():
    runtime = ptx.Kernel(MODULE, cache_size=2)
    one, two = (runtime.variant(2, 32, [A, B, OUT, n]) for n in (1, 2))
    for n in (1, 3):
        runtime.variant(2, 32, [A, B, OUT, n])
    assert runtime.variant(2, 32, [A, B, OUT, 1]) is one
    assert runtime.variant(2, 32, [A, B, OUT, 2]) is not two


def test_floats_are_told_apart_by_their_bits():
    runtime = ptx.Kernel(DATA / "kernels" / "cuda_saxpy" / "kernel.ptx")
    zero, negative, same = (runtime.variant(8, 128, [9, alpha, A, B]) for alpha in (0.0, -0.0, np.float32(0)))
    assert zero is same
    assert zero.ptx != negative.ptx
    with pytest.raises(UsageError, match="does not fit"):
        runtime.variant(8, 128, [9, np.float64(1), A, B])


@pytest.mark.parametrize("last", [1.5, 1 << 32, np.int64(1), np.float32(1), "7", A])
def test_an_argument_of_another_type_is_refused(last):
    with pytest.raises(UsageError, match=r"\bn`"):
        ptx.Kernel(MODULE).variant(2, 32, [A, B, OUT, last])


def test_host_arrays_and_missing_arguments_are_refused():
    with pytest.raises(UsageError, match="does not fit"):
        ptx.Kernel(MODULE).variant(2, 32, [np.zeros(4), B, OUT, 1])
    with pytest.raises(UsageError, match="takes 4 arguments"):
        ptx.Kernel(MODULE).variant(2, 32, [A, B, OUT])


def test_other_entries_are_left_out():
    runtime = ptx.Kernel(DATA / "kernels" / "cuda_multi_histogram" / "kernel.ptx", "histogram")
    assert ptx.parse_module(runtime.variant(8, 128, [A, B, 4096, 10]).ptx).entry_names == ["histogram"]


def test_an_empty_array_does_not_hide_an_overlap():
    module = kernel("ld.global.u32 %r0, [%y]; st.global.u32 [%z], %r0;")
    assert ".nc" not in ptx.Kernel(module).variant(2, 32, [array(MB, (0,)), A, array(MB + 16), 7]).ptx


def test_a_variable_that_the_variants_do_not_share_is_named():
    before = ".const .u32 weight; .const .u32 unused; .global .u32 table = 7;"
    body = "ld.const.u32 %r0, [weight]; ld.global.u32 %r1, [table]; st.global.v2.u32 [%z], {%r0, %r1};"
    (found,) = ptx.Kernel(kernel(body, before=before)).variant(2, 32, [A, B, OUT, 7]).warnings
    assert (found.code, "`weight`" in found.message) == ("unshared-variable", True)
