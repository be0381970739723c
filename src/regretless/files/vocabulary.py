"""Every word by which a column is recognised. No other file lists names of columns."""

import functools
import re
import unicodedata
from collections.abc import Iterable

from regretless.files.names import folded

# Labels of rows. A name is split into words, and all but the fillers must be listed here.
_LABEL_WORDS = {
    "date": "date datetime timestamp datum fecha unixtime yyyymmdd yyyymm zeitstempel",
    "year": "year yr jahr annee ano anno jaar",
    "quarter": "quarter qtr quartal trimestre",
    "month": "month monat mois mes mese maand",
    "week": "week wk woche kw semaine semana settimana",
    "day": "day weekday dow doy tag jour dia giorno dag",
    "time": "time dt ts zeit uhrzeit temps tiempo tijd",
    "hour": "hour he hr stunde heure hora ora uur",
    "minute": "minute",
    "period": "ds round timestep period runde periode periodo ronda",
    "count": "row step index idx trial iteration iter epoch episode",
    "issue": "cutoff issued vintage pubdate",
    "id": "id",
    "short": "t n no nr num number #",
    "note": "note notes comment comments remark remarks kommentar bemerkung commentaire",
}
_KIND_OF_WORD = {word: kind for kind, words in _LABEL_WORDS.items() for word in words.split()}
_FILLERS = {"of", "the", "iso", "calendar", "fiscal", "utc", "local", "start", "end", "ending"}
_FILLERS |= {"beginning", "delivery", "settlement", "trading"}
_UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__")

# The patterns and lists below match whole names, once they are `folded`.

#: Of several columns of dates, one with such a name is the time.
USUAL_TIMES = ("ds", "time", "timestamp", "datetime", "date", "target end date", "target date")
#: These may hold Unix time. They can also name data, so the numbers must fit too.
_UNIX_TIME = re.compile(
    r"(unix|epoch|time|ts)( ?(time|stamp|utc|[mun]?s|secs?|seconds|millis|generated))*"
    r"|\w+(ed ?| )at|(start|end|created|updated)( ?time)?"
)
_SERIES = re.compile(
    r"(unique|series|item|store|product) ?id|series|store|shop|site|station|region|location|sku"
)
_ISSUE = re.compile(
    r"cutoff|cut off|origin|vintage|(issued?|made|published)( on| at)?|run date"
    r"|(cutoff|issue|pub|publication|release|reference|origin|forecast|init) ?(date|time)"
)
#: An issue time with such a name is the last time whose outcome the forecast could use.
CUTOFFS = ("cutoff", "cut off")

# Tables of forecasts.
_PERIODS = "(hours|days|weeks|months|quarters|years|periods|steps?)"
HORIZON = re.compile(rf"(forecast )?(horizon|lead( ?time)?)( {_PERIODS})?|{_PERIODS} ahead")
SHORT_HORIZON = re.compile(r"h|steps?|lag|ahead")  # only beside an issue time
MODEL = re.compile(r"\.?(model|forecaster|method|expert)( ?(id|name))?")
OUTPUT_TYPE = re.compile(r"(output )?type")  # of a row: a quantile, or a point forecast
LEVEL = re.compile(r"quantile( level)?|output type id")
#: Whole numbers under these count the windows of a backtest.
FOLDS = ("fold", "window", "split", "cv fold", "cv window", "window index")
#: In a table of outcomes, the first of these that it has is their column.
OUTCOMES = ("observation", "oracle value", "y", "actual", "value")
#: In such a table, the column that says when a version of an outcome was published.
AS_OF = re.compile(r"as[ -]?of( ?date)?")
#: In SDMX, as the OECD and Eurostat write it, the numbers beside this column only describe it.
SDMX_VALUE = "OBS_VALUE"
#: These hold data, even if their first numbers count up.
NEVER_COUNTERS = ("actual", "actuals", "outcome", "observed", "target", "truth", "value", "y")

# What a column holds of a model's forecast. These match the last words of its name.
LOWER, UPPER = "lo|low|lower|lwr|lb|lcl", "hi|high|upper|upr|ub|ucl"
INTERVAL_FILLERS = "ci|pi|obs|conf|confidence|prediction interval|interval|bound|limit"
QUANTILE_MARKS = "q|ql|p|quant|quantile|perc|pct|percentile"
CENTRES = (
    "mean|point forecast|point|forecast value|forecast|predictions?|pred|fit|value|yhat|loc|mu"
)
PARAMETERS = (
    "scale|df|sigma|sd|std|stdev|std dev|se|stderr|std err|standard error|var|variance|logits"
    "|total count|log mu|mu(?= \\d)|lambda|probs|weight(?= \\d)|abs error|error|residuals?|resid"
    "|confidence level"
)
SURE_MARKS = re.compile("lo|hi|lower|upper|lwr|upr|lcl|ucl|ql|quant|quantile|percentile")
ALSO_MODELS = ("var", "se", "df", "lambda")
_STATISTIC = re.compile(
    rf"0[.,_]\d|%|median|(?:q|ql|p|pct|perc)[\W_]*\d|quant|percentile|{LOWER}|{UPPER}|"
    + f"{CENTRES}|{PARAMETERS}".replace(" ", ".?")
)
SAMPLE = re.compile(r"(.+)_s\d+")  # as darts names the draws of a random forecast
#: Beside `trend`, one of these shows that a table is Prophet's or NeuralProphet's own output.
PROPHET_SIGNS = re.compile(r"(additive|multiplicative) terms|trend lower|season \w+")
PROPHET_TERMS = re.compile(
    r"trend|cap|floor|daily|weekly|monthly|quarterly|yearly|holidays|ar\d+"
    r"|(additive|multiplicative) terms|(season|events?|(extra|future|lagged) regressors?) .+"
)

# Hubs, in the hubverse's exact spelling. The first of each list that a hub has is used.
HUB_ISSUES = ("reference_date", "origin_date", "forecast_date", "nowcast_date")
HUB_TIMES = ("target_end_date", "target_date", "date")
HUB_TARGET_TIMES = ("truth_date", "time_idx", "time_value", "time")  # only in target data
#: The standard tasks that say what is observed, so that target data cannot do without them.
HUB_OBSERVED_BY = ("target", "target_variable", "target_outcome", "location", "age_group")
HUB_TASKS = (*HUB_OBSERVED_BY, "horizon", "scenario_id")
HUB_OUTCOMES = ("observation", "oracle_value", "value")

#: The names of each column of a log of decisions. Those that `to_log` writes come first.
LOG_COLUMNS = {
    "action": ("action", "arm"),
    "loss": ("loss", "cost"),
    "gain": ("gain", "reward"),
    "probability": ("probability", "propensity", "propensity score", "pscore", "prob"),
    "id": ("id",),
}
#: As A/B tools name them. One of these counts only if it stands alone, with none of those above.
TEST_COLUMNS = {
    "action": ("variant", "variation", "group", "test group", "treatment", "bucket", "version"),
    "loss": ("latency", "error", "failed", "bounced", "churned"),
    "gain": ("converted", "conversion", "clicked", "click", "purchased", "success", "revenue"),
}
#: Outcomes as people, databases and spreadsheets in several languages write them.
YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "t", "wahr", "vrai", "verdadero", "vero", "waar"), True),
    **dict.fromkeys(("no", "n", "false", "f", "falsch", "faux", "falso", "onwaar"), False),
}
_USER = re.compile(
    r"id|uid|(user|visitor|customer|client|account|member|session|device) ?id|user|visitor"
)
#: A column with one arm's probability in every row. This matches the name as it was given.
ARM_PROBABILITY = re.compile(r"(?is)\s*probability[_ ](.+)")


@functools.lru_cache(1024)  # several rules ask about each name
def label_word(name: str) -> str | None:
    """What kind of label a column's name announces, if any.

    >>> [label_word(name) for name in ("Week No.", "orderDate", "last_week")]
    ['week', 'date', None]
    """
    if name[-1:].isdigit():  # as in most wide tables
        return None
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])|[(\[].*", " ", name[:100])
    plain = unicodedata.normalize("NFKD", plain).casefold()
    words = re.findall(r"[^\W_]+|#", re.sub("[\u0300-\u036f]", "", plain))
    words = [word for word in words if word not in _FILLERS]
    kinds = [_KIND_OF_WORD.get(word) for word in words]
    if words and words[-1] in ("date", "datetime", "timestamp", "id"):
        return kinds[-1]
    if not kinds or None in kinds:
        return None
    return next((kind for kind in kinds if kind != "short"), "short")


def is_unnamed(name: str) -> bool:
    """Whether the name is empty, or one that pandas or R made up."""
    return bool(_UNNAMED.fullmatch(name))


def is_issue(name: str) -> bool:
    """Whether the name says when a forecast was made."""
    return bool(_ISSUE.fullmatch(folded(name)))


def is_series(name: str) -> bool:
    return bool(_SERIES.fullmatch(folded(name)))


def is_user(name: str) -> bool:
    """Whether the column may say whom a decision was made for."""
    return bool(_USER.fullmatch(folded(name)))


def may_be_statistic(name: str) -> bool:
    """A quick test, which spares a wide table the reading of most of its names."""
    return bool(_STATISTIC.search(name.lower()))


def is_unix_time(name: str) -> bool:
    return bool(_UNIX_TIME.fullmatch(folded(name[:100])))


def first_like(pattern: re.Pattern[str], names: Iterable[str]) -> str | None:
    return next((name for name in names if pattern.fullmatch(folded(name))), None)
