"""Copies of whole rows, for callers that take a table apart before the core sees it."""

from typing import Any

import numpy as np

from regomi import _core
from regomi._input.options import Options
from regomi._input.questions import Question
from regomi._input.samples import NO_LIMIT, read


def without_copies(question: Question, options: Options) -> Question:
    """The question on one of each set of copied rows, which some of its columns could not tell."""
    whole = Question(
        [column for part in question[:4] for column in part], [], [], [], question.weights
    )
    found = _core.distinct_rows(whole, options, options.runner())
    if found is None:
        return question._replace(copies=(np.empty(0, np.float32), False))
    rows, weights, counts, matter = found
    return question.at(rows)._replace(weights=weights, copies=(counts, matter))


def repeated_rows(table: Any, options: Options) -> int:
    """How many rows are copies of an earlier one."""
    sample = read(table, "table", NO_LIMIT)
    found = _core.distinct_rows(Question(sample.columns(), [], [], []), options, options.runner())
    return 0 if found is None else sample.rows - len(found[0])
