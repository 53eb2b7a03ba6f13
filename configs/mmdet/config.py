_base_ = ['base/model.py', 'base/data.py']

metainfo = dict(classes=('helmet', 'vest', 'boots'))

model = dict(bbox_head=dict(num_classes=2))
train_dataloader = dict(dataset=dict(metainfo=metainfo))
val_dataloader = dict(dataset=dict(metainfo=metainfo))
