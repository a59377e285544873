"""Dates and times as people write them, and the order of day and month."""

from decimal import Decimal

import polars as pl

from regomi.cli.read.grid import Ambiguous, Parsed

_CLOCK = (
    r"(?P<hour>[0-9]{1,6}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9]|60)(?:[.,](?P<fraction>[0-9]{1,9}))?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone_sign>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?"
)
_STAMP = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.+?)(?:(?:t|:|,? | at ){_CLOCK})?$"
)
_SPAN = rf"^(?:(?P<days>-?[0-9]{{1,5}}) days?,? ?\+?)?(?:(?P<sign>-)?{_CLOCK})?$"
_C_STAMP = r"^[a-z]{3} ([a-z]{3}) +([0-9]{1,2}) ([0-9:]{8}) ([0-9]{4})$"
# In turn, these leave three fields with dashes between them, for polars to read.
_REWRITES = {
    r"([0-9])(?:st|nd|rd|th)\b": "$1",
    r"\bsept\b": "sep",
    r"^([0-9]{4})[年년] ?([0-9]{1,2})[月월] ?([0-9]{1,2})[日일]": "$1-$2-$3",
    r"^([0-9]{1,2})([a-z]{3})([0-9]{2}|[0-9]{4})$": "$1-$2-$3",
    r"^([a-z]{3})(?:-([0-9]{2})|([12][0-9]{3}))$": "$1-1-$2$3",
    r"^([0-9-]{10})/[0-9-]{10}$": "$1",
    r"^([12][0-9]{3})m([0-9]{1,2})$": "$1-$2-1",
    r"^([12][0-9]{3})-?(w[0-9]{1,2})$": "$1-$2-1",
    r"^(q[1-4])[-/ ]([12][0-9]{3})$": "$2$1",
    **{rf"^([12][0-9]{{3}})[- ]?q{n + 1}$": f"$1-{3 * n + 1}-1" for n in range(4)},
    r"^([12][0-9]{3})(?:[-/]|[.,]? )([0-9]{2}|[a-z]+)$": "$1-$2-1",
    r"^([0-9]{1,2}|[a-z]+)(?:[-/]|[.,]? )([12][0-9]{3})$": "$2-$1-1",
    r"^([0-9]\.[0-9]{1,2}|[0-9]{2}\.[0-9])\.[0-9]{1,3}$": "a version",
    r"/|[.,]? |\.": "-",
}
# ISO 8601's durations as pandas writes them, and a stopwatch's 1:23.45.
_SPAN_REWRITES = {
    r"^p(-?[0-9]+)dt([0-9]+)h([0-9]+)m([0-9.]+)s$": "$1 days $2:0$3:0$4",
    r"^(-?)([0-9]{1,2}:[0-9]{2}[.,])": "${1}0:0$2",
    r":0([0-9]{2})": ":$1",
}
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_SHORT = {"dmy": "%d-%m-%y %d-%B-%y", "mdy": "%m-%d-%y %d-%B-%y", "ymd": "%y-%m-%d %y-%B-%d"}
_LONG = {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y", "ymd": ""}


def parse_times(texts: pl.Series, lead: str | None) -> Parsed:
    """Reads times of day and durations. `lead` says whether 58:20 starts with hours or minutes."""
    usual = _rewritten(texts.str.to_lowercase(), _SPAN_REWRITES)
    parts = usual.str.extract_groups(_SPAN).struct.unnest()
    is_short = usual.str.contains("^-?[0-9]+:[0-5][0-9]$")
    first = parts["hour"].cast(pl.Int64)
    if not lead and is_short.any() and parts["second"].count() and not parts["half"].count():
        # A stopwatch shows hours only once it has some, and no time of day starts with 25.
        if not (first.filter(is_short) > 24).any() or (first.filter(is_short) > 59).any():
            problem = "may start with hours or minutes. Give --times hours or --times minutes"
            raise Ambiguous(texts.filter(is_short)[0], problem)
        lead = "minutes"
    clock = _nanoseconds() // pl.when(is_short & (lead == "minutes")).then(60).otherwise(1)
    days = 86_400 * 10**9 * pl.col("days").cast(pl.Int64).fill_null(0)
    span = days + pl.when(pl.col("sign") == "-").then(-clock).otherwise(clock)
    spans = parts.select(pl.when(pl.coalesce("days", "hour").is_not_null()).then(span))
    kind = "times" + " (minutes first)" * (lead == "minutes")
    return Parsed(spans.to_series().cast(pl.Duration("ns")), kind)


def parse_dates(texts: pl.Series, order: str | None) -> Parsed:
    """Reads distinct texts, in the one order of day, month and year that fits the most."""
    if texts.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:]{8}(\.[0-9]{1,6})?Z?$").all():
        iso = texts.str.replace(" ", "T", literal=True).str.strip_suffix("Z")
        return Parsed(iso.str.to_datetime("%FT%T%.f", time_unit="us", strict=False), "dates")
    usual = texts.str.to_lowercase().str.replace(_C_STAMP, "$1 $2 $4 $3")
    parts = usual.str.extract_groups(_STAMP).struct.unnest()
    days = _rewritten(parts["day"], _REWRITES)
    readings = {name: _dates(days, name) for name in _ORDERS}
    most = max(dates.count() for dates in readings.values())
    fitting = [name for name, dates in readings.items() if dates.count() == most]
    # Year-first dates of two digits nearly always fit day-first too, so that alone is no doubt.
    # But years vary less than days do.
    year_leads = days.str.extract(r"^(\w+)").n_unique() < days.str.extract(r"(\w+)$").n_unique()
    if len(fitting) > 1 and not year_leads and "ymd" in fitting:
        fitting.remove("ymd")
    if "dmy" in fitting and "mdy" in fitting and parts["day"].str.contains(r"^\w+\.\w").all():
        fitting.remove("mdy")
    chosen = order or fitting[0]
    dates = readings[chosen]
    for other in [] if order else fitting[1:]:
        if (differs := dates.ne_missing(readings[other])).any() and 2 * most > len(texts):
            raise Ambiguous(
                texts.filter(differs)[0],
                f"may be {_ORDERS[chosen]} or {_ORDERS[other]}, and no date in the column "
                f"settles it. Give --dates {chosen} or --dates {other}",
            )
    mattered = not all(dates.equals(other) for other in readings.values())
    kind = f"dates ({_ORDERS[chosen]})" if mattered else "dates"
    return Parsed(_stamps(dates, parts) if parts["hour"].count() and most else dates, kind)


def _rewritten(texts: pl.Series, rewrites: dict[str, str]) -> pl.Series:
    for form, as_usual in rewrites.items():
        texts = texts.str.replace_all(form, as_usual)
    return texts


def _dates(days: pl.Series, order: str) -> pl.Series:
    """Each row's date. `order` applies only to those that do not show their own."""
    long = f"%Y-%m-%d %Y-%B-%d %B-%d-%Y %d-%B-%Y %G-w%V-%u {_LONG[order]}"
    forms = {r"^[0-9]{4}-|-[0-9]{4}$": long, r"^\w{1,9}-\w+-\w\w$": f"%B-%d-%y {_SHORT[order]}"}
    dates = [
        pl.when(days.str.contains(shape)).then(days).str.to_date(form, strict=False)
        for shape, each in forms.items()
        for form in each.split()
    ]
    date = pl.coalesce(dates)
    # Two-digit years turn at 1969, as in C's strptime. polars turns them a year later.
    is_late = (date.dt.year() == 2069) & ~days.str.contains("2069")
    return pl.select(pl.when(is_late).then(date.dt.offset_by("-100y")).otherwise(date)).to_series()


def _stamps(dates: pl.Series, parts: pl.DataFrame) -> pl.Series:
    """In a type that holds every digit. Nanoseconds span only the years 1678 to 2261."""
    elapsed = parts.select(_nanoseconds()).to_series()
    if (elapsed % 1000 == 0).all():
        return dates.cast(pl.Datetime("us")) + (elapsed // 1000).cast(pl.Duration("us"))
    if dates.dt.year().is_between(1678, 2140).all():  # with room for a clock's 6 digits of hours
        return dates.cast(pl.Datetime("ns")) + elapsed.cast(pl.Duration("ns"))
    pairs = zip(dates.to_physical(), elapsed, strict=True)
    days = [
        None if d is None else round(d + Decimal(ns) / 86_400_000_000_000, 16) for d, ns in pairs
    ]
    return pl.Series(days, dtype=pl.Decimal(38, 16))


def _nanoseconds() -> pl.Expr:
    """The time since midnight, in UTC if a zone is given."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (pl.col("half") == "p").cast(pl.Int64))
    )
    zone = 60 * number("zone_hour") + number("zone_minute")
    zone = pl.when(pl.col("zone_sign") == "-").then(-zone).otherwise(zone)
    seconds = 60 * (60 * hour + number("minute") - zone) + number("second")
    return 10**9 * seconds + pl.col("fraction").str.pad_end(9, "0").cast(pl.Int64).fill_null(0)
