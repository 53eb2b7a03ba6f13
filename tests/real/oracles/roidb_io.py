"""`write PROTOCOL FILE` makes a roidb as the preprocessing does; `read FILE` prints it. Runs on Python 2 and 3."""

import json
import pickle
import sys

import numpy

if sys.argv[1] == "write":
    windows = []
    for index, labels in enumerate([[0, 1], [2]]):
        rows = numpy.array([[50.0 + 100 * label, 100.0 + 100 * label, label] for label in labels])
        window = {"wins": rows[:, :2] - 0, "gt_classes": rows[:, 2], "max_classes": rows[:, 2]}
        windows.append(dict(window, frames=numpy.array([[0, 0, 768, 1]]), fg_name="/frames/v" + str(index)))
    with open(sys.argv[3], "wb") as file:
        pickle.dump(windows, file, min(int(sys.argv[2]), pickle.HIGHEST_PROTOCOL))
else:
    with open(sys.argv[2], "rb") as file:
        loaded = pickle.load(file)
    print(json.dumps([{key: numpy.array(value).tolist() for key, value in own.items()} for own in loaded]))
