/* The NEON intrinsics that no single rule can take: loads and stores of several vectors, and those on scalars. */
#include "target/aarch64/neon.h"
#include "legalize/rules.h"
#include "select/selector.h"

#include <assert.h>

enum { MOST_OPERANDS = 7 };

/* How the members of a structure, which are N vectors, lie in memory. */
typedef enum StructureForm {
    INTERLEAVED, /* ldN and stN: lane 0 of each, then lane 1 of each, and so on */
    CONSECUTIVE, /* ld1xN and st1xN: one whole vector after another */
    ONE_LANE,    /* ldNlane and stNlane: one lane of each */
    REPLICATED,  /* ldNr: one element for each, which fills all its lanes */
} StructureForm;

typedef struct Structure {
    bool stores;
    StructureForm form;
    unsigned count;       /* of members */
    Type type;            /* of each, as integers */
    const Value *vectors; /* that are stored, or that get a new lane */
    Value lane;           /* 0 unless the form is ONE_LANE */
    Value address;
    Value results; /* of a load: the address of the slot that takes the members */
} Structure;

/* The name is that of an operation in vector.rules. False where it is no structure's. */
static bool read_name(Text name, Structure *s) {
    s->stores = text_strip(&name, "llvm.aarch64.neon.st");
    if (!s->stores && !text_strip(&name, "llvm.aarch64.neon.ld")) return false;
    bool is_consecutive = text_strip(&name, "1x");
    s->count = (unsigned)(name.data[0] - '0');
    assert(s->count >= 2 && s->count <= 4);
    Text suffix = text_after(name, 1);
    if (is_consecutive)
        s->form = CONSECUTIVE;
    else if (!suffix.size)
        s->form = INTERLEAVED;
    else
        s->form = text_is(suffix, "r") ? REPLICATED : ONE_LANE;
    return true;
}

/* A load that takes no vector shows its members' type only by its slot's size, and by its attribute, which is the
 * logarithm of a lane's width. */
static Type type_of_loaded(Builder *b, const Inst *inst, const Structure *s) {
    enum { TOO_MANY_BITS = 256 }; /* for a register, so that the type stays valid and is then refused */
    uint64_t bits = 8 * b->function->slots.items[def_of(b, s->results)->ref.index].size / s->count;
    uint64_t lanes = MIN(bits, TOO_MANY_BITS) >> inst->attribute;
    return vector_of(int_type(1U << inst->attribute), (unsigned)MAX(lanes, 1));
}

/* The operands are the vectors, the lane, the address and the slot, as far as the form has each. False where the input
 * gave others. */
static bool read_operands(Builder *b, const Inst *inst, Structure *s) {
    bool has_lane = s->form == ONE_LANE;
    uint32_t vector_count = s->stores || has_lane ? s->count : 0;
    uint32_t address_position = has_lane ? vector_count + 1 : vector_count;
    if (inst->count != address_position + (s->stores ? 1 : 2)) return false;
    const Value *operands = list_of(b->function, inst);
    s->vectors = operands;
    s->lane = has_lane ? operands[vector_count] : 0;
    s->address = operands[address_position];
    s->results = operands[inst->count - 1];
    if (!s->stores && def_of(b, s->results)->op != OP_FRAME) return false;
    s->type = vector_count ? as_int(type_of(b, operands[0])) : type_of_loaded(b, inst, s);
    for (uint32_t i = 0; i < vector_count; i++)
        if (as_int(type_of(b, operands[i])) != s->type) return false;
    if (has_lane && type_of(b, s->lane) != TYPE_I64) return false;
    return is_vector(s->type) && class_of(b->function, s->type) && type_of(b, s->address) == TYPE_I64;
}

/* Returns the first member, which the others follow. */
static Value load_structure(Builder *b, Type member, unsigned count, Value address) {
    PassingVector results = {0};
    for (unsigned i = 0; i < count; i++) add_passing(b->function->arena, &results, member, 0);
    Inst load = {.op = A64_OP_LOAD_STRUCTURE, .attribute = (uint8_t)count, .flags = INST_VOLATILE};
    return append_with_results(b->function, load, &address, 1, &results);
}

Value a64_lower_members(Builder *b, const Inst *inst) {
    Type member = vector_of(element_of(inst->type), type_lanes(inst->type) / MOST_MEMBERS);
    Value first = load_structure(b, member, inst->attribute, list_of(b->function, inst)[0]);
    Value members[MOST_MEMBERS];
    for (unsigned i = 0; i < MOST_MEMBERS; i++) members[i] = i < inst->attribute ? first + i : build_undef(b, member);
    return a64_concatenate(b, members, MOST_MEMBERS);
}

/* A rule gives only one value, so this operation is selected by hand. */
bool a64_select_structure(Selector *s, Value value) {
    enum { ROWS_PER_TYPE = A64_LD2_I16W64 - A64_LD2_I8W64 };
    static_assert(A64_LD4_I64W128 == A64_LD2_I8W128 + 3 * ROWS_PER_TYPE + 2, "as vector.isa has them");
    const Inst *load = &s->insts[value];
    if (load->op != A64_OP_LOAD_STRUCTURE) return false;
    Type member = s->insts[value + 1].type;
    unsigned first_row = total_bits(member) == REGISTER_BITS ? A64_LD2_I8W128 : A64_LD2_I8W64;
    unsigned count = load->attribute;
    Reg registers[MOST_MEMBERS + 1];
    for (unsigned i = 0; i < count; i++) registers[i] = use(s, value + 1 + i);
    registers[count] = use(s, list_of(s->function, load)[0]);
    MInst *inst = emit(s, first_row + floor_log2(lane_bytes(member)) * ROWS_PER_TYPE + count - 2);
    memcpy(inst->reg, registers, (count + 1) * sizeof *registers);
    return true;
}

static void load_interleaved(Builder *b, const Structure *s) {
    Value first = load_structure(b, s->type, s->count, s->address);
    for (unsigned i = 0; i < s->count; i++)
        build_store(b, first + i, s->results, (uint64_t)i * store_size(s->type), TEMPORARY_ACCESS);
}

void a64_store_members(Builder *b, const Value *members, unsigned count, Value address) {
    Value operands[MOST_MEMBERS + 1];
    for (unsigned i = 0; i < count; i++) operands[i] = build_bitcast(b, as_int(type_of(b, members[i])), members[i]);
    operands[count] = address;
    Inst store = {.op = (uint16_t)(A64_OP_STORE_STRUCTURE2 + count - 2), .flags = INST_VOLATILE};
    build_list(b, store, operands, count + 1);
}

/* What memory holds of one member. */
static Type type_in_memory(const Structure *s) {
    return s->form == ONE_LANE || s->form == REPLICATED ? element_of(s->type) : s->type;
}

static void load_member(Builder *b, const Structure *s, unsigned index) {
    Type part = type_in_memory(s);
    Value old = s->lane ? build_bitcast(b, s->type, s->vectors[index]) : 0;
    Value loaded = build_load(b, part, s->address, (uint64_t)index * store_size(part), aligned_to(1));
    Value vector = s->lane ? build_op(b, OP_INSERT, s->type, old, loaded, s->lane) : build_splat(b, s->type, loaded);
    build_store(b, vector, s->results, (uint64_t)index * store_size(s->type), TEMPORARY_ACCESS);
}

static void store_member(Builder *b, const Structure *s, unsigned index) {
    Type part = type_in_memory(s);
    Value stored = build_bitcast(b, s->type, s->vectors[index]);
    if (s->lane) stored = build_op(b, OP_EXTRACT, part, stored, s->lane, 0);
    build_store(b, stored, s->address, (uint64_t)index * store_size(part), aligned_to(1));
}

/* Only interleaving needs an instruction of its own. The other forms are plain accesses, member by member. */
bool a64_lower_structure(Builder *b, const Inst *inst) {
    Structure s = {0};
    if (!read_name(text_of(operation_name(target_of(b->function), inst->op)), &s)) return false;
    if (!read_operands(b, inst, &s)) return false;
    bool interleaves = s.form == INTERLEAVED && type_lanes(s.type) > 1;
    if (interleaves && s.stores) {
        a64_store_members(b, s.vectors, s.count, s.address);
    } else if (interleaves) {
        load_interleaved(b, &s);
    } else if (s.stores) {
        for (unsigned i = 0; i < s.count; i++) store_member(b, &s, i);
    } else {
        for (unsigned i = 0; i < s.count; i++) load_member(b, &s, i);
    }
    return true;
}

/* Gives the operation these operands, and says whether a rule then takes it. */
static bool try_operands(Builder *b, Inst *inst, const Value *operands) {
    inst->first = add_list(b->function, operands, inst->count);
    return a64_is_legal(b->function, inst);
}

/* Does an intrinsic on scalars as its form on vectors, and takes the first lane. Every lane gets the operand, so that
 * none sets a flag that the first would not. */
bool a64_lower_in_lanes(Builder *b, const Inst *inst, Value *result) {
    if (!inst->type || !inst->count || inst->count > MOST_OPERANDS || type_lanes(inst->type) > 1) return false;
    const Value *given = list_of(b->function, inst);
    uint32_t last = inst->count - 1;
    unsigned lanes = 128 / MAX(type_bits(inst->type), type_bits(type_of(b, given[0])));
    if (lanes < 2) return false;
    Value operands[MOST_OPERANDS];
    for (uint32_t i = 0; i < inst->count; i++) {
        Type type = type_of(b, given[i]);
        if (type_lanes(type) > 1) return false;
        operands[i] = build_splat(b, vector_of(element_of(type), lanes), build_bitcast(b, element_of(type), given[i]));
    }
    Inst wide = *inst;
    wide.type = vector_of(element_of(inst->type), lanes);
    bool is_legal = try_operands(b, &wide, operands);
    if (!is_legal && def_of(b, given[last])->op == OP_CONST) { /* it may be an immediate, which stays a scalar */
        operands[last] = given[last];
        is_legal = try_operands(b, &wide, operands);
    }
    if (is_legal) *result = build_bitcast(b, inst->type, build_extract(b, build(b, wide), 0));
    return is_legal;
}
