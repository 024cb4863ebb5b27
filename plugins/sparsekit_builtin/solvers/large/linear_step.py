"""The linear half of vector approximate message passing, from products alone.

Let a guess miss θ by errors of variance t, and leave the residual e under noise of variance s.
Conjugate gradients on (t·XXᴴ + s·I)·w = e give w = p(XXᴴ)·e for a polynomial p. However early they
stop, guess + Xᴴw/S sees θ without bias if S = tr(Xᴴ·p(XXᴴ)·X)/d. Traces come from a quadrature of
the spectrum of XXᴴ, which has one node, and takes one step, when the rows are orthonormal.
"""

import numpy as np

from sparsekit import toolkit as tk

_NODES = 16  # Of the quadrature.
_MOST_STEPS = 12  # Of conjugate gradients. The nodes must integrate a polynomial of this degree.
_ENOUGH = 0.03  # The share of e that conjugate gradients may leave.
_FLAT = 1e-3  # The spread of the spectrum, over its mean, that counts as none.


class LinearStep:
    """What the data say of each coefficient, given a guess whose errors all have one variance.

    Attributes:
        n_products: How many have been taken.
        trace: That of XXᴴ.
        has_orthonormal_rows: Up to a common factor.
    """

    def __init__(self, X: tk.Matrix, y: tk.Array, rng: np.random.Generator) -> None:
        self._X, self._y, self.n_products = X, y, 0
        self._nodes, self._counts = self._quadrature(rng)
        self.trace = float(self._counts @ self._nodes)
        self.has_orthonormal_rows = len(self._nodes) == 1

    def _quadrature(self, rng: np.random.Generator) -> tuple[tk.Array, tk.Array]:
        """Return eigenvalues of XXᴴ and how many each stands for, by Lanczos from one probe."""
        n, diagonal, links = len(self._y), [], [0.0]
        vector, previous = rng.choice([-1.0, 1.0], n) / n**0.5, np.zeros(n)
        for _ in range(min(_NODES, n)):
            image = self._X.times(self._X.correlate(vector)) - links[-1] * previous
            self.n_products += 2
            diagonal.append(np.vdot(vector, image).real)
            image -= diagonal[-1] * vector
            links.append(tk.energy(image) ** 0.5)
            if links[-1] <= _FLAT * diagonal[0]:
                break
            vector, previous = image / links[-1], vector
        nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(links[1:-1], -1))
        return nodes.clip(0), n * vectors[0] ** 2

    def __call__(
        self, guess: tk.Array, variance: float, noise: float
    ) -> tuple[tk.Array, float, float]:
        """Return θ as seen, the variance of its error, and a better one for the noise."""
        X, nodes, counts, d = self._X, self._nodes, self._counts, len(guess)
        rest = self._y - X.times(guess)
        total, self.n_products = tk.energy(rest), self.n_products + 2
        # The residual holds both errors, which bounds each and sets their joint scale.
        scale = total / (variance * self.trace + noise * len(rest))
        variance, noise = variance * scale, noise * scale
        levels = variance * nodes + noise
        if self.has_orthonormal_rows or not total:
            change, filtered = X.correlate(rest), np.ones(len(nodes))
        else:
            change, filtered, rest = self._conjugate_gradients(rest, variance, noise)
            expected = counts @ (levels * (1 - variance * nodes * filtered) ** 2)
            noise *= tk.energy(rest) / float(expected)
        change *= d / (counts @ (nodes * filtered))
        # The new errors are unrelated to those of the guess, so the change holds both.
        spread = tk.energy(change) / d
        return guess + change, max(spread - variance, tk.UNRESOLVED**0.5 * spread), noise

    def _conjugate_gradients(
        self, miss: tk.Array, variance: float, noise: float
    ) -> tuple[tk.Array, tk.Array, tk.Array]:
        """Return Xᴴw, p at the nodes, and e − t·XXᴴw. The nodes ride along after the n rows."""
        X, n = self._X, len(miss)
        rest = np.concatenate([miss, np.ones(len(self._nodes))])
        w, direction, change = np.zeros_like(rest), rest.copy(), np.zeros(X.shape[1], X.dtype)
        left = first = tk.energy(miss)
        for _ in range(_MOST_STEPS):
            back = X.correlate(direction[:n])
            image = variance * np.concatenate([X.times(back), self._nodes * direction[n:]])
            image += noise * direction
            self.n_products += 2
            step = left / np.vdot(direction[:n], image[:n]).real
            w += step * direction
            change += step * back
            rest -= step * image
            before, left = left, tk.energy(rest[:n])
            if left <= _ENOUGH**2 * first:
                break
            direction = rest + left / before * direction
        return change, w[n:].real, (rest + noise * w)[:n]
