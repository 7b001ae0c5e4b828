"""Running a command in this process, which is many times quicker than starting one."""

import gc
import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from heritrixpy.cli import main
from heritrixpy.cli.running import run_command


class Done(NamedTuple):
    output: bytes
    stderr: str

    @property
    def stdout(self):
        return self.output.decode()


def command(*arguments, status=0):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    argv = ["heritrixpy", *map(str, arguments)]
    with (
        patch.object(sys, "argv", argv),
        patch.object(gc, "freeze"),  # Or this process's garbage would be kept for good.
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        ended = run_command(main.heritrixpy, "heritrixpy")
    done = Done(out.buffer.getvalue(), err.buffer.getvalue().decode())
    assert ended == status, done
    return done
