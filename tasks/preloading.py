"""Imported by the process that local workers fork from, so that they load what they share only once."""

from roca.running import load_modules

load_modules("distributed", "data_catalog.publishing", "data_catalog.staging", "scipy.optimize", "cyclopts")
