"""The ops of samebits_pooling()."""

from gen.functions import layers
from gen.operations.records import Operation

TITLE = "Pooling"

# fmt: off
OPERATIONS = (
    Operation("max_pool", 96, "pooling", layers.max_pool,
              "Each window's largest value", "NaN if the window has one. Padding is -Inf"),
    Operation("average_pool", 97, "pooling", layers.average_pool,
              "Each window's average, with padding counted as zeros",
              "The window added up in order (depth, height, width, last fastest), divided by its "
              "count of input and padding positions"),
    Operation("average_pool_inside", 98, "pooling", layers.average_pool_inside,
              "Each window's average, with padding not counted",
              "The same sum, divided by its count of input positions"),
)
# fmt: on
