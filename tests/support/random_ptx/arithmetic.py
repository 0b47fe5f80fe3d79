"""Random arithmetic on a fixed set of registers, which are assigned again and again."""

from support.random_ptx.launches import EDGES

_COUNTS = {"pred": 4, 16: 3, 32: 7, 64: 5, "f32": 3}
_PREFIXES = {"pred": "%p", 16: "%h", 32: "%r", 64: "%d", "f32": "%f"}
_ORDERS = ["eq", "ne", "lt", "le", "gt", "ge"]


class Arithmetic:
    def __init__(self, rng):
        self.rng = rng
        self.lines = []
        self.variables = {
            kind: [f"{_PREFIXES[kind]}{n}" for n in range(count)] for kind, count in _COUNTS.items()
        }
        self.inputs = {kind: [] for kind in _COUNTS}  # Registers that may be read but not assigned.
        self.declarations = [self._declaration(kind, names) for kind, names in self.variables.items()]
        self.latest = {}
        self.serial = 0

    def _declaration(self, kind, names):
        return f".reg .{kind if isinstance(kind, str) else f'b{kind}'} {', '.join(names)};"

    def emit(self, mnemonic, *operands, guard=""):
        self.lines.append(f"{guard} {mnemonic} {', '.join(map(str, operands))};".lstrip())

    def fresh(self, kind):
        self.serial += 1
        name = f"%t{self.serial}"
        self.declarations.append(self._declaration(kind, [name]))
        return name

    def temporary(self, kind, mnemonic, *operands):
        self.emit(mnemonic, name := self.fresh(kind), *operands)
        return name

    def register(self, kind):
        """Often the last one assigned, so that values form chains."""
        if kind in self.latest and self.rng.random() < 0.35:
            return self.latest[kind]
        return self.rng.choice(self.variables[kind] + self.inputs[kind])

    def destination(self, kind):
        self.latest.pop(kind, None)  # The last assigned is the last of the dictionary.
        self.latest[kind] = self.rng.choice(self.variables[kind])
        return self.latest[kind]

    def constant(self, bits):
        value = (
            self.rng.choice(EDGES) if self.rng.random() < 0.4 else self.rng.choice([1, 2, 3, 4, 4, 8, 16, -1])
        )
        return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)

    def value(self, bits):
        return self.constant(bits) if self.rng.random() < 0.5 else self.register(bits)

    def guard(self, chance=0.12):
        return f"@{self.rng.choice(['', '!'])}{self.register('pred')}" if self.rng.random() < chance else ""

    def condition(self):
        """A new predicate, from a comparison."""
        bits = self.rng.choice([32, 32, 32, 64, 16])
        mnemonic = f"setp.{self.rng.choice(_ORDERS)}.{self.rng.choice('us')}{bits}"
        return self.temporary("pred", mnemonic, self.register(bits), self.value(bits))

    def operation(self):
        makers = [self._linear] * 5 + [self._bitwise, self._conversion, self._division] * 3
        makers += [self._predicate] * 2 + [self._rare, self._float]
        kind, mnemonic, *sources = self.rng.choice(makers)(
            self.rng.choice([32, 32, 32, 64, 64, 16]), self.rng.choice("us")
        )
        guard = self.guard()
        self.emit(mnemonic, self.destination(kind), *sources, guard=guard)

    def _linear(self, bits, sign):
        name = self.rng.choice(
            ["add", "add", "add", "sub", "mul.lo", "mul.lo", "mad.lo", "neg", "mov", "min", "max"]
        )
        if name in ("neg", "mov"):
            return bits, f"{name}.s{bits}", self.value(bits)
        third = [self.value(bits)] if name == "mad.lo" else []
        first, second = self.rng.sample([self.register(bits), self.value(bits)], 2)
        return bits, f"{name}.{sign}{bits}", first, second, *third

    def _bitwise(self, bits, sign):
        name = self.rng.choice(["and", "and", "or", "or", "xor", "not", "shl", "shl", "shr", "shr"])
        if name == "not":
            return bits, f"not.b{bits}", self.register(bits)
        if name.startswith("sh"):
            count = self.rng.choice([0, 1, 1, 2, 2, 3, 4, 5, 16, bits - 1, bits, 70, self.register(32)])
            return bits, f"{name}.{'b' if name == 'shl' else sign}{bits}", self.register(bits), count
        return bits, f"{name}.b{bits}", self.register(bits), self.value(bits)

    def _conversion(self, bits, sign):
        if bits > 16 and self.rng.random() < 0.35:
            factors = self.register(bits // 2), self.value(bits // 2)
            if self.rng.random() < 0.3:
                return bits, f"mad.wide.{sign}{bits // 2}", *factors, self.value(bits)
            return bits, f"mul.wide.{sign}{bits // 2}", *factors
        # A register may be wider than the type that it is read or written as.
        source = self.rng.choice([16, 32, 32, 64])
        read, written = (self.rng.choice([size] * 5 + [8, 16]) for size in (source, bits))
        saturates = ".sat" if read > written and self.rng.random() < 0.1 else ""
        other = self.rng.choice([sign, sign, "u", "s"])
        return bits, f"cvt{saturates}.{sign}{written}.{other}{read}", self.register(source)

    def _division(self, bits, sign):
        divisor = self.constant(bits) or 6
        if self.rng.random() < 0.35 and bits > 16:
            divisor = "%small" if bits == 32 else self.rng.choice(["%table_size", "%a_size"])
        elif self.rng.random() < 0.1:
            divisor = self.temporary(bits, f"or.b{bits}", self.register(bits), 1)
        return bits, f"{self.rng.choice(['div', 'rem'])}.{sign}{bits}", self.register(bits), divisor

    def _predicate(self, bits, sign):
        first, second = self.register("pred"), self.register("pred")
        compared = self.register(bits), self.value(bits)
        order, logic = self.rng.choice(_ORDERS), self.rng.choice(["and", "or", "xor"])
        return self.rng.choice(
            [
                *[("pred", f"setp.{order}.{sign}{bits}", *compared)] * 3,
                *[(bits, f"selp.b{bits}", self.value(bits), self.value(bits), first)] * 2,
                ("pred", f"setp.{order}.{logic}.{sign}{bits}", *compared, f"!{first}"),
                ("pred", f"setp.{self.rng.choice(['lo', 'ls', 'hi', 'hs'])}.u{bits}", *compared),
                ("pred", f"{logic}.pred", first, second),
                ("pred", "not.pred", first),
                ("pred", "mov.pred", self.rng.choice([first, 0, 1, -1])),
            ]
        )

    def _rare(self, bits, sign):
        word, field = max(bits, 32), [self.rng.choice([0, 1, 4, 8, 24, 31, 32, 40]) for _ in range(2)]
        a, b = self.register(32), self.value(32)
        return self.rng.choice(
            [
                (bits, f"mul.hi.{sign}{bits}", self.register(bits), self.value(bits)),
                (bits, f"abs.s{bits}", self.register(bits)),
                (bits, f"cnot.b{bits}", self.register(bits)),
                (word, f"bfe.{sign}{word}", self.register(word), *field),
                (word, f"bfi.b{word}", self.register(word), self.value(word), *field),
                (32, f"{self.rng.choice(['popc', 'clz'])}.b{word}", self.register(word)),
                (32, f"{self.rng.choice(['add', 'sub'])}.sat.s32", a, b),
                (32, f"mul24.lo.{sign}32", a, b),
                (32, f"shf.{self.rng.choice('lr')}.{self.rng.choice(['wrap', 'clamp'])}.b32", a, b, field[0]),
                (32, "prmt.b32", a, b, self.rng.choice([0x3210, 0x5410, 0x7771, 0x8880])),
                (32, f"set.lt.u32.{sign}32", a, b),
                (32, "add.u16x2", a, self.register(32)),
                (64, "mov.b64", f"{{{a}, {self.register(32)}}}"),
                (32, "mov.b32", f"{{{self.register(16)}, {self.register(16)}}}"),
            ]
        )

    def _float(self, bits, sign):
        a, b = (
            self.register("f32"),
            self.rng.choice([self.register("f32"), "0f00000000", "0f3F800000", "0f80000000"]),
        )
        return self.rng.choice(
            [
                ("f32", f"{self.rng.choice(['add', 'sub.rn', 'mul', 'max', 'div.rn'])}.f32", a, b),
                ("f32", "fma.rn.f32", a, b, self.register("f32")),
                ("f32", f"cvt.rn.f32.{sign}{bits}", self.register(bits)),
                ("f32", "mov.b32", self.register(32)),
                ("f32", "selp.f32", a, b, self.register("pred")),
                (32, "mov.b32", a),
                (bits, f"cvt.rzi.{sign}{bits}.f32", a),
                (
                    "pred",
                    f"setp.{self.rng.choice(['eq', 'ne', 'lt', 'geu', 'nan'])}.f32",
                    a,
                    self.rng.choice([a, b]),
                ),
            ]
        )
