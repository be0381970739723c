"""Distributions over a whole action set, with p(v) ∝ exp(-rate x costs · v)."""
