import argparse

import torch
from torch.utils.data import DataLoader

from data import Boxes, collate
from detector import build_model
from loops import evaluate, train_one_epoch

parser = argparse.ArgumentParser()
parser.add_argument("--coco_path", default="birds")
parser.add_argument("--resume", default="")
args = parser.parse_args()

model, criterion, postprocessors = build_model(num_classes=3)  # gull, tern, heron
if args.resume:
    model.load_state_dict(torch.load(args.resume)["model"])
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
training = DataLoader(Boxes(args.coco_path, "train"), batch_size=2, shuffle=True, collate_fn=collate)
validation = DataLoader(Boxes(args.coco_path, "val"), batch_size=2, collate_fn=collate)
for epoch in range(2):
    train_one_epoch(model, criterion, training, optimizer)
    evaluate(model, criterion, validation)
