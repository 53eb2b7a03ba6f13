"""Checks each folder and target of the JSON list on standard input, with little memory and time."""

import json
import os
import resource
import sys

from classadapt import api

resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
start = os.getcwd()
for folder, target in json.load(sys.stdin):
    os.chdir(os.path.join(start, folder))
    report = api.check(target, jobs=1, cache=False)
    print(json.dumps(report.to_dict()["results"][0]), flush=True)
