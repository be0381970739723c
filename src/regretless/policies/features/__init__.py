"""The one model for decisions with features, and the ways in which policies use it."""
