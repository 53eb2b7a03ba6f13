__include__: [base/coco.yml, base/model.yml]

num_classes: 3  # apple, pear, plum

train_dataloader:
  dataset: {img_folder: data/images, ann_file: data/train.json}
val_dataloader:
  dataset: {img_folder: data/images, ann_file: data/val.json}
