"""Learners for any action set."""
