"""The errors that regretless raises on purpose."""


class RegretlessError(Exception):
    """Any error whose message is written for the user."""


class InputError(RegretlessError, ValueError):
    """A parameter, a loss or a file is not acceptable. Nothing was changed."""


class ConvergenceError(RegretlessError, ArithmeticError):
    """A numerical method did not reach its tolerance, so no answer is given."""
