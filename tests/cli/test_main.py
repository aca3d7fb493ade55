from pathlib import Path

import pytest

import wsdgpu
from wsdgpu.cli.main import main


def test_the_command_and_the_citation_file_name_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"wsdgpu {wsdgpu.__version__}\n"
    assert f"\nversion: {wsdgpu.__version__}\n" in (Path(__file__).parents[2] / "CITATION.cff").read_text()
