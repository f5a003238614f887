"""Recipes for random models, and the cases that they make."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import armnn_py
from tests.oracle import Judge, reference_outputs
from tests.oracle.builder import Builder, Kind

EIGHT_BIT = "int8 uint8"
CORE = f"float32 {EIGHT_BIT}"
QUANTIZED = f"{EIGHT_BIT} int16"
REAL = f"{CORE} int16"
NUMERIC = f"{REAL} int32 int64"
EVERY = f"{NUMERIC} bool"

_CALLS = 2


class Draft(Builder):
    """A model of one operator in one type, with random inputs for each call."""

    def __init__(self, operator, type_name, seed):
        super().__init__()
        self.operator, self.type, self.seed = operator, type_name, seed
        self.rng = np.random.default_rng([zlib.crc32(f"{operator} {type_name}".encode()), seed])
        self.calls = [[] for _ in range(_CALLS)]

    def integer(self, low, high):
        """From low to high, both included."""
        return int(self.rng.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.integer(0, len(choices) - 1)]

    def flag(self):
        return self.pick(False, True)

    def sizes(self, rank, most=6, least=1):
        return tuple(self.integer(least, most) for _ in range(rank))

    def shape(self, least_rank=1, most_rank=4):
        return self.sizes(self.integer(least_rank, most_rank))

    def axis(self, rank):
        return self.integer(-rank, rank - 1)

    def kind(self, reach=4.0, type_name=None):
        """The draft's type, quantized if it is narrow so that it covers about +-reach."""
        name = type_name or self.type
        name = "float32" if name == "dynamic" else name
        if name not in QUANTIZED.split():
            return Kind(name)
        limits = np.iinfo(name)
        scale = float(np.float32(2 * reach * self.rng.uniform(0.6, 1.6) / (limits.max - limits.min)))
        anywhere = [self.integer(limits.min, limits.max) for _ in range(4)]
        return Kind(name, (scale,), (0 if name == "int16" else self.pick(limits.min, limits.max, *anywhere),))

    def values(self, shape, kind, low=None, high=None):
        """Narrow integers over their whole range, other numbers near zero, unless given stored bounds."""
        dtype = np.dtype(kind.type)
        if dtype.kind in "fc":
            real = self.rng.uniform(-4 if low is None else low, 4 if high is None else high, (2, *shape))
            return np.asarray(real[0] + 1j * real[1] if dtype.kind == "c" else real[0]).astype(dtype)
        if dtype.kind == "b":
            return np.asarray(self.rng.random(shape) < 0.5)
        limits = np.iinfo(dtype)
        least, most = (limits.min, limits.max) if dtype.itemsize < 4 else (max(limits.min, -50), 50)
        bounds = least if low is None else low, most if high is None else high
        return np.asarray(self.rng.integers(*bounds, shape, endpoint=True)).astype(dtype)

    def fed(self, kind, make):
        """An input whose value in each call is what `make` returns."""
        for arrays in self.calls:
            arrays.append(np.asarray(make(), kind.type))
        return self.placeholder(self.calls[0][-1].shape, kind)

    def input(self, shape, kind=None, low=None, high=None):
        kind = kind or self.kind()
        return self.fed(kind, lambda: self.values(shape, kind, low, high))

    def random_constant(self, shape, kind, low=None, high=None):
        return self.constant(self.values(shape, kind, low, high), kind)

    def parameter(self, values, kind=None):
        """An int32 constant or, in every fourth case, an input that has these values."""
        kind = kind or Kind("int32")
        return self.fed(kind, lambda: values) if self.seed % 4 == 3 else self.constant(values, kind)

    def activation(self):
        return self.pick(0, 0, 1, 2, 3)

    def emit(self, inputs, outputs=None, table=None, **fields):
        return self.node(self.operator, inputs, outputs, table, **fields)


@dataclass(frozen=True)
class Case:
    name: str
    model: bytes = field(repr=False)
    calls: list = field(repr=False)
    judge: Judge = field(repr=False)

    def expected(self):
        """The oracle's outputs for each call."""
        return reference_outputs(self.model, self.calls, self.judge)

    def run(self, **options):
        """The outputs of each call on one freshly loaded model."""
        model = armnn_py.load(self.model, **options)
        return [list(model.run(arrays).values()) for arrays in self.calls]


@dataclass(frozen=True)
class Family:
    """`type` is that of the activations; "dynamic" is float32 with int8 weights."""

    operator: str
    type: str
    count: int
    recipe: Callable
    judge: Judge

    def __str__(self):
        return f"{self.operator}-{self.type}-{self.recipe.__name__}"

    def case(self, seed):
        draft = Draft(self.operator, self.type, seed)
        self.recipe(draft)
        return Case(f"{self}-{seed}", draft.finish(), draft.calls, self.judge)

    def cases(self, count=None):
        return map(self.case, range(count or self.count))


FAMILIES = []


def recipe(operators, types, count=4, judge=Judge.REFERENCE):
    """Registers a function that writes one of these operators into a Draft of one of these types."""

    def register(write):
        FAMILIES.extend(
            Family(name, kind, count, write, judge) for name in operators.split() for kind in types.split()
        )
        return write

    return register


def families(*operators, types=None):
    return [
        family
        for family in FAMILIES
        if (not operators or family.operator in operators) and (not types or family.type in types.split())
    ]


def assert_agree(actual_calls, expected_calls, case=""):
    """Integers are equal. Floats may differ as reordered float32 sums do, relative to the largest result."""
    for actual_arrays, expected_arrays in zip(actual_calls, expected_calls, strict=True):
        for actual, expected in zip(actual_arrays, expected_arrays, strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), case
            if expected.dtype.kind in "fc":
                largest = np.abs(expected[np.abs(expected) < 1e30]).max(initial=1)
                np.testing.assert_allclose(
                    actual, expected, rtol=1e-5, atol=1e-5 * largest, err_msg=str(case)
                )
            else:
                np.testing.assert_array_equal(actual, expected, err_msg=str(case))
