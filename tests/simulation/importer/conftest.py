import json
import tomllib
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from heritrixpy.cli.import_job import command


@pytest.fixture
def imported(tmp_path):
    """imported(files) writes them and imports the first. What was left out is in `left`."""

    def imported(files):
        for name, content in files.items():
            (tmp_path / "old" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "old" / name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        job = tmp_path / "job"
        arguments = [str(tmp_path / "old" / next(iter(files))), str(job), "--json"]
        output = CliRunner().invoke(command, arguments, catch_exceptions=False).stdout
        seeds = (job / "seeds.txt").read_text() if (job / "seeds.txt").exists() else ""
        return SimpleNamespace(
            path=job,
            output=output,
            settings=tomllib.loads((job / "job.toml").read_text()),
            seeds=seeds.splitlines()[1:],
            left={it["setting"]: it["reason"] for it in json.loads(output)["not_carried_over"]},
        )

    return imported
