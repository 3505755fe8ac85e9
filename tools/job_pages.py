"""Run the manual's job pages, and rewrite their outputs and pictures: python tools/job_pages.py.

A `text` block holds what the `sh` or `python` block before it prints. A table below the comment
`<!-- FILE.csv -->` holds some columns of that file's first rows. tests/test_manual.py checks both.
"""

import contextlib
import csv
import io
import re
import runpy
import shlex
import tempfile
from pathlib import Path

from distributed import LocalCluster
from job_pictures import draw_pictures

from coopcut import cli

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted((ROOT / "docs/jobs").glob("*.md")), ROOT / "README.md"]
EXAMPLE = re.compile(
    r"```(?P<language>sh|python)\n(?P<code>[^`]*)```\n\n```text\n(?P<output>[^`]*)```\n"
    r"|<!-- (?P<file>\S+\.csv) -->\n(?P<header>.*)\n.*\n(?P<rows>(?:\|.*\n)+)"
)
SCHEDULER = "tcp://HEAD:8786"


def make_practice_files():
    runpy.run_path(str(ROOT / "examples/practice_files.py"), run_name="__main__")


def run_command(line):
    """Run a line of a page in this process. The page's cluster is one on this machine."""
    if SCHEDULER in line:
        with LocalCluster(
            1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster:
            run_command(line.replace(SCHEDULER, cluster.scheduler_address))
        return
    program, *arguments = shlex.split(line)
    assert program == "coopcut", line
    try:
        cli.main(arguments)
    except SystemExit as ending:
        if ending.code:
            raise RuntimeError(f"This failed: {line}") from None


def printed_by(language, code):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        if language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                run_command(line)
    return output.getvalue().replace("\\", "/")


def rounded(cell):
    if not re.fullmatch(r"\d+\.\d+", cell):
        return cell
    return f"{float(cell):.0f}" if float(cell) >= 100 else f"{float(cell):.3g}"


def first_rows(file, header, count):
    columns = header.replace("|", " ").split()
    with Path(file).open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))[:count]
    return "".join(f"| {' | '.join(rounded(row[name]) for name in columns)} |\n" for row in rows)


def results(page):
    """Run a page's examples in the current folder. Yield where each result stands, and its text."""
    for example in EXAMPLE.finditer(page):
        if example["code"]:
            yield example.span("output"), printed_by(example["language"], example["code"])
        else:
            count = example["rows"].count("\n")
            yield example.span("rows"), first_rows(example["file"], example["header"], count)


def rewrite(path):
    page = path.read_text(encoding="utf-8")
    for (start, stop), result in reversed(list(results(page))):
        page = page[:start] + result + page[stop:]
    path.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        make_practice_files()
        with contextlib.chdir("practice"):
            for path in PAGES:
                rewrite(path)
            draw_pictures(ROOT / "docs/images")
