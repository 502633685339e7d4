"""Matrix helpers that several checks share."""

import numpy as np

# An exact decomposition of a matrix with more rows and columns than this takes minutes and gigabytes.
_LARGEST_EXACT = 2048

# An approximate one saves time only if the matrix's shorter side is this many times the number of vectors wanted.
_MIN_SIDE_PER_VECTOR = 4

# A direction with less than this share of the leading one's variance is rounding error.
_NEGLIGIBLE = 1e-10
_NEGLIGIBLE_IN_FLOAT32 = 1e-6

# A matrix wider than this slows every test, so `compact` reduces it to its leading components.
_MAX_COLUMNS = 256
_COMPACT_COLUMNS = 96


def orthonormal(matrix: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading left singular vectors of the centred matrix, and their squared singular values.

    From a matrix of (rows, columns), it gives a float32 basis of (rows, kept) and squares of (kept,), largest first.
    `kept` is `most`, or the matrix's rank if that is lower.
    """
    if min(matrix.shape) > max(_LARGEST_EXACT, _MIN_SIDE_PER_VECTOR * most):
        return _approximate_basis(matrix, most)
    return _exact_basis(matrix, most)


def leading_components(x: np.ndarray, max_components: int) -> np.ndarray:
    """The leading principal components, scaled to a mean variance of 1: (rows, components)."""
    basis, squares = orthonormal(x, max_components)
    if len(squares) == 0:
        return basis
    return basis * np.sqrt(len(x) * squares / squares.mean())


def compact(x: np.ndarray) -> np.ndarray:
    """The matrix itself, or its leading components if it is very wide."""
    if x.shape[1] <= _MAX_COLUMNS:
        return x
    return leading_components(x, _COMPACT_COLUMNS).astype(np.float32)


def principal_axes(x: np.ndarray, most: int) -> np.ndarray:
    """The axes that take any row to its leading components, roughly: (columns, components)."""
    _, _, axes = _randomised_svd(x, min(most, len(x)), normaliser="none")
    return axes.T


def leading_directions(matrix: np.ndarray, most: int) -> np.ndarray:
    """The basis of `orthonormal` for a tall matrix, in float32 throughout.

    That takes half the time, and loses the directions that are a thousand times shorter than the first.
    """
    # Imported late, because the code for GPUs must load without SciPy.
    from scipy.linalg import eigh

    centred = matrix - matrix.mean(axis=0, dtype=float).astype(np.float32)
    columns = centred.shape[1]
    wanted = (max(0, columns - most), columns - 1)
    squares, vectors = eigh(centred.T @ centred, subset_by_index=wanted)
    kept = squares > _NEGLIGIBLE_IN_FLOAT32 * squares[-1]
    return centred @ (vectors[:, kept] / np.sqrt(squares[kept]))[:, ::-1]


def _exact_basis(matrix: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Find the basis from the eigenvectors of the smaller Gram matrix, which is quicker than an SVD."""
    centred = matrix - matrix.mean(axis=0, dtype=float)
    rows, columns = centred.shape
    is_wide = columns > rows
    eigenvalues, eigenvectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    # eigh puts the largest last.
    rank = int((eigenvalues > _NEGLIGIBLE * eigenvalues[-1]).sum())
    kept = min(most, rank)
    squares = eigenvalues[::-1][:kept]
    leading = eigenvectors[:, ::-1][:, :kept]
    # Those of a tall matrix are its right singular vectors, which it maps to the left ones.
    basis = leading if is_wide else centred @ (leading / np.sqrt(squares))
    return np.ascontiguousarray(basis, np.float32), squares


def _approximate_basis(matrix: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    basis, singular_values, _ = _randomised_svd(matrix, most, normaliser="QR")
    squares = np.square(singular_values, dtype=float)
    kept = squares > _NEGLIGIBLE * squares[0]
    return np.ascontiguousarray(basis[:, kept]), squares[kept]


def _randomised_svd(matrix: np.ndarray, most: int, normaliser: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Decompose the centred matrix, with a fixed seed. The normaliser "QR" is slower, and keeps the weak directions."""
    # It is imported late, because it is slow to load and seldom needed.
    from sklearn.utils.extmath import randomized_svd

    centred = np.subtract(matrix, matrix.mean(axis=0, dtype=float), dtype=np.float32)
    return randomized_svd(centred, most, n_iter=2, power_iteration_normalizer=normaliser, random_state=0)


def squared_norms(x: np.ndarray) -> np.ndarray:
    """The squared length of each row, as float64: (rows,) from (rows, width)."""
    return np.einsum("nd,nd->n", x, x).astype(float)
