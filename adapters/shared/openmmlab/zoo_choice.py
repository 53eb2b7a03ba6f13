"""Which release's config a missing path means. Releases share many names, so the files around it have to tell."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ....core.adapter import Request
from ....core.workspace.location import Refusal
from ....core.workspace.paths import parts_of_path
from ....core.workspace.source import Source
from . import packages
from .zoo import Release, ZooConfig, config_like

_QUOTED_PATH = re.compile(r"""['"]([^'"\n]+\.py)['"]""")
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_CURRENT_SIGNS = re.compile(
    r"mmengine|\b(?:(?:train|val|test)_(?:dataloader|evaluator)|optim_wrapper|param_scheduler|default_hooks|val_cfg"
    r"|data_preprocessor|metainfo|Pack(?:Det|Seg)Inputs)\b|\bmm\w+::"
)
_OLD_SIGNS = re.compile(
    r"\bdata\s*=\s*(?:dict|\{)|\.data\.(?:train|val|test)\b|from mmcv import Config|\b(?:lr_config|optimizer_config"
    r"|checkpoint_config|log_config|samples_per_gpu|total_epochs|DefaultFormatBundle|train_(?:detector|segmentor))\b"
    r"|\b(?:evaluation|runner)\s*=\s*dict"
)
_PART = "_base_/"
_MOST_FILES = 64


def _family(request: Request, sources: Sequence[Source]) -> tuple[str, set[str]]:
    """The text of the sources and of the files that they name, in turn; and the named files that are missing."""
    pending, seen = list(sources), {source.path for source in sources}
    texts: list[str] = []
    missing: set[str] = set()
    while pending and len(texts) < _MOST_FILES:
        source = pending.pop(0)
        texts.append(_COMMENT_LINE.sub("", source.text))
        for name in _QUOTED_PATH.findall(texts[-1]):
            path = os.path.normpath(request.files.path(name.rpartition("::")[2], os.path.dirname(source.path)))
            if not request.files.exists(path):
                missing.add(path)
            elif path not in seen:
                seen.add(path)
                with suppress(Refusal):
                    pending.append(request.files.text(path))
    return "\n".join(texts), missing


def _releases(request: Request) -> Iterator[Release]:
    """Of a toolkit that is at hand, only the release of its layout."""
    for toolkit in packages.TOOLKITS:
        version = packages.version(request, toolkit)
        yield from (
            Release(toolkit, old) for old in ([packages.is_old(toolkit, version)] if version else [False, True])
        )


def _is_of_other_toolkit(path: str, text: str) -> bool:
    """They have bases of the same names."""
    is_inside = any(
        part.lower().startswith((*packages.OTHER_TOOLKITS, "mmdetection3d")) for part in parts_of_path(path)
    )
    scope = re.search(r"""default_scope\s*=\s*['"](\w+)""", text)
    return is_inside or "head_module" in text or bool(scope and scope[1] in packages.OTHER_TOOLKITS)


def _names_a_toolkit(config: ZooConfig | None) -> bool:
    """Every toolkit has a `default_runtime.py` and a `schedule_1x.py` of its own."""
    return config is not None and not config.path.startswith((f"{_PART}schedules/", f"{_PART}default_runtime"))


def config_meant(request: Request, path: str, sources: Sequence[Source]) -> ZooConfig | None:
    """The recorded config that stands for `path`, which the `sources` lead to. None if it cannot be told."""
    options = [found for release in _releases(request) if (found := config_like(release, path))]
    if not options:
        return None
    text, missing = _family(request, sources)
    if _is_of_other_toolkit(path, text):
        return None
    leans_old = len(_OLD_SIGNS.findall(text)) - len(_CURRENT_SIGNS.findall(text))

    def toolkit_signs(release: Release) -> tuple[int, int]:
        neighbours = sum(_names_a_toolkit(config_like(release, other)) for other in {path, *missing})
        return neighbours, packages.signs_of(release.toolkit, f"{path} {text}")

    def fit(option: ZooConfig) -> tuple[bool, tuple[int, int], bool]:
        has_layout = option.release.old == (leans_old > 0)
        return has_layout or not leans_old, toolkit_signs(option.release), has_layout

    best = max(options, key=fit)
    suits_layout, (neighbours, words), _ = fit(best)
    if not best.path.startswith(_PART):
        return best
    # A part alone says little: it must be of the toolkit and the layout that the rest is written for.
    rivals = [toolkit for toolkit in packages.TOOLKITS if toolkit != best.release.toolkit]
    is_outvoted = any(packages.signs_of(toolkit, f"{path} {text}") > words for toolkit in rivals)
    return best if suits_layout and not is_outvoted and (words or neighbours) else None
