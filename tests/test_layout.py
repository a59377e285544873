"""Imports run one way: between the crate's folders, within each, and among the Python modules."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = sorted(path.parent for path in (ROOT / "src").glob("**/mod.rs"))


def code(path):
    """A Rust file without its comments and its tests."""
    return re.sub("//.*", "", path.read_text("utf-8").partition("#[cfg(test)]\nmod tests")[0])


def test_each_folder_uses_only_those_above_it():
    order = re.findall(r"`src/(\w+)/`", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    paths = list((ROOT / "src").glob("*/**/*.rs"))
    assert len(paths) > 100
    for path in paths:
        own = order.index(path.relative_to(ROOT / "src").parts[0])
        used = set(re.findall(r"crate::(\w+)", path.read_text("utf-8")))
        assert used <= set(order[: own + 1]), path


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: str(folder.relative_to(ROOT)))
def test_the_modules_of_a_folder_form_no_circle(folder):
    modules = {path.stem: path for path in folder.iterdir() if path.suffix != ".in"}
    # What the folder exports belongs to the module that it comes from.
    owners = {name: name for name in modules}
    for module, names in re.findall(r"use (\w+)::([^;]+);", code(modules.pop("mod"))):
        owners |= dict.fromkeys(set(re.findall(r"\w+", names)) - set(owners), module)
    whole = "::".join(["crate", *folder.relative_to(ROOT / "src").parts, ""])
    used = {}
    for name, module in modules.items():
        used[name] = set()
        for path in [module] if module.is_file() else module.glob("**/*.rs"):
            depth = len(path.relative_to(folder).parts) - (path.name == "mod.rs")
            pattern = rf"(?<!::)(?:{'super::' * depth}|{whole})(\w+|{{[^;]*}})"
            words = re.findall(r"(?<!::)\b\w+", " ".join(re.findall(pattern, code(path))))
            used[name] |= {owners[word] for word in words if word in owners} - {name}
    TopologicalSorter(used).prepare()


def test_the_python_modules_form_no_circle():
    paths = list((ROOT / "python").glob("regomi/**/*.py"))
    names = [".".join(path.relative_to(ROOT / "python").with_suffix("").parts) for path in paths]
    used = {name.removesuffix(".__init__"): set() for name in names}
    for name, path in zip(used, paths, strict=True):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module in used:
                inner = {f"{node.module}.{alias.name}" for alias in node.names}
                used[name] |= {
                    own if own in used else node.module for own in inner - {"regomi._core"}
                }
    assert len(used) > 50
    # The package itself imports its public modules only when they are asked for.
    TopologicalSorter(
        {name: own - {name} for name, own in used.items() if name != "regomi"}
    ).prepare()
