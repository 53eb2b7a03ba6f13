"""Writes files in the layouts of saved models and of predictions, without any framework."""

import io
import json
import pickle
import zipfile

from projects import write

PPE = ["helmet", "vest", "boots"]


class Tensor:
    """Pickled as torch pickles one."""

    def __init__(self, *shape):
        self.shape = shape

    def __reduce__(self):
        return _rebuild_tensor_v2, (None, 0, self.shape, ())


def _rebuild_tensor_v2(*arguments):
    raise AssertionError("no pickled code may run")


class Model:
    """A whole pickled module, with these attributes."""

    def __init__(self, **attributes):
        vars(self).update(attributes, _modules={})


def checkpoint(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(content, 2))
        archive.writestr("archive/data/0", bytes(64))
    return buffer.getvalue()


def yolo_checkpoint(names=PPE, epoch=3):
    model = Model(names=dict(enumerate(names)), yaml={"nc": len(names)})
    return checkpoint({"epoch": epoch, "ema": model, "model": None, "train_args": {"data": "data.yaml"}})


def mm_checkpoint(names=PPE, rows=None):
    weights = {"decode_head.conv_seg.weight": Tensor(rows or len(names), 8, 1, 1)}
    return checkpoint({"meta": {"dataset_meta": {"classes": tuple(names)}}, "state_dict": weights})


def plain_checkpoint(count=3, **more):
    return checkpoint({"model": {"fc.weight": Tensor(count, 512), "fc.bias": Tensor(count)}, **more})


def _field(number, content):
    length, prefix = len(content), b""
    while length > 127:
        prefix, length = prefix + bytes([length & 127 | 128]), length >> 7
    return bytes([number << 3 | 2]) + prefix + bytes([length]) + content


def onnx(names=PPE):
    entry = _field(1, b"names") + _field(2, repr(dict(enumerate(names))).encode())
    return b"\x08\x08" + _field(7, _field(5, bytes(300))) + _field(14, entry)


def safetensors(rows=3):
    header = json.dumps({"classifier.weight": {"dtype": "F32", "shape": [rows, 1], "data_offsets": [0, 4 * rows]}})
    return len(header).to_bytes(8, "little") + header.encode() + bytes(4 * rows)


def transformers_folder(folder, names=PPE):
    config = {"model_type": "vit", "id2label": dict(enumerate(names))}
    return {f"{folder}/config.json": json.dumps(config), f"{folder}/model.safetensors": safetensors(len(names))}


def engine(names=PPE):
    header = json.dumps({"names": dict(enumerate(names))}).encode()
    return len(header).to_bytes(4, "little") + header + bytes(64)


def scene(predict, ids=(1, 2, 3), images=6, objects=None):
    """val.json, and results.json with a box on each object. `predict` gives the id to write for a true one."""
    rows = [(image, place, own) for image in range(images) for place, own in enumerate(objects or ids)]
    boxes = [{"image_id": image, "category_id": own, "bbox": [30 * place, 0, 20, 20]} for image, place, own in rows]
    truth = {
        "info": {},
        "images": [{"id": image} for image in range(images)],
        "annotations": [{**box, "id": number, "area": 400, "iscrowd": 0} for number, box in enumerate(boxes, 1)],
        "categories": [{"id": own, "name": name} for own, name in zip(ids, PPE, strict=True)],
    }
    results = [{**box, "category_id": predict(box["category_id"]), "score": 0.9} for box in boxes]
    write(".", {"val.json": json.dumps(truth), "results.json": json.dumps(results)})
