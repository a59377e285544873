"""Dates and times as people write them, and the order of day and month."""

import polars as pl

from regomi.cli.read.parsed import Ambiguous, Parsed

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTHS.split(), start=1)
    for length in (3, 4, 9)
}
_CLOCK = (
    r"(?P<hour>[0-9]{1,4}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9]|60)(?:[.,](?P<fraction>[0-9]{1,9}))?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone_sign>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?"
)
_FIELD = r"[0-9]{1,4}|[a-z]{3,9}"
_ORDINAL = r"(?:st|nd|rd|th)?"
_GAP = r"(?:[-/]|[.,]? |\.)"
_STAMP = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>{_FIELD}){_ORDINAL}(?P<gap>{_GAP})(?P<b>{_FIELD}){_ORDINAL}"
    rf"(?:{_GAP}(?P<c>[0-9]{{1,4}}))?(?:(?:t|,? | at ){_CLOCK})?$"
)
# Excel's month (Jan-26), C's stamp (Mon Jan  5 10:00:00 2026), and the East Asian date.
_OTHER_FORMS = {
    r"^([a-z]{3})-([0-9]{2})$": "$1 1 $2",
    r"^[a-z]{3} ([a-z]{3}) +([0-9]{1,2}) ([0-9:]{8}) ([0-9]{4})$": "$1 $2 $4 $3",
    r"^([0-9]{4})[年년] ?([0-9]{1,2})[月월] ?([0-9]{1,2})[日일]": "$1-$2-$3",
}
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def parse_times(texts: pl.Series) -> Parsed:
    """Reads times of day and durations, such as 5:30 pm and 26:10:00."""
    parts = texts.str.to_lowercase().str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    elapsed = pl.when(pl.col("hour").is_not_null()).then(_nanoseconds())
    return Parsed(parts.select(elapsed.cast(pl.Duration("ns"))).to_series(), "times")


def parse_dates(texts: pl.Series, order: str | None) -> Parsed:
    """Reads distinct texts, in the one order of day, month and year that fits the most."""
    usual = texts.str.to_lowercase()
    for form, as_usual in _OTHER_FORMS.items():
        usual = usual.str.replace(form, as_usual)
    parts = usual.str.extract_groups(_STAMP).struct.unnest()
    if not parts["a"].count():
        return Parsed(parts["a"], "dates")
    readings = {name: parts.select(_date(name)).to_series() for name in _ORDERS}
    # Year-first dates of two digits nearly always fit day-first too, so that alone is no doubt.
    # But years vary less than days do.
    year_leads = parts["a"].n_unique() < parts["c"].n_unique()
    most = max(dates.count() for dates in readings.values())
    fitting = [name for name, dates in readings.items() if dates.count() == most]
    if len(fitting) > 1 and not year_leads and "ymd" in fitting:
        fitting.remove("ymd")
    if "dmy" in fitting and "mdy" in fitting and (parts["gap"] == ".").all():
        fitting.remove("mdy")
    chosen = order or fitting[0]
    dates = readings[chosen]
    for other in [] if order else fitting[1:]:
        differs = dates.ne_missing(readings[other])
        if differs.any() and 2 * most > len(texts):
            raise Ambiguous(
                texts.filter(differs)[0],
                f"may be {_ORDERS[chosen]} or {_ORDERS[other]}, and no date in the column "
                f"settles it. Give --dates {chosen} or --dates {other}",
            )

    mattered = not all(dates.equals(other) for other in readings.values())
    kind = f"dates ({_ORDERS[chosen]})" if mattered else "dates"
    if not parts["hour"].count():
        return Parsed(dates, kind)
    elapsed = parts.select(_nanoseconds()).to_series()
    # Nanoseconds span only the years 1678 to 2261, so they are used only where they are written.
    if (elapsed % 1000 != 0).any():
        return Parsed(dates.cast(pl.Datetime("ns")) + elapsed.cast(pl.Duration("ns")), kind)
    return Parsed(dates.cast(pl.Datetime("us")) + (elapsed // 1000).cast(pl.Duration("us")), kind)


def _date(order: str) -> pl.Expr:
    """Each row's date. `order` applies only to those that do not show their own."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    a_is_name, b_is_name = a.is_in(list(_MONTH_NUMBERS)), b.is_in(list(_MONTH_NUMBERS))
    a_is_year = a.str.contains("^[12][0-9]{3}$")
    first = pl.lit("1")
    by_order = {"dmy": _day(c, b, a), "mdy": _day(c, a, b), "ymd": _day(a, b, c)}
    # Without a day, 2026.1 is a number, and 1.2.10 is a version.
    has_dots = pl.col("gap") == "."
    is_version = has_dots & (c.str.len_chars() < 4) & (pl.concat_str(a, b).str.len_chars() < 4)
    return (
        pl.when(c.is_null() & ~has_dots & a_is_year & (b.str.len_chars() > 1))
        .then(_day(a, b, first))
        .when(c.is_null() & ~has_dots & b.str.contains("^[12][0-9]{3}$"))
        .then(_day(b, a, first))
        .when(a_is_year)
        .then(by_order["ymd"])
        .when(a_is_name)
        .then(by_order["mdy"])
        .when(b_is_name & ((c.str.len_chars() == 4) | (order != "ymd")))
        .then(by_order["dmy"])
        .when(~is_version)
        .then(by_order[order])
    )


def _day(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    # Two-digit years turn at 1969, as in strptime.
    century = pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    year = pl.when(year.str.len_chars() == 2).then(century + year).otherwise(year)
    text = pl.concat_str(year, month.replace(_MONTH_NUMBERS), day, separator="-")
    is_whole = (year.str.len_chars() == 4) & (day.str.len_chars() <= 2)
    return pl.when(is_whole).then(text).str.to_date("%Y-%m-%d", strict=False)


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
