import sys

from support import ROOT

# The samples that pin the mode on the CPU serve here too.
sys.path += [
    str(ROOT / "tests/released/torch_mode"),
    str(ROOT / "bindings/python/tests/torch_mode"),
]
