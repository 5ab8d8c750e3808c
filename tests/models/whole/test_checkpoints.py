import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import samebits
from numpy._core._multiarray_umath import __cpu_dispatch__ as numpy_features

FULL = int(os.environ.get("EFFORT", "100")) >= 100
NAMES = ["chat", "speech", "entities", "image"] if FULL else ["chat"]
INTERPRETERS = {"transformers 5": sys.executable}
if "TRANSFORMERS_4_PYTHON" in os.environ:
    INTERPRETERS["transformers 4"] = os.environ["TRANSFORMERS_4_PYTHON"]
# The scalar ISA would take minutes. The trained models' test has it.
ISAS = [each for each in samebits.available_isas() if each != "scalar"] or ["scalar"]
# PyTorch's capability, how many of NumPy's CPU features stay, the ISA and the threads.
SETTINGS = [(None, len(numpy_features), ISAS[0], 1), ("default", 0, ISAS[-1], 2)]
SETTINGS += [("avx2", 1, ISAS[len(ISAS) // 2], 3)] * FULL


def hashes(interpreter, capability, features, isa, threads):
    settings = {
        **({"ATEN_CPU_CAPABILITY": capability} if capability else {}),
        "NPY_DISABLE_CPU_FEATURES": " ".join(numpy_features[features:]),
        "SAMEBITS_ISA": isa,
        "SAMEBITS_NUM_THREADS": str(threads),
        "OMP_NUM_THREADS": str(threads),
    }
    command = interpreter, Path(__file__).with_name("checkpoints.py"), *NAMES
    return json.loads(subprocess.check_output(command, env=os.environ | settings))


@pytest.mark.parametrize("version", INTERPRETERS)
def test_a_final_result_has_one_hash_on_any_cpu(version):
    first, *others = (hashes(INTERPRETERS[version], *each) for each in SETTINGS)
    assert list(first) == NAMES
    assert others == [first] * len(others)
