# python -m yolox.tools.train -f exp.py -b 8 --fp16 -c yolox_s.pth
from yolox.exp import Exp as BaseExp


class Exp(BaseExp):
    def __init__(self):
        super().__init__()
        self.depth, self.width = 0.33, 0.50
        self.data_dir = "datasets/site"
        self.train_ann = "train.json"
        self.val_ann = "val.json"
        self.num_classes = 3  # helmet, person, vest
