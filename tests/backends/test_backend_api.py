"""Finding back ends, and compiling with no device."""

import numpy as np
import pytest

import numba_rt as rt
from numba_rt.backend_api import Target, backends, register, run_stages


def doubled(item, x):
    x[item.get_id(0)] *= 2


@pytest.fixture(scope="module")
def modules():
    compiled = rt.kernel(doubled).compile_for(4, np.ones(4))
    return {"first": compiled.neutral_module, "second": compiled._program.module}


def backend(name):
    (found,) = (each for each in backends() if each.name == name)
    return found


def test_a_gpus_code_is_made_with_no_gpu(modules):
    compiler = backend("sycl").compiler(Target("some GPU", "gpu"))
    assembly = compiler.disassemble(run_stages(compiler, modules))
    entries = [line for line in assembly.splitlines() if "OpEntryPoint" in line]
    assert len(entries) == 2 and '"first"' in entries[0] and '"second"' in entries[1]


def test_a_target_is_held_to_what_it_lacks(modules):
    modest = backend("sycl").compiler(Target("some GPU", "gpu", lacks=("float64",)))
    with pytest.raises(rt.CompileError, match=r"needs float64, which some GPU lacks[\s\S]*\*= 2"):
        run_stages(modest, modules)


def test_targets_that_need_other_code_have_other_keys():
    targets = [
        Target("a", "gpu", "one model"),
        Target("a", "cpu", "one model"),
        Target("a", "gpu", "another"),
        Target("a", "gpu", "one model", ("float64",)),
        Target("b", "gpu", "one model"),
    ]
    keys = [backend("sycl").compiler(target).cache_key() for target in targets]
    assert len(set(keys)) == 4 and keys[0] == keys[-1]


def test_stages_can_be_run_up_to_a_name(modules):
    compiler = backend("host").compiler(Target("host", "cpu"))
    assert "x double>" in run_stages(compiler, modules, until="vectorise")[0].text
    with pytest.raises(ValueError, match="no stage 'link'; the stages are vectorise, optimise"):
        run_stages(compiler, modules, until="link")


def test_a_name_is_registered_once():
    before = backends()
    register(backend("host"))
    with pytest.raises(ValueError, match="called 'host' already"):
        register(type(backend("host"))())
    with pytest.raises(TypeError, match="an instance of Backend"):
        register(type(backend("host")))
    assert backends() == before


def test_a_broken_back_end_leaves_the_others_usable(python, tmp_path):
    package = tmp_path / "broken-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[numba_rt.backends]\nbroken = nowhere:backend\n")
    script = """
        import numba_rt as rt

        print(rt.ones(2, device="host").to_numpy())
        rt.Device("broken")
    """
    done = python(script, check=False)
    reason = "The back end 'broken' (nowhere:backend) cannot be loaded: ModuleNotFoundError"
    warning, *_, error = done.stderr.splitlines()
    assert done.stdout == "[1. 1.]\n"
    assert reason in warning and "no device matches 'broken'" in error and reason in error
