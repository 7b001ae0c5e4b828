import io
import tarfile

from heritrixpy import bundle_manifest
from tests.support.driver import A, Driver, fan
from tests.support.simulation import Web


def test_secrets_are_in_no_answer_log_or_bundle(tmp_path):
    ctl, job = Driver(tmp_path, Web(fan(3))), tmp_path / "jobs/j"
    cookies = {"name": "jar", "content": b"a.example\tFALSE\t/\tFALSE\t0\tid\tmine"}
    ctl.run("j", A, cookies=cookies)
    ctl.advance(2)
    login = f'login.sites={{site="{A}", headers=["X-Key: s3cret"]}}'
    answers = [
        ctl("set", "j", changes=[login, "network.proxy-password=s3cret"]),
        ctl("get", "j"),
    ]
    ctl("checkpoint", "j")
    ctl.until(lambda: ctl.states() == "finished")
    assert b"X-Key: s3cret\r\n" in ctl.web.asked[-1].wire
    assert b"id=mine" in ctl.web.asked[0].wire
    assert "s3cret" not in repr(answers)
    assert "********" in repr(answers)
    holders = [it for it in tmp_path.rglob("*") if it.is_file() and b"s3cret" in it.read_bytes()]
    assert {(it.name, it.stat().st_mode & 0o077) for it in holders} == {("job.toml", 0)}

    (tmp_path / "list").write_text(f"C+ {job}/job.toml")
    bundle_manifest("b", tmp_path / "list", bundle := io.BytesIO())
    assert b"s3cret" not in bundle.getvalue()
    with tarfile.open(fileobj=io.BytesIO(bundle.getvalue())) as tar:
        assert b"proxy-password" in tar.extractfile("b/configurations/job.toml").read()
