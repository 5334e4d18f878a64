"""Neutral modules as JSON and bitcode. pytest must leave asserts alone: PYTEST_DONT_REWRITE"""

import copy
import json

import numpy as np
import pytest

import numba_rt as rt
from numba_rt.ir.neutral import NeutralModule
from numba_rt.program.program import Program

RECORD = np.dtype([("a", "i2"), ("b", "f4", (2, 3))], align=True)


class TooLargeError(OverflowError):
    pass


def checked(item, x, records, local, pair):
    print("x is", x[0], pair, None)
    if x[0] > 5:
        raise TooLargeError("limit", (5, 0.5))
    for i in range(0, 1, int(x[0])):
        local[i] = records[0].a
        x[i] = rt.reduce_over_group(item.get_group(), local[i], rt.plus)


def arguments(first, device="host"):
    x = rt.to_device(np.float32([first, 0, 0]), device=device)[::2]
    records = rt.to_device(np.array([(9, 0)], RECORD), device=device)
    return x, records, rt.LocalAccessor(1, "f4"), (True, np.complex64(2j))


SPACE = rt.NdRange((1,), (1,))


@pytest.fixture(scope="module")
def program():
    return rt.kernel(checked).compile_for(SPACE, *arguments(1))._program


@pytest.fixture
def description(program):
    return json.loads(json.dumps(program.module.describe(), allow_nan=False))


def bitcodes(program):
    return program.module.bitcode(), program.module.source_bitcode()


def restored_kernel(program, description):
    k = rt.kernel(checked)
    module = NeutralModule.restore(description, *bitcodes(program))
    k._specialiser.versions_for(()).current().programs[program.signature] = Program(
        module.name, (), module
    )
    return k


def test_a_restored_module_is_described_as_before(program, description):
    module = NeutralModule.restore(description, *bitcodes(program))
    assert module.describe() == description == program.module.describe()
    assert module.parameters == program.module.parameters


def test_a_restored_module_runs_prints_and_raises(program, description, device, capsys):
    k = restored_kernel(program, description)
    x, *rest = arguments(1, device)
    rt.call_kernel(k, SPACE, x, *rest)
    assert x.to_numpy()[0] == 9 and capsys.readouterr().out == "x is 1.0 (True, 2j) None\n"
    with pytest.raises(TooLargeError, match=r"raise TooLargeError") as caught:
        rt.call_kernel(k, SPACE, x, *rest)
    assert caught.value.args == ("limit", (5, 0.5))
    with pytest.raises(ValueError, match=r"must not be zero[\s\S]*for i in range"):
        rt.call_kernel(k, SPACE, *arguments(0, device))
    assert not k._specialiser.function.overloads


def test_a_process_needs_neither_source_nor_classes(program, description, python, tmp_path):
    (tmp_path / "application.py").write_text("raise SystemExit('it was imported')")
    text = json.dumps(description).replace(f'"{__name__}"', '"application"')
    (tmp_path / "description").write_text(text.replace(__file__, "gone.py"))
    for name, contents in zip(("bitcode", "source"), bitcodes(program), strict=True):
        (tmp_path / name).write_bytes(contents)
    done = python("""
        import json, pathlib, numpy as np, numba_rt as rt
        from numba_rt.ir.neutral import NeutralModule
        from numba_rt.program.program import Program

        folder = pathlib.Path(__file__).parent
        description = json.loads((folder / "description").read_text())
        bitcodes = [(folder / name).read_bytes() for name in ("bitcode", "source")]
        module = NeutralModule.restore(description, *bitcodes)
        records = np.zeros(1, np.dtype([("a", "i2"), ("b", "f4", (2, 3))], align=True))
        x, local = np.full(3, 6, "f4")[::2], rt.LocalAccessor(1, "f4")
        launch = rt.NdRange((1,), (1,)), x, records, local, (False, np.complex64(1))
        k = rt.kernel(lambda item, x, records, local, pair: print("another call"))
        k.compile_for(*launch)
        programs = k._specialiser.versions_for(()).current().programs
        programs[k.signatures[0]] = Program(module.name, (), module)
        try:
            rt.call_kernel(k, *launch)
        except OverflowError as error:
            print(error)
    """)
    printed, message, place, source = done.stdout.splitlines()
    assert printed == "x is 6.0 (False, (1+0j)) None"
    assert message == "TooLargeError: limit, (5, 0.5) in kernel checked, work-item 0"
    assert '"gone.py"' in place and source.strip() == 'raise TooLargeError("limit", (5, 0.5))'


def test_a_name_that_is_no_exception_is_not_called(program, description):
    for raised in description["exceptions"].values():
        raised.update(module="builtins", name="print")
    with pytest.raises(OverflowError, match="print: limit"):
        rt.call_kernel(restored_kernel(program, description), SPACE, *arguments(6))


def test_a_module_describes_only_its_own_faults_and_prints(program):
    k = rt.kernel(lambda item, x: print(x[0]))
    description = k.compile_for(1, np.ones(1))._program.module.describe()
    assert list(description["prints"].values()) == [["float64"]]
    assert "TooLargeError" not in json.dumps(description)


def places(data, path=()):
    """The path of every value, except for an exception's arguments, which may be anything."""
    if isinstance(data, dict | list) and path[-1:] != ("args",):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield (*path, key)
            yield from places(data[key], (*path, key))


def test_a_malformed_description_is_refused(program, description):
    bitcode, source = bitcodes(program)

    def changed(path, value):
        holder = result = copy.deepcopy(description)
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = value
        return result

    wrong = [changed(path, 0.5) for path in places(description) if path[-1] != "is_index"]
    required = description.keys() - {"precondition", "guards_updates", "may_race"}  # added later
    wrong += [{k: v for k, v in description.items() if k != key} for key in required]
    wrong += [None, [], changed(["ndim"], 4), changed(["record_size"], 8)]
    wrong += [changed(["entry"], "other"), changed(["parameters"], [])]
    wrong += [changed(["parameters", 1, "dtype"], name) for name in ("object", "float32")]
    for malformed in wrong:
        with pytest.raises(ValueError, match=r"malformed|not that of"):
            NeutralModule.restore(malformed, bitcode, source)
    for damaged in (b"", b"not bitcode", bitcode[: len(bitcode) // 8 * 4]):
        for pair in ((damaged, source), (bitcode, damaged)):
            with pytest.raises(ValueError, match="cannot read the bitcode"):
                NeutralModule.restore(description, *pair)
