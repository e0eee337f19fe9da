/* The order of the passes on one function. Each list of steps is run once: nothing is repeated to a fixed point. A step
 * that only cleans up after another is skipped where that changed nothing.
 *
 * To bisect a fault, the steps are numbered: those of the module's first function, then those of its second, and so on.
 * A step that is skipped still has its number. */
#include "ir/print.h"
#include "optimize/optimizer.h"
#include "support/clock.h"

typedef enum Condition {
    ALWAYS,
    AFTER_CHANGE,   /* the last step that is not of this kind changed something */
    WHILE_CHANGING, /* likewise, and this step then counts as that one */
    WITH_NEW_CALLS, /* some call has become direct since the inliner ran */
} Condition;

typedef struct Stage {
    OptimizerStep step;
    Condition condition;
} Stage;

#define CLEAN_UP(condition) \
    {STEP_NUMBER, condition}, { STEP_FLOW, condition }
/* Numbering makes the addresses plain that were stored in a slot, and those may be of more slots. */
#define PROMOTE_AGAIN(condition) \
    {STEP_PROMOTE, condition}, CLEAN_UP(AFTER_CHANGE), {STEP_PROMOTE, WHILE_CHANGING}, CLEAN_UP(AFTER_CHANGE)

static const Stage drafting[] = {
    {STEP_PROMOTE, ALWAYS}, CLEAN_UP(ALWAYS), {STEP_PROMOTE, ALWAYS}, CLEAN_UP(AFTER_CHANGE)};

static const Stage finishing[] = {
    {STEP_ARGUMENTS, ALWAYS},
    CLEAN_UP(AFTER_CHANGE),
    {STEP_INLINE, ALWAYS},
    {STEP_FLOW, AFTER_CHANGE},
    CLEAN_UP(ALWAYS),
    PROMOTE_AGAIN(ALWAYS),

    {STEP_INLINE, WITH_NEW_CALLS},
    {STEP_FLOW, AFTER_CHANGE},
    CLEAN_UP(AFTER_CHANGE),
    PROMOTE_AGAIN(WHILE_CHANGING),

    {STEP_CALLS, ALWAYS},
    {STEP_FLOW, AFTER_CHANGE},
    {STEP_TABLES, ALWAYS},
    {STEP_FLOW, AFTER_CHANGE},
    {STEP_THREAD, ALWAYS},
    {STEP_FLOW, AFTER_CHANGE},
    CLEAN_UP(AFTER_CHANGE),
    {STEP_THREAD, WHILE_CHANGING},
    {STEP_FLOW, AFTER_CHANGE},
    {STEP_SELECTS, ALWAYS},
    {STEP_FLOW, AFTER_CHANGE},
    {STEP_ROTATE, ALWAYS},
    {STEP_FLOW, AFTER_CHANGE},
    {STEP_INVARIANTS, ALWAYS},
    CLEAN_UP(ALWAYS),
    {STEP_STORES, ALWAYS},
};

enum { STEPS_PER_FUNCTION = COUNT_OF(drafting) + COUNT_OF(finishing) };

/* Whether the step changed anything. The two that clean up do not say. */
static bool take_step(Optimizer *o, OptimizerStep step) {
    switch (step) {
    case STEP_PROMOTE: return promote_slots(o);
    case STEP_NUMBER: number_values(o); return true;
    case STEP_FLOW: simplify_flow(o); return true;
    case STEP_ARGUMENTS: return use_constant_arguments(o);
    case STEP_INLINE: return inline_calls(o);
    case STEP_CALLS: return simplify_calls(o);
    case STEP_THREAD: return thread_branches(o);
    case STEP_TABLES: return form_tables(o);
    case STEP_SELECTS: return form_selects(o);
    case STEP_ROTATE: return rotate_loops(o);
    case STEP_INVARIANTS: return move_invariants(o);
    default: assert(step == STEP_STORES); return drop_dead_stores(o);
    }
}

static void after_step(Desk *desk, Optimizer *o, OptimizerStep step) {
    const OptimizerOptions *options = &desk->program->options;
    if (options->seconds) desk->seconds[step] += lap(&desk->clock);
    if (options->printed_steps >> step & 1) {
        put_format(&desk->dump, "; after %.*s\n", TEXT_ARG(word_at(OPTIMIZER_STEP_NAMES, step)));
        print_function(&desk->dump, o->function, operation_name);
    }
    if (!options->verifies) return;
    verify_graph(o->g, word_at(OPTIMIZER_STEP_NAMES, step));
    lap(&desk->clock);
}

/* `first_number` is that of the first stage among the function's steps. */
static void run_stages(Desk *desk, Optimizer *o, const Stage *stages, size_t count, uint64_t first_number) {
    uint64_t limit = desk->program->options.first_skipped_step;
    uint64_t number = (uint64_t)entity_of(desk->program, o->function->id)->number * STEPS_PER_FUNCTION + first_number;
    bool has_changed = false;
    for (const Stage *stage = stages; stage < stages + count; stage++) {
        number++;
        if (limit && number >= limit) return;
        bool runs = stage->condition == WITH_NEW_CALLS ? o->has_new_calls : stage->condition == ALWAYS || has_changed;
        bool changes = runs && take_step(o, stage->step);
        if (stage->condition != AFTER_CHANGE) has_changed = changes;
        if (runs) after_step(desk, o, stage->step);
    }
}

Text describe_last_step(const Program *program) {
    Arena *arena = program->module->arena;
    uint64_t last = program->options.first_skipped_step - 1, functions = 0;
    FOR_EACH(id, program->module->order) {
        const Global *global = module_global(program->module, *id);
        if (global->kind != GLOBAL_FUNCTION || !global->is_defined) continue;
        functions++;
        if (!last || (last - 1) / STEPS_PER_FUNCTION != entity_of(program, *id)->number) continue;
        uint64_t place = (last - 1) % STEPS_PER_FUNCTION;
        const Stage *stage = place < COUNT_OF(drafting) ? &drafting[place] : &finishing[place - COUNT_OF(drafting)];
        return arena_format(arena, "step %llu is '%.*s' in '%.*s'\n", (unsigned long long)last,
                            TEXT_ARG(word_at(OPTIMIZER_STEP_NAMES, stage->step)), TEXT_ARG(global->name));
    }
    return arena_format(arena, "the steps are numbered from 1 to %llu\n",
                        (unsigned long long)functions * STEPS_PER_FUNCTION);
}

Optimizer start_optimizer(const Program *program, Function *function) {
    return (Optimizer){.program = program,
                       .function = function,
                       .g = open_graph(function, (GraphOptions){0}),
                       .arena = function->arena,
                       .is_strict = function_flags(function) & ATTR_STRICTFP};
}

static void store_body(Desk *desk, Optimizer *o, Arena *arena, bool keeps_block_numbers, Outcome *outcome) {
    if (o->function->debug) forget_stale_variables(o);
    outcome->body = keep_body(arena, o->function, keeps_block_numbers);
    outcome->references = outcome->exposed = outcome->labelled = (IndexVector){0};
    Function readable = *outcome->body;
    readable.arena = &desk->scratch;
    list_references_of_body(&desk->scratch, &readable, outcome);
    COPY_VECTOR(arena, outcome->references, outcome->references);
    COPY_VECTOR(arena, outcome->exposed, outcome->exposed);
    COPY_VECTOR(arena, outcome->labelled, outcome->labelled);
    if (desk->program->options.seconds) desk->seconds[STEP_STORE_BODY] += lap(&desk->clock);
}

static void tidy(Optimizer *o) {
    find_flow(o);
    sweep(o->g);
}

/* Returns the failure, or null. The desk's trap is borrowed meanwhile. */
static const Trap *try_reading(Desk *desk, Function *function) {
    jmp_buf outer;
    memcpy(outer, desk->trap.jump, sizeof outer);
    if (setjmp(desk->trap.jump)) {
        memcpy(desk->trap.jump, outer, sizeof outer);
        if (desk->trap.lacks_memory) longjmp(desk->trap.jump, 1);
        return arena_copy(&desk->results, &desk->trap, sizeof desk->trap);
    }
    desk->program->options.read(function);
    memcpy(desk->trap.jump, outer, sizeof outer);
    return NULL;
}

static bool names_always_inlined(const Module *module, const Outcome *outcome) {
    FOR_EACH(id, outcome->references) {
        const Global *global = module_global(module, *id);
        if (global->is_defined && is_always_inlined(global)) return true;
    }
    return false;
}

/* A function that must not be optimized is left alone, unless it has calls that must be inlined. */
static void draft_unoptimized(Desk *desk, const Function *as_read, Outcome *outcome) {
    list_references_of_body(&desk->results, as_read, outcome);
    if (function_flags(as_read) & ATTR_NAKED || !names_always_inlined(as_read->module, outcome)) return;
    Function *function = new_function(&desk->scratch, as_read->module, as_read->id);
    function->awaits_optimizer = true;
    desk->program->options.read(function);
    Optimizer o = start_optimizer(desk->program, function);
    apply_expectations(&o);
    tidy(&o);
    store_body(desk, &o, &desk->drafts, true, outcome);
}

void draft_function(Desk *desk, GlobalId id, Outcome *outcome) {
    Function *function = new_function(&desk->scratch, desk->program->module, id);
    function->awaits_optimizer = function->optimizes;
    outcome->failure = try_reading(desk, function);
    if (outcome->failure) return;
    if (!function->optimizes) {
        draft_unoptimized(desk, function, outcome);
        return;
    }
    Optimizer o = start_optimizer(desk->program, function);
    after_step(desk, &o, STEP_IMPORT);
    o.keeps_input_blocks = true;
    run_stages(desk, &o, drafting, 1, 0);
    o.keeps_input_blocks = false;
    apply_expectations(&o);
    run_stages(desk, &o, drafting + 1, COUNT_OF(drafting) - 1, 1);
    tidy(&o);
    outcome->table_count = count_possible_tables(&o);
    store_body(desk, &o, &desk->drafts, true, outcome);
}

static Optimizer reopen(Desk *desk, GlobalId id, const Outcome *outcome) {
    Function *function = new_function(&desk->scratch, desk->program->module, id);
    thaw_body(function, outcome->body);
    return start_optimizer(desk->program, function);
}

void finish_function(Desk *desk, GlobalId id, Outcome *outcome) {
    const Entity *entity = entity_of(desk->program, id);
    Optimizer o = reopen(desk, id, outcome);
    o.lasting = &desk->results;
    o.next_spare = entity->first_spare;
    o.spares_left = outcome->table_count;
    if (o.function->optimizes) {
        run_stages(desk, &o, finishing, COUNT_OF(finishing), COUNT_OF(drafting));
    } else {
        inline_calls(&o);
        after_step(desk, &o, STEP_INLINE);
    }
    tidy(&o);
    outcome->summary = summarize(&o);
    outcome->outline = outline_of(&o);
    outcome->is_finished = true;
    store_body(desk, &o, &desk->results, entity->has_labels, outcome);
}

/* An answer may be what another question is about, and may make code dead that must not be compiled. */
void settle_function(Desk *desk, GlobalId id, Outcome *outcome) {
    Optimizer o = reopen(desk, id, outcome);
    for (int round = 0; round < 3; round++) {
        o.is_last = round > 0;
        number_values(&o);
        simplify_flow(&o);
    }
    after_step(desk, &o, STEP_NUMBER);
    store_body(desk, &o, &desk->results, entity_of(desk->program, id)->has_labels, outcome);
}
