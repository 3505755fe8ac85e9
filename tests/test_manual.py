"""The job pages and the README give the outputs that they show. tools/job_pages.py renews them."""

import contextlib
import importlib
import re
from pathlib import Path

import pytest

pytest.importorskip("distributed")
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[1] / "tools")
    job_pages = importlib.import_module("job_pages")
    settings_page = importlib.import_module("settings_page")

COUNT = re.compile(r"\d+ (?:objects|nuclei|fibres)")
NUMBER = re.compile(r"\d+(?:\.\d+)?")


@pytest.fixture(scope="module")
def practice(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("manual")):
        job_pages.make_practice_files()
        return Path("practice").absolute()


def numbers(text):
    return [float(number) for number in NUMBER.findall(text)]


@pytest.mark.parametrize("path", job_pages.PAGES, ids=lambda path: path.stem)
def test_a_page_shows_what_its_code_gives(path, practice, monkeypatch):
    monkeypatch.chdir(practice)
    page = path.read_text(encoding="utf-8")
    results = list(job_pages.results(page))
    assert len(results) == page.count("```text") + page.count(".csv -->") > 0
    for (start, stop), result in results:
        shown = page[start:stop]
        assert NUMBER.sub("#", result) == NUMBER.sub("#", shown)
        assert COUNT.findall(result) == COUNT.findall(shown)
        # Another type of processor may round differently, and so move a few pixels.
        assert numbers(result) == pytest.approx(numbers(shown), rel=0.03), result


def test_the_settings_page_is_up_to_date():
    assert (job_pages.ROOT / "docs/settings.md").read_text(encoding="utf-8") == settings_page.page()
