"""Inference scripts: the list that predictions are looked up in, against the model that is loaded."""

import pytest
import saved_models as saved
from harness import adapt, checked, faults
from projects import write
from saved_models import PPE

MODELS = {
    "best.pt": saved.yolo_checkpoint(),
    "best.onnx": saved.onnx(),
    "mm.pth": saved.mm_checkpoint(),
    "named.pth": saved.plain_checkpoint(classes=PPE),
    "bare.pth": saved.plain_checkpoint(),
    "final.pth": saved.checkpoint({"model": {"roi_heads.box_predictor.cls_score.weight": saved.Tensor(4, 8)}}),
    **saved.transformers_folder("vit"),
}
YOLO = "from ultralytics import YOLO\nmodel = YOLO('best.pt')\n"
RESNET = """import torch, torchvision
model = torchvision.models.resnet18(num_classes=3)
model.load_state_dict(torch.load('named.pth', map_location='cpu')['model'])
model = model.to('cpu').eval()
x = torch.rand(1, 3, 8, 8)
"""
DETECTRON2 = """from detectron2.config import get_cfg
from detectron2.engine import DefaultPredictor
cfg = get_cfg()
cfg.MODEL.WEIGHTS = 'final.pth'
for index in DefaultPredictor(cfg)(image)['instances'].pred_classes.tolist():
    print(CLASSES[index])
"""
SCRIPTS = {
    "boxes": YOLO + "for result in model('a.jpg'):\n for box in result.boxes:\n  print(CLASSES[int(box.cls[0])])",
    "zip": YOLO + "b = model.predict('a.jpg')[0].boxes\nfor c, s in zip(b.cls.cpu().numpy(), b.conf):\n"
    " print(f'{CLASSES[int(c)]} {s}')",
    "rows": YOLO + "for *xyxy, conf, c in model('a.jpg')[0].boxes.data.tolist():\n print(CLASSES[int(c)])",
    "comprehension": YOLO + "found = [CLASSES[int(c)] for c in model('a.jpg')[0].boxes.cls]",
    "dict": YOLO + "LABELS = dict(enumerate(CLASSES))\nprint(LABELS.get(model('a.jpg')[0].probs.top1, '?'))",
    "shifted": YOLO + "LABELS = ['none'] + CLASSES\nprint(LABELS[int(model('a.jpg')[0].boxes.cls[0]) + 1])",
    "video": "import cv2\n"
    + YOLO
    + "cap = cv2.VideoCapture(0)\nwhile True:\n ok, frame = cap.read()\n if not ok:\n  break\n"
    " for r in model(frame, stream=True):\n  for i, box in enumerate(r.boxes):\n   if box.conf > 0.5:\n"
    "    cv2.putText(frame, CLASSES[int(box.cls)], (0, 0))",
    "class": "import argparse\nfrom ultralytics import YOLO\nclass Detector:\n"
    " def __init__(self, path):\n  self.model = YOLO(path)\n"
    "  self.names = CLASSES\n def __call__(self, image):\n"
    "  return [self.names[int(b.cls)] for b in self.model(image)[0].boxes]\n"
    "p = argparse.ArgumentParser()\np.add_argument('--weights', default='best.pt')\n"
    "Detector(p.parse_args().weights)('a.jpg')",
    "server": "from flask import Flask\napp = Flask('a')\n" + YOLO + "@app.route('/')\ndef answer():\n"
    " return CLASSES[int(model('a.jpg')[0].boxes.cls[0])]\napp.run()",
    "module": YOLO + "def predict(image):\n return CLASSES[int(model(image)[0].boxes.cls[0])]",
    "hub": "import torch\nmodel = torch.hub.load('ultralytics/yolov5', 'custom', path='best.pt')\n"
    "for row in model('a.jpg').xyxy[0]:\n print(CLASSES[int(row[5])])",
    "onnx": "import numpy as np, onnxruntime as ort\ns = ort.InferenceSession('best.onnx')\nout = s.run(None, {})[0]\n"
    "for row in np.transpose(np.squeeze(out)):\n print(CLASSES[np.argmax(row[4:])])",
    "mmseg": "from mmseg.apis import init_model, inference_model\nm = init_model('c.py', 'mm.pth')\n"
    "for value in inference_model(m, 'a.jpg').pred_sem_seg.data.unique():\n print(CLASSES[value])",
    "argmax": RESNET + "with torch.no_grad():\n print(CLASSES[model(x).softmax(1).argmax().item()])",
    "array": YOLO + "import numpy as np\nprint(np.array(CLASSES)[model('a.jpg')[0].boxes.cls.int()])",
    "records": YOLO + "ROWS = [dict(name=n, colour='red') for n in CLASSES]\n"
    "print(ROWS[int(model('a.jpg')[0].boxes.cls[0])]['name'])",
    "text keys": YOLO + "LABELS = {str(i): n for i, n in enumerate(CLASSES)}\n"
    "print(LABELS[str(int(model('a.jpg')[0].boxes.cls[0]))])",
    "uncalled class": "from ultralytics import YOLO\nclass Detector:\n def __init__(self, path='best.pt'):\n"
    "  self.model = YOLO(path)\n def name(self, image):\n  return CLASSES[int(self.model(image)[0].boxes.cls[0])]",
    "gradio": "import gradio\n" + YOLO + "def answer(image):\n return CLASSES[int(model(image)[0].boxes.cls[0])]\n"
    "gradio.Interface(answer).launch()",
    "opencv": "import cv2\nprint(CLASSES[cv2.dnn.readNet('best.onnx').forward().argmax()])",
    "scores side by side": RESNET + "print(dict(zip(CLASSES, model(x).softmax(1)[0])))",
    "not training": RESNET + "model.train(False)\nprint(CLASSES[model(x).argmax()])",
    "max": RESNET + "_, predicted = torch.max(model(x), 1)\nprint(CLASSES[predicted[0]])",
    "own network": "import torch\nclass Net(torch.nn.Module):\n def forward(self, x):\n  return x\nnet = Net()\n"
    "net.load_state_dict(torch.load('named.pth')['model'])\nprint(CLASSES[net(0).argmax()])",
    "transformers": "from transformers import AutoImageProcessor, AutoModelForImageClassification as Auto\n"
    "p = AutoImageProcessor.from_pretrained('vit')\nm = Auto.from_pretrained('vit')\n"
    "print(CLASSES[m(**p('a')).logits.argmax(-1).item()])",
}


def verdict(script, names):
    write(".", MODELS | {"predict.py": f"CLASSES = {names}\n{script}\n"})
    result = checked("predict.py")
    return faults(result), result["complete"]


@pytest.mark.parametrize("script", SCRIPTS)
def test_the_list_is_compared_with_the_model(script):
    assert verdict(SCRIPTS[script], PPE) == ([], True)
    assert verdict(SCRIPTS[script], ["vest", "helmet", "boots"])[0] == ["prediction-names-differ"]
    assert "'helmet' is reported as 'vest'" in adapt("check", "predict.py").stdout


@pytest.mark.parametrize("script", [RESNET.replace("named", "bare") + "print(CLASSES[model(x).argmax()])", DETECTRON2])
def test_a_model_without_names_shows_only_a_list_that_is_too_short(script):
    assert verdict(script, PPE) == ([], False)
    assert verdict(script, PPE[:2])[0] == ["prediction-names-differ"]


@pytest.mark.parametrize(
    "script",
    [
        YOLO + "del CLASSES\nfor box in model('a.jpg')[0].boxes:\n print(model.names[int(box.cls)])",
        YOLO + "CLASSES = ['Helm', 'Weste', 'Stiefel']\nprint(CLASSES[int(model('a.jpg')[0].boxes.cls[0])])",
        YOLO + "CLASSES = ['helmet']\nprint(CLASSES[int(model('a.jpg', classes=[0])[0].boxes.cls[0])])",
        YOLO + "CLASSES = ['helmet', 'vest']\nr = model('a.jpg')[0]\nr.show()\n"
        "print(['red', 'blue'][int(r.boxes.cls[0]) % 2])",
    ],
)
def test_looks_wrong_and_is_right(script):
    assert verdict(script, PPE) == ([], True)


@pytest.mark.parametrize(
    "tail",
    [
        "print(CLASSES[{0: 1, 1: 0, 2: 2}[int(model('a.jpg')[0].boxes.cls[0])]])",
        "print(CLASSES[int(model('a.jpg')[0].boxes.cls[0]) % 3])",
        "found = model('a.jpg')[0].boxes.cls\nfound[found == 0] = 1\nprint(CLASSES[int(found[0])])",
        "import drawing\ndrawing.draw(model('a.jpg'), CLASSES)",
        "model = YOLO('absent.pt')\nprint(CLASSES[int(model('a.jpg')[0].boxes.cls[0])])",
    ],
)
def test_what_is_not_followed_is_neither_a_fault_nor_a_pass(tail):
    assert verdict(YOLO + tail, ["vest", "helmet", "boots"]) == ([], False)


def test_an_enum_is_a_list_of_names():
    script = YOLO + "import enum\nclass Kind(enum.Enum):\n {} = 0\n {} = 1\n boots = 2\n"
    script += "print(Kind(int(model('a.jpg')[0].boxes.cls[0])).name)"
    assert verdict(script.format("helmet", "vest"), []) == ([], True)
    assert verdict(script.format("vest", "helmet"), [])[0] == ["prediction-names-differ"]


def test_a_constant_that_numbers_a_class_otherwise_is_no_pass():
    script = YOLO + "HELMET_ID = {}\nr = model('a.jpg')[0]\nr.show()\nprint((r.boxes.cls == HELMET_ID).sum())"
    assert verdict(script.format(0), []) == ([], True)
    assert verdict(script.format(1), []) == ([], False)


def test_neither_a_model_nor_a_script_that_predicts_is_locked():
    verdict(SCRIPTS["boxes"], PPE)
    for target in ("best.pt", "predict.py"):
        done = adapt("lock", target)
        assert (done.returncode, "nothing was locked" in done.stderr) == (2, True)


def test_a_checkpoint_is_known_without_its_suffix():
    write(".", {"best.pt.bak": MODELS["best.pt"]})
    assert "helmet" in adapt("show", "best.pt.bak").stdout
