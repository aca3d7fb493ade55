"""The examples in the manual print what it says they print, and it keeps up with the command line."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import wsdgpu
from wsdgpu.cli.main import COMMANDS, build_parser

ROOT = Path(__file__).parents[1]
PAGES = [
    "README.md",
    "docs/tutorial.md",
    "docs/python.md",
    "docs/inputs.md",
    "docs/inspect.md",
    "docs/count.md",
    "docs/suggest.md",
    "docs/discover.md",
    "docs/abbreviations.md",
    "docs/languages.md",
    "docs/all-words.md",
]


@pytest.mark.parametrize("page", PAGES)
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


@pytest.mark.parametrize("command", COMMANDS)
def test_the_page_of_commands_has_every_option_and_no_other(command):
    sections = dict(part.split("\n", 1) for part in (ROOT / "docs/cli.md").read_text().split("\n## "))
    own, shared = (set(re.findall(r"--[a-z][a-z-]*", sections[name])) for name in (f"`{command}`", "Shared options"))
    [commands] = (action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    spellings = [set(action.option_strings) for action in commands.choices[command]._actions if action.dest != "help"]
    assert [names for names in spellings if names and not names & (own | shared)] == []
    assert own <= set().union(*spellings)


def test_the_python_page_has_every_public_name():
    page = (ROOT / "docs/python.md").read_text()
    assert [name for name in wsdgpu.__all__ if f"`{name}" not in page] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles], file
