"""Installs conda-forge's MinIO server, which the S3 tests use, into the directory that is given."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def main(prefix: Path) -> None:
    system = VirtualPackage.detect()
    packages = await solve(["conda-forge"], ["minio-server"], virtual_packages=system)
    await install(packages, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).absolute()))
    os._exit(0)  # rattler's threads at times crash an interpreter that shuts down under them.
