"""Elements change threads only if all are computed alike and none depends on another."""

import pytest
from support.ptx_passes import checked, launch

ELEMENT = """
  add.s32 %r2, %r1, {start}; setp.lt.s32 %p1, %r2, %n;
  mad.wide.s32 %d1, %r2, 4, %a; mov.u32 %r3, 0; @%p1 ld.global.u32 %r3, [%d1];
  {work}
  mad.wide.s32 %d2, %r2, 4, %out; @%p1 st.global.u32 [%d2], %r3;
"""
BIAS = """
  rem.s32 %r4, %r2, 24; mad.wide.s32 %d3, %r4, 4, %b; @%p1 ld.global.u32 %r5, [%d3]; add.s32 %r3, %r3, %r5;
"""


def strided(work="add.s32 %r3, %r3, %r2;", last=None):
    """Thread `t` of a block of 32 takes the elements `t`, `t + 32`, `t + 64` and `t + 96`."""
    works = [work, work, work, last or work]
    elements = [ELEMENT.format(start=32 * k, work="mov.u32 %r5, 0;" + text) for k, text in enumerate(works)]
    return "mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x; mad.lo.s32 %r1, %r0, 128, %r1;" + "".join(elements)


@pytest.mark.parametrize("bake", [True, False])
@pytest.mark.parametrize(("body", "expected"), [(strided(), 2), (strided(BIAS), 3)])
def test_each_thread_gets_neighbours(body, expected, bake):
    assert checked(body, bake=bake).requests == expected


def test_in_place():
    assert checked(strided(), launch(a={"ptr": "out"})).requests == 2


def test_with_a_mask_that_cuts_between_vectors():
    assert checked(strided(), launch(252)).requests == 2 * 63 / 64


@pytest.mark.parametrize("unused", ["div.u32 %r6, %i, 6;", "setp.lt.s32 %p2, %i, 63;"])
def test_the_new_layout_needs_a_value_that_was_dropped_as_unused(unused):
    assert checked(unused + strided(BIAS), launch(252)).reasons("relayout", True)


def test_with_a_mask_that_cuts_a_vector_only_the_last_block_stays():
    done = checked(strided(), launch(1021, grid=8))
    assert done.reasons("relayout", True)
    assert done.requests == (7 * 32 * 2 + 125 * 2) / 256


@pytest.mark.parametrize(
    ("body", "described", "reason"),
    [
        (strided(last="add.s32 %r3, %r3, 1;"), launch(), "not all computed alike"),
        (strided("add.s32 %r3, %r3, %r1;"), launch(), "not all computed alike"),
        (strided("shfl.sync.bfly.b32 %r3, %r3, 1, 31, -1;"), launch(), "work together"),
        (strided("mov.u32 %r6, %laneid; add.s32 %r3, %r3, %r6;"), launch(), "work together"),
        (strided(), launch(a={"ptr": "out", "offset": 2048}), "another's input"),
        (strided("ld.global.u32 %r6, [%out+4000]; add.s32 %r3, %r3, %r6;"), launch(), "may also be written"),
        (strided(), launch(a={"ptr": "a", "offset": 4}), "aligned vectors"),
        (strided(), launch(253), "aligned vectors"),
    ],
)
def test_refused(body, described, reason):
    done = checked(body, described, disable=["edge"])
    assert reason in done.reasons("relayout", False)
    assert not done.reasons("relayout", True)
