"""mmengine's own reading of configs: python dump_configs.py LIST

Prints one JSON line for each path in the file LIST: the repr of the merged config, or null if it does not load.
"""

import json
import sys
import types
import warnings
from pathlib import Path

from mmengine.config import Config

warnings.simplefilter("ignore")

for path in Path(sys.argv[1]).read_text().splitlines():
    try:
        loaded = Config.fromfile(path, import_custom_modules=False).to_dict()
    except (OSError, ImportError, KeyError, TypeError):
        print("null")
        continue
    # Imported modules and functions stay in a lazy config, and are no settings.
    kept = {
        key: value for key, value in loaded.items() if not isinstance(value, (types.ModuleType, types.FunctionType))
    }
    print(json.dumps(repr(kept)))
