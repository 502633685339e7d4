"""The paper's causal discovery baselines, from their own libraries.

They run in a process of their own, because only a main thread can be interrupted by a timer. That process is this
module run as a program: it reads a matrix from its standard input, and prints the answers as JSON.
"""

import contextlib
import io
import json
import signal
import subprocess
import sys
from collections.abc import Callable

import numpy as np
import pandas as pd

# What each baseline is given: some of them would run for hours on a whole set.
MAX_ROWS = 2000
MAX_SECONDS = 20
# The paper's other baselines, which have no installable Python package.
NOT_INSTALLABLE = ("ICD", "RAI", "CCDr")
_NAMES = ("PC", "GES", "FCI", "LiNGAM", "GIES", "SAM")

# Once time is up the timer fires again at this interval, in case a bare `except` eats the interruption.
_TIMER_REPEAT_SECONDS = 0.5
# causal-learn's mark for the head of an edge.
_ARROWHEAD = 1
# SAM gives each edge a probability.
_SAM_EDGE_THRESHOLD = 0.5

# From data (rows, variables) to edges (variables, variables), in which [i, j] is true for an edge i → j.
Discover = Callable[[np.ndarray], np.ndarray]


class _BaselineTimeout(BaseException):
    """Stops a baseline at its time limit. Not an Exception, which a library might catch."""


def run_baselines(x: pd.DataFrame, y: np.ndarray, seconds: float = MAX_SECONDS) -> dict[str, str]:
    """Get each baseline's answer: causal, anticausal, unknown, or not_run where its library does not import."""
    matrix_file = io.BytesIO()
    np.save(matrix_file, _standardised_sample(x, y))
    # -P keeps the working folder off the import path.
    command = [sys.executable, "-P", "-m", __name__, str(seconds)]
    finished = subprocess.run(command, input=matrix_file.getvalue(), capture_output=True, check=True)
    last_line = finished.stdout.splitlines()[-1]
    return dict(json.loads(last_line))


def _standardised_sample(x: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Sample the rows into a matrix (rows, variables) with the label last, and no gaps or constant columns."""
    table = x.reset_index(drop=True).assign(label=pd.Series(y).astype(str))
    sample = table.sample(min(MAX_ROWS, len(y)), random_state=0)
    numbers = sample.apply(_as_numbers).astype(float)
    varies = numbers.std() > 0
    numbers = numbers.fillna(numbers.median()).loc[:, varies]
    standardised = (numbers - numbers.mean()) / numbers.std()
    return standardised.to_numpy()


def _as_numbers(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.astype("category").cat.codes


def read_graph(edges: np.ndarray) -> str:
    """Read a direction off a graph as the paper does: any directed edge out of the label means anticausal.

    `edges` is boolean, (variables, variables), with the label last. An edge that goes both ways is undirected.
    """
    from_label = edges[-1, :]
    to_label = edges[:, -1]
    if (from_label & ~to_label).any():
        return "anticausal"
    if (to_label & ~from_label).any():
        return "causal"
    return "unknown"


def _directed_edges(marks: np.ndarray) -> np.ndarray:
    """Turn causal-learn's matrix of end marks into edges.

    It marks i → j with a tail (-1) at [i, j], or a circle (2) in FCI, and a head (1) at [j, i].
    """
    return (marks.T == _ARROWHEAD) & (marks != _ARROWHEAD)


def _load(name: str) -> Discover:
    """Import a baseline's library, so that the import does not count against its time."""
    if name == "GIES":
        return _load_gies()
    if name == "SAM":
        return _load_sam()
    return _load_causal_learn()[name]


def _load_gies() -> Discover:
    import gies

    def by_gies(data: np.ndarray) -> np.ndarray:
        # One environment, in which nothing was intervened on.
        adjacency, _score = gies.fit_bic([data], [[]])
        return adjacency != 0

    return by_gies


def _load_sam() -> Discover:
    import networkx
    from cdt.causality.graph import SAM

    def by_sam(data: np.ndarray) -> np.ndarray:
        graph = SAM(njobs=1, verbose=False).predict(pd.DataFrame(data))
        return networkx.to_numpy_array(graph) > _SAM_EDGE_THRESHOLD

    return by_sam


def _load_causal_learn() -> dict[str, Discover]:
    from causallearn.search.ConstraintBased import FCI, PC
    from causallearn.search.FCMBased import lingam
    from causallearn.search.ScoreBased import GES

    def by_pc(data: np.ndarray) -> np.ndarray:
        found = PC.pc(data, show_progress=False)
        return _directed_edges(found.G.graph)

    def by_ges(data: np.ndarray) -> np.ndarray:
        found = GES.ges(data)
        return _directed_edges(found["G"].graph)

    def by_fci(data: np.ndarray) -> np.ndarray:
        found, _edge_list = FCI.fci(data, show_progress=False)
        return _directed_edges(found.graph)

    def by_lingam(data: np.ndarray) -> np.ndarray:
        model = lingam.ICALiNGAM(random_state=0)
        model.fit(data)
        # LiNGAM puts the weight of i → j at [j, i].
        return np.asarray(model.adjacency_matrix_.T != 0)

    return {"PC": by_pc, "GES": by_ges, "FCI": by_fci, "LiNGAM": by_lingam}


def _answer(name: str, data: np.ndarray, seconds: float) -> str:
    """Run one baseline. If it runs out of time or fails numerically, its answer is unknown."""
    try:
        discover = _load(name)
    except ImportError:
        return "not_run"
    with contextlib.suppress(_BaselineTimeout, ValueError, ArithmeticError):
        try:
            # Processor time, so that a busy machine does not cut a run short.
            signal.setitimer(signal.ITIMER_PROF, seconds, _TIMER_REPEAT_SECONDS)
            return read_graph(discover(data))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    return "unknown"


def _interrupt(*_: object) -> None:
    raise _BaselineTimeout


def _main() -> None:
    signal.signal(signal.SIGPROF, _interrupt)
    seconds = float(sys.argv[1])
    data = np.load(io.BytesIO(sys.stdin.buffer.read()))
    answers = {name: _answer(name, data, seconds) for name in _NAMES}
    # The libraries print too, so the answers get the last line to themselves.
    print("\n" + json.dumps(answers))


if __name__ == "__main__":
    _main()
