"""A table of forecasts, combined and then judged in hindsight."""
