"""The functions of kernels.c."""

def count_pixels(lines: bytearray, above: bytes, width: int, depth: int, /) -> tuple[dict[int, int], bytes]:
    """How many pixels of each value some inflated rows of a one-channel PNG have, and the last row, decoded.

    `above` is the decoded row before them. Raises ValueError if they are not whole, sound rows. Releases the GIL.
    """

def sift_annotations(
    array: bytes, needs_iscrowd: bool, needs_box: bool, /
) -> tuple[list[int], list[int], dict[int, bytes]] | None:
    """Each COCO annotation's id and category, and by position the text of those that are not ordinary.

    An ordinary one has whole numbers as both ids, and is no crowd and not ignored. With `needs_iscrowd` it has that
    field. With `needs_box` its area and its box's sides, where it has them, are at least 1. Of the others, the ids in
    the lists mean nothing. None unless the text is a plain JSON array of one or more objects.
    """

def row_letters(content: bytes, takes_boxes: bool, takes_polygons: bool, /) -> str | None:
    """The ids of a YOLO label file, each as `chr(id + 1)`. None unless it is all regular boxes, or all polygons."""

def with_categories(array: bytes, texts: dict[int, bytes], /) -> bytes | None:
    """An array of COCO annotations in which each `category_id` that is among `texts` is written so. All else stays.

    None unless it is a plain JSON array of objects, each with a `category_id` of digits alone and no `segments_info`.
    """
