model: RTDETR
criterion: RTDETRCriterionv2
postprocessor: RTDETRPostProcessor

RTDETR: {backbone: PResNet, encoder: HybridEncoder, decoder: RTDETRTransformerv2}
