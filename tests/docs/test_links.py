"""The manual's links, and the paths that it names, lead somewhere."""

import re

import pytest
from pages import PAGES, name_of, prose_of
from programs import REPOSITORY


def links_of(page):
    """The file and the anchor of each link into the repository."""
    prose = re.sub(r"`[^`]*`", "", prose_of(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_paths_that_it_names_exist(page):
    folders = r"\.ci|backends/(?!command/)|client/|core/|deploy/|docs/|proto/|server/|tests/"
    paths = re.findall(rf"(?<=[` ])(?:{folders})[\w./*-]*[\w*](?=[`\s])", page.read_text())
    assert [path for path in paths if not any(REPOSITORY.glob(path))] == []


def test_a_link_leads_to_each_page():
    linked = {file for page in PAGES for file, _ in links_of(page) if file != page}
    assert set(PAGES[1:]) - linked == set()
