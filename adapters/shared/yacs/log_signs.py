"""How the frameworks that use yacs name their config in a log."""

from __future__ import annotations

from ....core.logs.signs import CONFIG_PATH

CONFIG_PATTERNS = (rf"(?:config[-_]file[ =]|configuration file )['\"]?{CONFIG_PATH}",)
