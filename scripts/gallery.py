"""Redraw the pictures of docs/gallery.md, by running the commands on that page.

    python scripts/gallery.py [FOLDER]

The searches are kept in FOLDER, if one is given, and resume from there.
"""

import re
import shlex
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image

from pipeemb.cli import main
from pipeemb.files import atomic

DOCS = Path(__file__).resolve().parents[1] / "docs"
MOST_PIXELS = 1_250_000


def commands(page):
    blocks = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.S | re.M))
    return [shlex.split(line)[1:] for line in blocks.replace("\\\n", " ").splitlines()]


def pictures(page):
    return [DOCS / link for link in re.findall(r"images/gallery/\w+\.webp", page)]


def shrink(source, target):
    with Image.open(source) as image:
        scale = min(1, (MOST_PIXELS / (image.width * image.height)) ** 0.5)
        small = image.convert("RGB").resize([round(side * scale) for side in image.size], Image.LANCZOS)
    # A PNG this small needs a palette, which shifts the pale tints and bands the colour bars.
    with atomic(target) as scratch:
        small.save(scratch, "WEBP", quality=80)


def redraw(kept=None):
    page = (DOCS / "gallery.md").read_text()
    with tempfile.TemporaryDirectory() as scratch, chdir(kept or scratch):
        for arguments in commands(page):
            try:
                main(arguments)
            except SystemExit as stop:
                if stop.code:
                    raise
        for target in pictures(page):
            source = min(Path().rglob(f"{target.stem}.png"), key=lambda path: len(path.parts))
            shrink(source, target)
            print(f"{target.name}: {target.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    redraw(*sys.argv[1:2])
