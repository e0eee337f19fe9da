/* Shuffles and splats. A shuffle of vectors in several registers becomes, for each register of the result, a chain of
 * shuffles of two registers. One that the target cannot do on a wide register is tried on its halves, and one that it
 * cannot do on the smallest register goes lane by lane. A shuffle's lane of -1 may have any value. */
#include "legalize/legalizer.h"
#include "legalize/vector_idioms.h"

#include <assert.h>

enum { MOST_REGISTER_LANES = 64 };

/* A shuffle's two operands, seen as registers of the type that its result is made of. */
typedef struct Sources {
    Builder *b;
    Type type;         /* of those registers */
    Operands parts[2]; /* of each operand; a part is one such register, or a wider one */
    unsigned operand_lanes, part_lanes;
} Sources;

/* Where one of the operands' lanes is. */
typedef struct SourceLane {
    unsigned operand;
    unsigned place; /* of the register, within the operand */
    unsigned lane;  /* within the register */
} SourceLane;

static SourceLane locate(const Sources *s, int32_t index) {
    unsigned lanes = type_lanes(s->type);
    unsigned within = (unsigned)index % s->operand_lanes;
    return (SourceLane){.operand = (unsigned)index / s->operand_lanes, .place = within / lanes, .lane = within % lanes};
}

/* The register that holds the lane. A wider part is halved until it is one. */
static Value source_register(const Sources *s, SourceLane source) {
    unsigned lanes = type_lanes(s->type);
    unsigned first_lane = source.place * lanes;
    Value part = s->parts[source.operand].items[first_lane / s->part_lanes];
    for (unsigned half = s->part_lanes / 2; half >= lanes; half /= 2)
        part = build_op(s->b, first_lane & half ? OP_HIGH : OP_LOW, vector_of(element_of(s->type), half), part, 0, 0);
    return part;
}

static Value shuffle_registers(const Sources *s, Value x, Value y, const int32_t *picks) {
    unsigned lanes = type_lanes(s->type);
    return build_shuffle(s->b, x, y, arena_copy(arena_of(s->b), picks, lanes * sizeof *picks), lanes);
}

/* Builds a register whose first `count` lanes are those that `wanted` names. It merges the source registers into the
 * result one at a time, the first two at once. */
static Value gather_register(const Sources *s, const int32_t *wanted, unsigned count) {
    unsigned lanes = type_lanes(s->type);
    assert(count <= lanes && lanes <= MOST_REGISTER_LANES);
    int32_t picks[MOST_REGISTER_LANES]; /* where in `gathered` each lane is, or -1 while it is missing */
    for (unsigned i = 0; i < MOST_REGISTER_LANES; i++) picks[i] = -1;
    Value gathered = 0;
    bool is_in_order = false;
    for (unsigned i = 0; i < count; i++) {
        if (wanted[i] < 0 || picks[i] >= 0) continue;
        /* Takes all the lanes that this one's register has to give. */
        SourceLane source = locate(s, wanted[i]);
        for (unsigned j = i; j < count; j++) {
            if (wanted[j] < 0) continue;
            SourceLane other = locate(s, wanted[j]);
            if (other.operand == source.operand && other.place == source.place)
                picks[j] = (int32_t)(gathered ? lanes + other.lane : other.lane);
        }
        Value next = source_register(s, source);
        if (!gathered) {
            gathered = next;
            continue;
        }
        gathered = shuffle_registers(s, gathered, next, picks);
        is_in_order = true;
        for (unsigned j = 0; j < count; j++)
            if (picks[j] >= 0) picks[j] = (int32_t)j;
    }
    if (!gathered) return build_undef(s->b, s->type);
    return is_in_order ? gathered : shuffle_registers(s, gathered, gathered, picks);
}

static Value shuffle_by_lanes(Builder *b, const Inst *inst) {
    unsigned count = type_lanes(inst->type);
    unsigned available = type_lanes(type_of(b, inst->arg[0]));
    Value *lanes = new_values(b, count);
    for (unsigned i = 0; i < count; i++) {
        unsigned index = (unsigned)inst->lanes[i];
        lanes[i] = inst->lanes[i] < 0 ? build_undef(b, element_of(inst->type))
                                      : build_extract(b, inst->arg[index / available], index % available);
    }
    return from_lanes(b, inst->type, lanes);
}

/* A mask can be had in lanes of any width. Any other wrapped vector has just one. */
static Value unwrap_to_width(Builder *b, Value vector, unsigned bits) {
    return is_mask(type_of(b, vector)) ? mask_of_width(b, vector, bits) : unwrap(b, vector);
}

/* Shuffles in the width that one of the operands has already. */
static Value shuffle_wrapped(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Value y = inst->arg[1];
    Value model = unwrap(b, def_of(b, x)->op == OP_WRAPPER ? x : y);
    unsigned bits = type_bits(type_of(b, model));
    Value wide_x = unwrap_to_width(b, x, bits);
    Value wide_y = x == y ? wide_x : unwrap_to_width(b, y, bits);
    return wrap(b, inst->type, build_shuffle(b, wide_x, wide_y, inst->lanes, type_lanes(inst->type)));
}

static Value shuffle_constant(Builder *b, const Inst *inst, const Inst *constant) {
    size_t size = lane_bytes(inst->type);
    uint8_t *bytes = arena_allocate(arena_of(b), size * type_lanes(inst->type));
    for (size_t i = 0; i < type_lanes(inst->type); i++)
        memcpy(bytes + i * size, constant->bytes + (size_t)MAX(inst->lanes[i], 0) * size, size);
    return build_data(b, inst->type, bytes);
}

/* Brings a shuffle to the form that rules expect: lanes of an undefined operand are -1, and where only one operand is
 * read, it stands in both places and the lanes name the first. Returns 0 where it has that form, and does not fold. */
Value simplify_shuffle(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Value y = inst->arg[1];
    int32_t count = (int32_t)type_lanes(inst->type);
    int32_t available = (int32_t)type_lanes(type_of(b, x));
    bool reads_x = false;
    bool reads_y = false;
    bool is_identity = count == available;
    bool changes = false;
    int32_t *lanes = NEW_UNSET(arena_of(b), int32_t, count);
    for (int32_t i = 0; i < count; i++) {
        int32_t lane = inst->lanes[i];
        if (lane >= 0 && def_of(b, lane < available ? x : y)->op == OP_UNDEF) lane = -1;
        if (lane >= available && x == y) lane -= available;
        lanes[i] = lane;
        changes |= lane != inst->lanes[i];
        if (lane < 0) continue;
        reads_x |= lane < available;
        reads_y |= lane >= available;
        is_identity &= lane % available == i;
    }
    if (!reads_x && !reads_y) return build_undef(b, inst->type);
    if (reads_x && reads_y) return changes ? build_shuffle(b, x, y, lanes, (unsigned)count) : 0;

    Value only = reads_x ? x : y;
    if (is_identity) return only;
    for (int32_t i = 0; i < count; i++) lanes[i] = lanes[i] < 0 ? -1 : lanes[i] % available;
    if (changes || x != y) return build_shuffle(b, only, only, lanes, (unsigned)count);
    const Inst *def = def_of(b, only);
    if (def->op == OP_CONST) return build_int(b, inst->type, def->imm);
    return def->op == OP_DATA ? shuffle_constant(b, inst, def) : 0;
}

Value legalize_shuffle(Builder *b, const Inst *inst) {
    Type from = type_of(b, inst->arg[0]);
    Holding source = holding_of(b, from);
    Holding result = holding_of(b, inst->type);
    if (source.form == FORM_WRAPPED) return shuffle_wrapped(b, inst);
    bool is_one_register = source.form == FORM_REGISTER && from == inst->type;
    if (!is_vector(source.inner) || !is_vector(result.inner) ||
        (is_one_register && total_bits(from) == smallest_vector_bits(b)))
        return shuffle_by_lanes(b, inst);

    /* A register is put together from smaller ones where the sources are those, or where the target has no way. */
    unsigned lanes = MIN(type_lanes(result.inner), type_lanes(source.inner));
    if (is_one_register) lanes /= 2;
    Sources sources = {.b = b,
                       .type = vector_of(element_of(from), lanes),
                       .operand_lanes = type_lanes(from),
                       .part_lanes = type_lanes(source.inner)};
    sources.parts[0] = parts_of(b, inst->arg[0]);
    sources.parts[1] = parts_of(b, inst->arg[1]);
    unsigned total = type_lanes(inst->type);
    unsigned count = result.count * (type_lanes(result.inner) / lanes);
    Value *parts = new_values(b, count);
    for (unsigned i = 0; i < count; i++)
        parts[i] = i * lanes < total
                       ? gather_register(&sources, inst->lanes + (size_t)i * lanes, MIN(lanes, total - i * lanes))
                       : build_undef(b, sources.type);
    return join_registers(b, inst->type, parts, count);
}

Value legalize_splat(Builder *b, const Inst *inst) {
    Holding holding = holding_of(b, inst->type);
    Value x = inst->arg[0];
    if (holding.form == FORM_WRAPPED) {
        Value lane = build_convert(b, wrapping_extension(inst->type), element_of(holding.inner), x);
        return wrap(b, inst->type, build_splat(b, holding.inner, lane));
    }
    if (holding.form == FORM_REGISTER) {
        Value first = build_insert(b, build_undef(b, inst->type), x, 0);
        return build_shuffle(b, first, first, NEW_ARRAY(arena_of(b), int32_t, type_lanes(inst->type)),
                             type_lanes(inst->type));
    }
    Value *parts = new_values(b, holding.count);
    Value part = build_splat(b, holding.inner, x);
    for (unsigned i = 0; i < holding.count; i++) parts[i] = part;
    return from_parts(b, inst->type, parts, holding.count);
}

Value build_interleaving(Builder *b, Value x, Value y, unsigned run) {
    unsigned count = type_lanes(type_of(b, x));
    int32_t *lanes = NEW_UNSET(arena_of(b), int32_t, 2 * count);
    for (unsigned i = 0; i < 2 * count; i++) lanes[i] = (int32_t)(i / run / 2 * run + i % run + i / run % 2 * count);
    return build_shuffle(b, x, y, lanes, 2 * count);
}

Value build_concatenation(Builder *b, Value low, Value high) {
    return build_interleaving(b, low, high, type_lanes(type_of(b, low)));
}

/* The operand's lane, as a shuffle numbers them, from which those lanes of its result come in order; or -1. */
static int32_t start_of_run(const Inst *shuffle, unsigned first, unsigned count) {
    if (first + count > type_lanes(shuffle->type)) return -1;
    for (unsigned i = 1; i < count; i++)
        if (shuffle->lanes[first + i] != shuffle->lanes[first] + (int32_t)i) return -1;
    return shuffle->lanes[first];
}

Value take_lanes(Builder *b, Value x, unsigned first, unsigned count) {
    enum { DEEPEST_LOOK = 8 };
    for (unsigned depth = 0; depth < DEEPEST_LOOK && def_of(b, x)->op == OP_SHUFFLE; depth++) {
        const Inst *shuffle = def_of(b, x);
        unsigned available = type_lanes(type_of(b, shuffle->arg[0]));
        int32_t start = start_of_run(shuffle, first, count);
        if (start < 0 || (unsigned)start % available + count > available) break;
        x = shuffle->arg[(unsigned)start / available];
        first = (unsigned)start % available;
    }
    const Inst *def = def_of(b, x);
    if (def->op == OP_CONST) return build_int(b, vector_of(element_of(def->type), count), def->imm);
    return build_slice(b, x, first, count);
}
