"""Which way scripts/setup takes on systems unlike this one. Stand-ins play their package managers."""
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BASICS = "bash cksum cut dirname env flock fold mkdir nproc realpath rm sed touch".split()
MAKES_PREFIX = 'while [ "$1" != --prefix ]; do shift; done; mkdir -p "$2"'


class SetupTest(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a folder "))).resolve()
        self.checkout, self.bin = self.home / "checkout", self.home / "bin"
        shutil.copytree(ROOT / "scripts", self.checkout / "scripts")
        shutil.copy(ROOT / "environment.yml", self.checkout)
        self.bin.mkdir()
        for name in BASICS:
            (self.bin / name).symlink_to(str(shutil.which(name)))

    def stand_in(self, name: str, body: str = "") -> None:
        (self.bin / name).write_text(f'#!/bin/sh\necho "$*" >>"$HOME/{name}.calls"\n{body}\n')
        (self.bin / name).chmod(0o755)

    def calls(self, name: str) -> list[str]:
        log = self.home / f"{name}.calls"
        return log.read_text().splitlines() if log.exists() else []

    def with_apt(self, protobuf: str) -> None:
        """It has every package but clang 19 and its linker."""
        self.stand_in("sudo", '"$@"')
        self.stand_in("apt-get")
        self.stand_in("apt-cache", f'case $2 in *-19) ;; *) echo "  Candidate: {protobuf}" ;; esac')
        self.stand_in("dpkg", f"exit {int(protobuf < '3.21')}")

    def with_tools(self, cmake: str = "") -> None:
        self.stand_in("cmake", cmake)
        self.stand_in("ninja")
        self.stand_in("dot")

    def run_script(self, name: str, status: int = 0, **variables: str) -> str:
        environment = {"HOME": str(self.home), "PATH": str(self.bin), **variables}
        script = self.checkout / "scripts" / name
        ran = subprocess.run([script], env=environment, capture_output=True, text=True)
        self.assertEqual((ran.returncode, ran.stdout), (status, ""), ran.stderr)
        return ran.stderr

    def test_a_bare_system_is_told_both_ways(self) -> None:
        said = self.run_script("copyproof", 2)
        self.assertRegex(said, r"(?s)cmake is missing.*micromamba or conda.*libprotobuf-dev")

    def test_a_system_that_serves_is_asked_once(self) -> None:
        self.with_tools()
        self.stand_in("micromamba")
        self.assertEqual(self.run_script("setup") + self.run_script("setup"), "")
        self.assertEqual((len(self.calls("cmake")), self.calls("micromamba")), (1, []))

    def test_apt_is_not_asked_for_a_compiler_that_it_lacks(self) -> None:
        self.with_apt("3.21.12")
        self.with_tools()
        self.run_script("setup")
        self.assertRegex(self.calls("apt-get")[-1], r"install .* g\+\+ .* ccache\b")
        self.assertNotIn("-19", self.calls("apt-get")[-1])

    def test_an_old_distribution_is_left_alone_and_release_builds_with_conda(self) -> None:
        self.with_apt("3.12.4")
        self.with_tools('echo "$COPYPROOF_CONDA_PREFIX" >"$HOME/prefix"; [ "$1" = --preset ]')
        self.stand_in("conda", MAKES_PREFIX)
        self.assertIn("protobuf 3.12.4", self.run_script("setup"))
        self.assertEqual(self.run_script("setup") + self.run_script("build"), "")
        self.assertEqual((self.calls("apt-get"), len(self.calls("conda"))), ([], 1))
        self.assertIn("-C build/release", self.calls("ninja")[0])
        prefix = (self.home / "prefix").read_text().strip()
        self.assertIn(f"{prefix} --override-channels --channel conda-forge gxx ", self.calls("conda")[0])

    def test_forcing_conda_leaves_release_to_the_system(self) -> None:
        self.with_tools('echo "$2:${COPYPROOF_CONDA_PREFIX:+conda}" >>"$HOME/presets.calls"')
        self.stand_in("micromamba", MAKES_PREFIX)
        self.run_script("build", COPYPROOF_CONDA="1")
        self.run_script("build")
        self.assertEqual(self.calls("presets"), ["conda:conda", "release:"])

    def test_a_failed_install_is_tried_again(self) -> None:
        self.stand_in("micromamba", MAKES_PREFIX + "; exit 1")
        self.assertIn("micromamba failed", self.run_script("setup", 2))
        self.stand_in("micromamba", MAKES_PREFIX)
        self.run_script("setup")
        self.assertEqual(len(self.calls("micromamba")), 2)


if __name__ == "__main__":
    unittest.main()
