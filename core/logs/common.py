"""The messages that many frameworks print."""

from __future__ import annotations

from .causes import CALM_TRAINING
from .checkpoints import RESUMED_OPTIMIZER
from .diagnosis import OTHER, UNKNOWN, Rank
from .lookups import LOOKUP_SIGNATURES
from .signatures import Signature

# fmt: off
COMMON_SIGNATURES = (
    Signature("diverged", Rank.FATAL, OTHER,
              ("Training has diverged", "Loss became infinite or NaN", "loss become infinite or NaN",
               "Loss is nan, stopping training"), "training diverged", CALM_TRAINING),
    Signature("fine-tuning", Rank.HARMLESS, UNKNOWN,
              ("Skip loading parameter", "size mismatch for", "Overriding model.yaml nc={old} with nc={new}"),
              "This is normal when fine-tuning: the pretrained head is replaced by one of your size."),
    Signature("no-detections", Rank.HINT, UNKNOWN,
              ("No predictions from the model", "The testing results of the whole dataset is empty"),
              "the model detects nothing",
              "Early in training that is normal. If it lasts, look for objects labelled 0 where 0 is background."),
    RESUMED_OPTIMIZER,
    *LOOKUP_SIGNATURES,
)
# fmt: on
