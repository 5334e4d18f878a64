"""Gathering the operations on USM arrays into kernels, and those on NumPy arrays into loops.

An operation waits until something needs its result, or might change its operands. Then it becomes
a kernel together with all the waiting operations that it is computed from. Those whose results are
needed elsewhere too are further outputs of that kernel; the rest are never stored.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numba.core import ir, ir_utils, types
from numba.core.typing.arraydecl import get_array_index_type
from numba.np.numpy_support import as_dtype

from ..frontend.options import Options
from ..frontend.statements import Statements, names_read, operation_of
from ..ir.source_lines import SourceLocation, refusal
from ..njit.arrays import held_type
from ..types.arrays import USMArrayType, is_array, usm_type_of
from .expression_axis_task import AxisTask
from .expression_task import ExpressionTask, Step
from .operations import Operation, Operations
from .report import Report

# Of a kernel's parameter slots, those that one operand's waiting operations may take.
_MAX_SLOTS = 60
_MAX_STEPS = 200
_INERT = (types.Number, types.Boolean, types.NoneType, types.SliceType, types.DTypeSpec)


@dataclass(eq=False)
class _Node:
    operation: Operation
    location: ir.Loc
    targets: list[ir.Var] = field(default_factory=list)
    """The variables that hold its result."""


def fuse_expressions(
    function: Any, typemap: dict, library_uses: Mapping, options: Options, report: Report
) -> None:
    """Replace the operations of a function in SSA form by calls of tasks."""
    typemap = {name: held_type(type_) for name, type_ in typemap.items()}
    operations = Operations(function, lambda variable: typemap.get(variable.name), library_uses)
    uses: Counter[str] = Counter()
    for statement in (statement for block in function.blocks.values() for statement in block.body):
        value = statement.value if isinstance(statement, ir.Assign) else None
        if not operations.method_in(value):  # each call counts, in place of the look-up
            operation = operations.find(value)
            uses.update(
                [v.name for v in operation.variables] if operation else names_read(statement)
            )
    on_host, passed = set(), set()
    for block in function.blocks.values():
        fusion = _BlockFusion(function, block, typemap, operations, uses, options, report)
        for statement in block.body:
            fusion.add(statement)
            if isinstance(statement, ir.Assign):
                applied, operands = operations.parse(statement.value)
                arrays = [type_ for v in operands if is_array(type_ := typemap[v.name])]
                if applied and arrays and all(isinstance(a, types.Array) for a in arrays):
                    on_host.add(statement.loc.line)
        block.body = fusion.body
        passed |= fusion.passed
    for block in function.blocks.values():
        _copy_phis(block, passed)
    for line in on_host:
        report.add(
            line, "array expression: not a kernel, since numba computes those of NumPy arrays"
        )


def _copy_phis(block: ir.Block, names: set[str]) -> None:
    """Keep the values of these variables until the end of an iteration.

    numba overwrites a phi's variable as soon as its next value is known. In `a, b = b, a + b`, the
    sum has not been computed by then.
    """
    phis = [s for s in block.find_insts(ir.Assign) if operation_of(s.value) == "phi"]
    copies = Statements(block.scope, block.loc)
    for phi in phis:
        if (variable := phi.target).name in names:
            phi.target = block.scope.redefine("$offload", phi.loc)
            copies.assign(phi.target, variable)
    block.body[len(phis) : len(phis)] = copies


class _BlockFusion:
    def __init__(
        self,
        function: Any,
        block: ir.Block,
        typemap: dict,
        operations: Operations,
        uses: Counter,
        options: Options,
        report: Report,
    ) -> None:
        self._function, self._scope, self._typemap = function, block.scope, typemap
        self._operations, self._uses, self._options, self._report = (
            operations,
            uses,
            options,
            report,
        )
        self._waiting: dict[str, _Node] = {}
        self.body: list = []
        self.passed: set[str] = set()
        """The variables that tasks take."""

    def add(self, statement: Any) -> None:
        if isinstance(statement, ir.Assign):
            value, target = statement.value, statement.target
            if self._operations.method_in(value):
                return self.body.append(
                    ir.Assign(ir.Const(None, statement.loc), target, statement.loc)
                )
            if operation := self._operations.find(value):
                return self._add_operation(_Node(operation, statement.loc, [target]))
            node = self._waiting.get(value.name) if isinstance(value, ir.Var) else None
            if node and self._typemap[target.name] == self._typemap[value.name]:
                self._uses[value.name] -= 1
                node.targets.append(target)
                self._waiting[target.name] = node
                return
        elif isinstance(statement, ir.SetItem | ir.StaticSetItem) and self._add_store(statement):
            return
        if not self._only_reads(statement):
            self._emit_all()
        needed = set(names_read(statement))
        for name in reversed(list(self._waiting)):  # a later one may take earlier ones along
            if name in needed and name in self._waiting:
                self._emit(self._waiting[name])
        self.body.append(statement)

    def _add_operation(self, node: _Node) -> None:
        operation = node.operation
        for operand in operation.operands:
            source = self._waiting.get(operand.name)
            if source and not self._can_join(source, node):
                self._emit(source)
        if operation.destination is not None:
            if operation.destination.name in self._waiting:
                self._emit(self._waiting[operation.destination.name])
            self._emit_all(sparing=self._sources(node))
            self._emit(node)
        elif operation.reduction:
            if operation.is_along_axis and self._outputs(self._sources(node)):
                self._emit(self._waiting[operation.operands[0].name])  # it stores nothing else
            self._emit(node)
        else:
            self._waiting[node.targets[0].name] = node

    def _can_join(self, source: _Node, node: _Node) -> bool:
        is_alike = source.operation.is_numpy == node.operation.is_numpy
        is_short = len(self._sources(source)) < _MAX_STEPS
        return is_alike and is_short and self._slots(source) <= _MAX_SLOTS

    def _add_store(self, store: Any) -> bool:
        """False for what is left to numba, or to the runtime, which copies between devices."""
        if masked := self._operations.masked_store(store):
            self._add_operation(_Node(masked, store.loc))
            return True
        array, value = self._typemap[store.target.name], self._typemap[store.value.name]
        if type(array) is not type(value) or type(array) not in (types.Array, USMArrayType):
            return False
        is_numpy, is_alike = isinstance(array, types.Array), array.dtype == value.dtype
        is_number = all(isinstance(t.dtype, types.Number | types.Boolean) for t in (array, value))
        if (not is_number) if is_numpy else (is_alike and store.value.name not in self._waiting):
            return False
        index = store.index if isinstance(store, ir.SetItem) else store.index_var
        indexing = get_array_index_type(
            array if is_numpy else array.as_array, self._typemap[index.name]
        )
        view = indexing and not indexing.advanced and indexing.result
        loses_part = isinstance(value.dtype, types.Complex) > isinstance(array.dtype, types.Complex)
        if (
            not isinstance(view, types.Array)
            or view.ndim < value.ndim
            or not array.mutable
            or not is_number
            or loses_part
        ):
            if is_numpy or is_alike:
                return False
            cause = f"a {value} cannot be assigned to this part of a {array}"
            raise refusal(cause, [self._source_location(store.loc)])

        new = Statements(self._scope, store.loc)
        destination = new.assign(ir.Expr.getitem(store.target, index, store.loc))
        self._typemap[destination.name] = view if is_numpy else usm_type_of(view)
        self.add(new[0])
        dtype = as_dtype(value.dtype)
        copying = Operation(
            (store.value,),
            (dtype,),
            "{0}",
            dtype,
            value.ndim,
            destination=destination,
            is_numpy=is_numpy,
        )
        self._add_operation(_Node(copying, store.loc))
        return True

    def _only_reads(self, statement: Any) -> bool:
        """Whether it leaves all arrays as they are."""
        if not isinstance(statement, ir.Assign) or isinstance(statement.value, ir.Yield):
            return False
        value = statement.value
        if operation_of(value) == "call":
            callee = self._typemap[value.func.name]
            if not isinstance(callee, types.Function | types.NumberClass):
                return False
            # A call with no arguments is only there for its effect, as those that mark a `try` are.
            arguments = [v for v in value.list_vars() if v is not value.func]
            is_length = getattr(callee, "typing_key", None) is len
            return is_length or (
                bool(arguments) and all(_is_inert(self._typemap[v.name]) for v in arguments)
            )
        if operation_of(value) == "inplace_binop":
            return _is_inert(self._typemap[value.lhs.name])
        return operation_of(value) != "iternext"

    def _sources(self, root: _Node) -> list[_Node]:
        """The waiting nodes that `root` is computed from, and itself, each after its operands."""
        found: dict[_Node, None] = {}

        def visit(node: _Node) -> None:
            for operand in node.operation.operands:
                if (source := self._waiting.get(operand.name)) and source not in found:
                    visit(source)
            found[node] = None

        visit(root)
        return list(found)

    def _leaves(self, nodes: list[_Node]) -> list[ir.Var]:
        operands = (operand for node in nodes for operand in node.operation.operands)
        return list({v.name: v for v in operands if v.name not in self._waiting}.values())

    def _outputs(self, nodes: list[_Node]) -> list[_Node]:
        """Those before the last whose results something else needs."""
        inner = Counter(operand.name for node in nodes for operand in node.operation.operands)
        return [n for n in nodes[:-1] if any(self._uses[t.name] > inner[t.name] for t in n.targets)]

    def _slots(self, node: _Node) -> int:
        nodes = self._sources(node)
        arrays = [is_array(self._typemap[leaf.name]) for leaf in self._leaves(nodes)]
        return (sum(arrays) + len(self._outputs(nodes))) * (1 + 2 * node.operation.ndim) + len(
            arrays
        )

    def _is_column(self, variable: ir.Var) -> bool:
        """Whether it is an array that is known not to vary along its last axis, as `a[:, None]`."""
        if not is_array(type_ := self._typemap[variable.name]):
            return False
        value = ir_utils.guard(ir_utils.get_definition, self._function, variable)
        if operation_of(value) not in ("getitem", "static_getitem") or not type_.ndim:
            return not type_.ndim
        index = value.index if value.op == "getitem" else value.index_var
        parts = index and self._typemap[index.name]
        return isinstance(parts, types.BaseTuple) and parts.types[-1:] == (types.none,)

    def _emit_all(self, sparing: Any = ()) -> None:
        while nodes := [node for node in self._waiting.values() if node not in sparing]:
            latest = list(dict.fromkeys(nodes))[-1]  # nothing that waits is computed from it
            self._emit(latest)

    def _emit(self, root: _Node) -> None:
        nodes = self._sources(root)
        leaves, outputs = self._leaves(nodes), self._outputs(nodes)
        destination = root.operation.destination
        if destination is None and not root.operation.reduction:
            outputs.append(root)
        positions = {leaf.name: position for position, leaf in enumerate(leaves)}
        steps = []
        for node in nodes:
            operands = [positions[operand.name] for operand in node.operation.operands]
            steps.append(Step(node.operation, operands, self._source_location(node.location)))
            positions |= dict.fromkeys((t.name for t in node.targets), len(leaves) + len(steps) - 1)
        arguments = [*leaves, *filter(None, [destination, root.operation.axis])]
        task = (AxisTask if root.operation.is_along_axis else ExpressionTask)(
            {self._name_of(v): types.unliteral(self._typemap[v.name]) for v in leaves},
            {n for n, leaf in enumerate(leaves) if self._is_column(leaf)},
            steps,
            [nodes.index(output) for output in outputs],
            destination and self._typemap[destination.name],
            self._options,
        )

        new = Statements(self._scope, root.location)
        results = new.call(task, arguments)
        self.passed.update(argument.name for argument in arguments)
        for position, node in enumerate([*outputs, *[root] * bool(root.operation.reduction)]):
            for target in node.targets:
                new.member(results, position, target)
        if destination is not None and root.targets:
            new.assign(destination, root.targets[0])
        self.body += new
        self._waiting = {name: n for name, n in self._waiting.items() if n not in nodes}
        if not root.operation.is_numpy:
            self._describe(nodes)

    def _name_of(self, variable: ir.Var) -> str:
        """Unique, and up to its first dot what the user calls it."""
        value = ir_utils.guard(ir_utils.get_definition, self._function, variable)
        is_global = variable.is_temp and isinstance(value, ir.Global | ir.FreeVar)
        return f"{value.name}.{variable.name}" if is_global else variable.name

    def _source_location(self, location: ir.Loc) -> SourceLocation:
        return SourceLocation.of(self._function.func_id.func, location)

    def _describe(self, nodes: list[_Node]) -> None:
        line = nodes[-1].location.line
        count = sum(n.operation.formula != "{0}" or not n.operation.destination for n in nodes) or 1
        self._report.add(
            line, f"array expression: a kernel of {count} operation{'s' * (count > 1)}"
        )
        for other in sorted({node.location.line for node in nodes} - {line}):
            self._report.add(other, f"array expression: fused into line {line}'s kernel")


def _is_inert(type_: types.Type) -> bool:
    """Whether no array can be reached through it."""
    return (
        all(map(_is_inert, type_))
        if isinstance(type_, types.BaseTuple)
        else isinstance(type_, _INERT)
    )
