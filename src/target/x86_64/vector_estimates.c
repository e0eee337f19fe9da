/* Divides vectors of floats by way of rcpps and rsqrtps, where fast-math flags allow. Those give 12 bits, and one step
 * of Newton's method nearly doubles that:
 *
 *     x / y          r = rcpps y;    q = x * r;    q + r * (x - q * y)
 *     x / sqrt(y)    r = rsqrtps y;                x * (r * -0.5) * (y * r * r - 3)
 *
 * The result may be off by a few units in the last place. Where y is 0 or infinite it is a NaN, so `ninf` is needed. */
#include "target/x86_64/vectors.h"

enum { ESTIMATE_FLAGS = FAST_RECIPROCAL | FAST_APPROXIMATE | FAST_NO_INFINITIES };
enum { BITS_OF_ONE = 0x3f800000, BITS_OF_MINUS_THREE = -0x3fc00000 };

/* `small` and `large` are the instruction for 128 and 256 bits. */
static Value estimate(Builder *b, unsigned small, unsigned large, Value x) {
    Type type = type_of(b, x);
    if (total_bits(type) > (cpu_has(b, X86_HAS_AVX) ? 2 * XMM_BITS : XMM_BITS)) {
        Value low = estimate(b, small, large, take_half(b, x, 0));
        return build_concatenation(b, low, estimate(b, small, large, take_half(b, x, 1)));
    }
    return build_list(b, (Inst){.op = (uint16_t)(total_bits(type) == XMM_BITS ? small : large), .type = type}, &x, 1);
}

static Value multiply_and_add(Builder *b, Value x, Value y, Value z) {
    return build_op(b, OP_FMULADD, type_of(b, x), x, y, z);
}

static Value reciprocal_root(Builder *b, Value y) {
    Type type = type_of(b, y);
    Value r = estimate(b, X86_OP_LLVM_X86_SSE_RSQRT_PS, X86_OP_LLVM_X86_AVX_RSQRT_PS_256, y);
    Value product = build_binary(b, OP_FMUL, y, r);
    Value error = multiply_and_add(b, product, r, build_int(b, type, BITS_OF_MINUS_THREE));
    return build_binary(b, OP_FMUL, build_binary(b, OP_FMUL, r, build_float_power(b, type, -1, true)), error);
}

Value x86_estimate_quotient(Idioms *p, Inst division) {
    Builder *b = p->b;
    if (element_of(division.type) != TYPE_F32 || total_bits(division.type) < XMM_BITS) return 0;
    if ((division.fast_math & ESTIMATE_FLAGS) != ESTIMATE_FLAGS || function_flags(b->function) & ATTR_MINSIZE) return 0;
    if (b->function->global->options->refuses_estimates) return 0;
    Value x = division.arg[0];
    Value y = division.arg[1];
    Inst divisor = inst_for(p, y);
    if (divisor.op == OP_SQRT && divisor.fast_math & FAST_APPROXIMATE) {
        bool is_one = def_of(b, x)->op == OP_CONST && def_of(b, x)->imm == BITS_OF_ONE;
        Value factor = reciprocal_root(b, divisor.arg[0]);
        return is_one ? factor : build_binary(b, OP_FMUL, x, factor);
    }
    /* The division is as fast without fused steps, and in the largest registers, which rcpps cannot fill. */
    if (!cpu_has(b, X86_HAS_FMA) || p->register_bits > 2 * XMM_BITS) return 0;
    Value r = estimate(b, X86_OP_LLVM_X86_SSE_RCP_PS, X86_OP_LLVM_X86_AVX_RCP_PS_256, y);
    Value rough = build_binary(b, OP_FMUL, x, r);
    Value rest = multiply_and_add(b, build_unary(b, OP_FNEG, rough), y, x);
    return multiply_and_add(b, r, rest, rough);
}
