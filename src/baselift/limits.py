"""Sizes past which input is refused, or work is done on a sample."""

CLASSES = 2_000
OUTPUTS = 2_000
QUANTILE_LEVELS = 200
RESAMPLES = 100_000
REPEATS = 1_000
PERIODS = 50
RULE_CHARACTERS = 10_000
FEW_VALUES = 32  # a column with no more is a default group key, whatever its type
LEAST_CLUSTERS = 20  # levels of a group key that stands in for `cluster`
GROUP_TABLE_CELLS = 50_000_000  # levels of a key times classes

GROUP_QUANTILE_SAMPLE = 2_000_000
SIMPLE_SAMPLE = 50_000
NEIGHBOUR_SAMPLE = 10_000
OUT_OF_MEMORY_SAMPLE = 1_000_000  # rows given to a user's function by the partitioned engines
CURVE_POINTS = 1_000_000  # distinct scores kept for AUC by the partitioned engines
CELLS_IN_MEMORY = 100_000_000  # rows times columns in use; larger files are streamed
FINGERPRINT_ROWS = 50_000  # larger tables are fingerprinted on request
