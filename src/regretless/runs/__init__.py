"""Learners played over many rounds."""
