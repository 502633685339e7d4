"""The paper's causal discovery baselines, from their own libraries.

They run in a process of their own, because only a main thread can be interrupted by a timer.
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

ROWS, SECONDS = 2000, 20
NOT_RUN = ("ICD", "RAI", "CCDr")
# Each gives a matrix in which [i, j] is true for an edge i → j.
Discover = Callable[[np.ndarray], np.ndarray]


class _OutOfTime(BaseException):
    """Not an Exception, which a library might catch."""


def run_baselines(x: pd.DataFrame, y: np.ndarray, seconds: float = SECONDS) -> dict[str, str]:
    """Each baseline's answer: causal, anticausal, unknown, or not_run where its library does not import."""
    table = x.reset_index(drop=True).assign(label=pd.Series(y).astype(str)).sample(min(ROWS, len(y)), random_state=0)
    codes = table.apply(lambda c: c if pd.api.types.is_numeric_dtype(c) else c.astype("category").cat.codes).astype(
        float
    )
    codes = codes.fillna(codes.median()).loc[:, codes.std() > 0]
    stream = io.BytesIO()
    np.save(stream, ((codes - codes.mean()) / codes.std()).to_numpy())
    command = [sys.executable, "-P", "-m", __name__, str(seconds)]
    finished = subprocess.run(command, input=stream.getvalue(), capture_output=True, check=True)
    return dict(json.loads(finished.stdout.splitlines()[-1]))


def read_graph(edges: np.ndarray) -> str:
    """As the paper reads it, with the label last: any edge out of the label means anticausal."""
    out, into = edges[-1] & ~edges[:, -1], edges[:, -1] & ~edges[-1]
    return "anticausal" if out.any() else "causal" if into.any() else "unknown"


def _arrows(marks: np.ndarray) -> np.ndarray:
    """causal-learn marks i → j with a tail (-1) at [i, j], or a circle (2) in FCI, and a head (1) at [j, i]."""
    return (marks.T == 1) & (marks != 1)


def _load(name: str) -> Discover:
    if name == "GIES":
        import gies

        return lambda data: gies.fit_bic([data], [[]])[0] != 0
    if name == "SAM":
        import networkx
        from cdt.causality.graph import SAM

        return lambda data: networkx.to_numpy_array(SAM(njobs=1, verbose=False).predict(pd.DataFrame(data))) > 0.5
    from causallearn.search.ConstraintBased import FCI, PC
    from causallearn.search.FCMBased import lingam
    from causallearn.search.ScoreBased import GES

    def by_lingam(data: np.ndarray) -> np.ndarray:
        model = lingam.ICALiNGAM(random_state=0)
        model.fit(data)
        return np.asarray(model.adjacency_matrix_.T != 0)

    return {
        "PC": lambda data: _arrows(PC.pc(data, show_progress=False).G.graph),
        "GES": lambda data: _arrows(GES.ges(data)["G"].graph),
        "FCI": lambda data: _arrows(FCI.fci(data, show_progress=False)[0].graph),
        "LiNGAM": by_lingam,
    }[name]


def _answer(name: str, data: np.ndarray, seconds: float) -> str:
    try:
        discover = _load(name)
    except ImportError:
        return "not_run"
    # Processor time, so that a busy machine does not cut a run short. It repeats, in case a bare `except` eats it.
    with contextlib.suppress(_OutOfTime, ValueError, ArithmeticError):
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds, 0.5)
            return read_graph(discover(data))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    return "unknown"


def _interrupt(*_: object) -> None:
    raise _OutOfTime


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, _interrupt)
    matrix = np.load(io.BytesIO(sys.stdin.buffer.read()))
    names = ("PC", "GES", "FCI", "LiNGAM", "GIES", "SAM")
    print("\n" + json.dumps({name: _answer(name, matrix, float(sys.argv[1])) for name in names}))
