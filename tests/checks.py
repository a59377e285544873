"""Assertions whose tolerance comes from the spread of what they check."""

import numpy as np
from scipy import stats


def assert_rare(alarms, level=0.05):
    """Fails for one seed in a thousand if the chance of an alarm is `level`.

    On few trials it catches only a gross failure, such as alarms on half of them.
    """
    most = stats.binom.ppf(0.999, len(alarms), level)
    assert most < len(alarms) / 2, "too few trials to fail"
    assert np.sum(alarms) <= most


def assert_level(pvalues, level=0.05):
    """The same for p-values, on enough trials to fail nine times in ten if the rate doubles."""
    most = stats.binom.ppf(0.999, len(pvalues), level)
    assert stats.binom.cdf(most, len(pvalues), 2 * level) < 0.1, "too few trials"
    assert np.sum(np.asarray(pvalues) <= level) <= most


def assert_mean(values, expected, *, bias):
    """The mean is within `bias`, and four of its standard errors."""
    assert abs(np.mean(values) - expected) <= bias + 4 * stats.sem(values)
