"""The optional compiled part. Whatever it does is also done without it, more slowly and with the same result."""

from importlib.util import find_spec

IS_BUILT = bool(find_spec(f"{__name__}.kernels") and find_spec("deflate"))
"""False where the package was installed without a C compiler, or on a platform for which libdeflate has no wheel."""
