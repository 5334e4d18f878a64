"""From neutral modules to an object file for any CPU of this machine's architecture."""

import functools
import hashlib
from pathlib import Path

from llvmlite.binding import Target, get_process_triple

from numba_rt.backend_api import Code, Stage
from numba_rt.ir import llvm

from . import lowering


@functools.cache
def machine():
    target = Target.from_triple(get_process_triple())
    return target.create_target_machine(reloc="pic", codemodel="small")


class ScalarCompiler:
    def cache_key(self):
        """It must change whenever the code would, so it covers this package's source."""
        sources = b"".join(Path(file).read_bytes() for file in (__file__, lowering.__file__))
        return f"scalar, {machine().triple}, {hashlib.sha256(sources).hexdigest()}"

    def stages(self, level):
        """The neutral module is optimised already, and this adds nothing at any level."""
        return [Stage("lower", lower_all), Stage("emit", emit)]

    def disassemble(self, code):
        return machine().emit_assembly(llvm.parse(code.llvm, machine()))


def lower_all(modules):
    return [lowering.lower(name, module) for name, module in modules.items()]


def emit(texts):
    linked, *others = (llvm.parse(text, machine()) for text in texts)
    for other in others:
        linked.link_in(other)
    return Code(llvm=str(linked), binary=machine().emit_object(linked))
