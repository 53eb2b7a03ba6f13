"""Ground truth for Grounding DINO and GLIP in mmdet 3.x, with Transformers: python run_mmdet_prompts.py CASE_DIR...

Each case runs as in run_openmmlab.py, with fewer layers and an untrained BERT whose every word is one token. Nothing is
downloaded. Further fields:

  taught       for each category in training, the words of the prompt that the loss matches its boxes with
  misprompted  the validation categories whose index bears another name in the validation set's prompt
"""

import json
import re
import sys
from pathlib import Path

import run_openmmlab as base
from transformers import BertConfig, BertModel, BertTokenizerFast

FEWER_LAYERS = {"backbone.depths": [2, 2, 2, 2], "backbone.init_cfg": None, "language_model.name": "bert"}
FOR_DINO = {"encoder.num_layers": 1, "encoder.num_cp": 0, "decoder.num_layers": 1, "num_queries": 20}
FOR_DINO["test_cfg.max_per_img"] = 20
FOR_GLIP = {"bbox_head.lang_model_name": "bert", "bbox_head.num_dyhead_blocks": 1}


def write_bert(text):
    words = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", ".", "?", *re.findall("[a-z0-9]+", text.lower())])
    Path("vocab.txt").write_text("\n".join(words))
    BertTokenizerFast("vocab.txt").save_pretrained("bert")
    BertModel(BertConfig(vocab_size=len(words) + 1, num_hidden_layers=1, intermediate_size=8)).save_pretrained("bert")


def load_config(argv, load=base.load_config):
    config = load(argv)
    write_bert(Path(argv[0]).read_text())
    changes = FEWER_LAYERS | (FOR_DINO if config.model.type == "GroundingDINO" else FOR_GLIP)
    config.merge_from_dict({f"model.{key}": value for key, value in changes.items()})
    return config


def watch_loss(model, dataset, taught):
    """Note the tokens that the real model marks for each box, when it hands them to its head."""
    categories = {own["id"]: own["name"] for own in json.loads(Path(dataset.ann_file).read_text())["categories"]}
    loss = model.bbox_head.loss

    def watched(*args, **kwargs):
        sample = (kwargs.get("batch_data_samples") or args[-1])[0]
        tokens = model.get_tokens_and_prompts(sample.text, True)[0].tokens()
        for label, marks in zip(sample.gt_instances.labels.tolist(), sample.gt_instances.positive_maps, strict=True):
            taught[categories[dataset.cat_ids[label]]] = " ".join(tokens[at] for at in marks.nonzero().flatten())
        return loss(*args, **kwargs)

    model.bbox_head.loss = watched


def run(case, result, run_case=base.run, build=base.Runner.from_cfg):
    def built(config):
        runner = build(config)
        watch_loss(runner.model, runner.train_dataloader.dataset, result.setdefault("taught", {}))
        val = runner.val_dataloader.dataset
        result["misprompted"] = sorted(base.misnamed(val, val.metainfo["classes"]))
        return runner

    base.Runner.from_cfg = built
    run_case(case, result)


if __name__ == "__main__":
    base.load_config, base.run = load_config, run
    base.main(sys.argv[1:])
