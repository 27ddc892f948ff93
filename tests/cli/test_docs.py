"""The docs' links lead somewhere, and what they quote in a `console` block is what the binary prints."""

import re
import shlex

import pytest
from harness import ROOT, gpuwhy

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
QUOTES = [
    pytest.param(command, output, id=f"{page.name}: {command}")
    for page in PAGES
    for command, output in re.findall(r"^```console\n\$ gpuwhy ([^\n]*)\n(.*?)^```", page.read_text(), re.M | re.S)
]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and the anchor of each link within the project."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_their_anchors_resolve(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{target.name} has no heading for #{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    paths = re.findall(r"`((?:src|tests|scripts|benchmarks|examples|python)/[\w./-]*)[` ]", prose_of(page))
    assert [path for path in paths if not re.search("[A-Z]{2}", path) and not (ROOT / path).exists()] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {target for target, _ in links_of(ROOT / "README.md")} == {ROOT / "README.md"}


@pytest.mark.parametrize(("command", "quoted"), QUOTES)
def test_quoted_output_is_what_the_binary_prints(command, quoted):
    """A line of `...` stands for any lines."""
    printed = "\n" + gpuwhy(*shlex.split(command), cwd=ROOT, env={"COLUMNS": "120"}).stdout
    for passage in filter(None, re.split(r"^ *\.\.\.\n", quoted, flags=re.M)):
        assert "\n" + passage in printed, f"the page quotes\n{passage}but the output goes on{printed}"
        printed = "\n" + printed.partition("\n" + passage)[2]


def test_the_readme_and_the_walkthrough_quote_the_demo():
    assert {"README.md: demo", "walkthrough.md: demo"} <= {quote.id for quote in QUOTES}
