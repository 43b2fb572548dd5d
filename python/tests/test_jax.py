"""JAX's transforms."""

import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import HAS_GPU, a_third, framework
from differentiable import CASES, WAITING, arrays_of, inputs, loss_of, numerical_gradients

import upsweep as up

jax = framework("jax")
jnp = jax.numpy
jax.config.update("jax_enable_x64", True)


@pytest.fixture(params=["cpu"] + HAS_GPU * ["gpu"], autouse=True)
def device(request):
    with jax.default_device(jax.devices(request.param)[0]):
        yield


def expect_close(actual, expected):
    for a, b in zip(arrays_of(actual), arrays_of(expected), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", a_third(CASES, 2))
def test_jit_of_grad(name):
    loss = loss_of(CASES[name])
    actual = jax.jit(jax.value_and_grad(loss, (0, 1)))(*inputs())
    expect_close(actual, (loss(*inputs()), tuple(numerical_gradients(loss, inputs()))))


@pytest.mark.parametrize("name", WAITING)
def test_a_length_that_depends_on_the_data_needs_a_capacity_under_jit(name):
    loss = loss_of(WAITING[name])
    expect_close(jax.grad(loss, (0, 1))(*map(jnp.asarray, inputs())), tuple(numerical_gradients(loss, inputs())))
    with pytest.raises(TypeError, match="Fix: pass capacity="):
        jax.jit(loss)(*inputs())


@pytest.mark.parametrize("name", ["selective scan", "attention", "scatter that adds", "select with a capacity"])
def test_vmap_of_grad(name):
    gradient, (x, y) = jax.grad(loss_of(CASES[name]), (0, 1)), map(jnp.asarray, inputs())
    expected = tuple(map(np.stack, zip(gradient(x, y), gradient(y / 2, y), strict=True)))
    expect_close(jax.jit(jax.vmap(gradient, (0, None)))(jnp.stack([x, y / 2]), y), expected)


def test_grad_of_vmap_and_of_grad():
    def twice(scan):
        return jax.jit(jax.jacrev(jax.grad(lambda x: jnp.sin(jax.vmap(scan)(x)).sum())))(inputs()[0])

    expect_close(twice(lambda v: up.scan(v, "mul")), twice(jnp.cumprod))


def test_out_may_be_concrete_beside_traced_values():
    x, indices = jnp.arange(5.0), jnp.array([0, 1, 1, 2, 7])

    def sums(values):
        return up.scatter(values, indices, jnp.zeros(3), op="add")

    def squares(values):
        return (sums(values) ** 2).sum()

    assert jax.grad(squares)(x).tolist() == [0, 6, 6, 6, 0]
    assert jax.vmap(sums)(jnp.stack([x, 2 * x])).tolist() == [[0, 3, 3], [0, 6, 6]]


def test_explain_gives_no_uninitialised_array():
    x, found = jnp.arange(5.0), []
    up.explain(lambda: found.append(jax.grad(lambda v: up.gather(v, [1, 1]).sum())(x)))
    up.explain(lambda: found.append(up.scatter(x, jnp.arange(5), jnp.full(5, 7.0))))
    assert [each.tolist() for each in found] == [[0, 2, 0, 0, 0], [7] * 5]


def test_complex_cotangents_are_those_of_jax():
    x, y = inputs()
    z = jnp.asarray(x + 1j * y)
    ours, theirs = (jax.vjp(f, z)[1](z * z) for f in (lambda z: up.scan(z, "mul", axis=1), lambda z: z.cumprod(1)))
    expect_close(ours, theirs)


def test_eval_shape_runs_nothing():
    huge = jax.ShapeDtypeStruct((1 << 20, 1 << 16), jnp.bfloat16)
    values, places = jax.eval_shape(lambda x: up.top_k(up.map(abs, x), 5, axis=1), huge)
    assert (values.shape, values.dtype, places.dtype) == ((1 << 20, 5), jnp.bfloat16, jnp.int64)


def test_a_call_stays_inside_the_program():
    def body(state, row):
        return up.scan(row, init=state)[-1], up.reduce(row)

    run = jax.jit(lambda x: jax.lax.scan(body, 0.0, x))
    text = run.lower(inputs()[0]).as_text()
    assert "upsweep_call" in text
    assert "callback" not in text
    expect_close(run(inputs()[0]), (inputs()[0].sum(), inputs()[0].sum(1)))


@pytest.mark.parametrize(
    "name", ["attention", "scatter that combines", "reduce_by_key with a length", "histogram", "scan_states"]
)
def test_without_x64(name):
    loss = loss_of(CASES[name])
    expected = numerical_gradients(loss, inputs())
    with jax.enable_x64(False):
        actual = jax.jit(jax.grad(loss, (0, 1)))(*inputs())
        assert actual[0].dtype == np.float32
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_without_x64_numpy_and_python_keep_their_types():
    def weighted(x):
        return up.reduce(up.map(lambda v, time: v * (time - 1.7e9), x, 1.7e9 + np.arange(3.0)))

    with jax.enable_x64(False):
        x = jnp.array([1.0, 2, 3])
        assert (jax.jit(weighted)(x), jax.grad(weighted)(x).tolist()) == (8, [0, 1, 2])
        assert (
            jax.jit(lambda x, k: up.copy(up.map(lambda v, k: v * k, x, k)))(x.astype("bfloat16"), 2.0).dtype
            == "bfloat16"
        )


def test_mistakes_are_reported():
    x = jnp.asarray(inputs()[0])
    with pytest.raises(TypeError, match="forward-mode"):
        jax.jvp(up.scan, (x,), (x,))
    with pytest.raises(ValueError, match="axis"):
        jax.jit(lambda v: up.scan(v, axis=2))(x)
    with pytest.raises(Exception, match="Fix: "):
        jax.jit(lambda v: up.gather(v, [3], bounds="raise"))(x).block_until_ready()
    with pytest.raises(TypeError, match="given a device"):
        jax.jit(lambda v: up.scan(v, device="check"))(x)
    assert jax.grad(lambda v: v[0, up.argmax(v[0])])(x).sum() == 1


def test_sharded_arrays_go_through_shard_map():
    script = """if True:
        import jax, numpy as np, upsweep as up
        mesh, rows = jax.make_mesh((2,), ("rows",)), jax.P("rows")
        scan = jax.shard_map(lambda x: up.scan(x, "mul", axis=1), mesh=mesh, in_specs=rows, out_specs=rows)
        x = jax.device_put(np.float32([[2, 3], [4, 5]]), jax.NamedSharding(mesh, rows))
        with jax.set_mesh(mesh):
            assert scan(x).tolist() == [[2, 6], [4, 20]]
            assert jax.jit(jax.grad(lambda x: scan(x).sum()))(x).tolist() == [[4, 2], [6, 4]]
    """
    subprocess.run(
        [sys.executable, "-c", script],
        check=True,
        env=os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"},
    )
