import re

import heritrixpy
from tests.support.commands import ROOT
from tests.support.examples import examples

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_links_to_sections_name_a_heading():
    for page in PAGES:
        for target, section in re.findall(r"\]\(([\w/.-]*)#([^)]+)\)", page.read_text()):
            text = (page.parent / target if target else page).read_text().lower()
            headings = re.findall(r"^#+ (.*)", text, re.M)
            anchors = [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]
            assert section in anchors, f"{page.name}: {target}#{section}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [it.name for it in ROOT.glob("docs/*.md") if f"(docs/{it.name})" not in readme] == []


def test_the_layout_names_every_package():
    layout = (ROOT / "docs/architecture.md").read_text().partition("## Packages")[2]
    packages = [it.parent.name for it in ROOT.glob("heritrixpy/*/__init__.py")]
    assert packages
    assert [it for it in packages if f"`{it}`" not in layout] == []


PAGE = "docs/spider.md"


def test_readme_has_the_first_example():
    assert examples(PAGE, "python")[0] in examples("README.md", "python")


def test_each_public_name_is_there_and_documented():
    docs = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    for name in heritrixpy.__all__:
        assert getattr(heritrixpy, name), name
        assert re.search(rf"\b{name}\b", docs), name
