/* Orders the functions from the bottom of the call graph up, by one depth-first search. A function's wave is the one
 * after the latest of those that it names. An edge to a function that is still being searched closes a cycle, and does
 * not count: that callee is then not inlined there.
 *
 * An `alwaysinline` function may have no definition to call, so a cycle must not be cut at a call of one. Where an edge
 * leads to one that is being searched, it is visited again "in a hurry": it then waits only for others of its kind,
 * and gets its wave at once. So each function is visited at most twice. */
#include "optimize/program.h"

/* In place of a wave's number, which counts from 1. */
enum { UNSEEN = 0, HURRYING = INT32_MAX - 1, SEARCHING = INT32_MAX };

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

static bool has_wave(const Search *s, GlobalId id) { return s->wave_of[id] != UNSEEN && s->wave_of[id] < HURRYING; }

static void enter(Search *s, GlobalId id, uint32_t state) {
    s->wave_of[id] = state;
    PUSH(s->program->module->arena, s->stack, (Visit){.id = id});
}

static void leave(Search *s) {
    Arena *arena = s->program->module->arena;
    Visit done = s->stack.items[--s->stack.count];
    if (!has_wave(s, done.id)) {
        s->wave_of[done.id] = done.latest + 1;
        EXTEND_TO(arena, s->waves, done.latest);
        PUSH(arena, s->waves.items[done.latest], done.id);
    }
    if (s->stack.count) LAST(s->stack).latest = MAX(LAST(s->stack).latest, s->wave_of[done.id]);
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
    if (has_wave(s, id)) {
        top->latest = MAX(top->latest, s->wave_of[id]);
        return;
    }
    bool closes_cycle = s->wave_of[id] != UNSEEN;
    bool is_hurrying = s->wave_of[top->id] == HURRYING;
    if (closes_cycle) caller->is_recursive = callee->is_recursive = true;
    if (!closes_cycle && !is_hurrying)
        enter(s, id, SEARCHING);
    else if (is_always_inlined(module_global(s->program->module, id)) && s->wave_of[id] != HURRYING)
        enter(s, id, HURRYING);
}

WaveVector order_bottom_up(Program *program) {
    Search s = {program, .wave_of = NEW_ARRAY(program->module->arena, uint32_t, program->entities.count)};
    FOR_EACH(id, program->module->order) {
        if (entity_of(program, *id)->known.body && s.wave_of[*id] == UNSEEN) enter(&s, *id, SEARCHING);
        while (s.stack.count) take_step(&s);
    }
    return s.waves;
}
