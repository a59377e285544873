"""What the benchmarks of registration share: the peer, and timed runs on one thread."""

import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from cases.doubtful import is_hit
from cases.images import Image, Trial
from common import cpu_time
from regomi.images import Registration, VolumeRegistration, register, register_volumes

sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
sitk.ProcessObject.SetGlobalWarningDisplay(False)


class Recipe(NamedTuple):
    """How SimpleITK is run. Lengths are in the unit of the spacing."""

    starts: list[tuple[float, ...]]
    """Euler angles in degrees. From each, it climbs on coarse images."""
    coarse: float
    coarse_share: float
    """Of the coarse pixels, those that are sampled."""
    levels: dict[int, float]
    """The best start is refined with the images shrunk by each factor, on that share of them."""
    step: float


FLAT = Recipe([(angle,) for angle in range(-60, 61, 15)], 4, 0.5, {2: 0.3, 1: 0.15}, 4)
SOLID = Recipe([(0, 0, 0), *itertools.product([-18, 18], repeat=3)], 8, 0.2, {2: 0.1, 1: 0.02}, 4)


def mattes(pair: list, start: sitk.Transform, levels: dict[int, float], step: float) -> float:
    """Climbs Mattes information from `start`, which it changes, and gives the cost at the end."""
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentagePerLevel(list(levels.values()), seed=1)
    # Gradients are taken at the samples alone, which is much the faster.
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(step, 0.01, 100, relaxationFactor=0.8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel(list(levels))
    pixel = min(pair[0].GetSpacing())
    method.SetSmoothingSigmasPerLevel([pixel * (factor - 1) / 2 for factor in levels])
    method.SetInitialTransform(start, inPlace=True)
    try:
        method.Execute(*pair)
    except RuntimeError:  # The images have come apart.
        return np.inf
    return method.GetMetricValue()


def simpleitk(case: Trial, recipe: Recipe | None = None, *, median: bool = False) -> Image:
    """A rigid multi-start. `median` filters first, as would a user who saw the wild pixels."""
    axes = case.fixed.ndim
    recipe = recipe or (FLAT if axes == 2 else SOLID)
    spacings = [np.broadcast_to(spacing, axes).astype(float) for spacing in case.spacings.values()]
    images, coarse = [], []
    for pixels, spacing in zip((case.fixed, case.moving), spacings, strict=True):
        # SimpleITK numbers an array's axes from the last.
        image = sitk.GetImageFromArray(pixels.astype(np.float32))
        image.SetSpacing(spacing[::-1].tolist())
        images.append(sitk.Median(image, [1] * axes) if median else image)
        factors = np.rint(recipe.coarse / spacing[::-1]).astype(int).tolist()
        blurred = sitk.SmoothingRecursiveGaussian(images[-1], recipe.coarse / 2)
        coarse.append(sitk.Shrink(blurred, factors))
    centre = ((np.array(case.fixed.shape) - 1) / 2 * spacings[0])[::-1].tolist()
    euler = sitk.Euler2DTransform if axes == 2 else sitk.Euler3DTransform
    starts = [euler(centre, *np.radians(angles)) for angles in recipe.starts]
    best = min(
        starts, key=lambda start: mattes(coarse, start, {1: recipe.coarse_share}, recipe.step)
    )
    mattes(images, best, recipe.levels, recipe.step)
    corners = np.vstack([np.diag(spacings[0]), np.zeros(axes)])
    *ends, origin = (
        np.flip(best.TransformPoint(np.flip(p).tolist())) / spacings[1] for p in corners
    )
    return np.vstack([np.c_[np.transpose(ends - origin), origin], np.eye(axes + 1)[-1]])


def align(case: Trial, transform: str = "rigid") -> Registration | VolumeRegistration:
    method = register if case.fixed.ndim == 2 else register_volumes
    return method(case.fixed, case.moving, transform=transform, **case.options, workers=1)


METHODS = {"regomi": lambda case: align(case).matrix, "SimpleITK": simpleitk}


class Run(NamedTuple):
    error: float
    is_hit: bool
    seconds: float
    """Of the processor."""


def timed(method: Callable[[Trial], Image], case: Trial) -> Run:
    seconds, matrix = cpu_time(partial(method, case))
    return Run(case.error(matrix), is_hit(case, matrix), seconds)


def summary(runs: list[Run]) -> list[str]:
    """The hits, the median error, and the mean and the median time in milliseconds."""
    errors, hits, seconds = zip(*runs, strict=True)
    times = (f"{1000 * average(seconds):,.0f}" for average in (np.mean, np.median))
    return [f"{sum(hits)} of {len(runs)}", f"{np.median(errors):.2f}", *times]


def beside_peer(trials: Callable[[bool], Iterable[Trial]]) -> Iterable[list[str]]:
    """Each method runs on each trial in turn, so that all meet the same load on the machine."""
    for kind, wild in [("clean", False), ("corrupted", True)]:
        methods = dict(METHODS)
        if wild:
            methods["SimpleITK after a median filter"] = lambda case: simpleitk(case, median=True)
        runs = [[timed(method, case) for method in methods.values()] for case in trials(wild)]
        totals = np.sum([[run.seconds for run in row] for row in runs], axis=0)
        for name, own, total in zip(methods, zip(*runs, strict=True), totals, strict=True):
            yield [kind, name, *summary(own), f"{total / totals[0]:.1f}"]


def alone(transform: str, trials: Iterable[tuple[str, Trial]]) -> list[object]:
    """The summary, the misses with their errors, and how many of those were called reliable."""
    runs, misses, fooled = [], [], 0
    for name, case in trials:
        seconds, found = cpu_time(partial(align, case, transform))
        run = Run(case.error(found.matrix), is_hit(case, found.matrix), seconds)
        runs.append(run)
        if not run.is_hit:
            misses.append(f"{name} ({run.error:.1f})")
            fooled += found.reliable
    return [*summary(runs), ", ".join(misses), fooled]


def header(unit: str) -> list[str]:
    within = "within 1 pixel" if unit == "pixels" else "within 2 mm"
    return [within, f"median error ({unit})", "mean time (ms)", "median time (ms)"]
