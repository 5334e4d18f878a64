"""Each case breaks a valid function in one way, as a faulty pass might."""

import pytest

from numba_rt.ir import llvm
from numba_rt.ir.analysis.dominators import Dominators
from numba_rt.ir.attributes import Atomicity, AtomicOperation, FloatPredicate, Ordering
from numba_rt.ir.errors import InvalidIRError
from numba_rt.ir.model import TRUE, Instruction, Value, i32, i64
from numba_rt.ir.parser import parse_module, read_module
from numba_rt.ir.pipeline import on_kernel, on_module, run_passes
from numba_rt.ir.types import F64, I8, I32, I64, PTR, VOID
from numba_rt.ir.verifier import verify_module

VALID = """
define void @f(ptr %p, i64 %n) {
entry:
  %slot = alloca { i8, i64 }
  %small = icmp slt i64 %n, 9
  br i1 %small, label %left, label %right
left:
  %a = add i64 %n, 1
  %twice = mul i64 %a, 2
  br label %join
right:
  %narrow = trunc i64 %n to i32
  %field = getelementptr { i8, i64 }, ptr %slot, i64 0, i32 1
  %loaded = load i64, ptr %field
  %pair = cmpxchg ptr %p, i64 %n, i64 0 monotonic monotonic
  %old = extractvalue { i64, i1 } %pair, 0
  %sum = atomicrmw add ptr %p, i64 %n monotonic
  br label %join
join:
  %merged = phi i64 [ %a, %left ], [ %old, %right ]
  %chosen = select i1 %small, i64 %merged, i64 0
  ret void
}
"""
N, A = Value(I64, "%n"), Value(I64, "%a")


@pytest.mark.parametrize(
    ("name", "fields", "problem"),
    [
        ("%a", {"opcode": "plus"}, "opcode is unknown"),
        ("%a", {"operands": [N]}, "needs 2 operands"),
        ("%a", {"operands": [N, i32(1)]}, "do not suit"),
        ("%a", {"operands": [N, Value("i64", "1")]}, "an operand has no type"),
        ("%a", {"opcode": "fadd"}, "do not suit"),
        ("%a", {"operands": [N, Value(I64, "%m")]}, "%m is not defined"),
        ("%a", {"operands": [N, A]}, "%a does not dominate"),
        ("%a", {"operands": [N, Value(I64, "%twice")]}, "%twice does not dominate"),
        ("%twice", {"result": Value(I32, "%twice")}, "result must be i64"),
        ("%twice", {"result": None}, "result must be i64"),
        ("%twice", {"result": A}, "%a is defined twice"),
        ("%twice", {"result": i64(1)}, "cannot be a result"),
        ("%small", {"predicate": None}, "do not suit"),
        ("%small", {"predicate": FloatPredicate.ULT}, "do not suit"),
        ("%narrow", {"opcode": "zext"}, "do not suit"),
        ("%narrow", {"opcode": "bitcast"}, "do not suit"),
        ("%narrow", {"opcode": "fptosi", "operands": [Value(F64, "%n")]}, "%n is defined as i64"),
        ("%slot", {"element_type": VOID}, "do not suit"),
        ("%field", {"element_type": I8}, "do not suit"),
        ("%field", {"operands": [Value(PTR, "%slot"), i64(0), i32(2)]}, "do not suit"),
        ("%field", {"operands": [Value(PTR, "%slot"), N, Value(I32, "%narrow")]}, "do not suit"),
        ("%loaded", {"operands": [N]}, "do not suit"),
        ("%loaded", {"operands": [Value(PTR, "@g")]}, "@g is not defined"),
        ("%loaded", {"alignment": 3}, "no power of two"),
        ("%pair", {"atomicity": Atomicity(Ordering.MONOTONIC)}, "do not suit"),
        ("%old", {"indices": (2,)}, "do not suit"),
        ("%old", {"indices": (1,)}, "result must be i1"),
        ("%sum", {"operation": AtomicOperation.FADD}, "do not suit"),
        ("%sum", {"atomicity": None}, "do not suit"),
        ("%merged", {"labels": ["left", "entry"]}, "predecessors are left, right"),
        ("%merged", {"labels": ["left"], "operands": [A]}, "predecessors are left, right"),
        ("%merged", {"labels": ["left"]}, "do not suit"),
        ("%merged", {"labels": ["right", "left"]}, "%a does not dominate"),
        ("%chosen", {"operands": [TRUE, A, N]}, "%a does not dominate"),
        ("%chosen", {"operands": [N, N, N]}, "do not suit"),
        ("%chosen", {"opcode": "call"}, "do not suit"),
        ("entry", {"operands": [N]}, "do not suit"),
        ("entry", {"operands": []}, "do not suit"),
        ("entry", {"opcode": "switch"}, "do not suit"),
        ("left", {"labels": ["nowhere"]}, "nowhere, which does not exist"),
        ("left", {"labels": ["entry"]}, "entry block is branched to"),
        ("join", {"operands": [N]}, "returns void"),
    ],
)
def test_a_wrong_instruction(name, fields, problem):
    module = parse_module(VALID)
    kernel = module.kernel
    is_block = name in kernel.blocks
    broken = (
        kernel.blocks[name].terminator if is_block else kernel.definitions()[kernel.value(name)]
    )
    for field, value in fields.items():
        setattr(broken, field, value)
    with pytest.raises(InvalidIRError, match=f"@f: .*{problem}"):
        verify_module(module)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (list.pop, "does not end in a terminator"),
        (list.clear, "does not end in a terminator"),
        (lambda body: body.append(Instruction("ret", None, [])), "goes on after a terminator"),
        (lambda body: body.insert(0, body.pop(1)), "a phi after another instruction"),
    ],
)
def test_a_wrong_block(change, problem):
    module = parse_module(VALID)
    change(module.kernel.blocks["join"].instructions)
    with pytest.raises(InvalidIRError, match=f"block join .*{problem}"):
        verify_module(module)


def test_two_edges_from_one_block_need_one_value():
    body = "e:\nbr i1 %c, label %j, label %j\nj:\n%x = phi i64 [ 1, %e ], [ 1, %e ]\nret void"
    module = parse_module(f"define void @f(i1 %c) {{\n{body}\n}}")
    module.kernel.blocks["j"].phis[0].operands[1] = i64(2)
    with pytest.raises(InvalidIRError, match="one predecessor has two values"):
        verify_module(module)


def test_an_unreachable_block_may_use_anything():
    dead = "dead:\n  %x = add i64 %a, %x\n  ret void\n}"
    assert "dead" in parse_module(VALID.rstrip().removesuffix("}") + dead).kernel.blocks


def test_the_parser_verifies_what_it_reads():
    unverified = llvm.llvm.parse_assembly(VALID.replace("i64 %merged, i64 0", "i64 %a, i64 0"))
    with pytest.raises(InvalidIRError, match="does not dominate"):
        read_module(unverified)


def test_dominators_of_a_loop_with_two_entries():
    edges = {"e": "ab", "a": "bc", "b": "aa", "c": "cd", "dead": "dd"}
    blocks = (f"{at}:\nbr i1 %t, label %{to[0]}, label %{to[1]}\n" for at, to in edges.items())
    kernel = parse_module(f"define void @f(i1 %t) {{\n{''.join(blocks)}d:\nret void\n}}").kernel
    dominators = Dominators(kernel)
    found = {
        b: "".join(a for a in kernel.blocks if dominators.dominates(a, b)) for b in kernel.blocks
    }
    assert found == {"e": "e", "a": "ea", "b": "eb", "c": "eac", "d": "eacd", "dead": ""}


def drop_first(function, label):
    function.blocks[label].instructions.pop(0)


def test_the_suite_verifies_after_each_pass_and_names_the_faulty_one():
    ran = []
    with pytest.raises(InvalidIRError, match="after drop_first, @f: %a is not defined"):
        run_passes(parse_module(VALID), [on_kernel(drop_first, "left"), on_module(ran.append)])
    assert not ran


def test_without_the_switch_passes_go_unverified(monkeypatch):
    monkeypatch.delenv("NUMBA_RT_VERIFY_IR")
    module, ran = parse_module(VALID), []
    run_passes(module, [on_kernel(drop_first, "left"), on_module(ran.append)])
    assert ran == [module]
