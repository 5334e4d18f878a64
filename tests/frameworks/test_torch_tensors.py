"""Tensors as the arguments of kernels, dpjit functions and primitives."""

import dataclasses
import gc
import warnings

import numpy as np
import pytest
from framework_support import framework, require

import numba_rt as rt


@pytest.fixture
def torch():
    return framework("torch")


@rt.kernel
def double(item, x, out):
    i = item.get_id(0)
    out[i] = x[i] + x[i]


@rt.kernel
def copy_2d(item, x, out):
    i, j = item.get_id()
    out[i, j] = x[i, j]


@rt.kernel
def copy_all(item, sources, targets):
    i = item.get_id(0)
    b, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64, c64, c128 = targets
    b[i], i8[i], u8[i], i16[i], u16[i] = (
        sources[0][i], sources[1][i], sources[2][i], sources[3][i], sources[4][i]
    )  # fmt: skip
    i32[i], u32[i], i64[i], u64[i] = sources[5][i], sources[6][i], sources[7][i], sources[8][i]
    f16[i], bf16[i], f32[i] = sources[9][i] * 2, sources[10][i] * 2, sources[11][i]
    f64[i], c64[i], c128[i] = sources[12][i], sources[13][i], sources[14][i]


def versions(*tensors):
    return [tensor._version for tensor in tensors]


def launch_now(*args):
    rt.call_kernel(*args)


def launch_later(*args):
    rt.submit(*args).wait()


def test_importing_us_imports_no_framework(python):
    python("import sys, numba_rt; assert not {'torch', 'jax'} & set(sys.modules)")


def test_every_dtype_is_taken_with_no_copy(torch):
    names = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 "
    dtypes = [getattr(torch, name) for name in (names + "float64 complex64 complex128").split()]
    sources = tuple(torch.tensor([0, 1, 100]).to(dtype) for dtype in dtypes)
    for launch in (launch_now, launch_now, launch_later):  # the first makes the dtypes known to C
        targets = tuple(map(torch.zeros_like, sources))
        launch(copy_all, 3, sources, targets)
        for source, target in zip(sources, targets, strict=True):
            factor = 2 if source.dtype in (torch.float16, torch.bfloat16) else 1
            assert target.tolist() == [value * factor for value in source.tolist()]
    for source in sources:
        name = str(source.dtype).removeprefix("torch.")
        assert rt.zeros(2, source.dtype, device=source.device).dtype.name == name
        assert rt.LocalAccessor(2, source.dtype).dtype.name == name


def test_layouts(torch):
    whole = torch.arange(48.0).reshape(6, 8)
    for x in (whole, whole.T, whole[1::2, 2:5], whole[:1].expand(3, 8), whole[:0], whole[:, 3:4]):
        for launch in (launch_now, launch_later):
            out = torch.zeros(x.shape)
            launch(copy_2d, x.shape, x, out)
            assert torch.equal(out, x)
    with pytest.raises(rt.CompileError, match=r"read-?only"):
        rt.call_kernel(copy_2d, (3, 8), whole[:3], whole[:1].expand(3, 8))


def test_c_reads_a_tensor_as_numpy_reads_its_memory(torch):
    rt.asarray(whole := torch.arange(120.0).reshape(2, 3, 4, 5))
    random = np.random.default_rng(0)
    for _ in range(300):
        key = tuple(slice(*sorted(random.integers(0, 5, 2)), random.integers(1, 3)) for _ in "abc")
        part = whole[(slice(None), *key)[random.integers(2) :]].permute(*random.permutation(4))
        assert rt._core.classify(part) == rt._core.classify(part.numpy())


@pytest.mark.parametrize("launch", [launch_now, launch_later])
def test_a_write_and_only_a_write_bumps_the_version(torch, launch):
    for wrap in (lambda t: t, rt.asarray, lambda t: rt.asarray(t)[:], lambda t: rt.Param("p", t)):
        x, out = torch.ones(4), torch.zeros(8)
        launch(double, 4, wrap(x), wrap(out[4:]))
        assert out.tolist() == [0] * 4 + [2] * 4 and versions(x, out) == [0, 1]


def test_each_way_of_writing_is_seen(torch):
    @rt.kernel
    def writes(item, x, counted, sliced, tiled, as_bits, pair, chosen, in_place, tile):
        i = item.get_global_id(0)
        rt.AtomicRef(counted, 0).fetch_add(rt.AtomicRef(x, i).load())
        sliced[i : i + 1] = 2 * x[i : i + 1]
        rt.group_copy(item.get_group(), tile, x)
        rt.group_copy(item.get_group(), tiled, tile)
        as_bits.view(np.int32)[i] = 1
        pair[i % 2][i] = x.sum()
        (chosen if x[i] > 0 else sliced)[i] = 1
        row = in_place[i : i + 1]
        row += np.abs(x[i : i + 1])

    x, *written = (torch.ones(4) if not n else torch.zeros(4) for n in range(9))
    arguments = *written[:4], tuple(written[4:6]), *written[6:], rt.LocalAccessor(4, x.dtype)
    writes[4, 4](x, *arguments)
    assert all(each.any() for each in written) and versions(x, *written) == [0] + [1] * 8


def test_writing_a_saved_tensor_makes_backward_raise(torch):
    w = torch.ones(4, requires_grad=True)
    saved = torch.ones(4)
    loss = (w * saved).sum()
    double[4](saved, torch.zeros(4))
    loss.backward(retain_graph=True)
    double[4](torch.ones(4), saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_other_writes_bump_the_version(torch):
    def in_place(x, out):
        view = rt.asarray(out)
        view += rt.asarray(x)

    def as_mpi_would(x, out):
        with rt.mpi_buffer(x) as source, rt.mpi_buffer(out, "w") as target:
            target[:] = source

    for write in (
        lambda x, out: rt.copy(out, x).wait(),
        lambda x, out: rt.copy(out[::2], x[:2]).wait(),
        lambda x, out: rt.asarray(out).fill(1),
        lambda x, out: rt.asarray(out).__setitem__([0, 1], rt.asarray(x)[:2]),
        lambda x, out: np.cumsum(rt.asarray(x), 0, None, rt.asarray(out)),
        lambda x, out: rt.scan(x, out=out),
        in_place,
        as_mpi_would,
    ):
        x, out = torch.ones(4), torch.zeros(4)
        write(x, out)
        assert out[0] == 1 and x._version == 0 and out._version > 0


def test_each_run_of_an_executable_bumps_the_version(torch):
    x, out, other = torch.ones(4), torch.zeros(4), torch.zeros(4)
    with rt.capture() as captured:
        double[4](x, out)
    bound = double.bind(4, x, out)
    assert versions(x, out) == [0, 0] and not out.any()
    captured.run(times=3)
    bound.run()
    bound.run(out=other)
    assert versions(x, out, other) == [0, 2, 1] and out.tolist() == other.tolist() == [2] * 4
    out.resize_(1 << 20)
    with pytest.raises(rt.LaunchError, match="other memory"):
        captured.run()


def test_a_view_keeps_the_memory_that_it_was_made_of(torch):
    x = torch.full((1 << 16,), 3.0)
    view = rt.asarray(x)
    x.data = torch.zeros(1)
    gc.collect()
    double[1 << 16](view, out := torch.zeros(1 << 16))
    assert bool((out == 6).all())


def test_a_gradient_is_refused_unless_autograd_is_off(torch):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            double[len(x)](x, out := torch.empty_like(x))
            return out

        @staticmethod
        def backward(ctx, gradient):
            return Double.apply(gradient)

    for x in (torch.ones(4, requires_grad=True), torch.nn.Parameter(torch.ones(4))):
        for launch in (launch_now, launch_later):
            with pytest.raises(rt.ArgumentError, match=r"'x'.*requires a gradient.*as_op"):
                launch(double, 4, x, torch.zeros(4))
        assert rt.zeros_like(x).device.name == "host"
        Double.apply(x).sum().backward()
        assert x.grad.tolist() == [2] * 4
        with torch.no_grad():
            double[4](torch.ones(4), x)
        assert x.tolist() == [2] * 4 and x._version == 1


def test_inference_tensors_and_subclasses(torch):
    class Tagged(torch.Tensor):
        pass

    with torch.inference_mode():
        double[4](torch.ones(4), frozen := torch.zeros(4))
    double[4](frozen, out := torch.zeros(4).as_subclass(Tagged))
    assert out.tolist() == [4] * 4 and out._version == 1


def test_what_cannot_be_taken_is_refused_with_the_cause(torch):
    x, z = torch.ones(4), torch.ones(4, dtype=torch.complex64)
    freed = torch.ones(4)
    freed.untyped_storage().resize_(0)
    with warnings.catch_warnings(action="ignore"):
        nested = torch.nested.nested_tensor([x, x])
        quantized = torch.quantize_per_tensor(x, 0.1, 0, torch.qint8)
        sparse = x.to_sparse()
    refused = {
        "resolve_conj": z.conj(),
        "resolve_neg": z.conj().imag,
        "to_dense": sparse,
        "'meta'": x.to("meta"),
        "nested": nested,
        "dequantize": quantized,
        "float8_e4m3fn": x.to(torch.float8_e4m3fn),
        "no memory": freed,
        "FakeTensor": torch._subclasses.FakeTensorMode().from_tensor(x),
    }
    for cause, tensor in refused.items():
        with pytest.raises(rt.ArgumentError, match=f"argument 'x'.*{cause}"):
            double[4](tensor, x)
    with pytest.raises(rt.ArgumentError, match=r"vmap.*as_op"):
        torch.vmap(lambda row: double[4](row, x))(torch.ones(2, 4))
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(rt.ArgumentError, match="tangent"):
        double[4](forward.make_dual(torch.ones(4), x), x)


def test_a_tensor_beside_an_array_of_another_device(torch, sycl):
    x, theirs = torch.ones(4), rt.zeros(4, "float32", device=sycl)
    for arguments, tensor, other in (((x, theirs), "x", "out"), ((theirs, x), "out", "x")):
        advice = rf"'{tensor}' is a tensor on host.*to_device\({other}, device={tensor}.device\)"
        with pytest.raises(rt.LaunchError, match=advice):
            double[4](*arguments)
    double[4](x, out := rt.to_device(theirs, device=x.device))
    assert out.tolist() == [2] * 4 and x._version == 0


@dataclasses.dataclass
class Pair:
    first: object
    second: object


def test_dpjit_takes_and_returns_tensors(torch):
    @rt.dpjit
    def work(pair, out, single):
        x = pair.first
        for i in rt.prange(len(x)):
            out[i] = x[i] + pair.second[i]
        single[0] = x.sum()
        return x * 2, out, x[1:], x[::-1], np.zeros_like(x), np.sort(x)

    x, out, single = torch.tensor([3.0, 1, 2]), torch.zeros(3), torch.zeros(1)
    twice, same, tail, flipped, zeros, ordered = work(Pair(x, x), out, single)
    assert same is out and x._version == 0 and out._version > 0 and single._version > 0
    expected = (2 * x, 2 * x, x[1:], x.flip(0), 0 * x, x.sort().values, x.sum()[None])
    assert all(map(torch.equal, (twice, out, tail, flipped, zeros, ordered, single), expected))
    tail.zero_()
    assert x.tolist() == [3, 0, 0] and x._version == 1
    with pytest.raises(rt.ArgumentError, match=r"'pair.first'.*as_op"):
        work(Pair(x.clone().requires_grad_(), x), out, single)


def test_njit_launches_on_tensors(torch):
    import numba

    @numba.njit
    def work(x, out):
        rt.call_kernel(double, rt.Range(len(x)), x, out)
        return out

    x, out = torch.ones(4), torch.zeros(4)
    assert work(x, out) is out and out.tolist() == [2] * 4 and versions(x, out) == [0, 1]
    with pytest.raises(numba.TypingError, match="requires a gradient"):
        work(x.requires_grad_(), out)


def test_primitives_give_tensors(torch):
    x = torch.tensor([3.0, 1, 2, 2])
    assert torch.equal(rt.scan(x), x.cumsum(0)) and rt.reduce(x, rt.plus) == 8
    assert torch.equal(rt.select(x.bfloat16(), x > 1), x[x > 1].bfloat16())
    assert x._version == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace")
def test_calls_inside_a_compiled_function(torch):
    @rt.kernel
    def triple(item, x, out):
        out[item.get_id(0)] = 3 * x[item.get_id(0)]

    @rt.dpjit
    def shifted(x):
        return x + 1

    @torch.compile(backend="aot_eager")
    def work(x):
        x, a, b, c = x.sin(), torch.empty_like(x), torch.empty_like(x), rt.zeros_like(x)
        triple[len(x)](x, a)
        rt.call_kernel(triple, rt.Range(x.shape), a, c)
        rt.submit(triple, len(x), c, b).wait()
        return shifted(b).cos() + torch.from_numpy(c.to_numpy()) - torch.from_dlpack(c)

    for x in (torch.arange(4.0), torch.arange(7.0)):
        torch.testing.assert_close(work(x), (27 * x.sin() + 1).cos(), atol=1e-4, rtol=0)


@pytest.mark.slow
def test_a_launch_shares_pytorchs_threads_but_not_after_a_fork(python):
    require("torch")
    python(
        """
        import math, os, torch, numba_rt as rt

        @rt.kernel
        def sine(item, x, out):
            out[item.get_id(0)] = math.sin(x[item.get_id(0)])

        def new_threads(x, out):
            before = len(os.listdir("/proc/self/task"))
            sine[len(x)](x, out)
            return len(os.listdir("/proc/self/task")) - before

        torch.set_num_threads(2)
        x = torch.rand(1 << 20)
        expected, out = x.sin(), torch.zeros(1 << 20)
        sine[1](x, out)
        assert new_threads(x, out) == 0
        torch.testing.assert_close(out, expected)
        if (child := os.fork()) == 0:
            os._exit(new_threads(x, out) < 1)
        assert os.waitpid(child, 0)[1] == 0
        assert new_threads(x.numpy(), out.numpy()) == 1
        """,
        NUMBA_RT_NUM_THREADS="2",
    )


def test_a_cuda_kernel_writes_to_a_tensor(torch):
    from numba_rt import cuda

    @cuda.jit
    def count(x):
        x[cuda.grid(1)] = cuda.grid(1)

    count[1, 3](cuda.as_cuda_array(tensor := torch.full((4,), 9.0))[1:])
    assert tensor.tolist() == [9, 0, 1, 2] and tensor._version > 0
