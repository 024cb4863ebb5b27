"""Every form of X, and every view of it, against the dense array that it stands for."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from scipy import fft, sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import sparsekit as sk
from operators import Counted, convolution, n_wrong, partial_transform, plant, random_sparse, ricker
from sparsekit.core.matrix import base, forms
from sparsekit.core.matrix.rows import Projection, RealRows, Weighting

RNG = np.random.default_rng(0)


@pytest.fixture
def all_large(monkeypatch):
    """Keep even a small X in its own form, and take the routes for a large one."""
    monkeypatch.setattr(base, "SMALL", 0)
    monkeypatch.setattr(forms, "SMALL", 0)


def circular(length, kernel):
    spectrum = fft.fft(np.roll(np.pad(kernel, (0, length - len(kernel))), -3))
    return Counted(
        (length, length),
        lambda coef: fft.ifft(spectrum * fft.fft(coef)),
        lambda vector: fft.ifft(spectrum.conj() * fft.fft(vector)),
        complex,
    )


GENOTYPES = RNG.integers(3, size=(60, 90), dtype=np.int8)
HELD = {
    "int8": (GENOTYPES, "Compact"),
    "by column": (np.asfortranarray(RNG.standard_normal((60, 90)), np.float32), "Compact"),
    "complex64": ((GENOTYPES + 1j * GENOTYPES[::-1]).astype(np.complex64), "Compact"),
    "sparse": (random_sparse(60, 90, 0.1, RNG), "Sparse"),
    "complex sparse": (sparse.csr_array(GENOTYPES + 1j * GENOTYPES[::-1]), "Sparse"),
    "dask": (da.from_array(GENOTYPES, (35, 50)), "Distributed"),
    "operator": (partial_transform(60, 90, RNG, fourier=True), "Operator"),
    "convolution": (convolution(90, RNG.standard_normal(9)), "Convolution"),
    "varying blur": (
        aslinearoperator(
            sparse.diags_array(RNG.normal(size=(3, 90)), offsets=[-9, 0, 1], shape=(90, 90))
        ),
        "Sparse",
    ),
    "circular": (circular(90, RNG.standard_normal(18).view(complex)), "Convolution"),
}


@pytest.mark.parametrize("name", HELD)
def test_forms_and_views_do_what_the_array_does(all_large, name):
    X, form = HELD[name]
    matrix = forms.checked_matrix(X).matrix
    assert type(matrix).__name__ == form
    A = np.asarray(X @ np.eye(X.shape[1]))
    weights, picks = RNG.integers(3, size=len(A)) * 1.0, np.array([0, 1, 40, 41, 44, 89])
    views = [(matrix, A)]
    for rows in Weighting(weights), Projection(np.ones((np.count_nonzero(weights), 1), A.dtype)):
        views.append((views[-1][0].transformed(rows), rows(views[-1][1])))
    views.append((matrix.transformed(RealRows(len(A))), np.r_[A.real, A.imag]))
    for level, (view, dense) in enumerate(views):
        coef, vectors = RNG.standard_normal((90, 2)), RNG.standard_normal((len(dense), 2))
        gram = dense.conj().T @ dense
        pairs = [
            (view.times(coef), dense @ coef),
            (view.correlate(vectors), dense.conj().T @ vectors),
            (view.columns(picks), dense[:, picks]),
            (view.combine(picks, coef[picks, 0]), dense[:, picks] @ coef[picks, 0]),
            (view.gram(picks), gram[np.ix_(picks, picks)]),
            (view.gram(picks[2:5]), gram[np.ix_(picks[2:5], picks[2:5])]),
        ]
        if form != "Operator":  # Its norms are estimates.
            pairs.append((view.norms, np.linalg.norm(dense, axis=0)))
        if view.is_local and level != 2:  # These leave out what covariates take.
            pairs.append((view.neighbours(picks).toarray(), gram[picks]))
        for found, expected in pairs:
            np.testing.assert_allclose(found, expected, atol=1e-9)


def in_every_form(X, folder):
    np.save(folder / "X.npy", X)
    yield X.astype(np.float32)
    yield np.load(folder / "X.npy", mmap_mode="r")
    yield sparse.csr_matrix(X)
    yield aslinearoperator(X)


SOLVERS = sk.default_registry().solvers


@pytest.mark.parametrize("name", [n for n in SOLVERS if SOLVERS.create(n).capabilities.any_matrix])
@pytest.mark.parametrize("k", [3, None])
def test_the_routes_for_a_large_matrix_give_the_dense_answer(name, k, tmp_path, request):
    compare_forms(name, k, tmp_path, lambda: request.getfixturevalue("all_large"))


@pytest.mark.parametrize("name", SOLVERS)
def test_a_small_matrix_gives_the_dense_answer_in_every_form(name, tmp_path):
    compare_forms(name, 3, tmp_path, lambda: None)


def compare_forms(name, k, folder, then):
    rng, solver = np.random.default_rng(1), SOLVERS.create(name)
    X = rng.integers(-2, 3, size=(70, 90)) * 1.0
    L = 12 if solver.capabilities.snapshots and name not in ("auto", "lasso") else 1
    y = (
        X[:, [5, 30, 71]] @ rng.choice([1, 1.5, 2], (3, L))
        + X[:, :1]
        + 0.01 * rng.normal(size=(70, L))
    )
    known = {"k": k, "intercept": True, "keep": [0], "weights": rng.uniform(0.5, 2, 70)}
    if solver.objection(sk.Problem(X, y, **known)):
        known["amplitudes"] = (1, 1.5, 2)
    dense = sk.solve(sk.Problem(X, y + 3, **known), name)
    then()
    for held in in_every_form(X, folder):
        result = sk.solve(sk.Problem(held, y + 3, **known), name)
        np.testing.assert_allclose(result.coef, dense.coef, atol=1e-8)
        np.testing.assert_allclose(result.intercept, dense.intercept, atol=1e-8)


def test_somp_takes_snapshots_by_products(all_large):
    X = partial_transform(60, 200, RNG, fourier=True)
    coef = np.zeros((200, 5))
    coef[[4, 90, 150]] = RNG.standard_normal((3, 5))
    result = sk.solve(sk.Problem(X, X @ coef), "somp")
    np.testing.assert_allclose(result.coef, coef, atol=1e-9)


@pytest.mark.parametrize("kind", ["float32", "int8", "memmap", "sparse"])
def test_a_large_matrix_is_shared_and_never_widened(kind, tmp_path):
    X = RNG.integers(3, size=(1000, 6000), dtype=np.int8)
    if kind == "sparse":
        X = random_sparse(5000, 50_000, 0.01, RNG)
    elif kind == "memmap":
        np.save(tmp_path / "X.npy", X * 1.0)
        X = np.load(tmp_path / "X.npy", mmap_mode="r")
    else:
        X = X.astype(kind)
    y, support, _ = plant(X, 8, 0.1, RNG)
    sk.solve(sk.Problem(X[:200, :100], y[:200]))  # Kernels load outside the measurement.
    tracemalloc.start()
    problem = sk.Problem(X, y + 1, intercept=True)
    result = sk.solve(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.support.tolist() == support.tolist()
    if kind == "sparse":
        assert np.shares_memory(problem.X.data, X.data)
        assert peak < 3 * 12 * X.nnz
    else:
        assert np.shares_memory(problem.X, X)
        assert peak < 0.75 * 8 * X.size


def test_a_dask_array_on_a_cluster():
    from distributed import Client

    with Client(processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None):
        X = da.random.default_rng(0).standard_normal((500, 4400), chunks=(250, 2200)).persist()
        y = (X[:, [7, 3000]] @ np.array([1.0, -2.0])).compute() + 0.1 * RNG.standard_normal(500)
        problem = sk.Problem(X, y, k=2)
        assert problem.X is X
        assert sk.solve(problem).support.tolist() == [7, 3000]


def test_unequal_column_norms_of_an_operator_are_estimated():
    inner, scales = partial_transform(1024, 4096, RNG), 10 ** RNG.uniform(-3, 3, 4096)
    X = Counted(inner.shape, lambda v: inner @ (scales * v), lambda u: scales * inner.rmatvec(u))
    y, support, coef = plant(inner, 100, 0.01, RNG)
    problem = sk.Problem(X, y)
    np.testing.assert_allclose(problem.column_norms, scales / 2, rtol=0.35)
    result = sk.solve(problem)
    assert n_wrong(result.support, support) <= 1
    np.testing.assert_allclose(result.coef * scales, coef, atol=0.15)


def test_twins_are_named_in_a_large_sparse_matrix():
    X = random_sparse(2000, 3000, 0.01, RNG)
    X = sparse.hstack([X, -2 * X[:, :1000]], "csc")
    result = sk.solve(sk.Problem(X, X[:, [10, 2000]] @ [1.0, 1.0]))
    assert (result.support.tolist(), dict(result.twins)) == ([10, 2000], {10: [3010]})


A = RNG.standard_normal((20, 30))
C = A + 1j * A[::-1]


@pytest.mark.parametrize(
    ("X", "words"),
    [
        (LinearOperator(A.shape, A.dot, lambda u: 2 * A.T @ u), "not the adjoint"),
        (LinearOperator(A.shape, C.dot, C.T.dot), "not the adjoint"),
        (LinearOperator(A.shape, lambda v: A @ v + 1, A.T.dot), "not the adjoint"),
        (LinearOperator(A.shape, A.dot), "has no rmatvec"),
        (LinearOperator(A.shape, lambda v: A @ v * np.nan, A.T.dot), r"X.matvec returned nan"),
        (LinearOperator(A.shape, A.dot, lambda u: u), "X.rmatvec failed"),
        (np.where(A[3, 4] == A, np.inf, A).astype(np.float32), r"X\[3, 4\] is inf"),
        (da.from_array(np.where(A[3, 4] == A, np.nan, A)), r"X\[3, 4\] is nan"),
        (da.from_array(A)[da.from_array(A[:, 0]) > -9], "compute_chunk_sizes"),
    ],
)
def test_a_faulty_matrix_is_refused_with_the_cause(all_large, X, words):
    with pytest.raises(sk.InvalidProblem, match=words):
        sk.Problem(X, np.ones(20))


def test_a_solver_that_needs_a_dense_copy_names_those_that_do_not():
    X = convolution(100_000, ricker(2))
    with pytest.raises(sk.IncompatibleSolver, match=r"75 GiB.*Solvers that can:.*auto.*omp.*somp"):
        sk.solve(sk.Problem(X, np.ones(100_000)), "rls")


@pytest.mark.parametrize(
    "name", ["partial-transform", "partial-transform:transform=fourier", "convolution"]
)
def test_fast_designs_have_entries_of_mean_square_one(name):
    X = pickle.loads(pickle.dumps(sk.default_registry().designs.create(name).sample(30, 64, RNG)))
    assert np.mean(abs(X @ np.eye(64)) ** 2) == pytest.approx(1)


@pytest.mark.parametrize(("design", "n"), [("partial-transform", 30_000), ("convolution", 100_000)])
def test_a_sweep_beyond_the_limit_of_dense_arrays(design, n):
    sizes = {"features": 100_000, "measurements": n, "sparsity": 200, "noise": 0.1}
    runs = sk.compare("auto", design=design, signal="uniform", trials=1, jobs=0, **sizes)
    assert runs.to_pandas()["exact_rate"].mean() == 1


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("order", "CF")
def test_a_long_x_is_copied_and_checked_like_any_other(dtype, order):
    X = np.random.default_rng(0).standard_normal((301, 259)).astype(dtype, order=order)
    problem, expected = sk.Problem(X, X[:, 0]), X.astype(float)
    X[7, 11] = np.nan
    np.testing.assert_array_equal(problem.X, expected)
    np.testing.assert_allclose(problem.column_norms, np.linalg.norm(expected, axis=0), 1e-14)
    with pytest.raises(sk.InvalidProblem, match=r"X\[7, 11\] is nan"):
        sk.Problem(X, X[:, 0])
