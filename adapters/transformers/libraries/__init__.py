"""Models of Transformers and of `datasets`, for the interpreter."""
