"""Leaks that the report lists, and sound features that it leaves alone.

Each of 20 real tables with a target of two classes is cut to at most 8,000 rows, and thinned to a
rate of the rarer class between 0.5 and 50%. One leak at a time is planted in it:

- a reading: Gaussian noise plus five times the class, with an AUC of 0.9998;
- an amount that is 0, except in 50% of the rarer class;
- a date that is missing, except in 80% of the rarer class;
- a status of four labels, with a fifth in 40% of the rarer class;
- a start and an end, which are more than 30 days apart just in the rarer class.

The tables are also read whole, with nothing planted. No rule was tuned on these tables.
"""

from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np

from cases.leaks import PLANTED, at_rate
from cases.real import Table
from common import print_table, streams
from regomi._input.options import checked
from regomi._report.findings import Findings

# The tables with the most rows in their commoner class get the lowest rates.
TABLES = [
    (Table("modeldata", "lending_club", "Class"), 0.005),
    (Table("ISLR", "Default", "default"), 0.005),
    (Table("ISLR", "Caravan", "Purchase"), 0.005),
    (Table("AER", "HealthInsurance", "insurance"), 0.005),
    (Table("modeldata", "wa_churn", "churn"), 0.01),
    (Table("AER", "SmokeBan", "smoker"), 0.01),
    (Table("openintro", "email", "spam"), 0.01),
    (Table("AER", "ResumeNames", "call"), 0.02),
    (Table("modeldata", "stackoverflow", "Remote"), 0.02),
    (Table("AER", "HMDA", "deny"), 0.02),
    (Table("carData", "Arrests", "released"), 0.05),
    (Table("modeldata", "attrition", "Attrition"), 0.05),
    (Table("AER", "CreditCard", "card"), 0.1),
    (Table("modeldata", "cells", "class"), 0.1),
    (Table("carData", "TitanicSurvival", "survived"), 0.2),
    (Table("ISLR", "OJ", "Purchase"), 0.2),
    (Table("MASS", "biopsy", "class"), 0.3),
    (Table("ISLR", "College", "Private"), 0.3),
    (Table("AER", "SwissLabor", "participation"), 0.5),
    (Table("AER", "PSID1976", "participation"), 0.5),
]


def listed(table: Any, target: Any) -> list[Any]:
    # What follows the leaks takes longer, and has no say in them.
    with mock.patch("regomi._report.findings.drivers"):
        return Findings(table, target, None, None, None, checked({}), None).leaks


def planted() -> Iterator[list[str]]:
    found = np.zeros(len(PLANTED), int)
    for (source, rate), rng in zip(TABLES, streams(len(TABLES)), strict=True):
        table, is_rare = at_rate(*source.load(8_000), rate, rng)
        hits = []
        for plant in PLANTED.values():
            columns = plant(is_rare, rng)
            leaks = listed(table.assign(**columns), is_rare)
            hits.append(set(columns) <= {name for leak in leaks for name in leak.names})
        found += hits
        marks = ["yes" if hit else "**no**" for hit in hits]
        yield [source.name, f"{len(table):,}", f"{is_rare.mean():.1%}", *marks]
    yield [f"all: {found.mean() / len(TABLES):.0%}", "", "", *map(str, found)]


def main() -> None:
    print_table("Planted leaks that are listed", ["table", "rows", "rate", *PLANTED], planted())
    rows = (
        [source.name, ", ".join(leak.names), leak.verb]
        for source, _ in TABLES
        for leak in listed(*source.load(8_000))
    )
    print_table("All that is listed with nothing planted", ["table", "columns", "why"], rows)
