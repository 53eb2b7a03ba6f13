"""The functions of kernels.c. Each releases the GIL."""

def count_pixels(lines: bytearray, above: bytes, width: int, depth: int, /) -> tuple[dict[int, int], bytes]:
    """How many pixels of each value some inflated rows of a one-channel PNG have, and the last row, decoded.

    `above` is the decoded row before them. Raises ValueError if they are not whole, sound rows.
    """
