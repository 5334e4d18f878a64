"""A few of random_primitives.py's checks, which between them run every kernel."""

import numpy as np
import pytest
from random_primitives import (
    PAIR,
    check_folds,
    check_selections,
    check_sort,
    kernels_of_a_gpu,
    then,
)

import numba_rt as rt

both_kinds = pytest.mark.parametrize("kind", ["cpu", pytest.param("gpu", marks=pytest.mark.slow)])


@pytest.fixture
def rng():
    with np.errstate(all="ignore"):
        yield np.random.default_rng(0)


@both_kinds
def test_segments_of_records_that_do_not_commute(rng, device, kind):
    with kernels_of_a_gpu(kind == "gpu"):
        check_folds(rng, device, then, None, has_segments=True, exclusive=True)


def test_whole_arrays_of_records_that_do_not_commute(rng, device):
    check_folds(rng, device, then, None, has_segments=False, exclusive=True)


def test_strided_sums(rng, device):
    check_folds(rng, device, rt.plus, "i8", has_segments=False, exclusive=False, step=-2)


@both_kinds
def test_segments_of_pairs(rng, device, kind):
    with kernels_of_a_gpu(kind == "gpu"):
        check_sort(rng, device, "f4", "i8", has_segments=True)


def test_record_keys_with_rows(rng, device):
    check_sort(rng, device, PAIR, "3f4", has_segments=False, rounds=4)


@both_kinds
def test_masks_and_runs(rng, device, kind):
    with kernels_of_a_gpu(kind == "gpu"):
        check_selections(rng, device, "f4")
