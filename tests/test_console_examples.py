"""Each command in a `console` block of the manual prints the lines that the page shows, in that order."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    f"{page.stem}-{number}": example
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for number, example in enumerate(re.findall(r"```console\n\$ (.*?)```", page.read_text("utf-8"), re.DOTALL))
}
MODULES = {"stretto": "stretto", "xdsl-opt": "xdsl.tools.xdsl_opt"}
FOUND_A_DIFFERENCE = 1


def check_command(command, shown, folder):
    program, *arguments = shlex.split(command)
    done = subprocess.run(
        [sys.executable, "-m", MODULES[program], *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == (FOUND_A_DIFFERENCE if any(": differs" in line for line in shown) else 0), done.stderr
    printed = iter((done.stderr + done.stdout).splitlines())
    for line in shown:
        pattern = re.compile(".*".join(map(re.escape, line.split("..."))))
        assert any(map(pattern.fullmatch, printed)), line
    assert shown or (folder / arguments[-1]).stat().st_size


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_page_shows_what_the_commands_print(name, tmp_path):
    for folder in ("examples", "benchmarks", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    for step in EXAMPLES[name].split("\n$ "):
        command, *shown = step.splitlines()
        check_command(command, shown, tmp_path)
