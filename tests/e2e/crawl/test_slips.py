from tests.support.commands import crawl, heritrixpy
from tests.support.web import page


def test_a_job_that_holds_slips_is_read_and_mended(tmp_path, serve):
    site, job = serve({"/": page()}), tmp_path / "job"
    crawl(job, site.url)
    with open(job / "job.toml", "a") as file:
        file.write('[scope]\nexclude = ["\\ba\\b", "\\feed", "[/a/, /b/]"]\n')
        file.write('include = ["http://(town,test,", "http://(*,town,", "town.test/a*"]\n')
        file.write('[overrides."http://(test,town)/"]\nscope.max-hops = 1\n')
    for command in ["status"], ["report"], ["verify"], ["why", site.url + "unseen"]:
        heritrixpy(command[0], job, *command[1:])
    crawl(job, scope__exclude="['/a/', '/b/']", scope__include="town.test")
    assert "town,test" not in (job / "job.toml").read_text()
