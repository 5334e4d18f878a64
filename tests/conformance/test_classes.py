"""Dataclasses and named tuples in kernels. The oracle is the same source, run as Python."""

import collections
import dataclasses
import math
from dataclasses import InitVar, dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
import pytest

import numba_rt as rt


class Pair(NamedTuple):
    a: float
    b: float = 7.0

    def __add__(self, other):
        return Pair(self.a + other.a, self.b + other.b)

    def __rmul__(self, factor):
        return self._replace(a=factor * self.a)

    @property
    def total(self):
        return self.a + self.b


class Span(collections.namedtuple("Span", "low high", defaults=[9])):
    def __contains__(self, x):
        return self.low <= x < self.high

    def __len__(self):
        return self.high - self.low


@dataclass(frozen=True, slots=True, order=True)
class Vec:
    x: float
    y: float = 0.5
    SCALE: ClassVar[int] = 3

    def __add__(self, other):
        if not isinstance(other, Vec):
            return NotImplemented
        return Vec(self.x + other.x, self.y + other.y)

    def __mul__(self, other):
        if isinstance(other, int | float):
            return type(self)(self.x * other, y=self.y * other)
        return self.x * other.x + self.y * other.y

    __rmul__ = __mul__

    def __neg__(self):
        return self * -1

    def __abs__(self):
        return math.sqrt(self * self)

    def __getitem__(self, axis):
        return self.y if axis else self.x

    def __call__(self, t, power=1):
        return (self.x + t * self.y) ** power

    @staticmethod
    def twice(t):
        return 2 * t

    @classmethod
    def diagonal(cls, t):
        return cls(t, cls.SCALE * t)


@dataclass
class Shift:
    by: float

    def __radd__(self, other):
        return Vec(other.x + self.by, other.y)


@dataclass(frozen=True)
class Circle:
    centre: Vec
    diameter: InitVar[float]
    radius: float = field(init=False)
    origin: Vec = field(default_factory=lambda: Vec(0.0, 0.0), kw_only=True)

    def __post_init__(self, diameter):
        object.__setattr__(self, "radius", diameter / 2)

    def reach(self):
        return abs(self.centre) + self.radius + self.origin.y

    def hit(self, t):
        return Vec(t) if t < self.radius else None


@dataclass(frozen=True)
class Ring(Circle):
    width: float = 0.25

    def reach(self):
        return super().reach() + self.width


@dataclass
class Scene:
    ring: Ring
    weights: np.ndarray
    mask: np.ndarray | None = None
    mode: str = "add"

    def weight(self, i):
        if self.mask is not None and not self.mask[i]:
            return 0.0
        return self.weights[i] if self.mode == "add" else self.missing


UP = Vec(0.0, 1.0)
TABLE = Scene(Ring(UP, 3.0), np.arange(5.0), np.arange(5) > 1)


@rt.device_func
def everything(i, t, scene, pair, out):
    v, total = Vec(t), Vec(0, 0)
    for k in range(i):
        total += v * k + Shift(0.25)
    p = pair + Pair(t) + 2 * Pair(b=1.0, a=t)
    ring = Ring(Vec.diagonal(t), 4.0, origin=-UP)
    hit = ring.hit(t)
    out[0], out[1], out[2] = total.x, total[1], abs(2.0 * v + UP)
    out[3], out[4], out[5] = p.total, v(t, power=2), v.twice(t) + Vec.SCALE + v.SCALE
    out[6], out[7] = ring.reach(), scene.ring.reach()
    out[8] = abs(hit) if hit else -1.0
    out[9] = scene.weight(i) + 10 * TABLE.weight(i)
    out[10] = (v < UP) + 2 * (v == Vec(1.0)) + 4 * (v != total) + 8 * (v >= Vec(1.0, 0.5))
    out[11] = (i in Span(2)) + len(Span(i, high=20)) + (v == i)
    out[12] = dataclasses.replace(v, y=t * t) * v
    for each in (v, UP, Vec(t, t)):
        out[13] += each.x - each.y


def test_methods_properties_and_operators(device):
    def kernel(item, x, scene, pair, out):
        i = item.get_id(0)
        everything(i, x[i], scene, pair, out[i])

    def loop(x, scene, pair, out):
        pair = pair + Pair(scene.ring.reach())
        for i in rt.prange(len(x)):
            everything(i, x[i], scene, pair + Pair(-scene.ring.reach(), -7.0), out[i])

    x, pair = np.arange(5.0) - 1, Pair(1.5)
    scene = Scene(Ring(Vec(3.0, 4.0), 1.0), x + 3)
    expected = np.zeros((5, 14))
    for i in range(5):
        everything(i, float(x[i]), scene, pair, expected[i])
    x, scene.weights = rt.to_device(x, device=device), rt.to_device(x + 3, device=device)
    for run in (rt.kernel(kernel)[5], rt.dpjit(loop)):
        out = rt.zeros((5, 14), device=device)
        run(x, scene, pair, out)
        np.testing.assert_allclose(out.to_numpy(), expected, 1e-14)


@dataclass
class Point:
    x: float = 0
    y: float = 0

    def __iadd__(self, other):
        self.x += other.x
        self.y += other.y
        return self

    def scaled(self, factor):
        return Point(self.x * factor, self.y * factor)

    @property
    def both(self):
        return self.x + self.y

    @both.setter
    def both(self, value):
        self.x = self.y = value / 2


@dataclass
class Body:
    position: Point
    velocity: Point = field(default_factory=Point)
    steps: int = field(init=False)

    def __post_init__(self):
        self.steps = 0

    def move(self, dt):
        self.position += self.velocity.scaled(dt)
        self.position += self.velocity
        self.steps += 1
        return self.steps

    def restart(self):
        self.position = Point()
        return 1.0


@dataclass
class Counter:
    count: int

    def __init__(self, start, *, doubled=False):
        self.count = 2 * start if doubled else start

    def next(self):
        self.count += 1
        return self.count


@rt.device_func
def push(strength, body):
    body.velocity.y += strength


def test_fields_can_be_assigned(anywhere):
    def changes(item, gravity, out):
        i = item.get_id(0)
        body, best, counter = Body(Point(i, 1.0)), Point(-1.0), Counter(i, doubled=True)
        body.velocity.both = 3.0
        body.velocity.x += 1 if i % 2 else -1
        for _ in range(i):
            push(body=body, strength=gravity.y)
            out[i, 0] += body.move(0.5)
            candidate = Point()
            candidate.x = body.position.y
            if candidate.x > best.x:
                best = candidate
        mine = dataclasses.replace(gravity)
        mine += body.position
        out[i, 1], out[i, 2], out[i, 3] = mine.both, best.x, gravity.both
        out[i, 4] = 100 * counter.next() + counter.next()

    expected = np.zeros((6, 5))
    for i in range(6):
        changes(rt.Item([6], [i]), Point(0.0, -0.75), expected)
    got = anywhere(rt.kernel(changes), 6, Point(0.0, -0.75), np.zeros((6, 5)))
    np.testing.assert_array_equal(got, expected)


ORIGIN = Point(0.0, 0.0)


@rt.device_func
def same(point):
    return point


def second_name(item, p, out):
    a = Point(1.0, 2.0)
    b = a
    b.x = 5.0  # here
    out[0] = a.x


def through_a_helper(item, p, out):
    a = Point(1.0, 2.0)
    b = same(a)
    a += p  # here
    out[0] = b.x


def inside_another(item, p, out):
    a = Point(1.0, 2.0)
    body = Body(a)
    body.move(1.0)  # here
    out[0] = a.x


def twice_in_one(item, p, out):
    a = Point(1.0, 2.0)
    body = Body(a, a)
    body.position.x = 3.0  # here
    out[0] = body.velocity.x


def passed_twice(item, p, out):
    a = Point(1.0, 2.0)
    a += a  # here


def from_the_last_round(item, p, out):
    a, last = Point(1.0, 2.0), Point(0.0, 0.0)
    for _ in range(3):
        a.x += 1  # here
        out[0] = last.x
        last = a


def in_a_loop_over_a_tuple(item, p, out):
    a, b = Point(1.0, 2.0), Point(3.0, 4.0)
    for each in (a, b):
        each.x = 0.0  # here
    out[0] = a.x


def replaced_meanwhile(item, p, out):
    body = Body(Point())
    body.position.x += body.restart()  # here
    out[0] = body.position.x


def a_global(item, p, out):
    ORIGIN.x = 1.0  # here


def an_argument(item, p, out):
    p.x = 1.0  # here


def frozen(item, p, out):
    v = Vec(1.0)
    v.x = 2.0  # here


def named_tuple(item, p, out):
    v = Pair(1.0)
    v.a = 2.0  # here


def no_field(item, p, out):
    v = Point()
    v.z = 2.0  # here


def no_operator(item, p, out):
    out[0] = (p + p).x  # here


def as_a_tuple(item, p, out):
    out[0], out[1] = p  # here


def compared_as_tuples(item, p, out):
    out[0] = min(p, Point(1.0, 1.0)).x  # here


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (second_name, "reached by 'a' too.*dataclasses.replace"),
        (through_a_helper, "reached by 'b' too"),
        (inside_another, "reached by 'a' too"),
        (twice_in_one, "be there twice"),
        (passed_twice, "changes a Point"),
        (from_the_last_round, "reached by 'last' too"),
        (in_a_loop_over_a_tuple, "reached by 'a' too"),
        (replaced_meanwhile, "changes an object twice"),
        (a_global, "be a global"),
        (an_argument, r"argument 'p', which is read-only.*dataclasses.replace\(p\)"),
        (frozen, r"Vec is frozen: write v = dataclasses.replace\(v, x="),
        (named_tuple, r"write v = v._replace\(a="),
        (no_field, "'z' is no field of Point"),
        (no_operator, r"'\+' is not defined for Point and Point"),
        (as_a_tuple, "cannot unpack a Point"),
        (compared_as_tuples, "'min' cannot take a Point"),
    ],
)
def test_what_would_differ_from_python_is_refused(function, words):
    with pytest.raises(rt.CompileError, match=words + r"[\s\S]*# here"):
        rt.kernel(function)[1](Point(0.0, 0.0), np.zeros(2))


def test_floats_in_objects_stay_weak(launch):
    @rt.kernel
    def total(item, x, step, out):
        sums = Pair(0.0, 0.0)
        for value in x:
            sums += Pair(value, step.x * value)
        out[0], out[1] = sums

    x, expected = np.float32([2**24, 1, 1]), [2**24, 2**23]
    assert launch(total, 1, x, Vec(0.5), np.zeros(2)).tolist() == expected


@dataclass
class Ray:
    origin: np.ndarray
    direction: np.ndarray
    colour: np.ndarray = field(default_factory=lambda: np.ones(3))

    def __post_init__(self):
        self.direction = self.direction / np.linalg.norm(self.direction)

    def at(self, t):
        return self.origin + t * self.direction

    def bounced(self, normal):
        turned = self.direction - 2 * (self.direction @ normal) * normal
        return Ray(self.at(1.5), turned, 0.5 * self.colour)

    def advance(self, t):
        self.origin = self.at(t)
        self.colour *= 0.75


def test_objects_hold_small_arrays(launch):
    def trace(item, starts, normals, n: rt.Const, out):
        i = item.get_id(0)
        ray = last = Ray(starts[i].copy(), np.array([1.0, i, 2.0]))
        sums = np.zeros(2 * n + 1)
        for k in range(i):
            last, ray = ray, ray.bounced(normals[k])
            ray.advance(0.25)
            sums[k % n] += last.at(2.0).sum() + sum(j * n for j in range(n))
        out[i, 0], out[i, 1], out[i, 2] = ray.at(1.0), last.origin + last.colour, sums[:3]

    starts, normals = np.random.default_rng(0).normal(size=(2, 5, 3))
    expected = np.zeros((5, 3, 3))
    rt.kernel_api.call_kernel(trace, 5, starts, normals, 2, expected)
    got = launch(rt.kernel(trace), 5, starts, normals, 2, np.zeros_like(expected))
    np.testing.assert_allclose(got, expected, 1e-13)
