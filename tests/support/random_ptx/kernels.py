"""Random kernels: arithmetic and accesses, inside guards and loops."""

from support.random_ptx.arithmetic import Arithmetic
from support.random_ptx.launches import OUT_ROW_BYTES, SIGNATURE, TABLE_BYTES, TENSORS

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"

_HELPER = """
.func (.param .b32 result) swap(.param .b64 place, .param .b32 value)
{{
    .reg .b64 %place; .reg .b32 %r0, %r1; .reg .pred %p0;
    ld.param.u64 %place, [place]; ld.param.u32 %r0, [value]; ld.u8 %r1, [%place];
    {}
}}
"""
_HELPER_ENDINGS = [
    "st.u8 [%place], %r0; st.param.b32 [result], %r1; ret;",
    "st.param.b32 [result], %r1; setp.eq.u32 %p0, %r0, 4; @%p0 ret; st.u8 [%place], %r0;",
    "and.b32 %r0, %r0, 3; L1: add.s32 %r1, %r1, %r1; add.s32 %r0, %r0, -1; setp.ge.s32 %p0, %r0, 0; "
    "@%p0 bra L1; st.param.b32 [result], %r1; ret;",
    "setp.lt.u32 %p0, %r0, 9; @%p0 bra L1; st.u8 [%place+1], %r0; mov.b32 %r1, 7; "
    "L1: st.param.b32 [result], %r1; ret;",
    ".local .b32 kept; st.local.b32 [kept], %r0; st.u8 [%place], %r0; st.param.b32 [result], %r1; ret;",
]
_SCALARS = {
    32: {"count": "count", "small": "small", "edge": "edge", "first": "record", "second": "record+4"},
    64: {"wide": "wide", "third": "record+8"},
}
_LAUNCH_REGISTERS = [f"{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"]


class Kernel(Arithmetic):
    def __init__(self, rng, layout):
        super().__init__(rng)
        self.layout = layout
        self.watchfulness = rng.choice([0, 0.3, 1])
        self.bases = {}  # The address of each tensor, and of this thread's row of it.
        self.counters = []  # Of the loops that enclose the statement in hand: register, next turn, exit.

    def text(self, directives=""):
        body = "\n    ".join([*self.declarations, *self.lines])
        helper = _HELPER.format(self.rng.choice(_HELPER_ENDINGS)) if "swap" in body else ""
        return (
            f"{HEADER}{helper}\n.visible .entry k({', '.join(SIGNATURE)}){directives}\n{{\n    {body}\n}}\n"
        )

    def label(self):
        self.serial += 1
        return f"L{self.serial}"

    def named(self, name, kind, mnemonic, *operands):
        self.declarations.append(self._declaration(kind, [name]))
        self.emit(mnemonic, name, *operands)
        return name

    def read_inputs(self):
        for bits, places in _SCALARS.items():
            self.inputs[bits] += [
                self.named(f"%{n}", bits, f"ld.param.u{bits}", f"[{p}]") for n, p in places.items()
            ]
        self.inputs["f32"].append(self.named("%scale", "f32", "ld.param.f32", "[scale]"))
        for name in _LAUNCH_REGISTERS:
            self.named(f"%{name.replace('.', '_')}", 32, "mov.u32", f"%{name}")
        self.named("%rank", 32, "mad.lo.s32", "%tid_z", "%ntid_y", "%tid_y")
        self.emit("mad.lo.s32", "%rank", "%rank", "%ntid_x", "%tid_x")
        self.named(
            "%threads", 32, "mul.lo.s32", "%ntid_x", self.temporary(32, "mul.lo.s32", "%ntid_y", "%ntid_z")
        )
        self.named("%id", 32, "mad.lo.s32", "%ctaid_y", "%nctaid_x", "%ctaid_x")
        self.emit("mad.lo.s32", "%id", "%id", "%threads", "%rank")
        self.inputs[32] += ["%id", "%id", "%tid_x", "%tid_x", "%ctaid_x", "%ntid_x", "%tid_y", "%nctaid_x"]
        self.inputs[64].append(self.named("%wide_id", 64, "cvt.u64.u32", "%id"))
        for name in TENSORS:
            data, offset, _, _ = (
                self.named(f"%{name}_{field}", 64, "ld.param.u64", f"[{name}_{field}]")
                for field in ("data", "offset", "size", "stride")
            )
            self.bases[name] = self.temporary(
                64, "add.s64", self.temporary(64, "cvta.to.global.u64", data), offset
            )
        self.inputs[64] += ["%table_size", "%table_stride", "%a_size"]

    def start(self):
        self.read_inputs()
        for name, pitch in (("a", "%a_stride"), ("b", self.layout.pitch), ("out", OUT_ROW_BYTES)):
            self.bases[f"{name} row"] = self.temporary(64, "mad.lo.s64", "%wide_id", pitch, self.bases[name])
        self.named("%sum", 64, "mov.b64", 0)
        for bits in (32, 64):
            for name in self.variables[bits]:
                self.emit(f"mov.b{bits}", name, self.rng.choice([*self.inputs[bits], self.constant(bits)]))
        for kind, mnemonic in ((16, "cvt.u16.u32"), ("f32", "cvt.rn.f32.s32")):
            for name in self.variables[kind]:
                self.emit(mnemonic, name, self.register(32))
        for name in self.variables["pred"]:
            self.emit("setp.lt.u32", name, self.rng.choice(["%id", "%tid_x"]), self.value(32))

    def finish(self):
        """Store a few registers or many: what is not stored is dead, and must go without harm."""
        chosen = [(kind, name) for kind, names in self.variables.items() for name in names]
        chosen = [(64, "%sum"), *self.latest.items(), *self.rng.sample(chosen, self.rng.choice([0, 2, 9]))]
        for slot, (kind, name) in enumerate(chosen):
            if kind == "pred":
                kind, name = 32, self.temporary(32, "selp.b32", 1, 0, name)
            self.emit(
                f"st.global.b{32 if kind == 'f32' else kind}", f"[{self.bases['out row']}+{8 * slot}]", name
            )
        self.lines.append("ret;")

    def statements(self, count, depth=0):
        for _ in range(count):
            makers = [self.operation] * 9 + [self.row_accesses] * 4 + [self.table_loads] * 3 + [self.oddity]
            if depth < 3:
                makers += [self.branch, self.loop] * (2 if depth == 0 else 1)
            maker = self.rng.choice(makers)
            maker(depth) if maker in (self.branch, self.loop) else maker()
            if self.latest and self.rng.random() < self.watchfulness:
                self.observe()

    def observe(self):
        """Fold the last result into a checksum, so that a wrong value shows even if it is overwritten."""
        kind, name = [*self.latest.items()][-1]
        if kind == "pred":
            name = self.temporary(64, "selp.b64", 1, 0, name)
        elif kind != 64:
            word = self.temporary(32, "mov.b32", name) if kind == "f32" else name
            name = self.temporary(64, f"cvt.u64.u{32 if kind == 'f32' else kind}", word)
        self.emit("mad.lo.s64", "%sum", "%sum", 31, name)

    def branch(self, depth):
        other, end = self.label(), self.label()
        self.emit("bra", other, guard=self.guard(0.3) or f"@{self.rng.choice(['', '!'])}{self.condition()}")
        self.statements(self.rng.randint(1, 4), depth + 1)
        exits = [end] * 6 + [None] + [label for _, *labels in self.counters for label in labels]
        target = self.rng.choice(exits)
        self.lines.append(f"bra {target};" if target else "ret;")
        self.lines.append(f"{other}:")
        self.statements(self.rng.choice([0, 0, 1, 3]), depth + 1)
        self.lines.append(f"{end}:")

    def loop(self, depth):
        """It ends after a few turns, whichever way it counts, and its counter may wrap on the way."""
        rng, bits = self.rng, self.rng.choice([32, 32, 64])
        head, again, end = self.label(), self.label(), self.label()
        step = rng.choice([1, 1, 1, 2, 4, 4, 3, -1, -4])
        turns = rng.choice(
            [1, 2, 3, 4, 4, 8] + (["%small", "%small", 70, 24, 36, "thread"] if depth == 0 else ["thread"])
        )
        if turns == "thread":
            turns = self.temporary(32, "add.s32", self.temporary(32, "and.b32", self.register(32), 3), 1)
        is_plain = rng.random() < 0.7
        first = rng.choice([0, 0, 1, "%id" if bits == 32 else "%wide_id"]) if is_plain else self.value(bits)
        counter = self.temporary(bits, f"mov.b{bits}", first)
        last = self.temporary(bits, "mad.lo.s32" if bits == 32 else "mad.wide.s32", turns, step, counter)
        order = f"{'lt' if step > 0 else 'gt'}.{rng.choice('ssu')}" if rng.random() < 0.7 else "ne.s"
        tests_first, test = rng.random() < 0.4, (f"setp.{order}{bits}", counter, last)
        name = rng.choice(["a row", "b row", "table"])
        walker, stride = (
            self.temporary(64, "mov.b64", self.bases[name]),
            self.layout.unit * rng.choice([1, 1, 2, 4]),
        )
        self.lines.append(f"{head}:")
        if tests_first:
            self.emit("bra", end, guard=f"@!{self.temporary('pred', *test)}")
        self.inputs[bits] += [counter] * 4
        self.counters.append(((counter, bits), again, end))
        if name == "table" or (isinstance(turns, int) and turns * stride <= self.layout.row):
            self.accesses(walker, stride if name != "table" else 16, name != "table")
        self.statements(rng.randint(1, 4), depth + 1)
        self.counters.pop()
        del self.inputs[bits][-4:]
        self.lines.append(f"{again}:")
        self.emit(f"add.s{bits}", counter, counter, step)
        self.emit("add.s64", walker, walker, stride)
        self.emit("bra", head, guard="" if tests_first else f"@{self.temporary('pred', *test)}")
        self.lines.append(f"{end}:")

    def index(self, limit, size):
        """A number of bytes below `limit`, and the guard under which it is that."""
        rng, count = self.rng, limit // size
        value, bits = rng.choice(
            [(self.register(32), 32), (self.register(64), 64), *(c for c, _, _ in self.counters)]
        )
        if rng.random() < 0.4:
            value = self.temporary(bits, f"add.s{bits}", value, self.value(bits))
        guard, way = "", rng.choice(["and", "and", "rem", "min", "guard", "guard"])
        if way == "guard":
            guard = "@" + self.temporary("pred", f"setp.lt.u{bits}", value, count)
        else:
            bound = {"and": 2 ** (count.bit_length() - 1) - 1, "rem": count, "min": count - 1}[way]
            value = self.temporary(bits, f"{way}.{'b' if way == 'and' else 'u'}{bits}", value, bound)
        if bits == 32:
            return self.temporary(64, f"mul.wide.{rng.choice('us')}32", value, size), guard
        return self.temporary(64, "shl.b64", value, size.bit_length() - 1), guard

    def row_accesses(self):
        base, room, guard = self.bases[self.rng.choice(["a row", "b row"])], self.layout.row, ""
        if self.rng.random() < 0.1:
            base = self.temporary(
                64, "selp.b64", self.bases["a row"], self.bases["b row"], self.register("pred")
            )
        if self.rng.random() < 0.4 and room > self.layout.unit:
            room = room // 2
            offset, guard = self.index(room, self.rng.choice([self.layout.unit, min(room, 16)]))
            base = self.temporary(64, "add.s64", base, offset)
        self.accesses(base, room, True, guard)

    def table_loads(self):
        rng, size = self.rng, min(self.layout.unit, 8)
        if rng.random() < 0.6:
            offset, guard = self.index(rng.choice([96, 1024, TABLE_BYTES // 2]), rng.choice([size, 16, 32]))
            self.accesses(self.temporary(64, "add.s64", self.bases["table"], offset), 32, False, guard)
            return
        # Neighbours in 32 bits, each with its own address: they need not be neighbours in 64.
        first = self.temporary(
            32, "mad.lo.s32", self.register(32), rng.choice([1, 2, 4, 4, 8]), self.value(32)
        )
        operation, bound = rng.choice(
            [("and.b32", 255), ("rem.u32", rng.choice([6, 12, 48, "%small"])), ("", 0)]
        )
        for element in range(rng.choice([2, 4])):
            index = self.temporary(32, rng.choice(["add.s32"] * 5 + ["or.b32"]), first, element)
            index = self.temporary(32, operation, index, bound) if operation else index
            guard = "" if operation else "@" + self.temporary("pred", "setp.lt.u32", index, 512)
            address = self.temporary(64, "mad.wide.u32", index, size, self.bases["table"])
            self.emit(
                f"ld.global.u{8 * size}", self.destination(max(32, 8 * size)), f"[{address}]", guard=guard
            )

    def accesses(self, base, room, may_store, guard=""):
        """A run of accesses, mostly to neighbours, with other things between them now and then."""
        rng = self.rng
        size = rng.choice([size for size in (1, 2, 4, 4, 4, 8) if size <= self.layout.unit])
        lanes = rng.choice([1, 1, 1, 1, 2]) if 2 * size <= min(self.layout.unit, room) else 1
        offsets = list(range(0, room - size * lanes + 1, size * lanes))
        offsets = offsets[rng.choice([0, 0, rng.randrange(len(offsets))]) :][: rng.choice([1, 2, 3, 4, 4, 8])]
        if rng.random() < 0.3:
            offsets = (
                rng.choices(offsets, k=len(offsets))
                if rng.random() < 0.3
                else rng.sample(offsets, len(offsets))
            )
        stores, space, guard = may_store and rng.random() < 0.5, ".global", guard or self.guard()
        if rng.random() < 0.15:
            base, space = self.temporary(64, "cvta.global.u64", base), ""
        for offset in offsets:
            kind = (
                "f32"
                if size == 4 and rng.random() < 0.2
                else rng.choice([b for b in (16, 32, 64) if b >= 8 * size])
            )
            type = "f32" if kind == "f32" else f"{rng.choice('uusb')}{8 * size}"
            order = ".volatile" if rng.random() < 0.03 else ""
            suffix = f"{order}{space}{'.v2' if lanes > 1 else ''}.{type}"
            is_store = stores != (may_store and rng.random() < 0.1)
            names = (
                [self.register(kind) for _ in range(lanes)]
                if is_store
                else rng.sample(self.variables[kind], lanes)
            )
            data, address = names[0] if lanes == 1 else f"{{{', '.join(names)}}}", f"[{base}+{offset}]"
            self.emit(f"st{suffix}", address, data, guard=guard) if is_store else self.emit(
                f"ld{suffix}", data, address, guard=guard
            )
            if not is_store:
                self.latest[kind] = names[0]
            if rng.random() < 0.25:
                self.row_accesses() if rng.random() < 0.25 else self.operation()

    def oddity(self):
        self.rng.choice([self.call, self.atomic, self.escape, self.carry, self.unpack])()

    def call(self):
        place = self.temporary(64, "cvta.global.u64", self.bases[self.rng.choice(["a row", "b row"])])
        place = self.temporary(64, "add.s64", place, self.rng.choice([0, 4, 5]))
        self.lines.append(
            f"{{ .param .b64 p; .param .b32 v; .param .b32 r; st.param.b64 [p], {place}; "
            f"st.param.b32 [v], {self.register(32)}; call (r), swap, (p, v); "
            f"ld.param.b32 {self.destination(32)}, [r]; }}"
        )

    def atomic(self):
        if self.layout.unit >= 4:
            address = f"[{self.bases[self.rng.choice(['a row', 'b row'])]}+{self.rng.choice([0, 4, 8])}]"
            value, guard = self.register(32), self.guard()
            self.emit("atom.global.add.u32", self.destination(32), address, value, guard=guard)

    def escape(self):
        """A pointer goes through local memory, or through arithmetic that hides where it is from."""
        pointer = self.bases[self.rng.choice(["a row", "b row"])]
        if self.rng.random() < 0.5:
            self.declarations.append(f".local .align 8 .b8 {(slot := self.label())}[8];")
            self.emit("st.local.u64", f"[{slot}]", pointer)
            pointer = self.temporary(64, "ld.local.u64", f"[{slot}]")
        else:
            distance = self.temporary(64, "sub.s64", pointer, self.bases["table"])
            for _ in range(self.rng.choice([0, 2])):
                distance = self.temporary(64, "xor.b64", distance, "%wide_id")
            pointer = self.temporary(64, "add.s64", self.bases["table"], distance)
        self.accesses(pointer, self.layout.row, True)

    def carry(self):
        values = [self.value(32) for _ in range(4)]
        self.lines.append(
            f"add.cc.u32 {self.destination(32)}, {values[0]}, {values[1]}; "
            f"addc.u32 {self.destination(32)}, {values[2]}, {values[3]};"
        )

    def unpack(self):
        bits = self.rng.choice([32, 64])
        low, high = self.rng.sample(self.variables[bits // 2], 2)
        self.emit(f"mov.b{bits}", f"{{{low}, {high}}}", self.register(bits), guard=self.guard())

    def exchange(self):
        """Threads pass values round, through shared memory or the rows of `a`. All must get here."""
        other = self.temporary(32, "rem.u32", self.temporary(32, "add.s32", "%rank", 1), "%threads")
        if self.rng.random() < 0.25:
            voted = self.register("pred")
            self.emit("vote.sync.ballot.b32", self.destination(32), voted, -1)
            shuffled = self.register(32)
            self.emit("shfl.sync.up.b32", self.destination(32), shuffled, 1, 0, -1)
        if self.rng.random() < 0.5:
            self.declarations.append(f".shared .align 16 .b8 {(tile := self.label())}[64];")
            base = self.temporary(32, "mov.u32", tile)
            mine, theirs = (self.temporary(32, "add.s32", base, rank) for rank in ("%rank", other))
            space = "shared"
        else:
            mine, space = self.bases["a row"], "global"
            theirs = self.temporary(
                64, "mad.wide.s32", self.temporary(32, "sub.s32", other, "%rank"), self.layout.pitch, mine
            )
        self.lines.append(
            f"st.{space}.u8 [{mine}], {self.register(32)}; bar.sync 0; "
            f"ld.{space}.u8 {self.destination(32)}, [{theirs}]; bar.sync 0;"
        )


def general_kernel(rng, layout):
    kernel = Kernel(rng, layout)
    kernel.start()
    for _ in range(rng.choice([1, 2, 3])):
        if rng.random() < 0.15 and "ret;" not in kernel.lines:
            kernel.exchange()
        kernel.statements(rng.randint(1, 7))
    kernel.finish()
    return kernel.text()


def arithmetic_kernel(rng, layout):
    """Long chains on what the launch bounds, each link of which is observed."""
    kernel = Kernel(rng, layout)
    kernel.start()
    kernel.watchfulness = 1
    for _ in range(rng.randint(10, 40)):
        if rng.random() < 0.1:
            kernel.branch(depth=3)
        elif rng.random() < 0.2:
            bits = rng.choice([32, 64])
            kernel.emit(f"mov.b{bits}", kernel.destination(bits), rng.choice(kernel.inputs[bits]))
        kernel.operation()
        kernel.observe()
    kernel.finish()
    return kernel.text()
