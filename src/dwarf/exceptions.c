/* A function's exception table, the "language-specific data area" that personality routines read:
 *
 *     header        the encodings, the distance to the end of the types, and the size of the call sites
 *     call sites    each: its start, its size, its landing pad, and its first action
 *     actions       each: what it matches, and the distance to the next one of its chain, or 0
 *     types         numbered from 1, backwards from their end
 *     filters       each: the numbers of the types that may pass, and a 0
 *
 * Branches are not yet sized when this runs, so every field that holds a distance has a fixed size. */
#include "dwarf/unwind.h"

#include <assert.h>

enum {
    FIELD_SIZE = 4, /* of a distance, and of a padded number */
    CALL_SITE_SIZE = 4 * FIELD_SIZE,
    TYPE_DISTANCE_END = 2 + FIELD_SIZE,               /* two encodings and that distance, which counts from here */
    HEADER_SIZE = TYPE_DISTANCE_END + 1 + FIELD_SIZE, /* one more encoding, and the size of the call sites */
};

typedef struct Tables {
    Buffer actions, filters;
    uint32_t *first_actions; /* for each landing pad: an offset into the actions plus 1, or 0 for cleanup alone */
} Tables;

/* Returns what a clause's action matches: a type's number, 0 for a cleanup, or a negative place among the filters. The
 * types of a filter are the clauses that follow it, and are added to the table here. */
static int64_t add_match(Tables *tables, const Clause *clause, const Clause *end) {
    if (clause->kind != CLAUSE_FILTER) return clause->type;
    int64_t place = -1 - (int64_t)tables->filters.count;
    for (clause++; clause < end && clause->kind == CLAUSE_FILTERED; clause++)
        put_uleb128(&tables->filters, clause->type);
    put_byte(&tables->filters, 0);
    return place;
}

/* The clauses of a landing pad lie together, and become one chain. */
static Tables build_actions(Emitter *e) {
    const Function *function = e->function;
    Tables tables = {{.arena = e->arena}, {.arena = e->arena}, NEW_ARRAY(e->arena, uint32_t, function->blocks.count)};
    FOR_EACH(clause, function->clauses) {
        uint32_t *first = &tables.first_actions[clause->pad];
        if (clause->kind == CLAUSE_FILTERED || (clause->kind == CLAUSE_CLEANUP && !*first)) continue;
        if (*first && tables.actions.count)
            LAST(tables.actions) = 1; /* the chain goes on, in the byte after this distance */
        else
            *first = tables.actions.count + 1;
        int64_t match = add_match(&tables, clause, clause_end);
        put_sleb128(&tables.actions, match);
        put_byte(&tables.actions, 0);
    }
    return tables;
}

/* An unsigned LEB128 that always takes FIELD_SIZE bytes. */
static void put_padded_uleb128(Emitter *e, uint64_t value) {
    enum { DIGIT_BITS = 7, CONTINUES = 1 << DIGIT_BITS };
    if (value >> (DIGIT_BITS * FIELD_SIZE)) fail(e->arena->trap, "the exception table is too large");
    for (unsigned i = 1; i < FIELD_SIZE; i++) {
        put_byte(&e->piece->bytes, (value % CONTINUES) | CONTINUES);
        value >>= DIGIT_BITS;
    }
    put_byte(&e->piece->bytes, (unsigned)value);
}

static void emit_distance(Emitter *e, uint32_t from, uint32_t to) {
    emit_value(e, (LinkValue){.plus = own_label(e, to), .minus = own_label(e, from)}, FIELD_SIZE);
}

static void emit_call_site(Emitter *e, uint32_t function_start, CallSite site, uint32_t action) {
    emit_distance(e, function_start, site.start);
    emit_distance(e, site.start, site.end);
    if (site.pad)
        emit_distance(e, function_start, site.pad);
    else
        put_zeros(&e->piece->bytes, FIELD_SIZE);
    put_padded_uleb128(e, action);
}

/* A throw from a call that no entry covers would end the program, so entries without a pad lie around the others. */
static void emit_call_sites(Emitter *e, const CallSites *calls, const Tables *tables) {
    uint32_t start = calls->function_start;
    uint32_t covered = start;
    FOR_EACH(site, calls->sites) {
        assert(is_label_bound(e, site->pad));
        emit_call_site(e, start, (CallSite){.start = covered, .end = site->start}, 0);
        emit_call_site(e, start, *site, tables->first_actions[site->pad]);
        covered = site->end;
    }
    emit_call_site(e, start, (CallSite){.start = covered, .end = calls->function_end}, 0);
}

const Ref *emit_type_cells(Emitter *e) {
    const Function *function = e->function;
    unsigned size = e->module->layout.pointer_bits / 8;
    Ref *cells = NEW_ARRAY(e->arena, Ref, function->exception_types.count);
    for (uint32_t i = 0; i < function->exception_types.count; i++) {
        if (!function->exception_types.items[i].kind) continue;
        switch_section(e, section_beside(e->arena, e->options, function->global, CONTENT_RELOCATED_CONSTANT));
        emit_alignment(e, size);
        cells[i] = label_here(e);
        emit_value(e, (LinkValue){.plus = function->exception_types.items[i]}, size);
    }
    return cells;
}

static void emit_types(Emitter *e, const Ref *cells) {
    for (uint32_t number = e->function->exception_types.count; number > 0; number--) {
        Ref cell = cells[number - 1];
        LinkValue distance = {0};
        if (cell.kind) distance = (LinkValue){.plus = cell, .minus = label_here(e)};
        emit_value(e, distance, FIELD_SIZE);
    }
}

void emit_exception_data(Emitter *e, const CallSites *calls, const Ref *cells) {
    const Function *function = e->function;
    Tables tables = build_actions(e);
    emit_alignment(e, FIELD_SIZE);
    bind_label(e, e->exception_table);

    uint64_t sites_size = (2 * (uint64_t)calls->sites.count + 1) * CALL_SITE_SIZE;
    uint64_t actions_end = HEADER_SIZE + sites_size + tables.actions.count;
    uint64_t types_start = align_up(actions_end, FIELD_SIZE);
    uint64_t types_end = types_start + FIELD_SIZE * (uint64_t)function->exception_types.count;
    Buffer *out = &e->piece->bytes;
    put_byte(out, EH_OMITTED); /* so landing pads count from the function's start */
    put_byte(out, EH_INDIRECT_RELATIVE);
    put_padded_uleb128(e, types_end - TYPE_DISTANCE_END);
    put_byte(out, EH_PLAIN);
    put_padded_uleb128(e, sites_size);

    emit_call_sites(e, calls, &tables);
    put_text(out, buffer_text(&tables.actions));
    put_zeros(out, types_start - actions_end);
    emit_types(e, cells);
    put_text(out, buffer_text(&tables.filters));
}
