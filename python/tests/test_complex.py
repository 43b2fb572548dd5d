"""Complex numbers as elements and in lambdas, against NumPy."""

import numpy as np
import pytest
from conftest import framework

import upsweep as up

Z = np.array([[1 + 2j, -1j, 2], [0, -1 + 1j, 3 - 1j]], np.complex64)


def test_totals_and_moves(home):
    z, on = home.put(Z), home.options
    home.expect(up.reduce(z, "mul", axis=0, init=2, **on), 2 * Z.prod(0))
    home.expect(up.scan(z.T, axis=0, init=1j, **on), Z.T.cumsum(0) + np.complex64(1j))
    home.expect(up.select(z, lambda v: v.imag != 0, **on), Z[Z.imag != 0])
    home.expect(up.gather(z, [1, 5], fill=1, **on), np.stack([Z[1], np.ones_like(Z[1])]))
    home.expect(up.scatter(z, [0, 0], home.put(Z[:1]), op="add", **on), Z[:1] + Z.sum(0))


def test_records_and_wider_totals():
    on = {"device": "check"}
    product, greatest, total = up.reduce((Z[0], Z[0].real, Z[1]), ("mul", "max", "add"), **on)
    assert (product, greatest, total) == (Z[0].prod(), 2, Z[1].sum())
    assert (product.dtype, greatest.dtype) == (np.complex64, np.float32)
    np.testing.assert_array_equal(
        up.scan(Z[0], "mul", dtype=complex, **on), Z[0].astype(complex).cumprod(), strict=True
    )
    np.testing.assert_array_equal(up.sort([2, 1], Z, **on)[1], Z[::-1], strict=True)
    out = np.zeros((3, 2), np.complex64)
    up.copy(Z, out=out.T, **on)
    up.scatter(7, [0], out, **on)
    np.testing.assert_array_equal(out, [[7, 7], *Z.T[1:]])


@pytest.mark.parametrize("first", [np.array([1.0, -2.0]), np.array([1j, 2], np.complex64), [3, 4]])
def test_any_array_may_start_complex_totals(first):
    a, start = np.arange(6).reshape(2, 3) * (0.5 + 0.25j), np.asarray(first)[:, None]
    np.testing.assert_allclose(up.scan(a, axis=1, init=first), a.cumsum(1) + start)
    np.testing.assert_allclose(up.reduce(a.ravel(), offsets=[0, 3, 6], init=first), a.sum(1) + start[:, 0])
    np.testing.assert_allclose(up.linear_recurrence(a + 1, 0 * a, axis=1, init=first), (a + 1).cumprod(1) * start)


def test_a_recurrence_with_complex_gates():
    affine = up.monoid(lambda f, g: (f[0] * g[0], g[0] * f[1] + g[1]), (1, 0))
    gates, inputs = np.exp(1j * np.linspace(0, 3, 200)), np.arange(200) * (1 + 0j)
    state, expected = 1j, []
    for gate, each in zip(gates, inputs, strict=True):
        expected.append(state := gate * state + each)
    np.testing.assert_allclose(up.scan((gates, inputs), affine, init=(1, 1j))[1], expected, rtol=1e-12)


FORMULAS = [
    lambda a, b: a * b - 1j * a + 2,
    lambda a, b: a / b + 1 / b,
    lambda a, b: abs(a) * b.conj() + np.conj(a).imag,
    lambda a, b: up.exp(a) + up.log(b) * up.sqrt(-a),
    lambda a, b: a**2 + a**5 * b**-2 + b**a + a**0.5,
    lambda a, b: up.where(a != b, -a, b.real),
    lambda a, b: up.exp(1j * a.real) * np.angle(b),
    lambda a, b: (a == b) | up.isnan(a) | up.isinf(b) | ~up.isfinite(a),
    lambda a, b: up.cast(a, "complex128") + up.cast(b, "bool"),
]


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("formula", FORMULAS)
def test_arithmetic(formula, dtype):
    a, b = (np.random.default_rng(1).normal(size=(2, 40, 2)) @ [1, 1j]).astype(dtype)
    a[:3], b[0] = (2, -3, 4j), 2
    actual, expected = up.copy(up.map(formula, a, b), device="check"), formula(a, b)
    assert actual.dtype == expected.dtype
    np.testing.assert_allclose(actual, expected, rtol=200 * np.finfo(dtype).eps)


def test_large_magnitudes_do_not_overflow():
    z = np.complex64([3e30 + 4e30j])
    size, one = up.copy(up.map(lambda v: (abs(v), v / v), z), device="check")
    np.testing.assert_allclose([size, one], [[5e30], [1]], rtol=1e-6)


def test_loops_tables_and_scalars():
    def escape_time(c):
        return up.loop(lambda s: (abs(s[0]) <= 2) & (s[1] < 20), lambda s: (s[0] * s[0] + c, s[1] + 1), (0.0, 0))[1]

    points = np.array([0, 1j, 0.5 + 0.5j, 2])
    assert up.copy(up.map(escape_time, points), device="check").tolist() == [escape_time(c) for c in points]

    def turn(i, table, out, factor):
        out[i] = up.cond(i > 0, lambda: table[1, i] * factor, lambda: 1j)

    out = np.zeros(3, np.complex64)
    up.for_each(turn, range(3), Z, out, 2j, device="check")
    np.testing.assert_array_equal(out, [1j, *(2j * Z[1, 1:])])


def test_a_conjugate_view_of_pytorch_is_resolved():
    z = framework("torch").from_numpy(Z)
    np.testing.assert_array_equal(up.copy(z.conj()).numpy(), Z.conj())


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: up.reduce(Z, "max"), TypeError, "only add and mul"),
        (lambda: up.reduce(Z, dtype=np.float32), TypeError, "the result is complex"),
        (lambda: up.copy(Z, out=np.zeros((2, 3))), TypeError, "the result is complex"),
        (lambda: up.scatter(Z, [0, 1], np.zeros((2, 3))), TypeError, "the result is complex"),
        (lambda: up.reduce(Z.real, init=1j), ValueError, "init is complex"),
        (lambda: up.map(lambda v: v < 1, Z), TypeError, "complex64 as a real number"),
        (lambda: up.map(lambda v: up.cast(v, "float32"), Z), TypeError, "imaginary part"),
        (lambda: up.argmax(Z), TypeError, "takes numbers"),
        (lambda: up.histogram(Z.real, 2, (0, 1j)), TypeError, "complex"),
    ],
)
def test_what_has_no_meaning_is_refused(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
