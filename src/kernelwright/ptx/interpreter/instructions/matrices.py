"""`ldmatrix`, `stmatrix`, and `mma` in its dense m16n8 shapes.

Lane 4g + t holds part t of row g of each 8-row tile, a register to a tile. PTX leaves the order and
precision of a floating-point `mma`'s sums open; here they are made in double and rounded once.
"""

from collections.abc import Callable, Sequence

import numpy as np

from kernelwright.ptx.interpreter import rounding
from kernelwright.ptx.interpreter.form import Form
from kernelwright.ptx.interpreter.instructions import accesses
from kernelwright.ptx.interpreter.instructions.integers import saturate
from kernelwright.ptx.interpreter.instructions.warps import WHOLE_WARP, meet
from kernelwright.ptx.interpreter.steps import Step
from kernelwright.ptx.interpreter.values import WARP_SIZE, Array, Reader, Threads, Unsupported

_ELEMENT_BYTES = {"s8": 1, "u8": 1, "e4m3": 1, "e5m2": 1, "f16": 2, "bf16": 2, "tf32": 4, "f32": 4, "s32": 4}
_ROW_WORDS = 4


def _tile_access(form: Form) -> tuple[int, Callable[[Array], Array], str | None]:
    """The number of tiles, a function that transposes them if asked, and the state space."""
    for modifier in ("sync", "aligned", "m8n8", "b16"):
        form.need(modifier)
    count, transposes = int(form.need("x1", "x2", "x4")[1]), form.take("trans")

    def arrange(words: Array) -> Array:
        """Takes and gives (warp, tile, row, word)."""
        halves = np.ascontiguousarray(words).view(np.uint16)
        return np.ascontiguousarray(halves.swapaxes(2, 3) if transposes else halves).view(np.uint32)

    return count, arrange, accesses.take_space(form)


def _load(form: Form) -> Step:
    (count, arrange, space), (destination, source) = _tile_access(form), form.operands(2)
    locate, wave = accesses.locator(form, source, space, 16), form.machine.wave
    rows = form.machine.memory.scratch(wave.size * _ROW_WORDS, np.dtype(np.uint32)).reshape(wave.size, -1)

    def word_reader(word: int) -> Reader:
        def read(threads: Threads) -> Array:
            numbers = wave.numbers[threads]
            if word == 0 and len(givers := numbers[numbers % WARP_SIZE < 8 * count]):
                rows[givers] = accesses.load_rows(locate(givers), np.dtype(np.uint32))
            return rows[threads, word]

        return read

    def exchange(members: Array, *words: Array) -> Sequence[Array]:
        tiles = arrange(np.stack(words, axis=2).reshape(len(members), -1, 8, _ROW_WORDS))
        return [tiles[:, tile].reshape(-1, WARP_SIZE) for tile in range(count)]

    writers = [form.writer(item, "b32") for item in form.elements(destination, count)]
    return meet(form, WHOLE_WARP, [word_reader(word) for word in range(_ROW_WORDS)], exchange, writers)


def _store(form: Form) -> Step:
    (count, arrange, space), (destination, source) = _tile_access(form), form.operands(2)
    locate, wave = accesses.locator(form, destination, space, 16), form.machine.wave

    def exchange(members: Array, *registers: Array) -> Sequence[Array]:
        padded = np.stack([*registers, *registers[:1] * (4 - count)], axis=1)
        rows = arrange(padded.reshape(len(members), 4, 8, _ROW_WORDS)).reshape(-1, WARP_SIZE, _ROW_WORDS)
        return [np.ascontiguousarray(rows).view("V16")[..., 0]]

    def write(threads: Threads, rows: Array) -> None:
        numbers = wave.numbers[threads]
        if (gives := numbers % WARP_SIZE < 8 * count).any():
            accesses.store_rows(locate(numbers[gives]), rows[gives])

    readers = [form.reader(item, "b32") for item in form.elements(source, count)]
    return meet(form, WHOLE_WARP, readers, exchange, [write])


def _tiles(registers: Sequence[Array], type: str) -> list[Array]:
    """Each register's elements, as (warp, row, column) in doubles."""
    size = _ELEMENT_BYTES[type]
    tiles = [np.ascontiguousarray(words).view(f"u{size}").reshape(len(words), 8, -1) for words in registers]
    if type in rounding.FORMATS:
        return [rounding.decode(tile, type) for tile in tiles]
    return [tile.view(f"{'i' if type[0] == 's' else 'u'}{size}").astype(np.float64) for tile in tiles]


def _accumulator(registers: Sequence[Array], type: str) -> Array:
    """The 16 by 8 matrix. A lane has two neighbouring columns, in one register or in two."""
    tiles = _tiles(registers, type)
    if len(tiles) == 4:
        tiles = [np.stack(tiles[at : at + 2], axis=3).reshape(-1, 8, 8) for at in (0, 2)]
    return np.concatenate(tiles, axis=1)


def _multiply(form: Form) -> Step:
    for modifier in ("sync", "aligned", "row", "col"):
        form.need(modifier)
    depth = int(form.need("m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32")[6:])
    saturates = form.take("satfinite")
    result, left, right, added = (form.need(*_ELEMENT_BYTES) for _ in range(4))
    steps = depth * _ELEMENT_BYTES[left] // 16
    if not steps or _ELEMENT_BYTES[left] != _ELEMENT_BYTES[right] or {result, added} - {"f16", "f32", "s32"}:
        raise Unsupported("its shape and types do not go together")
    destination, *sources = form.operands(4)
    counts = 2 * steps, steps, _ELEMENT_BYTES[added]

    def exchange(members: Array, *registers: Array) -> Sequence[Array]:
        a, b = _tiles(registers[: 2 * steps], left), _tiles(registers[2 * steps : 3 * steps], right)
        rows = np.concatenate([np.concatenate(a[half::2], axis=2) for half in (0, 1)], axis=1)
        columns = np.concatenate(b, axis=2)
        total = _accumulator(registers[3 * steps :], added) + np.einsum("wik,wjk->wij", rows, columns)
        if result == "s32":
            whole = total.astype(np.int64)
            bits = (saturate(whole, "s32") if saturates else whole).astype(np.uint32)
        else:
            bits = rounding.encode(total, result)
        words = np.ascontiguousarray(bits).view(np.uint32).reshape(len(members), 2, WARP_SIZE, -1)
        return [words[:, half, :, at] for half in (0, 1) for at in range(words.shape[3])]

    items = [
        item for source, count in zip(sources, counts, strict=True) for item in form.elements(source, count)
    ]
    writers = [form.writer(item, "b32") for item in form.elements(destination, _ELEMENT_BYTES[result])]
    return meet(form, WHOLE_WARP, [form.reader(item, "b32") for item in items], exchange, writers)


COMPILERS: dict[str, Callable[[Form], Step]] = {"ldmatrix": _load, "stmatrix": _store, "mma": _multiply}
