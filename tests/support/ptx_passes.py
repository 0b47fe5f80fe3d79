"""Small kernels for the tests of the passes, and a check of each result against the interpreter."""

from pathlib import Path
from typing import NamedTuple

from kernelwright import ptx

DATA = Path(__file__).parent.parent / "ptx" / "data"

_KERNEL = """\
.version {version}
.target {target}
.address_size 64
{before}
.visible .entry k(.param .u64 a, .param .u64 b, .param .u64 out, .param .u32 n)
{directives}
{{
  .reg .pred %p<9>;
  .reg .b16 %h<20>;
  .reg .b32 %r<200>, %i, %n;
  .reg .f32 %f<200>;
  .reg .b64 %d<20>, %a, %b, %out, %x, %y, %z;
  ld.param.u64 %a, [a];
  ld.param.u64 %b, [b];
  ld.param.u64 %out, [out];
  ld.param.u32 %n, [n];
  cvta.to.global.u64 %a, %a;
  cvta.to.global.u64 %b, %b;
  cvta.to.global.u64 %out, %out;
  mad.lo.s32 %i, %ctaid.x, %ntid.x, %tid.x;
  mad.wide.s32 %x, %i, 16, %a;
  mad.wide.s32 %y, %i, 16, %b;
  mad.wide.s32 %z, %i, 16, %out;
{body}
  ret;
}}
"""


def kernel(body, *, before="", directives="", version="8.0", target="sm_80"):
    """`%i` is the thread's index, and `%x`, `%y` and `%z` its 16 bytes of `a`, `b` and `out`."""
    text = _KERNEL.format(body=body, before=before, directives=directives, version=version, target=target)
    # Only `mov` and `cvt` may read a special register.
    index = "mov.u32 %r197, %ctaid.x; mov.u32 %r198, %ntid.x; mov.u32 %r199, %tid.x;\n"
    index += "  mad.lo.s32 %i, %r197, %r198, %r199;"
    return ptx.parse_module(text.replace("mad.lo.s32 %i, %ctaid.x, %ntid.x, %tid.x;", index), "k.ptx")


def launch(n=256, *, grid=2, block=32, size=4096, dtype="int32", high=1000, **arguments):
    """`a={"ptr": "out"}` and the like replace an argument."""
    given = {name: {"ptr": name} for name in ("a", "b", "out")} | {"n": {"s32": n}} | arguments
    buffers = {name: {"dtype": dtype, "shape": [size], "range": [0, high]} for name in ("a", "b", "out")}
    return {"grid": grid, "block": block, "buffers": buffers, "args": list(given.values())}


def each(template, count=4):
    """The template for each `{k}`, with `{at}` as the offset of the k-th word."""
    return "\n".join(template.replace("{k}", str(k)).replace("{at}", str(4 * k)) for k in range(count))


LOADS = each("ld.global.u32 %r{k}, [%x+{at}];")
STORES = each("st.global.u32 [%z+{at}], %r{k};")
INTERLEAVED = each("ld.global.u32 %r{k}, [%x+{at}]; st.global.u32 [%z+{at}], %r{k};")


def around(statement):
    """A copy of four words, with a statement between the second load and the third."""
    loads = LOADS.splitlines()
    return "\n".join([*loads[:2], statement, *loads[2:], STORES])


class Checked(NamedTuple):
    result: ptx.Specialization
    requests: float  # For each thread.

    @property
    def text(self):
        return self.result.definition

    def reasons(self, name, applied):
        return " | ".join(d.reason for d in self.result.decisions if (d.name, d.applied) == (name, applied))


def checked(module, described=None, *, bake=True, **options):
    """Specialise a kernel or a body, and require the original's results."""
    module, described = kernel(module) if isinstance(module, str) else module, described or launch()
    result = ptx.specialize(module, described, bake=bake, **options)
    return Checked(result, requests(module, result, described))


def requests(module, result, described):
    after = ptx.verify(module, ptx.parse_module(result.text), described, params=result.params).second
    return after.requests / after.threads
