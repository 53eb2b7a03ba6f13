"""The frames of a traceback, and the kind of code that they show."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_FRAME = re.compile(
    r"""(?: File\s*"(?P<quoted>[^"\n]{1,300})"
          | (?<![^\s"'(])(?P<bare>[^\s"'(]{1,300}\.py)"?(?=,\s*line|:\d+,?\s+in\s|\s+in\s)
          | File\s(?P<module>[^\s"]{1,300}\.py):\d+(?=\s)
          | (?P<cell>(?:Cell|Input)\s+In\s*\[\d+\]|<ipython-input-[\w-]{1,40}>) )
        # Where a paste lost `<module>`, the word after `in` is already source.
        (?: ,\s*line\s*\d+ (?:,\s*in\s* (?:(?P<function>[\w<>]+)(?![\w<>(.,]|\s*[+]?=))? )?
          | (?::\d+)?,? \s*in\s*(?P<method>[\w.<>]*) )?""",
    re.VERBOSE,
)
_MARKED_LINE = re.compile(r"(?:->|❱)\s*\d+ (.*?)(?=\n|\s\d+\s\s|$)")
_NOT_SOURCE = re.compile(r"\w*(?:Error|Exception):|\S*\.cu:\d+")
_TORCH = re.compile(r"(?:^|/)torch[/_](?!hub)")
_DEPTH = 3


class StackFrame(NamedTuple):
    """One frame of a traceback, with the line of source that it shows."""

    path: str
    function: str
    source: str

    @property
    def name(self) -> str:
        """Without the upper folders, whose names are the user's whim."""
        return f"{'/'.join(self.path.split('/')[-2:])} in {self.function}".removesuffix(" in ")


class CrashSite(NamedTuple):
    """A kind of code in which an index error can arise, known by a frame's name or by its source line."""

    description: str
    is_about_classes: bool
    in_name: str | None = None
    in_source: str | None = None
    advice: str = ""
    waits_for_gpu: bool = False
    """Whether a failed kernel is reported right here, so that the traceback can be believed."""


class Placed(NamedTuple):
    """The frame that tells what kind of code failed."""

    site: CrashSite
    frame: StackFrame


_LABEL = r"(?:label|cls|class|tgt_ids|target(?!_?(?:idx|ind)))"
# fmt: off
CLASS_WEIGHTS = CrashSite("the lookup of class weights", True, None, r"class_?weights?\[", waits_for_gpu=True)
LABEL_TABLE = CrashSite(
    "a table with one row for each class", True, r"Label_?Embed",
    r"(?:label|class|\by)_?(?:emb|enc)\w*\(|emb\w*\([\w.]*(?:label|class)|index_select\(.{0,20}label",
)
_AT_THE_EDGE = "Look for boxes on or beyond the image's edge."
_COMMON_SITES = (
    CLASS_WEIGHTS,
    LABEL_TABLE,
    CrashSite("the lookup of grid cells, which box coordinates choose", False, r"build_?targets", r"\bg[ij]\b",
              _AT_THE_EDGE),
    CrashSite("code that looks up tokens or positions", False, r"embed|token|attention|rotary|generation/",
              r"token|vocab|input_ids|position|emb\w*[(\[]"),
    CrashSite("an assigner or matcher, which indexes scores by label", True, r"assign|matcher"),
    CrashSite("the selection of proposals, which uses no labels", False, r"rpn|proposal_?utils|nms"),
    CrashSite("code that indexes by coordinates", False, r"roi_?(?:align|pool)|crop|heatmap|gaussian",
              r"\[[^\]]{0,60}(?:\b(?:c[xy]|[xy][12c]|[xy]_?m(?:in|ax))\b|coord|cent(?:er|re)|grid_)", _AT_THE_EDGE),
    CrashSite("a lookup by label", True, r"one_?hot",
              rf"""\w\[[^\]'"]{{0,60}}{_LABEL}|(?:gather|scatter)_?\(.{{0,60}}{_LABEL}|one_?hot"""),
    CrashSite("code that runs before any label is used", False, r"backbone|necks/|getitem"),
    CrashSite("a loss", True, r"loss|criterion|cross_?entropy", r"(?:loss\w*|criterion|cross_?entropy)\("),
)
# fmt: on


def last_traceback(text: str) -> str:
    """The text from the last traceback's heading on, or all of it if there is none."""
    return text[max(text.rfind("Traceback (most"), 0) :]


def frames_in(text: str) -> list[StackFrame]:
    """The frames in a text, as Python, IPython or rich prints them."""
    matches = list(_FRAME.finditer(text))
    frames: list[StackFrame] = []
    for match, following in zip(matches, [*matches[1:], None], strict=False):
        body = _NOT_SOURCE.split(text[match.end() : following.start() if following else None][:1500])[0]
        marked = _MARKED_LINE.search(body)  # notebooks also print the lines around the one that ran
        source = marked[1] if marked else " ".join(body.strip().split("\n")[:2])[:200]
        path = match["quoted"] or match["bare"] or match["module"] or match["cell"]
        frames.append(StackFrame(path, match["function"] or match["method"] or "", source))
    return frames


def _shows(pattern: str | None, text: str) -> bool:
    return bool(pattern and re.search(pattern, text, re.IGNORECASE))


def place_of(frames: list[StackFrame], framework_sites: Sequence[CrashSite]) -> Placed | None:
    """The innermost frame that tells anything. An outer frame's source does not: `loss = model(x)` leads anywhere."""
    outside_torch = [frame for frame in frames if not _TORCH.search(frame.path)] or frames
    for depth, frame in enumerate(reversed(outside_torch[-_DEPTH:])):
        for site in (*framework_sites, *_COMMON_SITES):
            if _shows(site.in_name, frame.name) or (depth == 0 and _shows(site.in_source, frame.source)):
                return Placed(site, frame)
    return None
