"""One running Chromium: sandboxed, never root, with a profile of its own.

It does not outlive this process. On Linux the kernel sees to that, and elsewhere Chromium ends
when its pipe closes.
"""

import os
import pwd
import re
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from twisted.internet import defer
from twisted.internet.protocol import Factory

from heritrixpy.browser.devtools import DevTools, DevToolsError, Disconnected
from heritrixpy.browser.profile import Profile
from heritrixpy.model import NO_BROWSER, NO_SANDBOX
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.threads import Reactor

_LAUNCH = str(Path(__file__).with_name("launch.py"))
START_SECONDS = 60
_NOBODY = 65534
# The rest of our environment may hold secrets, and proxy settings.
_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "CHROME_DEVEL_SANDBOX")
_FLAGS = (
    *("--remote-debugging-pipe", "--no-first-run", "--no-default-browser-check", "--log-level=2"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-domain-reliability", "--disable-client-side-phishing-detection", "--no-pings"),
    *("--disable-extensions", "--disable-component-extensions-with-background-pages"),
    *("--disable-default-apps", "--disable-breakpad", "--disable-crash-reporter"),
    *("--password-store=basic", "--use-mock-keychain", "--disable-dev-shm-usage"),
)
_SANDBOX_FAILED = re.compile(r"(?:usable|SUID|setuid) sandbox|no-sandbox|new namespace|zygote_host")
_SANDBOX_ADVICE = (
    "Chromium's sandbox cannot start: allow unprivileged user namespaces, or install its helper "
    "(on Debian, chromium-sandbox); a container needs a seccomp profile that allows them"
)


class CannotStart(CrawlError):
    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(advice)
        self.cause = cause


def browser_user() -> tuple[int, int]:
    if os.geteuid() != 0:
        return os.geteuid(), os.getegid()
    with suppress(KeyError):
        nobody = pwd.getpwnam("nobody")
        return nobody.pw_uid, nobody.pw_gid
    return _NOBODY, _NOBODY


class Chromium:
    """`start` it, talk to it through `devtools`, and `kill` it."""

    def __init__(self, reactor: Reactor, program: str) -> None:
        self._reactor = reactor
        self._program = program
        self._resources = ExitStack()
        self.devtools = DevTools()

    async def start(
        self, flags: Sequence[str], is_offline: bool, environment: Mapping[str, str] = {}
    ) -> None:
        """Raises CannotStart. `is_offline` asks for a network namespace with nothing in it."""
        try:
            try:
                self._spawn(flags, is_offline, environment)
                listing = self.devtools.call("SystemInfo.getProcessInfo")
                listed = await listing.addTimeout(START_SECONDS, self._reactor)
            except OSError as error:
                raise self._cannot_start(explain(error)) from None
            except (Disconnected, DevToolsError, defer.TimeoutError):
                raise self._failure() from None
            self._check_sandbox([it["id"] for it in listed["processInfo"]])
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        """Ends all of its processes, and removes its profile."""
        self._resources.close()

    def _spawn(
        self, flags: Sequence[str], is_offline: bool, environment: Mapping[str, str]
    ) -> None:
        uid, gid = browser_user()
        profile = Profile(uid, gid)
        self._resources.callback(profile.remove)
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        with ExitStack() as passed:
            ours, pipe = map(passed.enter_context, socket.socketpair())
            # Its messages are read only if it fails to start. Once this is full, they are dropped.
            self._messages, stderr = socket.socketpair()
            self._resources.enter_context(self._messages)
            passed.enter_context(stderr)
            for each in (ours, stderr, self._messages):
                each.setblocking(False)
            watched, lifeline = os.pipe()
            passed.callback(os.close, watched)
            self._resources.callback(os.close, lifeline)
            descriptors = [pipe.fileno(), watched]
            popen = subprocess.Popen(
                [
                    *(sys.executable, "-IS", _LAUNCH, *map(str, (*descriptors, uid, gid))),
                    *("offline" if is_offline else "online", self._program, *_FLAGS),
                    *(f"--user-data-dir={profile.home / 'profile'}", *flags),
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr.fileno(),
                pass_fds=descriptors,
                cwd=profile.home,
                env={**inherited, **environment}
                | dict.fromkeys(("HOME", "TMPDIR"), str(profile.home)),
                start_new_session=True,
            )
            self._resources.callback(_kill_group, popen)
            factory = Factory.forProtocol(lambda: self.devtools)
            self._reactor.adoptStreamConnection(ours.fileno(), socket.AF_UNIX, factory)
            self._resources.callback(self.devtools.transport.abortConnection)  # type: ignore[union-attr]

    def _failure(self) -> CannotStart:
        said = ""
        with suppress(OSError):
            said = self._messages.recv(65536).decode(errors="replace").strip()
        if _SANDBOX_FAILED.search(said):
            return CannotStart(NO_SANDBOX, _SANDBOX_ADVICE)
        return self._cannot_start(said.splitlines()[-1][:200] if said else "it did not answer")

    def _cannot_start(self, reason: str) -> CannotStart:
        advice = "install Chromium, or set browser.path to one that works"
        return CannotStart(NO_BROWSER, f"{self._program} did not start ({reason}): {advice}")

    def _check_sandbox(self, pids: list[int]) -> None:
        """The program may be a script that adds flags of its own."""
        for pid in pids:
            with suppress(OSError):
                flags = re.split(rb"[\0 ]", Path(f"/proc/{pid}/cmdline").read_bytes())
                if b"--no-sandbox" in flags:
                    advice = "remove that flag, or set browser.path to another Chromium"
                    raise CannotStart(NO_SANDBOX, f"{self._program} adds --no-sandbox: {advice}")


def _kill_group(popen: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(popen.pid, signal.SIGKILL)
    popen.wait()
