"""Prints the config that the real detectron2 makes of each YAML file given, as one JSON line each."""

import json
import sys

from detectron2.config import get_cfg

for path in sys.argv[1:]:
    config = get_cfg()
    config.merge_from_file(path)
    print(json.dumps(config))
