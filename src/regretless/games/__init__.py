"""The games: action sets, feedback, adversaries and values."""
