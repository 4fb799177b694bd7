"""Holds that the manual's links lead somewhere, and that the README leads to each page."""

import re
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
MANUAL = sorted(REPOSITORY.glob("docs/*.md"))
PAGES = [*sorted(REPOSITORY.glob("*.md")), REPOSITORY / "corpus/README.md", *MANUAL]


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def links_in(page):
    """Returns the file and the anchor of each link that stays in the repository."""
    without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
    targets = [target.partition("#") for target in re.findall(r"\]\(([^):\s]+)\)", without_code)]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in targets]


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix())
def test_each_link_has_its_file_and_its_heading(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links_in(page)
        if not file.exists() or (anchor and anchor not in anchors_in(file))
    ]
    assert broken == []


def test_the_readme_links_to_each_page():
    linked = {file for file, _ in links_in(REPOSITORY / "README.md")}
    assert [page.name for page in MANUAL if page.resolve() not in linked] == []
