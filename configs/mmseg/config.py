_base_ = ['base/model.py', 'base/data.py']

metainfo = dict(classes=('soil', 'wheat', 'weed', 'stone'))

model = dict(
    decode_head=dict(num_classes=3),
    auxiliary_head=dict(num_classes=3))
train_dataloader = dict(dataset=dict(metainfo=metainfo))
val_dataloader = dict(dataset=dict(metainfo=metainfo))
