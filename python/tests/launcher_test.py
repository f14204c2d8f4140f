"""The console command of an installed package."""
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import copyproof.launcher


@pytest.fixture
def launcher(tmp_path: Path) -> Path:
    shutil.copy(copyproof.launcher.__file__, tmp_path)
    return program(tmp_path / "copyproof", f"{sys.executable}\nimport launcher\nexit(launcher.main())")


def program(path: Path, text: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!{text}\n")
    path.chmod(0o755)
    return path


def run(*words: str | Path, command: str | Path) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"COPYPROOF": str(command)}
    return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=60)


def test_its_own_command_comes_first_and_gets_the_arguments(launcher: Path) -> None:
    program(launcher.parent / "bin" / "copyproof", '/bin/sh\necho "$2"; exit 3')
    ran = run(launcher, "a", "b c", command="false")
    assert (ran.returncode, ran.stdout) == (3, "b c\n")


def test_the_command_does_not_inherit_ignored_signals(launcher: Path) -> None:
    assert run(launcher, "-c", "kill -PIPE $$", command="sh").returncode == -signal.SIGPIPE


def test_with_no_command_it_says_so_even_if_the_variable_names_the_launcher(launcher: Path) -> None:
    ran = run(launcher, command=launcher)
    assert ran.returncode == 2
    assert "set $COPYPROOF" in ran.stderr
