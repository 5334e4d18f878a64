"""numba-dpex's settings: those that work, and those that are gone."""

import importlib.util
import sys

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

import numba_rt as rt
from numba_rt import config

DEFAULTS = {
    "DPEX_OPT": 2,
    "DUMP_KERNEL_LAUNCHER": 0,
    "DUMP_KERNEL_LLVM": 0,
    "OFFLOAD_DIAGNOSTICS": 0,
    "SAVE_IR_FILES": 0,
}


def variable_of(name):
    return f"NUMBA_DPEX_{name.removeprefix('DPEX_')}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current one, which is empty. No setting is set, or stays assigned."""
    for name in DEFAULTS:
        monkeypatch.delenv(variable_of(name), raising=False)
    (folder := tmp_path / "dumps").mkdir()
    monkeypatch.chdir(folder)
    before = set(vars(config))
    yield folder
    for name in filter(str.isupper, set(vars(config)) - before):
        delattr(config, name)


@pytest.fixture(params=["environment", "assignment"])
def choose(request, monkeypatch):
    if request.param == "environment":
        return lambda name, value: monkeypatch.setenv(variable_of(name), str(value))
    return lambda name, value: setattr(config, name, value)


def take_files(folder):
    """Their contents by their suffixes. They are removed."""
    found = {}
    for path in list(folder.iterdir()):
        stem, suffix = path.name.split(".", 1)
        assert stem.startswith("halve-") and suffix not in found
        found[suffix] = path.read_bytes()
        path.unlink()
    return found


def halve(item, x):
    x[item.get_id(0)] /= 2


def run(device):
    """A new kernel, so one that comes from the disk cache from the second time on."""
    kernel, x = rt.kernel(halve), rt.full(40, 6.0, device=device)
    kernel[40](x)
    assert (x.to_numpy() == 3).all()
    return kernel.compile_for(40, x)


def entries_of(cache_dir):
    """An entry that is written again is a new file."""
    return {(path, path.stat().st_ino) for path in cache_dir.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", DEFAULTS)
def test_a_setting_follows_its_variable_until_it_is_assigned(monkeypatch, name):
    assert getattr(config, name) == DEFAULTS[name]
    for text, value in (("7", 7), ("", DEFAULTS[name])):
        monkeypatch.setenv(variable_of(name), text)
        assert getattr(config, name) == value
    monkeypatch.setenv(variable_of(name), "yes")
    with pytest.warns(RuntimeWarning, match=f"{variable_of(name)} must be an integer"):
        assert getattr(config, name) == DEFAULTS[name]
    setattr(config, name, 1)
    assert getattr(config, name) == 1


@pytest.mark.parametrize("name", ["NUMBA_NUM_THREADS", "DEBUG", "DEBUGINFO_DEFAULT"])
def test_other_names_are_numbas(monkeypatch, name):
    for variable in ("NUMBA_DPEX_DEBUG", "NUMBA_DPEX_DEBUGINFO"):
        monkeypatch.setenv(variable, "7")
    assert getattr(config, name) == getattr(numba.config, name)


@pytest.mark.parametrize(
    "name",
    "BUILD_KERNEL_OPTIONS DEBUG_KERNEL_LAUNCHER INLINE_THRESHOLD TESTING_LOG_DEBUGGING "
    "TESTING_SKIP_NO_DEBUGGING NO_SUCH_SETTING".split(),
)
def test_a_setting_with_no_effect_can_be_set_but_has_no_default(monkeypatch, name):
    monkeypatch.setenv(variable_of(name), "1")
    with pytest.raises(AttributeError, match=f"'{name}': it has only .* DPEX_OPT"):
        getattr(config, name)
    setattr(config, name, 3)
    assert getattr(config, name) == 3


def test_a_setting_that_a_kernel_reads_is_not_taken_from_the_disk_cache(choose):
    def body(item, x):
        x[0] = config.OFFLOAD_DIAGNOSTICS

    for value in (1, 3):
        choose("OFFLOAD_DIAGNOSTICS", value)
        rt.kernel(body)[1](x := np.zeros(1))
        assert x[0] == value


def test_dumps_appear_with_and_without_a_hit_in_the_cache(device, choose, folder, cache_dir):
    choose("DUMP_KERNEL_LLVM", 1)
    compiled = run(device)
    stages, entries = compiled.stages, entries_of(cache_dir)
    assert entries and take_files(folder) == {"device_llvm.ll": stages["device_llvm"].encode()}

    choose("DUMP_KERNEL_LLVM", 0)
    run(device)
    assert not take_files(folder)

    choose("SAVE_IR_FILES", 1)
    run(device)
    assert take_files(folder) == {
        "numba_ir.txt": stages["numba_ir"].encode(),
        **{f"{name}.ll": stages[name].encode() for name in stages if name.endswith("llvm")},
        "bin": compiled._code.binary,
    }

    choose("SAVE_IR_FILES", 0)
    choose("DUMP_KERNEL_LAUNCHER", 1)
    run(device)
    ((suffix, text),) = take_files(folder).items()
    llvm.parse_assembly(text.decode()).verify()
    assert suffix == "launcher.ll" and b"numba_rt_submit_range" in text
    assert entries_of(cache_dir) == entries


def test_each_version_of_a_kernel_is_dumped_once(folder):
    config.DUMP_KERNEL_LLVM = 1
    kernel = rt.kernel(halve)
    for dtype in ("f4", "f8"):
        kernel[1](np.ones(1, dtype))
    assert len([path.unlink() for path in list(folder.iterdir())]) == 2
    kernel[1](np.ones(1))
    assert not take_files(folder)


def test_dumps_of_a_batch_and_of_a_launch_in_compiled_code(folder):
    kernel, x = rt.kernel(halve), rt.ones(4, device="host")
    config.DUMP_KERNEL_LLVM = config.DUMP_KERNEL_LAUNCHER = 1
    numba.njit(lambda x: rt.call_kernel(kernel, rt.Range(4), x))(x)
    assert set(take_files(folder)) == {"launcher.ll", "device_llvm.ll"}
    assert (x.to_numpy() == 0.5).all()
    rt.compile_batch([(kernel, 4, x)]).link()
    assert set(take_files(folder)) == {"device_llvm.ll"}


def test_a_dump_that_cannot_be_written_is_a_warning(folder):
    config.DUMP_KERNEL_LLVM = 1
    run("host")
    (path,) = folder.iterdir()
    path.unlink()
    path.mkdir()
    with pytest.warns(RuntimeWarning, match="cannot dump halve"):
        run("host")


def test_the_level_changes_the_code_and_the_key_of_the_cache(device, choose, cache_dir):
    def code_at(level):
        choose("DPEX_OPT", level)
        compiled = run(device)
        return compiled.binary, compiled.build_options

    usual = run(device).binary
    unoptimised, options = code_at(0)
    assert unoptimised != usual and options == ("" if device.name == "host" else "-cl-opt-disable")
    highest, entries = code_at(3), entries_of(cache_dir)
    assert [*map(code_at, (2, 0, -1, 9))] == [(usual, ""), *[(unoptimised, options)] * 2, highest]
    assert entries_of(cache_dir) == entries


def test_a_level_that_is_no_integer_is_refused():
    config.DPEX_OPT = "fast"
    with pytest.raises(TypeError, match="DPEX_OPT must be an integer"):
        run("host")


OFFLOADED = """
import numba_rt as rt

@rt.dpjit(cache=True)
def double(x):
    for i in rt.prange(x.size):
        x[i] *= 2
"""


def test_the_offload_report_is_printed_with_and_without_a_hit(
    choose, tmp_path, capsys, monkeypatch
):
    (path := tmp_path / "offloaded.py").write_text(OFFLOADED)

    def printed_by_two_calls(*, hits):
        spec = importlib.util.spec_from_file_location("offloaded", path)
        monkeypatch.setitem(sys.modules, spec.name, module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        x = rt.ones(3, device="host")
        module.double(x), module.double(x)
        assert (x.to_numpy() == 4).all() and len(module.double.stats.cache_hits) == hits
        return capsys.readouterr().out

    report = "double(usm array(float64, 1d, C))\n  line 6: prange loop: a kernel\n"
    choose("OFFLOAD_DIAGNOSTICS", 1)
    assert printed_by_two_calls(hits=0) == printed_by_two_calls(hits=1) == report
    choose("OFFLOAD_DIAGNOSTICS", 0)
    assert printed_by_two_calls(hits=1) == ""
