"""Replays a `fuzzer-died` finding with the real libFuzzer, in a checkout that has one tiny target."""
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from campaign import findings, tools
from campaign.activities import Work
from campaign.state import State

# The fuzzer soon finds new coverage in this, so a replay that mutates would save inputs.
TARGET = r"""
#include <stdlib.h>
#include <unistd.h>
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (access("dies", F_OK) == 0) _exit(9);
  if (size > 0 && access("crashes", F_OK) == 0) abort();
  static volatile int odd;
  for (size_t k = 0; k < size; ++k)
    if (data[k] & 1) odd = 1;
  return 0;
}
"""


@unittest.skipUnless(shutil.which("clang++-19"), "clang++-19 is not installed")
class ReplayTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a folder ")))
        self.root = folder / "checkout"
        self.enterContext(mock.patch.multiple(tools, ROOT=self.root, HANG_SECONDS=10, build=mock.DEFAULT))
        self.state = State(folder / "state")
        self.addCleanup(self.state.close)
        tools.seeds("om").mkdir(parents=True)
        (tools.seeds("om") / "seed").write_text("b")
        tools.fuzzer("om").parent.mkdir(parents=True)
        compiler: list[tools.Word] = ["clang++-19", "-fsanitize=fuzzer", "-xc++", "-"]
        subprocess.run([*compiler, "-o", tools.fuzzer("om")], input=TARGET, text=True, check=True)

    def assert_mended_after_a_replay(self, mended: bool) -> None:
        before = sorted(self.root.rglob("*"))
        findings.retire_mended(self.state)
        self.assertEqual(sorted(self.root.rglob("*")), before)
        self.assertEqual(len(findings.read_all(self.state)), 0 if mended else 1)

    def test_it_fails_until_the_fault_is_gone_and_writes_nothing_in_the_checkout(self) -> None:
        (self.root / "dies").touch()
        [fuzzing] = [each for each in Work(self.state, 0, 1).activities() if each.name == "libFuzzer om"]
        fuzzing.job(1, 1)
        self.assertEqual([each.signature for each in findings.read_all(self.state)], ["om/fuzzer-died"])
        self.assert_mended_after_a_replay(False)
        (self.root / "dies").rename(self.root / "crashes")
        self.assert_mended_after_a_replay(False)
        (self.root / "crashes").unlink()
        self.assert_mended_after_a_replay(True)

    def test_the_endless_command_that_the_first_release_stored_is_not_run(self) -> None:
        endless: list[tools.Word] = [tools.fuzzer("om"), *tools.FUZZER_LIMITS, "-seed=2", tools.seeds("om")]
        findings.save(self.state, "om/fuzzer-died", "exit status 9", endless, {})
        self.assert_mended_after_a_replay(True)


if __name__ == "__main__":
    unittest.main()
