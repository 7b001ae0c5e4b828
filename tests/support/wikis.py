"""Debian's MediaWiki and DokuWiki, filled with articles and served by PHP on loopback."""

import gzip
import os
import random
import shutil
import struct
import subprocess
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.commands import program, until
from tests.support.nginx import listens
from tests.support.web import free_port

_WORDS = (  # noqa: SIM905
    "river stone harbour mill bridge orchard meadow lantern market tower ferry garden quarry "
    "chapel forest valley island cellar granary furnace"
).split()
_FIRST_EDIT = 1_600_000_000


def articles(count, revisions):
    """Gives each article's revisions. One differs from the last by a word or by a paragraph."""
    chance = random.Random(count)

    def sentence():
        return " ".join(chance.choices(_WORDS, k=12)) + "."

    made = {}
    for number in range(count):
        name = f"{_WORDS[number % 20]}{_WORDS[number // 20]}"
        texts = [f"{sentence()} It is old. {sentence()}"]
        for revision in range(1, revisions):
            word = f" It is {chance.choice(_WORDS)} {_WORDS[revision % 20]}"
            edited = texts[-1].replace(" It is", word, 1)
            texts.append(edited if revision % 2 else f"{texts[-1]}\n\n{sentence()}")
        made[name] = texts
    return made


def picture(number):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 40, 40, 8, 0, 0, 0, 0))
    rows = zlib.compress((b"\0" + bytes([number]) * 40) * 40)
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def _installed(package):
    path = Path("/usr/share") / package
    if not (path / "index.php").exists():
        pytest.skip(f"{package} is not installed")
    return path


@contextmanager
def _serving(root, port, *options, **environment):
    command = [program("php"), *options, "-S", f"127.0.0.1:{port}", "-t", root]
    with subprocess.Popen(
        command, env=os.environ | environment, stderr=subprocess.DEVNULL
    ) as server:
        try:
            until(lambda: listens(port))
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


@contextmanager
def mediawiki(directory, texts, files):
    """Gives its URL. The front page links to the first article, and no page shows a file."""
    source, port, root = _installed("mediawiki"), free_port(), directory / "root"
    (root / "images").mkdir(parents=True)
    for path in source.iterdir():
        if path.name not in ("images", "LocalSettings.php"):
            (root / path.name).symlink_to(path)
    settings = directory / "LocalSettings.php"
    environment = {"MW_CONFIG_FILE": str(settings)}

    def maintain(script, *arguments):
        command = [program("php"), source / "maintenance" / script, *arguments]
        subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)

    # The installer's checks of the environment would make requests, so the server is our port.
    maintain(
        *("install.php", "--dbtype=sqlite", f"--dbpath={directory}", f"--confpath={directory}"),
        *(f"--server=http://127.0.0.1:{port}", "--scriptpath=", "--pass=only-for-this-test"),
        *("Wiki", "Keeper"),
    )
    with settings.open("a") as file:
        file.write(f"""
            $wgPingback = $wgUseInstantCommons = $wgEnableEmail = false;
            $wgEnableUploads = true;
            $wgUploadDirectory = "{root}/images";
            $wgCacheDirectory = "{directory}/cache";
        """)
    for revision in range(max(map(len, texts.values()))):
        pages = {name: its[revision] for name, its in texts.items()}
        pages |= {} if revision else {"Main Page": f"[[{next(iter(texts))}]]"}
        (directory / "texts").mkdir(exist_ok=True)
        for name, text in pages.items():
            (directory / "texts" / name).write_text(text)
        paths = [directory / "texts" / name for name in pages]
        maintain("importTextFiles.php", "--overwrite", "--rc", "--user=Keeper", *paths)
    (directory / "files").mkdir()
    for name, content in files.items():
        (directory / "files" / name).write_bytes(content)
    maintain("importImages.php", "--user=Keeper", directory / "files")
    maintain("runJobs.php")
    with _serving(root, port, **environment) as url:
        yield url


@contextmanager
def dokuwiki(directory, texts, files, is_fresh=False):
    """As `mediawiki`. Every other article and file is in a namespace, and its manual is there.

    In a fresh wiki, the articles too say noindex and nofollow.
    """
    source, data = _installed("dokuwiki"), directory / "data"
    kinds = "pages attic meta media media_attic media_meta cache index locks log tmp"
    for kind in kinds.split():
        (data / kind).mkdir(parents=True)
    (directory / "acl.auth.php").write_text("* @ALL 1\n")
    (directory / "users.auth.php").write_text("")
    (directory / "local.php").write_text(
        f"<?php $conf['savedir'] = '{data}'; $conf['updatecheck'] = 0; $conf['useacl'] = 1;"
        "$conf['dnslookups'] = 0; $conf['recent_days'] = 99999;"
        f"$conf['indexdelay'] = {10**10 * is_fresh};"
    )
    (directory / "first.php").write_text(f"<?php define('DOKU_CONF', '{directory}/');")
    moment, changes = _FIRST_EDIT, []
    for kind in ("pages", "attic", "meta", "media"):
        (data / kind / "town").mkdir()
    shutil.copytree("/var/lib/dokuwiki/data/pages/wiki", data / "pages" / "wiki")
    texts = {"town/" * (at % 2) + name: its for at, (name, its) in enumerate(texts.items())}
    for name, revisions in (texts | {"start": [f"[[{next(iter(texts))}]]"]}).items():
        own, spelled = [], name.replace("/", ":")
        for text in revisions:
            moment += 3600
            kind = "E" if own else "C"
            own.append(f"{moment}\t127.0.0.1\t{kind}\t{spelled}\t\t\t\t{len(text)}\n")
            (data / "attic" / f"{name}.{moment}.txt.gz").write_bytes(gzip.compress(text.encode()))
        (data / "pages" / f"{name}.txt").write_text(revisions[-1])
        os.utime(data / "pages" / f"{name}.txt", (moment, moment))
        (data / "meta" / f"{name}.changes").write_text("".join(own))
        changes += own
    (data / "meta" / "_dokuwiki.changes").write_text("".join(changes))
    for at, (name, content) in enumerate(files.items()):
        (data / "media" / ("town" * (at % 2)) / name).write_bytes(content)
    with _serving(source, free_port(), "-d", f"auto_prepend_file={directory}/first.php") as url:
        yield url
