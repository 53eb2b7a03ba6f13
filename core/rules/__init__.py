"""The rules that all frameworks share, and the order in which any rules run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from ..evidence import Evidence, Rule
from ..findings import SEVERITIES, Finding
from . import (
    categories,
    checkpoints,
    counts,
    folders,
    ids,
    ignore,
    kept_numbers,
    lost_labels,
    masks,
    mishaps,
    name_files,
    names,
    notes,
    other_list,
    own_lists,
    rows,
    sparse_ids,
    splits,
    weights,
)
from .waivers import unless_waived

SHARED_RULES: tuple[Rule, ...] = (
    rows.malformed_row,
    lost_labels.label_file_not_found,
    lost_labels.repeated_annotation_id,
    folders.folder_root_too_high,
    folders.stray_folder,
    masks.multichannel_masks,
    masks.lossy_masks,
    own_lists.masks_numbered_apart,
    masks.palette_read_as_grey,
    categories.duplicate_category,
    categories.undeclared_category,
    categories.stuff_before_things,
    categories.missing_iscrowd,
    sparse_ids.loader_numbers_off,
    sparse_ids.class_on_background,
    sparse_ids.sparse_ids,
    names.duplicate_name,
    names.misspelt_name,
    names.name_not_in_labels,
    names.unlisted_category,
    names.name_order,
    splits.split_names_differ,
    splits.split_categories_differ,
    masks.binary_mask_255,
    masks.binary_masks_differ,
    masks.grey_level_masks,
    masks.palettes_differ,
    ignore.ignore_value_mismatch,
    ignore.padding_not_ignored,
    ignore.class_ignored,
    ids.first_class_ignored,
    ids.ids_start_at_one,
    rows.names_missing,
    other_list.ids_of_another_list,
    ids.stray_label,
    counts.head_too_small,
    counts.head_too_large,
    counts.count_never_read,
    weights.class_weight_length,
    name_files.names_differ_beside_labels,
    checkpoints.checkpoint_head_differs,
    kept_numbers.checkpoint_classes_differ,
    kept_numbers.prediction_names_differ,
    kept_numbers.lock_differs,
    lost_labels.no_label_reaches_loss,
    lost_labels.one_id_for_all,
    lost_labels.boxes_without_area,
    mishaps.sample_stops_run,
    mishaps.validation_numbered_differently,
    mishaps.label_not_learnt,
    mishaps.label_made_by_transform,
    notes.labels_left_out,
    notes.coco_names_on_other_data,
    notes.class_without_labels,
    notes.not_read,
)


def diagnose(
    spaces: Sequence[Evidence[Any]], framework_rules: Iterable[Rule], ignored: Collection[str] = ()
) -> list[Finding]:
    """Run the rules on each class space, and give their findings, the gravest first.

    Within a stage, an adapter's own rules come first, since they know the more specific causes.
    """
    rules = sorted([*framework_rules, *SHARED_RULES], key=lambda rule: rule.stage)
    findings: list[Finding] = []
    for (number, evidence), rule in product(enumerate(spaces), rules):
        # A further space that is a plain Setup has nothing for the adapter's own rules to look at.
        is_meant = rule in SHARED_RULES or type(evidence.setup) is type(spaces[0].setup)
        if rule.name in ignored or rule.needs not in evidence.trusted or not is_meant:
            continue
        for found in list(rule.check(evidence)):
            if finding := unless_waived(replace(found, rule=rule.name, subject="+" * number + found.subject)):
                findings.append(finding)
                evidence.trusted &= ~finding.spoils
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
