import re
import sys

from tests.support.commands import BIN, ROOT, run
from tests.support.examples import EXAMPLE, run_line
from tests.support.web import page as html_page


def test_generated_pages_are_current():
    assert run(sys.executable, ROOT / "tools/make_docs.py", "--check").stdout == ""


def test_the_guide_leads_from_a_site_to_a_package(serve, tmp_path):
    site = serve(
        {"/": html_page("about.html"), "/about.html": html_page(text="<img src=logo.png>")}
    )
    guide = (ROOT / "docs/first-crawl.md").read_text()
    lines = re.findall(r"^(?:\$ )?(heritrixpy .*)", guide, re.M)
    said = "".join(run_line(line, site.url, tmp_path) for line in lines)
    assert f"missing-embed http-404 {site.url}logo.png {site.url}about.html" in said
    assert site.targets.count("/logo.png") == 2
    assert "all is well" in said
    assert (tmp_path / "library/library.wacz").exists()
    assert (tmp_path / "library-logs.tar.gz").exists()


def test_status_and_wacz_say_that_a_trial_crawl_was_cut_short(serve, tmp_path):
    site, job = serve({"/": html_page("a", "b", "c")}), tmp_path / "trial"
    run_line(
        f"heritrixpy crawl {EXAMPLE} --job trial --set limits.max-documents=1", site.url, tmp_path
    )
    status = run(BIN / "heritrixpy", "status", job).stdout
    assert status.startswith("trial: finished (Maximum number of documents limit hit)")
    assert "incomplete: the crawl trial has" in run(BIN / "heritrixpy", "wacz", job).stderr
