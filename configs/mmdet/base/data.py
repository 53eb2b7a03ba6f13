default_scope = 'mmdet'
pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='LoadAnnotations', with_bbox=True),
    dict(type='Resize', scale=(64, 64), keep_ratio=True),
    dict(type='PackDetInputs'),
]
train_dataloader = dict(
    batch_size=2,
    sampler=dict(type='DefaultSampler'),
    dataset=dict(
        type='CocoDataset', data_root='data/', ann_file='train.json', data_prefix=dict(img='images/'),
        pipeline=pipeline))
val_dataloader = dict(
    batch_size=1,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        type='CocoDataset', data_root='data/', ann_file='val.json', data_prefix=dict(img='images/'),
        test_mode=True, pipeline=pipeline))
val_evaluator = dict(type='CocoMetric', ann_file='data/val.json')
val_cfg = dict(type='ValLoop')
optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.005))
train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=2)
