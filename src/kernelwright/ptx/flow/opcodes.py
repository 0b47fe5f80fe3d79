"""What each instruction may do besides writing its first operand. Any other is `UNKNOWN`."""

from functools import lru_cache

PURE = "pure"  # Nothing: it may be shared, or dropped if unused.
ORDERED = "ordered"  # It runs where it stands, but touches no memory.
LOAD = "load"
STORE = "store"
ATOMIC = "atomic"
BARRIER = "barrier"  # No access moves across it.
FENCE = "fence"  # A barrier after which the writes of other kernels, or of the host, may be seen.
UNKNOWN = "unknown"  # A fence that may itself write anywhere.

# See `flow.rounding`.
FUSIBLE_PRODUCT = "product"
FUSIBLE_SUM = "sum"
APPROXIMATE = "approximate"
QUOTIENT = "quotient"  # A fusible product with an approximate reciprocal.
LONE_QUOTIENT = "lone quotient"  # One that was not fused. It takes no rounding mode to say so.

_WITH_RESULT = {
    PURE: """
        abs add and bfe bfi bfind bmsk brev clz cnot copysign cos cvt cvta div dp2a dp4a ex2 fma fns
        isspacep lg2 lop3 mad mad24 max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp
        set setp shf shl shr sin slct sqrt sub szext tanh testp xor
    """,
    ORDERED: "activemask addc elect madc match mma movmatrix redux shfl subc vote",
    BARRIER: "ldmatrix tex tld4",
}
_WITHOUT_RESULT = {
    BARRIER: "bar barrier brkpt nanosleep pmevent prefetch prefetchu stmatrix trap",
    FENCE: "fence membar",
}
_EFFECTS = {
    opcode: (effect, has_result)
    for table, has_result in ((_WITH_RESULT, True), (_WITHOUT_RESULT, False))
    for effect, opcodes in table.items()
    for opcode in opcodes.split()
}

ACCESSES = {"ld": LOAD, "ldu": LOAD, "st": STORE, "atom": ATOMIC, "red": ATOMIC}

# These go on using their registers, or the stack, in ways that rebuilt code might disturb.
NOT_REBUILT = frozenset(("alloca", "brx", "setmaxnreg", "stackrestore", "stacksave", "tcgen05", "wgmma"))

CACHE_HINTS = frozenset(("ca", "cg", "cs", "lu", "nc", "wb", "weak", "wt"))
SYNCHRONISING = frozenset(("acq_rel", "acquire", "cv", "mmio", "release", "volatile"))


@lru_cache(maxsize=1024)
def effect_of(opcode: str, modifiers: tuple[str, ...]) -> tuple[str, bool]:
    """The effect of an instruction that is not an access, and whether it has a result."""
    if opcode == "cp" and modifiers[:1] == ("async",) and not {"bulk", "mbarrier"} & {*modifiers}:
        return BARRIER, False
    effect, has_result = _EFFECTS.get(opcode, (UNKNOWN, False))
    if effect == PURE and "cc" in modifiers:
        return ORDERED, True
    if opcode in ("bar", "barrier"):
        return FENCE if "cluster" in modifiers else BARRIER, "red" in modifiers
    return effect, has_result


@lru_cache(maxsize=1024)
def rounding_of(opcode: str, modifiers: tuple[str, ...]) -> str | None:
    """How ptxas may choose the bits of an instruction's result, if it may."""
    if "approx" in modifiers or "full" in modifiers:
        return QUOTIENT if opcode == "div" else APPROXIMATE
    is_float = any(modifier.startswith(("f16", "f32", "f64", "bf16")) for modifier in modifiers)
    if not is_float or {"rn", "rz", "rm", "rp"} & {*modifiers}:
        return None
    return {"mul": FUSIBLE_PRODUCT, "add": FUSIBLE_SUM, "sub": FUSIBLE_SUM}.get(opcode)
