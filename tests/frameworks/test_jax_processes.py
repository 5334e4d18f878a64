"""What `numba_rt.jax` needs a process of its own for."""

import textwrap

import pytest
from framework_support import require

pytestmark = pytest.mark.slow

PRELUDE = """
import dataclasses, math, os, signal, threading

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
import jax, jax.numpy as jnp, numpy as np, numba_rt as rt
from numba_rt.jax import as_op

def op_of(kernel, **options):
    like_x = lambda x, *_: {"out": (x.shape, x.dtype)}
    return as_op(kernel, outputs=like_x, space=lambda x, *_: x.shape, **options)

x = np.arange(8, dtype="f4")
"""


@pytest.fixture
def run(python):
    require("jax")
    return lambda source, **settings: python(PRELUDE + textwrap.dedent(source), **settings)


def test_stored_xla_programs_never_run_another_kernel(run, tmp_path):
    source = """
        hits, path, FACTOR = [], os.environ["EXPORTED"], 2
        jax.monitoring.register_event_listener(lambda name, **_: hits.append("_hits" in name))

        @rt.kernel
        def scale(item, x, out):
            out[item.get_id(0)] = FACTOR * x[item.get_id(0)]

        def traced_anew():
            hits.clear()
            print(np.asarray(jax.jit(lambda x: op_of(scale)(x))(x))[1], any(hits))

        allowed = [jax.export.DisabledSafetyCheck.custom_call("numba_rt_launch")]
        if not os.path.exists(path):
            exported = jax.export.export(jax.jit(op_of(scale)), disabled_checks=allowed)(x)
            open(path, "wb").write(exported.mlir_module_serialized)
            traced_anew()
        else:
            FACTOR = 3
            traced_anew()
            exported = jax.export.export(jax.jit(op_of(scale)), disabled_checks=allowed)(x)
            earlier = dataclasses.replace(exported, mlir_module_serialized=open(path, "rb").read())
            try:
                earlier.call(x).block_until_ready()
            except (jax.errors.JaxRuntimeError, ValueError) as error:
                print("has not compiled" in str(error))
            FACTOR = 2
            traced_anew()
            print(np.asarray(earlier.call(x))[1])
    """
    settings = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "EXPORTED": str(tmp_path / "exported"),
    }
    assert run(source, **settings).stdout == "2.0 False\n"
    assert run(source, **settings).stdout == "3.0 False\nTrue\n2.0 True\n2.0\n"


def test_several_devices_ctrl_c_and_an_exit_with_work_under_way(run):
    source = """
        @rt.kernel
        def product(item, x, w, out):
            out[item.get_id(0)] = x[item.get_id(0)] * w[item.get_id(0)]

        @rt.kernel
        def product_backward(item, x, w, out, d_out, d_x, d_w):
            i = item.get_id(0)
            d_x[i], d_w[i] = d_out[i] * w[i], d_out[i] * x[i]

        op, P = op_of(product, backward=product_backward), jax.P
        with jax.set_mesh(jax.make_mesh((2,), ("d",))):
            parts = jax.device_put(x, P("d"))
            each = jax.shard_map(op, in_specs=(P("d"), P()), out_specs=P("d"))
            assert (np.asarray(each(parts, x[:4])) == x * (x % 4)).all()
            d_w = jax.jit(jax.grad(lambda w: each(parts, w).sum()))(x[:4])
            assert (np.asarray(d_w) == x[:4] + x[4:]).all()
            assert (np.asarray(jax.jit(jax.grad(lambda x: op(x, x).sum()))(parts)) == 2 * x).all()
        try:
            product[8](parts, x, x.copy())
        except rt.ArgumentError as error:
            print("lies on 2 devices" in str(error))

        @rt.kernel
        def slow(item, x, rounds, out):
            for _ in range(rounds):
                out[0] = math.sin(out[0] + x[0])

        # So small a program runs on the calling thread, where Ctrl-C stops its kernel.
        slow_op, one = op_of(slow), jnp.ones(1)
        slow_op(one, 1).block_until_ready()
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            while True:
                try:
                    slow_op(one, 2**60).block_until_ready()
                except Exception:
                    pass
        except KeyboardInterrupt:
            print("interrupted")

        @jax.jit
        def for_minutes(a):
            return jax.lax.fori_loop(0, 10**5, lambda _, x: slow_op(x, 10**5), (a @ a)[0, :1])

        pending = for_minutes(jnp.ones((64, 64)))
        print(pending.is_ready())
    """
    done = run(source, JAX_NUM_CPU_DEVICES="2")
    assert (done.stdout, done.stderr) == ("True\ninterrupted\nFalse\n", "")
