/* Rewrites the shuffles by which a vectorized loop reads one field of an array of structures, or writes all of them.
 * Taken register by register, each would gather its lanes from many sources. Here they become steps of two sources,
 * which the fields share:
 *
 *     every fourth byte, from the third      the odd words, and of those the even bytes
 *     a, b, c and d in turn                  a and b in turn, c and d in turn, and then pairs of those in turn
 *     every third lane                       blend the three registers, and permute the one that is left */
#include "target/x86_64/vectors.h"

enum { LONGEST_STRIDE = 8 };

/* A shuffle that takes one field from each of the structures in its operands. */
typedef struct Field {
    unsigned stride; /* 0 for any other value */
    unsigned offset;
    bool has_two_sources;
} Field;

static Field read_field(const Idioms *p, Value value) {
    const Inst *shuffle = def_of(p->b, value);
    if (shuffle->op != OP_SHUFFLE || !is_regular(shuffle->type)) return (Field){0};
    int32_t count = (int32_t)type_lanes(shuffle->type);
    int32_t available = (int32_t)type_lanes(type_of(p->b, shuffle->arg[0]));
    int32_t offset = shuffle->lanes[0];
    int32_t stride = shuffle->lanes[1] - offset;
    if (offset < 0 || offset >= stride || stride < 2 || stride > LONGEST_STRIDE) return (Field){0};
    if (count * stride != available && count * stride != 2 * available) return (Field){0};
    for (int32_t i = 0; i < count; i++)
        if (shuffle->lanes[i] != offset + i * stride) return (Field){0};
    return (Field){(unsigned)stride, (unsigned)offset, count * stride != available};
}

static Value structures_of(Idioms *p, Value shuffle, Field field) {
    Inst inst = inst_for(p, shuffle);
    return field.has_two_sources ? build_concatenation(p->b, inst.arg[0], inst.arg[1]) : inst.arg[0];
}

Value x86_source_of_alternate_lanes(Idioms *p, Value value, unsigned first) {
    Field field = read_field(p, value);
    return field.stride == 2 && field.offset == first && !field.has_two_sources ? def_of(p->b, value)->arg[0] : 0;
}

static Value take_field(Builder *b, Value x, unsigned stride, unsigned offset) {
    if (stride == 1) return x;
    unsigned count = type_lanes(type_of(b, x)) / stride;
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)(offset + i * stride);
    return build_shuffle(b, x, x, lanes, count);
}

/* The field together with its neighbour, as one lane of twice the width. */
static Value take_pairs(Idioms *p, Value shuffle, Field field) {
    Value pairs = as_lanes_of(p->b, 2 * type_bits(type_of(p->b, shuffle)), structures_of(p, shuffle, field));
    return take_field(p->b, pairs, field.stride / 2, field.offset / 2);
}

/* An extended field needs no shuffle for the last step, only to be extended over its neighbour. */
static Value try_extended_field(Idioms *p, Inst extension) {
    Builder *b = p->b;
    Field field = read_field(p, extension.arg[0]);
    unsigned bits = type_bits(type_of(b, extension.arg[0]));
    if (!is_power_of_two(field.stride) || (bits == 32 && extension.op == OP_SEXT)) return 0;
    /* It covers as many neighbours as the new width allows. */
    unsigned covered = MIN(field.stride, MIN(type_bits(extension.type), extension.op == OP_SEXT ? 32 : 64) / bits);
    unsigned width = covered * bits;
    Value x = as_lanes_of(b, width, structures_of(p, extension.arg[0], field));
    x = take_field(b, x, field.stride / covered, field.offset / covered);
    unsigned below = field.offset % covered * bits;
    if (extension.op == OP_SEXT) {
        x = build_with_int(b, OP_ASHR, build_with_int(b, OP_SHL, x, width - bits - below), width - bits);
    } else {
        if (below) x = build_with_int(b, OP_LSHR, x, below);
        if (below + bits < width) x = build_with_int(b, OP_AND, x, (int64_t)low_mask(bits));
    }
    return build_convert(b, extension.op, extension.type, x);
}

/* With an odd stride, the lanes of a field have different places in the registers that they come from. */
static Value blend_and_permute(Idioms *p, Value structures, Field field) {
    Builder *b = p->b;
    Type type = type_of(b, structures);
    unsigned count = type_lanes(type) / field.stride;
    if (count * type_bits(type) > x86_integer_bits(b)) {
        Value low = take_field(b, take_half(b, structures, 0), field.stride, field.offset);
        return build_concatenation(b, low, take_field(b, take_half(b, structures, 1), field.stride, field.offset));
    }
    Value blended = take_lanes(b, structures, 0, count);
    for (unsigned source = 1; source < field.stride; source++) {
        int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
        for (unsigned i = 0; i < count; i++)
            lanes[i] = (int32_t)((source * count + i) % field.stride == field.offset ? count + i : i);
        blended = build_shuffle(b, blended, take_lanes(b, structures, source * count, count), lanes, count);
    }
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)((field.offset + i * field.stride) % count);
    return build_shuffle(b, blended, blended, lanes, count);
}

static Value try_field(Idioms *p, Value value) {
    Builder *b = p->b;
    Field field = read_field(p, value);
    Type type = type_of(b, value);
    unsigned bits = type_bits(type);
    if (!field.stride || total_bits(type) * field.stride <= XMM_BITS) return 0;
    if (field.stride % 2) {
        bool has_table = cpu_has(b, X86_HAS_AVX512VL) && bits >= 16;
        if (total_bits(type) < XMM_BITS || has_table || !cpu_has(b, X86_HAS_SSE4_1)) return 0;
        return blend_and_permute(p, structures_of(p, value, field), field);
    }
    if (!is_power_of_two(field.stride) || bits == 64 || (bits == 32 && field.stride == 2)) return 0;
    Value pairs = take_pairs(p, value, field);
    if (bits == 32)
        return take_field(b, build_bitcast(b, vector_of(element_of(type), 2 * type_lanes(type)), pairs), 2,
                          field.offset % 2);
    if (field.offset % 2) pairs = build_with_int(b, OP_LSHR, pairs, bits);
    return build_bitcast(b, type, build_convert(b, OP_TRUNC, as_int(type), pairs));
}

/* How many vectors a shuffle interleaves, lane by lane, where that is a power of two; or else 0. */
static unsigned interleaved_count(const Idioms *p, Inst shuffle) {
    unsigned count = type_lanes(shuffle.type);
    unsigned available = type_lanes(type_of(p->b, shuffle.arg[0]));
    if (!is_regular(shuffle.type) || (count != available && count != 2 * available)) return 0;
    unsigned length = (unsigned)shuffle.lanes[1];
    if (!is_power_of_two(length) || length < 2 || length >= count) return 0;
    unsigned fields = count / length;
    for (unsigned i = 0; i < count; i++)
        if (shuffle.lanes[i] != (int32_t)(i % fields * length + i / fields)) return 0;
    return fields;
}

static Value try_interleaving(Idioms *p, Inst shuffle) {
    unsigned count = interleaved_count(p, shuffle);
    if (count <= 2 || count > LONGEST_STRIDE || total_bits(shuffle.type) <= XMM_BITS) return 0;
    unsigned length = type_lanes(shuffle.type) / count;
    unsigned available = type_lanes(type_of(p->b, shuffle.arg[0]));
    Value fields[LONGEST_STRIDE] = {0};
    for (unsigned i = 0; i < count; i++)
        fields[i] = take_lanes(p->b, shuffle.arg[i * length / available], i * length % available, length);
    for (unsigned run = 1; run < count; run *= 2)
        for (unsigned i = 0; i < count; i += 2 * run)
            fields[i] = build_interleaving(p->b, fields[i], fields[i + run], run);
    return fields[0];
}

Value x86_rewrite_stride(Idioms *p, Value value) {
    Inst inst = inst_for(p, value);
    if (is_extension(inst.op)) return try_extended_field(p, inst);
    Value field = try_field(p, value);
    return field ? field : try_interleaving(p, inst);
}
