import re
import sys

from tests.support.commands import ROOT, run
from tests.support.examples import run_line
from tests.support.web import page as html_page

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]


def test_generated_pages_are_current():
    assert run(sys.executable, ROOT / "tools/make_docs.py", "--check").stdout == ""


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
    layout = (ROOT / "docs/architecture.md").read_text().partition("## Layout")[2]
    packages = [it.parent.name for it in ROOT.glob("heritrixpy/*/__init__.py")]
    assert packages and [it for it in packages if f"`{it}`" not in layout] == []


def test_the_guide_leads_from_a_site_to_a_package(serve, tmp_path):
    site = serve(
        {"/": html_page("about.html"), "/about.html": html_page(text="<img src=logo.png>")}
    )
    guide = (ROOT / "docs/guide.md").read_text()
    lines = re.findall(r"^(?:\$ )?(heritrixpy .*)", guide, re.M)
    said = "".join(run_line(line, site.url, tmp_path) for line in lines)
    assert f"missing-embed http-404 {site.url}logo.png {site.url}about.html" in said
    assert site.targets.count("/logo.png") == 2
    assert "all is well" in said
    assert (tmp_path / "library/library.wacz").exists()
    assert (tmp_path / "library-logs.tar.gz").exists()
