"""The rules about how an OpenMMLab config is put together, which both toolkits use."""

from ....core.evidence import Rule
from .argument_rules import misplaced_argument, names_not_a_list
from .head_rules import head_list_replaced, head_not_in_model
from .unapplied_names import names_not_applied

RULES: tuple[Rule, ...] = (
    head_list_replaced,
    head_not_in_model,
    misplaced_argument,
    names_not_a_list,
    names_not_applied,
)
