import platform

import pytest
from projects import report

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates x86-64 CPUs")


@pytest.mark.parametrize(
    ("cpu", "isa"),
    [
        ("qemu64", "sse2"),
        ("Nehalem", "sse2"),
        ("Haswell,-fma", "sse2"),
        ("Haswell,-avx2", "sse2"),
        ("Haswell,-xsave", "sse2"),
        ("Haswell,-f16c", "avx2"),
        ("Haswell", "avx2"),
    ],
)
def test_a_cpu_gets_the_best_isa_it_can_run_and_the_same_bits(
    cpu, isa, default_consumer, default_report
):
    facts = report("qemu-x86_64", "-cpu", cpu, default_consumer / "report_shared")
    assert (facts["isa"], facts["hash"]) == (isa, default_report["hash"])
    assert facts["isas"].startswith(isa)


def test_the_environment_cannot_force_an_isa_that_the_cpu_lacks(default_consumer, default_report):
    program = default_consumer / "report_shared"
    facts = report("qemu-x86_64", "-cpu", "Nehalem", program, SAMEBITS_ISA="avx2")
    assert (facts["isa"], facts["hash"]) == ("sse2", default_report["hash"])
