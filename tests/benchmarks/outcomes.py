"""Yes/no and count outcomes beside abess, L0Learn, skglm, celer and scikit-learn.

Usage: python outcomes.py rates|speed|shapes|lasso|false|intervals [TRIALS], or
       python outcomes.py reviews|genes|pools DATA_FOLDER
"""

import sys
import warnings
from functools import partial
from pathlib import Path

from harness import clock, race, report  # isort: skip

import numpy as np
from scipy import sparse

import sparsekit as sk
from outcome_data import drawn, planted_outcome

warnings.simplefilter("ignore")

HARD = [
    ("binomial", 150, 500, 10, 3, 0),
    ("binomial", 250, 500, 20, 6, 0),
    ("binomial", 200, 500, 10, 3, 0.7),
    ("poisson", 130, 400, 10, 0.45, 0.4),
]


def by_sparsekit(X, y, family, k, solver="auto", intercept=False):
    return sk.solve(sk.Problem(X, y, k=k, family=family, intercept=intercept), solver).support


def by_abess(X, y, family, k, intercept=False, **options):
    import abess

    model = abess.LogisticRegression if family == "binomial" else abess.PoissonRegression
    return np.flatnonzero(model(support_size=k, fit_intercept=intercept, **options).fit(X, y).coef_)


def l0learn_path(X, y, k, **options):
    import fastsparsegams

    X = X if sparse.issparse(X) else np.asfortranarray(X)
    return fastsparsegams.fit(X, 2.0 * y - 1, loss="Logistic", max_support_size=k + 5, **options)


def by_l0learn(X, y, k, **options):
    """Of the supports on its paths, each cut to its k largest entries, the least deviance."""
    paths = l0learn_path(X, y, k, intercept=False, **options).coeffs
    coefs = [abs(coef) for path in paths for coef in path.toarray().T]
    cut = {tuple(np.sort(np.argsort(-c)[:k])) for c in coefs if np.count_nonzero(c) >= k}
    supports = [np.array(each) for each in cut] or [np.flatnonzero(coefs[-1])]
    return min(supports, key=lambda support: deviance(X, y, support, ridge=0.1))


def deviance(X, y, support, ridge=1e-6):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=1 / ridge, fit_intercept=False, solver="newton-cholesky")
    eta = model.fit(X[:, support], y).decision_function(X[:, support])
    return 2 * (np.logaddexp(0, eta) - y * eta).sum() + ridge * (model.coef_**2).sum()


def rates(trials=100, first=0):
    """The share of exact supports with k given, and the seconds of one fit."""
    swaps = {"penalty": "L0L2", "algorithm": "CDPSI", "num_gamma": 3, "gamma_max": 0.1}
    for family, n, d, k, effect, rho in HARD[int(first) :]:
        methods = {
            name: lambda *data, name=name: by_sparsekit(*data, name) for name in ("auto", "omp")
        }
        methods["abess"] = by_abess
        methods["abess, ridge"] = lambda *data: by_abess(*data, alpha=0.001)
        if family == "binomial":
            methods["L0Learn"] = lambda X, y, _, k: by_l0learn(X, y, k, gamma_min=1e-3, **swaps)
        totals = {name: np.zeros(2) for name in methods}
        for seed in range(1000, 1000 + int(trials)):
            X, y, theta = planted_outcome(family, n, d, k, effect, rho, seed=seed)
            for name, method in methods.items():
                started, found = clock(), method(X, y, family, k)
                totals[name] += np.array_equal(found, np.flatnonzero(theta)), clock() - started
        cells = (
            f"{name} {a:.2f} ({b:.2g} s)"
            for name, t in totals.items()
            for a, b in [t / int(trials)]
        )
        print(family, n, d, k, effect, rho, *cells, sep="  ", flush=True)


def speed(trials=3):
    for seed in range(int(trials)):
        X, y, _ = planted_outcome("binomial", 1000, 5000, 20, 1.0, 0.5 * (seed % 2), seed=seed)
        columns = np.asfortranarray(X)
        times, found = race(
            {
                "sparsekit": lambda X=X, y=y: by_sparsekit(X, y, "binomial", 20),
                "abess": lambda X=columns, y=y: by_abess(X, y, "binomial", 20),
                "L0Learn": lambda X=columns, y=y: by_l0learn(X, y, 20),
            },
            seconds=3,
        )
        fits = ", ".join(f"{deviance(X, y, support):.1f}" for support in found.values())
        copying = race({"X": X.copy}, rounds=3)[0]["X"]
        fits += f"; one copy of X takes {copying * 1e3:.3g} ms"
        report(f"logistic 1000 x 5000, k = 20, seed {seed}", times, note=f"deviances {fits}")


def shapes():
    """`auto` beside abess on other shapes, with an intercept: the median of five problems each."""
    for family, *shape in [
        ("binomial", 250, 50, 5, 1.2, 0.3),
        ("binomial", 500, 1200, 8, 1.2, 0),
        ("binomial", 900, 3000, 14, 1.0, 0.4),
        ("binomial", 4000, 250, 12, 0.5, 0.5),
        ("binomial", 12_000, 400, 25, 0.3, 0.3),
        ("poisson", 600, 1500, 9, 0.3, 0.3),
    ]:
        runs, same = [], 0
        for seed in range(5):
            X, y, _ = planted_outcome(family, *shape, seed=seed)
            ours = partial(by_sparsekit, X, y, family, shape[2], intercept=True)
            theirs = partial(by_abess, np.asfortranarray(X), y, family, shape[2], True)
            times, found = race({"sparsekit": ours, "abess": theirs}, seconds=0.3)
            runs.append(times)
            same += np.array_equal(*found.values())
        medians = {name: np.median([each[name] for each in runs]) for name in times}
        report(f"{family} {shape}", medians, note=f"{same} of 5 supports are the same")


def lasso():
    import celer
    import skglm

    X, y, _ = planted_outcome("binomial", 1000, 5000, 20, 1.0, 0.5, seed=0)
    X /= np.linalg.norm(X, axis=0) / len(X) ** 0.5
    columns = np.asfortranarray(X)
    for fraction in (0.5, 0.2, 0.05):
        penalty = fraction * abs((y - 0.5) @ X).max()

        def ours(fraction=fraction):
            problem = sk.Problem(X, y, family="binomial", intercept=False)
            return sk.solve(problem, f"lasso:penalty={fraction}", refit=False).coef

        peers = {
            "skglm": skglm.SparseLogisticRegression(
                penalty / len(y), tol=1e-6, fit_intercept=False
            ),
            "celer": celer.LogisticRegression(C=1 / penalty, tol=1e-6),
        }
        runs = {name: lambda m=m: m.fit(columns, y).coef_.ravel() for name, m in peers.items()}
        times, found = race({"sparsekit": ours, **runs}, seconds=3)
        values = [
            (np.logaddexp(0, X @ c) - y * (X @ c)).sum() + penalty * abs(c).sum()
            for c in found.values()
        ]
        gaps = ", ".join(f"{each / min(values) - 1:.0e}" for each in values)
        size = np.count_nonzero(found["sparsekit"])
        report(f"l1 logistic at {fraction}, {size} columns", times, note=f"excess {gaps}")


def false(trials=100):
    """False and true columns a run with k unknown. Half of the null columns are 1% indicators."""
    cases = {
        "rare yes/no (5%)": ("binomial", 1000, 1.0, -4.2),
        "counts": ("poisson", 500, 0.4, 0),
        "counts, variance μ + μ²": ("gamma", 500, 0.4, 1),
        "counts, variance 5μ": ("clustered", 500, 0.4, 1),
        "counts, 30% extra zeros": ("zeros", 500, 0.4, 1),
    }
    for name, (kind, n, effect, offset) in cases.items():
        family, totals = "binomial" if kind == "binomial" else "poisson", np.zeros((2, 2))
        for seed in range(int(trials)):
            rng = np.random.default_rng(seed)
            X = np.hstack(
                [
                    rng.standard_normal((n, 104)),
                    rng.permuted(np.eye(100)[np.arange(n) % 100], axis=0),
                ]
            )
            y = drawn(kind, X[:, :4] @ (effect * np.array([1, -1, 1, -1])) + offset, rng)
            found = (
                by_sparsekit(X, y, family, None, intercept=True),
                by_abess(X, y, family, range(12), True),
            )
            totals += [[(each >= 4).sum(), (each < 4).sum()] for each in found]
        print(
            name,
            "sparsekit and abess, false and true:",
            (totals / int(trials)).tolist(),
            flush=True,
        )


def intervals(trials=20, strength=1, *families):
    """The share of true, non-zero coefficients within their interval."""
    effects = {"gaussian": 0.35, "binomial": 0.9, "poisson": 0.3}
    for family in families or effects:
        covered, started, effect = [], clock(), effects[family]
        for seed in range(int(trials)):
            X, y, theta = planted_outcome(
                family, 200, 100, 5, effect * float(strength), 0.5, seed=seed
            )
            low, high = sk.uncertainty(sk.Problem(X, y, family=family), effort=0.3).intervals.T
            covered += ((low <= theta) & (theta <= high))[theta != 0].tolist()
        print(
            family, f"{np.mean(covered):.3f}, {(clock() - started) / int(trials):.1f} s", flush=True
        )


def reviews(folder):
    """Trained on folds 0 to 7 with 0/1 features, and scored on the other two."""
    import skglm

    data = np.load(Path(folder) / "movie_reviews/movie_reviews.npz")
    X = sparse.csc_matrix(
        (np.ones(len(data["data"])), data["indices"], data["indptr"]), data["shape"]
    )
    is_training, y = data["fold"] < 8, data["y"]
    A, b, new = X[is_training], y[is_training], X[~is_training]

    def show(name, started, coef, intercept):
        seconds, right = clock() - started, (new @ coef + intercept > 0) == y[~is_training]
        print(
            f"{name}: {right.mean():.1%}, {np.count_nonzero(coef)} words, {seconds:.2f} s",
            flush=True,
        )

    for normalize in (True, False):
        started = clock()
        fit = sk.solve(
            sk.Problem(A, b, k=100, family="binomial", intercept=True, normalize=normalize)
        )
        show(f"sparsekit, normalize={normalize}", started, fit.coef, fit.intercept)
    started, path = clock(), l0learn_path(A, b, 95)
    show("L0Learn", started, path.coeffs[0][:, -1].toarray().ravel(), path.intercepts[0][-1])
    for penalty in (0.0125, 0.0105, 0.01):
        started, model = clock(), skglm.SparseLogisticRegression(penalty).fit(A, b)
        show("l1 logistic", started, model.coef_.ravel(), model.intercept_)


def genes(folder, repeats=3):
    """Stratified five-fold accuracy and genes, with all tuning inside each fold."""
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from sparsekit.sklearn import SparseClassifier

    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=int(repeats), random_state=0)
    for name in ("golub", "alon"):
        data = np.load(Path(folder) / f"microarrays/{name}.npz")
        for model in (
            SparseClassifier(),
            LogisticRegressionCV(
                l1_ratios=[1], solver="liblinear", scoring="neg_log_loss", random_state=0
            ),
        ):
            pipeline = make_pipeline(StandardScaler(), model)
            runs = cross_validate(
                pipeline, data["X"], data["y"], cv=folds, scoring="accuracy", return_estimator=True
            )
            size = np.mean([np.count_nonzero(each[-1].coef_) for each in runs["estimator"]])
            print(
                name,
                type(model).__name__,
                f"{runs['test_score'].mean():.3f}, {size:.1f} genes",
                flush=True,
            )


def pools(folder, trials=100):
    """Four carriers, in the trials where no other four samples give the same pools."""
    from itertools import combinations

    X, rng = np.load(Path(folder) / "pbest/pbest.npz")["X"], np.random.default_rng(0)
    exact, determined = np.zeros(2), 0
    for _ in range(int(trials)):
        carriers = np.sort(rng.choice(X.shape[1], 4, replace=False))
        y = X[:, carriers].any(axis=1)
        cleared = X[~y].any(axis=0)
        sets = (each for k in (3, 4) for each in combinations(np.flatnonzero(~cleared), k))
        if sum((X[:, each].any(axis=1) == y).all() for each in sets) == 1:
            determined += 1
            found = (sk.solve(sk.Problem(X, y, k=k, amplitudes="nonnegative")) for k in (4, None))
            exact += [np.array_equal(each.support, carriers) for each in found]
    print(f"{determined} determined; exact with k given and unknown: {exact}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
