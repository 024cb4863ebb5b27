"""Every example in the manual runs, every link leads somewhere, and the references are current."""

import re
from pathlib import Path

import pytest

import reference
from pictures import BLOCK, run_examples

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=name)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(arguments):
        run = cli(*arguments)
        assert run.code == 0, f"{arguments}\n{run.err}"

    run_examples(page, command)


def test_links_lead_somewhere():
    broken = [
        f"{name(page)}: {target}"
        for page in PAGES
        for target in re.findall(r"\]\((?!http|#)([^)#\s]+)", page.read_text("utf-8"))
        if not (page.parent / target).exists()
    ]
    assert broken == []


def test_the_references_match_the_code():
    for file, text in reference.pages().items():
        assert (reference.FOLDER / file).read_text("utf-8") == text, "run python tests/reference.py"
