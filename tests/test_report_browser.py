"""The report in Chromium, on a desktop's screen and on a phone's."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import regomi
from cases.real import penguins_file

NAMES = ["<b id=planted>bold</b>", '"><i id=planted>', "{{ 7 * 7 }} &amp;", "値" * 30, "w" * 300]

# The texts in cards that run into each other, or out of their card.
CLASHES = """[...document.querySelectorAll('.card')].flatMap(card => {
    const texts = [...card.querySelectorAll('.ticks span, .lines > bdi, .lines > span, .along')];
    const box = each => each.getBoundingClientRect();
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
    return texts.filter(a => box(a).left < box(card).left || box(a).right > box(card).right
        || texts.some(b => a !== b && meet(box(a), box(b)))).map(each => each.textContent);
})"""


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium, as from `apt-get install chromium`"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture(scope="module")
def narrow():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 5)) + 2 * rng.normal(size=(300, 1)), columns=NAMES)
    table[NAMES[1]] = np.where(table[NAMES[1]] > 0, NAMES[0], "</svg><u id=planted>")
    table.loc[40:, NAMES[2]] = np.nan
    return regomi.report(table, NAMES[0], title=NAMES[1])


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    return regomi.report(rng.normal(size=(60, 120)) + 3 * rng.normal(size=(60, 30)).repeat(4, 1))


@pytest.fixture(scope="module")
def penguins():
    return regomi.report(pd.read_csv(penguins_file()), "sex")


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize("page", ["narrow", "wide", "penguins"])
def test_the_page_fits_the_screen_and_asks_for_nothing(tab, page, width, request, tmp_path):
    request.getfixturevalue(page).save(path := tmp_path / "report.html")
    asked, faults = [], []
    tab.on("request", lambda sent: asked.append(sent.url))
    tab.on("console", lambda message: faults.append(message.text))
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(path.as_uri())
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
    assert faults == []
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    sizes = "all => all.map(each => parseFloat(getComputedStyle(each).fontSize))"
    assert min(tab.locator("body *").evaluate_all(sizes)) >= 11
    widths = "all => all.map(each => each.getBoundingClientRect().width)"
    assert min(tab.locator(".card svg").evaluate_all(widths)) >= 90
    assert tab.evaluate(CLASHES) == []
    assert tab.evaluate("[...document.images].map(e => e.naturalWidth)") == [120] * (page == "wide")


def test_names_and_labels_stay_text_in_a_notebook(tab, narrow):
    tab.set_content(narrow._repr_html_())
    frame = tab.frame_locator("iframe")
    assert frame.locator("h1").inner_text() == NAMES[1]
    assert frame.locator("#planted").count() == tab.locator("#planted").count() == 0
    assert frame.locator("#columns .name").all_inner_texts()[:4] == NAMES[:4]
    assert "</svg><u id=planted>" in frame.locator("#columns").inner_text()


def test_a_cell_on_few_rows_is_small(tab, narrow):
    tab.set_content(narrow.html)
    sides = tab.evaluate(
        """[...document.querySelectorAll('.map path:has(title)')]
            .map(cell => [cell.textContent, +cell.getAttribute('d').match(/h(\\d+)/)[1]])"""
    )
    few, many = ([side for text, side in sides if f"on {n} rows" in text] for n in (40, 300))
    assert max(few) < min(many) / 2
