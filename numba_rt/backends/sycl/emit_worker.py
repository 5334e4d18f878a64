"""The program that runs LLVM's SPIR-V back end. It imports nothing of numba_rt.

Requests and replies are pickles on standard input and output. A failure ends the process,
with its cause on standard error.
"""

import os
import pickle
import signal
import sys

import llvmlite.binding as llvm

_EXTENSIONS = "+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max"


def _emit(text: str, as_assembly: bool) -> bytes:
    module = llvm.parse_assembly(text)
    module.verify()
    machine = llvm.Target.from_triple(module.triple).create_target_machine(opt=0)
    return machine.emit_assembly(module).encode() if as_assembly else machine.emit_object(module)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C at the terminal is for the parent
    llvm.set_option("numba_rt", f"--spirv-ext={_EXTENSIONS}")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # The back end keeps tables, keyed by address, from one module to the next, and then
        # emits a corrupt one at random. So each module is the first of a child process.
        if os.fork() == 0:
            pickle.dump(_emit(*request), sys.stdout.buffer)
            sys.stdout.buffer.flush()
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.wait()[1])) == -signal.SIGKILL:
            signal.raise_signal(signal.SIGKILL)  # the parent tells that from a crash
        if status:
            sys.exit(abs(status))


if __name__ == "__main__":
    serve()
