/* Orders the functions from the bottom of the call graph up, by one depth-first search. A function's wave is the one
 * after the latest of those that it names. An edge to a function that is still being searched closes a cycle, and does
 * not count: that callee is then not inlined there. */
#include "optimize/program.h"

enum { UNSEEN = 0, SEARCHING = UINT32_MAX }; /* in place of a wave's number, which counts from 1 */

typedef struct Visit {
    GlobalId id;
    uint32_t next_reference;
    uint32_t latest; /* of the waves of those that it names */
} Visit;

typedef struct Search {
    Program *program;
    uint32_t *wave_of; /* each global */
    VECTOR(Visit) stack;
    WaveVector waves;
} Search;

static GlobalId past_alias(const Module *module, GlobalId id) {
    const Global *global = module_global(module, id);
    bool is_plain_alias = global->kind == GLOBAL_ALIAS && global->value->kind == CONSTANT_GLOBAL;
    return is_plain_alias ? global->value->ref.owner : id;
}

static void enter(Search *s, GlobalId id) {
    s->wave_of[id] = SEARCHING;
    PUSH(s->program->module->arena, s->stack, (Visit){.id = id});
}

static void leave(Search *s) {
    Arena *arena = s->program->module->arena;
    Visit done = s->stack.items[--s->stack.count];
    s->wave_of[done.id] = done.latest + 1;
    EXTEND_TO(arena, s->waves, done.latest);
    PUSH(arena, s->waves.items[done.latest], done.id);
    if (s->stack.count) LAST(s->stack).latest = MAX(LAST(s->stack).latest, done.latest + 1);
}

static void take_step(Search *s) {
    Visit *top = &LAST(s->stack);
    Entity *caller = entity_of(s->program, top->id);
    if (top->next_reference == caller->known.references.count) {
        leave(s);
        return;
    }
    GlobalId id = past_alias(s->program->module, caller->known.references.items[top->next_reference++]);
    Entity *callee = entity_of(s->program, id);
    if (!callee->known.body) return;
    if (s->wave_of[id] == UNSEEN)
        enter(s, id);
    else if (s->wave_of[id] == SEARCHING)
        caller->is_recursive = callee->is_recursive = true;
    else
        top->latest = MAX(top->latest, s->wave_of[id]);
}

WaveVector order_bottom_up(Program *program) {
    Search s = {program, .wave_of = NEW_ARRAY(program->module->arena, uint32_t, program->entities.count)};
    FOR_EACH(id, program->module->order) {
        if (entity_of(program, *id)->known.body && s.wave_of[*id] == UNSEEN) enter(&s, *id);
        while (s.stack.count) take_step(&s);
    }
    return s.waves;
}
