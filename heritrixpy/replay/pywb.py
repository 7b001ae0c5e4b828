"""Runs pywb, which has an environment of its own, as a child that cannot outlive this process."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections import deque
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from heritrixpy.util.errors import CrawlError
from heritrixpy.util.text import one_line

LOOPBACK = "127.0.0.1"
WORKER = "/static/sw.js"
PASS = "X-Replay-Pass"
"""A header of the request to pywb, which pywb repeats when it asks for the record."""
LIST_PASS = "listpass"
"""A parameter of a CDX query, which pywb repeats when it asks for the lines."""

_START_SECONDS = 120
# The shell's child waits for the end of its input, which comes when this process ends in any way.
_TIED = 'exec 3<&0; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'
_NOT_FOR_PYWB = ("PYTHONPATH", "PYTHONHOME", "PYWB_", "SOCKS_")


def find_wayback() -> str:
    if not (path := shutil.which("wayback")):
        raise CrawlError(
            "replay needs pywb, and its wayback command is not on the PATH; run: pipx install pywb"
        )
    return os.path.abspath(path)


def configuration(source: str) -> dict[str, object]:
    """Has pywb ask `source` for all its index lines and records, and gives it nothing else.

    pywb takes a collection's name for a route, so this one serves every NAME that has a directory
    in collections/. Jobs can then come and go without a restart. The # drops what pywb appends.
    """
    asked = "{_input_req.env[PATH_INFO]}&{matchType}&{closest}"
    index = {
        "type": "cdx",
        "api_url": f"{source}/index/{{{LIST_PASS}}}?{asked}&{{url}}&{{key}}#",
        "replay_url": "",
    }
    collection = {
        "index_group": {"archive": index},
        "timeout": 600,
        "archive_paths": f"{source}/record/{{_input_req.status_headers[{PASS}]}}/",
    }
    return {
        "collections": {"<path_param_value>": collection},
        "enable_auto_colls": False,
        "client_side_replay": True,
        "csp-header": "",
        "ui": {"logo_home_url": "/"},
    }


def _environment() -> dict[str, str]:
    """A proxy of the user's would be sent pywb's requests to itself and to us."""
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(_NOT_FOR_PYWB) or name.lower().endswith("_proxy"))
    } | {"no_proxy": "*"}


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


class Pywb:
    def __init__(self, wayback: str, directory: Path, source: str) -> None:
        self.port = _free_port()
        self._wayback = wayback
        self._names = directory / "collections"
        self._names.mkdir()
        (directory / "config.yaml").write_text(json.dumps(configuration(source)))
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _TIED, "sh", wayback, "-b", LOOPBACK, "-p", str(self.port)],
            cwd=directory,
            env=_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C is for this process to act on.
        )
        self._output: deque[bytes] = deque(maxlen=1)
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()

    def _read_output(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            self._output.extend(it for it in lines if it.strip() and b'] "' not in it)

    def add_name(self, name: str) -> None:
        (self._names / name).mkdir(exist_ok=True)

    def status_of(self, target: str) -> int:
        """0 if pywb does not answer."""
        connection = HTTPConnection(LOOPBACK, self.port, timeout=_START_SECONDS)
        with suppress(OSError, HTTPException), closing(connection):
            connection.request("GET", target)
            return connection.getresponse().status
        return 0

    def unsuitable(self) -> CrawlError:
        return CrawlError(
            f"{self._wayback} is not a pywb that heritrixpy can run; "
            "run: pipx install --force 'pywb==2.10.*'"
        )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not (status := self.status_of(WORKER)):
            if ending := self.ending(0.05):
                raise CrawlError(f"pywb could not start ({ending}); run: pipx install --force pywb")
            if time.monotonic() > deadline:
                raise CrawlError(f"pywb has not started in {_START_SECONDS} s; try {self._wayback}")
        if status != 200:  # Releases before 2.9 have no service worker.
            raise self.unsuitable()

    def ending(self, seconds: float) -> str:
        """Waits up to `seconds` for pywb to end, and says how it has. Empty if it has not."""
        try:
            status = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return ""
        if status < 0:
            return f"killed by signal {-status}"
        self._reader.join(1)
        said = b"".join(self._output).decode(errors="replace").strip()
        return one_line(said[:300]) or f"exit status {status}"

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        assert self._process.stdin
        self._process.stdin.close()
