/* The module's one unit of DWARF. Where modules were linked together, it has the name and language of the first. */
#include "dwarf/writer.h"

static const NamedMetadata *units_of_module(const Module *module) { return find_named_metadata(module, "llvm.dbg.cu"); }

/* A unit that asks for no debug information is there for the locations of remarks. */
static const Metadata *first_unit(const Module *module) {
    const NamedMetadata *units = units_of_module(module);
    for (uint32_t i = 0; units && i < units->members.count; i++) {
        const Metadata *unit = metadata_at(&module->metadata, units->members.items[i]);
        if (unit->kind == MD_UNIT && number_in(unit, UNIT_EMISSION)) return unit;
    }
    return NULL;
}

static Text terminated(Text text) { return (Text){text.data, strnlen(text.data, text.size)}; }

/* A name that is not absolute counts from its folder, and that from the unit's. */
static Text file_path(const Module *module, const Metadata *file) {
    const MetadataTable *table = &module->metadata;
    Text name = terminated(text_in(table, file, FILE_NAME)), folder = terminated(text_in(table, file, FILE_FOLDER));
    if (!name.size) name = TEXT("<unknown>");
    if (!folder.size || name.data[0] == '/' ||
        text_equal(folder, text_in(table, node_in(table, first_unit(module), UNIT_FILE), FILE_FOLDER)))
        return name;
    return arena_format(module->arena, "%.*s/%.*s", TEXT_ARG(folder), TEXT_ARG(name));
}

static void number_files(Module *module) {
    const MetadataTable *table = &module->metadata;
    uint32_t *numbers = NEW_ARRAY(module->arena, uint32_t, table->nodes.count + 1);
    Map known = {0};
    PUSH(module->arena, module->files, file_path(module, node_in(table, first_unit(module), UNIT_FILE)));
    *map_slot(module->arena, &known, module->files.items[0]) = 1;
    for (MetadataId id = 1; id <= table->nodes.count; id++) {
        if (metadata_at(table, id)->kind != MD_FILE) continue;
        Text path = file_path(module, metadata_at(table, id));
        uint32_t *number = map_slot(module->arena, &known, path);
        if (!*number) PUSH(module->arena, module->files, path);
        numbers[id] = *number = *number ? *number : module->files.count;
    }
    module->file_numbers = numbers;
}

void prepare_debug_information(Module *module, TextVector *warnings) {
    enum { METADATA_VERSION = 3 };
    const ModuleFlag *version = find_module_flag(module, "Dwarf Version"),
                     *format = find_module_flag(module, "Debug Info Version"),
                     *wide = find_module_flag(module, "DWARF64");
    if (!first_unit(module)) return;
    if (!format || format->number != METADATA_VERSION) {
        PUSH(module->arena, *warnings,
             TEXT("the debug information lacks the flag \"Debug Info Version\" 3, and is left out"));
        return;
    }
    module->dwarf_version = version && version->number >= 5 ? 5 : 4;
    if ((version && version->number != module->dwarf_version) || (wide && wide->number))
        PUSH(module->arena, *warnings,
             arena_format(module->arena, "the debug information is written as 32-bit DWARF %u", module->dwarf_version));
    number_files(module);
    module->has_debug_frames = true;
    FOR_EACH(global, module->globals)
        if ((*global)->kind == GLOBAL_FUNCTION && is_emitted(*global) && may_be_unwound(*global))
            module->has_debug_frames = false;
}

static Text unit_folder(const Module *module) {
    return terminated(
        text_in(&module->metadata, node_in(&module->metadata, first_unit(module), UNIT_FILE), FILE_FOLDER));
}

Text print_debug_files(const Module *module) {
    Buffer out = {.arena = module->arena};
    if (module->has_debug_frames) put_string(&out, "\t.cfi_sections .debug_frame\n");
    if (module->dwarf_version >= 5) {
        /* llvm-mc would drop file 1 if it were spelled as file 0 is. */
        Text own = module->files.items[0];
        put_string(&out, "\t.file 0 ");
        print_string(&out, unit_folder(module));
        put_byte(&out, ' ');
        print_string(&out, arena_format(module->arena, "%s%.*s", own.data[0] == '/' ? "/." : "./", TEXT_ARG(own)));
        put_byte(&out, '\n');
    }
    for (uint32_t number = 1; number <= module->files.count; number++) {
        put_format(&out, "\t.file %u ", number);
        print_string(&out, module->files.items[number - 1]);
        put_byte(&out, '\n');
    }
    return buffer_text(&out);
}

static void put_terminated(Buffer *out, Text text) {
    put_text(out, text);
    put_byte(out, 0);
}

/* Every file is in the unit's folder, or has a path of its own. DWARF 5 also has a file 0. */
static void put_file_table(Writer *w) {
    enum { PATH = 1, FOLDER };
    Buffer *out = &w->lines.bytes;
    if (w->version >= 5) {
        put_bytes(out, (uint8_t[]){1, PATH, DW_FORM_STRING, 1}, 4);
        put_terminated(out, unit_folder(w->module));
        put_bytes(out, (uint8_t[]){2, PATH, DW_FORM_STRING, FOLDER, DW_FORM_UDATA}, 5);
        put_uleb128(out, w->module->files.count + 1);
        put_terminated(out, w->module->files.items[0]);
    }
    put_byte(out, 0);
    FOR_EACH(path, w->module->files) {
        put_terminated(out, *path);
        put_zeros(out, w->version >= 5 ? 1 : 3);
    }
    if (w->version < 5) put_byte(out, 0);
}

static void write_lines(Writer *w) {
    enum { SET_ADDRESS = 2 };
    static const uint8_t parameters[] = {
        1, 1, true, (uint8_t)LINE_BASE, LINE_RANGE, OPCODE_BASE, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
    Buffer *out = &w->lines.bytes;
    put_zeros(out, 4);
    put_little(out, w->version, 2);
    if (w->version >= 5) put_little(out, w->address_size, 2);
    put_zeros(out, 4);
    uint32_t header = out->count;
    put_bytes(out, parameters, sizeof parameters);
    put_file_table(w);
    store_little(out->items + header - 4, out->count - header, 4);
    FOR_EACH(id, w->module->order) {
        const DebugSummary *summary = w->units[*id] ? w->units[*id]->debug : NULL;
        if (!summary || !summary->ranges.count) continue;
        put_bytes(out, (uint8_t[]){0, (uint8_t)(1 + w->address_size), SET_ADDRESS}, 3);
        put_link_value(&w->lines, address_of(w, *id, 0), w->address_size);
        put_text(out, summary->line_program);
    }
    store_little(out->items, out->count - 4, 4);
}

static void write_macros(Writer *w, const Metadata *list, unsigned depth) {
    enum { START_FILE = 3, END_FILE };
    Buffer *out = &w->macros.bytes;
    FOR_MEMBERS(id, w->table, list) {
        const Metadata *node = metadata_at(w->table, id);
        bool is_file = node->kind == MD_MACRO_FILE && depth < MAX_NESTING && !w->entries[id];
        if (!is_file && node->kind != MD_MACRO) continue;
        put_byte(out, is_file ? START_FILE : (uint8_t)number_in(node, MACRO_KIND));
        put_uleb128(out, number_in(node, MACRO_LINE));
        if (is_file) {
            w->entries[id] = true;
            put_uleb128(out, w->module->file_numbers[id_in(w->table, node, MACRO_FILE)]);
            write_macros(w, node_in(w->table, node, MACRO_NODES), depth + 1);
            w->entries[id] = false;
        } else {
            Text value = terminated(text_in(w->table, node, MACRO_VALUE));
            put_format(out, "%.*s%s%.*s", TEXT_ARG(text_in(w->table, node, MACRO_NAME)), value.size ? " " : "",
                       TEXT_ARG(value));
        }
        put_byte(out, is_file ? END_FILE : 0);
    }
}

static void start_list_section(Writer *w, DebugSection *section) {
    if (w->version < 5) return;
    put_zeros(&section->bytes, 4);
    put_little(&section->bytes, w->version | (uint64_t)w->address_size << 16, 8);
}

static void describe_unit(Writer *w, const Metadata *unit) {
    enum { C89 = 1, C, C99 = 0x0c, C11 = 0x1d, C17 = 0x2c };
    uint64_t language = (uint16_t)number_in(unit, UNIT_LANGUAGE);
    w->states_prototypes = language == C89 || language == C || language == C99 || language == C11 || language == C17;
    fill_die(w, new_die(w, DW_TAG_UNIT, 0));
    add_text(w, DW_AT_PRODUCER, unit, UNIT_PRODUCER);
    add_nonzero(w, DW_AT_LANGUAGE, language);
    add_text(w, DW_AT_NAME, node_in(w->table, unit, UNIT_FILE), FILE_NAME);
    add_text(w, DW_AT_FOLDER, node_in(w->table, unit, UNIT_FILE), FILE_FOLDER);
    add_offset(w, DW_AT_LINES, &w->lines);
    if (number_in(unit, UNIT_MACROS)) {
        add_offset(w, DW_AT_MACROS, &w->macros);
        write_macros(w, node_in(w->table, unit, UNIT_MACROS), 0);
        put_byte(&w->macros.bytes, 0);
    }
    bool has_code = false;
    FOR_EACH(id, w->module->order) {
        const DebugSummary *summary = w->units[*id] ? w->units[*id]->debug : NULL;
        if (!summary || !summary->ranges.count) continue;
        if (!has_code) {
            add_form(w, DW_AT_LOW_PC, DW_FORM_ADDRESS);
            put_zeros(&w->attributes.bytes, w->address_size);
            add_offset(w, DW_AT_RANGES, &w->ranges);
        }
        has_code = true;
        put_range(w, *id, summary->ranges.items[0]);
    }
    if (has_code) end_list(w, &w->ranges);
    fill_die(w, w->index_type = new_die(w, DW_TAG_BASE_TYPE, UNIT_DIE));
    add_form(w, DW_AT_NAME, DW_FORM_STRING);
    put_terminated(&w->attributes.bytes, TEXT("__ARRAY_SIZE_TYPE__"));
    add_number(w, DW_AT_BYTE_SIZE, 8);
    add_number(w, DW_AT_ENCODING, DW_ATE_UNSIGNED);
}

/* The parts of a variable are kept in the order of their bits. */
static void add_static_expression(Writer *w, Ref global, MetadataId id) {
    const Metadata *node = metadata_at(w->table, id);
    if (node->kind != MD_GLOBAL_EXPRESSION || w->entries[id]) return;
    w->entries[id] = true;
    StaticExpression part = {global, id_in(w->table, node, GLOBAL_EXPRESSION_EXPRESSION), 0};
    DebugExpression expression = expression_of_node(metadata_at(w->table, part.expression));
    uint32_t start = take_fragment(&expression).start;
    RESERVE(w->arena, w->expressions, 1);
    uint32_t *link = &w->first_expressions[id_in(w->table, node, GLOBAL_EXPRESSION_VARIABLE)];
    for (unsigned passed = 0; *link && passed < MAX_NESTING; passed++, link = &w->expressions.items[*link - 1].next) {
        expression = expression_of_node(metadata_at(w->table, w->expressions.items[*link - 1].expression));
        if (take_fragment(&expression).start > start) break;
    }
    part.next = *link;
    w->expressions.items[w->expressions.count++] = part;
    *link = w->expressions.count;
}

/* Lists what the units name themselves, and notes the blocks that those are in. */
static IndexVector list_roots(Writer *w) {
    static const uint8_t lists[] = {UNIT_GLOBALS, UNIT_ENUMS, UNIT_TYPES, UNIT_IMPORTS};
    IndexVector roots = {0};
    FOR_EACH(described, w->module->described)
        if (is_emitted(module_global(w->module, described->global)))
            add_static_expression(w, global_ref(described->global), described->node);
    FOR_EACH(id, units_of_module(w->module)->members) {
        for (size_t i = 0; i < COUNT_OF(lists); i++) {
            const Metadata *list = node_in(w->table, metadata_at(w->table, *id), lists[i]);
            FOR_MEMBERS(member, w->table, list) {
                add_static_expression(w, (Ref){0}, member);
                MetadataId root = lists[i] == UNIT_GLOBALS
                                      ? id_in(w->table, metadata_at(w->table, member), GLOBAL_EXPRESSION_VARIABLE)
                                      : member;
                if (lists[i] == UNIT_GLOBALS)
                    w->node_traits[id_in(w->table, metadata_at(w->table, root), STATIC_SCOPE)] |= NODE_HAS_ENTITIES;
                PUSH(w->arena, roots, root);
            }
        }
    }
    return roots;
}

static void write_entries(Writer *w) {
    IndexVector roots = list_roots(w), functions = {0};
    FOR_EACH(id, w->module->order) {
        if (!w->units[*id] || !w->units[*id]->debug) continue;
        PUSH(w->arena, functions, *id);
        FOR_EACH(scope, w->units[*id]->debug->scopes)
            if (scope->scope.inlined_at) w->node_traits[scope->scope.node] |= NODE_IS_ABSTRACT;
    }
    DieId **dies = NEW_UNSET(w->arena, DieId *, functions.count);
    for (uint32_t i = 0; i < functions.count; i++) {
        DebugSummary *summary = w->units[functions.items[i]]->debug;
        dies[i] = make_function_dies(w, summary);
        summary->die = dies[i][0];
    }
    for (uint32_t i = 0; i < functions.count; i++) {
        fill_function_dies(w, functions.items[i], dies[i]);
        const Metadata *retained =
            node_in(w->table, metadata_at(w->table, w->units[functions.items[i]]->debug->scopes.items[0].scope.node),
                    SUBPROGRAM_RETAINED);
        FOR_MEMBERS(member, w->table, retained)
            if (metadata_at(w->table, member)->kind != MD_LOCAL_VARIABLE &&
                metadata_at(w->table, member)->kind != MD_LABEL)
                die_of(w, member);
        fill_pending(w);
    }
    /* A global goes before its scope's other entries, so the last is made first. */
    for (uint32_t i = roots.count; i--;) die_of(w, roots.items[i]);
    fill_pending(w);
}

static void emit_section(Writer *w, const DebugSection *section, const char *name) {
    Emitter *e = w->e;
    bool merges = section == &w->strings;
    if (!section->bytes.count && section != &w->lines) return;
    switch_section(e, (SectionSpec){.name = text_of(name),
                                    .entry_size = merges,
                                    .flags = merges ? SECTION_MERGED | SECTION_STRINGS : 0});
    bind_label(e, section->label);
    e->piece->bytes = section->bytes;
    e->piece->fixups = section->fixups;
}

static void emit_list_section(Writer *w, DebugSection *section, const char *old_name, const char *name) {
    enum { HEADER_SIZE = 12 };
    if (w->version >= 5 && section->bytes.count == HEADER_SIZE) return;
    if (w->version >= 5) store_little(section->bytes.items, section->bytes.count - 4, 4);
    emit_section(w, section, w->version >= 5 ? name : old_name);
}

void emit_debug_information(Emitter *e, Unit *const *units) {
    const Module *module = e->module;
    size_t nodes = module->metadata.nodes.count + 1;
    Writer w = {e,
                e->arena,
                module,
                &module->metadata,
                units,
                module->dwarf_version,
                module->layout.pointer_bits / 8U,
                .shape.arena = e->arena,
                .entries = NEW_ARRAY(e->arena, uint32_t, nodes),
                .node_traits = NEW_ARRAY(e->arena, uint8_t, nodes),
                .first_expressions = NEW_ARRAY(e->arena, uint32_t, nodes)};
    DebugSection *sections[] = {&w.info,   &w.abbreviations, &w.strings, &w.lines,
                                &w.ranges, &w.locations,     &w.macros,  &w.attributes};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        *sections[i] = (DebugSection){.bytes.arena = e->arena, .label = new_label(e)};
    RESERVE(w.arena, w.dies, nodes);
    RESERVE(w.arena, w.attributes.bytes, 16 * nodes);
    RESERVE(w.arena, w.attributes.fixups, 2 * nodes);
    PUSH(w.arena, w.dies, (Die){0});
    start_list_section(&w, &w.ranges);
    start_list_section(&w, &w.locations);
    describe_unit(&w, first_unit(module));
    write_entries(&w);
    lay_out_dies(&w);
    if (!e->as_text) write_lines(&w);
    emit_section(&w, &w.info, ".debug_info");
    emit_section(&w, &w.abbreviations, ".debug_abbrev");
    emit_section(&w, &w.strings, ".debug_str");
    emit_section(&w, &w.macros, ".debug_macinfo");
    emit_list_section(&w, &w.ranges, ".debug_ranges", ".debug_rnglists");
    emit_list_section(&w, &w.locations, ".debug_loc", ".debug_loclists");
    emit_section(&w, &w.lines, ".debug_line");
}
