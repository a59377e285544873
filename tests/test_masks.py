"""`.reliable` when a mask leaves only a small region to go by."""

import numpy as np
import pytest

from cases import masks, volumes
from regomi.images import register, register_volumes

# The thalamus, in voxels of 2 mm.
CENTRE = np.array([55, 58, 40])


def under_a_ball(radius, centre):
    case = volumes.trial(
        "rigid", 0, wild=False, noise=0.02, turn=5, other=volumes.t2_like(),
        spacings=((2, 2, 2), (3, 3, 3)),
    )  # fmt: skip
    region = masks.ball(case.fixed.shape, case.fixed_spacing, centre, radius)
    case = masks.MaskedTrial(**vars(case), masks={"fixed_mask": region}, region=region)
    found = register_volumes(case.fixed, case.moving, **case.options)
    return case.error(found.matrix), found.reliable


@pytest.mark.parametrize("shift", [(0, 0, 0), (-12, 0, 0)])
def test_a_chance_fit_of_a_small_ball_is_not_reliable(shift):
    error, reliable = under_a_ball(8, CENTRE + shift)
    assert error < 2 or not reliable


def test_a_ball_of_16_mm_is_found_and_reliable():
    error, reliable = under_a_ball(16, CENTRE)
    assert error < 2
    assert reliable


@pytest.mark.parametrize("seed", range(3))
def test_a_disc_of_20_pixels_is_reliable_just_if_it_is_found(seed):
    case = masks.photographs(20, np.random.default_rng(seed))
    found = register(case.fixed, case.moving, **case.options)
    assert found.reliable == (case.error(found.matrix) < 1)
