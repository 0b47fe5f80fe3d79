"""The state of one launch: its memory, and a frame for each function that runs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kernelwright.ptx.interpreter import rounding
from kernelwright.ptx.interpreter.memory import FUNCTIONS, WINDOWS, Memory, Region
from kernelwright.ptx.interpreter.values import Array, Fault, Unsupported, dtype_of
from kernelwright.ptx.interpreter.wave import Wave
from kernelwright.ptx.launch import Launch, Pointer, fields
from kernelwright.ptx.syntax import (
    TYPE_BITS,
    Float,
    Function,
    Immediate,
    Instruction,
    Label,
    Module,
    Register,
    Symbol,
    Table,
    Variable,
)

MAX_CALL_DEPTH = 200

_FUNCTION_SPACING = 16
# What the driver gives; Triton's swizzled layouts count on more than the declared alignment.
_DYNAMIC_SHARED_ALIGNMENT = 1024


def constant_bits(value: Immediate | Float, type: str) -> int:
    """A literal as an instruction or a variable of this type sees it."""
    width = TYPE_BITS[type]
    if type == "pred" and isinstance(value, Immediate):
        return int(value.value != 0)
    if type in ("f32", "f64") and isinstance(value, Immediate):
        raise Unsupported(f"the integer `{value}` stands where `.{type}` needs a floating-point literal")
    if isinstance(value, Immediate):
        return value.value % (1 << width)
    if value.width == width:
        return value.bits
    if type not in rounding.FORMATS:
        raise Unsupported(f"`{value}` is no value of `.{type}`")
    number = rounding.decode(np.array([value.bits], f"u{value.width // 8}"), f"f{value.width}")
    return int(rounding.encode(number, type)[0])


class Frame:
    """One function at one depth of calls. A thread is in at most one call at each depth."""

    def __init__(self, machine: "Machine", function: Function, depth: int) -> None:
        self.machine = machine
        self.function = function
        self.depth = depth
        self.instructions: list[Instruction] = []
        self.labels: dict[str, int] = {}
        self.tables: dict[str, Table] = {}
        self.regions: dict[str, Region] = {}
        self._registers: dict[str, Array] = {}
        for variable in (*function.results, *function.parameters):
            self._declare(variable, is_kernel_parameter=depth == 0)
        for statement in function.body:
            if isinstance(statement, Instruction):
                self.instructions.append(statement)
            elif isinstance(statement, Label):
                self.labels[statement.name] = len(self.instructions)
            elif isinstance(statement, Table):
                self.tables[statement.name] = statement
            elif isinstance(statement, Variable):
                self._declare(statement)
        end = function.item.end
        self.instructions.append(Instruction("ret", (), (), None, end - 1, end))

    def _declare(self, variable: Variable, is_kernel_parameter: bool = False) -> None:
        if variable.space in ("local", "param"):
            space = "param" if is_kernel_parameter else "local"
            self.regions[variable.name] = self.machine.place(variable, space)
        elif variable.space != "reg":
            self.regions[variable.name] = self.machine.static(variable, self.function.name)

    def register(self, register: Register) -> Array:
        if register.name not in self._registers:
            if register.type not in TYPE_BITS or register.type == "b128":
                raise Unsupported(f"`{register}` is a `.{register.type}` register")
            dtype = dtype_of(register.type)
            self._registers[register.name] = self.machine.per_thread(dtype)
        return self._registers[register.name]

    def address(self, symbol: Symbol, generic: bool) -> int:
        region = self.regions.get(symbol.name)
        if region is None:
            return self.machine.address(symbol, generic)
        return region.start + symbol.offset - (0 if generic else WINDOWS[region.space])


class Machine:
    def __init__(self, module: Module, launch: Launch, wave: Wave) -> None:
        self.module = module
        self.launch = launch
        self.wave = wave
        self.memory = Memory(self.wave)
        self.buffers = {
            name: self.memory.add_buffer(name, buffer.size, buffer.alignment)
            for name, buffer in launch.buffers.items()
        }
        self.carry = self.per_thread(np.dtype(bool))
        self.remarks: list[Fault] = []  # Warnings of the instruction in hand.
        self.meetings: dict[str, object] = {}  # Where threads wait for each other, by operation.
        self._frames: dict[tuple[str, int], Frame] = {}
        self._statics: dict[tuple[str, str], Region] = {}
        self._uninitialised: dict[Region, Variable] = {}
        self._dynamic_shared = self.memory.add_variable(
            "dynamic shared memory", "shared", launch.shared_bytes, _DYNAMIC_SHARED_ALIGNMENT
        )

    def start(self, entry: Function) -> Frame:
        """Place the module's variables, and pass the arguments."""
        # All are placed now, so that an address does not depend on the order of first use.
        for variable in self.module.variables.values():
            if variable.space in ("global", "const", "shared"):
                self.static(variable)
        frame = self.frame(entry.name, 0)
        self._set_arguments(frame)
        return frame

    def per_thread(self, dtype: np.dtype[Any]) -> Array:
        return self.memory.scratch(self.wave.size, dtype)

    def frame(self, name: str, depth: int) -> Frame:
        if depth > MAX_CALL_DEPTH:
            raise Fault("limit-exceeded", f"calls nest more than {MAX_CALL_DEPTH} deep")
        if (name, depth) not in self._frames:
            self._frames[name, depth] = frame = Frame(self, self.module.function(name), depth)
            for region in frame.regions.values():
                self._initialise(region)
        return self._frames[name, depth]

    def place(self, variable: Variable, space: str) -> Region:
        if variable.alignment.bit_count() != 1 or variable.alignment < 0:
            raise Unsupported(f"the alignment of `{variable.name}` is not a power of two")
        return self.memory.add_variable(variable.name, space, variable.size, variable.alignment)

    def static(self, variable: Variable, function: str = "") -> Region:
        """The one region of a variable that all calls share."""
        key = function, variable.name
        if variable.space not in ("global", "const", "shared"):
            raise Unsupported(f"`{variable.name}` is in the `.{variable.space}` state space")
        if variable.space == "shared" and ".extern" in variable.qualifiers:
            self._statics[key] = self._dynamic_shared
        elif key not in self._statics:
            self._statics[key] = self.place(variable, variable.space)
            self._uninitialised[self._statics[key]] = variable
        return self._statics[key]

    def address(self, symbol: Symbol, generic: bool) -> int:
        """Of a variable or a function of the module."""
        if region := self._statics.get(("", symbol.name)):
            self._initialise(region)
            return region.start + symbol.offset - (0 if generic else WINDOWS[region.space])
        if symbol.name in self.module.definitions:
            return FUNCTIONS + _FUNCTION_SPACING * list(self.module.definitions).index(symbol.name)
        raise Unsupported(f"the module does not define `{symbol.name}`")

    def function_at(self, address: int) -> str | None:
        names = list(self.module.definitions)
        index, excess = divmod(address - FUNCTIONS, _FUNCTION_SPACING)
        return names[index] if 0 <= index < len(names) and not excess else None

    def _initialise(self, region: Region) -> None:
        """On first use: a large module's tables are mostly other kernels'."""
        variable = self._uninitialised.pop(region, None)
        if variable is None:
            return
        if ".extern" in variable.qualifiers:
            raise Unsupported(f"`{variable.name}` is defined in another module")
        for position, value, generic, mask in self.module.initial_values(variable):
            if isinstance(value, Symbol):
                bits = self.address(value, generic)
            else:
                bits = constant_bits(value, "u64" if mask else variable.type)
            if mask:
                bits = (bits & mask) // (mask & -mask)
            size = max(TYPE_BITS[variable.type] // 8, 1)
            data = (bits % (1 << 8 * size)).to_bytes(size, "little")
            self.memory.contents(region)[position * size :][:size] = np.frombuffer(data, np.uint8)

    def _set_arguments(self, entry: Frame) -> None:
        for parameter, argument in zip(entry.function.parameters, self.launch.arguments, strict=True):
            if parameter.space != "param":
                raise Unsupported(f"the kernel's parameter `{parameter.name}` is not `.param`")
            contents = self.memory.contents(entry.regions[parameter.name])
            for offset, field in fields(argument):
                bits = (
                    self.buffers[field.buffer].start + field.offset
                    if isinstance(field, Pointer)
                    else field.bits
                )
                contents[offset : offset + field.size] = list(bits.to_bytes(field.size, "little"))

    def set_buffers(self, contents: Mapping[str, Array]) -> None:
        for name, region in self.buffers.items():
            self.memory.contents(region)[:] = contents[name].reshape(-1).view(np.uint8)

    def written_variables(self) -> list[str]:
        return [region.name for region in self._statics.values() if "written" in region.marks]

    def variable(self, name: str) -> Array | None:
        """The bytes of a global variable, written or not."""
        for region in self._statics.values():
            if region.name == name and region.space == "global":
                try:
                    self._initialise(region)
                except (Fault, Unsupported):
                    return None
                return self.memory.contents(region)
        return None
