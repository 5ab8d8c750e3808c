"""What the x86 ISAs spell alike, but for the width of their registers."""

from gen.isa import Doubles


def x86_doubles(bits: int, **rest: str) -> Doubles:
    mm = "_mm" if bits == 128 else f"_mm{bits}"
    as_integers, as_doubles = f"{mm}_castpd_si{bits}", f"{mm}_castsi{bits}_pd"
    return Doubles(
        type=f"__m{bits}d",
        broadcast=f"{mm}_set1_pd(value)",
        add=f"{mm}_add_pd(a, b)",
        subtract=f"{mm}_sub_pd(a, b)",
        multiply=f"{mm}_mul_pd(a, b)",
        divide=f"{mm}_div_pd(a, b)",
        sqrt=f"{mm}_sqrt_pd(v)",
        bits_and=f"{mm}_and_pd(a, b)",
        bits_xor=f"{mm}_xor_pd(a, b)",
        add_bits=f"{as_doubles}({mm}_add_epi64({as_integers}(a), {as_integers}(b)))",
        shift_left=f"{as_doubles}({mm}_slli_epi64({as_integers}(v), count))",
        shift_right=f"{as_doubles}({mm}_srli_epi64({as_integers}(v), count))",
        **rest,
    )
