/* The intrinsics that become other operations as they are read. All but AddressSanitizer's are names that LLVM has
 * retired, since plain IR can say the same. Its reader still takes them, and Odin's core:simd/x86 declares those for
 * SSE. Each has its other widths here too. */
#include "target/x86_64/expanded_intrinsics.h"
#include "settings/settings.h"
#include "target/x86_64/x86.h"

/* The other lanes are those of the first operand. */
static Value expand_in_first_lane(Expansion *e) {
    require_shape(e, is_vector(e->type));
    Inst inst = {.op = (uint16_t)e->op, .type = element_of(e->type)};
    for (unsigned i = 0; i < e->count; i++) inst.arg[i] = build_extract(e->b, e->x[i], 0);
    return build_insert(e->b, e->x[0], build(e->b, inst), 0);
}

/* Whether the conversion is one that the operation can make. */
static bool converts(Op op, Type from, Type to) {
    if (op == OP_SITOFP) return is_int(from);
    return is_float(from) && type_bits(from) < type_bits(to);
}

/* The second operand, or its first lane, replaces the first lane of the first. */
static Value expand_scalar_conversion(Expansion *e) {
    Value source = is_vector(type_of(e->b, e->x[1])) ? build_extract(e->b, e->x[1], 0) : e->x[1];
    require_shape(e, is_vector(e->type) && converts(e->op, type_of(e->b, source), e->type));
    return build_insert(e->b, e->x[0], build_convert(e->b, e->op, element_of(e->type), source), 0);
}

/* Takes as many lanes as the result has. */
static Value expand_low_conversion(Expansion *e) {
    Type from = type_of(e->b, e->x[0]);
    require_shape(e, is_vector(e->type) && converts(e->op, from, e->type) && type_lanes(from) >= type_lanes(e->type));
    return build_convert(e->b, e->op, e->type, build_slice(e->b, e->x[0], 0, type_lanes(e->type)));
}

/* Multiplies the low half of each lane of the result's size. `op` is the shift that extends it. */
static Value expand_widening_product(Expansion *e) {
    require_shape(e, total_bits(type_of(e->b, e->x[0])) == total_bits(e->type));
    unsigned half = type_bits(e->type) / 2;
    for (unsigned i = 0; i < 2; i++)
        e->x[i] = build_with_int(e->b, e->op, build_with_int(e->b, OP_SHL, build_bitcast(e->b, e->type, e->x[i]), half),
                                 half);
    return build_binary(e->b, OP_MUL, e->x[0], e->x[1]);
}

/* A set bit picks the second operand's lane. The eight bits repeat for further lanes. */
static Value expand_blend(Expansion *e) {
    unsigned count = type_lanes(e->type);
    int32_t *lanes = NEW_UNSET(e->front->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)(immediate(e, 2) >> i % 8 & 1 ? count + i : i);
    return build_shuffle(e->b, e->x[0], e->x[1], lanes, count);
}

static Value expand_unaligned_store(Expansion *e) {
    build_store(e->b, e->x[1], e->x[0], 0, aligned_to(1));
    return 0;
}

/* Takes a carry, two addends and the sum's address, and gives the next carry. */
static Value expand_stored_sum(Expansion *e) {
    Builder *b = e->b;
    Type type = type_of(b, e->x[1]);
    require_shape(e, type_of(b, e->x[2]) == type && type_bits(type) > 1 && type_bits(e->type) > 1);
    Value carry = build_convert(b, OP_ZEXT, type, build_compare_int(b, ICMP_NE, e->x[0], 0));
    Value partial = build_binary(b, e->op, e->x[1], e->x[2]);
    Value whole = build_binary(b, e->op, partial, carry);
    build_store(b, whole, e->x[3], 0, aligned_to(1));
    Predicate wrapped = e->op == OP_ADD ? ICMP_ULT : ICMP_UGT;
    Value has_wrapped =
        build_binary(b, OP_OR, build_compare(b, wrapped, partial, e->x[1]), build_compare(b, wrapped, whole, partial));
    return build_convert(b, OP_ZEXT, e->type, has_wrapped);
}

/* The older rdtscp stores the number of the core. Today's operation leaves that after the time. */
static Value expand_time_stamp(Expansion *e) {
    require_shape(e, e->type == TYPE_I64);
    Value results = build_temporary(e->b, 2 * sizeof(uint64_t));
    build_list(e->b, (Inst){.op = X86_OP_LLVM_X86_RDTSCP, .flags = INST_VOLATILE}, &results, 1);
    build_store(e->b, build_load(e->b, TYPE_I32, results, sizeof(uint64_t), TEMPORARY_ACCESS), e->x[0], 0,
                aligned_to(1));
    return build_load(e->b, TYPE_I64, results, 0, TEMPORARY_ACCESS);
}

/* The runtime has a check for each size of access, and each register that may hold the address. */
static Value expand_address_check(Expansion *e) {
    enum { IS_IN_KERNEL = 1, SIZE_LOG2_SHIFT = 1, SIZE_LOG2_MASK = 0xf, IS_STORE = 32 };
    int64_t access = immediate(e, 1);
    if (access & IS_IN_KERNEL || !is_for_linux(e->front->module->triple))
        fail(e->front->trap, "%.*s is not supported for this system", TEXT_ARG(e->callee->name));
    Text call = arena_format(e->front->arena, "call __asan_check_%s_add_%u_RDI@PLT",
                             access & IS_STORE ? "store" : "load", 1U << (access >> SIZE_LOG2_SHIFT & SIZE_LOG2_MASK));
    build_checking_assembly(e, call, "{rdi},~{r10},~{r11},~{memory}", e->x, 1);
    return 0;
}

#define PLAIN(name, shape, op) \
    { "x86." name, shape, expand_operation, op }
#define IN_FIRST_LANE(name, shape, op)                          \
    {"x86.sse." name ".ss", shape, expand_in_first_lane, op}, { \
        "x86.sse2." name ".sd", shape, expand_in_first_lane, op \
    }
/* SSE2 has one size of each, and SSE4.1 the two others. */
#define EXTREMES(name, first, second, op)                                                                          \
    PLAIN("sse2." name, "I==", op), PLAIN("sse41." name first, "I==", op), PLAIN("sse41." name second, "I==", op), \
        PLAIN("avx2." name, "I==", op)
#define INTO_FIRST_LANE(name, op) \
    { "x86." name, "F=*", expand_scalar_conversion, op }
#define CONVERSION(name, op) \
    { "x86." name, "FV", expand_low_conversion, op }
#define PRODUCT(name, shift) \
    { "x86." name, "IV1", expand_widening_product, shift }
#define BLEND(name) \
    { "x86." name, "V==c", expand_blend, 0 }
#define STORE(name) \
    { "x86." name, "vpV", expand_unaligned_store, 0 }
#define STORED_SUM(name, op) \
    {"x86." name ".u32", "iiiip", expand_stored_sum, op}, { "x86." name ".u64", "iiiip", expand_stored_sum, op }

const Intrinsic x86_expanded_intrinsics[] = {
    {"asan.check.memaccess", "vpc", expand_address_check, 0},

    IN_FIRST_LANE("add", "F==", OP_FADD),
    IN_FIRST_LANE("sub", "F==", OP_FSUB),
    IN_FIRST_LANE("mul", "F==", OP_FMUL),
    IN_FIRST_LANE("div", "F==", OP_FDIV),
    IN_FIRST_LANE("sqrt", "F=", OP_SQRT),
    PLAIN("sse.sqrt.ps", "F=", OP_SQRT),
    PLAIN("sse2.sqrt.pd", "F=", OP_SQRT),
    PLAIN("avx.sqrt", "F=", OP_SQRT),

    INTO_FIRST_LANE("sse.cvtsi2ss", OP_SITOFP),
    INTO_FIRST_LANE("sse.cvtsi642ss", OP_SITOFP),
    INTO_FIRST_LANE("sse2.cvtsi2sd", OP_SITOFP),
    INTO_FIRST_LANE("sse2.cvtsi642sd", OP_SITOFP),
    INTO_FIRST_LANE("sse2.cvtss2sd", OP_FPEXT),
    CONVERSION("sse2.cvtdq2ps", OP_SITOFP),
    CONVERSION("sse2.cvtdq2pd", OP_SITOFP),
    CONVERSION("avx.cvtdq2", OP_SITOFP),
    CONVERSION("sse2.cvtps2pd", OP_FPEXT),
    CONVERSION("avx.cvt.ps2.pd", OP_FPEXT),

    EXTREMES("pmaxs", "b", "d", OP_SMAX),
    EXTREMES("pmins", "b", "d", OP_SMIN),
    EXTREMES("pmaxu", "w", "d", OP_UMAX),
    EXTREMES("pminu", "w", "d", OP_UMIN),
    PLAIN("ssse3.pabs.b.128", "I=", OP_ABS),
    PLAIN("ssse3.pabs.w.128", "I=", OP_ABS),
    PLAIN("ssse3.pabs.d.128", "I=", OP_ABS),
    PLAIN("avx2.pabs", "I=", OP_ABS),
    PRODUCT("sse2.pmulu.dq", OP_LSHR),
    PRODUCT("avx2.pmulu.dq", OP_LSHR),
    PRODUCT("sse41.pmuldq", OP_ASHR),
    PRODUCT("avx2.pmul.dq", OP_ASHR),
    {"x86.rdtscp", "ip", expand_time_stamp, 0},
    STORED_SUM("addcarryx", OP_ADD),
    STORED_SUM("addcarry", OP_ADD),
    STORED_SUM("subborrow", OP_SUB),

    BLEND("sse41.blendps"),
    BLEND("sse41.blendpd"),
    BLEND("sse41.pblendw"),
    BLEND("avx.blend"),
    BLEND("avx2.pblendw"),
    BLEND("avx2.pblendd"),
    STORE("sse.storeu"),
    STORE("sse2.storeu"),
    STORE("avx.storeu"),
    {0},
};
