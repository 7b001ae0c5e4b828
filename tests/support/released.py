"""What tools/make_stores.py and the tests of its stores share. Imports nothing of heritrixpy."""

import subprocess
import tarfile
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import msgpack

from tests.support.web import page, response

STORES = Path(__file__).parents[1] / "contract/stores"
SEED = "http://library.example/"
PAGES = [SEED, *(f"{SEED}{n}" for n in range(1, 13))]
AT_CHECKPOINT, STALLED = PAGES[3], PAGES[6]
"""The pages that a crawl was waiting for at its checkpoint, and when it was killed."""
EMBED, LINK, TRAP = f"{SEED}banned.png", f"{SEED}banned.html", f"{SEED}a/a/a/a/a/a/"
"""The seed refers to these, and the crawls reject them."""

_DUMP = """
local reads = {
  hash = {'HGETALL'}, set = {'SMEMBERS'}, list = {'LRANGE', 0, -1},
  zset = {'ZRANGE', 0, -1, 'WITHSCORES'},
}
local keys = {}
for _, key in ipairs(redis.call('KEYS', '*')) do
  local kind = redis.call('TYPE', key).ok
  keys[#keys + 1] = {key, kind, redis.call(reads[kind][1], key, unpack(reads[kind], 2))}
end
table.sort(keys, function(a, b) return a[1] < b[1] end)
return cmsgpack.pack(keys)
"""
_LOAD = """
for _, it in ipairs(cmsgpack.unpack(ARGV[1])) do
  local key, kind, items = unpack(it)
  for at = 1, kind == 'zset' and #items or 0, 2 do
    items[at], items[at + 1] = items[at + 1], items[at]
  end
  local writes = {hash = 'HSET', set = 'SADD', list = 'RPUSH', zset = 'ZADD'}
  redis.call(writes[kind], key, unpack(items))
end
return 'loaded'
"""


def answer(request):
    """Answers as a proxy would, so that the URLs hold no port."""
    if request.target not in PAGES:
        return response("gone", 404)
    number = int(urlsplit(request.target).path[1:] or 0)
    links = PAGES[3 * number + 1 : 3 * number + 4]
    if number:
        return page(*links, text=f"harbour chart{number}")
    return page(*links, LINK, TRAP, embeds=[EMBED], text="harbour")


def through(site):
    """The options that send every request to `site`."""
    return [f"--set=network.proxy={site.origin}", "--set=dns.resolver=proxy"]


def unpack(name, directory):
    with tarfile.open(STORES / f"{name}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # New in Python 3.11.4.
        archive.extractall(directory)
    return directory / name


def redis_cli(port, *words, given=None):
    command = ["redis-cli", "-h", "127.0.0.1", "-p", str(port), "--raw", *map(str, words)]
    return subprocess.run(command, input=given, capture_output=True, check=True, timeout=20).stdout[
        :-1
    ]


def dump_keys(port):
    """Every key, as msgpack. Redis's own dump would not load into an older Redis."""
    keys = msgpack.unpackb(redis_cli(port, "EVAL", _DUMP, 0), raw=True)
    for _, kind, items in keys:  # Even a read can change the order of a hash or a set.
        if kind == b"hash":
            items[:] = chain(*sorted(zip(items[::2], items[1::2], strict=True)))
        elif kind == b"set":
            items.sort()
    return msgpack.packb(keys, use_bin_type=False)


def load_keys(port, keys):
    assert redis_cli(port, "-x", "EVAL", _LOAD, 0, given=keys) == b"loaded"
