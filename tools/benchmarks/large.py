"""Files of 100 MB, random and text, on one core, beside wget."""

import os
import shutil
import sys
from pathlib import Path
from statistics import median

from benchmarks import manual, rig

FILES, SIZE = 3, 100_000_000


def run(directory: Path, rounds: int) -> None:
    (root := directory / "site").mkdir()
    text = b"".join(path.read_bytes() for path in sorted(rig.MANUAL.glob("*.html")))
    (root / "random.bin").write_bytes(os.urandom(SIZE))
    (root / "text.bin").write_bytes((text * (SIZE // len(text) + 1))[:SIZE])
    with rig.nginx(directory, root, FILES) as sites:
        for name in ("random", "text"):
            usages: dict[manual.Side, list[rig.Usage]] = {manual.heritrixpy: [], manual.wget: []}
            captures = []
            for _ in range(rounds):
                for side, its in usages.items():
                    (out := directory / "out").mkdir()
                    its.append(side(out, [f"{site}{name}.bin" for site in sites]))
                    captures.append(rig.captured(list(out.rglob("*.warc.gz"))))
                    shutil.rmtree(out)
            if len(captures[0]) != FILES or any(it != captures[0] for it in captures):
                sys.exit("the two sides archived different files")
            ours, theirs = (
                FILES * SIZE / 1e6 / median(it.wall for it in its) for its in usages.values()
            )
            peak = max(it.peak_bytes for it in usages[manual.heritrixpy]) / 1e6
            print(
                f"{name}: {ours:.0f} MB/s, largest process {peak:.0f} MB; wget {theirs:.0f} MB/s. "
                f"Ratio: {ours / theirs:.2f}"
            )
