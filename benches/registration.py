"""Registration trials on real images, beside SimpleITK's Mattes information.

python benches/registration.py                 # 40 rigid trials, clean and corrupted
python benches/registration.py --transform affine --no-peer
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

import regomi
from common import print_table
from image_trials import Image, Trial, trial

SCENES = ["camera", "astronaut", "brain", "coffee", "chelsea", "brain", "coins", "rocket"]
# The peer is told that the angle is within 60 degrees. Regomi searches the whole circle.
STARTS = np.radians(np.arange(-60, 61, 15))


def mattes(shrink: list[int], share: list[float], steps: int) -> sitk.ImageRegistrationMethod:
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentagePerLevel(share, seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, steps, relaxationFactor=0.6)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel(shrink)
    method.SetSmoothingSigmasPerLevel([(factor - 1) / 2 for factor in shrink])
    return method


def simpleitk(fixed: Image, moving: Image) -> Image:
    """Climbs from each start on images shrunk fourfold, then refines the best on the full ones."""
    images = [sitk.GetImageFromArray(image.astype(np.float32)) for image in (fixed, moving)]
    small = [sitk.Shrink(sitk.SmoothingRecursiveGaussian(image, 2), [4, 4]) for image in images]
    centre = [(length - 1) / 2 for length in reversed(fixed.shape)]

    def climb(method: sitk.ImageRegistrationMethod, pair: list, start: sitk.Transform) -> float:
        method.SetInitialTransform(start, inPlace=True)
        try:
            method.Execute(*pair)
        except RuntimeError:  # The images have come apart.
            return np.inf
        return method.GetMetricValue()

    starts = [sitk.Euler2DTransform(centre, angle) for angle in STARTS]
    best = min(starts, key=lambda start: climb(mattes([1], [0.5], 50), small, start))
    climb(mattes([2, 1], [0.3, 0.15], 50), images, best)
    origin, down, right = (np.flip(best.TransformPoint(p)) for p in [(0, 0), (0, 1), (1, 0)])
    return np.vstack([np.c_[down - origin, right - origin, origin], [0, 0, 1]])


def simpleitk_filtered(fixed: Image, moving: Image) -> Image:
    """What a user who has seen the wild pixels would do."""
    return simpleitk(*(ndimage.median_filter(image, 3) for image in (fixed, moving)))


def measure(align: Callable[[Image, Image], Image], trials: list[Trial]) -> list[str]:
    errors, times = [], []
    for case in trials:
        start = time.perf_counter()
        matrix = align(case.fixed, case.moving)
        times.append(time.perf_counter() - start)
        errors.append(case.error(matrix))
    within = np.sum(np.less(errors, 1))
    spread = [f"{error:.2f}" for error in (np.median(errors), max(errors))]
    return [f"{within} of {len(trials)}", *spread, f"{1000 * np.mean(times):.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0, help="of the first trial")
    parser.add_argument("--transform", default="rigid")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(given.workers)
    sitk.ProcessObject.SetGlobalWarningDisplay(False)

    def ours(fixed: Image, moving: Image) -> Image:
        options = {"transform": given.transform, "workers": given.workers}
        return regomi.images.register(fixed, moving, **options).matrix

    methods = {"regomi": ours}
    if given.transform == "rigid" and not given.no_peer:
        methods |= {"SimpleITK": simpleitk, "SimpleITK after a median filter": simpleitk_filtered}

    def trials(wild: bool) -> list[Trial]:
        seeds = range(given.seed, given.seed + given.trials)
        return [trial(SCENES[s % len(SCENES)], given.transform, s, wild=wild) for s in seeds]

    print_table(
        f"{given.transform}, 256 by 256, workers={given.workers}; errors in pixels",
        ["images", "method", "within 1 pixel", "median error", "worst error", "ms a trial"],
        (
            [kind, name, *measure(align, cases)]
            for kind, cases in [("clean", trials(False)), ("4% wild", trials(True))]
            for name, align in methods.items()
            if kind != "clean" or align is not simpleitk_filtered
        ),
    )


if __name__ == "__main__":
    main()
