import torch


def train_one_epoch(model, criterion, loader, optimizer):
    model.train()
    criterion.train()
    for pictures, targets in loader:
        optimizer.zero_grad()
        criterion(model(pictures), targets).backward()
        optimizer.step()


@torch.no_grad()
def evaluate(model, criterion, loader):
    model.eval()
    criterion.eval()
    for pictures, targets in loader:
        print(float(criterion(model(pictures), targets)))
