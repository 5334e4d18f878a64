"""Each example checks its own result."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted(Path(__file__).parents[1].glob("examples/*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example(example, device, monkeypatch, capsys):
    monkeypatch.setenv("NUMBA_RT_DEVICE", device.name)
    runpy.run_path(str(example), run_name="__main__")
    assert f" on {device}" in capsys.readouterr().out
