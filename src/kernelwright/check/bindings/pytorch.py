"""`TORCH_LIBRARY` schemas against their C++ functions and their fake functions."""

from collections.abc import Iterable, Iterator, Sequence

from kernelwright.check.bindings.definitions import with_definitions
from kernelwright.check.bindings.ledger import Ledger
from kernelwright.core.diagnostics import error, note
from kernelwright.cxx.includes import nearest
from kernelwright.ops.pytorch.checks import compare_function, fake_faults, mutation_faults, schema_faults
from kernelwright.ops.pytorch.fakes import Fake
from kernelwright.ops.pytorch.schema import Schema, SchemaError, parse_schema
from kernelwright.scan.dialect import Finding
from kernelwright.scan.frameworks.pytorch import PyTorch
from kernelwright.scan.model import Kernel
from kernelwright.scan.tree import Tree

# The parameters by which a function that works on the stack itself is known.
_STACK_TYPES = ("StableIValue", "OperatorHandle")


class BoundFunctions(PyTorch):
    def link(self, found: Sequence[Kernel], tree: Tree) -> Iterator[Finding]:
        return with_definitions(super().link(found, tree), tree)


class TorchChecker:
    """Checks each schema as it is made; then the functions and fakes that it is given."""

    def __init__(self, records: Iterable[Kernel], ledger: Ledger) -> None:
        self.ledger = ledger
        self.schemas: dict[str, list[tuple[Kernel, Schema]]] = {}
        self.inferred = set()
        self.keys: dict[str, set[str]] = {}
        for record in records:
            if "schema" in record.facts:
                self._read_schema(record)
            elif record.role == "schema":
                self.inferred.add(record.name)

    def _read_schema(self, record: Kernel) -> None:
        span_of = self.ledger.finder(record)
        try:
            schema = parse_schema(record.facts["schema"])
        except SchemaError as failure:
            message = f"the schema of `{record.name}` does not parse: {failure}"
            self.ledger.findings.append(error("invalid-schema", message, span_of("")))
            self.ledger.doubted.add(record.name)
            return
        self.ledger.findings += schema_faults(record.name, schema, span_of)
        self.schemas.setdefault(record.name, []).append((record, schema))

    def check_function(self, binding: Kernel) -> None:
        name, function = binding.name, binding.signature
        self.keys.setdefault(name, set()).add(binding.backend)
        if name in self.inferred and binding.facts["call"] == "def":
            self.ledger.compared.add(name)  # Its schema is made from this function.
            return
        schemas = [
            pair for pair in self.schemas.get(name, ()) if pair[0].condition.overlaps(binding.condition)
        ]
        if not schemas:
            reason = (
                "torch infers its schema" if name in self.inferred else "no schema string is found for it"
            )
        elif binding.facts["boxed"] or (function and any(kind in function.text for kind in _STACK_TYPES)):
            reason = f"its {binding.backend} function is boxed, a lambda or wrapped"
        elif function is None:
            reason = f"no single declaration of `{binding.function}` is found"
        else:
            for record, schema in _nearest(schemas, binding.file):
                first = len(self.ledger.findings)
                span_of = self.ledger.finder(record)
                comparison = compare_function(name, schema, function, binding.facts["stable"], span_of)
                self.ledger.record(name, comparison, function)
                self._qualify(first, record, is_alternative=len(schemas) > 1)
            return
        self.ledger.doubt(name, reason, self.ledger.places.span(binding))

    def check_fake(self, fake: Fake, file: str) -> None:
        """`file` is relative to the root."""
        if fake.operator is None:
            message = "this fake function is not checked: the name of its operator is computed"
            self.ledger.findings.append(note("unchecked-operator", message, fake.span))
            return
        schemas = self.schemas.get(fake.operator, [])
        if not schemas or fake.function is None:
            reason = (
                "its fake function is wrapped or imported" if schemas else "no schema string is found for it"
            )
            self.ledger.doubt(fake.operator, reason, fake.span)
            return
        self.ledger.compared.add(fake.operator)
        for record, schema in _nearest(schemas, file):
            first = len(self.ledger.findings)
            for finding in fake_faults(fake.operator, schema, fake.function):
                self.ledger.findings.append(
                    finding.with_note("the schema is here", self.ledger.places.span(record))
                )
            self._qualify(first, record, is_alternative=len(schemas) > 1)

    def finish(self) -> None:
        for name, schemas in self.schemas.items():
            for record, schema in schemas:
                # Most operators pass, and asking for a span reads the file.
                if not schema.returns:
                    span = self.ledger.places.span(record)
                    self.ledger.findings += mutation_faults(name, schema, self.keys.get(name, ()), span)
            if name not in self.ledger.compared:
                self.ledger.doubt(
                    name, "no function is bound to it here", self.ledger.places.span(schemas[0][0])
                )

    def _qualify(self, first: int, record: Kernel, is_alternative: bool) -> None:
        """Say in which builds the findings from index `first` on hold."""
        if not record.when:
            return
        # A schema that only a switch selects may go with a function that the same build replaces.
        needs_switch = is_alternative and not record.condition.holds({})
        for index in range(first, len(self.ledger.findings)):
            finding = self.ledger.findings[index].with_note(f"this schema is compiled if `{record.when}`")
            if needs_switch and finding.severity != "note":
                finding = finding._replace(severity="note", help="give that build's `-D` options to check it")
            self.ledger.findings[index] = finding


def _nearest(schemas: list[tuple[Kernel, Schema]], file: str) -> list[tuple[Kernel, Schema]]:
    """Two libraries of one tree may define the same name."""
    files = list(dict.fromkeys(record.file for record, _ in schemas))
    chosen = file if file in files else nearest(file, files)
    return [pair for pair in schemas if pair[0].file == chosen]
