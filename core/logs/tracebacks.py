"""The frames of a traceback, and the kind of code that they show."""

from __future__ import annotations

import re
from typing import NamedTuple

_FRAME = re.compile(
    r"""(?: File\s*"(?P<quoted>[^"\n]{1,300})"
          | (?<![^\s"'(])(?P<bare>[^\s"'(]{1,300}\.py)"?(?=,\s*line|:\d+,?\s+in\s|\s+in\s)
          | (?P<cell>Cell\s+In\s*\[\d+\]|<ipython-input-[\w-]{1,40}>) )
        # Where a paste lost `<module>`, the word after `in` is already source.
        (?: ,\s*line\s*\d+ (?:,\s*in\s* (?:(?P<function>[\w<>]+)(?![\w<>(.,]|\s*[+]?=))? )?
          | (?::\d+,?)? \s*in\s*(?P<method>[\w.<>]*) )?""",
    re.VERBOSE,
)
_MARKED_LINE = re.compile(r"(?:->|❱)\s*\d+ (.*?)(?=\n|\s\d+\s\s|$)")
_NOT_SOURCE = re.compile(r"\w*(?:Error|Exception):|\S*\.cu:\d+")
_TORCH = re.compile(r"(?:^|/)torch[/_](?!hub)")
_DEPTH = 3


class StackFrame(NamedTuple):
    path: str
    function: str
    source: str

    @property
    def name(self) -> str:
        """Without the upper folders, whose names are the user's whim."""
        return f"{'/'.join(self.path.split('/')[-2:])} in {self.function}".removesuffix(" in ")


class CrashSite(NamedTuple):
    key: str
    is_about_classes: bool
    description: str
    in_name: str | None
    in_source: str | None


_LABEL = r"(?:label|cls|class|tgt_ids|target(?!_?(?:idx|ind)))"
# fmt: off
_PLACES = (
    CrashSite("weights", True, "the lookup of class weights", None, r"class_?weights?\["),
    CrashSite("tal", True, "the assigner, which indexes scores by label", r"\btal\.py", None),
    CrashSite("label-table", True, "a table with one row for each class", r"Label_?Embed",
          r"(?:label|class|\by)_?(?:emb|enc)\w*\(|emb\w*\([\w.]*(?:label|class)|index_select\(.{0,20}label"),
    CrashSite("grid", False, "the lookup of grid cells, which box coordinates choose", r"build_?targets", r"\bg[ij]\b"),
    CrashSite("tokens", False, "code that looks up tokens or positions", r"embed|token|attention|rotary|generation/",
          r"token|vocab|input_ids|position|emb\w*[(\[]"),
    CrashSite("assigner", True, "an assigner or matcher, which indexes scores by label", r"assign|matcher", None),
    CrashSite("proposals", False, "the selection of proposals, which uses no labels", r"rpn|proposal_?utils|nms", None),
    CrashSite("boxes", False, "code that indexes by coordinates", r"roi_?(?:align|pool)|crop|heatmap|gaussian",
          r"\[[^\]]{0,60}(?:\b(?:c[xy]|[xy][12c]|[xy]_?m(?:in|ax))\b|coord|cent(?:er|re)|grid_)"),
    CrashSite("labels", True, "a lookup by label", r"one_?hot",
          rf"""\w\[[^\]'"]{{0,60}}{_LABEL}|(?:gather|scatter)_?\(.{{0,60}}{_LABEL}|one_?hot"""),
    CrashSite("features", False, "code that runs before any label is used", r"backbone|necks/|getitem", None),
    CrashSite("loss", True, "a loss", r"loss|criterion|cross_?entropy", r"(?:loss\w*|criterion|cross_?entropy)\("),
)
# fmt: on


def last_traceback(text: str) -> str:
    return text[max(text.rfind("Traceback (most"), 0) :]


def frames_in(text: str) -> list[StackFrame]:
    matches = list(_FRAME.finditer(text))
    frames: list[StackFrame] = []
    for match, following in zip(matches, [*matches[1:], None], strict=False):
        body = _NOT_SOURCE.split(text[match.end() : following.start() if following else None][:1500])[0]
        marked = _MARKED_LINE.search(body)  # notebooks also print the lines around the one that ran
        source = marked[1] if marked else " ".join(body.strip().split("\n")[:2])[:200]
        path = match["quoted"] or match["bare"] or match["cell"]
        frames.append(StackFrame(path, match["function"] or match["method"] or "", source))
    return frames


def place_of(frames: list[StackFrame]) -> tuple[CrashSite, StackFrame] | None:
    """The innermost frame that tells anything. An outer frame's source does not: `loss = model(x)` leads anywhere."""
    own = [frame for frame in frames if not _TORCH.search(frame.path)] or frames
    for depth, frame in enumerate(reversed(own[-_DEPTH:])):
        for place in _PLACES:
            if (place.in_name and re.search(place.in_name, frame.name, re.IGNORECASE)) or (
                place.in_source and not depth and re.search(place.in_source, frame.source, re.IGNORECASE)
            ):
                return place, frame
    return None
