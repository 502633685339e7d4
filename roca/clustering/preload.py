"""Importing this loads the fused kernel's machine code, so that workers which fork afterwards need not each do so."""

import numpy as np

from roca.clustering.fused import fused_step
from roca.runtime.startup import garbage_collection_paused

with garbage_collection_paused():
    fused_step(np.zeros((2, 2), np.float32), np.ones((2, 2), np.uint8), np.zeros((2, 2, 2)), np.zeros(2, np.float32))
