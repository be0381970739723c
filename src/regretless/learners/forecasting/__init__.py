"""Rules that combine forecasts, and the `Combiner` that runs them."""
