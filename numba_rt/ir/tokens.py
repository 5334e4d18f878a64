"""Reading types and values from one line of the assembly that LLVM prints."""

import functools
import re

from .model import Value

_TOKEN = re.compile(r'[%@!c]?"[^"]*"|[%@!#]?[-+\w.$]+|\S')
_CLOSING = {"(": ")", "[": "]", "{": "}", "<": ">"}
_SCALAR_TYPE = re.compile(r"i\d+|void|half|float|double|ptr|metadata")


class Tokens:
    def __init__(self, line: str) -> None:
        self._line = line
        self._matches = list(_TOKEN.finditer(line))
        self._words = [match[0] for match in self._matches]
        self._position = 0

    def peek(self, ahead: int = 0) -> str:
        """The next token, or "" at the end."""
        position = self._position + ahead
        return self._words[position] if position < len(self._words) else ""

    def take(self) -> str:
        self._position += 1
        return self._words[self._position - 1]

    def accept(self, word: str) -> bool:
        if self.peek() != word:
            return False
        self._position += 1
        return True

    def item(self) -> str:
        """One token, or a whole bracketed group."""
        start = self._position
        closing = _CLOSING.get(self.take())
        while closing and not self.accept(closing):
            self.item()
        return self._line[self._matches[start].start() : self._matches[self._position - 1].end()]

    def at_type(self) -> bool:
        word = self.peek()
        return word in ("[", "{", "<") or _SCALAR_TYPE.fullmatch(word) is not None

    def type(self) -> str:
        text = self.item()
        if text == "ptr" and self.accept("addrspace"):
            return f"ptr addrspace{self.item()}"
        return text

    def words_before_type(self) -> list[str]:
        """Flags and attributes, without the arguments of the latter."""
        words = []
        while self.peek() and not self.at_type():
            words.append(self.take())
            if self.peek() == "(":
                self.item()
        return words

    def rest(self) -> str:
        """What is left of the line, with the space before it and without metadata."""
        start = self._matches[self._position - 1].end()
        while self.peek() and not (self.peek() == "," and self.peek(1).startswith("!")):
            self.take()
        return self._line[start : self._matches[self._position - 1].end()]


def is_aggregate(type_: str) -> bool:
    return type_[0] in "[{" or type_.startswith("<{")


def _typed_items(text: str) -> Tokens:
    return Tokens(text[2:-2] if text.startswith("<{") else text[1:-1])


@functools.cache
def member_types(aggregate: str) -> tuple[str, ...]:
    tokens = _typed_items(aggregate)
    if aggregate[0] == "[":
        count, _ = int(tokens.take()), tokens.take()
        return (tokens.type(),) * count
    members = []
    while tokens.peek():
        members.append(tokens.type())
        tokens.accept(",")
    return tuple(members)


def constant_members(constant: Value) -> list[Value]:
    members = member_types(constant.type)
    if constant.ref in ("undef", "poison"):
        return [Value(member, constant.ref) for member in members]
    if constant.ref == "zeroinitializer":
        return [zero(member) for member in members]
    if constant.ref[0] == "c":
        return [Value("i8", str(byte)) for byte in string_bytes(constant.ref)]
    tokens = _typed_items(constant.ref)
    values = []
    for _ in members:
        values.append(Value(tokens.type(), tokens.item()))
        tokens.accept(",")
    return values


def string_bytes(literal: str) -> bytes:
    """The bytes of a `c"..."` constant."""
    escaped = literal[2:-1].replace("\\\\", "\\5C").encode()
    return re.sub(rb"\\(..)", lambda match: bytes.fromhex(match[1].decode()), escaped)


def zero(type_: str) -> Value:
    return Value(type_, "0" if type_[0] == "i" else "zeroinitializer")


@functools.cache
def size_and_alignment(type_: str) -> tuple[int, int]:
    """In bytes, on every target that numba_rt supports."""
    if type_[0] == "[":
        tokens = _typed_items(type_)
        count, _ = int(tokens.take()), tokens.take()
        size, alignment = size_and_alignment(tokens.type())
        return count * size, alignment
    if is_aggregate(type_):
        *_, end = member_offsets(type_)
        members = () if type_[0] == "<" else member_types(type_)
        alignment = max((size_and_alignment(member)[1] for member in members), default=1)
        return end + -end % alignment, alignment
    if type_[0] == "i":
        size = 1 << max((int(type_[1:]) - 1).bit_length() - 3, 0)
    else:
        size = {"half": 2, "float": 4}.get(type_, 8)
    return size, size


def size_of(type_: str) -> int:
    return size_and_alignment(type_)[0]


def member_offsets(struct: str) -> list[int]:
    """The offset of each member, then that of the last one's end."""
    offsets, end = [], 0
    for member in member_types(struct):
        size, alignment = size_and_alignment(member)
        offsets.append(end if struct[0] == "<" else end + -end % alignment)
        end = offsets[-1] + size
    return [*offsets, end]
