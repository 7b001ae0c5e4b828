"""Plug-in packages, installed for one test."""

import os
import sys

import pytest

from heritrixpy.plugins import registry

FAULTY = """
import os, pathlib, typing
import heritrixpy

def fail_on(name, url):
    if url.endswith(name):
        raise OSError(28, f"no {name}")

class Extractor(heritrixpy.Extractor):
    def extract(self, document, links):
        if document.url.endswith("extractor"):
            links.add("before")
            links.add(("not", "text"))

class Rule(heritrixpy.Rule):
    def decide(self, candidate):
        fail_on("rule", candidate.url)

class Processor(heritrixpy.Processor):
    mode: typing.Literal["a", "b"] = "a"
    place: pathlib.Path | None = None

    def __post_init__(self):
        if self.mode == "b":
            raise ValueError("b is\\nnot ready")

    def process(self, response):
        fail_on("processor", response.url)
        if response.url.endswith("fatal"):
            os._exit(1)
        response.count(f"child of {os.getppid()}")

class Report(heritrixpy.Report):
    columns = ["url"]

    def rows(self, job):
        yield "one", "too many"
"""
ENTRY_POINTS = "".join(
    f"[heritrixpy.{kind.lower()}s]\nfaulty = faulty:{kind}\nlost = nowhere:X\nalien = os:getcwd\n"
    for kind in ("Extractor", "Rule", "Processor", "Report")
)
RULE = 'scope.rules=[{rule="faulty"}]'


@pytest.fixture
def target(tmp_path, monkeypatch):
    """A place to install into, which this process and its children see."""
    (target := tmp_path / "installed").mkdir()
    monkeypatch.syspath_prepend(target)
    monkeypatch.setenv("PYTHONPATH", str(target), prepend=os.pathsep)
    registry._installed.cache_clear()
    yield target
    registry._installed.cache_clear()
    sys.modules.pop("faulty", None)


@pytest.fixture
def faulty(target):
    (target / "faulty.py").write_text(FAULTY)
    (about := target / "faulty-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: faulty\nVersion: 1\n")
    (about / "entry_points.txt").write_text(ENTRY_POINTS)
