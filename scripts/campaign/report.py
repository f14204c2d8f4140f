"""The report of a run, as Markdown for people and as JUnit for CI."""

import dataclasses
import re
import shlex
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

from campaign.activities import SPACES
from campaign.corpus import FOLDERS, Coverage
from campaign.findings import Finding
from campaign.state import Effort, Progress

# The columns of the table of activities, and the keys of the tally that each adds up.
COLUMNS = {
    "inputs": ("graphs", "files"),
    "proved": ("verdict/proved",),
    "refuted": ("verdict/refuted",),
    "unknown": ("verdict/unknown",),
    "the checker accepted": ("checker/accepted",),
    "the pass's deletions proved": ("deletion/proved",),
}


def _printable(text: str) -> str:
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "?", text)


def _block(text: str) -> str:
    """Indented, since no text can close such a block."""
    return "".join(f"    {line}\n" for line in _printable(text).splitlines())


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return (
            "| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells) + " |\n"
        )

    return line(header) + line(["---"] + ["---:"] * (len(header) - 1)) + "".join(map(line, rows))


@dataclasses.dataclass
class Report:
    progress: Progress
    findings: list[Finding]
    skipped: dict[str, str]
    coverage: Coverage

    def is_new(self, finding: Finding) -> bool:
        return finding.signature not in self.progress.reported

    def headline(self) -> str:
        new = sum(map(self.is_new, self.findings))
        return (
            f"Findings: {new} new, {len(self.findings) - new} from earlier runs, after "
            f"{self.progress.elapsed / 60:.1f} minutes ({self._total().cpu_seconds / 60:.1f} of CPU time)."
        )

    def markdown(self) -> str:
        sections = [f"# Nightly run\n\n{self.headline()}\n"]
        for finding in self.findings:
            sections.append(
                f"## {'New' if self.is_new(finding) else 'Earlier'}: `{finding.signature}`\n\n"
                f"Replay it with:\n\n{_block(shlex.join(finding.replay))}\n"
                f"It said:\n\n{_block(finding.detail[:3000])}"
            )
        tally = _table(["what", "times"], sorted(self._total().tally.items()))
        sections += [
            f"## Activities\n\n{self._activities()}",
            f"## Coverage of lines\n\n{self._coverage()}",
            f"## Small graphs, over all runs\n\n{self._spaces()}",
            f"## How often each thing happened\n\n{tally}",
        ]
        return "\n".join(sections)

    def junit(self) -> str:
        suite = ElementTree.Element("testsuite", name="nightly")
        for name, effort in self.progress.efforts.items():
            ElementTree.SubElement(
                suite, "testcase", classname="activity", name=name, time=f"{effort.seconds:.1f}"
            )
        for name, why in self.skipped.items():
            case = ElementTree.SubElement(suite, "testcase", classname="activity", name=name)
            ElementTree.SubElement(case, "skipped", message=_printable(why))
        for finding in self.findings:
            case = ElementTree.SubElement(
                suite, "testcase", classname="finding", name=_printable(finding.signature)
            )
            result = ElementTree.SubElement(
                case,
                "failure" if self.is_new(finding) else "skipped",
                message=_printable(shlex.join(finding.replay)),
            )
            result.text = _printable(finding.detail)
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            suite.set(attribute, str(len(list(suite.iter(tag)))))
        return ElementTree.tostring(suite, encoding="unicode") + "\n"

    def _total(self) -> Effort:
        total = Effort()
        for effort in self.progress.efforts.values():
            total.add(effort)
        return total

    def _activities(self) -> str:
        efforts = [*sorted(self.progress.efforts.items()), ("**all**", self._total())]
        rows = [
            [
                name,
                round(effort.seconds),
                round(effort.cpu_seconds),
                *(sum(effort.tally.get(key, 0) for key in keys) for keys in COLUMNS.values()),
            ]
            for name, effort in efforts
        ]
        skipped = "".join(f"\nSkipped {name}:\n\n{_block(why)}" for name, why in self.skipped.items())
        return _table(["activity", "seconds", "of CPU", *COLUMNS], rows) + skipped

    def _coverage(self) -> str:
        def row(name: str, counts: list[tuple[int, int]]) -> list[object]:
            ran, lines = sum(count[0] for count in counts), sum(count[1] for count in counts)
            return [name, ran, lines, f"{100 * ran / max(lines, 1):.1f}%"]

        rows = [
            row(
                f"**{folder}/**",
                [counts for path, counts in self.coverage.items() if path.startswith(folder)],
            )
            for folder in FOLDERS
        ]
        rows += [
            row(path, [counts]) for path, counts in self.coverage.items() if counts[0] < 0.95 * counts[1]
        ]
        return _table(["folder, or file below 95%", "ran", "lines", "share"], rows)

    def _spaces(self) -> str:
        done = [part.rpartition("/")[0] for part in self.progress.parts_done]
        return _table(
            ["up to", "parts done", "of"], [[name, done.count(name), parts] for name, _, parts in SPACES]
        )
