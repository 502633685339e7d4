"""Data sets whose direction is known by construction, and the paper's three kinds of label error."""

from roca.simulate.families import anticausal, causal, syn_anticausal, syn_causal
from roca.simulate.label_errors import add_label_errors

__all__ = ["add_label_errors", "anticausal", "causal", "syn_anticausal", "syn_causal"]
