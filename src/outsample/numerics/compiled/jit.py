"""How our loops are compiled."""

import numba

# Reordering sums lets loops use vector lanes. The fastmath flags that assume away NaN stay off.
loop = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})
inlined = numba.njit(inline="always", error_model="numpy")
# For recurrences whose accuracy rests on the order of their operations.
ordered_loop = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
