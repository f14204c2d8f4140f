"""What a nightly run keeps in its state folder. Every write is atomic, so a kill spoils nothing."""

import dataclasses
import fcntl
import json
import os
import time
from collections import Counter
from pathlib import Path

VERSION = 1


class CampaignError(Exception):
    """The run cannot start or go on. It is no finding."""


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


@dataclasses.dataclass
class Effort:
    """What one activity has had, and done, in this run."""

    jobs: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    tally: dict[str, int] = dataclasses.field(default_factory=dict)

    def add(self, other: "Effort") -> None:
        self.jobs += other.jobs
        self.seconds += other.seconds
        self.cpu_seconds += other.cpu_seconds
        self.tally = dict(Counter(self.tally) + Counter(other.tally))


@dataclasses.dataclass
class Progress:
    # Of the present run.
    finished: bool = True
    elapsed: float = 0
    efforts: dict[str, Effort] = dataclasses.field(default_factory=dict)
    # Across runs.
    next_seed: int = dataclasses.field(default_factory=lambda: int(time.time()) // 86400 * 10000)
    parts_done: list[str] = dataclasses.field(default_factory=list)  # Of the exhaustive search.
    reported: list[str] = dataclasses.field(default_factory=list)  # Findings that a finished run has shown.


class State:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self.findings = self.folder / "findings"
        self._file = self.folder / "progress.json"
        self._lock = (self.folder / "lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise CampaignError(f"{folder}: another run is using this folder") from None
        self.progress = self._load()

    def close(self) -> None:
        self._lock.close()

    def subfolder(self, *names: str) -> Path:
        path = self.folder.joinpath(*names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def save(self) -> None:
        write_atomically(
            self._file, json.dumps({"version": VERSION, **dataclasses.asdict(self.progress)}, indent=1)
        )

    def _load(self) -> Progress:
        if not self._file.exists():
            return Progress()
        try:
            fields = json.loads(self._file.read_text())
            if fields.pop("version") != VERSION:
                raise ValueError("it is from another version of this script")
            efforts = {name: Effort(**effort) for name, effort in fields.pop("efforts").items()}
            return Progress(efforts=efforts, **fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise CampaignError(
                f"{self._file}: cannot read it ({error}). Remove it to start a new run; "
                "the corpus and the findings stay"
            ) from None
