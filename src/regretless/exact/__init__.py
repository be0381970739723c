"""Exact answers about the experts game and its learners."""
