"""Maximum-weight assignments among N listed pairs. SciPy is imported late: it takes longer to load than most solves."""

from functools import cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from vos.eval.overlap import Floats, Ints

_SMALL = 6
"""Up to this many rows and columns, every assignment is tried."""


@cache
def _permutations(size: int) -> Ints:
    return np.array(list(permutations(range(size))))


def assign_dense(rows: Ints, columns: Ints, weights: Floats, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """(N,) whether each pair is chosen; none of weight 0 is. Ties fall as in TrackEval, which uses the same solver."""
    if max(shape) <= _SMALL:
        options = (_permutations(max(shape))[:, rows] == columns) & (weights > 0)
        totals = options @ weights
        best = options[totals > totals.max() - 1e-9]
        if (best == best[0]).all():
            return best[0]

    from scipy.optimize import linear_sum_assignment

    matrix, chosen = np.zeros(shape), np.zeros(shape, bool)
    matrix[rows, columns] = weights
    chosen[linear_sum_assignment(-matrix)] = True
    return chosen[rows, columns] & (weights > 0)


def assign_sparse(rows: Ints, columns: Ints, weights: Floats) -> NDArray[np.bool_]:
    """The same without a full matrix, for thousands of rows and columns."""
    order = np.lexsort((-weights, rows))
    chosen = np.zeros(len(rows), bool)
    chosen[order[np.diff(rows[order], prepend=-1) > 0]] = True
    chosen &= weights > 0
    if np.bincount(columns[chosen]).max(initial=0) <= 1:  # Every row can have its best column.
        return chosen
    if max(shape := (rows.max() + 1, columns.max() + 1)) <= _SMALL:
        return assign_dense(rows, columns, weights, shape)

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # Each row also gets a column of its own, which stands for no match. The solver takes a weight of 0 as no pair.
    own = np.arange(shape[0])
    places = np.r_[rows, own].astype(np.int32), np.r_[columns, shape[1] + own].astype(np.int32)
    matrix = coo_array((1 + np.r_[weights, np.zeros(len(own))], places)).tocsr()
    return (min_weight_full_bipartite_matching(matrix, maximize=True)[1][rows] == columns) & (weights > 0)
