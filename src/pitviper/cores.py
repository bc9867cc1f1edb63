"""Keeping small sums on one core."""

from functools import partial

import numpy  # noqa: F401  The controller sees only the libraries that are already loaded.
from threadpoolctl import ThreadpoolController

# Sharing products this small between threads gains nothing, and is many times slower on a busy machine.
one_blas_thread = partial(ThreadpoolController().limit, limits=1, user_api="blas")
