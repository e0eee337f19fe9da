/* Optimizes a module, in three phases:
 *
 *   1. From what the module exports, it reads every function that is reached, and simplifies each alone.
 *   2. It finishes the functions from the bottom of the call graph up, so that each inlines finished callees.
 *   3. From the exports again, it finds what is still needed, and drops the rest.
 *
 * Each phase goes in waves of functions that need nothing of each other, which waves.c shares out among threads. */
#include "optimize/program.h"

Program *new_program(Module *module, const OptimizerOptions *options) {
    Program *program = NEW(module->arena, Program);
    *program = (Program){.module = module, .options = *options};
    return program;
}

void free_program(Program *program) {
    for (Desk *desk = program->desks; desk < program->desks + program->desk_count; desk++) {
        arena_free(&desk->scratch);
        arena_free(&desk->drafts);
        arena_free(&desk->results);
    }
}

unsigned count_optimizer_threads(const Program *program) { return program->desk_count; }

static bool has_body(const Global *global) { return global->kind == GLOBAL_FUNCTION && global->is_defined; }

/* Whether the object must have it even if nothing in the module names it. */
static bool is_root(const Global *global) {
    /* The linker and the loader read notes, such as the one that turns on the protection of branches. */
    if (global->is_defined && text_starts_with(global->section, ".note.")) return true;
    bool is_discardable = has_local_linkage(global) || global->linkage == LINKAGE_LINKONCE ||
                          global->linkage == LINKAGE_LINKONCE_ODR || global->linkage == LINKAGE_AVAILABLE_EXTERNALLY;
    return global->is_defined && !is_discardable;
}

static void list_entities(Program *program) {
    Module *module = program->module;
    START_ZEROED(module->arena, program->entities, module->globals.count, 0);
    program->first_members = NEW_ARRAY(module->arena, uint32_t, module->comdats.count + 1);
    program->next_members = NEW_ARRAY(module->arena, uint32_t, module->globals.count);
    uint32_t functions = 0;
    FOR_EACH(id, module->order) {
        const Global *global = module_global(module, *id);
        if (has_body(global)) entity_of(program, *id)->number = functions++;
        if (!global->comdat) continue;
        program->next_members[*id] = program->first_members[global->comdat];
        program->first_members[global->comdat] = *id + 1;
    }
}

/* A walk from the roots along references. The first finds what is reached, and the second what is needed. */
typedef struct Walk {
    Program *program;
    bool is_final;
    IndexVector pending;   /* found, and not yet followed */
    bool *has_seen_comdat; /* of each */
} Walk;

static void reach(Walk *walk, GlobalId id) {
    Entity *entity = entity_of(walk->program, id);
    bool *is_found = walk->is_final ? &entity->is_needed : &entity->is_reached;
    if (*is_found) return;
    /* A pass may bring in the name of a library function. It means the library's, and not one here that was never
     * read. */
    if (walk->is_final && !entity->is_reached && has_body(module_global(walk->program->module, id))) return;
    *is_found = true;
    PUSH(walk->program->module->arena, walk->pending, id);
}

/* The linker keeps or drops a comdat as one, so each copy of it must be whole. */
static void reach_comdat(Walk *walk, uint32_t comdat) {
    if (!comdat || walk->has_seen_comdat[comdat]) return;
    walk->has_seen_comdat[comdat] = true;
    const Program *program = walk->program;
    for (uint32_t member = program->first_members[comdat]; member; member = program->next_members[member - 1])
        reach(walk, member - 1);
}

static void follow(Walk *walk, const Outcome *outcome) {
    Program *program = walk->program;
    FOR_EACH(id, outcome->references) reach(walk, *id);
    if (walk->is_final) return;
    FOR_EACH(id, outcome->references) entity_of(program, *id)->mentions++;
    FOR_EACH(id, outcome->exposed) entity_of(program, *id)->may_be_written = true;
    FOR_EACH(id, outcome->labelled) entity_of(program, *id)->has_labels = true;
}

/* Follows all that needs no work on a body, and returns the functions that do. */
static IndexVector follow_pending(Walk *walk) {
    Module *module = walk->program->module;
    IndexVector functions = {0};
    Outcome own = {0};
    while (walk->pending.count) {
        GlobalId id = walk->pending.items[--walk->pending.count];
        const Global *global = module_global(module, id);
        const Outcome *known = &entity_of(walk->program, id)->known;
        if (!global->is_defined || (walk->is_final && global->linkage == LINKAGE_AVAILABLE_EXTERNALLY)) continue;
        if (walk->is_final && known->failure) pass_on_failure(module->arena->trap, known->failure);
        own.references.count = own.exposed.count = own.labelled.count = 0;
        list_references_of_global(module->arena, global, &own);
        follow(walk, &own);
        reach_comdat(walk, global->comdat);
        if (!has_body(global)) continue;
        if (!walk->is_final || known->outline.has_queries)
            PUSH(module->arena, functions, id);
        else
            follow(walk, known);
    }
    return functions;
}

static void walk_from_roots(Program *program, bool is_final, Job *job) {
    Module *module = program->module;
    Walk walk = {program, is_final, .has_seen_comdat = NEW_ARRAY(module->arena, bool, module->comdats.count + 1)};
    for (uint32_t place = module->order.count; place--;)
        if (is_root(module_global(module, module->order.items[place]))) reach(&walk, module->order.items[place]);
    while (walk.pending.count) {
        IndexVector functions = follow_pending(&walk);
        run_wave(program, &functions, job);
        FOR_EACH(id, functions) follow(&walk, &entity_of(program, *id)->known);
    }
}

/* A thread cannot add a global, so each function gets those that it may need beforehand. */
static void add_spare_globals(Program *program) {
    Module *module = program->module;
    for (GlobalId id = 0, count = program->entities.count; id < count; id++) {
        entity_of(program, id)->first_spare = module->globals.count;
        for (uint32_t i = 0; i < entity_of(program, id)->known.table_count; i++) add_global(module);
    }
    EXTEND_TO(module->arena, program->entities, module->globals.count - 1);
}

/* The legalizer or some assembly may still name the symbol, as `memcpy` is named. The linker must then find it
 * elsewhere, and not take it for null. */
static void drop_global(Global *global) {
    global->is_dropped = true;
    if (!has_weak_linkage(global)) return;
    global->linkage = LINKAGE_EXTERNAL;
    global->visibility = VISIBILITY_DEFAULT;
}

static void keep_needed_globals(Program *program, GlobalId first_spare) {
    Module *module = program->module;
    FOR_EACH(id, module->order) {
        Global *global = module_global(module, *id);
        if (global->is_defined && !entity_of(program, *id)->is_needed) drop_global(global);
    }
    for (GlobalId id = first_spare; id < program->entities.count; id++) {
        if (!entity_of(program, id)->is_needed) {
            drop_global(module_global(module, id));
            continue;
        }
        name_global(module, id, arena_format(module->arena, "switch.table.%u", id - first_spare));
        PUSH(module->arena, module->order, id);
    }
}

void optimize_program(Program *program) {
    Module *module = program->module;
    GlobalId first_spare = module->globals.count;
    if (!first_spare) return;
    list_entities(program);
    walk_from_roots(program, false, draft_function);
    program->knows_writers = true;

    find_constant_arguments(program);
    add_spare_globals(program);
    WaveVector waves = order_bottom_up(program);
    FOR_EACH(wave, waves) run_wave(program, wave, finish_function);
    for (unsigned i = 0; i < program->desk_count; i++) arena_free(&program->desks[i].drafts);

    walk_from_roots(program, true, settle_function);
    keep_needed_globals(program, first_spare);
    for (unsigned i = 0; i < program->desk_count; i++) arena_free(&program->desks[i].scratch);
    if (program->options.first_skipped_step) PUSH(module->arena, *program->options.dumps, describe_last_step(program));
}

bool has_optimized_body(const Program *program, GlobalId id) { return entity_of(program, id)->known.body; }
