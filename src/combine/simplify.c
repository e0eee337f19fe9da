/* Applies the rules of combine.rules, and numbers values: an instruction is replaced where one that dominates it
 * computes the same.
 *
 *     a = add p, 8;  b = add a, 4;  c = add p, 12    =>    b = add p, 12, which stands for c too
 *
 * It is one walk in layout order, so operands are simplified before their users. What a rule builds is visited at once,
 * to a limited depth. A rule's result counts only if all of it is legal. The walk also looks through copies and
 * freezes, and forwards the stores to slots that the legalizer makes to the loads after them. A replaced value is
 * unlinked here, and the sweep that follows rewrites its remaining uses and drops what became unused. */
#include "combine/graph.h"

enum { MOST_REWRITES = 8, REMEMBERED_STORES = 8, OFFSET_BITS = 20 };

typedef struct Simplifier {
    Graph *g;
    Value *table; /* open addressing, by an instruction's contents */
    uint32_t mask, filled;
    uint32_t *move_counts;           /* of each phi */
    Value *assigned;                 /* the last value assigned to each phi */
    bool may_be_skipped;             /* a call before this in the block may unwind */
    Value stores[REMEMBERED_STORES]; /* to slots, since the last other effect */
    unsigned store_count;
    Map listed; /* as `table`, for the target's own operations, whose operands are in a list */
} Simplifier;

/* The entry that holds an equal instruction, or else the empty one where this belongs. */
static Value *table_place(const Simplifier *s, const Inst *inst) {
    uint32_t at = hash_computation(inst) & s->mask;
    while (s->table[at] && !computes_same(inst_at(s->g, s->table[at]), inst)) at = (at + 1) & s->mask;
    return &s->table[at];
}

/* Returns an equal value that is available here, or else this one, which it remembers unless the unwinder may skip it.
 * An eighth of the table stays empty, so that every search ends. */
static Value reuse(Simplifier *s, Value value) {
    Graph *g = s->g;
    Value *known = table_place(s, inst_at(g, value));
    if (*known && (is_floating(g, value) || dominates(&g->cfg, node_of(g, *known)->home, node_of(g, value)->home))) {
        keep_common_flags(inst_at(g, *known), inst_at(g, value));
        return *known;
    }
    if (s->may_be_skipped && !is_floating(g, value)) return value;
    if (!*known) s->filled++;
    if (*known || s->filled <= s->mask - s->mask / 8) *known = value;
    return value;
}

/* Equal constants need not be one value, so they are told by their contents. */
static void put_operand(const Graph *g, Buffer *key, Value operand) {
    const Inst *def = inst_at(g, operand);
    bool is_constant = def->op == OP_CONST || def->op == OP_DATA;
    put_little(key, is_constant ? 0 : operand, sizeof operand);
    if (!is_constant) return;
    put_bytes(key, def, offsetof(Inst, arg));
    if (def->op == OP_DATA)
        put_bytes(key, def->bytes, (size_t)lane_bytes(def->type) * type_lanes(def->type));
    else
        put_little(key, (uint64_t)def->imm, sizeof def->imm);
}

static Value reuse_listed(Simplifier *s, Value value) {
    Graph *g = s->g;
    Inst *inst = inst_at(g, value);
    Buffer key = {.arena = g->function->stage_arena};
    put_bytes(&key, inst, offsetof(Inst, arg));
    Operands operands = operands_of(g->function, inst);
    for (uint32_t i = 0; i < operands.count; i++) put_operand(g, &key, operands.items[i]);
    Value *known = map_slot(g->function->stage_arena, &s->listed, buffer_text(&key));
    if (*known && dominates(&g->cfg, node_of(g, *known)->home, node_of(g, value)->home)) return *known;
    if (!s->may_be_skipped) *known = value;
    return value;
}

static void replace(Graph *g, Value old, Value value) {
    Node *from = node_of(g, old), *to = node_of(g, value);
    from->replacement = value;
    to->uses += from->uses;
    to->feeds_phi |= from->feeds_phi;
    if (from->is_linked) unlink_node(g, old);
}

/* Applies replacements, and puts a constant second where the operands commute. An undefined operand becomes zero, so
 * that every repetition of the instruction gives the same. */
static void settle_operands(Simplifier *s, Value value) {
    Graph *g = s->g;
    Inst *inst = inst_at(g, value);
    Operands operands = operands_of(g->function, inst);
    for (uint32_t i = 0; i < operands.count; i++) {
        Value operand = resolve(g, operands.items[i]);
        Inst *source = inst_at(g, operand);
        if (source->op == OP_UNDEF && is_scalar_int(source->type) && is_pure(inst))
            *source = (Inst){.op = OP_CONST, .type = source->type};
        operands.items[i] = op_is(source->op, FLOATING) && is_pure(inst) ? reuse(s, operand) : operand;
    }
    if (op_is(inst->op, COMMUTATIVE) && is_integer(g, inst->arg[0])) {
        Value constant = inst->arg[0];
        inst->arg[0] = inst->arg[1];
        inst->arg[1] = constant;
    }
}

static void visit(Simplifier *s, Value value, unsigned rewrites);

/* A slot or a symbol takes a small offset into itself. */
static Value fold_address(Graph *g, const Inst *inst) {
    if (inst->op != OP_ADD || !is_integer(g, inst->arg[1])) return 0;
    const Inst *base = inst_at(g, inst->arg[0]);
    bool is_named = base->op == OP_FRAME || (base->op == OP_SYMBOL && base->attribute == ACCESS_DIRECT);
    int64_t offset = inst_at(g, inst->arg[1])->imm;
    if (!is_named || !fits_signed(base->imm, OFFSET_BITS) || !fits_signed(offset, OFFSET_BITS)) return 0;
    return build_offset(&g->builder, inst->arg[0], offset);
}

/* Returns a simpler value, or 0. What a rule builds is visited in turn. Where it proves illegal, it is left unused. */
static Value rewrite(Simplifier *s, Value value, unsigned rewrites) {
    Graph *g = s->g;
    Value before = node_of(g, value)->previous, first_new = g->nodes.count;
    Inst inst = *inst_at(g, value);
    Builder *b = building_before(g, value);
    Value result = fold_address(g, &inst);
    bool sets_clear_bits = inst.op == OP_OR && inst.flags & INST_EXACT && is_integer(g, inst.arg[1]);
    if (!result && sets_clear_bits) result = build_binary(b, OP_ADD, inst.arg[0], inst.arg[1]);
    bool is_rewritten = result || combine_lower_by_rule(b, &inst, &result);
    if (!is_rewritten || g->built_illegal) return 0;
    if (result >= first_new) {
        node_of(g, result)->uses = 0;
        node_of(g, result)->feeds_phi = node_of(g, value)->feeds_phi;
    }
    Value first_built = before ? node_of(g, before)->next : block_of(g->function, node_of(g, value)->home)->first;
    for (Value at = first_built, next; at != value; at = next) {
        next = node_of(g, at)->next;
        visit(s, at, rewrites + 1);
    }
    return resolve(g, result);
}

/* Remembers a store to a slot. For a load of just what such a store wrote, returns the stored value; otherwise 0. */
static Value forward_store(Simplifier *s, Value value) {
    Graph *g = s->g;
    const Inst *inst = inst_at(g, value);
    const Inst *address = address_position(inst) < 0 ? NULL : inst_at(g, inst->arg[address_position(inst)]);
    bool is_in_slot = address && address->op == OP_FRAME && !(inst->flags & INST_VOLATILE);
    if (has_effect(inst) && (!is_in_slot || s->store_count == REMEMBERED_STORES)) s->store_count = 0;
    if (is_in_slot && inst->op == OP_STORE) s->stores[s->store_count++] = value;
    if (!is_in_slot || inst->op != OP_LOAD) return 0;
    for (unsigned i = s->store_count; i--;) {
        const Inst *store = inst_at(g, s->stores[i]), *place = inst_at(g, store->arg[1]);
        bool overlaps = same_ref(place->ref, address->ref) && place->imm < address->imm + store_size(inst->type) &&
                        address->imm < place->imm + store_size(store->type);
        if (!overlaps) continue;
        if (place->imm != address->imm || store_size(store->type) != store_size(inst->type) ||
            inst_at(g, store->arg[0])->op == OP_UNDEF)
            return 0;
        Value result = build_bitcast(building_before(g, value), inst->type, store->arg[0]);
        return g->built_illegal ? 0 : result;
    }
    return 0;
}

/* A phi with one source is that source. */
static Value see_through_copy(const Simplifier *s, const Inst *copy) {
    if (copy->flags & INST_VOLATILE) return 0;
    if (inst_at(s->g, copy->arg[0])->op != OP_PHI) return copy->arg[0];
    if (s->move_counts[copy->arg[0]] != 1) return 0;
    Value source = resolve(s->g, s->assigned[copy->arg[0]]);
    return is_floating(s->g, source) ? 0 : source;
}

static void visit(Simplifier *s, Value value, unsigned rewrites) {
    Graph *g = s->g;
    settle_operands(s, value);
    const Inst *inst = inst_at(g, value);
    Value result = 0;
    if (is_pure(inst)) {
        if (rewrites < MOST_REWRITES) result = rewrite(s, value, rewrites);
        if (!result) result = reuse(s, value);
    } else if (is_target_arithmetic(inst)) {
        result = reuse_listed(s, value);
    } else if (inst->op == OP_COPY) {
        result = see_through_copy(s, inst);
    } else if (inst->op == OP_FREEZE) {
        result = make_firm(g, inst->arg[0]);
    } else {
        result = forward_store(s, value);
        s->may_be_skipped |= (inst->op == OP_CALL || inst->op == OP_ASM) && inst->signature->landing_pad;
    }
    if (result && result != value) replace(g, value, result);
}

void simplify_graph(Graph *g) {
    Function *function = g->function;
    uint32_t size = (uint32_t)round_up_to_power_of_two(g->nodes.count + 8);
    Simplifier s = {.g = g,
                    .table = NEW_ARRAY(function->stage_arena, Value, size),
                    .mask = size - 1,
                    .move_counts = NEW_ARRAY(function->stage_arena, uint32_t, g->nodes.count),
                    .assigned = NEW_UNSET(function->stage_arena, Value, g->nodes.count)};
    FOR_EACH(id, function->layout) {
        FOR_MOVES(move, g, *id) {
            s.move_counts[move_at(g, move)->phi]++;
            s.assigned[move_at(g, move)->phi] = move_at(g, move)->value;
        }
    }
    FOR_EACH(id, function->layout) {
        s.may_be_skipped = false;
        FOR_NODES(value, g, *id) visit(&s, value, 0);
    }
}
