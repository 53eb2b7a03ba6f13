"""A toy with DETR's way of counting: a query that is matched to no object learns the index num_classes."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import nn


class Detector(nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.cells = nn.Sequential(nn.Conv2d(3, 16, 3), nn.AdaptiveAvgPool2d(3), nn.Flatten(2))
        self.class_embed = nn.Linear(16, num_classes + 1)

    def forward(self, pictures):
        return self.class_embed(self.cells(pictures).transpose(1, 2))


class SetCriterion(nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.num_classes = num_classes

    def forward(self, scores, targets):
        pairs = [linear_sum_assignment(-own.detach()[:, t["labels"]]) for own, t in zip(scores, targets)]
        idx = [n for n, (rows, _) in enumerate(pairs) for _ in rows], [int(r) for rows, _ in pairs for r in rows]
        matched = torch.cat([t["labels"][columns] for t, (_, columns) in zip(targets, pairs)])
        target_classes = torch.full(scores.shape[:2], self.num_classes)
        target_classes[idx] = matched
        return nn.functional.cross_entropy(scores.transpose(1, 2), target_classes)


def build_model(num_classes):
    return Detector(num_classes), SetCriterion(num_classes), {}
