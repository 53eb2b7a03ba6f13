"""Two gloo processes on loopback: python train_on_two_ranks.py FOLDER. Prints what became of each rank."""

import json
import os
import sys
from datetime import timedelta

import torch
import torch.distributed as dist
from classadapt.hooks import ClassSpaceError
from classadapt.hooks.pytorch import check_training


class Samples(torch.utils.data.Dataset):
    def __init__(self, labels, log):
        self.labels, self.log = labels, log

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        with open(self.log, "a") as file:
            file.write(f"{index}\n")
        return torch.full((4,), float(index)), self.labels[index]


def train(labels, batch_labels, log, is_checked):
    torch.manual_seed(0)
    model, loss = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 3)), torch.nn.CrossEntropyLoss()
    losses = []
    try:
        if is_checked:
            check_training(model, Samples(labels, log), loss=loss)
        for label in batch_labels:
            value = loss(model(torch.rand(1, 4)), torch.tensor([label]))
            value.backward()
            losses.append(value.item())
    except ClassSpaceError as error:
        return {"losses": losses, "error": str(error)}
    return {"losses": losses, "error": None}


def main(rank, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{folder}/store", timedelta(seconds=60), world_size=2, rank=rank)
    log = f"{folder}/reads{rank}"
    results = {
        "faulty": train([1, 2, 3, 1], [0], log, True),
        "plain": train([0, 1, 2], [0, 1, 2], os.devnull, False),
        "sound": train([0, 1, 2], [0, 1, 2], os.devnull, True),
        "one rank's batch": train([0, 1, 2], [0, 7 * rank, 2], os.devnull, True),
    }
    with open(log) as reads, open(f"{folder}/rank{rank}.json", "w") as file:
        json.dump({**results, "reads": len(reads.readlines())}, file)


if __name__ == "__main__":
    torch.multiprocessing.spawn(main, (sys.argv[1],), nprocs=2)
