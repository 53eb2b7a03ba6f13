"""torchvision's datasets, pycocotools, and the DataLoader that draws from any dataset."""

from __future__ import annotations

import os
from functools import partial

from ....core.census import LabelSource
from ....core.effects import crash
from ....core.interpreter.modelling import (
    STANDARD_MODELS,
    Call,
    Class,
    CocoDocument,
    Frame,
    Function,
    GroupId,
    Instance,
    Model,
    Native,
    OpenFile,
    Part,
    Proxy,
    allowing,
    any_of,
    coco_document,
    get_attribute,
    many,
    members_of,
    options_of,
    parts_drawn,
    parts_of,
    path_argument,
    special_method,
)
from ....core.python.source import NodeSpan
from ....core.readers.coco import CocoFile
from ....core.readers.folders import ClassFolders
from ....core.values import (
    Const,
    Entry,
    Map,
    Seq,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    child,
    one_or_many,
    plain,
    traced,
    walk,
)
from ..labels.box_sizes import Extent
from ..labels.routes import Route
from ..labels.symbol import Label
from ..labels.unfollowed import SAMPLE_NUMBER
from ..labels.usage import Usage
from .class_folders import for_each_class_folder
from .class_lists import class_list_of
from .patterns import SampleFile
from .stand_ins import Method, put, stock_class
from .stored import sample_document, sample_records
from .transforms import with_targets

DATASET = "torch.utils.data.Dataset"
_IMAGES = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")
_EMPTY = 'loading stops with "Found no valid file for the classes ..."'
_EMPTY_IN_OLD = "it silently takes an index, so the classes after it move up"


def _is_given(value: Value | None) -> bool:
    return value is not None and not (isinstance(value, Const) and value.value is None)


def sample_of(dataset: Instance, call: Call, target: Value) -> Value:
    """What a torchvision dataset's `__getitem__` gives for that target.
    `transforms` takes the picture with its target, and `target_transform` the target alone.
    """
    change = dataset.members.get("target_transform")
    target = call.invoke(change, target) if change and _is_given(change) else target
    picture, both = Symbol("torch.Tensor()", call.span), dataset.members.get("transforms")
    if isinstance(both, Symbol):
        return Seq(with_targets(both, [picture, target], call), "tuple")
    return call.invoke(both, picture, target) if both and _is_given(both) else Seq([picture, target], "tuple")


def _keep_transforms(dataset: Instance, call: Call, first: int) -> None:
    names = ("transform", "target_transform", "transforms")
    put(call, dataset, **{name: call.optional(first + n, name) or Const(None) for n, name in enumerate(names)})


def _folder_init(version: tuple[int, ...] | None, dataset: Instance, call: Call) -> ClassFolders | None:
    _keep_transforms(dataset, Call(call.frame, call.span, call.args[:3], call.kwargs, call.rest), 1)
    call.allow("loader is_valid_file allow_empty", 3)
    has_own_code = dataset.cls and any(
        isinstance(dataset.cls.find(name), Function) for name in ("find_classes", "_find_classes", "make_dataset")
    )
    try:
        if has_own_code or _is_given(call.optional(4, "is_valid_file")):
            raise UnknownValueError(Unknown("your own code chooses the classes or files", call.span))
        on_empty = crash(_EMPTY_IN_OLD if version and version < (0, 10) else _EMPTY)
        source = ClassFolders(
            os.path.normpath(path_argument(call, 0, "root")),
            _IMAGES,
            on_empty=None if call.plain(5, "allow_empty") else on_empty,
        )
    except UnknownValueError as gap:
        put(call, dataset, **dict.fromkeys(("samples", "imgs", "targets", "classes", "class_to_idx"), gap.unknown))
        return None
    label = Label(Route(source), call.span)
    samples = many([Part(Seq([Unknown("it is a picture's path"), label], "tuple"))], call.span)
    classes: Value = Unknown("the class folders were not read", call.span)
    positions = classes
    if (census := call.machine.census(source)) and census.complete:
        classes = traced([category.name for category in census.categories], call.span)
        positions = traced({category.name: category.id for category in census.categories}, call.span)
    put(
        call,
        dataset,
        samples=samples,
        imgs=samples,
        targets=many([Part(label)]),
        classes=classes,
        class_to_idx=positions,
    )
    return source


def _folder_item(dataset: Instance, call: Call) -> Value:
    samples = dataset.members.get("samples") or Unknown("the dataset was not set up", call.span)
    parts = parts_of(call.frame, samples)
    target = child(any_of(call.frame, parts), 1) if parts else None
    lost = samples.lost if isinstance(samples, Seq) else samples
    return sample_of(
        dataset, call, target or (lost if isinstance(lost, Unknown) else Unknown("its samples are replaced", call.span))
    )


def _annotations(path: str, span: NodeSpan) -> Seq:
    source = CocoFile(os.path.normpath(path))
    annotation = Map({"category_id": Entry(Label(Route(source, site=None), span))}, span)
    annotation.entries.update((name, Entry(Extent(span))) for name in ("bbox", "area"))
    fields = ("id", "segmentation", "keypoints")
    annotation.entries.update((name, Entry(Symbol("pycocotools.field()", span))) for name in fields)
    annotation.entries["image_id"] = Entry(GroupId(span))
    annotation.entries["iscrowd"] = Entry(Const(0))  # the scan leaves crowds out
    return many([Part(annotation)], span)


def coco_json(call: Call, path: str) -> Value:
    """A loaded COCO file, with one annotation that stands for all."""
    document = coco_document(call, os.path.normpath(path))
    document.entries["annotations"] = Entry(_annotations(path, call.span))
    return document


def _load_json(call: Call) -> Value:
    if isinstance(file := call.required(0, "fp"), SampleFile):
        return sample_document(call, file.pattern)
    loaded = STANDARD_MODELS["json.load"](call)
    if isinstance(loaded, CocoDocument):
        return coco_json(call, loaded.path)
    path = file.source.path if isinstance(file, OpenFile) else getattr(file, "path", None)
    return (path and sample_records(call, path)) or loaded


def _coco_api(call: Call, path: str) -> Value:
    document, api = coco_json(call, path), Instance(None, Map(), call.span)
    categories = child(document, "categories")
    by_id = (
        Map({plain(child(item, "id") or item): Entry(item) for item in categories.items})
        if isinstance(categories, Seq)
        else None
    )
    unread = Unknown("the annotation file was not read", call.span)

    def ids(later: Call) -> Value:
        later.allow_any()
        return unread if by_id is None or later.values() else traced(list(by_id.entries), later.span)

    def load(later: Call) -> Value:
        wanted = later.plain(0, "ids")
        return Seq([(by_id and by_id.get(wanted_id)) or unread for wanted_id in one_or_many(wanted)])

    def annotation_ids(later: Call) -> Value:
        later.allow("imgIds catIds areaRng iscrowd", 0)
        return (
            Unknown("only some categories are chosen", later.span)
            if later.optional(1, "catIds")
            else Symbol("pycocotools.ids()")
        )

    def annotations(later: Call) -> Value:
        given = later.required(0, "ids")
        later.machine.state(Usage).fetched_by_id.add(os.path.normpath(path))
        return given if type(given) is Unknown else _annotations(path, later.span)

    methods: dict[str, Model] = {
        "getCatIds": ids,
        "loadCats": load,
        "getAnnIds": annotation_ids,
        "loadAnns": annotations,
    }
    put(call, api, dataset=document, cats=by_id or unread, **{name: Native(model) for name, model in methods.items()})
    api.members.rest = Symbol("pycocotools.COCO()", call.span)
    return api


def _coco_init(dataset: Instance, call: Call) -> None:
    call.allow("root")
    _keep_transforms(dataset, call, 2)
    try:
        put(call, dataset, coco=_coco_api(call, path_argument(call, 1, "annFile")))
    except UnknownValueError as gap:
        put(call, dataset, coco=gap.unknown)


def _coco_target(dataset: Instance, call: Call) -> Value:
    api = dataset.members.get("coco") or Unknown("the dataset was not set up", call.span)
    return call.invoke(get_attribute(call.frame, api, "loadAnns", call.span), Symbol("pycocotools.ids()"))


def item_of(call: Call, dataset: Value) -> Value:
    """Any one sample."""
    if options := options_of(call.frame, dataset):
        return any_of(call.frame, [Part(item_of(call, option)) for option in options])
    is_stream = special_method(dataset, "__iter__") and not special_method(dataset, "__getitem__")
    if isinstance(dataset, Instance) and not is_stream:
        method = get_attribute(call.frame, dataset, "__getitem__", call.span)
        return for_each_class_folder(call, lambda: call.invoke(method, Unknown(SAMPLE_NUMBER, call.span)))
    parts = parts_drawn(call, dataset)
    reason = dataset if isinstance(dataset, Unknown) else Unknown("its samples are not followed", dataset.origin)
    return any_of(call.frame, parts) if parts else Unknown(reason.reason, reason.origin)


def _wrapped_for_v2(call: Call) -> Value:
    call.allow("target_keys", 1)
    inner, wrapper = call.required(0, "dataset"), Instance(None, Map(), call.span)

    def item(later: Call) -> Value:
        sample = item_of(later, inner)
        parts = parts_of(later.frame, target) if (target := child(sample, 1)) else None
        labels = child(any_of(later.frame, parts), "category_id") if parts and not isinstance(target, Label) else None
        return (
            Seq(
                [Symbol("torch.Tensor()"), Map({"labels": Entry(labels), "boxes": Entry(Symbol("torch.Tensor()"))})],
                "tuple",
            )
            if labels
            else sample
        )

    wrapper.members.entries.update(inner.members.entries if isinstance(inner, Instance) else {})
    put(call, wrapper, __getitem__=Native(item))
    return wrapper


def _unless_chosen_by_label(call: Call, sample: Value) -> Value:
    """Once the script has tested its labels, a subset may well leave some classes out."""
    tested = call.machine.state(Usage).tested
    tests = [node.cell.source in tested for _, node in walk(sample) if isinstance(node, Label)]
    is_picked = any(name.endswith(("isin", "in1d")) for name, _ in call.machine.recorded)
    return Unknown("its samples may be chosen by their labels", call.span) if any(tests) or is_picked else sample


def _subset_init(subset: Instance, call: Call) -> None:
    call.allow("indices", 1)
    inner = call.required(0, "dataset")
    sample = _unless_chosen_by_label(call, item_of(call, inner))
    put(call, subset, dataset=sample if type(sample) is Unknown else inner)


def _keep_tensors(dataset: Instance, call: Call) -> None:
    put(call, dataset, tensors=Seq([call.required(position) for position in range(len(call.args))]))


def _first_of(dataset: Instance, call: Call) -> Value:
    return Seq(
        [
            any_of(call.frame, parts) if (parts := parts_of(call.frame, tensor)) else tensor
            for tensor in members_of(call.frame, dataset.members.entries["tensors"].value)
        ],
        "tuple",
    )


class Loader(Proxy):
    """A batch is like its samples. `batches` is set once the script has drawn from it.

    `handed_at` is where it was passed to code that was not read.
    """

    __slots__ = ("batches", "class_list", "handed_at", "making", "shuffles")

    def __init__(self, making: Call) -> None:
        super().__init__("it is a DataLoader", making.span)
        making.allow("dataset batch_size shuffle sampler batch_sampler num_workers collate_fn pin_memory drop_last", 0)
        making.allow("timeout worker_init_fn multiprocessing_context generator prefetch_factor persistent_workers")
        making.allow("pin_memory_device in_order")
        self.making, self.batches = making, list[Value]()
        self.handed_at: NodeSpan | None = None
        self.class_list = class_list_of(making.optional(0, "dataset"))
        sampler = getattr(making.optional(3, "sampler"), "name", "")
        self.shuffles = (
            getattr(making.optional(2, "shuffle"), "value", False) is True
            or "Random" in sampler
            or "Distributed" in sampler
        )

    def draw(self, frame: Frame) -> list[Value]:
        call = Call(frame, self.making.span)
        dataset, collate = self.making.required(0, "dataset"), self.making.optional(6, "collate_fn")
        joined = dataset.members.get("datasets") if isinstance(dataset, Instance) else None
        samples = [
            item_of(call, part) for part in (joined.items if isinstance(joined, Seq) and not joined.lost else [dataset])
        ]
        if "Subset" in getattr(self.making.optional(3, "sampler"), "name", ""):
            samples = [_unless_chosen_by_label(call, sample) for sample in samples]
        if isinstance(collate, Unknown) and not getattr(collate, "name", "").endswith("default_collate"):
            raise UnknownValueError(Unknown(collate.reason.after("its collate_fn is not followed: "), self.origin))
        if collate and _is_given(collate) and not isinstance(collate, Unknown):
            return [call.invoke(collate, many([Part(sample)], call.span)) for sample in samples]
        return samples

    def parts(self, frame: Frame) -> list[Part] | None:
        try:
            self.batches = self.draw(frame)
        except UnknownValueError as gap:
            self.batches = [gap.unknown]
        return [Part(batch) for batch in self.batches]

    def truth(self) -> bool:
        return True

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return self.making.required(0, "dataset") if name == "dataset" else Symbol(f"torch.DataLoader().{name}", span)


class Datasets:
    """Models of the dataset and loader classes of torch and torchvision."""

    def __init__(self, torchvision_version: tuple[int, ...] | None) -> None:
        self.loaders: list[Loader] = []
        self.folders: list[tuple[LabelSource, Instance]] = []
        self._version = torchvision_version
        subset = stock_class(
            "Subset",
            DATASET,
            {
                "__init__": _subset_init,
                "__getitem__": lambda instance, call: item_of(call, instance.members.entries["dataset"].value),
            },
        )
        coco: dict[str, Method] = {
            "__init__": _coco_init,
            "_load_target": _coco_target,
            "__getitem__": lambda instance, call: sample_of(instance, call, _coco_target(instance, call)),
        }
        self.classes: dict[str, Class] = {
            "ImageFolder": stock_class(
                "ImageFolder",
                DATASET,
                {"__init__": self._folder_init, "__getitem__": _folder_item},
            ),
            "CocoDetection": stock_class("CocoDetection", DATASET, coco),
            "Subset": subset,
            "ConcatDataset": stock_class(
                "ConcatDataset",
                DATASET,
                {"__init__": lambda instance, call: put(call, instance, datasets=call.required(0, "datasets"))},
            ),
            "TensorDataset": stock_class(
                "TensorDataset",
                DATASET,
                {
                    "__init__": _keep_tensors,
                    "__getitem__": _first_of,
                },
            ),
        }
        self.models: dict[str, Model] = {
            **dict.fromkeys(("json.load", "json.loads"), _load_json),
            "torch.*.DataLoader": self._loader,
            **{f"torch.*.{kind}Dataset().__init__": lambda call: Const(None) for kind in ("", "Iterable")},
            "torch.*.random_split": allowing("generator", partial(self._random_split, subset), 2),
            "torchvision.*.wrap_dataset_for_transforms_v2": _wrapped_for_v2,
            "pycocotools.*.COCO": lambda call: _coco_api(call, path_argument(call, 0, "annotation_file")),
        }

    def class_named(self, name: str) -> Value | None:
        is_dataset = name.startswith(("torchvision.datasets.", "torch.utils.data."))
        return self.classes.get(name.rpartition(".")[2]) if is_dataset else None

    def _folder_init(self, dataset: Instance, call: Call) -> None:
        if source := _folder_init(self._version, dataset, call):
            self.folders.append((source, dataset))

    def _random_split(self, subset: Class, call: Call) -> Value:
        dataset, lengths = call.required(0, "dataset"), members_of(call.frame, call.required(1, "lengths"))
        return Seq([Instance(subset, Map({"dataset": Entry(dataset)}), call.span) for _ in lengths])

    def _loader(self, call: Call) -> Value:
        self.loaders.append(Loader(call))
        return self.loaders[-1]
