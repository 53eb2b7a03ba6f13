"""Models of the libraries that loading code uses: files, tables, arrays, datasets and transforms."""
