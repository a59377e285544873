"""Sets and conditions against known answers."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import datasets

import regomi
from cases import arena, families, mixed, sets

TABLES = mixed.tables()
CONDITIONS = mixed.conditions()


def mean_estimate(case, samples, **keywords):
    rngs = (np.random.default_rng([1, seed]) for seed in range(samples))
    return np.mean([regomi.mutual_info(**case.sample(rng), **keywords) for rng in rngs])


def gaussian(rng, n, widths, rho):
    """Groups in which each column of the narrower has correlation `rho` with one of the other."""
    x, y = (rng.normal(size=(n, width)) for width in widths)
    shared = min(widths)
    y[:, :shared] = rho * x[:, :shared] + np.sqrt(1 - rho**2) * y[:, :shared]
    return x, y, -shared * np.log(1 - rho**2) / 2


@pytest.mark.parametrize("widths", [(1, 3), (3, 3), (2, 12), (25, 25)])
def test_gaussian_sets_read_their_closed_form(widths):
    n, rho = 2000, 0.5
    x, y, truth = gaussian(np.random.default_rng(1), n, widths, rho)
    spread = rho * np.sqrt(min(widths) / n)
    assert regomi.mutual_info(x, y) == pytest.approx(truth, abs=4 * spread)


@pytest.mark.parametrize("graph", ["mst", "tsp"])
def test_other_graphs_see_a_curved_dependence(graph):
    task = sets.cross(2, 0.8)
    x, y = task.arrays(np.random.default_rng(1), 1000)
    assert regomi.mutual_info(x, y, graph=graph) == pytest.approx(task.information, abs=0.15)


@pytest.mark.parametrize("widths", [(2, 2), (1, 30), (30, 1), (15, 15)])
def test_raw_values_average_zero_under_independence(widths):
    rng = np.random.default_rng(1)
    x, y = (rng.normal(size=(30, 200, width)) for width in widths)
    values = regomi.mutual_info(x, y, clip=False)
    assert abs(values.mean()) < 4 * values.std() / np.sqrt(len(values))


@pytest.mark.parametrize("name", TABLES)
def test_a_table_reads_its_information_and_no_less_than_a_member(name):
    case, rng = TABLES[name], np.random.default_rng(1)
    x, y = case.sample(rng).values()
    whole, noise = regomi.mutual_info(x, y), 1 / np.sqrt(case.rows)
    assert whole == pytest.approx(case.information, abs=0.05 + 3 * noise)
    # The two come from different estimators, each with that noise.
    assert whole >= max(regomi.scores(x, y[column]).max() for column in y) - noise * np.sqrt(2)
    assert regomi.mutual_info(x, y.sample(frac=1, random_state=rng, ignore_index=True)) < noise


def test_xor_is_counted():
    assert mean_estimate(TABLES["xor"], 1) == pytest.approx(np.log(2), abs=0.02)
    assert mean_estimate(CONDITIONS["given xor"], 1) == pytest.approx(np.log(2), abs=0.02)


def test_xor_is_found_among_many_idle_bits():
    bits = np.random.default_rng(1).integers(2, size=(400, 100))
    assert regomi.mutual_info(bits, bits[:, 3] ^ bits[:, 70]) == pytest.approx(np.log(2), abs=0.02)


def test_a_faint_curved_member_is_not_lost_among_many_rows():
    rng = np.random.default_rng(1)
    x = rng.random((30_000, 24))
    y = 0.25 * np.sin(40 * x[:, 0]) + rng.normal(size=len(x))
    member = regomi.mutual_info(x[:, 0], y)
    assert member > 0.005
    assert regomi.mutual_info(x, y) >= member - 0.002


@pytest.mark.parametrize(
    ("name", "least"), [("wine", 0.85), ("breast_cancer", 0.5), ("digits", 2.1)]
)
def test_features_tell_the_class_as_a_classifier_shows(name, least):
    """By Fano's inequality, 98% right on the digits takes 2.16 nats."""
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert least <= regomi.mutual_info(x, y) <= regomi.entropy(y.astype(str)) + 0.01


def test_many_classes_that_lie_apart_read_their_entropy():
    rng = np.random.default_rng(1)
    label = np.arange(1500) % 30
    x = 5 * rng.normal(size=(30, 10))[label] + rng.normal(size=(1500, 10))
    assert regomi.mutual_info(x, label.astype(str)) == pytest.approx(np.log(30), abs=0.03)


def test_functions_of_a_member_add_nothing():
    x, noise = np.random.default_rng(1).normal(size=(2, 2000))
    y = x + noise
    value = regomi.mutual_info(np.c_[x, x**2, np.sin(3 * x)], np.c_[y, y**2])
    assert value == pytest.approx(regomi.mutual_info(x, y), abs=0.05)


NOISE = {
    "45 + 45 columns, 100 rows": lambda rng: rng.normal(size=(2, 100, 45)),
    "100 + 100 columns, 30 rows": lambda rng: rng.normal(size=(2, 30, 100)),
    "rare values": lambda rng: rng.normal(size=(2, 500, 10)) * (rng.random((2, 500, 10)) < 0.035),
    "sparse cells": lambda rng: rng.integers(2, size=(2, 200, 5)),
    "heavy tails": lambda rng: rng.normal(size=(2, 500, 4)) / rng.normal(size=(2, 500, 1)),
    "curves": lambda rng: rng.normal(size=(2, 500, 1)) ** [1, 2, 4],
    "repeated rows": lambda rng: [rng.random((50, 3))[rng.integers(50, size=500)] for _ in "xy"],
}


@pytest.mark.parametrize("name", NOISE)
def test_independent_sets_read_about_zero(name):
    samples = (NOISE[name](np.random.default_rng([1, seed])) for seed in range(8))
    assert np.mean([regomi.mutual_info(*sample) for sample in samples]) < 0.02


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_leaves_what_is_known(name):
    case = CONDITIONS[name]
    # A row's score varies by about the root of twice the information. The mean bias on random laws
    # may be 0.023.
    noise = np.sqrt(2 * case.information / (3 * case.rows))
    assert mean_estimate(case, 3) == pytest.approx(case.information, abs=0.023 + 3 * noise)


@pytest.mark.parametrize("name", ["one sine, linked", "three linear, linked", "20 linear, linked"])
def test_a_link_beside_simple_conditions_is_read_closely(name):
    case = CONDITIONS[name]
    assert mean_estimate(case, 4) == pytest.approx(case.information, abs=0.03)


def test_a_shared_season_is_no_link():
    rng, day = np.random.default_rng(1), np.arange(3000)
    x, y = np.sin(2 * np.pi * day / 365) + 0.3 * rng.normal(size=(2, len(day)))
    assert regomi.mutual_info(x, y) > 0.5
    assert regomi.mutual_info(x, y, given=day) < 0.03


@pytest.mark.parametrize(("n", "seed"), [*product([300, 2000], range(4)), (8000, 0)])
def test_functions_of_the_condition_say_nothing_more(n, seed):
    z, a, b = np.random.default_rng([seed, n]).normal(size=(3, n))
    most = 0.02 + 1 / np.sqrt(n)
    for x in (z, -np.exp(z), z > 0, z**2):
        assert regomi.mutual_info(x, z + z**2 + a, given=z) < most
    for x, y in (z**2, np.sin(z)), (z**2, np.cos(z)), (z**2, abs(z)), (z + a / n, z + b / n):
        assert regomi.mutual_info(x, y, given=z) < most


@pytest.mark.parametrize("step", [0.02, 0.1, 0.4])
def test_rounding_all_three_keeps_a_link(step):
    u, v, w = np.random.default_rng(1).normal(size=(3, 5000))
    x, y, z = ((c / step).round() for c in (4 * u + 2 * v, 4 * u + v + 2 * w, 4 * u))
    assert regomi.mutual_info(x, y, given=z) == pytest.approx(np.log(1.25) / 2, abs=0.03)


@pytest.mark.parametrize("kind", ["networks", "rules"])
@pytest.mark.parametrize("number", range(families.HELD_OUT, families.HELD_OUT + 4))
def test_a_random_law_reads_most_of_its_information_and_no_more(kind, number):
    case = families.against_target(kind, number)
    found = regomi.mutual_info(**case.sample(np.random.default_rng(1), 5000))
    assert 0.8 * case.information - 0.03 < found < case.information + 0.05


@pytest.mark.parametrize("family", [families.mixture, families.sensors])
@pytest.mark.parametrize("number", range(families.HELD_OUT, families.HELD_OUT + 3))
def test_clusters_and_sheets_do_not_read_too_high(family, number):
    task = family(number)
    # One sample in 10 dimensions varies by 0.08.
    rngs = map(np.random.default_rng, range(2))
    found = np.mean([regomi.mutual_info(*task.arrays(rng, 2000)) for rng in rngs])
    assert 0.4 * task.information < found < task.information + 0.08


SWELLING = {
    "8 + 8": lambda: sets.shared_regimes(8, 0, [1, 1.5, 3]),
    "20 + 20, correlated": lambda: sets.shared_regimes(20, 0.3, [1, 1.5, 3]),
    "12 + 12, Student": lambda: sets.student(12, 0, 4),
    "60 + 60, Student": lambda: sets.student(60, 0, 5),
    "100 against their scale": lambda: sets.common_scale(100, 0.3),
}


@pytest.mark.parametrize("name", SWELLING)
def test_sets_that_swell_together_read_their_information(name):
    case, n = SWELLING[name](), 1500
    found = regomi.mutual_info(*case.arrays(np.random.default_rng(1), n))
    # The log density ratio varies by about the root of twice the information.
    noise = 3 * np.sqrt(2 * case.information / n)
    assert 0.9 * case.information - noise < found < case.information + noise


@pytest.mark.parametrize(("dim", "scales"), [(16, [1, 1.5, 3]), (30, [1, 1.3]), (50, [1, 1.5])])
def test_columns_that_swell_together_read_their_total(dim, scales):
    law, n = np.eye(dim), 2000
    truth = dim * sets.regimes_entropy(np.eye(1), scales) - sets.regimes_entropy(law, scales)
    found = regomi.total_correlation(sets.regimes(np.random.default_rng(1), n, law, scales))
    assert found == pytest.approx(truth, abs=0.1 * truth + 4 * np.sqrt(2 * truth / n))


@pytest.mark.parametrize(("dim", "scales"), [(8, [1, 10]), (12, [1, 1, 1, 10])])
def test_rows_that_swell_many_times_over_read_their_total(dim, scales):
    law, n = np.eye(dim), 1000
    truth = dim * sets.regimes_entropy(np.eye(1), scales) - sets.regimes_entropy(law, scales)
    found = regomi.total_correlation(sets.regimes(np.random.default_rng(1), n, law, scales))
    assert found == pytest.approx(truth, abs=4 * np.sqrt(2 * truth / n))


@pytest.mark.parametrize(("width", "rho"), [(40, 0.7), (100, 0.6), (3, 0.999)])
def test_gaussian_sets_share_more_than_the_log_of_their_rows(width, rho):
    n = 1500
    x, y, truth = gaussian(np.random.default_rng(1), n, (width, width), rho)
    assert truth > np.log(n)
    spread = np.sqrt(width * rho**2 / n + width**2 / 2 / n**2)
    assert regomi.mutual_info(x, y) == pytest.approx(truth, abs=4 * spread)


@pytest.mark.parametrize("number", range(families.HELD_OUT, families.HELD_OUT + 4))
def test_embeddings_count_each_factor_once(number):
    case, n = families.embeddings(number), 2000
    found = regomi.mutual_info(*case.arrays(np.random.default_rng(1), n))
    noise = 3 * np.sqrt(2 * case.information / n)
    assert 0.85 * case.information - noise < found < case.information + noise


def test_a_column_that_only_turns_a_link_between_two_sets_is_kept():
    n = 4000
    cause, switch, *idle, error = np.random.default_rng(1).normal(size=(6, n))
    x, y = np.c_[cause, switch, idle[0]], np.c_[np.sign(switch) * cause + error / 2, *idle[1:]]
    assert regomi.mutual_info(x, y) == pytest.approx(np.log(5) / 2, abs=4 * np.sqrt(2 / n))


def test_a_few_links_are_found_among_more_columns_than_components():
    x, y = np.random.default_rng(1).normal(size=(2, 1000, 300))
    y[:, :2] += x[:, :2]
    assert regomi.mutual_info(x, y) == pytest.approx(np.log(2), abs=4 * np.sqrt(2 / 1000))


@pytest.mark.parametrize("width", [5, 20])
def test_noisy_copies_of_bits_read_the_channel_s_capacity(width):
    rng, n = np.random.default_rng(1), 2000
    bits = rng.integers(2, size=(n, width))
    truth = width * (np.log(2) - stats.bernoulli.entropy(0.1))
    found = regomi.mutual_info(bits, bits ^ (rng.random(bits.shape) < 0.1))
    # A bit's log density ratio varies by 0.3 ln 9.
    assert found == pytest.approx(truth, abs=4 * 0.3 * np.log(9) * np.sqrt(width / n))


@pytest.mark.parametrize("width", [2, 6, 12])
@pytest.mark.parametrize("rho", [0, 0.6])
def test_two_sets_given_their_common_cause_keep_every_link(width, rho):
    rng, n = np.random.default_rng(1), 2000
    (x, y, truth), z = gaussian(rng, n, (width, width), rho), rng.normal(size=(n, 1))
    found = regomi.mutual_info(x + z**2, y + np.sin(2 * z) + z**2, given=z)
    assert found == pytest.approx(truth, abs=0.03 + 4 * rho * np.sqrt(width / n))


def test_a_sharp_link_is_found_in_two_wide_sets_that_are_turned():
    link, n = sets.channel(lambda x: x, stats.expon()), 4000
    case = sets.rotated(sets.stacked(link, sets.idle(19, 19)))
    found = regomi.mutual_info(*case.arrays(np.random.default_rng(1), n))
    # Signal and noise have equal variances, so correlations show ln(2) / 2 of it.
    assert (case.information + np.log(2) / 2) / 2 < found < case.information + 4 / np.sqrt(n)


def test_a_set_may_be_wider_than_it_is_long_or_sparse():
    rng = np.random.default_rng(1)
    label = np.arange(80) % 2
    genes = rng.normal(size=(80, 2500)) + 4 * np.outer(label, np.arange(2500) < 10)
    assert regomi.mutual_info(genes, label) == pytest.approx(np.log(2), abs=0.1)
    assert regomi.mutual_info(genes[:, 10:], label) < 0.1
    counts = rng.poisson(0.2, size=(500, 40))
    for function in regomi.mutual_info, regomi.scores:
        expected = function(counts, counts[:, 3] > counts[:, 7])
        found = function(sparse.csr_array(counts), counts[:, 3] > counts[:, 7])
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("width", [8, 64, 65, 200])
def test_a_total_sees_a_parabola_among_any_number_of_columns(width):
    table = np.random.default_rng(1).normal(size=(2000, width))
    table[:, 1] = table[:, 0] ** 2 + 0.5 * table[:, 1]
    truth = sets.pair_tasks()["parabola"].information
    noise = np.hypot(0.025, width / 2 / 2000)
    assert regomi.total_correlation(table) == pytest.approx(truth, abs=4 * noise)


def test_a_tied_copy_adds_its_entropy_to_a_total():
    tied, other = (3 * np.random.default_rng(1).normal(size=(2, 2000))).round(1)
    entropy = stats.entropy(np.unique(tied, return_counts=True)[1])
    assert regomi.total_correlation(np.c_[tied, -tied, other]) == pytest.approx(entropy, abs=0.02)


def test_total_correlation_counts_discrete_columns():
    rng = np.random.default_rng(1)
    one_hot = np.eye(10)[rng.permutation(2000) % 10]
    assert regomi.total_correlation(one_hot) == pytest.approx(0.948, abs=0.02)
    a, b = rng.integers(2, size=(2, 2000))
    x, y, shared = gaussian(rng, 2000, (1, 1), 0.6)
    table = pd.DataFrame({"a": a.astype(str), "b": b, "xor": a ^ b, "x": x[:, 0], "y": y[:, 0]})
    assert regomi.total_correlation(table) == pytest.approx(np.log(2) + shared, abs=0.06)
    assert regomi.total_correlation(rng.integers(3, size=(2000, 12))) < 0.02


def test_any_condition_gets_an_answer_but_not_on_a_pruned_tree():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, 100))
    assert regomi.mutual_info(x, y, given=rng.normal(size=(100, 40))) < 0.1
    assert regomi.mutual_info(x, y, given=(np.arange(100) // 2).astype(str)) < 0.1
    with pytest.raises(ValueError, match="kmst"):
        regomi.mutual_info(x, y, given=x + y, graph="kmst", keep=0.9)


@pytest.mark.parametrize(("count", "rho"), [(100, 0), (100, 0.6), (300, 0)])
def test_integer_identifiers_are_held_fixed_like_labels(count, rho):
    case = mixed.driven(mixed.levels(1, count), lambda z: mixed.effect(z[0]), rho)
    assert mean_estimate(case, 3) == pytest.approx(case.information, abs=0.06 if rho else 0.03)


def test_two_curves_among_idle_columns_do_not_read_too_high():
    parabola = sets.channel(np.square, stats.norm(scale=0.5))
    sine = sets.channel(lambda x: np.sin(2 * x), stats.norm(scale=0.4))
    task = sets.stacked(parabola, sine, sets.idle(6, 6))
    values = [regomi.mutual_info(*task.arrays(np.random.default_rng(s), 2000)) for s in range(6)]
    assert np.mean(values) == pytest.approx(
        task.information, abs=3 * np.std(values) / 6**0.5 + 0.01
    )


def test_labels_seen_once_make_no_stratum():
    rng = np.random.default_rng(1)
    label = np.r_[rng.integers(20, size=1500), 20 + np.arange(500)]
    x, y = rng.normal(size=520)[label] + 0.5 * rng.normal(size=(2, 2000))
    assert regomi.mutual_info(x, y, given=label.astype(str)) < 0.02


@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-6])
def test_a_measurement_that_one_side_repeats_hides_no_link(jitter):
    """As with houses of one model: equal in size, and near each other."""
    rng = np.random.default_rng(1)
    size, site = rng.normal(size=(2, 1000))[:, rng.integers(1000, size=3000)]
    own, noise = rng.normal(size=(2, 3000))
    place = 2 * site + own
    price = 6 * size + place + noise
    # Between the answers with the model known, and with the size known only as a number.
    least, most = np.log(2) / 2, np.log(6) / 2
    given = size + jitter * rng.random(3000)
    assert least - 0.05 < regomi.mutual_info(place, price, given=given) < most + 0.05


@pytest.mark.parametrize("kind", ["counts", "binary", "rating", "spread"])
def test_an_identifier_makes_no_link_however_it_acts(kind):
    rng = np.random.default_rng(1)
    patient = np.arange(2000) // 5
    z, a, b = rng.normal(size=(3, 2000))
    effect = np.sin(2 * z) + rng.normal(size=400)[patient]
    x, y = (arena.OUTPUTS[kind](effect, 1, noise) for noise in (a, b))
    assert (
        regomi.mutual_info(x, y, given=pd.DataFrame({"z": z, "patient": patient.astype(str)}))
        < 0.02
    )


@pytest.mark.parametrize("count", [8, 24, 48, 160, 480])
@pytest.mark.parametrize("kind", [int, str])
def test_a_curve_that_each_code_meets_at_another_slope_is_read(count, kind):
    rng = np.random.default_rng(1)
    shifts = np.linspace(-2, 2, 8)
    within = [sets.channel(lambda x, by=by: abs(x + by), stats.norm(scale=0.5)) for by in shifts]
    code, (own, noise) = rng.integers(count, size=3000), rng.normal(size=(2, 3000))
    x = own + shifts[5 * code % 8]
    found = regomi.mutual_info(
        x, abs(x) + 0.5 * noise + mixed.effect(code), given=code.astype(kind)
    )
    truth = np.mean([case.information for case in within])
    assert found == pytest.approx(truth, abs=0.05 + 3 / 3000**0.5)
