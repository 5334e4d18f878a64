"""Saving, loading and replaying Executables."""

import errno
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt
from numba_rt.executable import manifest

VERSION_1 = Path(__file__).parents[1] / "bundles" / "version_1"
VERSION_2 = VERSION_1.with_name("version_2")


@rt.kernel
def advance(item, dt, u, v):
    i = item.get_id(0)
    v[i] += dt * u[i]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def saved(folder, device="host", dtype="f4"):
    u = rt.to_device(np.arange(8, dtype=dtype), device=device)
    advance.bind(8, np.dtype(dtype).type(2), u, rt.ones_like(u)).save(folder)
    return folder


def rewrite(folder, change):
    """Edit a bundle as its own writer might have, with every checksum right."""
    data = json.loads((folder / "manifest.json").read_text())
    change(data)
    for name, entry in data["files"].items():
        if (folder / name).is_file():
            stored = (folder / name).read_bytes()
            entry.update(size=len(stored), sha256=manifest.hashlib.sha256(stored).hexdigest())
    data["checksum"] = manifest._checksum(data)
    (folder / "manifest.json").write_text(json.dumps(data))


def test_the_bundle_of_version_1_replays(device, capsys):
    again = rt.Executable.load(VERSION_1, device=device)
    report = again.replay()
    assert report.ok and report.compared == 5, report
    assert capsys.readouterr().out == "total 22 1j\n"
    field = np.linspace(0, 3, 48).reshape(8, 6)
    field[-2:0:-1] = field[1:-1] + 0.5 * np.sin(field[:-2] - field[2:])
    np.testing.assert_allclose(again.arrays["u"].to_numpy(), field, rtol=1e-14)
    assert again.arrays["counts"].to_numpy()[-1] == 8 + 4 * 28
    with pytest.raises(ArithmeticError, match=r"(?s)Diverged.*too long.*raise Diverged"):
        again.run(dt=2)


def test_the_bundle_of_version_2_replays(device):
    again = rt.Executable.load(VERSION_2, device=device)
    report = again.replay()
    assert report.ok and report.compared == 4, report
    x, order = np.arange(10.0) ** 2, [3, -1, 0, 7, 7, 2, -8, 5]
    assert_array_equal(again.arrays["out"].to_numpy(), (x[2:] - x[:8])[order])


def test_the_bundle_of_version_2_checks_its_indices(device):
    again, x = rt.Executable.load(VERSION_2, device=device), np.arange(10.0) ** 2
    with pytest.raises(IndexError, match=r"(?s)index 10 .* size 10 of 'x'.*work-item 7.*i \+ lag"):
        again.run(lag=3)  # which fails the precondition
    again.run(lag=-3)
    assert_array_equal(again.arrays["steps"].to_numpy(), np.roll(x, 3)[:8] - x[:8])
    with pytest.raises(IndexError, match=r"index -9 .* size 8 of 'steps'.*work-item 0"):
        again.run(lag=2, order=rt.to_device(np.arange(-9, -1, dtype="i4"), device=device))


@pytest.mark.parametrize("target", ["host", "opencl:cpu"])
def test_views_alias_after_loading_on_any_device(device, target, sycl, tmp_path):
    @numba.njit
    def shift(dt, x, bits):
        scratch = rt.empty_like(x)
        scratch[:] = x
        advance[4](dt, scratch[::-2], x[2:6])
        advance[4](1, x[4:], x[:4])
        advance[0](1, x[:0], x[:0])
        advance[1](1, bits[:1], bits[1:])

    start = np.arange(8.0)
    x = rt.to_device(start, device=device)
    bits = x._view(x._layout.view("u1"))[57:59]
    with rt.capture() as step:
        shift(rt.Param("dt", 0.5), x, bits)
    step.save(folder := tmp_path / "a bündle" / "nested")
    assert_array_equal(x.to_numpy(), start)
    assert rt.Executable.read_backend(folder) == step.backend

    again = rt.Executable.load(os.fspath(folder), device=target)
    assert again.device is rt.Device(target) and rt.Executable.load(folder).device is device
    again.run(times=2, dt=3)
    step.run(times=2, dt=3)
    assert again.arrays.keys() == step.arrays.keys()
    for name, array in step.arrays.items():
        assert_array_equal(again.arrays[name].to_numpy(), array.to_numpy())
    report = again.replay(bench_iterations=3)
    assert report.ok and report.iterations == 3 and 0 < report.best_seconds <= report.seconds


@pytest.mark.slow
def test_it_needs_neither_the_source_nor_pickle(device, tmp_path):
    folder = saved(tmp_path / "bundle", device)
    suffixes = sorted(path.suffix for path in folder.iterdir())
    assert suffixes == [".bc", ".bc", ".bin", ".json", ".ll", ".npy", ".npy", ".npy"]
    outputs = json.loads((folder / "manifest.json").read_text())["buffers"]
    (name,) = (buffer["outputs"] for buffer in outputs if buffer["name"] == "v")
    assert np.load(folder / name, allow_pickle=False).tolist() == list(range(1, 17, 2))

    def replay(*options):
        command = [sys.executable, "-m", "numba_rt", "replay", folder, *options]
        return subprocess.run(command, capture_output=True, text=True)

    done = replay("--bench", "3")
    assert done.returncode == 0 and f"advance on {device}: 2 arrays match\n  3 runs" in done.stdout
    np.save(folder / name, np.load(folder / name) + np.float32([0] * 7 + [0.5]))
    rewrite(folder, lambda data: None)
    done = replay("--device", "host")
    assert (
        done.returncode == 1
        and "'v' differs in 1 elements; the largest difference is 0.5, at [7]" in done.stdout
    )
    (folder / name).unlink()
    done = replay()
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "is missing" in done.stderr


@pytest.mark.parametrize(
    ("dtype", "error", "tolerance", "ok"),
    [
        ("f4", 3e-6, {}, True),
        ("f4", 1e-3, {}, False),
        ("f4", 1e-3, {"rtol": 1e-2}, True),
        ("f4", 3e-6, {"rtol": 0, "atol": 0}, False),
        ("f8", 1e-10, {}, False),
        ("f8", 1e-10, {"atol": 1e-9}, True),
        ("c16", np.nan, {"rtol": 1}, False),
        ("i8", 1, {"rtol": 1, "atol": 5}, False),
    ],
)
def test_the_tolerance(tmp_path, dtype, error, tolerance, ok):
    def disturb(data):
        (name,) = (buffer["outputs"] for buffer in data["buffers"] if buffer["name"] == "v")
        outputs = np.load(folder / name)
        outputs[1] += error
        np.save(folder / name, outputs)

    rewrite(folder := saved(tmp_path / "bundle", dtype=dtype), disturb)
    report = rt.Executable.load(folder).replay(**tolerance)
    assert bool(report) is ok
    assert [(each.array, each.position) for each in report.mismatches] == [("v", (1,))] * (not ok)


def test_a_live_executable_replays_with_its_last_arguments(device):
    v = rt.zeros(1, device=device)
    once = advance.bind(1, 1.0, rt.ones(1, device=device), v)
    once.run(dt=10)
    report = once.replay(bench_iterations=4)
    assert (report.ok, report.compared, float(v[0])) == (True, 0, 60)


def test_loading_without_building(sycl, tmp_path, monkeypatch):
    folder = saved(tmp_path / "bundle", sycl)
    rewrite(folder, lambda data: data["device"].update(name="level_zero:gpu:7", fingerprint=""))
    with pytest.raises(rt.DeviceError, match="The bundle was saved on it"):
        rt.Executable.load(folder)
    with monkeypatch.context() as patch:
        patch.setattr(rt._core, "program_kernel", None)
        patch.setattr(rt.Device("host")._driver, "compile", None)
        stages = rt.Executable.load(folder, build=False).stages["advance"]
    assert "spir_kernel" in stages["device_llvm"] and "global_id" in stages["neutral_llvm"]


def test_stored_code_is_used_where_it_suits(device, tmp_path, monkeypatch):
    x = rt.ones(2, device=device)
    (linked,) = rt.compile_batch([(advance, 2, 1.0, x, x)], optimisation=1).link()
    linked.save(folder := tmp_path / "bundle")
    monkeypatch.setattr(device._driver, "compile", None)
    again = rt.Executable.load(folder)
    assert again.replay().ok and again.build_options["advance"]["optimisation"] == 1
    with pytest.raises(rt.ArgumentError, match=r"parameter 'v': the stored code .* takes only"):
        again.run(v=rt.ones(4, device=device)[::2])
    again.save(folder)
    assert rt.Executable.load(folder).replay().ok


@pytest.mark.parametrize("damage", ["missing", "truncated", "altered", "a link"])
def test_each_damaged_file_is_refused_before_any_build(tmp_path, damage, monkeypatch):
    original = saved(tmp_path / "original")
    monkeypatch.setattr(rt._core, "program_kernel", None)
    for number, name in enumerate(sorted(contents(original))):
        path = shutil.copytree(original, tmp_path / str(number)) / name
        data = bytearray(path.read_bytes())
        path.unlink()
        if damage == "a link":
            path.symlink_to(original / name)
        elif damage != "missing":
            data[data.index(b"advance") if name.endswith(".json") else -1] ^= 1
            path.write_bytes(data[: -1 if damage == "truncated" else None])
        words = "points outside" if damage == "a link" else damage
        with pytest.raises(rt.BundleError, match=f"^[^\n]*{name}[^\n]* {words}[^\n]*$"):
            rt.Executable.load(path.parent)


def window(data):
    return data["parameters"]["v"]["window"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda d: d.update(version=3), "newer format version 3"),
        (lambda d: d.update(format="zip"), "not that of a bundle"),
        (lambda d: d["files"].update({"../x.npy": {}}), "'../x.npy' points outside"),
        (lambda d: d["buffers"][0].update(inputs="/x.npy"), "'/x.npy' is not one of its files"),
        (lambda d: window(d).update(shape=[9]), "reaches beyond its file"),
        (lambda d: window(d).update(offset=-4), "reaches beyond its file"),
        (lambda d: window(d).update(strides=[2**70]), "reaches beyond its file"),
        (lambda d: window(d).update(shape=[4], strides=[8]), "argument 'v' is no array"),
        (lambda d: window(d).update(dtype="O"), "a dtype cannot be 'O'"),
        (lambda d: d["parameters"]["dt"].update(bytes="00"), "buffer size"),
        (lambda d: d["steps"][0].update(kernel=-1), "a kernel's number cannot be -1"),
        (lambda d: d["steps"][0].update(global_size=[8, 1]), "wrong rank"),
        (lambda d: d["steps"][0]["arguments"].pop(), "shorter"),
        (lambda d: d["steps"][0].update(kind="exec"), "kind cannot be 'exec'"),
        (lambda d: d["kernels"][0].update(abi=3), "abi cannot be 3"),
        (lambda d: d["kernels"][0]["module"].pop("precondition"), "precondition"),
        (lambda d: d.pop("buffers"), "'buffers' is missing"),
        (
            lambda d: d["kernels"][0].update(bitcode=d["buffers"][0]["inputs"]),
            "cannot read the bitcode",
        ),
    ],
)
def test_a_manifest_that_does_not_add_up(tmp_path, change, words):
    rewrite(folder := saved(tmp_path / "bundle"), change)
    with pytest.raises(rt.BundleError, match=f"^[^\n]*{words}[^\n]*$"):
        rt.Executable.load(folder)


def test_an_array_whose_header_is_beyond_its_file(tmp_path):
    folder = saved(tmp_path / "bundle")
    path = next(folder.glob("*.npy"))
    path.write_bytes(path.read_bytes().replace(b"(8,), }   ", b"(8888,), }"))
    rewrite(folder, lambda data: None)
    with pytest.raises(rt.BundleError, match=r"the shape \(8888,\) in .* is beyond the file"):
        rt.Executable.load(folder)


@pytest.mark.parametrize("failing", ["fsync", "replace"])
def test_a_failed_save_leaves_the_earlier_bundle(tmp_path, failing, monkeypatch):
    folder = saved(tmp_path / "bundle")
    (folder / "notes.txt").write_text("mine")
    before, real = contents(folder), getattr(os, failing)
    advance.bind(8, 2.0, np.ones(8), np.ones(8))  # so that only saving writes files below
    for survivors in range(7):
        calls = iter(range(survivors))

        def full_disk(*args, calls=calls):
            if next(calls, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            real(*args)

        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(os, failing, full_disk)
            saved(folder, dtype="f8")
        assert contents(folder) == before
    saved(folder, dtype="f8")
    assert rt.Executable.load(folder).arrays["v"].dtype == "f8"
    assert before.keys() & contents(folder).keys() == {"manifest.json", "notes.txt"}


def test_it_does_not_save_over_something_else(tmp_path):
    (tmp_path / "thesis.tex").write_text("")
    for path in (tmp_path, tmp_path / "thesis.tex"):
        with pytest.raises(rt.BundleError, match="will not save over"):
            saved(path)
    (empty := tmp_path / "empty").mkdir()
    assert rt.Executable.load(saved(empty)).replay().ok


def test_savers_and_readers_at_one_path(tmp_path):
    def work(number):
        for _ in range(20):
            saved(tmp_path / "bundle", dtype=("f4", "f8")[number % 2])
            assert rt.Executable.load(tmp_path / "bundle", build=False).arrays["u"].size == 8

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert [path.name for path in tmp_path.iterdir()] == ["bundle"]


def test_a_fill_value_does_not_loosen_the_tolerance_and_the_saver_may(tmp_path):
    def triple(data):
        data["parameters"]["dt"]["bytes"] = np.float32(3).tobytes().hex()

    once = advance.bind(10, np.float32(1), np.ones(10, "f4"), np.float32([1e20] * 9 + [280]))
    for tolerance, ok in (({}, False), ({"rtol": 0.01}, True)):
        once.save(tmp_path, **tolerance)
        rewrite(tmp_path, triple)
        assert rt.Executable.load(tmp_path).replay().ok is ok


def test_a_step_that_raises_is_saved_with_its_exception(device, tmp_path):
    @rt.kernel
    def check(item, limit, x):
        if x[item.get_id(0)] > limit:
            raise FloatingPointError("blown up")

    with pytest.warns(RuntimeWarning, match="raises FloatingPointError"):
        check.bind(100, 5, rt.to_device(np.arange(100), device=device)).save(tmp_path)
    report = rt.Executable.load(tmp_path, device="host").replay(2)
    assert report.ok and "raises as recorded\n  replayed: blown up in kernel check" in str(report)
    rewrite(tmp_path, lambda data: data["parameters"]["limit"].update(bytes="ff" * 7 + "00"))
    report = rt.Executable.load(tmp_path).replay()
    assert not report.ok and "replayed: no exception" in str(report)


def test_only_the_elements_of_strided_views_are_saved(device, tmp_path):
    secret, table = rt.full((500, 500), 42.0, device=device), rt.full((4, 4), 42.0, device=device)
    secret[:, 0], table[:, :2] = 1, 1
    with rt.capture() as step:
        advance[500](1.0, rt.ones(500, device=device)[::-1], secret[:, 0])
        advance[4](1.0, table[:, 0], table[::-1, 1])
    step.save(tmp_path)
    stored = [np.load(path) for path in tmp_path.glob("*.npy")]
    assert max(array.size for array in stored) == 500 and not any(42 in array for array in stored)
    assert rt.Executable.load(tmp_path).replay().ok


def test_arrays_that_only_compiled_code_has_seen_are_compared(device, tmp_path):
    @numba.njit
    def make(x):
        copied, scratch = rt.empty_like(x), rt.zeros_like(x)
        advance[x.size](1.0, x, scratch)
        copied[:] = scratch
        return copied, rt.full(3, 7, np.int16, queue=x.queue)

    x = rt.ones(4, device=device)
    with rt.capture() as step:
        make(x)
    step.save(tmp_path)
    again = rt.Executable.load(tmp_path)
    assert [array.dtype.str[1:] for array in again.arrays.values()] == ["f8", "f8", "f8", "V2"]
    assert again.replay().ok
    rewrite(tmp_path, lambda data: data["steps"][-1].update(bytes="0800"))
    assert [each.array for each in rt.Executable.load(tmp_path).replay().mismatches] == [
        "dst of step 4"
    ]


def calls_made(function):
    count = 0

    def note(*event):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        function()
    finally:
        sys.setprofile(None)
    return count


@numba.njit
def scratch_work(x, count):
    for _ in range(count):
        scratch = rt.zeros_like(x)
        advance[x.size](1.0, x, scratch)
        rt.ones_like(x)


def test_work_grows_in_proportion_to_the_arrays(tmp_path, monkeypatch):
    def work(count):
        def record():
            with rt.capture() as step:
                scratch_work(x, count)
                for n in range(count):
                    advance[2](1.0, rt.Param(f"p{n}", np.full(2, n, float)), np.zeros(2))
            made.append(step)

        x, made, folder = rt.ones(2, device="host"), [], tmp_path / str(count)
        stages = (
            record,
            lambda: made[0].save(folder),
            lambda: made.append(rt.Executable.load(folder)),
            lambda: made.append(made[1].replay()),
        )
        counts = np.array([calls_made(stage) for stage in stages])
        assert made[2].ok and made[2].compared == 4 * count + 1
        return counts

    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    work(1)
    assert (work(80) < 4.2 * work(20)).all()


def test_an_unchecked_array_is_taken_again_after_a_replay(tmp_path):
    again, mine = rt.Executable.load(saved(tmp_path)), np.zeros(8, "f4")
    again.check_arrays = False
    again.run(v=mine)
    again.replay()
    again.run(v=mine)
    assert mine[1] == 4
