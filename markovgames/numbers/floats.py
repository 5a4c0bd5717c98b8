"""The range and the precision of floats, and the margins that the library keeps from its ends."""

import sys

UNIT = 2.0**-53  # the most relative error of one rounding
TINY = 5e-324  # the smallest positive float, and the most that one underflow loses
SMALLEST_NORMAL = sys.float_info.min  # below this a float holds fewer digits
LARGEST = sys.float_info.max

# Between these, a product with any count or rounding error is still a normal float.
SAFE_MIN, SAFE_MAX = 1e-290, 1e290
# Added for each term of a sum, this covers the underflow of a thousand operations on it.
UNDERFLOW_ALLOWANCE = 1e-320
# A chance above this always keeps its relative accuracy.
ACCURATE_CHANCE = 1e-200
# A power of two by which small numbers are scaled up, exactly, to keep them from underflow.
HEADROOM = 2.0**500
# Probabilities that were given as floats or decimals may sum to 1 only within this.
ROW_TOLERANCE = 1e-9
# A probability no further below 0 than this, such as the float 1 - .8 - .2, is read as 0.
ROUND_OFF = 128 * UNIT
