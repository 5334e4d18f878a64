"""Every workaround for Intel's CPU driver, and the releases of it that need each.

Each has a test of its name in tests/backends/test_intel_cpu_*.py, which shows whether the installed
driver still has the fault. For a new release, run those and add it to the rows whose fault it
shows. A workaround can go once no supported release needs it.
"""

import contextlib
import enum
import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple, ParamSpec, TypeVar

RELEASES = {"2026.2.1": "2026.22.11.0.18"}
"""Of intel-opencl-rt, each with the start of the `driver_version` that its device reports."""


class Kind(enum.Enum):
    WRONG_RESULT = "wrong result"
    CRASH = "crash"
    """Or it hangs, a valid launch is refused, or memory runs out."""
    SPEED = "speed"
    SET_UP = "set-up"


class Workaround(NamedTuple):
    name: str
    kind: Kind
    seen_on: tuple[str, ...]
    """Keys of `RELEASES`."""
    fault: str
    code: str
    """Where it is: a module of this package, or else a name in the SYCL back end or in csrc/."""
    needs: str = ""
    """The flag in /proc/cpuinfo without which the fault may not show."""


WORKAROUNDS = (
    Workaround(
        "leading_guards",
        Kind.WRONG_RESULT,
        seen_on=("2026.2.1",),
        fault="It makes loop bounds of a kernel's first guards, and gets `n - i > 3` wrong.",
        code="guards",
    ),
    Workaround(
        "divergent_joins",
        Kind.WRONG_RESULT,
        seen_on=("2026.2.1",),
        fault="Work-items that run different loops and meet again all get the first's result.",
        code="joins",
    ),
    Workaround(
        "float_order",
        Kind.WRONG_RESULT,
        seen_on=("2026.2.1",),
        fault="It vectorises a work-item's own loop, and so reorders its float arithmetic.",
        code="float_order",
    ),
    Workaround(
        "private_arrays",
        Kind.WRONG_RESULT,
        seen_on=("2026.2.1",),
        fault="It fills a private array for only some work-items.",
        code="private_memory",
    ),
    Workaround(
        "integer_chains",
        Kind.WRONG_RESULT,
        seen_on=("2026.2.1",),
        fault="One of its passes miscompiles scalar chains such as `max(~a, max(b, c))`.",
        code="faulty_pass",
        needs="avx512f",
    ),
    Workaround(
        "single_exit",
        Kind.WRONG_RESULT,
        seen_on=("2026.2.1",),
        fault="With its optimiser off, it skips the rest of a group after any `ret` but one.",
        code="make_kernel",
    ),
    Workaround(
        "argument_count",
        Kind.WRONG_RESULT,
        seen_on=("2026.2.1",),
        fault="For a missing argument it takes the value of the launch before.",
        code="parameter_count",
    ),
    Workaround(
        "trial_build",
        Kind.CRASH,
        seen_on=("2026.2.1",),
        fault="Its compiler ends the process on some modules, such as one with an unknown opcode.",
        code="trial_builder",
    ),
    Workaround(
        "launch_tiles",
        Kind.CRASH,
        seen_on=("2026.2.1",),
        fault="A launch of 2^31 work-items is refused.",
        code="MAX_LAUNCH_ITEMS",
    ),
    Workaround(
        "large_stack",
        Kind.CRASH,
        seen_on=("2026.2.1",),
        fault="It runs kernels on the thread that waits, however small that thread's stack is.",
        code="rt_call_on_large_stack",
    ),
    Workaround(
        "one_waiter",
        Kind.CRASH,
        seen_on=("2026.2.1",),
        fault="A wait on an out-of-order queue may never end while other threads wait too.",
        code="wait_in_turn",
    ),
    Workaround(
        "idle_at_exit",
        Kind.CRASH,
        seen_on=("2026.2.1",),
        fault="It aborts if the process exits under pending work.",
        code="rt_queues_leave_drivers_idle",
    ),
    Workaround(
        "bounded_backlog",
        Kind.CRASH,
        seen_on=("2026.2.1",),
        fault="It holds kilobytes for each pending command, and never makes a submit wait.",
        code="MAX_PENDING",
    ),
    Workaround(
        "kept_kernels",
        Kind.CRASH,
        seen_on=("2026.2.1",),
        fault="It never returns a build's memory, so built kernels are kept for reuse.",
        code="rt_kernel_release",
    ),
    Workaround(
        "wrapped_indices",
        Kind.SPEED,
        seen_on=("2026.2.1",),
        fault="It makes a gather of every index that may wrap around.",
        code="wraps",
        needs="avx512f",
    ),
    Workaround(
        "narrow_wraps",
        Kind.SPEED,
        seen_on=("2026.2.1",),
        fault="It gathers by 64-bit offsets where an int32 index may wrap around.",
        code="narrow_wraps",
        needs="avx512f",
    ),
    Workaround(
        "unmasked_checks",
        Kind.SPEED,
        seen_on=("2026.2.1",),
        fault="Behind a check that may fail, it masks every access even where all lanes pass.",
        code="unmasked_checks",
    ),
    Workaround(
        "group_sizes",
        Kind.SPEED,
        seen_on=("2026.2.1",),
        fault="It wants a group size that divides the range, so a prime range has groups of one.",
        code="choose_group",
    ),
    Workaround(
        "small_launches",
        Kind.SPEED,
        seen_on=("2026.2.1",),
        fault="Waking its threads costs more than all the work of a small launch.",
        code="cost",
    ),
    Workaround(
        "group_copies",
        Kind.SPEED,
        seen_on=("2026.2.1",),
        fault="It runs a group's vectors in turn, so all but one would only repeat a copy's loops.",
        code="group_copies",
    ),
    Workaround(
        "large_fills",
        Kind.SPEED,
        seen_on=("2026.2.1",),
        fault="Its fills read each cache line before they write it.",
        code="fill",
    ),
    Workaround(
        "wide_fills",
        Kind.SPEED,
        seen_on=("2026.2.1",),
        fault="Its fills of items wider than a byte are much slower than its copies.",
        code="fill_by_doubling",
    ),
    Workaround(
        "registration",
        Kind.SET_UP,
        seen_on=("2026.2.1",),
        fault="The wheel's .icd file holds a path that does not exist.",
        code="icd",
    ),
    Workaround(
        "loader_libraries",
        Kind.SET_UP,
        seen_on=("2026.2.1",),
        fault="The wheel's OpenCL loader cannot find the libraries that it depends on.",
        code="icd",
    ),
    Workaround(
        "path_with_spaces",
        Kind.SET_UP,
        seen_on=("2026.2.1",),
        fault="It finds its own files through a path that it cuts at the first space.",
        code="driver_path",
    ),
    Workaround(
        "own_cores",
        Kind.SET_UP,
        seen_on=("2026.2.1",),
        fault="It pins its threads to the process's cores, whichever MPI ranks share them.",
        code="cores",
    ),
    Workaround(
        "signal_handlers",
        Kind.SET_UP,
        seen_on=("2026.2.1",),
        fault="Its first queue takes over the process's signal handlers.",
        code="signals",
    ),
    Workaround(
        "interruptible_waits",
        Kind.SET_UP,
        seen_on=("2026.2.1",),
        fault="Its waits ignore signals, so Ctrl-C cannot end them.",
        code="rt_block_elsewhere",
    ),
)

_P = ParamSpec("_P")
_R = TypeVar("_R")
_switched_off: list[str] = []


def named(name: str) -> Workaround:
    """Raises KeyError if there is none."""
    return {each.name: each for each in WORKAROUNDS}[name]


def switched_off() -> list[str]:
    """The names that `without` has now, which a key of compiled code must hold."""
    return sorted(_switched_off)


@contextlib.contextmanager
def without(name: str) -> Iterator[None]:
    """Switches one off in all threads, for tests and benchmarks. Results may then be wrong.

    It acts on the functions that are marked `@workaround(name)`. The rest run in C or as the
    driver starts, so their tests show the fault through dpctl alone.
    """
    _switched_off.append(named(name).name)
    try:
        yield
    finally:
        _switched_off.remove(name)


def workaround(name: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R | None]]:
    """Ties a function to its row. While that is switched off, a call only returns None."""
    named(name)

    def tie(function: Callable[_P, _R]) -> Callable[_P, _R | None]:
        @functools.wraps(function)
        def unless_off(*args: _P.args, **kwargs: _P.kwargs) -> _R | None:
            return None if name in _switched_off else function(*args, **kwargs)

        return unless_off

    return tie
