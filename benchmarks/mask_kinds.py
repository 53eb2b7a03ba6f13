"""Times the compiled part beside Pillow on each kind of mask, noise included: python benchmarks/mask_kinds.py [LOOK]

Both run in this process, in turns, and the best of five counts. Each figure is Pillow's CPU time over ours.
"""

import sys
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/support"))
from pngs import FILTERS, GREY, KINDS, by_compiled_part, by_pillow, random_png

SIZES = {"slopes": (1024, 512), "few-valued noise": (1024, 512), "noise": (1024, 512), "boxes": (32, 32)}


def ratio(content: bytes) -> float:
    seconds: dict[object, list[float]] = {by_compiled_part: [], by_pillow: []}
    for way in (by_compiled_part, by_pillow) * 5:
        start = time.process_time()
        if way(content) is None:
            sys.exit("a mask was left to Pillow")
        seconds[way].append(time.process_time() - start)
    return min(seconds[by_pillow]) / min(seconds[by_compiled_part])


def main() -> None:
    rng = np.random.default_rng(0)
    for look in sys.argv[1:] or SIZES:
        size = SIZES[look]
        print(f"{f'{look}, {size[0]}x{size[1]}':28}  None   Sub    Up Average Paeth")
        for kind in KINDS:
            ratios = (ratio(bytes(random_png(rng, kind, size, [own], look))) for own in FILTERS)
            name = f"{'grey' if kind[0] == GREY else 'palette'}, {kind[1]} bits"
            print(f"  {name:26}{''.join(f'{own:6.1f}' for own in ratios)}", flush=True)


if __name__ == "__main__":
    main()
