"""The kinds of work in a run. Each is done in jobs, which end by themselves."""

import dataclasses
import json
import re
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from campaign import corpus, findings, tools
from campaign.state import CampaignError, Effort, State

# The spaces of small graphs, smallest first: a name, selfcheck's flags, and a number of parts that makes
# each take some seconds.
SPACES = [
    ("4 operators", "--operators 4", 4),
    ("3 operators and a wrapper", "--operators 3 --wrapper", 8),
    ("2 operators of the full alphabet", "--operators 2 --full-alphabet", 1),
    ("3 operators with parts", "--operators 3 --parts", 4),
    ("2 operators with parts and a wrapper", "--operators 2 --parts --wrapper", 4),
    ("5 operators", "--operators 5", 64),
    ("3 operators of the full alphabet", "--operators 3 --full-alphabet", 64),
    ("4 operators with parts", "--operators 4 --parts", 256),
    ("4 operators and a wrapper", "--operators 4 --wrapper", 256),
    ("2 operators of the full alphabet and a wrapper", "--operators 2 --wrapper --full-alphabet", 256),
    ("6 operators", "--operators 6", 2048),
]
PYTORCH = "scripts/inductor/worker"
# The name of a list in corpus/known, the worker, and its profile.
WORKERS = [
    ("inductor", PYTORCH, "functional"),
    ("reinplace", f"{PYTORCH} reinplace --avoid-known", "values"),
    ("mlir", "scripts/mlir/worker", "values"),
    ("xla", "scripts/xla/worker", "values"),
]
PYTORCH_CHECKS = ["runtime", "operator_samples"]  # They hold the translator against real tensors.


@dataclasses.dataclass
class Activity:
    name: str
    weight: float  # Its share of the time.
    longest_job: float  # In seconds.
    job: Callable[[int, float], Effort]  # Takes a seed and seconds.


class Work:
    def __init__(self, state: State, shard: int, shards: int) -> None:
        self.state = state
        self.skipped: dict[str, str] = {}
        every_part = [(space, part) for space in SPACES for part in range(space[2])]
        self._own_parts = every_part[shard::shards]
        self._parts_left = [
            (space, part)
            for space, part in self._own_parts
            if f"{space[0]}/{part}" not in state.progress.parts_done
        ]
        self._failing: defaultdict[str, set[bytes]] = defaultdict(set)  # By target.
        self._lock = threading.Lock()
        listing = tools.run([tools.PROPERTIES, "--gtest_list_tests"], 60).output
        self._properties = re.findall(r"^  Holds/(\w+)", listing, re.MULTILINE)

    def activities(self) -> list[Activity]:
        weights = {"judges": 4, "checker": 3, "session": 3, "maximal": 9, "pass": 2}
        # libFuzzer starts by running its whole corpus, so its jobs are long.
        chosen = [
            Activity(f"libFuzzer {target}", weights.get(target, 1), 600, partial(self._fuzz, target))
            for target in tools.GRAPH_TARGETS + tools.READER_TARGETS
        ]
        chosen += [
            Activity(f"random {target}", weights.get(target, 1), 30, partial(self._random, target))
            for target in tools.GRAPH_TARGETS
        ]
        chosen += [
            Activity(f"RapidCheck {name}", 0.2, 10, partial(self._property, name))
            for name in self._properties
        ]
        chosen += [
            Activity("exhaustive", 6, 30, self._exhaustive),
            Activity("diff ge", 1, 60, partial(self._diff, "ge", ["--rules", "ge"])),
        ]
        for subject, worker, profile in WORKERS:
            job = partial(self._diff, subject, ["--worker", worker, "--profile", profile])
            chosen += self._if_installed(worker.split()[0], Activity(f"diff {subject}", 2, 180, job))
        for check in PYTORCH_CHECKS:
            job = partial(self._pytorch, check)
            chosen += self._if_installed(PYTORCH, Activity(f"PyTorch {check}", 2, 300, job))
        return chosen

    def _if_installed(self, worker: str, activity: Activity) -> list[Activity]:
        check = tools.run([worker, "check"], 60)
        if check.status == 0:
            return [activity]
        self.skipped[activity.name] = check.output.strip()
        return []

    def _pytorch(self, check: str, seed: int, seconds: float) -> Effort:
        command: list[tools.Word] = ["scripts/python", f"python/tests/{check}_test.py"]
        command += ["--seed", str(seed), "--seconds", f"{seconds:.0f}"]
        outcome = tools.run(command, seconds + 3600, {"COPYPROOF": str(tools.COPYPROOF)})
        if outcome.status != 0:
            self._save_job(f"pytorch/{check}", outcome, command)
        return outcome.effort

    def _fuzz(self, target: str, seed: int, seconds: float) -> Effort:
        untriaged = self.state.subfolder("untriaged", target)
        command: list[tools.Word] = [
            tools.fuzzer(target),
            *tools.FUZZER_LIMITS,
            f"-seed={seed % 2**31 + 1}",
            f"-max_total_time={seconds:.0f}",
            f"-artifact_prefix={untriaged}/",
            f"-report_slow_units={tools.HANG_SECONDS}",
            "-verbosity=0",
        ]
        if tools.dictionary(target).exists():
            command.append(f"-dict={tools.dictionary(target)}")
        with tempfile.TemporaryDirectory() as scratch:
            with self._lock:
                folders = corpus.gather(self.state, target, self._failing[target], Path(scratch))
            outcome = tools.run([*command, *folders], seconds + 3600)
        if outcome.status != 0 and "Test unit written to" not in outcome.output:
            self._save_job(f"{target}/fuzzer-died", outcome, findings.replay_of_seeds(target))
        failing = findings.triage(self.state, target, outcome.output)
        with self._lock:
            self._failing[target] |= failing
        return outcome.effort

    def _selfcheck(self, way: str, target: str, flags: list[str], seconds: float) -> tools.Outcome:
        with tempfile.TemporaryDirectory() as scratch:
            current = Path(scratch) / "current.graph"
            outcome = tools.run(
                [
                    tools.SELFCHECK,
                    way,
                    target,
                    *flags,
                    "--findings",
                    self.state.findings,
                    "--current",
                    current,
                ],
                seconds + 4 * tools.HANG_SECONDS,
            )
            if outcome.status == 2 or not current.exists():
                raise CampaignError(f"selfcheck {way} {target}: {outcome.output}")
            if outcome.status not in (0, 1):
                home = target if target in tools.GRAPH_TARGETS else "judges"
                findings.keep_for_triage(self.state, home, current.read_bytes())
                findings.triage(self.state, home, outcome.output)
        return outcome

    def _random(self, target: str, seed: int, seconds: float) -> Effort:
        return self._selfcheck(
            "random", target, ["--seed", str(seed), "--seconds", f"{seconds:.0f}"], seconds
        ).effort

    def _exhaustive(self, _seed: int, seconds: float) -> Effort:
        with self._lock:
            if not self._parts_left:  # All has been seen, but not by today's code.
                self.state.progress.parts_done.clear()
                self._parts_left = list(self._own_parts)
            (name, flags, parts), part = self._parts_left.pop(0)
        outcome = self._selfcheck(
            "exhaustive", "deletions", [*flags.split(), "--shard", f"{part}/{parts}"], seconds
        )
        if outcome.status in (0, 1):
            self.state.progress.parts_done.append(f"{name}/{part}")
        return outcome.effort

    def _property(self, name: str, seed: int, seconds: float) -> Effort:
        parameters = f"RC_PARAMS=seed={seed} max_success={100 * seconds:.0f}"
        only = f"--gtest_filter=*.Holds/{name}"
        outcome = tools.run(
            ["env", parameters, tools.PROPERTIES, only],
            seconds + 4 * tools.HANG_SECONDS,
            {"COPYPROOF_FINDINGS": str(self.state.findings)},
        )
        if outcome.status != 0 and "Falsifiable" not in outcome.output:
            self._save_job(f"{name}/property-died", outcome, ["env", parameters, tools.PROPERTIES, only])
        return outcome.effort

    def _diff(self, subject: str, flags: list[str], seed: int, seconds: float) -> Effort:
        command: list[tools.Word] = [
            tools.COPYPROOF,
            "diff",
            *flags,
            "--jobs",
            "1",
            "--known",
            f"corpus/known/{subject}.txt",
        ]
        search = ["--seed", str(seed), "--seconds", f"{seconds:.0f}"]
        with tempfile.TemporaryDirectory() as scratch:
            outcome = tools.run([*command, *search, "--findings", scratch, "--json"], seconds + 3600)
            if outcome.status not in (0, 1):
                self._save_job(f"diff-{subject}/died", outcome, [*command, *search, "--no-save"])
                return outcome.effort
            result = json.loads(next(line for line in outcome.output.splitlines() if line.startswith("{")))
            for found in result["findings"]:
                files = {path.name: path.read_bytes() for path in Path(found["folder"]).iterdir()}
                findings.save(
                    self.state,
                    f"diff-{subject}/{found['signature']}",
                    json.dumps(found, indent=1),
                    [*command, "--no-save", "{folder}/before.graph"],
                    files,
                )
        outcome.effort.tally = {"graphs": result["graphs"]}
        return outcome.effort

    def _save_job(self, signature: str, outcome: tools.Outcome, replay: list[tools.Word]) -> None:
        """For a death that left no input: the job itself is the replay."""
        findings.save(self.state, signature, f"{outcome.output}\nexit status {outcome.status}", replay, {})
