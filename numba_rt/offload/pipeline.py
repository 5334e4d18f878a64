"""numba's pipeline for the CPU, with the passes that turn loops and expressions into kernels.

Loops are cut out before SSA and type inference, so their bodies are typed only as device code.
Expressions are found by their types, so inference runs again once they have been replaced.
"""

import copy
import dataclasses
import re
import traceback
import warnings
from typing import Any

from numba.core import (
    analysis,
    compiler,
    ir,
    ir_utils,
    typed_passes,
    untyped_passes,
)
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import (
    ForceLiteralArg,
    NumbaPerformanceWarning,
    TypingError,
    UnsupportedBytecodeError,
)
from numba.core.targetconfig import Option

from ..errors import CompileError, Error
from ..frontend.diagnostics import condensed
from ..frontend.options import Options
from ..frontend.python_rules.integer_typing import IntegerTyping
from ..frontend.python_rules.mixed_integers import infer_exactly
from ..frontend.python_rules.passes import add_python_rules
from ..frontend.statements import Statements, assignments, names_read
from ..frontend.values.class_typing import Unresolved
from ..frontend.values.dispatch import METHODS
from ..frontend.values.resolving import HAS_OBJECTS, add_value_passes, typing_objects
from ..frontend.values.updates import refuse_updated_arguments
from ..ir.source_lines import SourceLocation, refusal
from .device_code import take_blocks
from .dpnp_names import ReplaceDpnpNames
from .error_states import drop_error_states
from .expansions import expanded
from .expression_fusion import fuse_expressions
from .expression_typing import infer_with_expressions, partial_inferer
from .first_rounds import Change, peel_first_rounds
from .halves import HalfTyping
from .host_code import HostContext, with_class
from .known_ranks import FoldRanks
from .library_calls import holds_usm
from .library_creation import Creation
from .library_names import add_stand_ins
from .library_task import call_library
from .loop_finding import body_labels, bypass_empty_blocks, find_levels, prange_calls
from .loop_outlining import NotParallel, outline
from .loop_task import LoopTask
from .numpy_checks import Guards
from .numpy_scalars import unmarked, unmarked_type
from .operations import Operations
from .placement import Home, makes_host_arrays, moved_home, place_array_calls, place_creations
from .plain_helpers import CompilePlainHelpers, is_plain_helper
from .replaced_calls import Redirects
from .report import Report, heading_of, owner_of
from .shape_assignment import rewrite_shape_assignments
from .spellings import respell
from .target import DpjitTarget
from .target_overloads import LowerOnTarget, install_target_attributes


class _DpjitFlags(compiler.Flags):
    """numba keeps an overload's code for each set of flags, so these keep dpjit's from njit's."""

    offloads = Option(type=bool, default=True, doc="Compiled for a dpjit function")


class _Retry(Exception):
    """A loop must have its first round peeled, or must be left in place since it is no kernel.

    If the latter uses USM arrays, the arguments are its lines, and the error for a failure there.
    """


class _Refused(Exception):
    """Carries a CompileError past the pass manager, which would add to its message."""


# For each function that is being compiled, why some of its loops stay in place. They go by number,
# since the labels of inlined blocks differ from one attempt to the next.
_left_in_place: dict[tuple, dict[int, str]] = {}
# Likewise, the loops whose first rounds are compiled apart.
_peeled: dict[tuple, set[Change]] = {}
_NO_KERNEL = "a prange loop over USM arrays cannot be a kernel"
# What numba's passes and ours call the statement at hand. Few of their errors have its line.
_STEP_NAMES = ("constraint", "inst", "stmt", "statement")


def _reasons(state: Any) -> dict[int, str]:
    return _left_in_place[state.func_id.func, tuple(state.args)]


def _changes(state: Any) -> set[Change]:
    return _peeled[state.func_id.func, tuple(state.args)]


def _options(flags: Any) -> Options:
    return Options(
        wraparound=True,
        boundscheck=flags.boundscheck,
        fastmath=tuple(sorted(flags.fastmath.flags)) if flags.fastmath else (),
    )


@register_pass(mutates_CFG=False, analysis_only=False)
class _ForestallNumba(FunctionPass):
    """What numba's first passes would refuse, or make host code of."""

    _name = "numba_rt_forestall_numba"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        try:
            drop_error_states(state.func_ir)
        except CompileError as error:
            raise _Refused(error) from None
        place_array_calls(state.func_ir, state.args)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _TakeOffMarks(FunctionPass):
    _name = "numba_rt_take_off_marks"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        entry = function.blocks[min(function.blocks)]
        new = Statements(entry.scope, entry.loc)
        for statement in entry.body:
            value = getattr(statement, "value", None)
            if isinstance(value, ir.Arg) and (t := state.args[value.index]) != unmarked_type(t):
                statement.value = new.call(unmarked, [new.assign(value)])
            new.append(statement)
        entry.body = list(new)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _OutlineLoops(FunctionPass):
    _name = "numba_rt_outline_loops"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function, reasons = state.func_ir, _reasons(state)
        state.report = Report(owner_of(state.func_id.func, state.args))
        if is_plain_helper(state.func_id.func):
            state.report.heading = heading_of(state.func_id.func, state.args)
        state.loop_tasks, state.loop_lines, state.serial_loops = [], {}, []
        bypass_empty_blocks(function)
        levels = find_levels(function)
        for number, level in enumerate(levels):
            if level.header not in function.blocks:
                continue
            try:
                if number in reasons:
                    raise NotParallel(reasons[number])
                before = list(prange_calls(function))
                blocks = (function.blocks[label] for label in body_labels(function, level))
                lines = {statement.loc.line for block in blocks for statement in block.body}
                state.loop_lines[number] = {level.call.loc.line, *lines}
                task = outline(function, level, levels, state.locals, _options(state.flags))
            except NotParallel as problem:
                state.serial_loops.append((level.header, level.call.loc, str(problem)))
            else:
                state.loop_tasks.append((number, task))
                self._report(state, level.call, task, before)

        looped = {id(level.call) for level in levels}
        for label, statement in prange_calls(function):
            if id(statement.value) not in looped:
                header = next(iter(function.blocks[label].terminator.get_targets()), None)
                reason = "only `for i in prange(...)` itself can be"
                state.serial_loops.append((header, statement.loc, reason))
        return True

    def _report(self, state: Any, call: Any, task: LoopTask, before: list) -> None:
        text = "prange loop: a kernel"
        text += f" over {task.rank} nested loops" * (task.rank > 1)
        text += f", reducing {', '.join(task.reductions)}" * bool(task.reductions)
        state.report.add(call.loc.line, text)
        remaining = {id(statement) for _, statement in prange_calls(state.func_ir)}
        for _, statement in before:
            if id(statement) not in remaining:
                text = f"prange loop: serial within each work-item of line {call.loc.line}'s kernel"
                state.report.add(statement.loc.line, text)


@register_pass(mutates_CFG=False, analysis_only=False)
class _PrepareLibraryCalls(FunctionPass):
    """It follows the outlining of loops, whose bodies are in the kernel language."""

    _name = "numba_rt_prepare_library_calls"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        function._definitions = ir_utils.build_definitions(function.blocks)
        called = {c.func.name for b in function.blocks.values() for c in b.find_exprs("call")}
        try:
            rewrite_shape_assignments(function)
        except CompileError as error:
            raise _Refused(error) from None
        place_creations(function, state.args)
        add_stand_ins(state, called)
        respell(function)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _PeelFirstRounds(FunctionPass):
    _name = "numba_rt_peel_first_rounds"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.type_changes = set()
        if not _changes(state):
            return False
        numbers = {id(task): number for number, task in state.loop_tasks}
        for block in peel_first_rounds(state.func_ir, _changes(state)):
            for named in (statement.value for statement in block.find_insts(ir.Assign)):
                if isinstance(named, ir.Global) and id(named.value) in numbers:
                    number, named.value = numbers[id(named.value)], copy.copy(named.value)
                    state.loop_tasks.append((number, named.value))  # a task has one signature
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _InferAndOffload(typed_passes.NopythonTypeInference):
    _name = "numba_rt_infer_and_offload"

    def run_pass(self, state: Any) -> bool:
        install_target_attributes(state)
        named = {
            id(s.value.value) for s in assignments(state.func_ir) if isinstance(s.value, ir.Global)
        }
        state.loop_tasks = [(n, task) for n, task in state.loop_tasks if id(task) in named]
        with typing_objects(state):
            self._infer_and_offload(state)
        if state.func_id.func not in METHODS:
            try:
                refuse_updated_arguments(state.return_type, state.func_id.func.__name__)
            except CompileError as error:
                raise _Refused(error) from None
        return True

    def _infer_and_offload(self, state: Any) -> None:
        try:
            infer_exactly(state, lambda: infer_with_expressions(state))
            if _follow_numpy(state, state.typemap):
                infer_with_expressions(state)
        except TypingError as error:
            if not state.type_changes <= _changes(state):
                _changes(state).update(state.type_changes)
                raise _Retry from None
            for number, task in state.loop_tasks:
                if task.failure:
                    self._give_up(state, number, task, task.failure)
                # numba never types a call that takes a list whose first item the loop appends.
                if not task.arguments and "imprecise type" in error.msg:
                    _reasons(state)[number] = "it fills a list or another container"
                    raise _Retry from None
            if isinstance(error, CompileError):
                raise _Refused(error) from None
            raise
        typemap = state.typemap
        self._check_serial_loops(state, typemap)
        typemap, uses = dict(typemap), state.library_uses
        try:
            options = dataclasses.replace(_options(state.flags), assume_no_races=True)
            call_library(state.func_ir, typemap, uses, state.report)
            fuse_expressions(state.func_ir, typemap, uses, options, state.report)
        except CompileError as error:
            raise _Refused(error) from None
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        super().run_pass(state)
        for number, task in state.loop_tasks:
            try:
                task.build()
            except CompileError as error:
                self._give_up(state, number, task, error)

        for _, location, reason in state.serial_loops:
            state.report.add(
                location.line, f"prange loop: not a kernel, so it runs serially: {reason}"
            )
            message = f"this prange loop is not a kernel, so it runs serially: {reason}"
            warnings.warn_explicit(
                message, NumbaPerformanceWarning, location.filename, location.line
            )
        state.reload_init.append(state.report)

    def _give_up(self, state: Any, number: int, task: LoopTask, error: CompileError) -> None:
        parts = str(error).removeprefix(f"{task.location.function}: ").split("\n  File ")
        parts.append(str(task.location).removeprefix("  File "))
        cause = "\n  File ".join(dict.fromkeys(parts))  # a loop may be all on one line
        _reasons(state)[number] = cause.partition("\n")[0].replace("this line", "a line")
        if any(map(holds_usm, task.arguments)):
            raise _Retry(state.loop_lines[number], CompileError(f"{_NO_KERNEL}: {cause}")) from None
        raise _Retry from None

    def _check_serial_loops(self, state: Any, typemap: dict) -> None:
        blocks = state.func_ir.blocks
        loops = analysis.compute_cfg_from_blocks(blocks).loops() if state.serial_loops else {}
        operations = Operations(state.func_ir, lambda v: typemap.get(v.name), state.library_uses)
        for header, location, reason in state.serial_loops:
            labels = loops[header].body if header in loops else ()
            body = [statement for label in labels for statement in blocks[label].body]
            has_usm = any(holds_usm(typemap[name]) for s in body for name in names_read(s))
            if has_usm and not any(_is_array_work(s, operations, state.library_uses) for s in body):
                where = SourceLocation.of(state.func_id.func, location)
                raise _Refused(refusal(f"{_NO_KERNEL}: {reason}", [where]))


def _is_array_work(statement: Any, operations: Operations, library_uses: dict) -> bool:
    """Whether it computes from whole USM arrays, so that a serial loop still uses the device."""
    value = statement.value if isinstance(statement, ir.Assign) else statement
    if use := library_uses.get(value):
        return use.is_usm and not isinstance(use.request.function, Creation)
    operation = operations.find(value)
    return operation is not None and not operation.destination and holds_usm(operation.result)


def _follow_numpy(state: Any, typemap: dict) -> bool:
    """Redirect or expand calls, and guard the stores that no task will make.

    Says whether that has changed anything.
    """
    function = state.func_ir
    operations = Operations(
        function, lambda variable: typemap.get(variable.name), state.library_uses
    )
    redirects = Redirects(function, operations, state.return_type)
    guards = Guards(state.typingctx, function, operations)
    home, has_changed = Home(function, state.args), False
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            value = statement.value if isinstance(statement, ir.Assign) else None
            use = state.library_uses.get(statement if value is None else value)
            is_moved = home.exists and makes_host_arrays(function, statement, operations.type_of)
            if use and (result := expanded(new, use.request, operations.type_of)):
                statement = ir.Assign(result, statement.target, new.location)
            elif redirect := redirects.find(value):
                statement = ir.Assign(redirects.call(new, redirect), statement.target, new.location)
            elif not operations.find(value) and not use:
                guards.add(new, statement)
            if is_moved:
                moved = moved_home(new, new.assign(statement.value), home)
                statement = ir.Assign(moved, statement.target, new.location)
            new.append(statement)
        has_changed |= len(new) != len(block.body)
        block.body = list(new)
    home.define()
    function._definitions = ir_utils.build_definitions(function.blocks)
    return has_changed


def _location_of(error: Exception, function: Any) -> ir.Loc | None:
    """The place in a function that the compiler was working on when it failed."""
    filename = function.__code__.co_filename
    if isinstance(error, UnsupportedBytecodeError):  # which keeps its line only as text
        line = re.search(r"\((\d+)\)$", str(error))
        return line and ir.Loc(filename, int(line[1]))
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    steps = [frame.f_locals.get(name) for frame in frames for name in _STEP_NAMES]
    places = (getattr(step, "loc", None) for step in (error, *steps))
    return next((p for p in places if isinstance(p, ir.Loc) and p.filename == filename), None)


class DpjitPipeline(compiler.CompilerBase):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._arguments = args
        context = with_class(self.state.targetctx, HostContext)
        self.state.targetctx = context.subtarget(target=DpjitTarget)
        self.state.flags = _DpjitFlags(self.state.flags)

    def define_pipelines(self) -> list:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        replacements = {
            typed_passes.NopythonTypeInference: _InferAndOffload,
            typed_passes.NativeLowering: LowerOnTarget,
        }
        add_python_rules(manager, replacements)
        take_blocks(manager, self.state.func_id.func)
        manager.add_pass_after(_ForestallNumba, untyped_passes.IRProcessing)
        manager.add_pass_after(_TakeOffMarks, untyped_passes.WithLifting)
        manager.add_pass_after(ReplaceDpnpNames, untyped_passes.InlineInlinables)
        manager.add_pass_after(CompilePlainHelpers, ReplaceDpnpNames)
        manager.add_pass_after(_OutlineLoops, untyped_passes.LiteralUnroll)
        manager.add_pass_after(_PrepareLibraryCalls, _OutlineLoops)
        add_value_passes(
            manager, self.state, lambda real: HalfTyping(IntegerTyping(real)), partial_inferer
        )
        steps = [step for step, _ in manager.passes]
        last_before_ssa = steps[steps.index(untyped_passes.ReconstructSSA) - 1]
        manager.add_pass_after(_PeelFirstRounds, last_before_ssa)
        manager.add_pass_after(FoldRanks, untyped_passes.ReconstructSSA)
        manager.finalize()
        return [manager]

    def compile_extra(self, func: Any) -> Any:
        key = func, tuple(self.state.args)
        _left_in_place[key], _peeled[key] = {}, set()
        has_objects, no_kernels = False, []
        try:
            while True:
                attempt = type(self)(*self._arguments)
                attempt.state[HAS_OBJECTS] = has_objects
                try:
                    return compiler.CompilerBase.compile_extra(attempt, func)
                except Unresolved:
                    has_objects = True
                except _Retry as retry:
                    no_kernels += [retry.args] * bool(retry.args)
                except (_Refused, TypingError) as error:
                    named = set(map(int, re.findall(r'", line (\d+)', str(error))))
                    raise next((e for lines, e in no_kernels if lines & named), error) from None
        except _Refused as refused:
            raise refused.args[0] from None
        except (TypingError, ForceLiteralArg, Error, Warning):
            raise
        except Exception as error:
            location = SourceLocation.of(func, _location_of(error, func))
            cause = f"{type(error).__name__}: {condensed(error, None)}".partition("\n")[0]
            raise refusal(f"@dpjit cannot compile this line: {cause}", [location]) from error
        finally:
            _left_in_place.pop(key, None)
            _peeled.pop(key, None)
