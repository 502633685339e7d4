"""The calibrated test: the real labels against labellings drawn without regard to P(X)."""
