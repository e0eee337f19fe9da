/* The NEON intrinsics that no single rule can take: loads and stores of several vectors, and those on scalars. */
#include "legalize/rules.h"
#include "target/aarch64/aarch64.h"

enum { MOST_OPERANDS = 7 };

/* ldN, ld1xN, ldNlane and ldNr, and the stores of the same names. */
typedef struct Structure {
    bool stores;
    enum { INTERLEAVED, CONSECUTIVE, ONE_LANE, REPLICATED } form;
    unsigned count;
    Type type;
    const Value *vectors;
    Value lane, address, results;
} Structure;

static bool read_name(Text name, Structure *s) {
    s->stores = text_strip(&name, "llvm.aarch64.neon.st");
    if (!s->stores && !text_strip(&name, "llvm.aarch64.neon.ld")) return false;
    bool is_consecutive = text_strip(&name, "1x");
    s->count = (unsigned)(name.data[0] - '0');
    s->form = is_consecutive ? CONSECUTIVE : name.size == 1 ? INTERLEAVED : name.size == 2 ? REPLICATED : ONE_LANE;
    return true;
}

static bool read_operands(Builder *b, const Inst *inst, Structure *s) {
    uint32_t vectors = s->stores || s->form == ONE_LANE ? s->count : 0, has_lane = s->form == ONE_LANE;
    if (inst->count != vectors + has_lane + 1 + !s->stores) return false;
    const Value *operands = s->vectors = list_of(b->function, inst);
    s->lane = has_lane ? operands[vectors] : 0;
    s->address = operands[vectors + has_lane];
    s->results = operands[inst->count - 1];
    if (!s->stores && def_of(b, s->results)->op != OP_FRAME) return false;
    if (vectors) {
        s->type = as_int(type_of(b, operands[0]));
    } else {
        uint64_t bits = 8 * b->function->slots.items[def_of(b, s->results)->ref.index].size / MAX(s->count, 1);
        s->type = vector_of(int_type(1U << inst->attribute), (unsigned)MAX(MIN(bits, 256) >> inst->attribute, 1));
    }
    for (uint32_t i = 0; i < vectors; i++)
        if (as_int(type_of(b, operands[i])) != s->type) return false;
    return is_vector(s->type) && class_of(b->function, s->type) && type_of(b, s->address) == TYPE_I64 &&
           (!has_lane || type_of(b, s->lane) == TYPE_I64);
}

static void access_interleaved(Builder *b, const Structure *s) {
    Value operands[MOST_OPERANDS] = {build_undef(b, s->type), s->address, s->results};
    for (unsigned i = 0; s->stores && i <= s->count; i++)
        operands[i] = i < s->count ? build_bitcast(b, s->type, s->vectors[i]) : s->address;
    unsigned op = (s->stores ? A64_OP_STORE_STRUCTURE2 : A64_OP_LOAD_STRUCTURE2) + s->count - 2;
    build_list(b, (Inst){.op = (uint16_t)op, .flags = INST_VOLATILE}, operands, s->stores ? s->count + 1 : 3);
}

static void access_member(Builder *b, const Structure *s, unsigned index) {
    Type part = s->form >= ONE_LANE ? element_of(s->type) : s->type;
    uint64_t offset = (uint64_t)index * store_size(part);
    Value vector = s->stores || s->lane ? build_bitcast(b, s->type, s->vectors[index]) : 0;
    if (s->stores) {
        build_store(b, s->lane ? build_op(b, OP_EXTRACT, part, vector, s->lane, 0) : vector, s->address, offset,
                    aligned_to(1));
        return;
    }
    Value loaded = build_load(b, part, s->address, offset, aligned_to(1));
    vector = s->lane ? build_op(b, OP_INSERT, s->type, vector, loaded, s->lane) : build_splat(b, s->type, loaded);
    build_store(b, vector, s->results, (uint64_t)index * store_size(s->type), TEMPORARY_ACCESS);
}

bool a64_lower_structure(Builder *b, const Inst *inst) {
    Structure s = {0};
    if (!read_name(text_of(operation_name(target_of(b->function), inst->op)), &s) || !read_operands(b, inst, &s))
        return false;
    if (s.form == INTERLEAVED && type_lanes(s.type) > 1)
        access_interleaved(b, &s);
    else
        for (unsigned i = 0; i < s.count; i++) access_member(b, &s, i);
    return true;
}

/* Every lane gets the operand, so that none sets a flag that the first would not. A last operand that is a constant may
 * be an immediate, and is then left as it is. */
bool a64_lower_in_lanes(Builder *b, const Inst *inst, Value *result) {
    if (!inst->type || !inst->count || inst->count > MOST_OPERANDS || type_lanes(inst->type) > 1) return false;
    const Value *given = list_of(b->function, inst);
    unsigned lanes = 128 / MAX(type_bits(inst->type), type_bits(type_of(b, given[0])));
    Value operands[MOST_OPERANDS];
    for (uint32_t i = 0; i < inst->count; i++) {
        Type type = type_of(b, given[i]);
        if (lanes < 2 || type_lanes(type) > 1) return false;
        operands[i] = build_splat(b, vector_of(element_of(type), lanes), build_bitcast(b, element_of(type), given[i]));
    }
    Inst wide = *inst;
    wide.type = vector_of(element_of(inst->type), lanes);
    for (int keeps_last = 0; keeps_last <= (def_of(b, given[inst->count - 1])->op == OP_CONST); keeps_last++) {
        if (keeps_last) operands[inst->count - 1] = given[inst->count - 1];
        wide.first = add_list(b->function, operands, inst->count);
        if (a64_is_legal(b->function, &wide))
            return (*result = build_bitcast(b, inst->type, build_extract(b, build(b, wide), 0)));
    }
    return false;
}
