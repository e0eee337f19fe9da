/* Lowers a shuffle whose result and sources each fill one register, or half of one.
 *
 * Each permutation that NEON has is tried against the wanted lanes, with the sources in both orders. Where none fits,
 * and the lanes move in pairs, all are tried again on lanes twice as wide. What is left is looked up byte by byte with
 * tbl. */
#include "legalize/rules.h"
#include "target/aarch64/neon.h"

#include <assert.h>

enum { MOST_LANES = 16, ANY = -1, NO_IMMEDIATE = -1 };

/* Each lane of the result is one of x's, one of y's plus `count`, or ANY. */
typedef struct Shuffle {
    Builder *b;
    Type type;
    Value x, y;
    int count;
    int lanes[MOST_LANES];
} Shuffle;

/* Builds an operation on `type`. `y` may be 0, and each immediate NO_IMMEDIATE. */
static Value apply(const Shuffle *s, unsigned op, Type type, Value x, Value y, int first, int second) {
    Value operands[4] = {build_bitcast(s->b, type, x)};
    uint32_t count = 1;
    if (y) operands[count++] = build_bitcast(s->b, type, y);
    if (first != NO_IMMEDIATE) operands[count++] = build_int(s->b, TYPE_I32, first);
    if (second != NO_IMMEDIATE) operands[count++] = build_int(s->b, TYPE_I32, second);
    return build_list(s->b, (Inst){.op = (uint16_t)op, .type = type}, operands, count);
}

static Type bytes_of(Type type) { return vector_of(TYPE_I8, store_size(type)); }
static Value source_of(const Shuffle *s, int lane) { return lane < s->count ? s->x : s->y; }

/* Reads the shuffle as one of lanes twice as wide. False where it splits one. */
static bool widen_lanes(Shuffle *s) {
    Shuffle wide = *s;
    wide.count /= 2;
    if (wide.count < 2) return false;
    for (int i = 0; i < s->count; i += 2) {
        int low = s->lanes[i];
        int high = s->lanes[i + 1];
        if (low != ANY && low % 2 != 0) return false;
        if (high != ANY && high % 2 != 1) return false;
        if (low != ANY && high != ANY && high != low + 1) return false;
        wide.lanes[i / 2] = low == ANY && high == ANY ? ANY : MAX(low, high) / 2;
    }
    wide.type = vector_of(int_type(2 * type_bits(s->type)), (unsigned)wide.count);
    *s = wide;
    return true;
}

/* Which of the two sources' lanes an operation puts in lane `i`. `argument` is the distance of an ext, the lane of a
 * dup, or for a reversal the number of lanes in each group, less 1. */
static int lane_from(unsigned op, int i, int count, int argument) {
    switch (op) {
    case A64_OP_ZIP1:
    case A64_OP_ZIP2: return i / 2 + i % 2 * count + (op == A64_OP_ZIP2 ? count / 2 : 0);
    case A64_OP_UZP1:
    case A64_OP_UZP2: return 2 * i + (op == A64_OP_UZP2);
    case A64_OP_TRN1:
    case A64_OP_TRN2: return (i & ~1) + i % 2 * count + (op == A64_OP_TRN2);
    case A64_OP_EXT: return i + argument;
    case A64_OP_DUP_LANE: return argument;
    default: return i ^ argument;
    }
}

static bool matches(const Shuffle *s, unsigned op, Value first, Value second, int argument) {
    for (int i = 0; i < s->count; i++) {
        int wanted = s->lanes[i];
        if (wanted == ANY) continue;
        int given = lane_from(op, i, s->count, argument);
        Value source = given < s->count ? first : second;
        if (given % s->count != wanted % s->count || source != source_of(s, wanted)) return false;
    }
    return true;
}

/* The result, where it is `base` but for at most one lane; or 0. */
static Value try_moving_one_lane(const Shuffle *s, Value base) {
    int moved = ANY;
    for (int i = 0; i < s->count; i++) {
        int wanted = s->lanes[i];
        if (wanted == ANY || (wanted % s->count == i && source_of(s, wanted) == base)) continue;
        if (moved != ANY) return 0;
        moved = i;
    }
    if (moved == ANY) return base;
    return apply(s, A64_OP_MOVE_LANE, s->type, base, source_of(s, s->lanes[moved]), moved, s->lanes[moved] % s->count);
}

/* The result, where one instruction on the sources in this order gives it; or 0. */
static Value try_order(const Shuffle *s, Value first, Value second) {
    static const uint16_t permutes[] = {A64_OP_ZIP1, A64_OP_ZIP2, A64_OP_UZP1, A64_OP_UZP2, A64_OP_TRN1, A64_OP_TRN2};
    static const struct {
        uint16_t op;
        uint8_t group_bits;
    } reversals[] = {{A64_OP_REV16, 16}, {A64_OP_REV32, 32}, {A64_OP_REV64, 64}};
    int bits = (int)type_bits(s->type);
    for (int lane = 0; lane < s->count; lane++)
        if (matches(s, A64_OP_DUP_LANE, first, second, lane))
            return apply(s, A64_OP_DUP_LANE, s->type, first, 0, lane, NO_IMMEDIATE);
    for (size_t i = 0; i < COUNT_OF(permutes); i++)
        if (matches(s, permutes[i], first, second, 0))
            return apply(s, permutes[i], s->type, first, second, NO_IMMEDIATE, NO_IMMEDIATE);
    for (size_t i = 0; i < COUNT_OF(reversals); i++) {
        int group_lanes = reversals[i].group_bits / bits;
        if (group_lanes > 1 && matches(s, reversals[i].op, first, second, group_lanes - 1))
            return apply(s, reversals[i].op, s->type, first, 0, NO_IMMEDIATE, NO_IMMEDIATE);
    }
    for (int distance = 1; distance < s->count; distance++)
        if (matches(s, A64_OP_EXT, first, second, distance))
            return apply(s, A64_OP_EXT, bytes_of(s->type), first, second, distance * bits / 8, NO_IMMEDIATE);
    return try_moving_one_lane(s, first);
}

/* A table is one or two whole registers, so two sources of 64 bits are joined into one. */
static Value look_up(const Shuffle *s) {
    Builder *b = s->b;
    Type bytes = bytes_of(s->type);
    Type table = vector_of(TYPE_I8, MOST_LANES);
    int size = (int)type_bits(s->type) / 8;
    uint8_t *indices = arena_allocate(b->function->arena, MOST_LANES);
    for (int i = 0; i < s->count * size; i++) indices[i] = (uint8_t)(MAX(s->lanes[i / size], 0) * size + i % size);
    Value operands[3] = {build_bitcast(b, bytes, s->x), build_bitcast(b, bytes, s->y)};
    if (bytes != table)
        operands[0] = build_op(b, OP_PAIR, table, operands[0], s->x == s->y ? build_undef(b, bytes) : operands[1], 0);
    uint32_t tables = bytes == table && s->x != s->y ? 2 : 1;
    operands[tables] = build_data(b, bytes, indices);
    uint16_t op = tables == 1 ? A64_OP_LLVM_AARCH64_NEON_TBL1 : A64_OP_LLVM_AARCH64_NEON_TBL2;
    return build_list(b, (Inst){.op = op, .type = bytes}, operands, tables + 1);
}

static Value build_shuffle_of_ints(Shuffle *s) {
    for (;;) {
        Value result = try_order(s, s->x, s->y);
        if (!result && s->x != s->y) result = try_order(s, s->y, s->x);
        if (result) return result;
        if (!widen_lanes(s)) return look_up(s);
    }
}

int a64_repeated_lane(const Inst *shuffle) {
    int repeated = ANY;
    for (unsigned i = 0; i < type_lanes(shuffle->type); i++) {
        if (shuffle->lanes[i] == ANY) continue;
        if (repeated != ANY && shuffle->lanes[i] != repeated) return ANY;
        repeated = shuffle->lanes[i];
    }
    return repeated;
}

/* Whether the result is made of whole halves of registers, which the generic legalizer moves well. */
static bool moves_halves(const Inst *shuffle) {
    int half = HALF_REGISTER_BITS / (int)type_bits(shuffle->type);
    int source = ANY;
    for (int i = 0; i < (int)type_lanes(shuffle->type); i++) {
        int lane = shuffle->lanes[i];
        if (i % half == 0) source = ANY;
        if (lane == ANY) continue;
        if (lane % half != i % half || (source != ANY && source != lane / half)) return false;
        source = lane / half;
    }
    return true;
}

/* Where only the result or only the sources are half a register, the shuffle is done on whole ones. */
static Value shuffle_whole_registers(Builder *b, const Inst *inst) {
    Type from = type_of(b, inst->arg[0]);
    int available = (int)type_lanes(from);
    int count = REGISTER_BITS / (int)type_bits(from);
    Type whole = vector_of(element_of(from), (unsigned)count);
    Value sources[2] = {inst->arg[0], inst->arg[1]};
    if (from != whole) {
        sources[0] = build_op(b, OP_PAIR, whole, inst->arg[0], build_undef(b, from), 0);
        sources[1] = inst->arg[0] == inst->arg[1] ? sources[0]
                                                  : build_op(b, OP_PAIR, whole, inst->arg[1], build_undef(b, from), 0);
    }
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (int i = 0; i < count; i++) {
        int lane = i < (int)type_lanes(inst->type) ? inst->lanes[i] : ANY;
        lanes[i] = lane < available ? lane : lane - available + count;
    }
    Value result = build_shuffle(b, sources[0], sources[1], lanes, (unsigned)count);
    return build_convert(b, OP_LOW, inst->type, result);
}

Value a64_lower_shuffle(Builder *b, const Inst *inst) {
    Type from = type_of(b, inst->arg[0]);
    if (!class_of(b->function, from) || !class_of(b->function, inst->type)) return 0;
    /* In this form a product can take the lane in. */
    bool has_usual_floats = element_of(from) == TYPE_F32 || element_of(from) == TYPE_F64;
    if (has_usual_floats && inst->arg[0] == inst->arg[1] && a64_repeated_lane(inst) != ANY &&
        type_lanes(inst->type) > 1)
        return build_splat(b, inst->type, build_extract(b, inst->arg[0], (unsigned)a64_repeated_lane(inst)));
    if (from != inst->type) return moves_halves(inst) ? 0 : shuffle_whole_registers(b, inst);
    Shuffle s = {
        .b = b, .type = as_int(inst->type), .x = inst->arg[0], .y = inst->arg[1], .count = (int)type_lanes(inst->type)};
    assert(s.count <= MOST_LANES);
    for (int i = 0; i < s.count; i++) s.lanes[i] = inst->lanes[i];
    return build_bitcast(b, inst->type, build_shuffle_of_ints(&s));
}
