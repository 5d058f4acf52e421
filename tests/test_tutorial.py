"""Each command of the tutorial prints the lines that the page shows, in that order."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = re.findall(r"```console\n\$ (.*?)```", (ROOT / "docs" / "tutorial.md").read_text("utf-8"), re.DOTALL)
MODULES = {"stretto": "stretto", "xdsl-opt": "xdsl.tools.xdsl_opt"}


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_page_shows_what_the_command_prints(example, tmp_path):
    command, *shown = example.splitlines()
    program, *arguments = shlex.split(command)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    done = subprocess.run(
        [sys.executable, "-m", MODULES[program], *arguments],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        check=True,
        capture_output=True,
        text=True,
    )
    printed = iter((done.stderr + done.stdout).splitlines())
    for line in shown:
        pattern = re.compile(".*".join(map(re.escape, line.split("..."))))
        assert any(map(pattern.fullmatch, printed)), line
    assert shown or (tmp_path / arguments[-1]).stat().st_size
