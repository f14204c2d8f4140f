"""What libFuzzer starts from: gathers it, prunes it, and measures what it covers."""

import contextlib
import hashlib
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from campaign import tools
from campaign.state import State

FOLDERS = ["reference", "verifier", "graph"]
TARGETS = tools.GRAPH_TARGETS + tools.READER_TARGETS
HOUR = 3600

# For each file: lines that ran, and all lines.
Coverage = dict[str, tuple[int, int]]


def _for_each(targets: Iterable[str], jobs: int, work: Callable[[str], None]) -> None:
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(work, targets))


def gather(state: State, target: str, failing: set[bytes], scratch: Path) -> list[Path]:
    """The folders to start from, the corpus first. They lack `failing`, at which libFuzzer would end again.

    Such an input of the corpus is set aside, and is a seed from then on.
    """
    corpus, aside = state.subfolder("corpus", target), state.subfolder("set-aside", target)
    for content in failing:
        own = corpus / hashlib.sha1(content).hexdigest()
        with contextlib.suppress(FileNotFoundError):
            own.replace(aside / own.name)
    seeds = [*tools.seeds(target).iterdir(), *aside.iterdir()]
    if target in tools.GRAPH_TARGETS:  # The regression cases have shapes that chance seldom makes.
        seeds += (tools.ROOT / "corpus/cases").rglob("*.graph")
    for number, seed in enumerate(sorted(seeds)):
        if (content := seed.read_bytes()[:tools.LONGEST_INPUT]) not in failing:
            (scratch / str(number)).write_bytes(content)
    return [corpus, scratch]


def prune(state: State, jobs: int) -> None:
    """Removes the inputs that cover nothing beyond the others. None goes before the merge has succeeded."""

    def prune_one(target: str) -> None:
        corpus = state.subfolder("corpus", target)
        with tempfile.TemporaryDirectory() as scratch:
            merged = Path(scratch) / "merged"
            merged.mkdir()
            if (
                tools.run(
                    [
                        tools.fuzzer(target),
                        *tools.FUZZER_LIMITS,
                        f"-artifact_prefix={scratch}/",
                        "-merge=1",
                        merged,
                        corpus,
                    ],
                    HOUR,
                ).status
                != 0
            ):
                return
            needed = {path.read_bytes() for path in merged.iterdir()}
        for path in corpus.iterdir():
            if path.read_bytes() not in needed:
                path.unlink()

    tools.build("fuzz", "fuzzers")
    _for_each(TARGETS, jobs, prune_one)


def measure_coverage(state: State, jobs: int) -> Coverage:
    """Of the corpus and the seeds alone: no unit test runs. Leaves coverage.profdata for `llvm-cov show`."""
    tools.build("coverage", "selfcheck")
    profile = state.folder / "coverage.profdata"
    with tempfile.TemporaryDirectory() as scratch:

        def replay(target: str) -> None:
            inputs = sorted([*state.subfolder("corpus", target).iterdir(), *tools.seeds(target).iterdir()])
            for first in range(0, len(inputs), 500):
                tools.run(
                    [tools.COVERED_SELFCHECK, "replay", target, *inputs[first:first + 500]],
                    HOUR,
                    {"LLVM_PROFILE_FILE": f"{scratch}/{target}-{first}.profraw"},
                )

        _for_each(TARGETS, jobs, replay)
        subprocess.run(
            ["llvm-profdata-19", "merge", "--failure-mode=all", "-o", profile, *Path(scratch).iterdir()],
            check=True,
        )
    summary = subprocess.run(
        ["llvm-cov-19", "export", "-summary-only", f"-instr-profile={profile}", tools.COVERED_SELFCHECK],
        check=True,
        capture_output=True,
        cwd=tools.COVERED_SELFCHECK.parent,
    ).stdout
    coverage = {}
    for file in json.loads(summary)["data"][0]["files"]:
        path = (tools.COVERED_SELFCHECK.parent / file["filename"]).resolve()
        if any(path.is_relative_to(tools.ROOT / folder) for folder in FOLDERS):
            lines = file["summary"]["lines"]
            coverage[str(path.relative_to(tools.ROOT))] = (lines["covered"], lines["count"])
    return coverage
