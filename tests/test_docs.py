"""The examples in the README, the manual and the docstrings run, and print what they show."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import regomi

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [module.name for module in pkgutil.walk_packages(regomi.__path__, "regomi.")]


def page_examples(page):
    # A closing fence would be read as output.
    text = re.sub(r"^```.*$", "", page.read_text("utf-8"), flags=re.MULTILINE)
    return doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)


EXAMPLES = [page_examples(page) for page in PAGES] + [
    examples
    for module in MODULES
    for examples in doctest.DocTestFinder().find(importlib.import_module(module))
]


@pytest.mark.parametrize("examples", [e for e in EXAMPLES if e.examples], ids=lambda e: e.name)
def test_examples(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    failures = runner.run(examples).failed
    plt.close("all")
    assert failures == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
