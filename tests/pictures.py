"""Runs a page's examples, prints their output, and stores the pictures that the page shows.

python tests/pictures.py docs/guides/noise.md
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WIDEST = 900  # Pixels.


def run_examples(page, command):
    """Run a page's `python` blocks, and give `command` the arguments of each `sparsekit` line."""
    namespace = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("sparsekit "):
                command(shlex.split(line, comments=True)[1:])


def in_new_process(arguments):
    print("$ sparsekit", shlex.join(arguments), flush=True)
    subprocess.run([sys.executable, "-m", "sparsekit", *arguments], check=True)


def store_pictures(page):
    for target in re.findall(r"!\[.*?\]\((.+?)\)", page.read_text("utf-8")):
        if (drawn := Path(Path(target).name)).exists():
            picture = Image.open(drawn).convert("RGB")
            picture.thumbnail((WIDEST, 2 * WIDEST), Image.Resampling.LANCZOS)
            picture.quantize(128, Image.Quantize.FASTOCTREE).save(page.parent / target)


if __name__ == "__main__":
    for page in [Path(each).resolve() for each in sys.argv[1:]]:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            run_examples(page, in_new_process)
            store_pictures(page)
            os.chdir(page.parent)
