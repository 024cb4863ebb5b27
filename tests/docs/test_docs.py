"""Every example in the manual runs, every link leads somewhere, and the references are current."""

import re
from pathlib import Path

import pytest

import reference
from pictures import BLOCK, run_examples

ROOT = Path(__file__).resolve().parents[2]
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


def links(page):
    """Yield the file and the anchor of each link within the project."""
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    broken = [
        f"{name(page)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_page_is_in_an_index():
    indexes = [page for page in PAGES[1:] if page.name == "README.md"]
    listed = {target for index in indexes for target, _ in links(index)}
    assert [name(page) for page in PAGES if page.name != "README.md" and page not in listed] == []


def test_the_references_match_the_code():
    for file, text in reference.pages().items():
        assert (reference.FOLDER / file).read_text("utf-8") == text, "run python tests/reference.py"
