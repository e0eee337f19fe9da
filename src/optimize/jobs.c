/* What is done to one function in each of the module's three phases; see program.c. */
#include "optimize/optimizer.h"
#include "support/clock.h"

static Optimizer start_at(Desk *desk, Function *function) {
    return start_optimizer(desk->program, function, (StepLog){&desk->dump, &desk->clock, desk->seconds});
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
    Optimizer o = start_at(desk, function);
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
    Optimizer o = start_at(desk, function);
    take_first_steps(&o);
    tidy(&o);
    outcome->is_numbered = o.is_numbered;
    outcome->table_count = count_possible_tables(&o);
    store_body(desk, &o, &desk->drafts, true, outcome);
}

static Optimizer reopen(Desk *desk, GlobalId id, const Outcome *outcome) {
    Function *function = new_function(&desk->scratch, desk->program->module, id);
    thaw_body(function, outcome->body);
    return start_at(desk, function);
}

void finish_function(Desk *desk, GlobalId id, Outcome *outcome) {
    const Entity *entity = entity_of(desk->program, id);
    Optimizer o = reopen(desk, id, outcome);
    o.is_numbered = outcome->is_numbered && !outcome->references.count; /* more is known of other globals now */
    o.lasting = &desk->results;
    o.next_spare = entity->first_spare;
    o.spares_left = outcome->table_count;
    if (o.function->optimizes) {
        take_middle_steps(&o);
        outcome->is_refined = !is_likely_absorbed(&o);
        if (outcome->is_refined) refine(&o);
    } else {
        inline_calls(&o);
        after_step(&o, STEP_INLINE);
    }
    tidy(&o);
    outcome->summary = summarize(&o);
    outcome->outline = outline_of(&o);
    outcome->is_finished = true;
    store_body(desk, &o, &desk->results, entity->has_labels, outcome);
}

/* The first walk gives the answers that constants decide, the second the others, and the third folds what follows from
 * those: an answer may make code dead that must not be compiled. */
void settle_function(Desk *desk, GlobalId id, Outcome *outcome) {
    enum { WALKS = 3 };
    Optimizer o = reopen(desk, id, outcome);
    for (int walk = 0; walk < WALKS; walk++) {
        o.is_last = walk > 0;
        number_values(&o);
        simplify_flow(&o);
    }
    after_step(&o, STEP_NUMBER);
    store_body(desk, &o, &desk->results, entity_of(desk->program, id)->has_labels, outcome);
}
