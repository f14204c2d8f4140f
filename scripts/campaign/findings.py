"""Turns failing inputs into findings: one folder for each signature, with a reduced input and a report."""

import dataclasses
import hashlib
import re
import shlex
import shutil
import tempfile
import threading
from pathlib import Path

from campaign import tools
from campaign.state import State, write_atomically

REDUCE_SECONDS = 60
LONGEST_DETAIL = 6000
_saving = threading.Lock()
_triaging = {target: threading.Lock() for target in tools.GRAPH_TARGETS + tools.READER_TARGETS}


@dataclasses.dataclass
class Finding:
    folder: Path
    signature: str
    replay: list[str]  # Run from the root of the checkout, it fails while the fault is there.
    detail: str


def replay_of_seeds(target: str) -> list[tools.Word]:
    """Runs each seed once. libFuzzer writes to its first folder and its prefix: both are the finding's."""
    return [
        tools.fuzzer(target),
        *tools.FUZZER_LIMITS,
        "-runs=0",
        "-create_missing_dirs=1",
        "-artifact_prefix={folder}/",
        "{folder}/corpus",
        tools.seeds(target),
    ]


def _command_line(replay: list[tools.Word]) -> str:
    words = [str(word.relative_to(tools.ROOT)) if isinstance(word, Path) else word for word in replay]
    return " ".join(word if "{folder}" in word else shlex.quote(word) for word in words)


def read_all(state: State) -> list[Finding]:
    findings = []
    for report in sorted(state.findings.glob("*/report")):
        signature, name, detail = report.read_text(errors="replace").split("\n", 2)
        given = str(report.parent / "input")
        stored = report.parent / "replay"
        if signature.endswith("/fuzzer-died") and stored.exists() and "-runs=0" not in stored.read_text():
            # Release 1.0.0 stored a command that fuzzes for ever, into the tracked seeds.
            write_atomically(stored, _command_line(replay_of_seeds(signature.partition("/")[0])))
        if stored.exists():
            replay = shlex.split(stored.read_text().replace("{folder}", shlex.quote(str(report.parent))))
        else:
            replay = [str(tools.SELFCHECK.relative_to(tools.ROOT)), "replay", name, given]
        findings.append(Finding(report.parent, signature, replay, detail))
    return findings


def save(
    state: State, signature: str, detail: str, replay: list[tools.Word], files: dict[str, bytes]
) -> Path | None:
    """Gives the folder, unless the signature has one already. In `replay`, {folder} stands for it."""
    folder = state.findings / re.sub(r"[^\w.-]", ".", signature)[:120]
    with _saving:
        if (folder / "report").exists():
            return None
        for name, content in files.items():
            write_atomically(folder / name, content)
        write_atomically(folder / "replay", _command_line(replay))
        write_atomically(folder / "report", f"{signature}\n\n{detail[-LONGEST_DETAIL:]}")
    return folder


def retire_mended(state: State) -> None:
    """Moves the findings that no longer replay to mended/, so that they count as new if they come back."""
    earlier = read_all(state)
    if earlier:
        tools.build("fuzz", "fuzzers")
    for finding in earlier:
        if tools.run(finding.replay, 2 * tools.HANG_SECONDS).status != 0:
            continue
        resting_place = state.subfolder("mended") / finding.folder.name
        shutil.rmtree(resting_place, ignore_errors=True)
        finding.folder.rename(resting_place)


def keep_for_triage(state: State, target: str, content: bytes) -> None:
    write_atomically(state.subfolder("untriaged", target) / hashlib.sha1(content).hexdigest(), content)


def triage(state: State, target: str, job_output: str = "") -> set[bytes]:
    """Gives the inputs that it has dealt with. Each stays in untriaged/ until its finding has been saved."""
    inputs = set()
    with _triaging[target]:
        for path in sorted(state.subfolder("untriaged", target).glob("[!.]*")):
            checked = tools.run(
                [tools.SELFCHECK, "replay", target, path, "--findings", state.findings],
                2 * tools.HANG_SECONDS,
            )
            if checked.status != 1:
                _save_crash(state, target, path, job_output)
            elif target in tools.READER_TARGETS:
                _reduce_bytes_of_failed_check(state, target, checked.output, path)
            inputs.add(path.read_bytes())
            path.unlink()
    return inputs


def crash_signature(output: str) -> tuple[str, str]:
    """The kind of crash, and the innermost of our own functions in its stack."""
    kind = re.search(r"SUMMARY: \w+: (?:\d+ byte\(s\) )?([\w-]+)", output)
    function = re.search(
        r"^\s*#\d+ \S+ in (?:[^\s(]+ )?copyproof::(?:\(anonymous namespace\)::)?([\w:]+)",
        output,
        re.MULTILINE,
    )
    if kind is None:
        return "not-reproduced", ""
    # Where a hang happens to be interrupted says little about it.
    return kind[1], function[1] if function and kind[1] != "timeout" else ""


def crash_report(output: str) -> str:
    """From the line that names the error: the stack of the crash comes first, and much else after it."""
    error = re.search(r"^.*(?:ERROR: |runtime error: |FAILED )", output, re.MULTILINE)
    return output[error.start():][:LONGEST_DETAIL] if error else output


def _save_crash(state: State, target: str, path: Path, job_output: str) -> None:
    tools.build("fuzz", "fuzzers")
    command: list[tools.Word] = [tools.fuzzer(target), *tools.FUZZER_LIMITS]
    output = tools.run([*command, path], 2 * tools.HANG_SECONDS).output
    kind, function = crash_signature(output)
    signature = "/".join(part for part in (target, kind, function) if part)
    replay = [*command, "{folder}/input"]
    # A crash in the mutator, or one that needs the inputs before it, shows only in what the job printed.
    report = crash_report(job_output if kind == "not-reproduced" and job_output else output)
    folder = save(state, signature, report, replay, {"input": path.read_bytes()})
    if folder is None or kind in ("timeout", "not-reproduced"):
        return
    if target in tools.READER_TARGETS:
        _reduce_bytes(target, folder / "input", function or kind)
        return
    same_crash = [
        "sh",
        "-c",
        '"$0" "$2" 2>&1 | grep -qF -- "$1"',
        str(tools.fuzzer(target)),
        function or kind,
        "{in}",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        reduced = Path(scratch) / "reduced.graph"
        tools.run(
            [
                tools.COPYPROOF,
                "reduce",
                path,
                "-o",
                reduced,
                "--test",
                shlex.join(same_crash),
                "--seconds",
                str(REDUCE_SECONDS),
            ],
            4 * REDUCE_SECONDS,
        )
        if reduced.exists():
            write_atomically(folder / "input", reduced.read_bytes())


def _reduce_bytes_of_failed_check(state: State, target: str, output: str, path: Path) -> None:
    for signature in re.findall(r"^FAILED (\S+)$", output, re.MULTILINE):
        saved = state.findings / signature.replace("/", ".") / "input"
        if saved.exists() and saved.read_bytes() == path.read_bytes():
            _reduce_bytes(target, saved, f"FAILED {signature}")


def _reduce_bytes(target: str, path: Path, mark: str) -> None:
    """libFuzzer keeps any crash, so its result is taken only if it still prints `mark`."""
    with tempfile.TemporaryDirectory() as scratch:
        reduced = Path(scratch) / "reduced"
        tools.run(
            [
                tools.fuzzer(target),
                "-minimize_crash=1",
                "-runs=20000",
                f"-exact_artifact_path={reduced}",
                path,
            ],
            REDUCE_SECONDS,
        )
        if reduced.exists() and mark in tools.run([tools.fuzzer(target), reduced], REDUCE_SECONDS).output:
            write_atomically(path, reduced.read_bytes())
