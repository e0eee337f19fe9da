/* What rules emit with: instructions, registers for their operands, and operands in memory. Those are a folded load, a
 * constant in the function's pool, or the "home" slot of a value whose class has no registers. */
#include "select/selector.h"

#include <assert.h>

enum { SCRATCH_SIZE = 32, SLOT_ALIGNMENT = 8, LEAST_ROOM = 16 };

static NEVER_INLINE Reg use_floating(Selector *s, Value value, unsigned class) {
    Reg reg = new_reg(s, class);
    PUSH(s->code->arena, s->pending, (PendingValue){value, reg});
    return reg;
}

inline Reg use(Selector *s, Value value) {
    uint8_t *class = &s->code->classes.items[value];
    if (*class) return value;
    const Inst *inst = &s->insts[value];
    unsigned wanted = s->target->registers->class_of(inst->type, s->function->features);
    if (op_is(inst->op, FLOATING)) return use_floating(s, value, wanted);
    *class = (uint8_t)wanted;
    return value;
}

static NEVER_INLINE void make_room(Selector *s) {
    size_t count = (size_t)(s->end - s->top);
    size_t capacity = 2 * count + LEAST_ROOM;
    s->bottom = NEW_UNSET(s->code->arena, MInst, capacity);
    s->end = s->bottom + capacity;
    s->top = memcpy(s->end - count, s->top, count * sizeof(MInst));
}

inline MInst *emit(Selector *s, unsigned op) {
    if (UNLIKELY(s->top == s->bottom)) make_room(s);
    const InstrInfo *infos = s->code->infos;
    /* An instruction may have a better form, for a CPU with more features. */
    unsigned upgrade = infos[op].upgrade;
    if (UNLIKELY(upgrade) && has_features(s->function, infos[upgrade].needs)) op = upgrade;
    MInst *inst = --s->top;
    clear_inst(inst, op);
    return inst;
}

void emit_copy(Selector *s, Reg to, Value from) {
    MInst *copy = emit(s, M_COPY);
    copy->reg[0] = to;
    copy->reg[1] = use(s, from);
}

static bool is_foldable_load(const Selector *s, Value value) {
    return peek(s, value) == OP_LOAD && !is_asked_for(s, value);
}

/* An instruction's "twin" is the next in the target's table, and reads that source from memory. */
void use_or_fold(Selector *s, MInst *inst, unsigned position, Value value) {
    const Inst *def = &s->insts[value];
    bool is_pooled = def->op == OP_DATA || (def->op == OP_CONST && def->imm && !is_scalar_int(def->type));
    if (is_pooled || is_foldable_load(s, value)) {
        const OperandKind *memory = &s->target->isa->kinds[s->code->infos[inst->op + 1].operands[position].kind];
        /* The twin may read less than the load did, for the low bytes come first, but never more. */
        if (memory->bits <= total_bits(def->type) &&
            (is_pooled || memory->alignment <= (uint64_t)1 << def->attribute)) {
            inst->op++;
            if (is_pooled)
                set_pool(s, inst, value);
            else
                s->target->selection->select_address(s, inst, def->arg[0], memory->bits / 8);
            return;
        }
    }
    inst->reg[position] = use(s, value);
}

static inline void fill_source(Selector *s, MInst *inst, unsigned position, Value value, bool folds) {
    if (folds)
        use_or_fold(s, inst, position, value);
    else
        inst->reg[position] = use(s, value);
}

MInst *emit_unary(Selector *s, unsigned op, Value x, unsigned folded) {
    MInst *inst = emit(s, op);
    inst->reg[0] = s->result;
    fill_source(s, inst, 1, x, folded == 1);
    return inst;
}

MInst *emit_binary(Selector *s, unsigned op, Value x, Value y, unsigned folded) {
    bool swaps = folded == FOLDS_EITHER && !is_foldable_load(s, y) && is_foldable_load(s, x);
    MInst *inst = emit(s, op);
    inst->reg[0] = s->result;
    fill_source(s, inst, 1, swaps ? y : x, folded == 1);
    fill_source(s, inst, 2, swaps ? x : y, folded == 2 || folded == FOLDS_EITHER);
    return inst;
}

MInst *emit_ternary(Selector *s, unsigned op, Value x, Value y, Value z, unsigned folded) {
    MInst *inst = emit_binary(s, op, x, y, folded);
    fill_source(s, inst, 3, z, folded == 3);
    return inst;
}

static Ref own_label(Selector *s, uint32_t label) { return label_ref(s->function->id, label); }

void set_pool(Selector *s, MInst *inst, Value constant) {
    MachineFunction *code = s->code;
    const Inst *def = &s->insts[constant];
    assert(def->op == OP_CONST || def->op == OP_DATA);
    size_t lane_size = lane_bytes(def->type);
    size_t size = lane_size * type_lanes(def->type);
    uint8_t *bytes = arena_allocate(code->arena, size);
    for (unsigned lane = 0; lane < type_lanes(def->type); lane++)
        for (size_t at = 0; at < lane_size; at += 8)
            store_little(bytes + lane * lane_size + at, constant_word(def, lane, (unsigned)at / 8), MIN(lane_size, 8));
    uint32_t *label = map_slot(code->arena, &s->pool_labels, (Text){(const char *)bytes, size});
    if (!*label) {
        *label = code->label_count++;
        PUSH(code->arena, code->pool, (PoolEntry){*label, (uint32_t)size, bytes});
    }
    inst->ref = own_label(s, *label);
}

void set_table(Selector *s, MInst *inst) {
    MachineFunction *code = s->code;
    if (!code->tables.count || LAST(code->tables).block != s->block)
        PUSH(code->arena, code->tables, (JumpTable){code->label_count++, s->block});
    inst->ref = own_label(s, LAST(code->tables).label);
}

void set_scratch(Selector *s, MInst *inst) {
    if (!s->scratch) s->scratch = add_slot(s->function, SCRATCH_SIZE, SLOT_ALIGNMENT, SLOT_PLAIN);
    inst->ref = slot_ref(s->scratch);
}

void set_home_of_result(Selector *s, MInst *inst, Reg result) {
    EXTEND_TO(s->code->arena, s->homes, result);
    SlotId *home = &s->homes.items[result];
    if (!*home)
        *home = add_slot(s->function, s->target->registers->classes[s->code->classes.items[result]].spill_size,
                         SLOT_ALIGNMENT, SLOT_PLAIN);
    inst->ref = slot_ref(*home);
}

void set_home(Selector *s, MInst *inst, Value value) {
    if (s->insts[value].op == OP_UNDEF)
        set_scratch(s, inst);
    else if (op_is(s->insts[value].op, FLOATING))
        set_pool(s, inst, value);
    else
        set_home_of_result(s, inst, use(s, value));
}
