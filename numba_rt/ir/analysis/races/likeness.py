"""Which values two work-items are sure to have in common, each at an access of its own."""

from ... import builtins
from ...model import Instruction, Value
from .accesses import Access
from .numbering import inputs_of
from .survey import Survey

_SIZES = (*builtins.SIZE_QUERIES, *builtins.SUB_GROUP_SIZE_QUERIES)


class Likeness:
    """It starts from what all work-items have in common, and learns more from `add`."""

    def __init__(self, survey: Survey, first: Access, second: Access) -> None:
        self._survey, self._accesses = survey, (first.instruction, second.instruction)
        self._ids: set[tuple[str, int]] = set()
        if first.is_local or second.is_local:
            self._ids = {("group_id", dimension) for dimension in range(survey.ndim)}
        self._alike: set[int] = set()
        self._unlike: set[int] = set()

    def add(self, unknown: int) -> None:
        self._alike.add(unknown)
        self._unlike.clear()
        definition = self._survey.numbers.definition(unknown) if unknown >= 0 else None
        if definition and (query := builtins.query_of(definition)):
            self._ids.add(query)
            whole, *parts = ((name, query[1]) for name in ("global_id", "group_id", "local_id"))
            if whole in self._ids or self._ids.issuperset(parts):
                self._ids |= {whole, *parts}

    def have_same(self, query: str) -> bool:
        """In every dimension."""
        return all((query, dimension) in self._ids for dimension in range(self._survey.ndim))

    def holds_for(self, unknown: int) -> bool:
        """For an unknown of `positions`."""
        if unknown in self._alike:
            return True
        numbers = self._survey.numbers
        seen, pending = set(), [max(unknown, ~unknown)]
        while pending:
            if (number := pending.pop()) in seen or number in self._alike:
                continue
            seen.add(number)
            sources = None if number in self._unlike else self._sources(numbers.first(number))
            if sources is None:
                self._unlike |= {number, max(unknown, ~unknown)}
                return False
            pending += [numbers[source] for source in sources]
        self._alike |= seen
        return True

    def _sources(self, value: Value) -> list[Value] | None:
        """Values that it is alike with, if they all are."""
        survey = self._survey
        if (definition := survey.definitions.get(value)) is None:
            return None if value.is_undefined else []
        if query := builtins.query_of(definition):
            return [] if query[0] in _SIZES or query in self._ids else None
        if definition.opcode == "phi":
            return self._sources_of_phi(value, definition)
        return (
            definition.operands if survey.memory.is_constant(definition) else inputs_of(definition)
        )

    def _sources_of_phi(self, value: Value, phi: Instruction) -> list[Value] | None:
        survey, conditions = self._survey, self._survey.prover.conditions
        home, ways = conditions.homes[value], list(conditions.arrivals(phi))
        if conditions.is_in_header(value):
            is_plain = len({(v, conditions.is_back_edge(source, home)) for v, source in ways}) == 2
            in_step = is_plain and self.have_same("group_id")
            in_step = in_step and survey.intervals.are_in_one_round(home, *self._accesses)
            return phi.operands if in_step else None
        fork = conditions.dominators.parent(home)
        deciding = {fork, *survey.memory.blocks_between(fork, home)}
        tests = [v for at in deciding for v in survey.function.blocks[at].terminator.operands]
        return [*phi.operands, *tests]
