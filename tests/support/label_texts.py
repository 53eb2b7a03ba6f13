"""Random COCO annotations and YOLO rows, written as text so that odd spellings and repeated keys can occur."""

NUMBERS = ["0", "1", "7", "10", "0.5", "0.0", "1.0", "-3", "-0", "12.25", "1e-9", "2E+1", "100e-3", "9" * 19, "1e999"]
STRINGS = ['""', '"a"', '"]"', r'"\\"', r'"\"}"', '"é"', r'"\u00e9"', r'"\ud800"', r'"},{\"id\": 1"']
OTHERS = ["true", "false", "null", "[]", "{}", "[ ]", "[" * 20 + "]" * 20, "NaN"]
KEYS = [
    "id",
    "category_id",
    "iscrowd",
    "ignore",
    "bbox",
    "area",
    "segmentation",
    r"\u0069d",
    r"category_\u0069d",
    "ids",
    "segments_info",
]
SYMBOLS = b'0123456789-+.eE,:[]{}"\\ \t\r\n\x00\x1f\xffutfn#'


def listed(rng, opening, parts, closing):
    gap = rng.choice(["", "", " ", "\r\n\t"])
    return opening + gap + rng.choice([",", ", ", f"{gap},{gap}"]).join(parts) + gap + closing


def numbers(rng, count):
    return listed(
        rng, "[", rng.choices(rng.choice([NUMBERS, NUMBERS[:10], ["3", "20.5"], ["3", "20.5"]]), k=count), "]"
    )


def value(rng, depth=0):
    kind = rng.randrange(6 if depth < 2 else 4)
    if kind < 3:
        return rng.choice([NUMBERS, STRINGS, OTHERS][kind])
    if kind == 3:
        return numbers(rng, rng.randrange(9))
    parts = [value(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == 4:
        return listed(rng, "[", parts, "]")
    return listed(rng, "{", [f'"{rng.choice(KEYS)}":{part}' for part in parts], "}")


def annotation(rng):
    usual = {"id": rng.randrange(300), "category_id": rng.randrange(5), "iscrowd": 0, "area": 31.5}
    usual |= {"bbox": numbers(rng, 4), "segmentation": f"[{numbers(rng, 6)}]"}
    fields = [field for field in usual.items() if rng.random() < 0.95]
    fields += [(rng.choice(KEYS), value(rng)) for _ in range(rng.choice([0, 0, 1, 2]))]
    rng.shuffle(fields)
    return listed(rng, "{", [f'"{key}"{rng.choice([":", ": ", " : "])}{text}' for key, text in fields], "}")


def annotations(rng, most=4):
    return listed(rng, "[", [annotation(rng) for _ in range(rng.randint(1, most))], "]").encode()


def yolo_rows(rng):
    coordinates = ["0.5", "0.125", "0.", "0", "1", "1.", "1.000"] * 20 + [
        "1.5",
        "1.01",
        "10",
        ".5",
        "-0.5",
        "0.5.5",
        "",
    ]
    ids, ends = (
        ["0", "1", "12", "007", "9999"] * 9 + ["", "-1", "1.0", "12345"],
        ["\n"] * 20 + ["\r\n", "\n\n", " \n", "\r"],
    )
    counts = rng.choice([[4], [4], [6, 8], [0, 4, 5, 6, 7]])
    rows = [
        " ".join([rng.choice(ids), *rng.choices(coordinates, k=rng.choice(counts))]) for _ in range(rng.randrange(4))
    ]
    text = rng.choice(["", "", "", "\n"]) + "".join(row + rng.choice(ends) for row in rows)
    return rng.choice([text, text.rstrip()]).encode()


def mistyped(rng, text):
    """With a byte changed, added or left out, or with its end cut off."""
    at = rng.randrange(len(text) + 1)
    rest = rng.choice([text[at:], text[at + 1 :]] * 4 + [b""])
    return text[:at] + bytes(rng.choices(SYMBOLS, k=rng.randrange(2))) + rest
