"""What Transformers adds to the shared reading of a torch script."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from ...core.adapter import Request
from ...core.artifacts.artifact import Artifact
from ...core.census import Census
from ...core.interpreter.modelling import Library
from ...core.interpreter.program import import_roots
from ...core.interpreter.script_config import ScriptConfig
from ...core.roster import Roster
from ...core.space import Count, Split, Unread
from ..shared.labels.routes import Route
from ..shared.torch_reader import setup as torch_reader
from ..shared.torch_reader.extension import Extension
from ..shared.torch_reader.libraries.losses import LossCall
from ..shared.torch_reader.libraries.scores import Width
from ..shared.torch_reader.loadings import trains
from ..shared.torch_reader.torch_setup import TorchSetup
from ..shared.torch_reader.tracing.trace import Trace
from . import heads, masks
from .editor import ModelEditor
from .libraries.library import transformers_library
from .libraries.models import Head, Models
from .libraries.processors import MaskHandling, handling_of
from .libraries.trainer import Runs
from .naming import name_by_id2label
from .saved import saved_classes
from .settings import ProcessorSettings, TransformersSetup


class Transformers(Extension):
    """Its part in one reading."""

    editor_type = ModelEditor
    setup_type = TransformersSetup

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self._models = Models(trace.zoo, trace.losses)
        self._version = trace.request.environment.version("transformers")
        self._processors: dict[Hashable, ProcessorSettings] = {}

    def libraries(self) -> list[Library]:
        request = self.trace.request
        return [transformers_library(self._models, self.trace.losses, import_roots(request, request.target))]

    def finish_trace(self) -> None:
        self._models.note_unused()

    def _processor(self, config: ScriptConfig, setup: TransformersSetup, handling: MaskHandling) -> ProcessorSettings:
        key = handling.making.call.span.key, repr(handling)
        if key not in self._processors:
            self._processors[key] = masks.processor_settings(config, handling)
        if self._processors[key] not in setup.processors:
            setup.processors.append(self._processors[key])
            setup.unread += masks.assumptions(handling, self._version)
        return self._processors[key]

    def _trains(self) -> bool:
        runs = self.trace.program.machine.state(Runs)
        return runs.has_trained or (trains(self.trace) and not runs.has_evaluated)

    def _with_own_loss(
        self, config: ScriptConfig, setup: TransformersSetup, use: LossCall, head: Head, count: Count
    ) -> Count:
        overflow = count.overflow if count.single_output_is_binary else head.kind.overflow
        if head.kind.family is None:
            return replace(count, overflow=overflow, ignore=heads.ignore_setting(head, config))
        handling = handling_of(use.route)
        return replace(count, ignore=handling and self._processor(config, setup, handling).ignore)

    def count(self, config: ScriptConfig, setup: TorchSetup, use: LossCall, width: Width, count: Count) -> Count:
        assert isinstance(setup, TransformersSetup)
        if (head := self._models.heads.get(width.key)) is None:
            return count
        if use in head.uses:
            count = self._with_own_loss(config, setup, use, head, count)
        if width.key != head.built.width.key:
            setup.head = setup.head or heads.names_beside(head, config, count.size)
            return count
        settings = heads.settings_of(head, config, self._version)
        setup.head = setup.head or settings
        setup.unread += heads.assumptions(head, self._version)
        return heads.head_count(count, head, config, settings, self._trains())

    def split(self, config: ScriptConfig, setup: TorchSetup, route: Route, split: Split) -> Split:
        assert isinstance(setup, TransformersSetup)
        if (handling := handling_of(route)) is None:
            return split
        settings, census = self._processor(config, setup, handling), self.trace.request.census(route.source)
        ignored = setup.counts[0].ignore if setup.counts else None
        if settings.ignore and ignored and settings.ignore.value != ignored.value:
            reason = "its processor has another ignore_index than the training set's, which is not followed"
            setup.unread.append(Unread(f"{split} was not checked: {reason}", settings.ignore.locate()))
            return replace(split, source=None)
        is_open = masks.may_be_reduced(handling, self._version)
        return masks.with_reduction(split, handling, settings.reduces, census or Census(), setup.num_classes, is_open)

    def name_classes(self, setup: TorchSetup) -> None:
        assert isinstance(setup, TransformersSetup)
        name_by_id2label(self.trace.request, setup)

    def saved_classes(self, artifact: Artifact) -> Roster | None:
        return saved_classes(artifact) or super().saved_classes(artifact)


def read(request: Request) -> TorchSetup:
    """Read a script or notebook as far as its losses."""
    return torch_reader.read(request, Transformers)
