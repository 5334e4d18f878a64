"""Reading words and types from one line of the assembly that LLVM prints."""

import re
from collections.abc import Callable, Mapping

from .errors import UnsupportedIRError
from .types import F32, F64, PTR, VOID, ArrayType, IntType, PointerType, Type, VectorType, struct

_TOKEN = re.compile(r'[%@!c]?"[^"]*"|[%@!#]?[-+\w.$]+|\S')
_CLOSING = {"(": ")", "[": "]", "{": "}", "<": ">"}
_SIMPLE_TYPES: dict[str, Type] = {"void": VOID, "float": F32, "double": F64}
_SIMPLE_TYPES |= {f"i{bits}": IntType(bits) for bits in (1, 8, 16, 32, 64)}
_INTEGER = re.compile(r"i(\d+)")
_OTHER_TYPES = frozenset(
    "half bfloat fp128 x86_fp80 ppc_fp128 x86_amx metadata token target".split()
)
_TYPE_STARTS = _SIMPLE_TYPES.keys() | _OTHER_TYPES | {"ptr", "[", "{", "<"}


class Tokens:
    """`structs` has the text of each named struct's members, by its `%name`."""

    def __init__(self, line: str, structs: Mapping[str, str]) -> None:
        self._line, self._structs = line, structs
        self._words = _TOKEN.findall(line)
        self._position = 0

    def peek(self, ahead: int = 0) -> str:
        """The next token, or "" at the end."""
        position = self._position + ahead
        return self._words[position] if position < len(self._words) else ""

    def take(self) -> str:
        if not (word := self.peek()):
            raise self.unreadable()
        self._position += 1
        return word

    def accept(self, word: str) -> bool:
        if self.peek() != word:
            return False
        self._position += 1
        return True

    def expect(self, *words: str) -> None:
        for word in words:
            if not self.accept(word):
                raise self.unreadable()

    def unreadable(self) -> UnsupportedIRError:
        return UnsupportedIRError(f"IR that numba_rt cannot read, `{self._line.strip()[:200]}`")

    def skip(self) -> None:
        """One token, or a whole bracketed group."""
        closing = _CLOSING.get(self.take())
        while closing and not self.accept(closing):
            self.skip()

    def each(self, closing: str, read: Callable[[], object]) -> list:
        """Reads items that have commas between them, and then `closing`."""
        items: list = []
        while not self.accept(closing):
            if items:
                self.expect(",")
            items.append(read())
        return items

    def at_type(self) -> bool:
        word = self.peek()
        return word in _TYPE_STARTS or word in self._structs or bool(_INTEGER.fullmatch(word))

    def words_before_type(self) -> list[str]:
        """Flags and attributes, without the arguments of the latter."""
        words = []
        while not self.at_type():
            words.append(self.take())
            if self.peek() == "(":
                self.skip()
        return words

    def type(self) -> Type:
        word = self.take()
        if word in _SIMPLE_TYPES:
            return _SIMPLE_TYPES[word]
        if word == "ptr":
            return PointerType(self.address_space()) if self.peek() == "addrspace" else PTR
        if word == "{":
            return struct(*self.each("}", self.type))
        if word == "<" and self.accept("{"):
            members = self.each("}", self.type)
            self.expect(">")
            return struct(*members, packed=True)
        if word in ("[", "<"):
            if (count := self.take()) == "vscale":
                raise UnsupportedIRError("a scalable vector", count)
            self.expect("x")
            element = self.type()
            self.expect(_CLOSING[word])
            return (ArrayType if word == "[" else VectorType)(element, int(count))
        if word in self._structs:
            return Tokens(self._structs[word], self._structs).type()
        if integer := _INTEGER.fullmatch(word):
            return IntType(int(integer[1]))
        raise UnsupportedIRError(f"the LLVM type {word}", word)

    def address_space(self) -> int:
        self.expect("addrspace", "(")
        number = int(self.take())
        self.expect(")")
        return number
