"""Hand-written LLVM IR for the tests of analyses and passes: reading it, printing it, running it.

A test writes a `Piece`, applies a pass to it, and then reads its text or runs it on this CPU.
"""

import ctypes
import functools
import itertools
import math
import re
import threading

import llvmlite.binding as binding
import numpy as np

from numba_rt.backends.host.machine import host_cpu
from numba_rt.backends.host.polls import ASK, asking_function
from numba_rt.backends.host.vectorise.control_flow import vectorise
from numba_rt.backends.host.vectorise.vector_math import library_symbols
from numba_rt.ir import llvm
from numba_rt.ir.builder import rewrite
from numba_rt.ir.model import Module
from numba_rt.ir.neutral import NeutralModule
from numba_rt.ir.parser import read_module
from numba_rt.ir.printer import declaration, print_instruction, print_module
from numba_rt.ir.reading import LOOP_FORMS
from numba_rt.ir.verifier import verify_module

ID = "call i64 @numba_rt.global_id.0()"
LOCAL_ID = "call i64 @numba_rt.local_id.0()"
BARRIER = "call void @numba_rt.barrier(i32 1025)"
DTYPES = {"float": "float32", "double": "float64"} | {f"i{n}": f"int{n}" for n in (8, 16, 32, 64)}

_CALL = re.compile(
    r"call (?:[a-z_]+ )*?(void|i\d+|float|double|ptr|<[^@]*>) @(?!llvm\.)([\w.]+)\((.*)\)"
)
_DEFINITION = re.compile(r"define [^@]*@([\w.]+)\((.*)\)")


class Piece:
    """A function `@kernel`, from its parameters and its body.

    The first block is called `entry`. The last `ret void` and all declarations are added.
    """

    def __init__(self, parameters, body, *, constants="", passes=""):
        source = f"{constants}\ndefine void @kernel({parameters}) {{\nentry:\n{body}\nret void\n}}"
        parsed = llvm.parse(_declared(source))
        if passes:
            llvm.run_passes(parsed, passes)
        self.source = str(parsed)
        self.module = read_module(parsed, keep_names=True)
        self._original = self.blocks

    @property
    def function(self):
        return self.module.kernel

    def __getitem__(self, name):
        return self.function.value(f"%{name}")

    def instruction(self, fragment):
        """The only one whose text has `fragment`."""
        (found,) = (i for i in self.function.instructions() if fragment in print_instruction(i))
        return found

    def apply(self, pass_, *arguments, **options):
        """Runs a pass on the function, and verifies what it leaves."""
        result = pass_(self.function, *arguments, **options)
        if isinstance(result, type(self.function)):
            self.module.functions = [result]
        return self.verified()

    def verified(self):
        """By our verifier and by LLVM's."""
        verify_module(self.module)
        llvm.parse(self.text)
        return self

    def fill(self, emit):
        """Puts `emit(builder, *operands)` in the place of each call of `@hole`."""

        def rule(builder, call):
            return (emit(builder, *call.operands) or True) if call.calls("hole") else None

        return self.apply(rewrite, rule)

    @property
    def text(self):
        return print_module(self.module)

    @property
    def blocks(self):
        """The lines of each block."""
        found = re.findall(r"(?m)^([\w.]+):\n((?:  .*\n)*)", self.text)
        return {label: [line.strip() for line in body.splitlines()] for label, body in found}

    def line(self, name):
        """What defines a value."""
        return re.search(rf"%{re.escape(name)} = (.*)", self.text)[1]

    @property
    def is_unchanged(self):
        return self.blocks == self._original

    def compile(self, externals=None):
        return compile_text(self.text, externals)

    def map(self, dtype, *columns, externals=None):
        """What it stores through its last parameter, for each row of the other arguments."""
        function, out = self.compile(externals), np.zeros(1, dtype)
        return [function(*row, out) or out[0].item() for row in zip(*columns, strict=True)]

    def launch(self, size, *arguments, group=None, externals=None):
        """Runs each work-item of a one-dimensional range. With barriers, each has a thread."""
        group, here = group or size, threading.local()
        barrier = threading.Barrier(group, timeout=10)
        builtins = {
            "numba_rt.global_id.0": lambda: here.id,
            "numba_rt.local_id.0": lambda: here.id % group,
            "numba_rt.group_id.0": lambda: here.id // group,
            "numba_rt.global_size.0": lambda: size,
            "numba_rt.local_size.0": lambda: group,
            "numba_rt.tile_offset.0": lambda: 0,
            "numba_rt.barrier": lambda code: barrier.wait(),
        }
        function, errors = self.compile(builtins | (externals or {})), []

        def run(*ids):
            try:
                for here.id in ids:
                    function(*arguments)
            except Exception as error:
                errors.append(error)

        if "@numba_rt.barrier(" not in self.text:
            run(*range(size))
        else:
            for start in range(0, size, group):
                threads = [threading.Thread(target=run, args=[start + i]) for i in range(group)]
                for thread in threads:
                    thread.start()
                for thread in threads:
                    thread.join()
        if errors:
            raise errors[0]

    def neutral(self, *parameters, ndim=1, is_grouped=False, **description):
        """As a kernel for a back end. `parameters` are from `array` and `scalar`."""
        description = {
            **{"name": "kernel", "entry": "kernel", "ndim": ndim, "is_grouped": is_grouped},
            **{"record_size": 0, "uses_scratch": False, "needs": {}, "prints": {}},
            **{"sites": {}, "exceptions": {}, "parameters": [*itertools.chain(*parameters)]},
            **description,
        }
        texts = {"annotated_source": "", "unoptimised": self.source, "optimised": self.source}
        return NeutralModule.from_texts(description, [], **texts)


def scalar(dtype):
    return [{"name": "scalar", "kind": "scalar", "dtype": dtype}]


def array(dtype, ndim=1, layout="C"):
    """The pointer, each extent, and for the layout "A" each stride."""
    flags = {"layout": layout, "writable": True, "aligned": True}
    pointer = {"name": "array", "kind": "array", "dtype": dtype, "ndim": ndim, **flags}
    return [pointer, *scalar("int64") * ndim * (2 if layout == "A" else 1)]


class Vectorised:
    """A work-item whose first parameter is its id `%i`, vectorised for `width` lanes."""

    def __init__(self, parameters, body, *, width=8):
        self.item, self.width = Piece(f"i64 %i, {parameters}", body, passes=LOOP_FORMS), width
        self._compiled = functools.cache(lambda masked: compile_text(self.text(masked=masked)))

    def text(self, *, masked=False):
        item = self.item
        return text_of(vectorise(item.function, [item["i"]], self.width, (), masked=masked))

    def run(self, first, *arguments, lanes=None):
        """One gang. `lanes` has a bit for each lane that runs, unless all do."""
        mask = [] if lanes is None else [lanes]
        self._compiled(bool(mask))(first, *arguments, *mask)

    def launch(self, size, *arguments):
        for first in range(0, size, self.width):
            count = size - first
            self.run(first, *arguments, lanes=None if count >= self.width else 2**count - 1)


def text_of(*functions):
    """A verified module of them."""
    verify_module(module := Module(list(functions)))
    return print_module(
        module, lambda c: asking_function("") if c.callee == ASK else declaration(c)
    )


def _types_in(values):
    return [value.rpartition(" ")[0] for value in values.split(", ") if value]


def _declared(text):
    """With a declaration of each function that it calls."""
    calls = {name: (result, values) for result, name, values in _CALL.findall(text)}
    return text + "".join(
        f"\ndeclare {result} @{name}({', '.join(_types_in(values))})"
        for name, (result, values) in calls.items()
    )


def _c_type(type_):
    if type_.startswith("ptr"):
        return ctypes.c_void_p
    return None if type_ == "void" else np.ctypeslib.as_ctypes_type(DTYPES.get(type_, "bool"))


@functools.cache
def _jit():
    return binding.create_lljit_compiler(use_jit_link=True), itertools.count()


def link(code, name, symbols=None):
    """The address of a symbol of an object file, and what keeps it loaded."""
    jit, numbers = _jit()
    library = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
    for symbol, address in (library_symbols() | (symbols or {})).items():
        if symbol.encode() in code:
            library.import_symbol(symbol, address)
    tracker = library.export_symbol(name).link(jit, f"piece{next(numbers)}")
    return tracker[name], tracker


def compile_text(text, externals=None):
    """The module's first function, which takes numbers, and NumPy arrays for pointers.

    `externals` has a Python function for each that the module calls, but for those of C's library.
    """
    text, machine = re.sub(r"spir_(func|kernel) ", "", text), host_cpu().target_machine(0)
    errors, callbacks = [], {}

    def guarded(function, *arguments):
        try:
            return function(*arguments)
        except Exception as error:  # ctypes would only print it
            errors.append(error)
            return 0

    for result, name, values in _CALL.findall(text):
        if name in (externals or {}):
            signature = ctypes.CFUNCTYPE(*map(_c_type, [result, *_types_in(values)]))
            callbacks[name] = signature(functools.partial(guarded, externals[name]))
    module = llvm.parse(text, machine)
    llvm.run_passes(module, "sroa aggressive_dce", machine)
    name, parameters = _DEFINITION.search(text).groups()
    addresses = {key: ctypes.cast(f, ctypes.c_void_p).value for key, f in callbacks.items()}
    address, tracker = link(machine.emit_object(module), name, addresses)
    native = ctypes.CFUNCTYPE(None, *map(_c_type, _types_in(parameters)))(address)

    def call(*arguments):
        native(*(a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments))
        if errors:
            raise errors.pop()

    call.keeps_alive = tracker, callbacks
    return call


def entry_arguments(arguments, sizes, group=()):
    """The first two of a host kernel's entry point: the values, and the index space.

    Behind that lies the address of a flag for polls, which is never raised.
    """
    values = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments]
    space = np.zeros(9, np.int64)
    space[7] = space[8:].ctypes.data
    space[0], space[1 : 1 + len(sizes)], space[4 : 4 + len(group)] = len(sizes), sizes, group
    return np.array(values, np.int64), space


def signed(number, bits=64):
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def edges(bits):
    """The signed integers at which arithmetic of this width tends to go wrong."""
    half = 2 ** (bits - 1)
    numbers = {
        0,
        1,
        2,
        3,
        bits - 1,
        bits,
        half - 1,
        half - 2,
        half,
        math.isqrt(half) + 1,
        half // 3,
    }
    return sorted({signed(sign * number, bits) for number in numbers for sign in (1, -1)})


def columns(*choices):
    """Every combination, as one list for each argument."""
    return [list(column) for column in zip(*itertools.product(*choices), strict=True)]
