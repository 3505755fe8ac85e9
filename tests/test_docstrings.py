"""The examples in docstrings run."""

import doctest
import importlib
from pathlib import Path

import pytest

import coopcut

SOURCE = Path(coopcut.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples_in_docstrings(module):
    assert not doctest.testmod(importlib.import_module(module)).failed
