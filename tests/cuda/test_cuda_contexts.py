"""Devices, contexts, streams and events."""

import asyncio
import threading

import numpy as np
import pytest

import numba_rt as rt
from numba_rt import cuda


@cuda.jit
def scale_and_add(x, factor, term):
    x[cuda.grid(1)] = x[cuda.grid(1)] * factor + term


def test_the_device_is_the_settings(cuda_device, capsys):
    assert cuda.is_available() and cuda.cuda_error() is None and cuda.gpus.current is None
    device = cuda.select_device(np.int64(0))
    assert device is cuda.get_current_device() is cuda.current_context().device
    assert [gpu.id for gpu in cuda.list_devices()] == [cuda.gpus.current.id] == [0]
    assert cuda.detect() and cuda_device.name in capsys.readouterr().out
    assert (device.WARP_SIZE, device.MAX_THREADS_PER_BLOCK) == (32, 1024)
    assert min(device.ASYNC_ENGINE_COUNT, device.MULTIPROCESSOR_COUNT, device.CLOCK_RATE) > 0
    assert 0 < device.MAX_SHARED_MEMORY_PER_BLOCK <= cuda_device.local_memory_size
    with pytest.raises(IndexError, match=f"no CUDA device 1, only 0 .{cuda_device}"):
        cuda.select_device(1)

    seen = []
    thread = threading.Thread(target=lambda: seen.extend([cuda.gpus.current, cuda.to_device([1])]))
    thread.start()
    thread.join()
    assert seen[0] is None and rt.asarray(seen[1]).device is cuda_device
    cuda.close()
    with cuda.gpus[0], cuda.defer_cleanup(), cuda.profiling():
        assert cuda.gpus.current is cuda.gpus[0] and seen[1][0] == 1
    assert cuda.gpus.current is None


def test_with_no_setting_a_cpu_is_the_host_and_a_missing_device_is_unavailable(monkeypatch):
    cuda.close()
    monkeypatch.setenv("NUMBA_RT_DEVICE", "level_zero:gpu:9")
    assert not cuda.is_available() and "level_zero:gpu:9" in cuda.cuda_error()
    with pytest.raises(cuda.CudaSupportError, match="NUMBA_RT_DEVICE"):
        cuda.to_device([1])
    monkeypatch.delenv("NUMBA_RT_DEVICE")
    expected = rt.Device() if ":gpu:" in rt.Device().name else rt.Device("host")
    assert rt.asarray(cuda.to_device([1])).device is expected
    cuda.close()


def test_free_memory_follows_the_arrays(cuda_device):
    before = cuda.current_context().get_memory_info()
    array = cuda.device_array(1 << 24, np.uint8)
    free, total = cuda.current_context().get_memory_info()
    assert 0 < free < before.free <= total == before.total
    del array
    assert cuda.current_context().get_memory_info().free >= free + (1 << 24)
    cuda.current_context().memory_manager.deallocations.clear()
    assert cuda_device.memory_pool.statistics().cached_bytes == 0


def test_streams_and_events_order_their_work(cuda_device):
    first, second, start, end = cuda.stream(), cuda.stream(), cuda.event(), cuda.event()
    host, seen = cuda.pinned_array(64), []
    host[:] = 1
    start.record(first)
    array = cuda.to_device(host, first)
    scale_and_add[2, 32, first](array, 2, 1)
    end.record(first)
    end.wait(second)
    with second.auto_synchronize():
        scale_and_add[2, 32, second](array, 3, 1)
        array.copy_to_host(host, second)
        second.add_callback(lambda *given: seen.append((*given, host[0])), "mine")
    assert seen == [(second, 0, "mine", 10)] and end.query()
    assert cuda.event_elapsed_time(start, end) == -end.elapsed_time(start) > 0
    defaults = cuda.default_stream(), cuda.legacy_default_stream(), cuda.per_thread_default_stream()
    for stream in (*defaults, cuda.external_stream(first.handle.value), 0):
        scale_and_add[2, 32, stream](array, 2, 0)
    assert array.copy_to_host().tolist() == [320] * 64

    async def finished():
        return await first.async_done()

    assert asyncio.run(finished()) is first


def test_misused_streams_and_events_say_why(cuda_device):
    timed, untimed = cuda.event(), cuda.event(timing=False)
    with pytest.raises(cuda.driver.CudaAPIError, match="until it is recorded"):
        timed.elapsed_time(timed)
    untimed.record()
    with pytest.raises(cuda.driver.CudaAPIError, match="timing=False"):
        untimed.elapsed_time(untimed)
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        cuda.stream().add_callback(lambda *given: 1 / 0)
    for feature, act in (
        ("library's CUDA stream", lambda: cuda.external_stream(0x7F00_0000_0000)),
        ("PTX", lambda: cuda.PTXSource("")),
        ("IPC", lambda: cuda.open_ipc_array(b"", 1, "f4")),
        ("cuMemAlloc", lambda: cuda.driver.driver.cuMemAlloc(1)),
    ):
        with pytest.raises(NotImplementedError, match=f"{feature}.* needs NVIDIA"):
            act()
