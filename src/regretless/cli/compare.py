"""`regretless compare`."""

from pathlib import Path

from regretless.base.errors import InputError
from regretless.cli import console
from regretless.cli.options import Json, LossRange, Report
from regretless.cli.reading import DETECT, File, Reading, column_names, named_numbers


def compare(
    log: File = None,
    /,
    *,
    shares: str | None = None,
    arms: str | None = None,
    action: str | None = None,
    loss: str | None = None,
    gain: str | None = None,
    probability: str | None = None,
    loss_range: LossRange = None,
    confidence: float = 0.95,
    out: Path | None = None,
    report: Report = None,
    as_json: Json = False,
    reading: Reading = DETECT,
) -> None:
    """Say which arm of an A/B test or a bandit's log is the best, and whether you may stop.

    Parameters
    ----------
    shares
        For a fixed split: equal, or each arm's share of the traffic, as A=90,B=10.
    arms
        The arms to compare, as A,B,C. The default is all.
    action
        The column of the arm that was shown, if it is not called action or variant.
    loss
        The column of the outcome, if less is better.
    gain
        The column of the outcome, if more is better and it is not called gain or converted.
    probability
        The column of the chance that the arm had, if it is not called probability.
    loss_range
        The least and the greatest possible loss or gain. Outcomes of 0 and 1 need none.
    confidence
        The probability that a winner, the intervals and the limit on the regret are each right.
    out
        Write each arm's mean and interval to this file.
    """
    if log is None:
        raise InputError("give a LOG, with a row for each visitor or decision")
    console.check_outputs([log], [out, report])

    from regretless.runs.comparison.compare import compare as verdict

    result = verdict(
        reading.log(log, action, loss, gain, probability),
        shares=named_numbers(shares, "shares") if shares and "=" in shares else shares,
        arms=column_names(arms, "arms"),
        loss_range=loss_range,
        confidence=confidence,
        action=action,
        loss=loss,
        gain=gain,
        probability=probability,
        missing=reading.codes(),
    )
    console.deliver(result, as_json, out, report)
