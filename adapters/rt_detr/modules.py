"""The modules that a config names, and the keys that they share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...core.space import Setting, Unread, unread
from ...core.values import Address, Map, Seq, Unknown
from .config import Config
from .conventions import DEFAULTS

# fmt: off
_STOCK = frozenset({
    "RTDETR", "DFINE", "DEIM",
    "RTDETRTransformer", "RTDETRTransformerv2", "DFINETransformer", "DEIMTransformer",
    "SetCriterion", "RTDETRCriterion", "RTDETRCriterionv2", "DFINECriterion", "DEIMCriterion",
    "RTDETRPostProcessor", "DFINEPostProcessor", "PostProcessor", "CocoEvaluator",
    "DataLoader", "default_collate_fn", "batch_image_collate_fn", "BatchImageCollateFunction",
    "BatchImageCollateFuncion",  # as early checkouts spell it
    "Compose", "EmptyTransform", "Mosaic", "PadToSize", "Resize", "Normalize", "ToImageTensor", "ConvertDtype",
    "ConvertBox", "ConvertBoxes", "ConvertPILImage", "SanitizeBoundingBox", "SanitizeBoundingBoxes",
    "RandomCrop", "RandomHorizontalFlip", "RandomIoUCrop", "RandomPhotometricDistort", "RandomZoomOut",
})
"""The modules of the checkouts, whose source was seen to leave the labels' numbers alone."""
# fmt: on


class Module(NamedTuple):
    """One part of a run: the setting that names its class, and the address of its arguments."""

    kind: Setting
    address: Address


def module_at(config: Config, *address: object) -> Module:
    """A module is given in place, with a `type`, or by the name of a top-level key."""
    given = config.setting(address)
    if isinstance(config.get(*address), Map):
        return Module(config.setting((*address, "type")), address)
    if not isinstance(given.value, str):
        return Module(given, address)
    kind = config.setting((given.value, "type"))
    return Module(kind if kind.value else given, (given.value,))


def decoder_of(config: Config) -> Module:
    return module_at(config, *module_at(config, "model").address, "decoder")


def loader_parts(config: Config, key: str) -> Iterator[Module]:
    """All that a sample passes after its dataset."""
    yield (loader := module_at(config, key))
    yield module_at(config, *loader.address, "collate_fn")
    dataset = module_at(config, *loader.address, "dataset")
    yield (transforms := module_at(config, *dataset.address, "transforms"))
    steps = config.get(*transforms.address, "ops")
    for index in range(len(steps.items) if isinstance(steps, Seq) else 0):
        yield module_at(config, *transforms.address, "ops", index)
    if isinstance(steps, Unknown):
        yield module_at(config, *transforms.address, "ops")


def unless_stock(module: Module) -> list[Unread]:
    """The note for a module that may do anything to labels or to the count."""
    kind = module.kind
    if kind.unknown:
        return [unread(kind.key, kind.unknown)]
    if kind.value is None or str(kind.value) in _STOCK:
        return []
    return [Unread(f"{kind.value} is no stock module, so what it does with the classes was not read", kind.locate())]


@dataclass(frozen=True)
class SharedKey:
    """A key whose top-level value goes to several modules, and overrides any that is written under them."""

    top: Setting
    under: tuple[Setting, ...]
    """Its value under each of those modules, the deciding one first."""

    @classmethod
    def read(cls, config: Config, key: str, modules: list[Module]) -> SharedKey:
        under = (config.setting((*module.address, key), DEFAULTS[key]) for module in modules)
        return cls(config.setting((key,), DEFAULTS[key]), tuple(under))

    @property
    def in_effect(self) -> Setting:
        """It keeps the top-level address even where a module supplies it, since that is where a repair belongs."""
        first = self.under[0]
        if self.top.written or not first.written:
            return self.top
        return replace(first, address=self.top.address, supplier=first.supplier or first.key)

    @property
    def overridden(self) -> list[Setting]:
        """The other values that were written in vain."""
        if not self.top.written or self.top.unknown:
            return []
        return [own for own in self.under if own.written and not own.unknown and own.value != self.top.value]
