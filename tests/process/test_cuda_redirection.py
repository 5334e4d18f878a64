"""`numba_rt.cuda.install()` and `python -m numba_rt cuda`."""

import json
import os
import subprocess
import sys
import textwrap


def test_install_redirects_every_spelling(python):
    python(
        """
        import importlib, sys
        import numba, numpy as np, pytest
        from numba_rt import cuda as ours

        assert "numba.cuda" not in sys.modules and not hasattr(numba, "cuda")

        class Rival:  # as the package numba-cuda puts one there
            def find_spec(name, path=None, target=None):
                assert not name.startswith("numba.cuda")

        sys.meta_path.insert(0, Rival)
        ours.install()
        finders = list(sys.meta_path)
        ours.install()
        assert sys.meta_path == finders

        import numba.cuda.cudadrv.devicearray
        from numba import cuda
        from numba.cuda import to_device
        assert cuda is numba.cuda is ours and to_device is ours.to_device
        for name in '''
            api args compiler cudadrv.devices cudadrv.driver cudadrv.error cudadrv.runtime
            dispatcher errors extending kernels.reduction kernels.transpose random testing types
        '''.split():
            module = importlib.import_module(f"numba.cuda.{name}")
            assert module is sys.modules[module.__spec__.name]
            assert module.__name__ == f"numba_rt.cuda.{name}"
        with pytest.raises(ModuleNotFoundError, match="numba_rt.cuda stands in"):
            import numba.cuda.cudadrv.drvapi

        @numba.vectorize(["f8(f8)"], target="cuda")
        def halve(x):
            return x / 2

        @numba.guvectorize(["(f8[:], f8[:])"], "(n)->()", target="cuda")
        def last(x, out):
            out[0] = x[-1]

        assert last(halve(to_device(np.eye(2)))).copy_to_host().tolist() == [0, 0.5]
        theirs = numba.__path__[0] + "/cuda"
        assert not [m for m in sys.modules.values() if theirs in str(vars(m).get("__file__"))]
        """,
        NUMBA_RT_DEVICE="host",
    )


def test_install_says_when_it_is_too_late(python):
    source = "import numba.cuda, numba_rt.cuda; numba_rt.cuda.install()"
    assert "install() comes too late" in python(source, check=False).stderr


def test_the_command_is_python_and_its_children_inherit_it(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("MINE = True")
    (tmp_path / "a script.py").write_text(
        textwrap.dedent(
            """
            import json, multiprocessing, sitecustomize, subprocess, sys

            def implementation():
                import numba.cuda.cudadrv.driver
                return numba.cuda.implementation

            if __name__ == "__main__":
                seen = [sys.argv, sys.path, sys.flags.optimize, sys._xoptions, sitecustomize.MINE]
                print(json.dumps([*seen, "numba" in sys.modules]))
                if "Installer" in str(sys.meta_path):
                    with multiprocessing.get_context("spawn").Pool(1) as pool:
                        print(pool.apply(implementation), flush=True)
                    child = "from numba import cuda; print(cuda.implementation)"
                    subprocess.run([sys.executable, "-c", child], cwd="/")
                sys.exit(3)
            """
        )
    )
    path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.getenv("PYTHONPATH")]))

    def run(*words):
        command = [sys.executable, "-X", "utf8", *words, "a script.py", "-h", "--", "two words"]
        settings = os.environ | {"PYTHONPATH": path}
        return subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)

    plain, ours = run("-B"), run("-Bm", "numba_rt", "cuda")
    assert json.loads(plain.stdout)[0] == ["a script.py", "-h", "--", "two words"]
    assert ours.stdout == plain.stdout + "numba_rt\n" * 2, ours.stderr
    assert ours.returncode == plain.returncode == 3
