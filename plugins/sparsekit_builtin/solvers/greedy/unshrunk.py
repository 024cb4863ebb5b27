"""What the variants of OMP that rank least-squares coefficients share."""

import sparsekit as sk

_UNEVEN = 3  # The ratio of column norms up to which a shared unit helps more than it harms.


class Unshrunk(sk.Solver):
    """A method that exploits `normalize=False` only when the columns are of similar size.

    Nothing shrinks a least-squares coefficient, so otherwise the largest are those of the
    faintest columns, which only amplify the noise.
    """

    def assume(self, problem: sk.Problem) -> sk.Problem:
        if problem.normalize:
            return problem
        norms = problem.column_norms
        is_faint = (norms > 0) & (norms < norms.max() / _UNEVEN)
        return problem.replace(normalize=True) if is_faint.any() else problem
