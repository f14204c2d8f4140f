"""Shares a run's time out among the activities, and takes it from its start to its report."""

import argparse
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from campaign import corpus, findings, tools
from campaign.activities import Activity, Work
from campaign.report import Report
from campaign.state import CampaignError, Effort, State, write_atomically

SHORTEST_JOB = 1  # In seconds. To libFuzzer, 0 means for ever.
SAVE_SECONDS = 5


def say(text: str) -> None:
    sys.stderr.write(f"nightly: {text}\n")  # In one piece, as several threads speak.


class Scheduler:
    """Keeps every core busy, always with the activity that has had the least of its share."""

    def __init__(self, state: State, activities: list[Activity], arguments: argparse.Namespace) -> None:
        self._state = state
        self._activities = activities
        self._jobs: int = arguments.jobs
        self._shard, self._shards = arguments.shard
        self._start = time.monotonic() - state.progress.elapsed
        self._end = self._start + 60 * arguments.minutes
        self._seconds_per_weight = (
            60 * arguments.minutes * self._jobs / sum(each.weight for each in activities)
        )
        self._given = defaultdict(
            float, {name: effort.seconds for name, effort in state.progress.efforts.items()}
        )
        self._lock = threading.Lock()

    def run(self) -> None:
        with ThreadPoolExecutor(self._jobs) as pool:
            running = {pool.submit(self._work) for _ in range(self._jobs)}
            while running:
                ended, running = wait(running, SAVE_SECONDS, FIRST_EXCEPTION)
                with self._lock:
                    self._state.progress.elapsed = time.monotonic() - self._start
                    self._state.save()
                for worker in ended:
                    if worker.exception():
                        self._end = 0
                    worker.result()

    def _work(self) -> None:
        progress = self._state.progress
        while (left := self._end - time.monotonic()) > 0:
            with self._lock:
                activity = min(self._activities, key=lambda each: self._given[each.name] / each.weight)
                share_left = activity.weight * self._seconds_per_weight - self._given[activity.name]
                seconds = max(SHORTEST_JOB, min(activity.longest_job, share_left, left))
                self._given[activity.name] += seconds
                progress.next_seed += 1
                seed = progress.next_seed * self._shards + self._shard
            start = time.monotonic()
            effort = activity.job(seed, seconds)
            with self._lock:
                self._given[activity.name] += time.monotonic() - start - seconds
                progress.efforts.setdefault(activity.name, Effort()).add(effort)
            minutes_left = max(self._end - time.monotonic(), 0) / 60
            say(f"{activity.name}: {effort.seconds:.0f} s; {minutes_left:.1f} minutes left")


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not int(match[1]) < int(match[2]) <= 1024:
        raise argparse.ArgumentTypeError("it must be I/N, with I from 0 to N-1 and N at most 1024")
    return int(match[1]), int(match[2])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/nightly",
        description="Runs every fuzzer and check for a set time. See docs/fuzzing.md.",
        epilog="Exits with 0 if nothing is new, 1 if there is a new finding, and 2 if it could not run.",
    )
    parser.add_argument(
        "--minutes",
        type=float,
        required=True,
        metavar="N",
        help="of searching; building, pruning and measuring coverage come on top",
    )
    parser.add_argument(
        "--state",
        type=Path,
        required=True,
        metavar="DIR",
        help="keeps the corpus, findings and report; an interrupted run resumes from it",
    )
    parser.add_argument(
        "--shard",
        type=parse_shard,
        default=(0, 1),
        metavar="I/N",
        help="be machine I of N, from 0: other seeds and other small graphs than the rest",
    )
    parser.add_argument(
        "--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N", help="default: one a core"
    )
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="only the activities with this in their name"
    )
    arguments = parser.parse_args()
    if not 0 < arguments.minutes < 1e6 or arguments.jobs < 1:
        parser.error("--minutes and --jobs must be positive")
    return arguments


def begin_or_resume(state: State) -> None:
    progress = state.progress
    if progress.finished:
        findings.retire_mended(state)
        progress.reported = [
            each.signature for each in findings.read_all(state) if each.signature in progress.reported
        ]
        progress.finished, progress.elapsed, progress.efforts = False, 0, {}
        state.save()
    else:
        say(f"resuming after {progress.elapsed / 60:.1f} minutes")
    for target in corpus.TARGETS:
        findings.triage(state, target)


def run(arguments: argparse.Namespace) -> int:
    state = State(arguments.state)
    subprocess.run([tools.ROOT / "scripts/setup", "test"], check=True)
    tools.build("release", "copyproof", "selfcheck", "properties_tests")
    work = Work(state, *arguments.shard)
    activities = [each for each in work.activities() if arguments.only in each.name]
    if not activities:
        raise CampaignError(f"--only: no activity has '{arguments.only}' in its name")
    if any(each.name.startswith("libFuzzer") for each in activities):
        tools.build("fuzz", "fuzzers")  # Else that can wait for a crash, or for the pruning.
    begin_or_resume(state)
    Scheduler(state, activities, arguments).run()

    say("pruning the corpus, and measuring its coverage")
    corpus.prune(state, arguments.jobs)
    report = Report(
        state.progress, findings.read_all(state), work.skipped, corpus.measure_coverage(state, arguments.jobs)
    )
    write_atomically(state.folder / "report.md", report.markdown())
    write_atomically(state.folder / "junit.xml", report.junit())
    print(f"{report.headline()} See {state.folder / 'report.md'}", flush=True)
    new = [each.signature for each in report.findings if report.is_new(each)]
    state.progress.reported += new
    state.progress.finished = True
    state.save()
    return 1 if new else 0


def main() -> int:
    signal.signal(
        signal.SIGINT, signal.SIG_DFL
    )  # Ctrl-C is one more kill, which the state is made to survive.
    try:
        return run(parse_arguments())
    except (CampaignError, OSError, subprocess.CalledProcessError) as error:
        say(str(error))
        return 2
