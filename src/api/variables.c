/* Turns variables into SSA values, after Braun and others, "Simple and Efficient Construction of Static Single
 * Assignment Form" (2013).
 *
 * While a function is built, a table holds the last value of each variable in each block. A read in a block that has
 * not assigned the variable gives a join, which stands for its value as the block starts.
 *
 * When the function is replayed, all edges are known. Each join then takes an input from each predecessor, which may
 * make further joins there. A join whose inputs are all one value, or itself, is replaced by that value. The rest
 * become phis:
 *
 *   entry:  x = 1; y = 2; jump loop           entry:  jump loop
 *   loop:   x = x + y; jump loop              loop:   x0 = phi(1, x1); x1 = x0 + 2; jump loop
 *
 * There is at most one join for each variable and block. */
#include "api/draft.h"

/* A join that is found needless only after so many rounds stays a phi, which does no harm. */
enum { MOST_ROUNDS = 8 };

typedef struct Key {
    uint32_t block, variable;
} Key;

static Text text_of_key(const Key *key) { return (Text){(const char *)key, sizeof *key}; }

static LatheValue *assigned_in(const DraftGlobal *function, Key key) {
    uint32_t found = map_get(&function->assignments, text_of_key(&key));
    return found ? function->assigned.items[found - 1] : NULL;
}

static bool record(DraftGlobal *function, Key key, LatheValue *value) {
    LatheModule *module = function->module;
    if (setjmp(*arm(module->context, module->name))) return keep_failure(module);
    uint32_t known = map_get(&function->assignments, text_of_key(&key));
    if (known) {
        function->assigned.items[known - 1] = value;
    } else {
        PUSH(&module->arena, function->assigned, value);
        Text kept_key = arena_text(&module->arena, text_of_key(&key));
        *map_slot(&module->arena, &function->assignments, kept_key) = function->assigned.count;
    }
    return true;
}

LatheVariable *lathe_variable(LatheValue *function, LatheType *type) {
    DraftGlobal *owner = function_of(function);
    if (!owner || !check_type(owner->module, type)) return NULL;
    LatheValue *zero = lathe_zero(type);
    if (!zero) return NULL;
    LatheVariable *variable = draft_zeroed(owner->module, sizeof *variable);
    if (!variable) return NULL;
    *variable = (LatheVariable){.function = owner, .zero = zero, .id = owner->variable_count};
    owner->variable_count++;
    return variable;
}

static bool check_variable(const LatheBlock *block, const LatheVariable *variable) {
    if (!is_draft(module_of_block(block))) return false;
    LatheModule *module = block->function->module;
    if (!variable) return misuse(module, "a variable is null");
    if (variable->function != block->function) return misuse(module, "a variable belongs to another function");
    return true;
}

/* All aggregates have one Type, so a wrong one is caught only in the replay, where it is used. */
bool lathe_assign(LatheBlock *block, LatheVariable *variable, LatheValue *value) {
    if (!check_variable(block, variable) || !check_value(block->function->module, block->function, value)) return false;
    if (value->type->type != variable->zero->type->type)
        return misuse(block->function->module, "a variable is assigned a value of another type");
    if (variable->name && value->kind > VALUE_JOIN && !value->name) value->name = variable->name;
    /* What an invoke gives can be stored only in the block that follows. */
    LatheBlock *home = block->continuation ? block->continuation : block;
    bool is_shown = variable->shadow && (value->kind < VALUE_INVOKE || value != block->instructions.last);
    if (is_shown && !insert_store(home, value, variable->shadow)) return false;
    return record(block->function, (Key){block->id, variable->id}, value);
}

LatheValue *lathe_read(LatheBlock *block, LatheVariable *variable) {
    if (!check_variable(block, variable)) return NULL;
    DraftGlobal *function = block->function;
    Key key = {block->id, variable->id};
    LatheValue *value = assigned_in(function, key);
    if (value) return value;
    value = new_value(function->module, function, VALUE_JOIN, variable->zero->type, NULL, 0);
    if (!value) return NULL;
    bool is_recorded = record(function, key, value);
    if (!is_recorded) return NULL;
    value->variable = variable;
    value->name = variable->name;
    value->block_id = block->id;
    APPEND(function->joins, value);
    return value;
}

typedef struct Joiner {
    Arena *arena;
    const DraftGlobal *function;
    Joins all;
    Map passing; /* by a block that does not mention the variable: its join, plus 1 */
} Joiner;

static void add_join(Joiner *joiner, const LatheValue *value) {
    assert(value->kind == VALUE_JOIN);
    uint32_t block = value->block_id;
    PUSH(joiner->arena, joiner->all.joins,
         (Join){.value = value, .block = block, .next = joiner->all.first_joins[block]});
    joiner->all.first_joins[block] = joiner->all.joins.count;
}

/* What the join's variable holds as the block ends. Where the block does not mention it, that is a new join. */
static const LatheValue *value_at_end(Joiner *joiner, uint32_t block, const LatheValue *join) {
    Key key = {block, join->variable->id};
    const LatheValue *assigned = assigned_in(joiner->function, key);
    if (assigned) return assigned;
    uint32_t *known = map_slot(joiner->arena, &joiner->passing, arena_text(joiner->arena, text_of_key(&key)));
    if (*known) return joiner->all.joins.items[*known - 1].value;
    LatheValue *passed = arena_copy(joiner->arena, join, sizeof *join);
    passed->id = joiner->all.replacements.count;
    passed->block_id = block;
    PUSH(joiner->arena, joiner->all.replacements, NULL);
    add_join(joiner, passed);
    *known = joiner->all.joins.count;
    return passed;
}

const LatheValue *resolve_join(const Joins *joins, const LatheValue *value) {
    const LatheValue *last = value;
    const LatheValue **replacements = joins->replacements.items;
    while (last->kind == VALUE_JOIN && replacements[last->id]) last = replacements[last->id];
    /* Shortens the chain for the next search. */
    while (value != last) {
        const LatheValue *next = replacements[value->id];
        replacements[value->id] = last;
        value = next;
    }
    return last;
}

/* Returns whether the join has just one source, or none, and is replaced by that. */
static bool drop_needless(Joins *all, const Join *join) {
    const LatheValue *only = NULL;
    for (uint32_t i = 0; i < all->predecessors[join->block].count; i++) {
        const LatheValue *input = resolve_join(all, join->inputs[i]);
        if (input == join->value) continue;
        if (only && only != input) return false;
        only = input;
    }
    all->replacements.items[join->value->id] = only ? only : join->value->variable->zero;
    return true;
}

IndexVector *list_predecessors(Arena *arena, const DraftGlobal *function) {
    IndexVector *predecessors = NEW_ARRAY(arena, IndexVector, function->blocks.count);
    FOR_LIST(block, function->blocks) {
        const LatheValue *last = block->instructions.last;
        if (!last) continue;
        for (uint32_t i = 0; i < last->block_count; i++) PUSH(arena, predecessors[last->blocks[i]->id], block->id);
    }
    return predecessors;
}

/* The list of joins grows, and may move, while this goes through it. */
static void find_inputs(Joiner *joiner) {
    for (uint32_t at = 0; at < joiner->all.joins.count; at++) {
        Join join = joiner->all.joins.items[at];
        const IndexVector *from = &joiner->all.predecessors[join.block];
        const LatheValue **inputs = NEW_UNSET(joiner->arena, const LatheValue *, from->count);
        for (uint32_t i = 0; i < from->count; i++) inputs[i] = value_at_end(joiner, from->items[i], join.value);
        joiner->all.joins.items[at].inputs = inputs;
    }
}

/* Dropping one join can make another needless. The rounds go each way in turn, so that a chain takes few of them. */
static void drop_needless_joins(Joins *all) {
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        bool goes_backwards = round % 2 == 0;
        unsigned dropped = 0;
        for (uint32_t at = 0; at < all->joins.count; at++) {
            const Join *join = &all->joins.items[goes_backwards ? all->joins.count - 1 - at : at];
            if (!all->replacements.items[join->value->id]) dropped += drop_needless(all, join);
        }
        if (!dropped) return;
    }
}

Joins find_joins(Arena *arena, const DraftGlobal *function) {
    Joiner joiner = {.arena = arena, .function = function};
    joiner.all.first_joins = NEW_ARRAY(arena, uint32_t, function->blocks.count);
    if (!function->joins.count) return joiner.all;
    joiner.all.predecessors = list_predecessors(arena, function);
    START_ZEROED(arena, joiner.all.replacements, function->value_count, function->joins.count);
    FOR_LIST(join, function->joins) add_join(&joiner, join);
    find_inputs(&joiner);
    drop_needless_joins(&joiner.all);
    return joiner.all;
}
