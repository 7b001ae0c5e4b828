"""Starting a command as a fork of a process that has already imported it.

Importing takes most of a short command's time. The fork is still a process of its own, with real
pipes, workers, signals and exit status. Its parent has imported only what the command would have.
"""

import atexit
import gc
import json
import os
import runpy
import select
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from inspect import signature
from pathlib import Path

# Each of these keeps a process for the whole run, so only the much used commands are listed.
_SUBCOMMANDS = ["crawl", "batch", "patch", "why", "report"]
_IMPORTS = {
    **{f"heritrixpy {it}": ["heritrixpy.cli.main", f"heritrixpy.cli.{it}"] for it in _SUBCOMMANDS},
    "heritrixctl --connect": ["heritrixpy.cli.ctl"],
    "twistd -n": ["twisted.scripts.twistd", "heritrixpy.cli.twistd"],
    "-m tests.support.scripted_node": ["heritrixpy.cli.crawl", "tests.support.simulation"],
}
_PIPE_ENDS = ["p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite"]
_parents, _usual_environment, _starting = {}, {}, threading.Lock()


def _environment():
    return {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}


def adopt_environment():
    """Runs between tests. A library may have changed the environment for the rest of the run."""
    if _environment() != _usual_environment:
        _usual_environment.clear()
        _usual_environment.update(_environment())
        while _parents:
            _parents.popitem()[1].close()


def popen(command, **options):
    """As `subprocess.Popen`, which it is for any other command, option or environment."""
    command = list(map(str, command))
    is_usual = os.path.isabs(command[0]) and options.keys() <= {"stdout", "stderr", "text", "cwd"}
    if is_usual and _name(command) in _IMPORTS and _environment() == _usual_environment:
        return _Fork(command, **options)
    return subprocess.Popen(command, **options)


def _name(command):
    command = command[1:] if command[:2] == [sys.executable, "-m"] else command
    return " ".join(command[:2]).removeprefix(f"{os.path.dirname(sys.executable)}/")


class _Fork(subprocess.Popen):
    def _execute_child(self, *arguments):
        given = signature(super()._execute_child).bind(*arguments).arguments
        sys.audit("subprocess.Popen", None, self.args, given["cwd"], None)  # See `Isolation`.
        pipes = [given[it] for it in _PIPE_ENDS]
        streams = [n if it == -1 else it for n, it in enumerate([pipes[0], pipes[3], pipes[5]])]
        self._channel, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(_parent(self.args), [b"."], [theirs.fileno(), *streams])
        self._close_pipe_fds(*pipes)
        request = [self.args, os.path.abspath(given["cwd"] or ".")]
        self._channel.sendall(json.dumps(request).encode() + b"\n")
        self.pid = self._receive_number()

    def _receive_number(self):
        data = self._channel.recv(4, socket.MSG_WAITALL)
        assert data, "the process that forks the commands has died"
        return int.from_bytes(data, signed=True)

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            waiting = select.poll()
            waiting.register(self._channel, select.POLLIN)
            if not waiting.poll(None if timeout is None else max(0, timeout) * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = self._receive_number()
            self._channel.close()
        return self.returncode


def _parent(command):
    name = _name(command)
    with _starting:
        if name not in _parents:
            ours, theirs = socket.socketpair()
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", __file__, str(theirs.fileno()), *_IMPORTS[name]],
                    stdin=subprocess.DEVNULL,
                    # Python looks at its streams as it starts, so they are pipes, as in the forks.
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[theirs.fileno()],
                )
            atexit.register(lambda: (ours.close(), process.wait()))
            # No fork would show a warning or an error from the imports, so it fails the test here.
            assert not (said := process.stderr.read()), said.decode()
            _parents[name] = ours
    return _parents[name]


def _serve(descriptor, *modules):
    """Returns in each fork, which then has the command's arguments, directory and streams."""
    sys.path.append(str(Path(__file__).parents[2]))  # For the modules of tests/support.
    gc.disable()
    for module in modules:
        import_module(module)
    gc.freeze()
    gc.enable()
    assert "twisted.internet.reactor" not in sys.modules, "the forks would share one reactor"
    os.dup2(1, 2)  # Tells `_parent` that the imports are over.
    with socket.socket(fileno=int(descriptor)) as tests:
        while descriptors := socket.recv_fds(tests, 1, 4)[1]:
            if not os.fork():
                break
            for it in descriptors:
                os.close(it)
            _reap()
        else:
            _reap()
            sys.exit()
    _fork_and_watch(*descriptors)


def _reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _fork_and_watch(descriptor, *streams):
    """Returns in the fork. This process stays to tell the test of its number and exit status."""
    with socket.socket(fileno=descriptor) as test:
        with test.makefile() as lines:
            sys.argv, directory = json.loads(lines.readline())
        os.chdir(directory)
        pid = os.fork()
        for number, stream in enumerate(streams):
            if not pid:
                os.dup2(stream, number)
            os.close(stream)
        if pid:
            with suppress(ConnectionError):
                test.sendall(pid.to_bytes(4))
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                test.sendall(status.to_bytes(4, signed=True))
            os._exit(0)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
    if sys.argv[0] == sys.executable:
        del sys.argv[:2]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, os.path.dirname(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")
