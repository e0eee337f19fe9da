/* The order of the passes on one function. Each list of steps is run once: nothing is repeated to a fixed point. A step
 * that only cleans up after another is skipped where that changed nothing.
 *
 * A function takes four lists in turn: `drafting` once it is read, `finishing` and `refining` once its callees are
 * finished, and `completing` once it has been inlined wherever it will be.
 *
 * To bisect a fault, the steps are numbered: those of the module's first function, then those of its second, and so on.
 * A step that is skipped still has its number. */
#include "ir/print.h"
#include "optimize/optimizer.h"
#include "support/clock.h"

typedef enum Condition {
    ALWAYS,
    AFTER_CHANGE,    /* it cleans up: it runs if the last step that does not clean up has changed something */
    WHILE_CHANGING,  /* it runs in the same case, but is no clean-up itself, so later steps go by what it changes */
    AFTER_NUMBERING, /* it cleans up too, if the step just before it has run */
    IF_STALE,        /* something has changed since the values were last numbered */
    AFTER_GROWTH,    /* some loop has been unswitched */
    WITH_LOOPS,      /* the function may have some */
    WITH_NEW_CALLS,  /* some call has become direct since the inliner ran */
} Condition;

typedef struct Turn {
    OptimizerStep step;
    Condition condition;
} Turn;

// clang-format off
#define CLEAN_UP(condition) {STEP_NUMBER, condition}, {STEP_FLOW, AFTER_NUMBERING}
#define THEN_FLOW {STEP_FLOW, AFTER_CHANGE}
/* Numbering makes the addresses plain that were stored in a slot, and those may be of more slots. */
#define PROMOTE_AGAIN(condition) \
    {STEP_PROMOTE, condition}, CLEAN_UP(AFTER_CHANGE), {STEP_PROMOTE, WHILE_CHANGING}, CLEAN_UP(AFTER_CHANGE)
/* An array that an unrolled loop indexes by constants can become values. */
#define LOOPS_AGAIN(condition) {STEP_LOOPS, condition}, THEN_FLOW, CLEAN_UP(AFTER_CHANGE), {STEP_PROMOTE, AFTER_CHANGE}

static const Turn drafting[] = {
    {STEP_PROMOTE, ALWAYS}, CLEAN_UP(ALWAYS),
    {STEP_PROMOTE, ALWAYS}, CLEAN_UP(AFTER_CHANGE),
    {STEP_EXTREMES, ALWAYS}, THEN_FLOW,
};

static const Turn finishing[] = {
    {STEP_ARGUMENTS, ALWAYS}, CLEAN_UP(AFTER_CHANGE),
    {STEP_INLINE, ALWAYS}, THEN_FLOW, {STEP_PROMOTE, AFTER_CHANGE}, CLEAN_UP(IF_STALE),
    PROMOTE_AGAIN(ALWAYS),
    {STEP_INLINE, WITH_NEW_CALLS}, THEN_FLOW, {STEP_PROMOTE, AFTER_CHANGE}, CLEAN_UP(AFTER_CHANGE),
    PROMOTE_AGAIN(WHILE_CHANGING),
    {STEP_CALLS, ALWAYS}, THEN_FLOW,
    {STEP_TABLES, ALWAYS}, THEN_FLOW,
};

/* A function that is about to be inlined into its only caller skips these, since the caller takes them anyway. */
static const Turn refining[] = {
    {STEP_EXTREMES, ALWAYS}, THEN_FLOW,
    {STEP_THREAD, ALWAYS}, THEN_FLOW, CLEAN_UP(AFTER_CHANGE),
    {STEP_THREAD, WHILE_CHANGING}, THEN_FLOW,
    {STEP_SWITCHES, ALWAYS}, {STEP_SELECTS, ALWAYS}, THEN_FLOW,
    {STEP_ROTATE, ALWAYS}, THEN_FLOW,
    {STEP_INVARIANTS, ALWAYS}, {STEP_PHIS, ALWAYS}, {STEP_WIDEN, ALWAYS}, CLEAN_UP(IF_STALE),
    LOOPS_AGAIN(WITH_LOOPS), LOOPS_AGAIN(WHILE_CHANGING), LOOPS_AGAIN(WHILE_CHANGING),
    {STEP_STORES, ALWAYS},
};

/* These make code larger, and harder to see through. So they wait until it has been inlined wherever it will be. */
static const Turn completing[] = {
    {STEP_PAIRS, ALWAYS}, THEN_FLOW,
    {STEP_UNSWITCH, WITH_LOOPS}, CLEAN_UP(AFTER_CHANGE),
    {STEP_UNSWITCH, WHILE_CHANGING}, CLEAN_UP(AFTER_CHANGE),
    {STEP_INVARIANTS, AFTER_GROWTH}, CLEAN_UP(AFTER_CHANGE),
    {STEP_LOOPS, AFTER_GROWTH}, CLEAN_UP(AFTER_CHANGE),
    {STEP_VECTORIZE, WITH_LOOPS}, CLEAN_UP(AFTER_CHANGE),
    {STEP_PACK, ALWAYS},
};
// clang-format on

enum {
    FIRST_FINISHING = COUNT_OF(drafting),
    FIRST_REFINING = FIRST_FINISHING + COUNT_OF(finishing),
    FIRST_COMPLETING = FIRST_REFINING + COUNT_OF(refining),
    STEPS_PER_FUNCTION = FIRST_COMPLETING + COUNT_OF(completing),
};

static const Turn *turn_at(uint64_t place) {
    if (place < FIRST_FINISHING) return &drafting[place];
    if (place < FIRST_REFINING) return &finishing[place - FIRST_FINISHING];
    return place < FIRST_COMPLETING ? &refining[place - FIRST_REFINING] : &completing[place - FIRST_COMPLETING];
}

/* Whether the step changed anything. Numbering and flow do not keep track, and count as changes. */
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
    case STEP_SELECTS: return form_selects(o, false);
    case STEP_EXTREMES: return form_selects(o, true);
    case STEP_ROTATE: return rotate_loops(o);
    case STEP_INVARIANTS: return move_invariants(o);
    case STEP_PHIS: return merge_equal_phis(o);
    case STEP_PAIRS: return split_float_pairs(o);
    case STEP_SWITCHES: return expand_small_switches(o);
    case STEP_WIDEN: return widen_counters(o);
    case STEP_LOOPS: return simplify_loops(o);
    case STEP_UNSWITCH: return unswitch_loops(o);
    case STEP_VECTORIZE: return vectorize_loops(o);
    case STEP_PACK: return pack_scalars(o);
    default: assert(step == STEP_STORES); return drop_dead_stores(o);
    }
}

void after_step(Optimizer *o, OptimizerStep step) {
    const OptimizerOptions *options = &o->program->options;
    if (options->seconds) o->log.seconds[step] += lap(o->log.clock);
    if (options->printed_steps >> step & 1) {
        put_format(o->log.dump, "; after %.*s\n", TEXT_ARG(word_at(OPTIMIZER_STEP_NAMES, step)));
        print_function(o->log.dump, o->function, operation_name);
    }
    if (!options->verifies) return;
    verify_graph(o->g, word_at(OPTIMIZER_STEP_NAMES, step));
    lap(o->log.clock);
}

typedef struct History {
    bool has_just_run, has_changed, has_grown;
} History;

static bool holds(const Optimizer *o, const History *history, Condition condition) {
    switch (condition) {
    case AFTER_CHANGE:
    case WHILE_CHANGING: return history->has_changed;
    case AFTER_NUMBERING: return history->has_just_run;
    case IF_STALE: return !o->is_numbered;
    case AFTER_GROWTH: return history->has_grown;
    case WITH_LOOPS: return o->has_loops;
    case WITH_NEW_CALLS: return o->has_new_calls;
    default: return true;
    }
}

/* Takes the function's steps from `first` up to before `end`. */
static void take_turns(Optimizer *o, unsigned first, unsigned end) {
    uint64_t limit = o->program->options.first_skipped_step;
    uint64_t steps_before = (uint64_t)entity_of(o->program, o->function->id)->number * STEPS_PER_FUNCTION;
    History history = {0};
    for (unsigned place = first; place < end && (!limit || steps_before + place + 1 < limit); place++) {
        const Turn *turn = turn_at(place);
        history.has_just_run = holds(o, &history, turn->condition);
        bool changes = history.has_just_run && take_step(o, turn->step);
        if (turn->condition != AFTER_CHANGE && turn->condition != AFTER_NUMBERING) history.has_changed = changes;
        if (!history.has_just_run) continue;
        history.has_grown |= changes && turn->step == STEP_UNSWITCH;
        /* A branch that numbering folds may give a phi one value, which only the next walk sees. */
        if (changes && turn->step != STEP_FLOW) o->is_numbered = turn->step == STEP_NUMBER && o->is_flow_known;
        after_step(o, turn->step);
    }
}

/* Debug information can follow the first promotion closely, since the blocks are still the input's. */
void take_first_steps(Optimizer *o) {
    keep_loop_hints(o);
    after_step(o, STEP_IMPORT);
    o->keeps_input_blocks = true;
    take_turns(o, 0, 1);
    o->keeps_input_blocks = false;
    apply_expectations(o);
    take_turns(o, 1, FIRST_FINISHING);
}

void take_middle_steps(Optimizer *o) { take_turns(o, FIRST_FINISHING, FIRST_REFINING); }
void refine(Optimizer *o) { take_turns(o, FIRST_REFINING, FIRST_COMPLETING); }

void take_last_steps(Optimizer *o) {
    const Outcome *known = &entity_of(o->program, o->function->id)->known;
    o->has_loops = known->outline.has_loops;
    if (!known->is_refined) {
        refine(o);
        sweep(o->g);
    }
    take_turns(o, FIRST_COMPLETING, STEPS_PER_FUNCTION);
    if (o->known_blocks) find_flow(o);
    if (o->function->debug) forget_stale_variables(o);
}

Text describe_last_step(const Program *program) {
    Arena *arena = program->module->arena;
    uint64_t last = program->options.first_skipped_step - 1, functions = 0;
    FOR_EACH(id, program->module->order) {
        const Global *global = module_global(program->module, *id);
        if (global->kind != GLOBAL_FUNCTION || !global->is_defined) continue;
        functions++;
        if (!last || (last - 1) / STEPS_PER_FUNCTION != entity_of(program, *id)->number) continue;
        const Turn *turn = turn_at((last - 1) % STEPS_PER_FUNCTION);
        return arena_format(arena, "step %llu is '%.*s' in '%.*s'\n", (unsigned long long)last,
                            TEXT_ARG(word_at(OPTIMIZER_STEP_NAMES, turn->step)), TEXT_ARG(global->name));
    }
    return arena_format(arena, "the steps are numbered from 1 to %llu\n",
                        (unsigned long long)functions * STEPS_PER_FUNCTION);
}

Optimizer start_optimizer(const Program *program, Function *function, StepLog log) {
    return (Optimizer){.program = program,
                       .log = log,
                       .function = function,
                       .g = open_graph(function, (GraphOptions){0}),
                       .arena = function->arena,
                       .is_strict = function_flags(function) & ATTR_STRICTFP};
}
