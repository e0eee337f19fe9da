/* The entries of a function's code: its scopes, its variables and its calls, with their lists. */
#include "dwarf/writer.h"

#include <assert.h>

/* The kinds of entry in DWARF 5's lists of ranges, and in those of locations. */
enum { INDEXED_BASE = 1, OFFSET_PAIR = 4 };
enum { RANGE_BASE = 5, RANGE_START_END = 6 };
enum { LOCATION_BASE = 6, LOCATION_START_END = 7 };
/* The one that is used in the locations of a split unit of DWARF 4. */
enum { GNU_INDEXED_START_LENGTH = 3 };

LinkValue address_of(const Writer *w, GlobalId function, CodePoint point) {
    if (w->e->as_text) return (LinkValue){.plus = label_ref(function, point)};
    return (LinkValue){.plus = label_ref(function, w->units[function]->symbol_label), .offset = point};
}

LinkValue size_of_range(const Writer *w, GlobalId function, CodeRange range) {
    if (w->e->as_text) return (LinkValue){label_ref(function, range.end), label_ref(function, range.start), 0};
    return (LinkValue){.offset = range.end - range.start};
}

static CodePoint start_of(const Writer *w, GlobalId function) {
    return w->units[function]->debug->ranges.items[0].start;
}

/* Text cannot hold the short form of a distance between labels, so in DWARF 5 it has whole addresses where it may. */
static bool has_offsets(const Writer *w) { return !w->e->as_text || w->version < 5 || w->is_split; }

static bool has_gnu_entries(const Writer *w, const DebugSection *section) {
    return w->is_split && w->version < 5 && section == &w->locations;
}

static void put_address_index(Writer *w, Buffer *out, GlobalId function, CodePoint point) {
    put_uleb128(out, index_of_address(w, address_of(w, function, point), 0));
}

static void put_uleb128_size(Writer *w, DebugSection *section, GlobalId function, CodeRange range) {
    enum { PADDED_SIZE = 5 };
    if (!w->e->as_text) {
        put_uleb128(&section->bytes, range.end - range.start);
        return;
    }
    put_link_value(section, size_of_range(w, function, range), PADDED_SIZE);
    LAST(section->fixups).is_uleb128 = true;
}

/* Makes the function's start the base that the following entries count from. */
static void start_list(Writer *w, DebugSection *section, GlobalId function) {
    if (!has_offsets(w) || has_gnu_entries(w, section)) return;
    if (w->is_split && w->version >= 5) {
        put_byte(&section->bytes, INDEXED_BASE);
        put_address_index(w, &section->bytes, function, start_of(w, function));
        return;
    }
    if (w->version < 5)
        put_little(&section->bytes, UINT64_MAX, w->address_size);
    else
        put_byte(&section->bytes, section == &w->ranges ? RANGE_BASE : LOCATION_BASE);
    put_link_value(section, address_of(w, function, start_of(w, function)), w->address_size);
}

static void put_entry(Writer *w, DebugSection *section, GlobalId function, CodeRange range) {
    CodePoint base = start_of(w, function);
    if (has_gnu_entries(w, section)) {
        put_byte(&section->bytes, GNU_INDEXED_START_LENGTH);
        put_address_index(w, &section->bytes, function, range.start);
        put_link_value(section, size_of_range(w, function, range), 4);
    } else if (w->version < 5) {
        put_link_value(section, size_of_range(w, function, (CodeRange){base, range.start}), w->address_size);
        put_link_value(section, size_of_range(w, function, (CodeRange){base, range.end}), w->address_size);
    } else if (has_offsets(w)) {
        put_byte(&section->bytes, OFFSET_PAIR);
        put_uleb128_size(w, section, function, (CodeRange){base, range.start});
        put_uleb128_size(w, section, function, (CodeRange){base, range.end});
    } else {
        put_byte(&section->bytes, section == &w->ranges ? RANGE_START_END : LOCATION_START_END);
        put_link_value(section, address_of(w, function, range.start), w->address_size);
        put_link_value(section, address_of(w, function, range.end), w->address_size);
    }
}

void put_range(Writer *w, GlobalId function, CodeRange range) {
    start_list(w, &w->ranges, function);
    put_entry(w, &w->ranges, function, range);
}

void end_list(Writer *w, DebugSection *section) {
    put_zeros(&section->bytes, w->version >= 5 || has_gnu_entries(w, section) ? 1 : 2 * w->address_size);
}

static void add_address(Writer *w, unsigned attribute, GlobalId function, CodePoint point) {
    if (w->is_split) {
        add_form(w, attribute, w->version >= 5 ? DW_FORM_ADDRESS_INDEX : DW_FORM_GNU_ADDRESS_INDEX);
        put_address_index(w, &w->attributes.bytes, function, point);
        return;
    }
    add_form(w, attribute, DW_FORM_ADDRESS);
    put_link_value(&w->attributes, address_of(w, function, point), w->address_size);
}

static void add_ranges(Writer *w, GlobalId function, const ScopeSummary *scope) {
    const CodeRange *ranges = w->units[function]->debug->ranges.items + scope->first_range;
    if (scope->range_count == 1) {
        add_address(w, DW_AT_LOW_PC, function, ranges->start);
        add_form(w, DW_AT_HIGH_PC, DW_FORM_DATA4);
        put_link_value(&w->attributes, size_of_range(w, function, *ranges), 4);
        return;
    }
    add_next_list(w, DW_AT_RANGES, &w->ranges);
    start_list(w, &w->ranges, function);
    for (uint32_t i = 0; i < scope->range_count; i++) put_entry(w, &w->ranges, function, ranges[i]);
    end_list(w, &w->ranges);
}

static void add_locations(Writer *w, GlobalId function, const VariableSummary *variable) {
    const Location *locations = w->units[function]->debug->locations.items + variable->first_location;
    if (metadata_at(w->table, variable->node)->kind == MD_LABEL) {
        add_address(w, DW_AT_LOW_PC, function, locations->range.start);
        offer_to_index(w, variable->node, w->filling, true);
        return;
    }
    if (variable->is_fixed) {
        add_expression(w, DW_AT_LOCATION, locations->expression);
        return;
    }
    add_next_list(w, DW_AT_LOCATION, &w->locations);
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
    return is_inlined(&summary->scopes.items[scope].scope) ||
           w->node_traits[summary->scopes.items[0].scope.node] & NODE_IS_ABSTRACT;
}

static DieId make_die(Writer *w, const DebugSummary *summary, ScopeId scope, MetadataId node, unsigned tag,
                      DieId parent) {
    DieId die = new_die(w, tag, parent);
    if (!is_instance(w, summary, scope)) w->entries[node] = die;
    return die;
}

/* An instance, and the definition of a member, stand in the unit. Any other function stands in its scope. */
static DieId make_subprogram_die(Writer *w, const DebugSummary *summary) {
    MetadataId own = summary->scopes.items[0].scope.node;
    const Metadata *subprogram = metadata_at(w->table, own);
    bool stands_apart = is_instance(w, summary, 0) || number_in(subprogram, SUBPROGRAM_DECLARATION);
    DieId outer = stands_apart ? 0 : die_of(w, id_in(w->table, subprogram, SUBPROGRAM_SCOPE));
    /* Where something has named the subprogram already, the entry that it got for that is the abstract one. */
    if (w->entries[own]) w->node_traits[own] |= NODE_IS_ABSTRACT;
    return make_die(w, summary, 0, own, DW_TAG_SUBPROGRAM, outer && !is_instance(w, summary, 0) ? outer : UNIT_DIE);
}

static DieId make_variable_die(Writer *w, const DebugSummary *summary, const VariableSummary *variable, DieId parent) {
    return make_die(w, summary, variable->scope, variable->node, tag_of(w, metadata_at(w->table, variable->node)),
                    parent);
}

/* The list of a variadic function's types ends in a null. */
static bool is_variadic(const Writer *w, const Metadata *subprogram) {
    const Metadata *types = node_in(w->table, node_in(w->table, subprogram, SUBPROGRAM_TYPE), SUBROUTINE_TYPES);
    return field_count(types) > 1 && !number_in(types, types->count - 1);
}

/* The entry of an inner scope, or `parent` where it has no code, or is a block with nothing of its own. */
static DieId make_scope_die(Writer *w, const DebugSummary *summary, ScopeId id, bool has_variables, DieId parent) {
    const ScopeSummary *scope = &summary->scopes.items[id];
    MetadataId node = scope->scope.node;
    bool is_block = metadata_at(w->table, node)->kind == MD_BLOCK;
    bool is_needed = scope->range_count && (!is_block || has_variables || w->node_traits[node] & NODE_HAS_ENTITIES);
    DieId die = is_needed ? new_die(w, is_block ? DW_TAG_BLOCK : DW_TAG_INLINED, parent) : parent;
    if (!is_instance(w, summary, id)) w->entries[node] = die;
    return die;
}

/* The result has the entry of each scope, and then that of each variable. */
DieId *make_function_dies(Writer *w, const DebugSummary *summary) {
    DieId *dies = NEW_ARRAY(w->arena, DieId, summary->scopes.count + summary->variables.count);
    DieId *variable_dies = dies + summary->scopes.count;
    bool *has_variables = NEW_ARRAY(w->arena, bool, summary->scopes.count);
    dies[0] = make_subprogram_die(w, summary);
    /* The function's own variables come first, since its parameters are among them. */
    for (uint32_t i = 0; i < summary->variables.count; i++) {
        const VariableSummary *variable = &summary->variables.items[i];
        has_variables[variable->scope] = true;
        if (!variable->scope) variable_dies[i] = make_variable_die(w, summary, variable, dies[0]);
    }
    if (is_variadic(w, metadata_at(w->table, summary->scopes.items[0].scope.node)))
        new_die(w, DW_TAG_MORE_PARAMETERS, dies[0]);
    for (ScopeId id = 1; id < summary->scopes.count; id++) {
        ScopeId parent = summary->scopes.items[id].scope.parent;
        assert(parent < id);
        dies[id] = make_scope_die(w, summary, id, has_variables[id], dies[parent]);
    }
    for (uint32_t i = 0; i < summary->variables.count; i++) {
        const VariableSummary *variable = &summary->variables.items[i];
        if (variable->scope) variable_dies[i] = make_variable_die(w, summary, variable, dies[variable->scope]);
    }
    return dies;
}

static void add_call_place(Writer *w, const Position *call) {
    add_nonzero(w, DW_AT_CALL_FILE, call->file);
    add_number(w, DW_AT_CALL_LINE, call->line);
    add_nonzero(w, DW_AT_CALL_COLUMN, call->column);
    add_nonzero(w, DW_AT_GNU_DISCRIMINATOR, call->discriminator);
}

static void fill_scope(Writer *w, GlobalId function, ScopeId id, const DieId *dies) {
    const DebugSummary *summary = w->units[function]->debug;
    const ScopeSummary *scope = &summary->scopes.items[id];
    fill_die(w, dies[id]);
    if (scope->range_count) add_ranges(w, function, scope);
    if (w->dies.items[dies[id]].tag != DW_TAG_BLOCK) offer_to_index(w, scope->scope.node, dies[id], scope->range_count);
    if (is_instance(w, summary, id))
        add_reference(w, DW_AT_ORIGIN, die_of(w, scope->scope.node));
    else if (!id)
        describe_subprogram(w, metadata_at(w->table, scope->scope.node), dies[id]);
    if (w->dies.items[dies[id]].tag == DW_TAG_INLINED) add_call_place(w, &scope->call);
    if (id) return;
    /* The rest is for the function itself. A member function's first variable is `this`. */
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

/* DWARF 4 has call sites only as an extension of GNU's, under other numbers. */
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
