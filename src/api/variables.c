/* Turns variables into SSA. A read in a block that has not assigned the variable gives a join: its value as the block
 * starts. When the function is read, each join looks into the block's predecessors, which may take further joins; and
 * those that turn out to have one source need no phi. */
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
        *map_slot(&module->arena, &function->assignments, arena_text(&module->arena, text_of_key(&key))) =
            function->assigned.count;
    }
    return true;
}

LatheVariable *lathe_variable(LatheValue *function, LatheType *type) {
    DraftGlobal *owner = function_of(function);
    LatheValue *zero = owner && check_type(owner->module, type) ? lathe_zero(type) : NULL;
    LatheVariable *variable = zero ? draft_zeroed(owner->module, sizeof *variable) : NULL;
    if (variable) *variable = (LatheVariable){owner, zero, owner->variable_count++};
    return variable;
}

static bool check_variable(const LatheBlock *block, const LatheVariable *variable) {
    if (!is_draft(module_of_block(block))) return false;
    return (variable && variable->function == block->function) ||
           misuse(block->function->module, variable ? "a variable belongs to another function" : "a variable is null");
}

/* Aggregates are left to the checking builder, where they are used. */
bool lathe_assign(LatheBlock *block, LatheVariable *variable, LatheValue *value) {
    if (!check_variable(block, variable) || !check_value(block->function->module, block->function, value)) return false;
    if (value->type->type != variable->zero->type->type)
        return misuse(block->function->module, "a variable is assigned a value of another type");
    return record(block->function, (Key){block->id, variable->id}, value);
}

LatheValue *lathe_read(LatheBlock *block, LatheVariable *variable) {
    if (!check_variable(block, variable)) return NULL;
    DraftGlobal *function = block->function;
    Key key = {block->id, variable->id};
    LatheValue *value = assigned_in(function, key);
    if (value) return value;
    value = new_value(function->module, function, VALUE_JOIN, variable->zero->type, NULL, 0);
    if (!value || !record(function, key, value)) return NULL;
    value->variable = variable;
    value->number = block->id;
    APPEND(function->joins, value);
    return value;
}

typedef struct Joiner {
    Arena *arena;
    const DraftGlobal *function;
    Joins all;
    Map passing; /* by a block that does not mention the variable: its join, plus 1 */
} Joiner;

static void add_join(Joiner *j, const LatheValue *value) {
    uint32_t block = (uint32_t)value->number;
    PUSH(j->arena, j->all.joins, (Join){value, block, j->all.first_joins[block], NULL});
    j->all.first_joins[block] = j->all.joins.count;
}

static const LatheValue *value_at_end(Joiner *j, uint32_t block, const LatheValue *join) {
    Key key = {block, join->variable->id};
    const LatheValue *assigned = assigned_in(j->function, key);
    if (assigned) return assigned;
    uint32_t *known = map_slot(j->arena, &j->passing, arena_text(j->arena, text_of_key(&key)));
    if (*known) return j->all.joins.items[*known - 1].value;
    LatheValue *passed = arena_copy(j->arena, join, sizeof *join);
    passed->id = j->all.replacements.count;
    passed->number = block;
    PUSH(j->arena, j->all.replacements, NULL);
    add_join(j, passed);
    *known = j->all.joins.count;
    return passed;
}

const LatheValue *resolve_join(const Joins *joins, const LatheValue *value) {
    const LatheValue *last = value, **replacements = joins->replacements.items;
    while (last->kind == VALUE_JOIN && replacements[last->id]) last = replacements[last->id];
    for (const LatheValue *next; value != last; value = next) {
        next = replacements[value->id];
        replacements[value->id] = last;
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

Joins find_joins(Arena *arena, const DraftGlobal *function) {
    Joiner j = {arena, function, .all.first_joins = NEW_ARRAY(arena, uint32_t, function->blocks.count)};
    if (!function->joins.count) return j.all;
    j.all.predecessors = NEW_ARRAY(arena, IndexVector, function->blocks.count);
    START_ZEROED(arena, j.all.replacements, function->value_count, function->joins.count);
    FOR_LIST(block, function->blocks) {
        const LatheValue *last = block->instructions.last;
        for (uint32_t i = 0; last && i < last->block_count; i++)
            PUSH(arena, j.all.predecessors[last->blocks[i]->id], block->id);
    }
    FOR_LIST(join, function->joins) add_join(&j, join);
    for (uint32_t at = 0; at < j.all.joins.count; at++) {
        Join join = j.all.joins.items[at];
        const IndexVector *from = &j.all.predecessors[join.block];
        const LatheValue **inputs = j.all.joins.items[at].inputs = NEW_UNSET(arena, const LatheValue *, from->count);
        for (uint32_t i = 0; i < from->count; i++) inputs[i] = value_at_end(&j, from->items[i], join.value);
    }
    for (unsigned round = 0, dropped = 1; dropped && round < MOST_ROUNDS; round++) {
        dropped = 0;
        for (uint32_t at = 0; at < j.all.joins.count; at++) {
            const Join *join = &j.all.joins.items[round % 2 ? at : j.all.joins.count - 1 - at];
            dropped += !j.all.replacements.items[join->value->id] && drop_needless(&j.all, join);
        }
    }
    return j.all;
}
