"""The tests compile every kernel, and leave the user's cache alone."""

import os

os.environ["RLINALG_CACHE_DIR"] = ""
