"""The program that runs LLVM's SPIR-V back end. It imports nothing of numba_rt.

Requests and replies are pickles on standard input and output. A failure ends the process,
with its cause on standard error.
"""

import pickle
import signal
import sys

import llvmlite.binding as llvm

_EXTENSIONS = "+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max"


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C at the terminal is for the parent
    llvm.set_option("numba_rt", f"--spirv-ext={_EXTENSIONS}")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    while sys.stdin.buffer.peek():
        text, as_assembly = pickle.load(sys.stdin.buffer)
        module = llvm.parse_assembly(text)
        module.verify()
        # A machine keeps state from one module to the next, so each gets its own.
        machine = llvm.Target.from_triple(module.triple).create_target_machine(opt=0)
        code = machine.emit_assembly(module).encode() if as_assembly else machine.emit_object(module)
        pickle.dump(code, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
