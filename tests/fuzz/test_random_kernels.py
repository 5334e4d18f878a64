import pytest
import random_arrays
import random_bits
import random_bounds
import random_branches
import random_cuda
import random_dtypes
import random_gathers
import random_guards
import random_indices
import random_phases
import random_programs
import random_python
import random_races
import random_specialised
import random_values
import random_verdicts
import random_warps
from random_kernels import Trial

import numba_rt as rt
from numba_rt import cuda
from numba_rt.ir.analysis.races.ownership import Ownership, Proof
from numba_rt.ir.analysis.ranges.conditions import Conditions
from numba_rt.ir.analysis.ranges.prover import Prover


def slow(seeds):
    return [pytest.param(seed, marks=pytest.mark.slow) for seed in seeds]


# Releases of Intel's compiler have crashed on 1743 and 2815.
@pytest.mark.parametrize("seed", [*range(8), *slow([*range(8, 12), 1743, 2815])])
def test_against_plain_python(device, seed):
    Trial(seed).check([device])


@pytest.mark.parametrize("seed", [*range(10), 53, 73, 96])
def test_indices_against_numpy(device, seed):
    random_indices.Trial(seed).check([device])


# On the host, each of these differs if the code generator chooses what to fuse.
@pytest.mark.parametrize("seed", [3, 4, 7])
def test_specialised_code_against_the_general(device, seed):
    random_specialised.Trial(seed).check([device])


@pytest.mark.parametrize("seed", [1, 4])
@pytest.mark.slow
def test_small_arrays_against_numpy(device, seed):
    random_arrays.Trial(seed).check([device])


# In 60022 a guard tells the driver that the ids are small.
@pytest.mark.parametrize("seed", [*range(12), 60022])
def test_branches_against_plain_python(device, seed):
    random_branches.Trial(seed).check([device])


@pytest.mark.parametrize("seed", [6, 8, 34, 46, 47, 69, 87, 122, 163, 219, *range(300, 310)])
def test_guards_against_numpy(device, seed):
    random_guards.Trial(seed).check([device])


@pytest.mark.parametrize("seed", [*range(6), *slow(range(6, 10))])
def test_gathers_against_plain_python(device, seed):
    random_gathers.Trial(seed).check([device])


@pytest.mark.parametrize("seed", range(3))
def test_halves_and_dates_against_numpy(device, seed):
    random_dtypes.Trial(seed).check([device])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_phases_against_the_simulator(device, seed):
    random_phases.Trial(seed).check([device])


@pytest.mark.parametrize("seed", [0, 3, 5, 20, *slow(range(30, 34))])
def test_uncast_python_against_python(device, seed):
    random_python.Trial(seed).check([device])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_array_programs_against_numpy(device, seed):
    random_programs.Trial(seed).check([device])


@pytest.mark.parametrize("seed", range(100, 102))
@pytest.mark.parametrize(
    "trial", [Trial, random_branches.Trial, random_indices.Trial], ids=lambda t: t.__module__
)
@pytest.mark.slow
def test_with_no_optimiser(device, trial, seed, monkeypatch):
    """As in a batch at level 0, and where a driver's optimiser fails."""
    monkeypatch.setenv("NUMBA_DPEX_OPT", "0")
    trial(seed).check([device])


# In 1601 a loop with a barrier indexes by its counter.
@pytest.mark.parametrize("seed", [*range(12), 1601])
def test_bounds_against_plain_python(device, seed):
    random_bounds.Trial(seed).check([device])


@pytest.mark.parametrize("seed", [0])
def test_classes_and_constants_against_python(device, seed):
    random_values.Trial(seed).check([device])


@pytest.mark.parametrize("seed", range(6))
def test_races_against_the_model(device, seed):
    random_races.Trial(seed).check([device])


@pytest.mark.slow
def test_the_race_fuzzer_notices_an_update_that_is_taken_for_ones_own(monkeypatch):
    monkeypatch.setattr(Ownership, "apart", lambda *_: Proof())
    with pytest.raises(AssertionError, match="a race is reported"):
        for seed in range(20):
            random_races.Trial(seed).check([])


def one_too_far(prover, terms, limit, label):
    return AT_MOST(prover, terms, limit + 1, label)


def swapped_outcomes(conditions, condition, outcome):
    return IMPLIED(conditions, condition, not outcome)


AT_MOST, IMPLIED = Prover.at_most, Conditions._implied


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", [(Prover, "at_most", one_too_far), (Conditions, "_implied", swapped_outcomes)]
)
def test_the_bounds_fuzzer_notices_a_broken_prover(monkeypatch, fault):
    monkeypatch.setattr(*fault)
    with pytest.raises(AssertionError, match=r"seed \d+ on host"):
        for seed in range(60):
            random_bounds.Trial(seed).check([rt.Device("host")])


@pytest.mark.slow
def test_the_race_checker_against_plain_python():
    random_verdicts.Trial(0).check(["host"])


def test_bits_against_the_simulator(device):
    random_bits.Trial(0).check([device])


@pytest.mark.slow
def test_cuda_warps_against_their_model(device):
    trial = random_warps.Trial(45)
    trial.blocks = trial.blocks[:2]
    trial.check([device])


@pytest.mark.parametrize("seed", range(2))
def test_cuda_kernels_against_plain_python(device, seed, monkeypatch, request):
    monkeypatch.setenv("NUMBA_RT_DEVICE", device.name)  # so that the trial's setting is undone
    request.addfinalizer(cuda.close)
    random_cuda.Trial(seed).check([device])
