"""Cause-effect models for pairs of variables (Schölkopf, Janzing, Peters and Zhang)."""

from roca.pairs.adapting import adapt
from roca.pairs.additive_noise import AdditiveNoiseModel, fit_additive_noise, fit_shared_function
from roca.pairs.deconvolution import estimate_new_noise, invert_matrix, invert_model
from roca.pairs.direction import PairDirection, infer_direction
from roca.pairs.distribution import Distribution
from roca.pairs.localising import Localisation, localise_change
from roca.pairs.post_nonlinear import PostNonlinearModel, fit_post_nonlinear
from roca.pairs.predictors import Predictor
from roca.pairs.scenarios import Adaptation

__all__ = [
    "Adaptation",
    "AdditiveNoiseModel",
    "Distribution",
    "Localisation",
    "PairDirection",
    "PostNonlinearModel",
    "Predictor",
    "adapt",
    "estimate_new_noise",
    "fit_additive_noise",
    "fit_post_nonlinear",
    "fit_shared_function",
    "infer_direction",
    "invert_matrix",
    "invert_model",
    "localise_change",
]
