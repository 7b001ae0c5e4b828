"""`heritrixpy manifest-bundle`, with the arguments of Heritrix's manifest_bundle.pl."""

import string
import sys
from pathlib import Path

import click

from heritrixpy.cli.running import say
from heritrixpy.heritrix.bundle import bundle_manifest
from heritrixpy.util.errors import UsageError


@click.command(
    "manifest-bundle",
    params=[click.Option([f"-{it}", f"type_{it}"], hidden=True) for it in string.ascii_uppercase],
)
@click.argument("name", metavar="CRAWL_NAME")
@click.argument("manifest", metavar="MANIFEST_FILE", type=click.Path(path_type=Path))
@click.option("-f", "file", metavar="TAR", default="-", help="Default: standard output.")
@click.option("-z", "compress", is_flag=True, help="Compress it with gzip.")
def command(name: str, manifest: Path, file: str, compress: bool, **types: str | None) -> None:
    """Write a tar of the files that a crawl-manifest.txt marks with +.

    They go under CRAWL_NAME/configurations, logs and reports. -C, -L, -R or any other capital
    letter, with a directory, says where files of that type go.
    """
    if file == "-" and sys.stdout.isatty():
        raise UsageError("a tar is not for a terminal; give -f FILE, or redirect it")
    directories = {kind[-1].upper(): it for kind, it in types.items() if it is not None}
    output = sys.stdout.buffer if file == "-" else file
    bundle_manifest(name, manifest, output, compress=compress, directories=directories, warn=say)
