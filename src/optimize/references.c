/* Lists the globals that an initializer or a body names. A variable is also "exposed" where its address serves for more
 * than reading, directly or through sums. One that is never exposed is never written. */
#include "optimize/program.h"

static void add_reference(Arena *arena, Outcome *outcome, Ref ref) {
    if (ref.kind != REF_GLOBAL && ref.kind != REF_LABEL) return;
    PUSH(arena, outcome->references, ref.owner);
    if (ref.kind == REF_LABEL) PUSH(arena, outcome->labelled, ref.owner);
}

static void add_exposed(Arena *arena, Outcome *outcome, Ref ref) {
    add_reference(arena, outcome, ref);
    if (ref.kind == REF_GLOBAL) PUSH(arena, outcome->exposed, ref.owner);
}

static void add_constant(Arena *arena, Outcome *outcome, const Constant *constant, unsigned depth) {
    if (!constant) return;
    if (depth > MAX_NESTING) fail(arena->trap, "a constant holds itself, or nests more than %d deep", MAX_NESTING);
    if (constant->kind == CONSTANT_GLOBAL) add_exposed(arena, outcome, constant->ref);
    if (!constant->operands) return;
    for (uint32_t i = 0; i < constant->count; i++) add_constant(arena, outcome, constant->operands[i], depth + 1);
}

void list_references_of_global(Arena *arena, const Global *global, Outcome *outcome) {
    const Constant *constants[] = {global->value, global->personality, global->prefix, global->prologue};
    for (size_t i = 0; i < COUNT_OF(constants); i++) add_constant(arena, outcome, constants[i], 0);
    if (global->personality) add_exposed(arena, outcome, global_ref(global->personality_cell));
    add_exposed(arena, outcome, global->associate);
}

static void add_name(Arena *arena, Outcome *outcome, const Module *module, Text name) {
    const Global *global = name.size ? find_global(module, name) : NULL;
    if (global) add_exposed(arena, outcome, global_ref(id_of(global)));
}

typedef struct Lister {
    Arena *arena;
    const Function *function;
    Outcome *outcome;
    Value *symbols; /* that each sum starts from, or 0 */
} Lister;

static void add_use(Lister *l, Value value, bool only_reads) {
    const Inst *inst = inst_of(l->function, value);
    if (inst->op == OP_SYMBOL) add_reference(l->arena, l->outcome, inst->ref);
    Value base = l->symbols[value] ? l->symbols[value] : value;
    const Global *global = named_global(l->function, inst_of(l->function, base));
    if (global && global->kind == GLOBAL_VARIABLE && !only_reads) PUSH(l->arena, l->outcome->exposed, id_of(global));
}

static bool only_reads(const Inst *user, uint32_t position) {
    if (user->flags & INST_VOLATILE) return false;
    if (user->op == OP_MEMCPY || user->op == OP_MEMMOVE) return position == 1;
    return user->op == OP_LOAD || (user->op == OP_ADD && position == 0);
}

void list_references_of_body(Arena *arena, const Function *function, Outcome *outcome) {
    Lister l = {arena, function, outcome, NEW_ARRAY(function->arena, Value, function->insts.count)};
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        for (Value at = block->first; at < block->end; at++) {
            Inst *inst = inst_of(function, at);
            if (op_is(inst->op, FLOATING)) continue;
            Operands operands = operands_of(function, inst);
            for (uint32_t i = 0; i < operands.count; i++) add_use(&l, operands.items[i], only_reads(inst, i));
            if (inst->op != OP_ADD) continue;
            l.symbols[at] = inst_of(function, inst->arg[0])->op == OP_SYMBOL ? inst->arg[0] : l.symbols[inst->arg[0]];
        }
        for (uint32_t move = block->moves; move; move = function->moves.items[move].next)
            add_use(&l, function->moves.items[move].value, false);
    }
    FOR_EACH(type, function->exception_types) add_exposed(arena, outcome, *type);
    FOR_EACH(name, function->names) add_name(arena, outcome, function->module, *name);
    add_name(arena, outcome, function->module, function->global->options->entry_hook);
    add_name(arena, outcome, function->module, function->global->options->exit_hook);
    add_name(arena, outcome, function->module, function->global->options->inner_entry_hook);
    add_name(arena, outcome, function->module, function->global->options->inner_exit_hook);
    for (size_t i = 0; i < COUNT_OF(function->checked_type); i++)
        add_constant(arena, outcome, function->checked_type[i], 0);
}
