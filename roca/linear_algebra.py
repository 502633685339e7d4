"""Matrix helpers that several checks share."""

import numpy as np

# An exact decomposition of a matrix with more rows and columns than this takes minutes and gigabytes.
_LARGEST_EXACT = 2048

# A direction with less than this share of the leading one's variance is rounding error.
_NEGLIGIBLE = 1e-10


def orthonormal(matrix: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading left singular vectors of the centred matrix, and their squared singular values."""
    if min(matrix.shape) > max(_LARGEST_EXACT, 4 * most):
        return _approximately_orthonormal(matrix, most)
    centred = matrix - matrix.mean(axis=0, dtype=float)
    is_wide = centred.shape[1] > len(centred)
    squares, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    kept = min(most, int((squares > _NEGLIGIBLE * squares[-1]).sum()))
    squares, vectors = squares[::-1][:kept], vectors[:, ::-1][:, :kept]
    basis = vectors if is_wide else centred @ (vectors / np.sqrt(squares))
    return np.ascontiguousarray(basis, np.float32), squares


def _approximately_orthonormal(matrix: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.utils.extmath import randomized_svd

    centred = np.subtract(matrix, matrix.mean(axis=0, dtype=float), dtype=np.float32)
    basis, values, _ = randomized_svd(centred, most, n_iter=2, power_iteration_normalizer="QR", random_state=0)
    squares = np.square(values, dtype=float)
    kept = squares > _NEGLIGIBLE * squares[0]
    return np.ascontiguousarray(basis[:, kept]), squares[kept]


def squared_norms(x: np.ndarray) -> np.ndarray:
    return np.einsum("nd,nd->n", x, x).astype(float)
