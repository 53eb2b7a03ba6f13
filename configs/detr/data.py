import torch
from torchvision.datasets import CocoDetection
from torchvision.transforms.functional import to_tensor


class Boxes(CocoDetection):
    def __init__(self, root, split):
        super().__init__(f"{root}/images", f"{root}/{split}.json")

    def __getitem__(self, index):
        picture, objects = super().__getitem__(index)
        classes = torch.tensor([one["category_id"] for one in objects])
        return to_tensor(picture), {"labels": classes}


def collate(batch):
    pictures, targets = zip(*batch)
    return torch.stack(pictures), targets
