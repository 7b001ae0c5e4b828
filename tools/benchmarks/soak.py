"""Two jobs of a service, with faults coming and going for ten minutes a round."""

import subprocess
import sys
from pathlib import Path

from benchmarks import rig


def run(directory: Path, rounds: int) -> None:
    """The namespaces give the run a small disk, name servers on port 53, and no way out."""
    apart = [rig.program("unshare"), "--map-root-user", "--net", "--mount", "--pid", "--fork"]
    driver = [sys.executable, "-m", "benchmarks.parts.soak_run", directory, 2 * rounds]
    if subprocess.call(list(map(str, [*apart, "--kill-child", "--mount-proc", *driver]))):
        sys.exit("the soak has failed")
