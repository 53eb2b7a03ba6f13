"""`adapt remap --out`: writes one new dataset from one or more sources, which stay as they are."""
