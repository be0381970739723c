"""Adversaries: ways to make up the losses."""
