"""Imported by the process that local workers fork from, so that they load what they share only once."""

import importlib
import signal

from roca.runtime.startup import garbage_collection_paused

_MODULES = (
    "distributed",
    "data_catalog.sources.file_delivery",
    "data_catalog.store.publishing",
    "data_catalog.store.staging",
    "matplotlib.figure",
    "matplotlib.backends.backend_svg",
    "scipy.optimize",
    "scipy.stats",
    "sklearn.semi_supervised",
)

# Ctrl-C reaches the whole process group. The command stops its workers, which need not each print a traceback.
signal.signal(signal.SIGINT, signal.SIG_IGN)
with garbage_collection_paused():
    for module in _MODULES:
        importlib.import_module(module)
