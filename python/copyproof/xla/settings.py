"""The ways in which XLA is run, and which of them a graph gets."""
from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from copyproof.values.program import Program, Statement
from copyproof.values.reading import read_program

STAGES = ("final", "alone")
REGIONS = ("on", "off")
ALONE = "layout-assignment,copy-insertion"  # With no layouts assigned, a transpose gives wrong values.


@dataclass(frozen=True)
class Setting:
    stage: str
    regions: str

    @property
    def label(self) -> str:
        return self.stage + "-regions" * (self.regions == "on")

    @property
    def flags(self) -> dict[str, Any]:
        alone = {"xla_enable_hlo_passes_only": ALONE} if self.stage == "alone" else {}
        return {"xla_cpu_copy_insertion_use_region_analysis": self.regions == "on", **alone}


# The final module under region analysis gets five turns of eight: the most code has a part in it.
TURNS = [Setting("final", "on")] * 4 + [Setting(stage, regions) for stage in STAGES for regions in REGIONS]


@dataclass
class Job(Program):
    setting: Setting

    @property
    def varying_choices(self) -> list[Statement]:
        in_loops = {each.name for loop in self.choices if loop.kind == "while"
                    for each in loop.bodies[0].walk()}
        return [each for each in self.choices if each.name in in_loops]


def read_job(stage: str | None, regions: str | None, text: str) -> Job:
    """Among the settings that the flags leave open, the highest number in a node's name chooses.

    Reduction keeps names, so it keeps the setting for as long as it keeps that one node.
    """
    turns = [each for each in TURNS if stage in (each.stage, None) and regions in (each.regions, None)]
    numbers = re.findall(r"^ *[a-z]+(\d{1,9}) = ", text, re.MULTILINE | re.ASCII)
    return Job(**vars(read_program(text)), setting=turns[max(map(int, numbers), default=0) % len(turns)])


def setting_of(program: Program) -> Setting:
    assert isinstance(program, Job)
    return program.setting
