"""Draws the manual's pictures: some shapes, and the report."""

import shutil

import matplotlib.pyplot as plt
import numpy as np
from playwright.sync_api import sync_playwright

import regomi
from cases.real import rdataset
from common import FIGURES


def shapes_of_pairs() -> None:
    rng = np.random.default_rng(0)
    x, noise, more_noise = rng.normal(size=(3, 1000))
    angle = rng.uniform(0, 2 * np.pi, 1000)
    shapes = {
        "line": (x, x + 0.75 * noise),
        "parabola": (x, x**2 + 0.5 * noise),
        "wave": (angle, np.cos(3 * angle) + 0.3 * noise),
        "ring": (np.cos(angle) + 0.1 * more_noise, np.sin(angle) + 0.1 * noise),
        "independent, tied": (np.maximum(x, 0), noise.round()),
    }
    figure, axes = plt.subplots(1, len(shapes), figsize=(10, 2.4), layout="constrained")
    for ax, (name, pair) in zip(axes, shapes.items(), strict=True):
        score, pearson = regomi.mutual_info(*pair, normalize=True), np.corrcoef(pair)[0, 1]
        ax.scatter(*pair, s=4, alpha=0.5, linewidths=0)
        ax.set(title=name, xticks=[], yticks=[])
        ax.set_xlabel(f"regomi {score:.2f}   Pearson {abs(pearson):.2f}")
    figure.savefig(FIGURES / "shapes.png", dpi=90)


def report() -> None:
    page = regomi.report(rdataset("modeldata", "wa_churn"), "churn", title="Which customers leave")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1240, "height": 624})
        tab.set_content(page.html)
        tab.screenshot(path=FIGURES / "report.png")


def main() -> None:
    shapes_of_pairs()
    report()
