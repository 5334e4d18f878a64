"""An Executable that is given other arrays, or whose arrays change while it is captured."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt


@rt.dpjit
def expression(x, y):
    y[:] = x * 2 + 1


@rt.dpjit
def loop(x, y):
    for i in rt.prange(x.size):
        y[i] = x[i] * 2 + 1


@rt.kernel
def plain(item, x, y):
    y[item.get_id(0)] = x[item.get_id(0)] * 2 + 1


@rt.kernel
def guarded(item, x, y):
    i = item.get_global_id(0)
    if i < len(x):
        y[i] = x[i] * 2 + 1


@rt.kernel
def counted(item, x, y, n):
    i = item.get_id(0)
    if i < n:
        y[i] = x[i] * 2 + 1


@rt.kernel
def striding(item, x, y):
    for i in range(item.get_id(0), len(x), item.get_range(0)):
        y[i] = x[i] * 2 + 1


@numba.njit
def in_halves(x, y):
    plain[x.size // 2](x, y)
    plain[x.size](x, y) if x.size == 8 else None


def captured(function, x, y):
    with rt.capture(x.queue) as step:
        function(rt.Param("x", x), rt.Param("y", y))
    return step


MAKERS = {
    "expression": lambda x, y: captured(expression, x, y),
    "loop": lambda x, y: captured(loop, x, y),
    "njit": lambda x, y: captured(in_halves, x, y),
    "kernel": lambda x, y: captured(plain[x.size], x, y),
    "bind": lambda x, y: plain.bind(x.size, x, y),
    "batch": lambda x, y: rt.compile_batch([(plain, x.size, x, y)]).link()[0],
    "count": lambda x, y: counted.bind(x.size, x, y, x.size),
}


def run_with(step, length, **others):
    """What it leaves in 32 elements, of which it is given the first."""
    x, y = rt.ones(32, device=step.device), rt.zeros(32, device=step.device)
    step.run(x=x[:length], y=y[:length], **others)
    return y.to_numpy().tolist()


def done(length):
    return [3] * length + [0] * (32 - length)


@pytest.mark.parametrize("name", MAKERS)
def test_another_length_live_and_loaded(device, name, tmp_path):
    """A range that the user gave stays as given, and so may cover the start of a longer array."""
    is_compiled = name in ("expression", "loop", "njit")
    live = MAKERS[name](rt.ones(8, device=device), rt.zeros(8, device=device))
    live.save(tmp_path)
    for step in (live, rt.Executable.load(tmp_path), rt.Executable.load(tmp_path, build=False)):
        for length in (0, 1, 7, 9, 16) if is_compiled else (0, 1, 7):
            with pytest.raises(rt.LaunchError, match=rf"parameter '[xy]' .*\(8,\).*\({length},\)"):
                run_with(step, length)
        assert step.runs == 0 and run_with(step, 8) == done(8)
        assert is_compiled or run_with(step, 16) == done(8)


def test_a_guarded_kernel_takes_what_its_range_covers(device):
    x = rt.ones(10, device=device)
    step = guarded.bind(rt.NdRange(16, 4), x, x)
    for length in (3, 16, 0, 10):
        assert run_with(step, length) == done(length)
    with pytest.raises(rt.LaunchError, match=r"parameter 'y' .* would go past its end"):
        step.run(y=x[:9])
    assert run_with(counted.bind(10, x, x, 10), 4, n=4) == done(4)


def kernel_of(body):
    source = "def kernel(item, x, y, n):\n i = item.get_id(0)\n " + body.replace("\n", "\n ")
    exec(source, names := {"np": np})
    return rt.kernel(names["kernel"])


@pytest.mark.parametrize(
    "body",
    [
        "if 0 < i < len(x) - 1: y[i] = x[i - 1] + x[i + 1]\nelse: y[i] = x[i]",
        "y[i] = 1 if i < n else 2",
        "y[i] = 0 if i == len(y) - 1 else 1",
        "y[i] = x[len(x) - 1 - i]",
        "y[i] = x[min(i, len(x) - 1)]",
        "if i < len(x): y[i] = x[i]\nelse: y[i] = -1",
        "if i < len(x): x[i] = 1\ny[i] = 1",
        "if i != n: y[i] = 1",
        "if i >= n: y[i] = 1",
        "if i <= n: y[i] = 1",
        "if i < 2 * n: y[i] = 1",
        "if i < n or x[0] > 0: y[i] = 1",
        "if 12 - i < n: y[i] = 1",
        "for j in range(i, 0, -n): y[j] = 1",
        "if 10 <= i < 13: y[i] = 1",
    ],
)
def test_a_comparison_that_does_not_guard_the_access(body):
    step = kernel_of(body).bind(16, np.ones(16), np.zeros(16), 8)
    with pytest.raises(rt.LaunchError, match="would go past its end"):
        step.run(x=np.ones(16)[:8], y=np.zeros(16)[:8])
    step.run(x=np.ones(20), y=np.zeros(20))


@pytest.mark.parametrize(
    "body",
    [
        "if i >= n: return\ny[i] = x[i]",
        "if i > n - 1 or x[0] < 0: return\ny[i] = x[i]",
        "if not i < min(len(x), len(y)): return\ny[i] = x[i]",
        "if 0 < i < len(x) - 1: y[i] = x[i - 1] + x[i + 1]",
        "if i < n:\n if i % 3: y[i] = x[i]\n else: x[i] = 5",
        "if i < n - 1: y[i] = x[i + 1]\nelif i == n - 1: y[i] = 5",
        "if i == 0: y[i] = 3\nelif i == n - 1: y[i] = 4\nelif i < n: y[i] = x[i]",
        "c = (n + 15) // 16\nfor j in range(i * c, min(i * c + c, n)): y[j] = x[j]",
        "j = np.uint32(i)\nif j < len(x): y[j] = x[j]",
        "if i < 8: y[i] = x[i]",
        "if 2 * i + 1 < 2 * n: y[i] = x[i]",
        "if 0 <= i - 2 < len(x): y[i - 2] = x[i - 2]",
        "y[min(i, n - 1)] = x[i if i < n else 0]",
        "for k in range(3):\n if i + k < len(x): y[i + k] = x[i]",
        "for k in range(n):\n if i < len(x) - k: y[i] += x[i + k]",
        "for j in range(i + 1, n): y[i] += x[j]",
        "for j in range(2 * i, min(2 * i + 2, n)): y[j] = x[j]",
        "for j in range(i, len(x), 16): y[j] = x[j]",
        "for j in range(i, len(x), 2 * n): y[j] = x[j]",
        "while i < n:\n y[i] = x[i]\n i += item.get_range(0)",
    ],
)
def test_a_guard_in_another_form(body):
    kernel, (y, launched) = kernel_of(body), np.zeros((2, 16))
    kernel.bind(16, np.ones(16), np.zeros(16), 16).run(x=np.ones(8), y=y[:8], n=8)
    kernel[16](np.ones(8), launched[:8], 8)
    assert_array_equal(y, launched)
    assert y[:8].any() and not y[8:].any()


def test_a_linear_id_reaches_the_whole_range():
    @rt.kernel
    def mark(item, x, y):
        i = item.get_global_linear_id()
        y[i] = 1
        if i < len(x):
            x[i] = 1

    step = mark.bind(rt.NdRange((4, 4), (2, 2)), np.zeros(20), np.zeros(20))
    with pytest.raises(rt.LaunchError, match=r"parameter 'y' .* would go past its end"):
        step.run(y=np.zeros(20)[:15])
    step.run(x=(x := np.zeros(8)), y=(y := np.zeros(16)))
    assert x.all() and y.all()


def test_a_range_that_is_no_size_leaves_the_length_free(device):
    x = rt.ones(8, device=device)
    partial, whole = plain.bind(4, x, x), striding.bind(8, x, x)
    for length in (4, 20):
        assert run_with(partial, length) == done(4) and run_with(whole, length) == done(length)
    with pytest.raises(rt.LaunchError, match="would go past its end"):
        run_with(partial, 3)


@pytest.mark.parametrize(
    "make",
    [np.ones, lambda shape: np.ones(shape, order="F"), lambda shape: np.ones((*shape, 2))[..., 0]],
    ids=["C", "F", "strided"],
)
def test_only_the_axes_that_the_range_runs_along_are_held(make):
    @rt.kernel
    def product(item, a, b, c):
        i, j = item.get_id(0), item.get_id(1)
        c[i, j] = 0
        for k in range(a.shape[1]):
            c[i, j] += a[i, k] * b[k, j]

    c = make((4, 4))
    step = product.bind(rt.Range(4, 4), make((4, 4)), make((4, 4)), c)
    for inner in (2, 9):
        step.run(a=make((4, inner)), b=make((inner, 4)))
        assert (c == inner).all()
    for wrong in ({"a": (3, 9)}, {"b": (9, 3)}, {"c": (4, 3)}):
        with pytest.raises(rt.LaunchError, match=r"keeps its range \(4, 4\)"):
            step.run({name: make(shape) for name, shape in wrong.items()})


def test_an_array_that_is_indexed_as_if_flat():
    @rt.kernel
    def clear(item, x):
        x.reshape(x.size)[item.get_id(0)] = 0

    step = clear.bind(12, np.ones((3, 4)))
    step.run(x=(other := np.ones((6, 2))))
    assert not other.any()
    with pytest.raises(rt.LaunchError, match="keeps its range"):
        step.run(x=np.ones((2, 4)))


def test_a_table_may_have_any_length():
    @rt.kernel
    def look_up(item, table, cycle, x):
        i = item.get_id(0)
        x[i] = table[x[i]] + cycle[i % len(cycle)]

    x = np.array([0, 1, 1, 0])
    look_up.bind(4, np.arange(4), np.arange(4), x).run(table=np.array([5, 7]), cycle=np.arange(2))
    assert x.tolist() == [5, 8, 7, 6]


def test_an_expression_with_other_strides_or_overlap(device):
    values = np.arange(24.0)
    z = rt.to_device(values, device=device)
    dense, strided = captured(expression, z[:8], z[8:16]), captured(expression, z[:16:2], z[16:])
    with pytest.raises(rt.LaunchError, match=r"parameter 'x' keeps its shape \(8,\) and strides"):
        dense.run(x=z[:16:2], y=z[16:])
    with pytest.raises(rt.LaunchError, match="parameter 'x' and parameter 'y' overlap"):
        dense.run(x=z[:8], y=z[1:9])
    dense.run(x=z[:8], y=z[:8])
    strided.run(x=z[7::-1])
    values[:8] = values[:8] * 2 + 1
    values[16:] = values[7::-1] * 2 + 1
    assert_array_equal(z.to_numpy(), values)


def test_an_expression_may_read_arrays_that_overlap():
    @rt.dpjit
    def subtract(a, b, out):
        out[:] = a - b

    out, squares = rt.zeros(4, device="host"), np.arange(5.0) ** 2
    with rt.capture() as step:
        subtract(rt.Param("a", np.ones(4)), rt.Param("b", np.ones(4)), out)
    step.run(a=squares[1:], b=squares[:-1])
    assert out.to_numpy().tolist() == [1, 3, 5, 7]


def test_copies_and_fills_of_a_whole_parameter_follow_its_shape(device):
    def fill_and_copy(x, y):
        rt.asarray(x)[...] = 3
        rt.copy(y[:], x)

    step = captured(fill_and_copy, rt.ones(8, device=device), rt.ones(8, device=device))
    assert [run_with(step, n) for n in (4, 16)] == [done(4), done(16)]


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: rt.copy(y[:8], x),
        lambda x, y: rt.copy(rt.asarray(y)[:][-8:], x),
        lambda x, y: rt.copy(y, rt.to_device(x, device="host")[0]),
        lambda x, y: (striding[8](x, rt.zeros_like(x)), rt.copy(y, 0)),
        lambda x, y: (striding[8](y, rt.empty_like(y[:])), rt.copy(x, 0)),
        lambda x, y: rt.all_reduce([x, y]),
    ],
)
def test_a_view_or_copy_that_only_happened_to_be_whole(function):
    step = captured(function, rt.ones(8, device="host"), rt.ones(8, device="host"))
    with pytest.raises(rt.LaunchError, match=r"keeps its shape \(8,\)"):
        run_with(step, 1)


# Arrays that change during the capture


def staged(stage, out, values):
    for row, value in enumerate(values):
        stage[:] = value
        out[row] = stage


@pytest.mark.parametrize("function", [staged, numba.njit(staged)], ids=["python", "njit"])
@pytest.mark.parametrize("values", [(1, 2), (1, 2, 1)])
def test_a_staging_buffer_is_refused(device, function, values):
    out = rt.zeros((3, 4), device=device)
    with pytest.raises(rt.CaptureError, match=r"'src' of a copy.* changed later"), rt.capture():
        function(np.zeros(8)[::2], out, values)
    staged(np.zeros(4), out, (1, 2, 3))
    assert out.to_numpy()[:, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "use",
    [
        lambda stage: plain[4](stage, np.zeros(4)),
        lambda stage: plain[4](rt.Param("x", stage), np.zeros(4)),
        lambda stage: rt.copy(stage, rt.ones(4, device="host")),
        lambda stage: rt.to_device(stage, device="host"),
    ],
)
def test_so_is_any_array_that_changes_after_its_use(use):
    stage = np.zeros(4)
    with pytest.raises(rt.CaptureError, match="changed later"), rt.capture():
        use(stage)
        stage[3] = 1


def test_staging_in_pinned_memory_and_in_dpnps(sycl, dpnp):
    out, pinned = rt.zeros(4, device=sycl), rt.zeros(4, device=sycl, usm_type="host")
    for source, written in ((pinned, np.asarray(pinned)), [dpnp.zeros(4)] * 2):
        with pytest.raises(rt.CaptureError, match="changed later"), rt.capture():
            rt.copy(out, source)
            written[:] = 1


def test_a_source_may_be_filled_before_its_use_and_between_runs(device):
    rows, out = np.zeros((2, 1 << 18)), rt.zeros((2, 1 << 18), device=device)
    rt.copy(pending := np.zeros(1 << 21), rt.ones(1 << 21, device=device))
    with rt.capture() as step:
        rt.to_device(pending, device=device)
        for n in range(2):
            rows[n] = n + 1
            rt.copy(out[n], rows[n])
    for scale in (1, 10):
        rows *= scale
        step.run()
        assert out.to_numpy()[:, 0].tolist() == [scale, 2 * scale]
