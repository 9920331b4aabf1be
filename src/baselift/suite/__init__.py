"""Training and diagnosis, on top of evaluation."""
