import math
import tracemalloc

import numpy as np
import pytest
import sympy as sp
from scipy import linalg, optimize, sparse, special

from course_lib.autodiff import grad, hvp, jacobian, rules, stop_gradient, value_and_grad
from course_lib.problems import Network, classification, from_numpy, from_residuals

SYMBOLS = sp.symbols("a b c", real=True)


def random_formula(rng, depth):
    if depth == 0:
        return SYMBOLS[rng.integers(3)] * int(rng.integers(1, 3))
    u, v = random_formula(rng, depth - 1), random_formula(rng, rng.integers(depth))
    return [
        lambda: u + v,
        lambda: u * v,
        lambda: u / (2 + sp.cos(v)),
        lambda: sp.sin(u) - v,
        lambda: sp.exp(sp.tanh(u)) * v,
        lambda: sp.log(1 + u**2) + sp.atan(v),
        lambda: (1 + u**2) ** sp.sin(v),
    ][rng.integers(7)]()


@pytest.mark.parametrize("seed", range(20))
def test_random_formulas_agree_with_sympy_to_rounding(seed):
    rng = np.random.default_rng(seed)
    formula, x, v = random_formula(rng, 3), rng.normal(size=3), rng.normal(size=3)
    f = sp.lambdify([SYMBOLS], formula, "numpy")
    slopes = [formula.diff(symbol) for symbol in SYMBOLS]
    exact = sp.lambdify([SYMBOLS], [slopes, [slopes[0].diff(symbol) for symbol in SYMBOLS]])(x)
    H = jacobian(grad(f))(x)
    np.testing.assert_allclose([grad(f)(x), H[0]], exact, rtol=1e-10, atol=1e-12)
    np.testing.assert_allclose(hvp(f)(x, v), H @ v, rtol=1e-10, atol=1e-12)


def test_rosenbrock_agrees_with_scipy():
    def f(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    x, v = np.random.default_rng(0).normal(size=(2, 20_000))
    np.testing.assert_allclose(grad(f)(x), optimize.rosen_der(x), atol=1e-9)
    np.testing.assert_allclose(hvp(f)(x, v), optimize.rosen_hess_prod(x, v), atol=1e-9)


def test_a_network_agrees_with_back_propagation_by_hand():
    rng, network = np.random.default_rng(0), Network(30, 50, 4)
    X, labels, theta = rng.normal(size=(400, 30)), rng.integers(4, size=400), network.initial()

    def loss(theta):
        W1, b1, W2, b2 = np.split(theta, [1500, 1550, 1750])
        logits = np.maximum(X @ W1.reshape(30, 50) + b1, 0) @ W2.reshape(50, 4) + b2
        return np.mean(np.logaddexp.reduce(logits, axis=1) - logits[np.arange(400), labels])

    expected = classification(network, X, labels).grad(theta.astype(float))
    np.testing.assert_allclose(grad(loss)(theta), expected, atol=1e-6)
    assert X.flags.writeable


def test_float32_stays_float32_all_the_way_back(monkeypatch):
    def f(x):
        E = x.reshape(4, 3)[np.array([[0, 1, 1], [3, 0, 2]])]
        E = (E - E.mean(-1, keepdims=True)) / np.sqrt(E.var(-1, keepdims=True) + 1e-5)
        scores = np.where(np.tri(3, dtype=bool), E @ E.mT / 3**0.5, -1e9)
        p = np.exp(scores - scores.max(-1, keepdims=True))
        return np.mean(np.maximum(p @ E, 0) ** 3 + 2**E) + np.linalg.norm(x) + x.prod()

    seen, scatter = set(), rules.add_parts

    def spy(g, parts, like):
        seen.update(
            stop_gradient(share).dtype for share in [g, *(p.g for p in parts)] if share is not None
        )
        return scatter(g, parts, like)

    monkeypatch.setattr("course_lib.autodiff.derivatives.add_parts", spy)
    x = np.random.default_rng(0).normal(size=12).astype(np.float32)
    seen.update(result.dtype for result in (*value_and_grad(f)(x), hvp(f)(x, np.ones(12))))
    assert seen == {np.dtype(np.float32)}


def test_arguments_numbers_and_matrices():
    assert grad(lambda x, a, *, b: a * x**b)(2, 5, b=3) == 60
    assert grad(grad(grad(np.sin)))(0.5) == pytest.approx(-math.cos(0.5))
    assert grad(np.trace)([[1, 2], [3, 4]]).tolist() == [[1, 0], [0, 1]]
    assert grad(special.gammaln)(1.0) == pytest.approx(-np.euler_gamma)
    assert grad(lambda x: x * stop_gradient(x))(3.0) == 3
    assert grad(lambda x: 0 if x[0] < 0 else x[0])([-1, 2]).tolist() == [0, 0]


def test_an_inner_derivative_is_not_confused_with_an_outer_one():
    assert grad(lambda x: x * grad(lambda y: x + y)(1.0))(1.0) == 1
    assert grad(lambda x: grad(lambda y: x * y * y)(x))(3.0) == 12
    assert grad(lambda x: jacobian(lambda y: y ** np.arange(4))(x).sum())(2.0) == 14


@pytest.mark.parametrize(
    ("f", "gradient", "curvature"),
    [
        (lambda x: np.linalg.norm(x) ** 2, 0, 2),
        (lambda x: np.sum(np.abs(x) ** 2), 0, 2),
        (lambda x: np.linalg.norm(x) + abs(x).sum(), 0, 0),
        (lambda x: np.maximum(x, x).sum(), 1, 0),
        (lambda x: x.max(), 0.5, 0),
        (lambda x: x.prod(), 0, 1),
        (lambda x: np.sum(x[:, None] ** np.arange(4)), 1, 2),
        (lambda x: np.sum(0.0 ** (x + 2)), 0, 0),
        (lambda x: np.logaddexp(0, x + 1000).sum(), 1, 0),
    ],
)
def test_awkward_points(f, gradient, curvature):
    assert grad(f)(np.zeros(2)).tolist() == [gradient] * 2
    assert hvp(f)(np.zeros(2), np.ones(2)).tolist() == [curvature] * 2


def test_a_long_loop_does_not_overflow_the_stack():
    def f(x):
        for _ in range(10_000):
            x = x * 1.0001
        return x

    assert grad(f)(1.0) == pytest.approx(1.0001**10_000)


def test_filling_an_array_in_a_loop_takes_linear_memory():
    def f(x):
        path = np.zeros_like(x, shape=2000)
        for k in range(1, 2000):
            path[k] = path[k - 1] + x
        return path[-1]

    tracemalloc.start()
    slope, (_, peak) = grad(f)(1.0), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert slope == 1999
    assert peak < 2000 * 2000 * 8 / 3


def assign(x, index, dtype=float):
    out = np.zeros(int(x[2]), dtype)
    out[index] = x[index]
    return out.sum()


def add_in_place(x):
    out = np.zeros(3)
    out += x
    return out.sum()


def change_large_constant(x):
    data = np.ones((5000, 3))
    y = data @ x
    data *= 2
    return y.sum()


@pytest.mark.parametrize(
    ("f", "named"),
    [
        (lambda x: float(x[0]), r"float\(\)"),
        (lambda x: math.exp(x[0]), "math function"),
        (lambda x: np.float64(x[0]), "float"),
        (lambda x: np.asarray(x, dtype=float).sum(), "np.asarray"),
        (lambda x: np.array([x[0], x[1]], dtype=float).sum(), "np.array"),
        (lambda x: np.array([x[0], x[1]]).astype(float).sum(), "float"),
        (lambda x: assign(x, 0), "assignment into a plain array"),
        (lambda x: assign(x, slice(2)), "assignment into a plain array"),
        (add_in_place, "in-place add"),
        (change_large_constant, "in place"),
        (lambda x: np.fft.fft(x).sum(), "numpy.fft.fft"),
        (lambda x: np.linalg.eigvalsh(np.diag(x))[0], "eigvalsh"),
        (lambda x: np.linalg.norm(np.diag(x), 2), "norm"),
        (lambda x: special.j0(x).sum(), "j0"),
        (lambda x: special.logsumexp(x), "logsumexp"),
        (lambda x: linalg.expm(np.diag(x)).sum(), "expm"),
        (lambda x: np.linalg.det(np.array([[x[0], 1], [1, x[1]]])), "det"),
        (lambda x: np.exp([x[0], 1.0]).sum(), "exp.*np.stack"),
        (lambda x: np.add.at(np.zeros(3), [0, 1, 2], x), "add.at"),
        (lambda x: np.sum(x, where=x > 1), "sum.*where"),
        (lambda x: np.exp(x, where=x > 1), "exp.*where"),
        (lambda x: abs(x * 1j).sum(), "complex"),
        (lambda x: (x * np.ma.array([1, 2, 3], mask=[0, 1, 0])).sum(), "MaskedArray"),
        (lambda x: (sparse.csr_matrix(np.eye(3)) * x).sum(), "sparse.*@"),
        (lambda x: (sparse.csr_array(np.eye(3)) * x).sum(), "sparse"),
        (lambda x: (x * sparse.csr_array(np.eye(3))).sum(), "sparse.*@"),
        (lambda x: np.dot(sparse.eye_array(3), x).sum(), "sparse.*@"),
        (lambda x: assign(x, 0, int), "array of integers"),
        (lambda x: assign(x, slice(2), int), "assignment into a plain array"),
        (lambda x: np.zeros(3, np.uint8).fill(x[0]), "array of integers"),
        (lambda x: np.asarray(x).fill(0), "np.asarray"),
        (lambda x: (np.asarray(x[1:]), x.fill(0)), "np.asarray"),
        (lambda x: None, "return"),
    ],
)
@pytest.mark.filterwarnings("ignore:Calling expm:DeprecationWarning")
def test_what_cannot_be_followed_is_refused_by_name(f, named):
    with pytest.raises(TypeError, match=named):
        grad(f)([1.0, 2.0, 3.0])


def test_a_value_kept_from_an_earlier_call_is_refused():
    kept = []

    def f(x):
        kept.append(x * x)
        return kept[0] * x

    assert grad(f)(2.0) == 12
    assert float(kept[0]) == 4
    with pytest.raises(TypeError, match="earlier call"):
        grad(f)(2.0)


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="one number.*jacobian"):
        grad(np.sin)([1, 2])
    with pytest.raises(ValueError, match="shape of x"):
        hvp(np.sum)([1, 2], [1])


def test_the_callers_arrays_are_left_alone():
    def f(x):
        x[0] = 5
        return x.sum()

    x = np.ones(2)
    gradient = grad(f)(x)
    gradient += 1
    assert (x.tolist(), gradient.tolist()) == ([1, 1], [1, 2])


T = np.arange(6.0)
MASKED = np.array([1, np.nan, 3, 4, np.nan, 6])


def distances(p):
    P = np.stack([p[0] * T, p[1] * T**2], axis=1)
    return np.sqrt(((P[:, None] - P) ** 2).sum(-1))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "model",
    [
        lambda p: np.exp(-((T / p[0]) ** p[1])),
        lambda p: 1 / (1 + (p[0] / T) ** p[1]),
        lambda p: np.sqrt(p[0] * T) + p[1],
        lambda p: np.sqrt(np.outer(T, [1, 2]) @ p),
        lambda p: np.exp(p[1] * np.log(T / p[0])),
        lambda p: np.sqrt(np.maximum(T - p[0], 0)) * p[1],
        lambda p: np.where(p[0] < T, np.log(T - p[0]), p[1]),
        lambda p: np.where(np.isnan(MASKED), 0, (p[0] * T ** p[1] - MASKED) ** 2),
        lambda p: 1 / (1 + np.exp(p[1] * (T**5 - p[0]))),
        distances,
    ],
)
def test_a_singular_entry_that_is_constant_or_unused_does_not_spoil_a_derivative(model):
    def differences(f):
        return np.stack([(f(p + h) - f(p - h)) / 2e-6 for h in 1e-6 * np.eye(2)], axis=-1)

    def total(p):
        return model(p).sum()

    p, close = np.array([2.5, 0.8]), {"rtol": 1e-6, "atol": 1e-7}
    np.testing.assert_allclose(jacobian(model)(p), differences(model), **close)
    np.testing.assert_allclose(grad(total)(p), differences(total), **close)
    np.testing.assert_allclose(jacobian(grad(total))(p), differences(grad(total)), **close)
    np.testing.assert_allclose(grad(total)(np.float32(p)), differences(total), rtol=1e-4)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_distances_from_a_gram_matrix_have_their_gradient():
    def total(X):
        squares = np.sum(X * X, axis=1)
        return np.sum(np.sqrt(np.maximum(squares[:, None] + squares - 2 * X @ X.T, 0)))

    for X in np.random.default_rng(0).normal(size=(40, 6, 2)):
        arrows = X[:, None] - X
        lengths = np.linalg.norm(arrows, axis=2, keepdims=True) + np.eye(6)[:, :, None]
        np.testing.assert_allclose(grad(total)(X), 2 * (arrows / lengths).sum(axis=1), atol=1e-6)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (lambda x: x**2 * np.sqrt(x), 0),
        (lambda x: x * np.sqrt(-x) + 3 * x, 3),
        (lambda x: np.sqrt(x**4), 0),
        (lambda x: np.sqrt(x) ** 2, np.nan),
        (lambda x: np.sqrt(-x) * np.sqrt(-x), np.nan),
        (lambda x: np.sqrt(x) ** 2 / 1e6 + x + np.sqrt(0 * x), np.nan),
        (lambda x: np.cos(x**0.5), np.nan),
        (lambda x: np.cbrt(x**3), np.nan),
        (lambda x: np.exp(np.log(x)), np.nan),
        (lambda x: np.arccos(1 - x) ** 2, np.nan),
        (lambda x: np.log(np.exp(x - 740)) + np.sqrt(0 * x), np.nan),
        (np.sqrt, np.inf),
    ],
)
def test_zero_times_infinity_is_zero_only_where_that_is_the_limit(f, slope):
    np.testing.assert_equal(grad(f)(0.0), slope)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.float16, np.float32])
@pytest.mark.parametrize("function", [np.power, np.arctan2, np.divide, np.logaddexp, np.hypot])
def test_a_constant_of_a_small_type_counts_as_its_value(function, dtype):
    for slopes in (jacobian(function), jacobian(lambda x, c: function(c, x))):
        c = np.array([100, 7, 1], dtype)
        np.testing.assert_allclose(slopes(1.1, c), slopes(1.1, c.astype(float)), rtol=1e-14)


def test_a_column_minus_a_flat_array_is_refused_unless_all_pairs_are_asked_for():
    for slip in (lambda p: p * T - T[:, None], lambda p: T - T.reshape(6, 1) @ p[None]):
        for problem in (from_residuals(slip), from_numpy(lambda p, r=slip: np.mean(r(p) ** 2))):
            with pytest.raises(ValueError, match="every prediction with every target"):
                problem.grad([1.0])
    for pairs in (lambda x: x[:, None] - T, lambda x: x[None, :] - T[:, None]):
        assert grad(lambda x, d=pairs: d(x).sum())(T).tolist() == [6] * 6


@pytest.mark.parametrize(
    "kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_matrix]
)
def test_a_sparse_constant_acts_as_the_dense_one(kind):
    def f(x, A):
        W = x.reshape(3, 2)
        return np.sin(A @ W).sum() + np.sin(W.T @ A.T).sum() + (A @ x[:3]) @ (x[3:] @ A.T) ** 2

    A, x = np.array([[1, 0, 2], [0, 0, 0], [0, -3, 0], [4, 0, 1]]), T / 5
    for derivative in (grad(f), jacobian(grad(f))):
        np.testing.assert_allclose(derivative(x, kind(A)), derivative(x, A), atol=1e-10)


def test_a_sparse_product_takes_memory_for_its_non_zeros():
    A, x = sparse.eye_array(200_000, format="csr") * 2, np.ones(200_000)
    tracemalloc.start()
    product = hvp(lambda x: np.sum((A @ x) ** 2))(x, x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (product == 8).all() and peak < 20 * x.nbytes and A.data.flags.writeable


def test_lists_and_dicts_of_arrays_come_back_in_their_layout():
    def f(p, scale=1):
        (W, b), c = p["layer"], p["c"]
        return scale * c * np.sum(W**2) + np.sum(b**3)

    W, b = np.arange(6.0).reshape(2, 3), np.array([1.0, 2.0])
    p = {"layer": (W, b), "c": 2}
    value, gradient = value_and_grad(f)(p, 3)
    assert value == 339 and type(gradient["layer"]) is tuple
    np.testing.assert_equal(gradient, {"layer": (12 * W, 3 * b**2), "c": 165})
    v = {"c": 1, "layer": [0 * W, b]}
    np.testing.assert_equal(hvp(f)(p, v), {"layer": (2 * W, 6 * b**2), "c": 0})
    J = jacobian(lambda p: p[1] @ p[0])([W, b])
    np.testing.assert_equal(J, [jacobian(lambda W: b @ W)(W), W.T])
    assert grad(lambda c: grad(f)({**p, "c": c})["layer"][0].sum())(5.0) == 30
    assert grad(lambda p: p[0] @ p[1])([np.float32(b), np.float32(b)])[0].dtype == np.float32
    with pytest.raises(ValueError, match="v must be a dict"):
        hvp(f)(p, [W, b])
