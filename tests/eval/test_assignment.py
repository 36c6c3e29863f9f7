import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from vos.eval.assignment import assign_dense, assign_sparse


@pytest.mark.parametrize("most", [4, 12])
def test_the_shortcuts_agree_with_scipy_even_on_ties(most):
    random = np.random.default_rng(0)
    for _ in range(200):
        matrix = random.integers(3, size=random.integers(1, most + 1, 2)).astype(float)
        rows, columns = np.nonzero(np.ones_like(matrix))
        expected = np.zeros(matrix.shape, bool)
        expected[linear_sum_assignment(-matrix)] = True
        assert (assign_dense(rows, columns, matrix.ravel(), matrix.shape) == (expected & (matrix > 0)).ravel()).all()
        chosen = assign_sparse(rows, columns, matrix.ravel()).reshape(matrix.shape)
        assert matrix[chosen].sum() == matrix[expected].sum() and max(chosen.sum(0).max(), chosen.sum(1).max()) <= 1
