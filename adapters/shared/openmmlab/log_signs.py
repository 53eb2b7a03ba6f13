"""How the OpenMMLab toolkits name their config in a log."""

from __future__ import annotations

from ....core.logs.signs import PYTHON_PATH

CONFIG_PATTERNS = (
    rf"(?:train\.py|test\.py|dist_train\.sh|mim train \w+) +['\"]?{PYTHON_PATH}",
    rf"(?i:config(?:[ _]file)?)(?: \(path)? ?[:=] ?['\"]?{PYTHON_PATH}",
    rf"fromfile\(['\"]{PYTHON_PATH}",
    r"""(?<![^\s'"=])((?:\./)?configs/(?!_base_)[^\s'"]{1,200}\.py)\b""",
)
