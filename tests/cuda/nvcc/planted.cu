/* One kernel for each kind of instruction that check_ptx.sh must find. It is compiled with
 * --use_fast_math, and never run. */
#define PLANT(name, statement)                                                                     \
  extern "C" __global__ void name(float *x) { statement; }
#define PLANT_PTX(name, text) PLANT(name, asm volatile(text " %0, %0, %0;" : "+f"(*x)))

PLANT(atomic, x[1] = atomicAdd(x, 1.0F))
PLANT(reduction, asm volatile("red.global.add.f32 [%0], %1;" ::"l"(x), "f"(*x)))
PLANT(approximate, asm volatile("ex2.approx.f32 %0, %0;" : "+f"(*x)))
PLANT(flushing, *x = __fadd_rn(x[1], x[2]))
PLANT_PTX(rough_division, "div.full.f32")
PLANT_PTX(fusable_add, "add.f32")
PLANT_PTX(fusable_subtract, "sub.f32")
PLANT_PTX(fusable_multiply, "mul.f32")
PLANT_PTX(other_rounding, "add.rz.f32")
PLANT_PTX(multiply_add, "mad.rn.f32 %0,")
PLANT(short_mantissa, asm volatile("cvt.rna.tf32.f32 %0, %1;" : "=r"(*(int *)x) : "f"(x[1])))
PLANT(tensor_core, asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %0}, {%0}, "
                                "{%0}, {%0, %0};"
                                : "+d"(*(double *)x)))
