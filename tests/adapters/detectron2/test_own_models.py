"""What is said about a project built on Detectron2 where its labels, or its source, are not at hand."""

from found import notes
from harness import adapt, checked, faults
from rows.detectron2 import PLAIN
from rows.detectron2_projects import BASE
from rows.detectron2_projects import project as net
from saved_models import Tensor, checkpoint

UNDER_ROI_HEADS = "_BASE_: base.yaml\nMODEL:\n  ROI_HEADS: {NUM_CLASSES: 3}\n"


def test_a_count_that_nothing_reads_is_reported_without_labels(project):
    project(net(), {"food.yaml": UNDER_ROI_HEADS})
    (finding,) = (one for one in checked("food.yaml", "--config-only")["findings"] if one["severity"] != "note")
    assert finding["rule"] == "count-never-read"
    assert "the model reads MODEL.NET.NUM_CLASSES, which stays 80" in finding["message"]


def test_a_mask_former_whose_source_is_not_there_is_taken_to_read_the_semantic_key(project):
    code = {**net(), "net.py": "def add_config(cfg):\n    pass\n", "base.yaml": BASE.replace("Net", "MaskFormer")}
    project(code, PLAIN, {"food.yaml": UNDER_ROI_HEADS})
    result = checked("food.yaml")
    assert (faults(result), result["num_classes"]) == (["head-too-large"], 54)
    assert "the source of MaskFormer was not found" in notes(result)


def test_a_built_in_dataset_that_suits_the_count_is_not_left_over(project):
    code = {**net(), "base.yaml": BASE.replace("food_train", "coco_2017_train")}
    project(code, {"food.yaml": "_BASE_: base.yaml\nMODEL:\n  NET: {NUM_CLASSES: 80}\n"})
    assert faults(checked("food.yaml")) == []


def test_a_trainer_with_a_constructor_of_its_own_is_followed(project):
    constructor = """class Trainer(DefaultTrainer):
    def __init__(self, cfg):
        super(DefaultTrainer, self).__init__()
        cfg = DefaultTrainer.auto_scale_workers(cfg, 1)
        self.parts = self.build_model(cfg), self.build_train_loader(cfg)
"""
    code = net()
    code["train_net.py"] = code["train_net.py"].replace("class Trainer(DefaultTrainer):\n", constructor)
    project(code, PLAIN, {"food.yaml": UNDER_ROI_HEADS})
    assert faults(checked("food.yaml")) == ["head-too-large"]


def test_a_mask_former_s_checkpoint_shows_its_count(project):
    layers = {"sem_seg_head.predictor.class_embed.weight": Tensor(6, 8), "criterion.empty_weight": Tensor(6)}
    project({"model.pth": checkpoint({"model": layers}), "five.txt": "a\nb\nc\nd\ne\n", "two.txt": "a\nb\n"})
    assert [adapt("diff", "model.pth", names).returncode for names in ("five.txt", "two.txt")] == [0, 1]


def test_a_dataset_that_a_fork_of_detectron2_registers_in_its_own_way_is_there(project):
    fork = {"detectron2/data/datasets/builtin.py": 'from .crowd import register_crowd\n\nregister_crowd("crowd", {})\n'}
    project({**net(), "base.yaml": BASE.replace("food_train", "crowd")}, fork, {"food.yaml": "_BASE_: base.yaml\n"})
    result = checked("food.yaml")
    assert faults(result) == []
    assert "a format of its own" in notes(result)


def test_a_script_whose_training_set_cannot_be_told_is_not_preferred(project):
    code = net(register="import elsewhere")
    video = code["train_net.py"].replace("(cfg, mapper=None)", "(cfg, dataset=[])")
    project(code, {"train_net_video.py": video, "food.yaml": "_BASE_: base.yaml\n"})
    assert "the labels of food_train" in notes(checked("food.yaml"))


def test_a_script_that_rejects_a_project_s_keys_says_nothing_of_its_datasets(project):
    body = "_BASE_: base.yaml\nMODEL:\n  OTHER_PROJECT: {DEPTH: 3}\n"
    project(net(register=""), {"food.yaml": body})
    assert faults(checked("food.yaml")) == []
