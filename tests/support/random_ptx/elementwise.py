"""Random kernels of the commonest kind: each element of the output is a function of its index."""

from support.random_ptx.kernels import Kernel

_ODDITIES = ["constant", "mask", "thread", "earlier", "source"]


class Elementwise(Kernel):
    """A thread takes neighbours, or as in Triton every nth element. Now and then one is unlike the rest."""

    def __init__(self, rng, layout, threads):
        super().__init__(rng, layout)
        self.threads = threads
        self.size = min(layout.unit, 4)
        self.count = rng.choice([2, 4, 4, 8])
        self.masking = rng.choice(["none", "predicate", "predicate", "branch", "return"])
        self.modulus = rng.choice([0, 0, 6, 16, "%small"])
        self.source = rng.choice(["table", "out", "a"])
        self.addend = rng.choice([7, 7, "index", "index", "%tid_x", "%ctaid_x", "%edge"])
        self.order = rng.choice(["lt.s32", "lt.s32", "lt.u32", "le.s32"])
        self.stores_last = self.masking in ("none", "predicate") and rng.random() < 0.7
        self.stores = []
        self.result = 0

    def build(self):
        self.read_inputs()
        block = self.temporary(32, "mad.lo.s32", "%ctaid_y", "%nctaid_x", "%ctaid_x")
        are_neighbours = self.rng.random() < 0.5
        start = self.temporary(32, "mul.lo.s32", "%tid_x", self.count) if are_neighbours else "%tid_x"
        first = self.temporary(32, "mad.lo.s32", block, self.count * self.threads, start)
        odd_one = self.rng.randrange(self.count * 2)
        for element in range(self.count):
            index = self.temporary(32, "add.s32", first, element * (1 if are_neighbours else self.threads))
            self.element(index, self.rng.choice(_ODDITIES) if element == odd_one else None)
        self.lines += [*self.stores, "ret;"]
        return self.text(f" .reqntid {self.threads}" if self.rng.random() < 0.5 else "")

    def element(self, index, oddity):
        bound = self.temporary(32, "add.s32", "%count", 1) if oddity == "mask" else "%count"
        is_inside, end = self.temporary("pred", f"setp.{self.order}", index, bound), self.label()
        guard = f"@{is_inside}" if self.masking == "predicate" else ""
        addend = {"constant": 9, "thread": "%tid_x", "earlier": self.result}.get(oddity, self.addend)
        self.result = self.temporary(32, "mov.b32", index if addend == "index" else addend)
        if self.masking in ("branch", "return"):
            self.lines.append(
                f"@!{is_inside} bra {end};" if self.masking == "branch" else f"@!{is_inside} ret;"
            )
        looked_up = self.temporary(32, "rem.u32", index, self.modulus) if self.modulus else index
        for name, at in ((self.source, index), ("b" if oddity == "source" else "table", looked_up)):
            at = at if name == "out" else self.temporary(32, "and.b32", at, 2047)
            address = self.temporary(64, "mad.wide.s32", at, self.size, self.bases[name])
            value = self.temporary(32, "mov.b32", 0)
            self.emit(f"ld.global.u{8 * self.size}", value, f"[{address}]", guard=guard)
            self.emit("mad.lo.s32", self.result, self.result, 3, value)
        address = self.temporary(64, "mad.wide.s32", index, self.size, self.bases["out"])
        store = f"{guard} st.global.u{8 * self.size} [{address}], {self.result};"
        (self.stores if self.stores_last else self.lines).append(store)
        if self.masking == "branch":
            self.lines.append(f"{end}:")
