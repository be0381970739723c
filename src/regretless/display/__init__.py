"""How any result is shown: as text, a frame, a plot or a page."""
