"""Composes runnable training scripts from independent choices, each with one planted fault or none."""

import random

from . import boxes, masks, photos
from .counts import write_count
from .plan import Plan
from .structures import assemble

TASKS = {"photos": (photos, 62), "masks": (masks, 32), "boxes": (boxes, 6)}


def compose(seed):
    """The plan of one project, with all its files. The seed decides everything."""
    plan = Plan(random.Random(seed))
    (task,) = plan.chance.choices(list(TASKS), [weight for _, weight in TASKS.values()])
    plan.choices["task"] = task
    module = TASKS[task][0]
    plan.fault = plan.pick("fault", module.FAULTS) if plan.chance.random() < 0.55 else None
    module.add_data(plan)
    write_count(plan)
    module.add_model(plan)
    assemble(plan)
    return plan
