"""How much one work-item of a kernel does, read from its SPIR-V."""

from collections.abc import Iterator

_HEADER_WORDS = 5
_EXT_INST, _ENTRY_POINT, _FUNCTION, _FUNCTION_END, _FUNCTION_CALL = 12, 15, 54, 56, 57
_LABEL, _BRANCH, _BRANCH_CONDITIONAL, _SWITCH = 248, 249, 250, 251
_MATH_COST = 20


def _instructions(binary: bytes) -> Iterator[tuple[int, memoryview]]:
    """Each opcode with its operands."""
    words, position = memoryview(binary).cast("I"), _HEADER_WORDS
    while position < len(words):
        length, opcode = divmod(words[position], 1 << 16)
        yield opcode, words[position + 1 : position + length]
        position += max(length, 1)


def _body(binary: bytes, entry: str) -> Iterator[tuple[int, memoryview]]:
    name, function, is_inside = entry.encode() + b"\0", None, False
    for opcode, operands in _instructions(binary):
        if opcode == _ENTRY_POINT and operands[2:].tobytes().startswith(name):
            function = operands[1]
        elif opcode == _FUNCTION:
            is_inside = operands[1] == function
        elif is_inside and opcode == _FUNCTION_END:
            return
        elif is_inside:
            yield opcode, operands


def item_cost(binary: bytes, entry: str) -> int:
    """In instructions. Zero if there is no bound, as with a loop or a call."""
    cost, labels = 0, set[int]()
    for opcode, operands in _body(binary, entry):
        # A number that is taken for an earlier label only loses the bound.
        jumps = opcode in (_BRANCH, _BRANCH_CONDITIONAL, _SWITCH)
        if opcode == _FUNCTION_CALL or (jumps and not labels.isdisjoint(operands)):
            return 0
        if opcode == _LABEL:
            labels.add(operands[0])
        cost += _MATH_COST if opcode == _EXT_INST else 1
    return cost
