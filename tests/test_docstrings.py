"""Every public function and class documents its parameters and result, and its examples run."""

import doctest
import importlib
import inspect
import re
import runpy
from pathlib import Path

import pytest

import coopcut

SOURCE = Path(coopcut.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
public_objects = runpy.run_path(Path(__file__).parents[1] / "tools/api_page.py")["public_objects"]


def section(text, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", text, re.M | re.S)
    return found[1] if found else ""


def faults(value):
    """Return what a function's, method's or class's docstring lacks."""
    text = inspect.getdoc(value)
    if not text or text.startswith(f"{value.__name__}("):
        return ["a docstring"]
    if inspect.isclass(value) and issubclass(value, BaseException | dict):
        return []
    signature, is_class = inspect.signature(value), inspect.isclass(value)
    entries = section(text, "Parameters") + (section(text, "Attributes") if is_class else "")
    headings = " ".join(line.split(" : ")[0] for line in re.findall(r"^\S.*", entries, re.M))
    # pydantic's fields carry their own descriptions.
    described = {*re.findall(r"\w+", headings), *getattr(value, "model_fields", ()), "self", "cls"}
    named = [it.name for it in signature.parameters.values() if it.kind != it.VAR_KEYWORD]
    lacking = [name for name in named if name not in described and name[0] != "_"]
    returns = not is_class and signature.return_annotation not in (None, "None")
    if returns and not (section(text, "Returns") or section(text, "Yields")):
        lacking.append("Returns")
    return lacking


def methods_with_parameters(owner):
    for name, method in inspect.getmembers(owner, inspect.isroutine):
        is_ours = (getattr(method, "__module__", None) or "").startswith("coopcut")
        if is_ours and name[0] != "_" and set(inspect.signature(method).parameters) - {"self"}:
            yield f"{owner.__name__}.{name}", method


def test_public_names_have_numpy_docstrings():
    public = {name: value for _, name, value in public_objects()}
    assert {"segment", "measure_objects", "GibbsModel", "beetle"} <= set(public)
    for owner in filter(inspect.isclass, list(public.values())):
        public.update(methods_with_parameters(owner))
    lacking = [f"{name}: {', '.join(faults(it))}" for name, it in public.items() if faults(it)]
    assert not lacking, "\n".join(lacking)


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples_in_docstrings(module):
    assert not doctest.testmod(importlib.import_module(module)).failed
