/* What the files that lower x86-64's vectors share. Their functions work with the legalizer's builder, and also with
 * the one that rewrites idioms before it. */
#pragma once
#include "legalize/rules.h"
#include "legalize/vector_idioms.h"
#include "target/x86_64/x86.h"

/* Instructions on integers that exist for each size of register. */
typedef enum Family {
    FAMILY_PAVGB,
    FAMILY_PAVGW,
    FAMILY_PMADDWD,
    FAMILY_PMULHRSW,
    FAMILY_PMULDQ,
    FAMILY_PMULUDQ,
    FAMILY_PSADBW,
    FAMILY_PSHUFB,
    FAMILY_PACKSSWB,
    FAMILY_PACKUSWB,
    FAMILY_PACKSSDW,
    FAMILY_PACKUSDW,
    /* These shift all lanes by one count, in the order of OP_SHL, OP_LSHR and OP_ASHR for each width. */
    FAMILY_PSLLW,
    FAMILY_PSRLW,
    FAMILY_PSRAW,
    FAMILY_PSLLD,
    FAMILY_PSRLD,
    FAMILY_PSRAD,
    FAMILY_PSLLQ,
    FAMILY_PSRLQ,
    FAMILY_PSRAQ,
    FAMILY_COUNT
} Family;

enum { XMM_BITS = 128 };

static inline bool cpu_has(const Builder *b, FeatureSet features) { return has_features(b->function, features); }

/* The widest register in which the CPU computes on integer lanes of every width. */
static inline unsigned x86_integer_bits(const Builder *b) {
    if (cpu_has(b, X86_HAS_ZMM | X86_HAS_AVX512BW)) return 512;
    return cpu_has(b, X86_HAS_AVX2) ? 256 : XMM_BITS;
}

/* The same bits as integer lanes of another width. */
static inline Value as_lanes_of(Builder *b, unsigned bits, Value x) {
    return build_bitcast(b, vector_of(int_type(bits), total_bits(type_of(b, x)) / bits), x);
}

/* vector_resize.c */
/* Applies the instruction to each register of x and y, which are regular vectors of one size; but a shift's count is
 * one register for all. The result has that size too, and lanes of `bits`. */
Value x86_on_registers(Builder *b, Family family, unsigned bits, Value x, Value y);
/* Whether x86_pack takes such lanes. */
bool x86_can_pack(const Builder *b, Type from, unsigned bits, bool is_signed);
/* Narrows signed lanes to that width, and clamps them to its signed or its unsigned range. */
Value x86_pack(Builder *b, Value x, unsigned bits, bool is_signed);
/* These two take vectors of any length, and return 0 where they know no better than the generic actions. */
Value x86_lower_resize(Builder *b, const Inst *inst);
Value x86_lower_float_conversion(Builder *b, const Inst *inst);

/* vector_arithmetic.c. The first takes an operation on the integers of one register. Each may return 0. */
Value x86_lower_arithmetic(Builder *b, const Inst *inst);
Value x86_lower_extreme(Builder *b, const Inst *select);
Value x86_lower_round(Builder *b, const Inst *inst);

/* vector_idioms.c, and the parts of it that vector_estimates.c and vector_strides.c do. */
Value x86_rewrite_idiom(Idioms *p, Value value);
Value x86_estimate_quotient(Idioms *p, Inst division);
Value x86_rewrite_stride(Idioms *p, Value value);
/* Where the value takes every second lane of a vector, from lane `first` on: that vector. Otherwise 0. */
Value x86_source_of_alternate_lanes(Idioms *p, Value value, unsigned first);
