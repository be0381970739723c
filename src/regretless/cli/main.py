"""The `regretless` command. A command's module imports the library only when it runs."""

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from regretless.base.errors import InputError, RegretlessError
from regretless.cli import console

COMMANDS = {
    "replay": "Play learners through a table of losses, and say what to use next.",
    "combine": "Combine several forecasts into a better one, from a file or a hub's folder.",
    "evaluate": "Estimate what another policy would have lost, from a log of decisions.",
    "compare": "Say which arm of an A/B test or a bandit's log is the best, and if you may stop.",
    "solve": "Find the least regret that any learner can guarantee.",
    "audit": "Find a learner's worst regret, and a table of losses that inflicts it.",
    "simulate": "Play learners against adversaries, over seeds and horizons.",
    "reproduce": "Recompute the claims of both papers.",
}

app = App(
    name="regretless",
    help="Repeated decisions under uncertainty, with the smallest regret that can be guaranteed.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for place, (name, purpose) in enumerate(COMMANDS.items()):
    app.command(f"regretless.cli.{name}:{name}", name=name, help=purpose, sort_key=place)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for bad input, 1 for any other failure."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot take every sign
        sys.stdout.reconfigure(errors="replace")
    try:
        with console.notes_from_library():
            status = app(arguments, exit_on_error=False, print_error=False) or 0
        sys.stdout.flush()
        return status
    except (RegretlessError, CycloptsError) as error:
        console.note(f"error: {error}")
        return 2 if isinstance(error, InputError | CycloptsError) else 1
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        console.note("error: this needs more memory than the process may have")
        return 1
    except OSError as error:  # files have their own messages, so this is standard output
        if not isinstance(error, BrokenPipeError):  # which is normal after `| head`
            console.note(f"error: {error.filename or 'standard output'}: {error.strerror}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would try again
        return 1
