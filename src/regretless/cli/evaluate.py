"""`regretless evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from regretless.base.errors import InputError
from regretless.cli import console
from regretless.cli.options import Json, LossRange, Report
from regretless.cli.reading import DETECT, File, Reading, column_names, named_numbers


def evaluate(
    log: File = None,
    /,
    *,
    policy: str | None = None,
    policy_columns: str | None = None,
    state: Annotated[Path | None, Parameter(name=["--state", "--learner"])] = None,
    method: Literal["ips", "snips", "dr"] = "snips",
    arms: str | None = None,
    action: str | None = None,
    loss: str | None = None,
    gain: str | None = None,
    probability: str | None = None,
    features: str | None = None,
    categories: str | None = None,
    loss_range: LossRange = None,
    out: Path | None = None,
    report: Report = None,
    as_json: Json = False,
    reading: Reading = DETECT,
) -> None:
    """Estimate what another policy would have lost, from a log of decisions.

    Parameters
    ----------
    policy
        An arm, uniform, or probabilities: A=0.8,B=0.2, or 0.8,0.2 in the order of the arms.
    policy_columns
        The log's columns that hold the policy's probability of each arm: by name, or in order.
    state
        A saved learner, as the policy. The file is only read.
    method
        Inverse propensity scores, their self-normalised form, or the doubly robust estimate.
    arms
        All the arms in order, as A,B,C, if the log names them.
    action
        The column of the action taken, if it is not called action.
    loss
        The column of its loss, if it is not called loss.
    gain
        The column of its gain, if more is better and it is not called gain.
    probability
        The column of the probability that it had, if it is not called probability.
    features
        For dr: columns that were known before each choice. The default is the learner's.
    categories
        Those of the features whose numbers are categories.
    loss_range
        The least and the greatest possible loss or gain. The default is those in the log.
    out
        Write the estimate to this file.
    """
    if log is None or [policy, policy_columns, state].count(None) != 2:
        raise InputError("give a LOG, and one of --policy, --policy-columns and --state")
    console.check_outputs([log, state], [out, report])

    from regretless.files.frames import as_table
    from regretless.runs.evaluation.evaluate import evaluate as estimate

    given = reading.log(log, action, loss, gain, probability)
    target: object
    if state is not None:
        from regretless.shell.saving import load

        if isinstance(target := load(state), dict):
            raise InputError(f"{state} holds several learners, and a policy is one")
    elif policy is not None:
        target = _typed_policy(policy)
    else:
        target = as_table(given, column_names(policy_columns), time=(), series=())
    result = estimate(
        given,
        target,
        method,
        arms=column_names(arms, "arms"),
        features=column_names(features, "features"),
        categories=column_names(categories, "categories") or (),
        loss_range=loss_range,
        action=action,
        loss=loss,
        gain=gain,
        probability=probability,
        missing=reading.codes(),
    )
    console.deliver(result, as_json, out, report)


def _typed_policy(text: str) -> str | dict[str, float] | list[float]:
    """The value of --policy: an arm, probabilities by name, or probabilities in order.

    >>> _typed_policy("eu"), _typed_policy("eu=0.8, us=0.2"), _typed_policy("0.8,0.2")
    ('eu', {'eu': 0.8, 'us': 0.2}, [0.8, 0.2])
    """
    if "=" in text:
        return named_numbers(text, "policy")
    parts = column_names(text, "policy") or []
    try:
        return parts[0] if len(parts) == 1 else [*map(float, parts)]
    except ValueError:
        raise InputError(f"--policy must be an arm, or like A=0.6,B=0.4, not {text!r}") from None
