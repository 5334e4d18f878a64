"""Cases that three ranks run together, for test_mpi.py. Each takes a communicator and a device.

mpiexec -n 3 python tests/process/mpi_cases.py FOLDER DEVICE...
"""

import functools
import json
import os
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest

import numba_rt as rt
from numba_rt.distributed import mpi

CASES = {}
OPERATIONS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def case(function):
    CASES[function.__name__] = function
    return function


@rt.kernel
def slowly_set(item, x, value):
    """It is still running when a reader that does not wait comes."""
    state = value
    for _ in range(2_000_000):
        state = (state * 1103515245 + 12345) % 2147483647
    if state < 0 or value < 0:
        raise ValueError("negative")
    for i in range(len(x)):
        x[i] = value + i


def pending(x, value):
    rt.call_kernel_async(slowly_set, 1, [], x, value)
    return x


def neighbours(comm):
    return (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size


def pass_on(comm, outgoing, incoming):
    left, right = neighbours(comm)
    comm.Sendrecv(outgoing, right, recvbuf=incoming, source=left)


def each_rank(comm, make):
    return [make(np.random.default_rng(rank), rank) for rank in range(comm.size)]


@case
def arrays_that_the_host_reaches_are_buffers(comm, device):
    left, _ = neighbours(comm)
    for usm_type in ["shared", "host"] + ["device"] * (device.name == "host"):
        a, b = (rt.zeros(9, "i8", usm_type=usm_type, queue=rt.Queue(device)) for _ in range(2))
        # The pending write to the receiving side must not land on top of the message.
        pass_on(comm, pending(a, 100 * comm.rank)[2:6], pending(b, 1000)[1:5])
        expected = 1000 + np.arange(9)
        expected[1:5] = 100 * left + np.arange(2, 6)
        np.testing.assert_array_equal(b.to_numpy(), expected)


@case
def a_buffer_waits_for_a_copy_from_another_queue(comm, device):
    source = pending(rt.zeros(4, "i8", queue=rt.Queue(device)), comm.rank)
    sent, got = rt.zeros(4, "i8", usm_type="shared", device=device), np.empty((comm.size, 4), "i8")
    rt.copy(sent, source)
    comm.Allgather(sent, got)
    np.testing.assert_array_equal(got, np.arange(comm.size)[:, None] + np.arange(4))


@case
def mpi_knows_the_dtypes(comm, device):
    for dtype in ("i1", "u2", "i4", "u8", "f4", "f8", "c8", "c16"):
        mine = rt.full((2, 3), comm.rank + 1, dtype, usm_type="shared", device=device)
        total = rt.empty_like(mine)
        comm.Allreduce(mine, total)
        np.testing.assert_array_equal(total.to_numpy(), np.full((2, 3), 6, dtype), strict=True)


@case
def what_is_no_buffer_is_refused(comm, device):
    shared = rt.zeros(8, usm_type="shared", device=device)
    with pytest.raises(BufferError, match="not contiguous"):
        comm.Bcast(shared[::2])
    with rt.capture(device), pytest.raises(rt.CaptureError):
        comm.Bcast(shared)
    if device.name != "host":
        with pytest.raises(BufferError, match=r"stage it with numba_rt\.mpi_buffer"):
            comm.Bcast(rt.zeros(8, device=device))


@case
def any_array_can_be_staged(comm, device):
    left, _ = neighbours(comm)
    a, b = (rt.zeros(12, "i8", queue=rt.Queue(device)) for _ in range(2))
    for pick in (lambda x: x[:6], lambda x: x[::-2], lambda x: x.reshape(3, 4).T, lambda x: x[:0]):
        with (
            rt.mpi_buffer(pick(pending(a, 100 * comm.rank))) as outgoing,
            rt.mpi_buffer(pick(pending(b, 1000)), "w") as incoming,
        ):
            pass_on(comm, outgoing, incoming)
        expected = 1000 + np.arange(12)
        pick(expected)[...] = pick(100 * left + np.arange(12))
        np.testing.assert_array_equal(b.to_numpy(), expected)


@case
def all_reduce_keeps_its_order(comm, device):
    """Ranks have one, two and three arrays, in several layouts."""

    def values(rng, rank):
        return [
            (rng.normal(size=(5, 7)) * 10.0 ** rng.integers(-4, 4, (5, 7))).astype("f4")
            for _ in range(rank + 1)
        ]

    ranks = each_rank(comm, values)
    everything = [array for arrays in ranks for array in arrays]
    assert (
        functools.reduce(np.add, everything) != functools.reduce(np.add, everything[::-1])
    ).any()
    for op, operation in OPERATIONS.items():
        places = [
            rt.empty((5, 14), "f4", device=device)[:, ::-2],
            np.empty((5, 7), "f4", order="F"),
            rt.empty((5, 7), "f4", usm_type="shared", queue=rt.Queue(device)),
        ][: comm.rank + 1]
        for place, array in zip(places, ranks[comm.rank], strict=True):
            rt.copy(place, array)
        rt.all_reduce(places, op, comm=comm)
        for place in places:
            expected = functools.reduce(operation, everything)
            np.testing.assert_array_equal(rt.asarray(place).to_numpy(), expected, strict=True)
    if comm.rank == 0:
        alone = [rt.to_device(array, device=device) for array in everything]
        rt.all_reduce(alone)
        np.testing.assert_array_equal(alone[0].to_numpy(), functools.reduce(np.add, everything))


@case
def all_reduce_takes_any_size_and_dtype(comm, device):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mpi, "_ROUND_BYTES", 1000)
        for shape in ((), (0, 3), (1,), (2,), (1001,)):
            for dtype in ("?", "i1", "u8", "f8", "c8"):
                ranks = [
                    np.asarray(np.random.default_rng(rank).integers(0, 120, shape) // 2).astype(
                        dtype
                    )
                    for rank in range(comm.size)
                ]
                mine = rt.to_device(ranks[comm.rank], device=device)
                rt.all_reduce([mine], comm=comm)
                expected = np.sum(ranks, axis=0, dtype=dtype)
                np.testing.assert_array_equal(mine.to_numpy(), expected, strict=True)


@case
def all_reduce_waits_and_spans_only_its_communicator(comm, device):
    part = comm.Split(comm.rank % 2)
    x = pending(rt.zeros(3, "i8", device=device), 10**comm.rank)
    rt.all_reduce([x], comm=part)
    part.Free()
    assert x.to_numpy().tolist() == ([10, 11, 12] if comm.rank == 1 else [101, 103, 105])
    with pytest.raises(rt.ArgumentError, match="not null"):
        rt.all_reduce([x], comm=part)


@case
def one_ranks_mistake_is_raised_on_all(comm, device):
    x, is_odd = rt.ones(4, "i8", device=device), comm.rank == 1
    for arrays, op, message in (
        ([x[:3]], "sum", r"shape \(4,\), but rank 1 for the sum of int64 of shape \(3,\)"),
        ([np.ones(4)], "sum", "but rank 1 for the sum of float64"),
        ([x], "max", "but rank 1 for the max"),
        ([x], "mean", "op must be one of"),
        ([], "sum", "at least one array"),
        (x, "sum", r"pass \[array\]"),
        ([x, x], "sum", "overlap"),
    ):
        with pytest.raises(ValueError, match=message):
            rt.all_reduce(arrays if is_odd else [x], op if is_odd else "sum", comm=comm)
    with pytest.raises(ValueError, match="negative" if is_odd else "failed on rank 1.*negative"):
        rt.all_reduce([pending(x, -1) if is_odd else x], comm=comm)
    with rt.capture(device), pytest.raises(rt.CaptureError, match="communicator"):
        rt.all_reduce([x], comm=comm)
    rt.all_reduce([x], comm=comm)
    assert x.to_numpy().tolist() == [3] * 4


@case
def only_rank_0_saves_unless_asked(comm, device):
    folder = Path(sys.argv[1], f"bundles of {device}")
    step = slowly_set.bind(1, rt.zeros(2, "i8", device=device), comm.rank)
    first, every, contested = (folder / name for name in ("first", "every", "contested"))
    assert step.save(first / str(comm.rank)) == (comm.rank == 0)
    assert step.save(every / str(comm.rank), any_rank=True)
    comm.Barrier()
    assert step.save(contested, any_rank=True)
    comm.Barrier()
    assert os.listdir(first) == ["0"] and sorted(os.listdir(every)) == ["0", "1", "2"]
    for bundle in (first / "0", every / str(comm.rank), contested):
        assert rt.Executable.load(bundle).replay().ok


@case
def ranks_share_the_disk_cache(comm, device):
    def define(value):
        def constant(item, x):
            x[0] = value

        return rt.kernel(constant)

    def run(k):
        k[1](x := rt.zeros(1, "i8", device=device))
        return int(x[0]), "compiled" if k._specialiser.function.overloads else "hit"

    # All write one entry at once. Then each finds an entry that only another rank has written.
    contested, base = (7, 100) if device.name == "host" else (8, 200)
    comm.Barrier()
    assert run(define(contested))[0] == contested
    assert run(define(base + comm.rank)) == (base + comm.rank, "compiled")
    comm.Barrier()
    for value in (contested, base + neighbours(comm)[0]):
        assert run(define(value)) == (value, "hit")
    assert {path.suffix for path in rt.base.settings.cache_dir().iterdir()} == {".numba_rt"}
    comm.Barrier()


def main(folder, *devices):
    """Rank 0 writes the names of what all ranks have passed. A failure ends the job."""
    from mpi4py import MPI

    comm, passed = MPI.COMM_WORLD, []
    for device in devices:
        for name, function in CASES.items():
            try:
                function(comm, rt.Device(device))
            except BaseException:
                Path(folder, f"rank {comm.rank}.failure").write_text(
                    f"{name} on {device}, rank {comm.rank}:\n{traceback.format_exc()}"
                )
                comm.Abort(1)
            comm.Barrier()
            passed.append([name, device])
            if comm.rank == 0:
                Path(folder, "passed.json").write_text(json.dumps(passed))


if __name__ == "__main__":
    main(*sys.argv[1:])
