"""Is a labelled data set causal or anticausal, and what follows for a model trained on it?"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roca import pairs, simulate
    from roca.api.audit_result import AuditResult
    from roca.api.comparison import Comparison
    from roca.api.consensus import Consensus, consensus
    from roca.api.functions import audit, compare, find_label_errors
    from roca.api.label_errors import LabelErrors
    from roca.api.recheck import RecheckPlan, RecheckResult, plan_recheck
    from roca.errors import InputError
    from roca.pairs.direction import infer_direction
    from roca.settings import AuditSettings
    from roca.shift.correction import correct_probabilities

__version__ = "0.3.0"
__all__ = [
    "AuditResult",
    "AuditSettings",
    "Comparison",
    "Consensus",
    "InputError",
    "LabelErrors",
    "RecheckPlan",
    "RecheckResult",
    "audit",
    "compare",
    "consensus",
    "correct_probabilities",
    "find_label_errors",
    "infer_direction",
    "pairs",
    "plan_recheck",
    "simulate",
]

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "AuditResult": "roca.api.audit_result",
    "AuditSettings": "roca.settings",
    "InputError": "roca.errors",
    "Comparison": "roca.api.comparison",
    "LabelErrors": "roca.api.label_errors",
    "Consensus": "roca.api.consensus",
    "consensus": "roca.api.consensus",
    "RecheckPlan": "roca.api.recheck",
    "RecheckResult": "roca.api.recheck",
    "plan_recheck": "roca.api.recheck",
    "audit": "roca.api.functions",
    "find_label_errors": "roca.api.functions",
    "infer_direction": "roca.pairs.direction",
    "compare": "roca.api.functions",
    "correct_probabilities": "roca.shift.correction",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'roca' has no attribute {name!r}")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    return importlib.import_module(f"roca.{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
