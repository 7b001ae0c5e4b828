"""A script that ties its life to its parent's, gives up the network and root, and becomes Chromium.

    launch.py PIPE LIFELINE UID GID online|offline PROGRAM ARGUMENT...

`subprocess` can neither renumber descriptors nor enter a namespace, and `preexec_fn` is unsafe in
a process with threads. This file imports only the standard library.
"""

import ctypes
import fcntl
import os
import signal
import sys

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_LIFELINE = 5


def _unshare_as_user() -> None:
    uid, gid = os.geteuid(), os.getegid()
    if ctypes.CDLL(None).unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
        raise PermissionError
    files = {"setgroups": "deny", "uid_map": f"{uid} {uid} 1", "gid_map": f"{gid} {gid} 1"}
    for name, content in files.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(content)


def _leave_network() -> None:
    """Enters an empty network namespace, where that is allowed. Chromium's flags do not need it."""
    if os.geteuid() == 0:
        ctypes.CDLL(None).unshare(_CLONE_NEWNET)
        return
    # A child tries first: some systems allow the namespace but not its maps, and it cannot be left.
    if (child := os.fork()) == 0:
        try:
            _unshare_as_user()
            if ctypes.CDLL(None).unshare(_CLONE_NEWUSER) == 0:  # The sandbox needs one inside it.
                os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1] == 0:
        _unshare_as_user()


def _die_with_parent(lifeline: int) -> None:
    """Has the kernel signal our process group when the other end of this pipe closes.

    A sandboxed process is the first of its PID namespace, so this kind of SIGKILL does not reach
    it. It ends when the browser's own process has gone, and SIGCONT lets it if it was stopped.
    """
    second = os.open(f"/proc/self/fd/{lifeline}", os.O_RDONLY | os.O_NONBLOCK)
    os.set_inheritable(second, True)
    for descriptor, number in ((lifeline, signal.SIGKILL), (second, signal.SIGCONT)):
        fcntl.fcntl(descriptor, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, number)
        fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_ASYNC)


def main() -> None:
    pipe, lifeline, uid, gid = map(int, sys.argv[1:5])
    network, *command = sys.argv[5:]
    moved = [fcntl.fcntl(it, fcntl.F_DUPFD_CLOEXEC, 10) for it in (pipe, pipe, lifeline)]
    os.close(pipe)
    os.close(lifeline)
    for number, descriptor in enumerate(moved, 3):  # Chromium reads 3 and writes 4.
        os.dup2(descriptor, number)
    if sys.platform == "linux":
        _die_with_parent(_LIFELINE)
        if network == "offline":
            _leave_network()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        if uid != os.geteuid():
            os.setgroups([])
            os.setgid(gid)
            os.setuid(uid)
        os.execv(command[0], command)
    except OSError as error:
        sys.exit(f"user {uid} cannot run it: {error.strerror}")


if __name__ == "__main__":
    main()
