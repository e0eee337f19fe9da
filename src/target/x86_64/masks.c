/* Lowers the operations that make or read masks, on a CPU with AVX-512.
 *
 * A mask register has a bit for each lane, and the bits past a mask's last lane may be anything. So a mask changes its
 * number of lanes for free, and what no instruction does to it is done to an integer, or by shifts. A comparison,
 * select or extension on a size that the CPU lacks is widened or split to one that it has:
 *
 *     icmp <4 x i32> x, y     without AVX512VL becomes     the first 4 lanes of icmp <16 x i32> x', y'
 */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

#include <assert.h>

enum { MOST_RUNS = 3 }; /* in a shuffle that is done by shifts */

/* A constant mask as a number. */
int64_t mask_bits(const Function *function, Value constant) {
    const Inst *def = inst_of(function, constant);
    uint64_t bits = 0;
    for (unsigned lane = 0; lane < type_lanes(def->type); lane++) bits |= (constant_word(def, lane, 0) & 1) << lane;
    return (int64_t)bits;
}

static bool is_held_mask(const Builder *b, Type type) { return is_mask(type) && class_of(b->function, type); }

/* The same register, with more lanes or fewer. */
static Value recast(Builder *b, Value mask, unsigned lanes) {
    const Inst *def = def_of(b, mask);
    if (def->op == X86_OP_RECAST_MASK) mask = list_of(b->function, def)[0];
    if (type_lanes(type_of(b, mask)) == lanes) return mask;
    return build_list(b, (Inst){.op = X86_OP_RECAST_MASK, .type = vector_of(TYPE_I1, lanes)}, &mask, 1);
}

static Value shift(Builder *b, unsigned opcode, Value mask, unsigned distance) {
    if (!distance) return mask;
    Type type = type_of(b, mask);
    assert(distance < type_lanes(type));
    return x86_instruction(b, opcode, type, SOURCES(mask, build_int(b, TYPE_I32, distance)));
}

/* Lanes that a shuffle takes from one source, in their order. */
typedef struct Run {
    Value source;
    unsigned from, to, length;
} Run;

typedef struct Runs {
    Run items[MOST_RUNS];
    unsigned count;
    bool has_zeros; /* some lanes are in no run, and must be zero */
} Runs;

/* False where the shuffle has too many. */
static bool find_runs(Builder *b, const Inst *shuffle, Runs *runs) {
    unsigned available = type_lanes(type_of(b, shuffle->arg[0]));
    for (unsigned to = 0; to < type_lanes(shuffle->type); to++) {
        if (shuffle->lanes[to] < 0) continue;
        Value source = shuffle->arg[(unsigned)shuffle->lanes[to] / available];
        unsigned from = (unsigned)shuffle->lanes[to] % available;
        Run *last = runs->count ? &runs->items[runs->count - 1] : NULL;
        if (def_of(b, source)->op == OP_CONST && !def_of(b, source)->imm)
            runs->has_zeros = true;
        else if (last && last->source == source && last->from + last->length == from && last->to + last->length == to)
            last->length++;
        else if (runs->count == MOST_RUNS)
            return false;
        else
            runs->items[runs->count++] = (Run){source, from, to, 1};
    }
    return true;
}

/* Each run is shifted to its place. Its neighbours are shifted out first, unless they may be anything. */
static Value shuffle_masks(Builder *b, const Inst *inst) {
    Runs runs = {0};
    if (!find_runs(b, inst, &runs)) return 0;
    unsigned lanes = type_lanes(inst->type);
    bool is_wide = MAX(type_lanes(type_of(b, inst->arg[0])), lanes) > 16;
    unsigned width = is_wide ? 64 : 16;
    unsigned left = is_wide ? X86_KSHIFTLQ : X86_KSHIFTLW;
    unsigned right = is_wide ? X86_KSHIFTRQ : X86_KSHIFTRW;
    Value all = build_int(b, vector_of(TYPE_I1, width), 0);
    for (const Run *run = runs.items; run < runs.items + runs.count; run++) {
        Value x = recast(b, run->source, width);
        if (runs.count > 1 || runs.has_zeros) {
            x = shift(b, left, x, width - run->from - run->length);
            x = shift(b, right, x, width - run->length);
        } else {
            x = shift(b, right, x, run->from);
        }
        all = build_binary(b, OP_OR, all, shift(b, left, x, run->to));
    }
    return recast(b, all, lanes);
}

/* The integer has at least 8 bits. */
static Value to_integer(Builder *b, Value mask) {
    unsigned lanes = MAX(type_lanes(type_of(b, mask)), 8);
    return build_bitcast(b, int_type(lanes), recast(b, mask, lanes));
}

static Value from_integer(Builder *b, Type type, Value x) {
    unsigned lanes = MAX(type_lanes(type), 8);
    return recast(b, build_bitcast(b, vector_of(TYPE_I1, lanes), build_convert(b, OP_ANYEXT, int_type(lanes), x)),
                  type_lanes(type));
}

/* The same operation, on `count` lanes from `first` on. */
static Value on_lanes(Builder *b, const Inst *inst, unsigned first, unsigned count) {
    Inst part = *inst;
    part.type = vector_of(element_of(inst->type), count);
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++) part.arg[i] = build_slice(b, inst->arg[i], first, count);
    return build(b, part);
}

/* Widens or splits an operation between masks and vectors of that type. Returns 0 where the CPU has that size. */
static Value at_native_size(Builder *b, const Inst *inst, Type type) {
    unsigned lanes = type_lanes(type);
    unsigned least = has_features(b->function, X86_HAS_AVX512VL) ? 128 : 512;
    if (total_bits(type) < least) return build_slice(b, on_lanes(b, inst, 0, least / type_bits(type)), 0, lanes);
    if (class_of(b->function, type)) return 0;
    int32_t *all = NEW_UNSET(b->function->arena, int32_t, lanes);
    for (unsigned i = 0; i < lanes; i++) all[i] = (int32_t)i;
    Value low = on_lanes(b, inst, 0, lanes / 2);
    return build_shuffle(b, low, on_lanes(b, inst, lanes / 2, lanes / 2), all, lanes);
}

static bool has_plain_lanes(Type type) {
    return type_bits(type) >= 8 && type_bits(type) <= 64 && is_power_of_two(type_bits(type));
}

static Value compare(Builder *b, const Inst *inst, Type from) {
    if (!has_plain_lanes(from) || (is_float(from) && type_bits(from) < 32)) return 0;
    if (has_evex_lanes(b->function, type_bits(from))) return at_native_size(b, inst, from);
    /* Narrow lanes are compared as wide ones. Extending by the sign keeps both the signed and the unsigned order. */
    Value x = build_convert(b, OP_SEXT, as_i32(from), inst->arg[0]);
    return build_compare(b, inst->attribute, x, build_convert(b, OP_SEXT, as_i32(from), inst->arg[1]));
}

static Value extend(Builder *b, const Inst *inst) {
    Type type = inst->type;
    if (!has_plain_lanes(type)) return 0;
    if (!has_evex_lanes(b->function, type_bits(type)))
        return build_convert(b, OP_TRUNC, type, build_convert(b, inst->op, as_i32(type), inst->arg[0]));
    Value result = at_native_size(b, inst, type);
    if (result) return result;
    Value truth = build_int(b, type, inst->op == OP_SEXT ? -1 : 1);
    return build_select(b, inst->arg[0], truth, build_int(b, type, 0));
}

static Value select_masks(Builder *b, const Inst *inst) {
    Value condition = is_vector(type_of(b, inst->arg[0])) ? inst->arg[0] : build_splat(b, inst->type, inst->arg[0]);
    Value first = build_binary(b, OP_AND, condition, inst->arg[1]);
    return build_binary(b, OP_OR, first, build_binary(b, OP_AND, build_not(b, condition), inst->arg[2]));
}

/* The mask of the lanes that are negative. */
static Value signs_of(Builder *b, Value x) {
    const Inst *def = def_of(b, x);
    return def->op == OP_SEXT && is_mask(type_of(b, def->arg[0])) ? def->arg[0] : build_compare_int(b, ICMP_SLT, x, 0);
}

/* Before AVX-512 a truth is a whole lane of ones or zeros. No instruction on 512 bits makes or reads those, so the
 * operations that do go through a mask. */
static Value without_lane_masks(Builder *b, const Inst *inst, Type from) {
    if (total_bits(from) != 512 || !class_of(b->function, from) || !has_evex_lanes(b->function, type_bits(from)))
        return 0;
    if (inst->op == OP_BLEND) return build_select(b, signs_of(b, inst->arg[0]), inst->arg[1], inst->arg[2]);
    if (inst->op == OP_SIGN_BITS)
        return build_convert(b, OP_ZEXT, inst->type, to_integer(b, signs_of(b, inst->arg[0])));
    if (is_float(from) && type_bits(from) < 32) return 0;
    return build_convert(b, OP_SEXT, inst->type, build_compare(b, inst->attribute, inst->arg[0], inst->arg[1]));
}

static Value extract_bit(Builder *b, const Inst *inst) {
    Value bits = to_integer(b, inst->arg[0]);
    Value lane = build_resize(b, OP_ZEXT, type_of(b, bits), inst->arg[1]);
    return build_convert(b, OP_TRUNC, inst->type, build_binary(b, OP_LSHR, bits, lane));
}

Value x86_lower_masks(Builder *b, const Inst *inst) {
    if (op_is(inst->op, VARIADIC) || !op_info(inst->op)->operands) return 0;
    Value x = inst->arg[0];
    Type type = inst->type;
    Type from = type_of(b, x);
    bool gives_mask = is_held_mask(b, type);
    bool takes_mask = is_held_mask(b, from);
    switch (inst->op) {
    case OP_ICMP:
    case OP_FCMP: return gives_mask ? compare(b, inst, from) : 0;
    case OP_ZEXT:
    case OP_SEXT: return takes_mask ? extend(b, inst) : 0;
    case OP_SELECT:
        if (gives_mask) return select_masks(b, inst);
        if (!takes_mask || !has_plain_lanes(type) || !has_evex_lanes(b->function, type_bits(type))) return 0;
        return at_native_size(b, inst, type);
    case OP_SHUFFLE: return gives_mask && takes_mask ? shuffle_masks(b, inst) : 0;
    case OP_SPLAT:
        return gives_mask ? from_integer(b, type, build_convert(b, OP_SEXT, int_type(MAX(type_lanes(type), 8)), x)) : 0;
    case OP_BITCAST:
        if (takes_mask)
            return build_bitcast(b, type, build_convert(b, OP_TRUNC, int_type(type_lanes(from)), to_integer(b, x)));
        return gives_mask ? from_integer(b, type, build_bitcast(b, int_type(type_lanes(type)), x)) : 0;
    case OP_EXTRACT: return takes_mask ? extract_bit(b, inst) : 0;
    case OP_ICMP_MASK:
    case OP_FCMP_MASK:
    case OP_BLEND:
    case OP_SIGN_BITS: return without_lane_masks(b, inst, from);
    default: return 0;
    }
}
