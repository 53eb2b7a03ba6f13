"""The training program of rehearse.py: python train.py photos|masks|rows SAMPLES [only-load]."""

import sys

import numpy
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision import models, transforms

TASK, SAMPLES, CLASSES, BAD = sys.argv[1], int(sys.argv[2]), 10, 77
AUGMENT = transforms.Compose([transforms.RandomResizedCrop(224), transforms.ToTensor()])


class Pictures(Dataset):
    def __len__(self) -> int:
        return SAMPLES

    def __getitem__(self, index: int) -> tuple[torch.Tensor, object]:
        photo, is_last = Image.open(f"{index % 100}.jpg"), index == SAMPLES - 1
        if TASK == "photos":
            return AUGMENT(photo), BAD if is_last else index % CLASSES
        left, top = numpy.random.randint(0, 100, 2)
        window, mask = (left, top, left + 256, top + 256), Image.open("bad.png" if is_last else f"{index % 100}.png")
        return transforms.ToTensor()(photo.crop(window)), torch.from_numpy(numpy.array(mask.crop(window))).long()


def rows() -> Dataset:
    labels = torch.arange(SAMPLES) % CLASSES
    labels[-1] = BAD
    return TensorDataset(torch.rand(SAMPLES, 8), labels)


torch.set_num_threads(1)
loader = DataLoader(rows() if TASK == "rows" else Pictures(), batch_size=16)
networks = {"masks": torch.nn.Conv2d(3, CLASSES, 1), "rows": torch.nn.Linear(8, CLASSES)}
model = networks.get(TASK) or models.resnet18(num_classes=CLASSES)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for inputs, labels in loader:
    if "only-load" not in sys.argv:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
