"""The table of workarounds for Intel's CPU driver agrees with the code and with the tests."""

import re
from pathlib import Path

import intel_cpu
import pytest

from numba_rt.backends.sycl.intel_cpu import workarounds

TESTS = Path(__file__).parent
SYCL, CSRC = Path(workarounds.__file__).parents[1], TESTS.parents[1] / "csrc"
HELPERS = {"__init__", "access_versioning", "locks", "opaque_values", "passes", "workarounds"}


def text_of(paths):
    return "".join(path.read_text() for path in paths if path.name != "workarounds.py")


def test_each_workaround_has_a_release_a_test_and_code():
    modules = {path.stem for path in SYCL.glob("intel_cpu/*.py")}
    words = set(re.findall(r"\w+", text_of([*SYCL.rglob("*.py"), *CSRC.rglob("*.[ch]")])))
    tests = set(re.findall(r"def test_(\w+)", text_of(TESTS.glob("test_intel_cpu_*.py"))))
    for row in workarounds.WORKAROUNDS:
        assert row.seen_on and set(row.seen_on) <= set(workarounds.RELEASES), row.name
        assert row.name in tests and row.code in modules | words, row.name
    assert modules - HELPERS <= {row.code for row in workarounds.WORKAROUNDS}


def test_only_a_listed_workaround_can_be_marked_or_switched_off():
    with pytest.raises(KeyError):
        workarounds.workaround("unknown")
    with pytest.raises(KeyError), workarounds.without("unknown"):
        pass


@pytest.mark.parametrize(
    ("version", "flags", "is_a_race", "outcome", "text"),
    [
        ("2026.22.11.0.18_1", ["avx512f"], False, pytest.fail, "the table lists this version"),
        ("2026.22.11.0.18_1", ["avx512f"], True, pytest.xfail, "may be removable"),
        ("2026.22.11.0.18_1", ["avx2"], False, pytest.skip, "may be removable"),
        ("2027.1", ["avx512f"], False, pytest.xfail, "may be removable"),
    ],
)
def test_a_fault_that_does_not_show(monkeypatch, version, flags, is_a_race, outcome, text):
    monkeypatch.setattr(intel_cpu, "driver_version", lambda: version)
    monkeypatch.setattr(intel_cpu, "cpu_flags", lambda: flags)
    intel_cpu.expect_fault("integer_chains", True)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match=text) as caught:
        intel_cpu.expect_fault("integer_chains", False, is_a_race=is_a_race)
    assert caught.type is outcome.Exception
