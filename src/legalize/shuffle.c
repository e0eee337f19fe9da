/* Moving lanes: shuffles, splats, and access to single elements. */
#include "ir/tuple.h"
#include "legalize/legalizer.h"

enum { MOST_REGISTER_LANES = 64 };

/* A shuffle's operands, as registers of the type that its result is made of. */
typedef struct Sources {
    Builder *b;
    Type type;
    Operands parts[2];
    unsigned operand_lanes, part_lanes;
} Sources;

typedef struct SourceLane {
    uint32_t key; /* which register: the operand, and the place in it */
    unsigned lane;
} SourceLane;

static SourceLane locate(const Sources *s, unsigned index) {
    unsigned lanes = type_lanes(s->type), within = index % s->operand_lanes;
    return (SourceLane){within / lanes * 2 + index / s->operand_lanes, within % lanes};
}

static Value source_register(const Sources *s, uint32_t key) {
    unsigned lanes = type_lanes(s->type), place = key / 2;
    Value part = s->parts[key % 2].items[place * lanes / s->part_lanes];
    for (unsigned half = s->part_lanes / 2; half >= lanes; half /= 2)
        part =
            build_op(s->b, place * lanes & half ? OP_HIGH : OP_LOW, vector_of(element_of(s->type), half), part, 0, 0);
    return part;
}

/* Merges the source registers into the result one at a time, the first two at once. */
static Value gather_register(const Sources *s, const int32_t *wanted, unsigned count) {
    Builder *b = s->b;
    unsigned lanes = type_lanes(s->type);
    int32_t picks[MOST_REGISTER_LANES];
    memset(picks, 0xff, sizeof picks);
    Value gathered = 0;
    bool is_merged = false;
    for (unsigned i = 0; i < count; i++) {
        if (wanted[i] < 0 || picks[i] >= 0) continue;
        uint32_t key = locate(s, (unsigned)wanted[i]).key;
        for (unsigned j = i; j < count; j++)
            if (wanted[j] >= 0 && locate(s, (unsigned)wanted[j]).key == key)
                picks[j] = (int32_t)(locate(s, (unsigned)wanted[j]).lane + (gathered ? lanes : 0));
        Value next = source_register(s, key);
        is_merged = gathered;
        gathered = gathered
                       ? build_shuffle(b, gathered, next, arena_copy(arena_of(b), picks, lanes * sizeof *picks), lanes)
                       : next;
        for (unsigned j = 0; is_merged && j < count; j++)
            if (picks[j] >= 0) picks[j] = (int32_t)j;
    }
    if (!gathered) return build_undef(b, s->type);
    return is_merged
               ? gathered
               : build_shuffle(b, gathered, gathered, arena_copy(arena_of(b), picks, lanes * sizeof *picks), lanes);
}

static Value shuffle_by_lanes(Builder *b, const Inst *inst) {
    unsigned count = type_lanes(inst->type), available = type_lanes(type_of(b, inst->arg[0]));
    Value *lanes = new_values(b, count);
    for (unsigned i = 0; i < count; i++) {
        unsigned index = (unsigned)inst->lanes[i];
        lanes[i] = inst->lanes[i] < 0 ? build_undef(b, element_of(inst->type))
                                      : build_extract(b, inst->arg[index / available], index % available);
    }
    return from_lanes(b, inst->type, lanes);
}

static Value shuffle_wrapped(Builder *b, const Inst *inst) {
    Value x = inst->arg[0], y = inst->arg[1];
    Value model = unwrap(b, def_of(b, x)->op == OP_WRAPPER ? x : y);
    unsigned bits = type_bits(type_of(b, model));
    x = is_mask(inst->type) ? mask_of_width(b, x, bits) : unwrap(b, x);
    y = inst->arg[0] == y ? x : is_mask(inst->type) ? mask_of_width(b, y, bits) : unwrap(b, y);
    return wrap(b, inst->type, build_shuffle(b, x, y, inst->lanes, type_lanes(inst->type)));
}

static Value shuffle_constant(Builder *b, const Inst *inst, const Inst *constant) {
    size_t size = lane_bytes(inst->type);
    uint8_t *bytes = arena_allocate(arena_of(b), size * type_lanes(inst->type));
    for (size_t i = 0; i < type_lanes(inst->type); i++)
        memcpy(bytes + i * size, constant->bytes + (size_t)MAX(inst->lanes[i], 0) * size, size);
    return build_data(b, inst->type, bytes);
}

Value simplify_shuffle(Builder *b, const Inst *inst) {
    Value x = inst->arg[0], y = inst->arg[1];
    int32_t count = (int32_t)type_lanes(inst->type), available = (int32_t)type_lanes(type_of(b, x));
    bool reads[2] = {false, false}, is_identity = count == available, changes = false;
    int32_t *lanes = NEW_UNSET(arena_of(b), int32_t, count);
    for (int32_t i = 0; i < count; i++) {
        int32_t lane = inst->lanes[i];
        if (lane >= 0 && def_of(b, lane < available ? x : y)->op == OP_UNDEF) lane = -1;
        lanes[i] = lane >= available && x == y ? lane - available : lane;
        changes |= lanes[i] != inst->lanes[i];
        if (lane < 0) continue;
        reads[lanes[i] >= available] = true;
        is_identity &= lanes[i] % available == i;
    }
    if (!reads[0] && !reads[1]) return build_undef(b, inst->type);
    if (reads[0] && reads[1]) return changes ? build_shuffle(b, x, y, lanes, (unsigned)count) : 0;
    Value only = reads[0] ? x : y;
    if (is_identity) return only;
    for (int32_t i = 0; i < count; i++) lanes[i] = lanes[i] < 0 ? -1 : lanes[i] % available;
    if (changes || x != y) return build_shuffle(b, only, only, lanes, (unsigned)count);
    const Inst *def = def_of(b, only);
    return def->op == OP_CONST  ? build_int(b, inst->type, def->imm)
           : def->op == OP_DATA ? shuffle_constant(b, inst, def)
                                : 0;
}

Value legalize_shuffle(Builder *b, const Inst *inst) {
    Type from = type_of(b, inst->arg[0]);
    Holding source = holding_of(b, from), result = holding_of(b, inst->type);
    if (source.form == FORM_WRAPPED) return shuffle_wrapped(b, inst);
    bool is_one_register = source.form == FORM_REGISTER && from == inst->type;
    if (!is_vector(source.inner) || !is_vector(result.inner) ||
        (is_one_register && total_bits(from) == smallest_vector_bits(b)))
        return shuffle_by_lanes(b, inst);

    /* A register is put together from smaller ones where the sources are those, or where the target has no way. */
    unsigned lanes = MIN(type_lanes(result.inner) >> is_one_register, type_lanes(source.inner)),
             total = type_lanes(inst->type);
    Sources sources = {b,
                       vector_of(element_of(from), lanes),
                       {parts_of(b, inst->arg[0]), parts_of(b, inst->arg[1])},
                       type_lanes(from),
                       type_lanes(source.inner)};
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
    if (holding.form == FORM_WRAPPED)
        return wrap(
            b, inst->type,
            build_splat(b, holding.inner,
                        build_convert(b, is_mask(inst->type) ? OP_SEXT : OP_ANYEXT, element_of(holding.inner), x)));
    if (holding.form == FORM_REGISTER) {
        Value first = build_insert(b, build_undef(b, inst->type), x, 0);
        return build_shuffle(b, first, first, NEW_ARRAY(arena_of(b), int32_t, type_lanes(inst->type)),
                             type_lanes(inst->type));
    }
    Value *parts = new_values(b, holding.count), part = build_splat(b, holding.inner, x);
    for (unsigned i = 0; i < holding.count; i++) parts[i] = part;
    return from_parts(b, inst->type, parts, holding.count);
}

/* Extracts, or with an `element`, inserts. */
static Value access_element(Builder *b, Value vector, Value element, Value index) {
    Type type = type_of(b, vector);
    return element ? build_op(b, OP_INSERT, type, vector, element, index)
                   : build_op(b, OP_EXTRACT, element_of(type), vector, index, 0);
}

/* An index past the end gives poison, but must not reach past the slot. */
static Value access_in_memory(Builder *b, Value vector, Value element, Value index) {
    Type type = type_of(b, vector);
    uint64_t size = type_bits(type) / 8, room = round_up_to_power_of_two(type_lanes(type));
    Value slot = build_temporary(b, size * room);
    Value address = build_binary(
        b, OP_ADD, slot, build_with_int(b, OP_MUL, build_with_int(b, OP_AND, index, (int64_t)room - 1), (int64_t)size));
    Access access = aligned_to(MIN((uint64_t)1 << lowest_bit(size), 8));
    build_store(b, vector, slot, 0, TEMPORARY_ACCESS);
    if (!element) return build_load(b, element_of(type), address, 0, access);
    build_store(b, element, address, 0, access);
    return build_load(b, type, slot, 0, TEMPORARY_ACCESS);
}

static Value part_in_rope(const Function *function, Rope parts, uint32_t place) {
    if (!parts.is_joined) return function->lists.items[parts.first + place];
    RopeHalves halves = split_rope(function, parts, parts.count / 2);
    if (place < halves.low.count) return part_in_rope(function, halves.low, place);
    return part_in_rope(function, halves.high, place - halves.low.count);
}

static Rope replace_in_rope(Function *function, Rope parts, uint32_t place, Value part) {
    if (parts.count == 1) return (Rope){.first = add_list(function, &part, 1), .count = 1};
    RopeHalves halves = split_rope(function, parts, parts.count / 2);
    if (place < halves.low.count)
        halves.low = replace_in_rope(function, halves.low, place, part);
    else
        halves.high = replace_in_rope(function, halves.high, place - halves.low.count, part);
    return join_ropes(function, halves);
}

/* A part is a smaller vector, or the lane itself. */
static Value access_within_part(Builder *b, Value part, Value element, unsigned lane) {
    Type type = type_of(b, part);
    if (is_vector(type)) return access_element(b, part, element, build_size(b, lane % type_lanes(type)));
    return element ? element : part;
}

/* The vector is a tuple of many parts, which are not all copied for the sake of one. */
static Value access_long_tuple(Builder *b, Value vector, Value element, unsigned lane) {
    Type type = type_of(b, vector);
    uint32_t place = lane / type_lanes(holding_of(b, type).inner);
    Rope parts = rope_of(b->function, vector);
    Value part = access_within_part(b, part_in_rope(b->function, parts, place), element, lane);
    if (!element) return part;
    return append_roped_tuple(b->function, (Inst){.op = OP_TUPLE, .type = type},
                              replace_in_rope(b->function, parts, place, part));
}

static Value access_part(Builder *b, Value vector, Value element, unsigned lane) {
    Type type = type_of(b, vector);
    if (def_of(b, vector)->op == OP_TUPLE && holding_of(b, type).count > LONGEST_COPIED_TUPLE)
        return access_long_tuple(b, vector, element, lane);
    Operands parts = parts_of(b, vector);
    Value halves[2];
    if (has_register(b, type)) {
        for (int i = 0; i < 2; i++)
            halves[i] =
                build_op(b, i ? OP_HIGH : OP_LOW, vector_of(element_of(type), type_lanes(type) / 2), vector, 0, 0);
        parts = (Operands){halves, 2};
    }
    unsigned lanes = type_lanes(type_of(b, parts.items[0]));
    Value part = access_within_part(b, parts.items[lane / lanes], element, lane);
    if (!element) return part;
    Value *changed = arena_copy(arena_of(b), parts.items, parts.count * sizeof(Value));
    changed[lane / lanes] = part;
    return from_parts(b, type, changed, parts.count);
}

Value legalize_element(Builder *b, const Inst *inst) {
    Value vector = inst->arg[0], element = inst->op == OP_INSERT ? inst->arg[1] : 0, index = inst->arg[element ? 2 : 1];
    Type type = type_of(b, vector);
    Holding holding = holding_of(b, type);
    int64_t lane = 0;
    bool is_known = is_constant(b, index, &lane);
    if (element && def_of(b, element)->op == OP_UNDEF) return vector;
    if (holding.form == FORM_WRAPPED || (!is_known && type_bits(type) % 8)) {
        Value wide = holding.form == FORM_WRAPPED
                         ? unwrap(b, vector)
                         : build_convert(b, OP_ANYEXT, with_bits(type, (unsigned)align_up(type_bits(type), 8)), vector);
        if (element)
            element = build_convert(b, is_mask(type) ? OP_SEXT : OP_ANYEXT, element_of(type_of(b, wide)), element);
        Value result = access_element(b, wide, element, index);
        return element && is_mask(type) ? wrap(b, type, result) : build_convert(b, OP_TRUNC, inst->type, result);
    }
    if (is_known && (holding.form == FORM_PARTS || total_bits(type) > smallest_vector_bits(b)))
        return access_part(b, vector, element, (unsigned)lane);
    return access_in_memory(b, vector, element, index);
}
