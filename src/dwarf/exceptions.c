/* The table that a personality routine reads: call sites, chains of actions, and the types that they name. */
#include "dwarf/unwind.h"

enum { CALL_SITE_SIZE = 16 };

typedef struct Tables {
    Buffer actions, filters;
    uint32_t *first_actions; /* for each landing pad: an offset into the actions plus 1, or 0 for cleanup alone */
} Tables;

/* An action is a type's number, 0 for a cleanup, or a negative place among the filters. */
static int64_t action_of(Tables *tables, const Clause *clause, const Clause *end) {
    if (clause->kind != CLAUSE_FILTER) return clause->type;
    int64_t place = -1 - (int64_t)tables->filters.count;
    for (clause++; clause < end && clause->kind == CLAUSE_FILTERED; clause++)
        put_uleb128(&tables->filters, clause->type);
    put_byte(&tables->filters, 0);
    return place;
}

static Tables build_actions(Emitter *e) {
    const Function *function = e->function;
    Tables tables = {{.arena = e->arena}, {.arena = e->arena}, NEW_ARRAY(e->arena, uint32_t, function->blocks.count)};
    FOR_EACH(clause, function->clauses) {
        uint32_t *first = &tables.first_actions[clause->pad];
        if (clause->kind == CLAUSE_FILTERED || (clause->kind == CLAUSE_CLEANUP && !*first)) continue;
        if (*first && tables.actions.count)
            LAST(tables.actions) = 1; /* the distance to the next action */
        else
            *first = tables.actions.count + 1;
        put_sleb128(&tables.actions, action_of(&tables, clause, clause_end));
        put_byte(&tables.actions, 0);
    }
    return tables;
}

/* A number that takes four bytes as an unsigned LEB128, so that sizes are known early. */
static void put_padded_uleb128(Emitter *e, uint64_t value) {
    if (value >> 28) fail(e->arena->trap, "the exception table is too large");
    for (unsigned i = 0; i < 4; i++) put_byte(&e->piece->bytes, (value >> 7 * i & 0x7f) | (i < 3 ? 0x80 : 0));
}

static void emit_call_site(Emitter *e, uint32_t function_start, CallSite site, uint32_t action) {
    Ref base = own_label(e, function_start);
    emit_value(e, (LinkValue){own_label(e, site.start), base, 0}, 4);
    emit_value(e, (LinkValue){own_label(e, site.end), own_label(e, site.start), 0}, 4);
    emit_value(e, site.pad ? (LinkValue){own_label(e, site.pad), base, 0} : (LinkValue){0}, 4);
    put_padded_uleb128(e, action);
}

/* Position-independent code names each type through a cell that the loader fills. */
static Ref *emit_type_cells(Emitter *e) {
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

void emit_exception_table(Emitter *e, const CallSites *calls) {
    uint32_t start = calls->function_start, end = calls->function_end;
    const Function *function = e->function;
    Tables tables = build_actions(e);
    const Ref *cells = emit_type_cells(e);
    switch_section(e, section_beside(e->arena, e->options, function->global, CONTENT_EXCEPTION_TABLE));
    emit_alignment(e, 4);
    bind_label(e, e->exception_table);

    /* A call that no entry covers would end the program, so entries without a pad fill the space between the others. */
    enum { HEADER_SIZE = 11, AFTER_TYPE_OFFSET = 6 };
    uint64_t sites_size = (2 * (uint64_t)calls->sites.count + 1) * CALL_SITE_SIZE;
    uint64_t types_start = align_up(HEADER_SIZE + sites_size + tables.actions.count, 4);
    Buffer *out = &e->piece->bytes;
    put_byte(out, EH_OMITTED);
    put_byte(out, EH_INDIRECT_RELATIVE);
    put_padded_uleb128(e, types_start + 4 * (uint64_t)function->exception_types.count - AFTER_TYPE_OFFSET);
    put_byte(out, EH_PLAIN);
    put_padded_uleb128(e, sites_size);
    uint32_t covered = start;
    FOR_EACH(site, calls->sites) {
        emit_call_site(e, start, (CallSite){covered, site->start, 0}, 0);
        emit_call_site(e, start, *site, tables.first_actions[site->pad]);
        covered = site->end;
    }
    emit_call_site(e, start, (CallSite){covered, end, 0}, 0);
    put_text(out, buffer_text(&tables.actions));
    put_zeros(out, types_start - HEADER_SIZE - sites_size - tables.actions.count);
    for (uint32_t i = function->exception_types.count; i--;)
        emit_value(e, cells[i].kind ? (LinkValue){cells[i], label_here(e), 0} : (LinkValue){0}, 4);
    put_text(out, buffer_text(&tables.filters));
}
