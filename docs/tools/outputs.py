"""Runs the examples of some pages, and writes what they print into those pages.

    python docs/tools/outputs.py docs/tutorial.md

A `text` block straight after a `python` block gets that block's output. In a `console` block, each line that
starts with `$ ` is run by the shell, and gets its output below it.
"""

import contextlib
import io
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

EXAMPLE = re.compile(
    r"(?P<source>```python ?(?P<packages>[\w ]*)\n(?P<code>.*?)```)(?P<shown>\n\n```text\n.*?```)?"
    r"|```console\n(?P<commands>.*?)```",
    re.DOTALL,
)


def tidy(output):
    return "".join(f"{line.rstrip()}\n" for line in output.splitlines())


def shell(command):
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True)
    return f"$ {command}\n{tidy(done.stdout.decode())}"


def refreshed(text):
    names = {}

    def run(example):
        if example["commands"]:
            commands = re.findall(r"^\$ (.*)", example["commands"], re.MULTILINE)
            return f"```console\n{''.join(map(shell, commands))}```"
        if not all(map(find_spec, example["packages"].split())):
            return example[0]
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(example["code"], names)
        shown = f"\n\n```text\n{tidy(output.getvalue())}```" if example["shown"] else ""
        return example["source"] + shown

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return EXAMPLE.sub(run, text)


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:]):
        page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8")
