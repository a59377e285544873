"""What version 0.1.0 pickled opens. In its table of four columns, the target followed column 2."""

import pickle
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture
def stored():
    return pickle.loads((Path(__file__).parent / "stored" / "version-1.pickle").read_bytes())


def test_selectors_transform_as_they_did(stored):
    row = np.arange(4.0)[None]
    assert stored["selector"].transform(row).tolist() == [[2]]
    assert stored["mrmr"].transform(row).tolist() == [[0, 2]]
    assert stored["selector"].get_params()["always"] is None


def test_results_keep_their_fields(stored):
    assert all(repr(result) for result in stored.values())
    statistic, pvalue = stored["test"]
    assert (statistic, pvalue) == (stored["selection"].information, 0.001)
    assert stored["interval"].low < statistic < stored["interval"].high
    assert stored["comparison"].selected == [0]
    assert stored["registration"].matrix[:2, 2] == pytest.approx([2, 0], abs=0.1)
