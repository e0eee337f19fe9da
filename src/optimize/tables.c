/* Turns a switch whose cases only choose constants into loads from tables:
 *
 *     switch x: 1 => [y := 10], 2 => [y := 30], ...      i = x - 1;  branch i <u 5, look, default
 *                                                   =>   look: [y := load table + i]
 *
 * The cases must be dense. A gap between them takes the default's constant, so there the default must have one. */
#include "optimize/optimizer.h"

enum { FEWEST_CASES = 4, LONGEST_TABLE = 4096, LEAST_PERCENT_FILLED = 40, MOST_TABLES = 3 };

typedef struct Lookup {
    Optimizer *o;
    BlockId head, join;
    const Value *labels; /* as the switch lists them, from 1 */
    const BlockId *successors;
    uint32_t count; /* of successors */
    int64_t lowest;
    uint64_t length;
} Lookup;

static BlockId join_after(const Graph *g, BlockId id) {
    bool is_empty = inst_at(g, block_of(g->function, id)->first)->op == OP_JUMP && successor_count(g, id) == 1;
    return is_empty ? successors_at(g, id)[0] : id;
}

/* The constant that a successor of the switch gives to the phi, or null. Addresses must be whole globals. */
static const Inst *constant_for(const Lookup *l, BlockId successor, Value phi) {
    const Graph *g = l->o->g;
    if (successor != l->join && join_after(g, successor) != l->join) return NULL;
    const Inst *given = inst_at(g, assigned_by(g, successor == l->join ? l->head : successor, phi));
    const Global *global = named_global(g->function, given);
    return given->op == OP_CONST || (global && !given->imm && !global->tls_model) ? given : NULL;
}

static bool has_dead_default(const Lookup *l) {
    return inst_at(l->o->g, block_of(l->o->function, l->successors[0])->first)->op == OP_UNREACHABLE &&
           !l->o->function->module->traps_unreachable;
}

static bool can_look_up(const Lookup *l, Value phi) {
    if (!is_small_int(type_at(l->o->g, phi))) return false;
    for (uint32_t i = 1; i < l->count; i++)
        if (!constant_for(l, l->successors[i], phi)) return false;
    return l->length == l->count - 1 || has_dead_default(l) || constant_for(l, l->successors[0], phi);
}

/* Adds a private constant array of those entries, and returns its address. */
static Value add_table(const Lookup *l, const Inst **entries, Type type) {
    const Module *module = l->o->program->module;
    Arena *arena = l->o->lasting;
    SourceType *element = simple_type(arena, type);
    bool has_addresses = false;
    for (uint64_t i = 0; i < l->length; i++) has_addresses |= entries[i]->op == OP_SYMBOL;
    if (has_addresses) element = module->pointer;
    lay_out_type(arena, &module->layout, element);
    Constant *table = NEW(arena, Constant);
    *table = (Constant){.kind = CONSTANT_LIST,
                        .count = (uint32_t)l->length,
                        .type = array_type(arena, element, l->length),
                        .operands = NEW_UNSET(arena, const Constant *, l->length)};
    lay_out_type(arena, &module->layout, table->type);
    for (uint64_t i = 0; i < l->length; i++) {
        Constant number = {.kind = CONSTANT_SMALL, .type = element, .small = entries[i]->imm};
        const Global *global = named_global(l->o->function, entries[i]);
        table->operands[i] = global ? global->address : arena_copy(arena, &number, sizeof number);
    }
    assert(l->o->spares_left);
    l->o->spares_left--;
    Global *global = module_global(module, l->o->next_spare++);
    *global = (Global){.kind = GLOBAL_VARIABLE,
                       .linkage = LINKAGE_PRIVATE,
                       .is_defined = true,
                       .is_constant = true,
                       .has_unnamed_address = true,
                       .alignment = element->size,
                       .type = table->type,
                       .address = global->address,
                       .value = table,
                       .attributes = &no_attributes};
    return add_floating(l->o->g,
                        (Inst){.op = OP_SYMBOL, .type = l->o->function->address_type, .ref = global->address->ref});
}

/* The narrowest type whose extension gives every entry. */
static Type entry_type(const Lookup *l, const Inst **entries, Type type) {
    unsigned bits = 8;
    for (uint64_t i = 0; i < l->length; i++) {
        if (entries[i]->op == OP_SYMBOL) return type;
        while (!fits_signed(entries[i]->imm, bits)) bits *= 2;
    }
    return int_type(bits);
}

static Value build_lookup(const Lookup *l, BlockId block, Value index, Value phi) {
    Graph *g = l->o->g;
    Type type = type_at(g, phi);
    const Inst **entries = NEW_UNSET(l->o->arena, const Inst *, l->length);
    const Inst *filler = constant_for(l, l->successors[0], phi);
    for (uint64_t i = 0; i < l->length; i++) entries[i] = filler ? filler : constant_for(l, l->successors[1], phi);
    for (uint32_t i = 1; i < l->count; i++)
        entries[inst_at(g, l->labels[i])->imm - l->lowest] = constant_for(l, l->successors[i], phi);
    Type stored = entry_type(l, entries, type);
    Value table = add_table(l, entries, stored);
    Builder *b = building_before(g, terminator_of(g, block));
    Value offset = build_with_int(b, OP_SHL, build_resize(b, OP_ZEXT, g->function->address_type, index),
                                  floor_log2(store_size(stored)));
    Value entry = build_load(b, stored, build_binary(b, OP_ADD, table, offset), 0, aligned_to(store_size(stored)));
    return build_resize(b, OP_SEXT, type, entry);
}

static void replace_switch(const Lookup *l, const Value *phis, unsigned phi_count) {
    Graph *g = l->o->g;
    BlockId look = add_block(g, (Inst){.op = OP_JUMP}, &l->join, 1), otherwise = l->successors[0];
    Builder *b = building_before(g, terminator_of(g, l->head));
    Value index = build_with_int(b, OP_SUB, l->labels[0], l->lowest);
    Value is_within = build_compare_int(b, ICMP_ULE, index, (int64_t)l->length - 1);
    copy_position(g, terminator_of(g, look), terminator_of(g, l->head));
    for (unsigned i = 0; i < phi_count; i++) {
        Value entry = build_lookup(l, look, index, phis[i]);
        add_phi_move(g->function, look, phis[i], entry);
    }
    set_terminator(g, l->head, (Inst){.op = OP_BRANCH, .arg = {is_within}}, (BlockId[]){look, otherwise}, 2);
    keep_only_moves_for(g, l->head, otherwise);
    l->o->is_flow_known = false;
}

static bool form_table(Optimizer *o, BlockId head) {
    Graph *g = o->g;
    const Inst *last = inst_at(g, terminator_of(g, head));
    if (last->op != OP_SWITCH || last->count <= FEWEST_CASES) return false;
    Lookup l = {o,
                head,
                .labels = list_of(o->function, last),
                .successors = successors_at(g, head),
                .count = last->count,
                .lowest = INT64_MAX};
    if (!is_small_int(type_at(g, l.labels[0]))) return false;
    int64_t highest = INT64_MIN;
    for (uint32_t i = 1; i < l.count; i++) {
        l.lowest = MIN(l.lowest, inst_at(g, l.labels[i])->imm);
        highest = MAX(highest, inst_at(g, l.labels[i])->imm);
    }
    l.length = (uint64_t)highest - (uint64_t)l.lowest + 1;
    if (l.length - 1 >= LONGEST_TABLE || 100 * (uint64_t)(l.count - 1) < LEAST_PERCENT_FILLED * l.length) return false;
    l.join = join_after(g, l.successors[1]);
    Value phis[MOST_TABLES];
    unsigned phi_count = 0;
    FOR_NODES(value, g, l.join) {
        if (!reads_phi(g, inst_at(g, value))) break;
        if (phi_count == MIN(MOST_TABLES, o->spares_left) || !can_look_up(&l, inst_at(g, value)->arg[0])) return false;
        phis[phi_count++] = inst_at(g, value)->arg[0];
    }
    if (!phi_count) return false;
    replace_switch(&l, phis, phi_count);
    return true;
}

uint32_t count_possible_tables(const Optimizer *o) {
    uint32_t count = 0;
    if (o->function->global->options->no_jump_tables) return 0;
    FOR_EACH(id, o->function->layout) {
        const Inst *last = inst_at(o->g, terminator_of(o->g, *id));
        if (last->op == OP_SWITCH && last->count > FEWEST_CASES) count += MOST_TABLES;
    }
    return count;
}

bool form_tables(Optimizer *o) {
    bool has_changed = false;
    if (!o->spares_left) return false;
    for (uint32_t place = 0, count = o->function->layout.count; place < count; place++)
        has_changed |= form_table(o, o->function->layout.items[place]);
    return has_changed;
}
