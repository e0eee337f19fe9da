/* The entries of a function's code: its scopes, its variables and its calls, with their lists. */
#include "dwarf/writer.h"

/* The kinds of entry in a list of DWARF 5. That of a whole range differs between the two sorts of list. */
enum { OFFSET_PAIR = 4, RANGE_BASE, LOCATION_BASE, RANGE_START_END = 6, LOCATION_START_END };

LinkValue address_of(const Writer *w, GlobalId function, CodePoint point) {
    if (w->e->as_text) return (LinkValue){.plus = label_ref(function, point)};
    return (LinkValue){.plus = label_ref(function, w->units[function]->symbol_label), .offset = point};
}

static LinkValue distance(const Writer *w, GlobalId function, CodeRange range) {
    if (w->e->as_text) return (LinkValue){label_ref(function, range.end), label_ref(function, range.start), 0};
    return (LinkValue){.offset = range.end - range.start};
}

static CodePoint start_of(const Writer *w, GlobalId function) {
    return w->units[function]->debug->ranges.items[0].start;
}

/* Text cannot hold the short form of a distance between labels, so in DWARF 5 it has whole addresses. */
static bool has_offsets(const Writer *w) { return !w->e->as_text || w->version < 5; }

static void start_list(Writer *w, DebugSection *section, GlobalId function) {
    if (!has_offsets(w)) return;
    if (w->version < 5)
        put_little(&section->bytes, UINT64_MAX, w->address_size);
    else
        put_byte(&section->bytes, section == &w->ranges ? RANGE_BASE : LOCATION_BASE);
    put_link_value(section, address_of(w, function, start_of(w, function)), w->address_size);
}

static void put_entry(Writer *w, DebugSection *section, GlobalId function, CodeRange range) {
    if (w->version >= 5)
        put_byte(&section->bytes, has_offsets(w)          ? OFFSET_PAIR
                                  : section == &w->ranges ? RANGE_START_END
                                                          : LOCATION_START_END);
    for (int is_end = 0; is_end < 2; is_end++) {
        CodeRange from_start = {start_of(w, function), is_end ? range.end : range.start};
        if (w->version >= 5 && has_offsets(w))
            put_uleb128(&section->bytes, from_start.end - from_start.start);
        else
            put_link_value(section,
                           has_offsets(w) ? distance(w, function, from_start) : address_of(w, function, from_start.end),
                           w->address_size);
    }
}

void put_range(Writer *w, GlobalId function, CodeRange range) {
    start_list(w, &w->ranges, function);
    put_entry(w, &w->ranges, function, range);
}

void end_list(Writer *w, DebugSection *section) {
    put_zeros(&section->bytes, w->version >= 5 ? 1 : 2 * w->address_size);
}

static void add_address(Writer *w, unsigned attribute, GlobalId function, CodePoint point) {
    add_form(w, attribute, DW_FORM_ADDRESS);
    put_link_value(&w->attributes, address_of(w, function, point), w->address_size);
}

static void add_ranges(Writer *w, GlobalId function, const ScopeSummary *scope) {
    const CodeRange *ranges = w->units[function]->debug->ranges.items + scope->first_range;
    if (scope->range_count == 1) {
        add_address(w, DW_AT_LOW_PC, function, ranges->start);
        add_form(w, DW_AT_HIGH_PC, DW_FORM_DATA4);
        put_link_value(&w->attributes, distance(w, function, *ranges), 4);
        return;
    }
    add_offset(w, DW_AT_RANGES, &w->ranges);
    start_list(w, &w->ranges, function);
    for (uint32_t i = 0; i < scope->range_count; i++) put_entry(w, &w->ranges, function, ranges[i]);
    end_list(w, &w->ranges);
}

static void add_locations(Writer *w, GlobalId function, const VariableSummary *variable) {
    const Location *locations = w->units[function]->debug->locations.items + variable->first_location;
    if (metadata_at(w->table, variable->node)->kind == MD_LABEL) {
        add_address(w, DW_AT_LOW_PC, function, locations->range.start);
        return;
    }
    if (variable->is_fixed) {
        add_expression(w, DW_AT_LOCATION, locations->expression);
        return;
    }
    add_offset(w, DW_AT_LOCATION, &w->locations);
    start_list(w, &w->locations, function);
    for (const Location *location = locations; location < locations + variable->location_count; location++) {
        put_entry(w, &w->locations, function, location->range);
        if (w->version >= 5)
            put_uleb128(&w->locations.bytes, location->expression.size);
        else
            put_little(&w->locations.bytes, location->expression.size, 2);
        put_text(&w->locations.bytes, location->expression);
    }
    end_list(w, &w->locations);
}

/* A scope of a subprogram that is inlined anywhere is only an instance, which names an abstract entry. */
static bool is_instance(const Writer *w, const DebugSummary *summary, ScopeId scope) {
    return summary->scopes.items[scope].scope.inlined_at ||
           w->node_traits[summary->scopes.items[0].scope.node] & NODE_IS_ABSTRACT;
}

static DieId make_die(Writer *w, const DebugSummary *summary, ScopeId scope, MetadataId node, unsigned tag,
                      DieId parent) {
    DieId die = new_die(w, tag, parent);
    if (!is_instance(w, summary, scope)) w->entries[node] = die;
    return die;
}

/* The result has the entry of each scope, and then of each variable. A block with nothing of its own has its parent's.
 */
DieId *make_function_dies(Writer *w, const DebugSummary *summary) {
    DieId *dies = NEW_ARRAY(w->arena, DieId, summary->scopes.count + summary->variables.count),
          *variables = dies + summary->scopes.count;
    MetadataId own = summary->scopes.items[0].scope.node;
    const Metadata *subprogram = metadata_at(w->table, own);
    bool stands_apart = is_instance(w, summary, 0) || number_in(subprogram, SUBPROGRAM_DECLARATION);
    DieId outer = stands_apart ? 0 : die_of(w, id_in(w->table, subprogram, SUBPROGRAM_SCOPE));
    if (w->entries[own]) w->node_traits[own] |= NODE_IS_ABSTRACT;
    DieId function =
        make_die(w, summary, 0, own, DW_TAG_SUBPROGRAM, outer && !is_instance(w, summary, 0) ? outer : UNIT_DIE);
    for (uint32_t i = 0; i < summary->variables.count; i++) {
        const VariableSummary *variable = &summary->variables.items[i];
        dies[variable->scope] = UNIT_DIE;
        if (!variable->scope)
            variables[i] =
                make_die(w, summary, 0, variable->node, tag_of(w, metadata_at(w->table, variable->node)), function);
    }
    dies[0] = function;
    const Metadata *types = node_in(w->table, node_in(w->table, subprogram, SUBPROGRAM_TYPE), SUBROUTINE_TYPES);
    if (field_count(types) > 1 && !number_in(types, types->count - 1)) new_die(w, DW_TAG_MORE_PARAMETERS, function);
    for (ScopeId id = 1; id < summary->scopes.count; id++) {
        const ScopeSummary *scope = &summary->scopes.items[id];
        bool is_block = metadata_at(w->table, scope->scope.node)->kind == MD_BLOCK;
        bool is_needed =
            scope->range_count && (!is_block || dies[id] || w->node_traits[scope->scope.node] & NODE_HAS_ENTITIES);
        dies[id] = dies[scope->scope.parent];
        if (is_needed)
            dies[id] = make_die(w, summary, id, scope->scope.node, is_block ? DW_TAG_BLOCK : DW_TAG_INLINED, dies[id]);
        if (!is_instance(w, summary, id)) w->entries[scope->scope.node] = dies[id];
    }
    for (uint32_t i = 0; i < summary->variables.count; i++) {
        const VariableSummary *variable = &summary->variables.items[i];
        if (variable->scope)
            variables[i] = make_die(w, summary, variable->scope, variable->node,
                                    tag_of(w, metadata_at(w->table, variable->node)), dies[variable->scope]);
    }
    return dies;
}

static void add_call_place(Writer *w, MetadataId inlined_at) {
    SourceLocation call = location_of_node(w->table, metadata_at(w->table, inlined_at));
    add_nonzero(w, DW_AT_CALL_FILE, file_of_scope(w->module, call.scope));
    add_number(w, DW_AT_CALL_LINE, call.line);
    add_nonzero(w, DW_AT_CALL_COLUMN, call.column);
}

static void fill_scope(Writer *w, GlobalId function, ScopeId id, const DieId *dies) {
    const DebugSummary *summary = w->units[function]->debug;
    const ScopeSummary *scope = &summary->scopes.items[id];
    fill_die(w, dies[id]);
    if (scope->range_count) add_ranges(w, function, scope);
    if (is_instance(w, summary, id))
        add_reference(w, DW_AT_ORIGIN, die_of(w, scope->scope.node));
    else if (!id)
        describe_subprogram(w, metadata_at(w->table, scope->scope.node), dies[id]);
    if (w->dies.items[dies[id]].tag == DW_TAG_INLINED) add_call_place(w, scope->scope.inlined_at);
    if (id) return;
    const Metadata *first = summary->variables.count ? metadata_at(w->table, summary->variables.items[0].node) : NULL;
    if (first && first->kind == MD_LOCAL_VARIABLE && number_in(first, LOCAL_FLAGS) & DI_OBJECT_POINTER &&
        !summary->variables.items[0].scope)
        add_reference(w, DW_AT_OBJECT_POINTER, dies[summary->scopes.count]);
    add_expression(w, DW_AT_FRAME_BASE, (Text){(const char *)(uint8_t[]){DW_OP_CFA}, 1});
    add_flag(w, w->version >= 5 ? DW_AT_ALL_CALLS : DW_AT_GNU_ALL_CALLS, summary->lists_calls);
}

static DieId callee_die(Writer *w, Ref callee) {
    if (callee.kind != REF_GLOBAL) return 0;
    const Unit *unit = w->units[callee.owner];
    if (unit && unit->debug) return unit->debug->die;
    const Global *declared = module_global(w->module, callee.owner);
    return declared->is_defined ? 0 : die_of(w, declared->subprogram);
}

static void add_call(Writer *w, GlobalId function, const CallSummary *call, DieId parent) {
    bool is_standard = w->version >= 5;
    DieId die = new_die(w, is_standard ? DW_TAG_CALL_SITE : DW_TAG_GNU_CALL_SITE, parent);
    fill_die(w, die);
    add_address(w, is_standard ? DW_AT_RETURN_PC : DW_AT_LOW_PC, function, call->after);
    add_reference(w, is_standard ? DW_AT_CALL_ORIGIN : DW_AT_ORIGIN, callee_die(w, call->callee));
    add_expression(w, is_standard ? DW_AT_CALL_TARGET : DW_AT_GNU_CALL_TARGET, call->target);
    add_flag(w, is_standard ? DW_AT_TAIL_CALL : DW_AT_GNU_TAIL_CALL, call->is_tail);
    for (uint32_t i = 0; i < call->argument_count; i++) {
        CallArgument argument = w->units[function]->debug->arguments.items[call->first_argument + i];
        fill_die(w, new_die(w, is_standard ? DW_TAG_CALL_PARAMETER : DW_TAG_GNU_CALL_PARAMETER, die));
        add_expression(w, DW_AT_LOCATION, argument.place);
        add_expression(w, is_standard ? DW_AT_CALL_VALUE : DW_AT_GNU_CALL_VALUE, argument.value);
    }
}

void fill_function_dies(Writer *w, GlobalId function, const DieId *dies) {
    const DebugSummary *summary = w->units[function]->debug;
    for (ScopeId id = 0; id < summary->scopes.count; id++)
        if (!id || dies[id] != dies[summary->scopes.items[id].scope.parent]) fill_scope(w, function, id, dies);
    for (uint32_t i = 0; i < summary->variables.count; i++) {
        const VariableSummary *variable = &summary->variables.items[i];
        fill_die(w, dies[summary->scopes.count + i]);
        if (variable->location_count) add_locations(w, function, variable);
        if (is_instance(w, summary, variable->scope))
            add_reference(w, DW_AT_ORIGIN, die_of(w, variable->node));
        else
            describe_local(w, metadata_at(w->table, variable->node));
    }
    /* A debugger trusts a function's calls only where it has all of them. */
    if (summary->lists_calls)
        FOR_EACH(call, summary->calls) add_call(w, function, call, dies[0]);
}
