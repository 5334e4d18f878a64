"""f-strings, `:=`, and the ids of all dimensions at once."""

import collections
import dataclasses

import numba
import numpy as np
import pytest

import numba_rt as rt

Size = collections.namedtuple("Size", "width height")
LABEL = "100% {sure}"


@dataclasses.dataclass
class Box:
    size: Size
    name: str


def test_printed_text_is_pythons(launch, capsys):
    def show(item, x, single, whole):
        i, width = item.get_id(0), 9
        t, n = float(x[i]), int(whole[i])
        line = f"{LABEL}: {t} {t:.3f} {t:+12.2e} {t!r:>8} {t:{width}.{i + 1}g} {t:.1%} {t=}"
        print(line, f"{n:04d}|{n:#x}|{n:,}|{n:<6}|{n > 0}|{(n, t)}|{t * 1j:.1f}|{{}}|{LABEL!r:^16}")
        print(f"{single[i]} {single[i]:.9f} {whole[i]:b}", f"{Box(Size(n, t), 'a')}", Size(i, 2))

    arrays = np.array([-1234.5678]), np.float32([0.1]), np.int16([-12345])
    show(rt.Item([1], [0]), *arrays)
    expected = capsys.readouterr().out
    launch(rt.kernel(show), 1, *arrays)
    assert capsys.readouterr().out == expected


@rt.device_func
def require_positive(value, where):
    if value <= 0:
        raise ValueError(f"x[{where}] is {value:.2f}")


def test_exceptions_have_their_numbers(device):
    @rt.kernel
    def check(item, x):
        i, j = item.get_id()
        require_positive(x[i, j], item.get_id())
        if x[i, j] > 100:
            raise KeyError("large", i, x[i, j], 2)

    x = np.ones((40, 50))
    check[rt.Range(x.shape)](rt.to_device(x, device=device))
    x[7, 9] = 101
    with pytest.raises(KeyError) as caught:
        check[rt.Range(x.shape)](rt.to_device(x, device=device))
    assert caught.value.args == ("large", 7, 101.0, 2)

    x = -np.arange(2000.0).reshape(40, 50) / 4 - 1  # whichever is reported, its numbers are its own
    with pytest.raises(ValueError, match="in kernel check") as caught:
        check[rt.Range(x.shape)](rt.to_device(x, device=device))
    where = eval(str(caught.value).partition("work-item ")[2].splitlines()[0])
    assert str(caught.value).startswith(f"x[{where}] is {x[where]:.2f} in kernel check")


def test_assert_in_a_loop_and_under_njit(device):
    names = {"rt": rt}  # pytest would rewrite the assert
    exec(
        "def loop(x):\n"
        "    for i in rt.prange(len(x)):\n"
        "        assert x[i] < 3, f'{x[i]:5.1f} at {i}'\n"
        "    return f'{len(x)} items'\n"
        "def kernel(item, x):\n"
        "    assert x[item.get_id(0)] < 3, f'{x[item.get_id(0)]:5.1f}'\n",
        names,
    )
    x, loop, kernel = (
        rt.to_device(np.arange(4.0), device=device),
        rt.dpjit(names["loop"]),
        rt.kernel(names["kernel"]),
    )
    assert loop(x[:3]) == "3 items"
    with pytest.raises(AssertionError, match=r"^  3\.0 at 3 in kernel"):
        loop(x)
    with pytest.raises(AssertionError, match=r"^  3\.0 in kernel"):
        numba.njit(lambda x: kernel[4](x))(x)


def test_a_bad_spec_is_refused():
    @rt.kernel
    def show(item, x):
        print(f"{x[0]:d}")

    with pytest.raises(rt.CompileError, match=r"Unknown format code 'd'[\s\S]*print"):
        show[1](np.ones(1))


def test_named_expressions_and_whole_ids(anywhere):
    @rt.kernel
    def ids(item, out):
        group = item.get_group()
        i, j = item.get_global_id()
        if (k := i * 10 + j) > 3 and (half := k // 2) % 2:
            k = (k := k + half) * k
        while (k := k - 7) > 20:
            pass
        out[i, j, 0] = (a := k + 1) + (a := a * 2) + a
        out[i, j, 1:] = (
            item.get_local_id()
            + item.get_global_range()
            + item.get_local_range()
            + group.get_group_id()
            + group.get_group_range()
        )

    expected = np.zeros((4, 6, 11), int)
    for i, j in np.ndindex(4, 6):
        k = i * 10 + j
        k = (k + k // 2) ** 2 if k > 3 and k // 2 % 2 else k
        k = next(n for n in range(k - 7, -99, -7) if n <= 20)
        expected[i, j] = 5 * (k + 1), i % 2, j % 3, 4, 6, 2, 3, i // 2, j // 3, 2, 2
    got = anywhere(ids, rt.NdRange((4, 6), (2, 3)), np.zeros_like(expected))
    np.testing.assert_array_equal(got, expected)
