"""Training and diagnosis, on top of evaluation."""

from baselift.suite.diagnosis import diagnose
from baselift.suite.run import train_suite
from baselift.suite.storage import load_model

__all__ = ["diagnose", "load_model", "train_suite"]
