"""The `adapt check` command for the set-up that a log came from."""

from __future__ import annotations

import re
import shlex

from .tracebacks import frames_in

_PATH = r"""(?<![^\s"'=(\[,`])([^\s"'=(\[,`]{1,300}\.(?:%s))\b"""
_PYTHON, _YAML, _EITHER = (_PATH % suffixes for suffixes in ("py", "ya?ml", "ya?ml|py"))
_OPENMMLAB = (
    rf"(?:train\.py|test\.py|dist_train\.sh|mim train \w+) +['\"]?{_PYTHON}",
    rf"(?i:config(?:[ _]file)?)(?: \(path)? ?[:=] ?['\"]?{_PYTHON}",
    rf"fromfile\(['\"]{_PYTHON}",
    r"""(?<![^\s'"=])((?:\./)?configs/(?!_base_)[^\s'"]{1,200}\.py)\b""",
)
_CONFIG_FILE = (rf"(?:config[-_]file[ =]|configuration file )['\"]?{_EITHER}",)
_DATA = (rf"\bdata['\"]?(?:[ =]|: | = )['\"]?{_YAML}", rf"exceeds nc=\d+ in {_YAML}", rf"{_YAML}:? 'names' length")
_SETTINGS = {
    "mmseg": _OPENMMLAB,
    "mmdet": _OPENMMLAB,
    "detectron2": _CONFIG_FILE,
    "maskrcnn-benchmark": _CONFIG_FILE,
    "ultralytics": _DATA,
    "yolo-nas": _DATA,
}
# Their scripts are the framework's own, and say nothing without the config.
_NEED_CONFIG = ("mmseg", "mmdet", "maskrcnn-benchmark")
_NOT_THE_USERS = re.compile(
    r"-packages/|[Ll]ib/(?:python|runpy|thread|multiproc)|ipykernel|(?:^|/)torch/|tools/\w+\.py"
)


def _script(text: str) -> str | None:
    paths = [frame.path for frame in frames_in(text)]
    for path in paths:
        if re.match(r"Cell|<ipython|.*ipykernel_\d", path):
            return None
        if path.endswith(".py") and not _NOT_THE_USERS.search(path):
            return path
    started = re.search(rf"python[\d.]* +{_PYTHON}", text)
    return started[1] if started and not _NOT_THE_USERS.search(started[1]) else None


def check_command(framework: str | None, traceback: str, text: str) -> str:
    """Where the log names no target, `adapt check` finds it in the working folder."""
    settings = (re.search(pattern, text) for pattern in _SETTINGS.get(framework or "", ()))
    target = next((match[1] for match in settings if match), None)
    if target is None and framework not in _NEED_CONFIG:
        target = _script(traceback) or _script(text)
    words = ["adapt", "check", re.sub(r"^-", "./-", target or ".")]
    if framework:
        words += ["--framework", framework]
    if framework == "r-c3d" and target and (dataset := re.search(r"(?:--dataset[ =]|\bdataset=')(\w+)", text)):
        words += ["--", "--dataset", dataset[1]]
    return shlex.join(words)
