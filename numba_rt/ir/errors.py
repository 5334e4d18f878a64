"""What the parser, the verifier and the passes raise."""


class InvalidIRError(ValueError):
    """The IR breaks LLVM's rules. After a pass, that is a bug in the pass."""


class UnsupportedIRError(ValueError):
    """The IR is valid, but uses something that a kernel cannot have.

    The message is a phrase that can follow "this line uses". `construct` is one word for it, by
    which the front end finds that line: an opcode, a type, a symbol, or one of those below.
    """

    def __init__(self, what: str, construct: str = "") -> None:
        super().__init__(what)
        self.construct = construct or what


INLINE_ASSEMBLY = "inline assembly"
INDIRECT_CALL = "a call through a function pointer"
VARIABLE_ALLOCA = "an alloca whose size is not a constant"
