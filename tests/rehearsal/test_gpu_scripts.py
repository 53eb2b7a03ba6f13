"""Programs that were written only for a GPU, and the oldest torch."""

import pytest
from harness import python_of
from rehearsals import ROWS, classifier, expect, program, rehearsed

pytestmark = pytest.mark.frameworks
STRAY = "[0, 1, 2] * 4 + [7]"
IN_EVERY_TORCH = """
assert torch.cuda.is_available(), "needs a GPU"
if not torch.cuda.is_available():
    raise SystemExit("needs a GPU")
torch.cuda.set_device(0)
torch.cuda.manual_seed_all(1)
torch.backends.cudnn.benchmark = True
device = torch.device("cuda:0")
assert isinstance(torch.device(0), torch.device)
print(torch.cuda.get_device_name(0), torch.cuda.get_device_properties(0).total_memory, torch.cuda.device_count())
made = [torch.zeros(2, device="cuda"), torch.logspace(0, 1, 2, device=0), torch.ones(2).new_ones(2, device=device)]
made += [torch.cuda.FloatTensor(2), torch.ones(2).type("torch.cuda.FloatTensor"), torch.ones(2).pin_memory()]
start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
start.record(), end.record(), torch.cuda.synchronize(), start.elapsed_time(end), torch.cuda.empty_cache()
torch.set_default_tensor_type("torch.cuda.FloatTensor")
with torch.cuda.device(0):
    net = nn.DataParallel(net.to(device).cuda(), device_ids=[0, 1])
torch.save(net.module.state_dict(), "start.pt")
net.module.load_state_dict(torch.load("start.pt", map_location="cuda:0"))
"""
IN_NEW_TORCH = """
import torchvision
torchvision.models.resnet18(weights="DEFAULT").cuda()
torch.set_default_device("cuda")
torch.rand(2, generator=torch.Generator("cuda")), torch.Generator(device="cuda").manual_seed(1)
net, scaler = torch.compile(net), torch.amp.GradScaler("cuda")
torch.jit.script(nn.Linear(2, 2, device="cuda"))
"""
STEP = "x, y = x.cuda(non_blocking=True), y.to(0)\nassert x.is_cuda"
DISTRIBUTED = """
import torch.distributed as dist
def train(rank, meeting):
    dist.init_process_group("nccl", **meeting)
    torch.cuda.set_device(rank)
    net = nn.SyncBatchNorm.convert_sync_batchnorm(nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 3))).to(rank)
    net, data = nn.parallel.DistributedDataParallel(net, device_ids=[rank]), rows(%s)
    for x, y in DataLoader(data, 4, sampler=torch.utils.data.DistributedSampler(data, 2, rank, False), num_workers=2):
        loss = F.cross_entropy(net(x.to(rank)), y.to(rank))
        dist.all_reduce(loss.detach())
        dist.all_gather([torch.zeros_like(y) for _ in range(dist.get_world_size())], y)
        loss.backward()
    dist.barrier()
    dist.destroy_process_group()
"""
BY_TORCHRUN = "train(int(os.environ['LOCAL_RANK']), {})"
BY_SPAWN = """
def spawned(rank):
    train(rank, dict(init_method="tcp://127.0.0.1:29511", rank=rank, world_size=2))
if __name__ == "__main__":
    torch.multiprocessing.spawn(spawned, nprocs=2)
"""
SECOND_RANKS = "[0, 1, 2] * 4 + [0, 7]"


@pytest.mark.parametrize("environment", ["torch", "torch-old", "openmmlab"])
def test_every_way_to_name_the_gpu(environment):
    before = IN_EVERY_TORCH + IN_NEW_TORCH * (environment == "torch")
    text = classifier(STRAY, before=before, step=STEP)
    expect(rehearsed(text, environment=environment), "stray-label", "sample 12")


def test_mixed_precision():
    text = classifier(STRAY, "torch.autocast('cuda')(lambda: F.cross_entropy(net(x), y))()", before=IN_NEW_TORCH)
    text = text.replace("loss.backward()", "scaler.scale(loss).backward()").replace(
        "optimizer.step()", "scaler.step(optimizer)"
    )
    expect(rehearsed(text), "stray-label", "sample 12")


def test_the_oldest_torch_with_a_real_network():
    before = """
    import torchvision
    net = torchvision.models.resnet18(pretrained=True)
    net.fc = nn.Linear(512, 3)
    loader = DataLoader(TensorDataset(torch.rand(6, 3, 32, 32), torch.tensor([1, 2, 3] * 2)), 2, num_workers=1)
    """
    text = classifier(
        before=before, step="y = y - 1", after="for x, y in loader:\n    print((net(x).argmax(1) == y - 1).sum())"
    )
    expect(rehearsed(text, environment="torch-old"), "clean")


@pytest.mark.parametrize(
    ("labels", "expected"), [(SECOND_RANKS, ["stray-label", "sample 13"]), ("[0, 1, 2] * 4", ["clean"])]
)
@pytest.mark.parametrize("launcher", ["torchrun", "spawn"])
def test_two_ranks(launcher, labels, expected):
    start = ["-m", "torch.distributed.run", "--nproc_per_node", "2"] if launcher == "torchrun" else []
    text = program(ROWS, DISTRIBUTED % labels, BY_TORCHRUN if start else BY_SPAWN)
    expect(rehearsed(text, python_of("torch"), *start, "train.py"), *expected)
