"""Bregman projections onto the hull of an action set."""
