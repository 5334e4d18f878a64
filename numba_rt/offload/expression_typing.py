"""numba's type inference, taught the operations on arrays for one function only."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from numba.core import errors, ir, typeinfer, types

from ..ir.source_lines import SourceLocation, refusal
from ..types.arrays import USMArrayType, is_array
from .error_messages import short_message_for
from .first_rounds import find_changes
from .library_calls import Library, Request
from .numpy_scalars import unmarked_type
from .operations import Operations
from .replaced_calls import Redirects


class _ArraysFirst:
    """A constraint that leaves a statement to numba's own unless we or a library compute it."""

    def __init__(self, statement: Any, numbas: Any) -> None:
        self._statement, self._numbas, self.loc = statement, numbas, numbas.loc
        self.failure: str | None = None

    def __call__(self, inferer: Any) -> None:
        self.failure, statement = None, self._statement
        inferer.library_uses.pop(self._subject, None)
        with self._explaining():
            if self._constrain(inferer, statement):
                return
            request = inferer.library.request(statement)
            if request and inferer.library.comes_first(statement, request):
                return self._call_library(inferer, request)
        sides = [statement.target, statement.value] if self._subject is statement else [None]
        if all(side and isinstance(inferer.type_of(side), USMArrayType) for side in sides):
            return None  # a kernel or the runtime copies
        try:
            return self._numbas(inferer)
        # Its products need SciPy, and some of its methods assert that they have no keywords.
        except (errors.TypingError, ImportError, AssertionError) as error:
            if method := inferer.library.method_in(self._subject):
                return self._give(inferer, method)
            if request:
                with self._explaining():
                    return self._call_library(inferer, request)
            if isinstance(error, errors.TypingError):
                self.failure = short_message_for(statement, error, inferer.type_named)
            raise

    @property
    def _subject(self) -> Any:
        return self._statement.value if isinstance(self._statement, ir.Assign) else self._statement

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except errors.TypingError as error:
            self.failure = error.msg
            raise

    def _constrain(self, inferer: Any, statement: Any) -> bool:
        if not isinstance(statement, ir.Assign):
            return bool(inferer.operations.masked_store(statement))
        result = inferer.operations.method_in(statement.value)
        if operation := inferer.operations.find(statement.value):
            destination = operation.destination
            result = inferer.type_of(destination) if destination else operation.result
        elif redirect := inferer.redirects.find(statement.value):
            result = inferer.redirects.result_type(inferer.context, redirect)
        if result is not None:
            self._give(inferer, result)
        return result is not None

    def _call_library(self, inferer: Any, request: Request) -> None:
        use = inferer.library_uses[self._subject] = inferer.library.use(request, self.loc)
        if isinstance(self._statement, ir.Assign):
            self._give(inferer, unmarked_type(use.result))

    def _give(self, inferer: Any, result: types.Type) -> None:
        target = self._statement.target
        inferer.has_changed_dtype |= inferer.type_of(target) not in (None, result)
        inferer.add_type(target.name, result, loc=self.loc)


class _Inferer(typeinfer.TypeInferer):
    def __init__(self, state: Any, earlier: dict[str, types.Type]) -> None:
        """`earlier` has the types from a failed attempt, by which scalars are traced at once."""
        function = state.func_ir
        super().__init__(state.typingctx, function, errors.WarningsFixer(errors.NumbaWarning))
        uses = self.library_uses = state.library_uses
        foreseen = Operations(function, lambda v: self.type_of(v) or earlier.get(v.name), uses)
        self.operations = Operations(function, self.type_of, uses, foreseen.kinds)
        self.library = Library(function, self.operations)
        self.redirects = Redirects(function, self.operations, state.return_type)
        self.wrapped: list[_ArraysFirst] = []
        self.has_changed_dtype = False

    def type_of(self, variable: ir.Var) -> types.Type | None:
        return self.type_named(variable.name)

    def type_named(self, name: str) -> types.Type | None:
        return self.typevars[name].type

    def numbers(self) -> dict[str, types.Type]:
        """The types so far of the variables that may yet widen."""
        return {
            name: variable.type
            for name, variable in self.typevars.items()
            if isinstance(variable.type, types.Number)
            and not isinstance(variable.type, types.Literal)
            and not variable.locked
        }

    def constrain_statement(self, inst: Any) -> None:
        constraints = self.constraints.constraints
        count = len(constraints)
        super().constrain_statement(inst)
        is_expression = isinstance(inst, ir.Assign) and isinstance(inst.value, ir.Expr)
        is_store = isinstance(inst, ir.SetItem | ir.StaticSetItem)
        if (is_expression or is_store) and len(constraints) == count + 1:
            constraints[-1] = _ArraysFirst(inst, constraints[-1])
            self.wrapped.append(constraints[-1])

    def get_function_types(self, typemap: Any) -> dict:
        """Of the calls that are left to numba."""
        return {call: s for call, rule in self.calls if (s := getattr(rule, "signature", None))}


def partial_inferer(context: Any, function: Any) -> _Inferer:
    state = SimpleNamespace(typingctx=context, func_ir=function, return_type=None, library_uses={})
    return _Inferer(state, {})


def infer_with_expressions(state: Any) -> None:
    """Sets `state.typemap`, `state.calltypes` and `state.library_uses`.

    If it fails, `state.type_changes` has the variables whose type a loop changes.
    """
    state.library_uses = {}
    numbers: dict[str, types.Type] = {}
    earlier: dict[str, types.Type] = {}
    attempts = []
    while True:
        inferer = _Inferer(state, earlier)
        try:
            state.typemap, _, state.calltypes = _infer(state, inferer, numbers)
            return
        except errors.TypingError:
            # A number may widen as inference goes round a loop, but an array's dtype cannot follow.
            # Starting from the wider numbers, it is right at once.
            earlier = {name: variable.type for name, variable in inferer.typevars.items()}
            found = inferer.numbers() | {name: t for name, t in earlier.items() if is_array(t)}
            if not inferer.has_changed_dtype or found in attempts:
                state.type_changes = find_changes(state.func_ir, state.typingctx, earlier)
                raise
            attempts.append(found)
            numbers |= inferer.numbers()


def _infer(state: Any, inferer: _Inferer, numbers: dict[str, types.Type]) -> tuple:
    function, context = state.func_ir, state.typingctx
    with context.callstack.register(state.targetctx.target, inferer, function.func_id, state.args):
        for position, (name, type_) in enumerate(zip(function.arg_names, state.args, strict=True)):
            inferer.seed_argument(name, position, type_)
        if state.return_type is not None:
            inferer.seed_return(state.return_type)
        for name, type_ in state.locals.items():
            inferer.seed_type(name, type_)
        inferer.build_constraint()
        for name, type_ in numbers.items():
            inferer.add_type(name, type_, loc=function.loc)
        try:
            inferer.propagate()
        except errors.TypingError:
            for constraint in inferer.wrapped:
                if constraint.failure:
                    location = SourceLocation.of(function.func_id.func, constraint.loc)
                    raise refusal(constraint.failure, [location]) from None
            raise
        return inferer.unify()
