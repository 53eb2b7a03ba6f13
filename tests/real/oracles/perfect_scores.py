"""What the oracles of the DETR family share: the score of perfect predictions, and the loop over projects."""

import contextlib
import io
import json
import os
import sys

import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def perfect_outputs(labels, boxes, outputs, queries=300, spare=None):
    """One query for each object. The others are sure of nothing, or of the output `spare`."""
    logits, placed = torch.full((1, queries, outputs), -20.0), torch.full((1, queries, 4), 0.01)
    if spare is not None:
        logits[0, :, spare] = 0.0
    logits[0, range(len(labels)), labels] = 20.0
    placed[0, : len(labels)] = boxes
    return {"pred_logits": logits, "pred_boxes": placed}


def centred(corners, size=64):
    corners = corners.as_subclass(torch.Tensor)
    return torch.cat([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]], 1) / size


def as_trained(labels, training_file, validation_file):
    """The validation objects' boxes, each with the label that its class's name got in training."""

    def objects(path):
        held = COCO(path)
        return [(held.cats.get(own["category_id"], {}).get("name"), own["bbox"]) for own in held.anns.values()]

    learnt = {name: label for (name, _), label in zip(objects(training_file), labels.tolist(), strict=True)}
    names, boxes = zip(*((name, (x, y, x + w, y + h)) for name, (x, y, w, h) in objects(validation_file)), strict=True)
    return torch.tensor([learnt[name] for name in names]), centred(torch.tensor(boxes))


def average_precision(result, annotation_file):
    """`result` is a post-processor's, for the one picture."""
    labels, boxes, scores = (result[key].tolist() for key in ("labels", "boxes", "scores"))
    found = [
        {"image_id": 1, "category_id": label, "bbox": [x, y, right - x, bottom - y], "score": score}
        for label, (x, y, right, bottom), score in zip(labels, boxes, scores, strict=True)
        if score > 0.5
    ]
    if not found:
        return 0.0
    truth = COCO(annotation_file)
    scoring = COCOeval(truth, truth.loadRes(found), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    return round(float(scoring.stats[0]), 2)


def judge_each(folders, judge):
    """Print one line of JSON for each project. `judge` is given the case's arguments, and a dict to fill."""
    for folder in map(os.path.abspath, list(folders)):
        os.chdir(folder)
        seen = {"outcome": "trains", "error": None}
        with open("case.json") as case, contextlib.redirect_stdout(io.StringIO()):
            try:
                judge(json.load(case)["args"], seen)
            except Exception as error:
                seen.update(outcome="crashes", error=f"{type(error).__name__}: {error}"[:400])
        print(json.dumps(seen), file=sys.__stdout__, flush=True)
