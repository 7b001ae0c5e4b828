import re

import click

import heritrixpy
from heritrixpy.cli import ctl, main
from tests.support.commands import ROOT
from tests.support.examples import examples

DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page).lower(), re.M)
    return [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]


def broken_links(page):
    """A link to a heading that its page has twice is broken too: it may lead to the wrong one."""
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchors(target).count(anchor) != 1):
            yield f"{name}#{anchor}"


def test_every_link_and_anchor_leads_somewhere():
    assert [f"{page.relative_to(ROOT)}: {it}" for page in PAGES for it in broken_links(page)] == []


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# `A`, b\n## Twice\n## Twice\n```sh\n# comment\n```\n"
        "[1](a.md) [2](#a-b) [3](b.md) [4](a.md#c) [5](#twice) [6](#comment)"
    )
    assert list(broken_links(page)) == ["b.md#", "a.md#c", "#twice", "#comment"]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [it for it in DOCS if f"({it.relative_to(ROOT)})" not in readme] == []


def test_the_layout_names_every_package():
    layout = (ROOT / "docs/architecture.md").read_text().partition("## Packages")[2]
    packages = [it.parent.name for it in ROOT.glob("heritrixpy/*/__init__.py")]
    assert packages
    assert [it for it in packages if f"`{it}`" not in layout] == []


PAGE = "docs/python.md"


def test_readme_has_the_first_example():
    assert examples(PAGE, "python")[0] in examples("README.md", "python")


def test_each_public_name_is_there_and_documented():
    docs = "".join(path.read_text() for path in DOCS)
    for name in heritrixpy.__all__:
        assert getattr(heritrixpy, name), name
        assert re.search(rf"\b{name}\b", docs), name


def test_the_examples_use_only_commands_and_options_that_exist():
    programs = {"heritrixpy": main.heritrixpy, "heritrixctl": ctl.heritrixctl}
    text = "".join(it for page in DOCS for kind in ("sh", "console") for it in examples(page, kind))
    text = text.replace("\\\n", "")
    lines = re.findall(r"^(?:\$ )?(heritrixpy|heritrixctl) ([a-z][\w-]*)([^#|\n]*)", text, re.M)
    lines = [it for it in lines if it[1] != "batch"]  # It reads Nutch's flags by itself.
    assert len(lines) > 80
    for program, name, arguments in lines:
        context = click.Context(programs[program])
        command = programs[program].get_command(context, name)
        assert command, f"{program} {name}"
        known = {flag for it in command.get_params(context) for flag in it.opts}
        assert set(re.findall(r" (--[\w-]+)", arguments)) <= known, f"{name}{arguments}"
