"""Recurrent cells. gen/functions/cells.py has the recipes."""

from gen.operations.records import OUT, Example, Operand, Operation, Option, Values

TITLE = "Recurrent cells"

GATES = Option(
    "gates", "choice", "the order of the gates in a product", choices=("pytorch", "onnx")
)
RESET_APPLIED = Option("reset_applied", "flag", "the candidate's product is of GRU_RESET's result")

_PRODUCTS = Operand("x_gates"), Operand("hidden_gates")
_GRU_INPUTS = *_PRODUCTS, Operand("hidden", in_place=True)
_LSTM = Values((3, 4 * 21)), Values((3, 4 * 21)), Values((3, 21))
_GRU = Values((3, 3 * 21)), Values((3, 3 * 21)), Values((3, 21), -1, 1)

# fmt: off
OPERATIONS = (
    Operation("lstm_cell", 192, "tensor", None, "An LSTM's next state, from its two products",
              "c = sigmoid(f) c + sigmoid(i) tanh(g), then h = sigmoid(o) tanh(c)", "3×10⁻⁷",
              inputs=(*_PRODUCTS, Operand("cell")),
              outputs=(Operand("next_hidden"), Operand("next_cell")), options={GATES: "pytorch"},
              examples=(Example(*_LSTM), Example(*_LSTM, gates="onnx"))),
    Operation("gru_cell", 193, "tensor", None, "A GRU's next state, from its two products",
              "n = tanh(n of x + sigmoid(r) n of h), then h = (h - n) sigmoid(z) + n", "4×10⁻⁷",
              inputs=_GRU_INPUTS, outputs=OUT, options={GATES: "pytorch", RESET_APPLIED: False},
              examples=(Example(*_GRU), Example(*_GRU, gates="onnx", reset_applied=True))),
    Operation("gru_reset", 194, "tensor", None, "A GRU's state times its reset gate",
              "h sigmoid(r)", "2×10⁻⁷",
              inputs=_GRU_INPUTS, outputs=OUT, options={GATES: "pytorch"},
              examples=(Example(*_GRU, gates="onnx"),)),
)
# fmt: on
