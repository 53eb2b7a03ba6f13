"""How RT-DETR, D-FINE and DEIM show in a log, and what their messages imply."""

from __future__ import annotations

import re

from ...core.logs.diagnosis import CLASSES, Diagnosis, Rank
from ...core.logs.signatures import Scene, Sighting, Signature
from ...core.logs.signs import YAML_PATH, LogSigns
from ...core.logs.tracebacks import frames_in, last_traceback
from .conventions import COUNT, REMAP


def _fails_in(table: str, seen: Sighting) -> bool:
    frames = frames_in(last_traceback(seen.before)[-3000:])
    return bool(frames) and table in frames[-1].source


def _with_id(found: Diagnosis, scene: Scene) -> Diagnosis:
    return found.because(f"The table has COCO's 80 ids, and {scene.seen.number('id')} is none of them.")


# fmt: off
_SIGNATURES = (
    Signature("id-not-in-table", Rank.FATAL, CLASSES, ("KeyError: {id}",),
              f"{REMAP} is on, so your ids are looked up in a table of COCO's",
              only_if=lambda seen: _fails_in("category2label[obj", seen), refine=_with_id, is_telling=False),
    Signature("output-not-in-table", Rank.FATAL, CLASSES, ("KeyError: {index}",),
              f"{REMAP} is on, and the model predicted an output beyond the table of COCO's 80 ids",
              only_if=lambda seen: _fails_in("mscoco_label2category", seen)),
)
# fmt: on


def _updates(text: str) -> list[str]:
    found = (
        re.findall(rf"(?<= )(?:{COUNT}|{REMAP})=\w{{1,12}}(?!\S)", text) if re.search(r" (-u|--update) ", text) else []
    )
    return ["-u", *dict.fromkeys(found)] if found else []


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"zoo/(?:rtdetr|dfine)/|engine/deim/|solver/det_?(?:engine|solver)\.py|data/(?:dataset|coco)/coco_?dataset",
        mentions=REMAP.replace("_", "_?"),
        signatures=_SIGNATURES,
        config_patterns=(rf"(?: -c| --config)[ =]+{YAML_PATH}", rf"'config': '{YAML_PATH}"),
        needs_config=True,
        training_arguments=_updates,
    )
