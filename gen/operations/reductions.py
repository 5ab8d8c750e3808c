"""Ops along rows."""

from gen.functions import layers
from gen.operations.records import Operation

TITLE = "Along rows"

# fmt: off
OPERATIONS = (
    Operation("sum", 64, "rowwise", layers.row_sum, "The sum", "Σ x", reduces=True),
    Operation("mean", 65, "rowwise", layers.mean, "The mean", "Σ x / n", reduces=True),
    Operation("softmax", 66, "rowwise", layers.softmax,
              "exp(x) / sum(exp(x)), without overflow", "e = exp(x - max x); e / Σ e",
              has_polynomial=True),
    Operation("log_softmax", 67, "rowwise", layers.log_softmax,
              "x - log(sum(exp(x))), without overflow", "d = x - max x; d - log(Σ exp(d))",
              has_polynomial=True),
    Operation("layer_norm", 68, "rowwise", layers.layer_norm,
              "(x - mean) / sqrt(variance + epsilon) * weight + bias", "`RMS_NORM` of x - Σ x / n",
              takes_weight=True, epsilon=1e-5),
    Operation("rms_norm", 69, "rowwise", layers.rms_norm,
              "x / sqrt(mean(x²) + epsilon) * weight + bias",
              "r = 1 / sqrt(Σ x² / n + epsilon); madd(x · r, weight, bias)",
              takes_weight=True, epsilon=1e-6),
    Operation("l2_normalize", 70, "rowwise", layers.l2_normalize,
              "x / max(sqrt(sum(x²)), epsilon)", "x / max(sqrt(Σ x²), epsilon)", epsilon=1e-12),
)
# fmt: on
