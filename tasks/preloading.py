"""Imported by the process that local workers fork from, so that they load what they share only once."""

import signal

from roca.executor import load_modules

# Ctrl-C reaches the whole process group. The command stops its workers, which need not each print a traceback.
signal.signal(signal.SIGINT, signal.SIG_IGN)
load_modules("distributed", "data_catalog.store.publishing", "data_catalog.store.staging", "scipy.optimize", "cyclopts")
