"""Each example checks its own result."""

import runpy
import shutil
from pathlib import Path

import pytest

EXAMPLES = sorted(Path(__file__).parents[2].glob("examples/*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
@pytest.mark.slow
def test_example(example, device, monkeypatch, capsys, tmp_path):
    if example.stem == "foreign_spirv" and (device.name == "host" or not shutil.which("spirv-as")):
        pytest.skip("it needs a SYCL device and spirv-as")
    monkeypatch.setenv("NUMBA_RT_DEVICE", device.name)
    monkeypatch.setattr("sys.argv", [example])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    assert f" on {device}" in capsys.readouterr().out
