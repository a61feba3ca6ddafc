"""Runs the commands and the Python of a guide, in order, in the current folder: `python guide.py PAGE.md`.

A command must succeed, unless its comment starts with `fails`. A block of Python whose first line is a
comment with a file's name is saved as that file.
"""

import re
import subprocess
import sys
import time
from pathlib import Path


def run(command, status, **options):
    print(f"$ {command}", flush=True)
    start = time.monotonic()
    ran = subprocess.run(command, check=False, **options)
    print(f"[{time.monotonic() - start:.1f} s]", flush=True)
    if ran.returncode != status:
        sys.exit(f"its status was {ran.returncode}, not {status}")


for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", Path(sys.argv[1]).read_text(), re.M | re.S):
    if language == "sh":
        for line in block.replace("\\\n", "").splitlines():
            run(line, int("# fails" in line), shell=True)
    elif named := re.match(r"# (\S+\.py)\n", block):
        Path(named[1]).write_text(block)
    else:
        Path("example.py").write_text(block)
        run([sys.executable, "example.py"], 0)
