"""Learners: a rule each, and the one shell that plays it."""
