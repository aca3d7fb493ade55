"""The examples in the manual print what it says they print."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/inspect.md", "docs/suggest.md"])
def test_examples_print_what_follows_them(page, tmp_path):
    examples = re.findall(r"```(sh|python)\n(.*?)```\n\n```text\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert examples
    for language, program, expected in examples:
        command = ["bash", "-ec", program] if language == "sh" else [sys.executable, "-c", program]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        # The last digits of a probability vary between processors.
        assert re.sub(r"(0\.\d\d)\d+", r"\1", done.stdout) == re.sub(r"(0\.\d\d)\d+", r"\1", expected)
