"""The parts of scripts/nightly that need no fuzzer. ctest runs this with scripts/ on PYTHONPATH."""
import argparse
import hashlib
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from campaign import corpus, findings, tools
from campaign.activities import Activity
from campaign.main import Scheduler, parse_shard
from campaign.report import Report
from campaign.state import CampaignError, Effort, State

ASAN_OUTPUT = """
    #0 0x55 in __asan_memcpy (/build/fuzzers/om+0x1)
    #1 0x56 in copyproof::formats::ModelOfOm[abi:cxx11](std::string_view) graph/formats/ge/om.cc:40:3
    #2 0x57 in copyproof::ReadBytes(std::string) graph/formats/io.cc:9:1
SUMMARY: AddressSanitizer: heap-buffer-overflow (/build/fuzzers/om+0x1) in __asan_memcpy
"""


class CampaignTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a folder ")))
        self.state = State(self.folder)

    def tearDown(self) -> None:
        self.state.close()

    def reopen(self) -> None:
        self.state.close()
        self.state = State(self.folder)

    def test_one_run_at_a_time_uses_a_folder(self) -> None:
        with self.assertRaisesRegex(CampaignError, "another run"):
            State(self.folder)

    def test_spoilt_progress_is_refused_and_left_alone(self) -> None:
        (self.folder / "progress.json").write_text("[")
        with self.assertRaisesRegex(CampaignError, "progress.json: cannot read"):
            self.reopen()
        self.assertEqual((self.folder / "progress.json").read_text(), "[")

    def test_a_resumed_run_keeps_its_counts_and_repeats_no_seed(self) -> None:
        seeds = []

        def job(seed: int, _seconds: float) -> Effort:
            seeds.append(seed)
            time.sleep(0.01)
            return Effort(1, 0.01, 0, {"graphs": 2})

        for _ in range(2):
            minutes = (self.state.progress.elapsed + 0.5) / 60
            arguments = argparse.Namespace(jobs=2, shard=(1, 3), minutes=minutes)
            Scheduler(self.state, [Activity("a", 1, 1, job), Activity("b", 1, 1, job)], arguments).run()
            self.reopen()
        efforts = self.state.progress.efforts.values()
        self.assertEqual(sum(effort.tally["graphs"] for effort in efforts), 2 * len(set(seeds)))
        self.assertEqual({seed % 3 for seed in seeds}, {1})

    def test_a_shard_must_be_one_of_its_number(self) -> None:
        self.assertEqual(parse_shard("0/4"), (0, 4))
        for text in ("4/4", "-1/4", "1", "0/0"):
            self.assertRaises(argparse.ArgumentTypeError, parse_shard, text)

    def test_a_command_is_counted_and_cut_off(self) -> None:
        outcome = tools.run(["sh", "-c", "echo tally graphs 2; echo tally graphs 3; sleep 60"], 1)
        self.assertEqual((outcome.status, outcome.effort.tally), (124, {"graphs": 5}))

    def test_a_crash_is_named_for_our_innermost_function(self) -> None:
        kind, function = findings.crash_signature(ASAN_OUTPUT)
        self.assertEqual((kind, function), ("heap-buffer-overflow", "formats::ModelOfOm"))
        self.assertEqual(findings.crash_signature("Executed it in 3 ms"), ("not-reproduced", ""))

    def test_a_long_crash_report_keeps_its_start(self) -> None:
        output = "INFO: Seed: 1\n==7==ERROR: AddressSanitizer: heap-buffer-overflow" + 100 * ASAN_OUTPUT
        findings.save(self.state, "om/crash", findings.crash_report(output), ["true"], {})
        self.assertRegex(findings.read_all(self.state)[0].detail, "^==7==ERROR: .*\n +#0 ")

    def test_a_crash_that_does_not_replay_keeps_what_its_job_printed(self) -> None:
        findings.keep_for_triage(self.state, "om", b"input")
        clean = tools.run(["echo", "Executed it in 3 ms"], 60)
        with mock.patch.object(tools, "build"), mock.patch.object(tools, "run", return_value=clean):
            findings.triage(self.state, "om", ASAN_OUTPUT)
        [finding] = findings.read_all(self.state)
        self.assertEqual(finding.signature, "om/not-reproduced")
        self.assertIn("ModelOfOm", finding.detail)

    def test_libfuzzer_starts_without_the_inputs_that_have_failed(self) -> None:
        def starting_inputs(failing: set[bytes]) -> set[bytes]:
            with tempfile.TemporaryDirectory() as scratch:
                folders = corpus.gather(self.state, "pass", failing, Path(scratch))
                return {path.read_bytes() for folder in folders for path in folder.iterdir()}

        seed, grown = min(tools.seeds("pass").iterdir()).read_bytes(), b"x = Data(7)"
        (self.state.subfolder("corpus", "pass") / hashlib.sha1(grown).hexdigest()).write_bytes(grown)
        everything = starting_inputs(set())
        self.assertEqual(everything - starting_inputs({seed, grown}), {seed, grown})
        self.assertEqual(starting_inputs(set()), everything)

    def test_a_finding_is_saved_once_and_is_new_once(self) -> None:
        for content in (b"first", b"second"):
            findings.save(self.state, "om/crash", "<b>\x1b[2J", ["cat", "{folder}/input"], {"input": content})
        [finding] = findings.read_all(self.state)
        self.assertEqual(tools.run(finding.replay, 60).output, "first")

        report = Report(self.state.progress, [finding], {}, {"verifier/a.cc": (1, 4)})
        self.assertIn("## New: `om/crash`", report.markdown())
        self.assertIn("    <b>?[2J\n", report.markdown())
        self.assertIn("| **verifier/** | 1 | 4 | 25.0% |", report.markdown())
        self.assertEqual(ElementTree.fromstring(report.junit()).get("failures"), "1")
        self.state.progress.reported.append("om/crash")
        self.assertEqual(ElementTree.fromstring(report.junit()).get("failures"), "0")


if __name__ == "__main__":
    unittest.main()
