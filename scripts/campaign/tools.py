"""The programs that a run uses, and one way to run them."""

import dataclasses
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from campaign.state import Effort

ROOT = Path(__file__).resolve().parents[2]
COPYPROOF = ROOT / "build/release/copyproof"
SELFCHECK = ROOT / "build/release/selfcheck"
PROPERTIES = ROOT / "build/release/tests/properties_tests"
COVERED_SELFCHECK = ROOT / "build/coverage/selfcheck"

GRAPH_TARGETS = ["judges", "checker", "session", "invariance", "pass", "maximal", "round_trip"]
READER_TARGETS = ["notation", "ge_text", "ge_binary", "om", "compressed", "effects"]

# One input that takes this long is a hang. The slowest that the prover's budget allows is well below it.
HANG_SECONDS = 180
LONGEST_INPUT = 8192
FUZZER_LIMITS = [f"-timeout={HANG_SECONDS}", "-rss_limit_mb=4096", f"-max_len={LONGEST_INPUT}"]

Word = str | Path


def build(preset: str, *targets: str) -> None:
    subprocess.run([ROOT / "scripts/build", preset, *targets], check=True)


def fuzzer(target: str) -> Path:
    return ROOT / "build/fuzz/fuzzers" / target


def seeds(target: str) -> Path:
    return ROOT / "corpus/fuzz/seeds" / ("graphs" if target in GRAPH_TARGETS else target)


def dictionary(target: str) -> Path:
    return ROOT / "corpus/fuzz/dictionaries" / f"{target}.dict"


@dataclasses.dataclass
class Outcome:
    status: int
    output: str
    effort: Effort


def run(command: Sequence[Word], seconds: float, environment: Mapping[str, str] | None = None) -> Outcome:
    """Ends the command after `seconds`, and also when this script dies, however that happens."""
    bound = ["setpriv", "--pdeathsig", "TERM", "timeout", "--kill-after=10", f"{seconds:.0f}"]
    start = time.monotonic()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [*bound, *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=ROOT,
            env={**os.environ, **(environment or {})},
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read().decode(errors="replace")
    tally: Counter[str] = Counter()
    for key, count in re.findall(r"^tally (\S+) (\d+)$", output, re.MULTILINE):
        tally[key] += int(count)
    effort = Effort(1, time.monotonic() - start, usage.ru_utime + usage.ru_stime, dict(tally))
    return Outcome(process.returncode, output, effort)
