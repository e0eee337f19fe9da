/* The module's one compile unit. Where modules were linked together, it has the name and language of the first.
 *
 * Split DWARF keeps that unit from the linker, in sections whose names end in ".dwo". The linker sees a *skeleton*,
 * which names their file, with the line table and a table of every address that they use. */
#include "dwarf/writer.h"

static const NamedMetadata *units_of_module(const Module *module) { return find_named_metadata(module, "llvm.dbg.cu"); }

/* A unit that asks for no debug information is there for the locations of remarks. */
static const Metadata *first_unit(const Module *module) {
    const NamedMetadata *units = units_of_module(module);
    if (!units) return NULL;
    for (uint32_t i = 0; i < units->members.count; i++) {
        const Metadata *unit = metadata_at(&module->metadata, units->members.items[i]);
        if (unit->kind == MD_UNIT && number_in(unit, UNIT_EMISSION)) return unit;
    }
    return NULL;
}

/* The file of the unit that is written. Lines that only remarks want have none. */
static const Metadata *own_file(const Module *module) {
    const Metadata *unit = first_unit(module);
    return unit ? node_in(&module->metadata, unit, UNIT_FILE) : metadata_at(&module->metadata, 0);
}

/* On whichever system the front end ran. */
static bool is_absolute(Text path) {
    if (path.size > 2 && is_letter(path.data[0]) && path.data[1] == ':') path = text_after(path, 2);
    return text_starts_with(path, "/") || text_starts_with(path, "\\");
}

/* A name that is not absolute counts from its folder, and that from the unit's. */
static Text file_path(const Module *module, const Metadata *file) {
    const MetadataTable *table = &module->metadata;
    Text name = up_to_zero(text_in(table, file, FILE_NAME));
    Text folder = up_to_zero(text_in(table, file, FILE_FOLDER));
    if (!name.size) name = TEXT("<unknown>");
    if (!folder.size || is_absolute(name) || text_equal(folder, text_in(table, own_file(module), FILE_FOLDER)))
        return name;
    return arena_format(module->arena, "%.*s/%.*s", TEXT_ARG(folder), TEXT_ARG(name));
}

/* Files count from 1, which is the unit's own. Nodes with the same path share a number. */
static void number_files(Module *module) {
    const MetadataTable *table = &module->metadata;
    uint32_t *numbers = NEW_ARRAY(module->arena, uint32_t, table->nodes.count + 1);
    Map known = {0};
    PUSH(module->arena, module->files, file_path(module, own_file(module)));
    *map_slot(module->arena, &known, module->files.items[0]) = 1;
    for (MetadataId id = 1; id <= table->nodes.count; id++) {
        if (metadata_at(table, id)->kind != MD_FILE) continue;
        Text path = file_path(module, metadata_at(table, id));
        uint32_t *number = map_slot(module->arena, &known, path);
        if (!*number) {
            PUSH(module->arena, module->files, path);
            *number = module->files.count;
        }
        numbers[id] = *number;
    }
    module->file_numbers = numbers;
}

void prepare_debug_information(Module *module, const OutputChoices *choices, TextVector *warnings) {
    enum { METADATA_VERSION = 3 };
    const ModuleFlag *version = find_module_flag(module, "Dwarf Version");
    const ModuleFlag *format = find_module_flag(module, "Debug Info Version");
    const ModuleFlag *wide = find_module_flag(module, "DWARF64");
    if (!first_unit(module)) {
        if (module->has_remarks) number_files(module);
        return;
    }
    if (!format || format->number != METADATA_VERSION) {
        PUSH(module->arena, *warnings,
             TEXT("the debug information lacks the flag \"Debug Info Version\" 3, and is left out"));
        return;
    }
    int64_t wanted = version ? version->number : 4;
    if (choices->dwarf_version) wanted = choices->dwarf_version;
    module->dwarf_version = wanted >= 5 ? 5 : 4;
    if (wanted != module->dwarf_version || (wide && wide->number))
        PUSH(module->arena, *warnings,
             arena_format(module->arena, "the debug information is written as 32-bit DWARF %u", module->dwarf_version));
    number_files(module);
    module->has_debug_frames = true;
    FOR_EACH(global, module->globals)
        if ((*global)->kind == GLOBAL_FUNCTION && is_emitted(*global) && may_be_unwound(*global))
            module->has_debug_frames = false;
}

static Text unit_folder(const Module *module) {
    return up_to_zero(
        text_in(&module->metadata, node_in(&module->metadata, first_unit(module), UNIT_FILE), FILE_FOLDER));
}

Text full_path_of_file(const Module *module, uint32_t number) {
    Text path = module->files.items[number - 1];
    Text folder = unit_folder(module);
    if (text_starts_with(path, "/") || !folder.size) return path;
    return arena_format(module->arena, "%.*s/%.*s", TEXT_ARG(folder), TEXT_ARG(path));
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

/* In both versions there is one folder, the unit's. A file elsewhere has that in its path. */
static void put_files_of_dwarf_4(Writer *w) {
    Buffer *out = &w->lines.bytes;
    put_byte(out, 0); /* no further folders */
    FOR_EACH(path, w->module->files) {
        put_terminated(out, *path);
        put_zeros(out, 3); /* its folder, time and size */
    }
    put_byte(out, 0);
}

static void put_file_of_dwarf_5(Buffer *out, Text path) {
    put_terminated(out, path);
    put_byte(out, 0); /* its folder */
}

/* Each table starts with the number of its columns, the meaning and form of each, and the number of its rows. */
static void put_files_of_dwarf_5(Writer *w) {
    enum { PATH = 1, FOLDER };
    static const uint8_t folder_columns[] = {1, PATH, DW_FORM_STRING};
    static const uint8_t file_columns[] = {2, PATH, DW_FORM_STRING, FOLDER, DW_FORM_UDATA};
    Buffer *out = &w->lines.bytes;
    put_bytes(out, folder_columns, sizeof folder_columns);
    put_uleb128(out, 1);
    put_terminated(out, unit_folder(w->module));
    put_bytes(out, file_columns, sizeof file_columns);
    put_uleb128(out, w->module->files.count + 1);
    put_file_of_dwarf_5(out, w->module->files.items[0]); /* the unit's file is also number 0 */
    FOR_EACH(path, w->module->files) put_file_of_dwarf_5(out, *path);
}

static void put_line_header(Writer *w) {
    enum { ADDRESS_STEP = 1, OPERATIONS_PER_INSTRUCTION = 1, STARTS_AS_STATEMENT = 1 };
    static const uint8_t parameters[] = {
        ADDRESS_STEP, OPERATIONS_PER_INSTRUCTION, STARTS_AS_STATEMENT, (uint8_t)LINE_BASE, LINE_RANGE, OPCODE_BASE};
    static const uint8_t operands_of_standard_opcodes[OPCODE_BASE - 1] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
    Buffer *out = &w->lines.bytes;
    put_zeros(out, OFFSET_SIZE); /* the section's length */
    put_little(out, w->version, 2);
    if (w->version >= 5) put_little(out, w->address_size, 2); /* and no segments */
    put_zeros(out, OFFSET_SIZE);                              /* the length of the header's rest */
    uint32_t rest = out->count;
    put_bytes(out, parameters, sizeof parameters);
    put_bytes(out, operands_of_standard_opcodes, sizeof operands_of_standard_opcodes);
    if (w->version >= 5)
        put_files_of_dwarf_5(w);
    else
        put_files_of_dwarf_4(w);
    store_little(out->items + rest - OFFSET_SIZE, out->count - rest, OFFSET_SIZE);
}

/* Each function is a sequence of its own, which starts by setting the address. */
static void write_lines(Writer *w) {
    enum { EXTENDED_OPCODE = 0, SET_ADDRESS = 2 };
    Buffer *out = &w->lines.bytes;
    put_line_header(w);
    FOR_EACH(id, w->module->order) {
        const DebugSummary *summary = summary_with_code(w, *id);
        if (!summary) continue;
        put_bytes(out, (uint8_t[]){EXTENDED_OPCODE, (uint8_t)(1 + w->address_size), SET_ADDRESS}, 3);
        put_link_value(&w->lines, address_of(w, *id, 0), w->address_size);
        put_text(out, summary->line_program);
    }
    set_unit_length(&w->lines);
}

/* A file that includes itself, as only damaged input can say, is left out the second time. */
static void write_macros(Writer *w, const Metadata *list, unsigned depth) {
    enum { START_FILE = 3, END_FILE };
    Buffer *out = &w->macros.bytes;
    FOR_MEMBERS(id, w->table, list) {
        const Metadata *node = metadata_at(w->table, id);
        bool is_file = node->kind == MD_MACRO_FILE && depth < MAX_NESTING && !w->is_met[id];
        if (!is_file && node->kind != MD_MACRO) continue;
        put_byte(out, is_file ? START_FILE : (uint8_t)number_in(node, MACRO_KIND));
        put_uleb128(out, number_in(node, MACRO_LINE));
        if (is_file) {
            w->is_met[id] = true;
            put_uleb128(out, w->module->file_numbers[id_in(w->table, node, MACRO_FILE)]);
            write_macros(w, node_in(w->table, node, MACRO_NODES), depth + 1);
            w->is_met[id] = false;
        } else {
            Text value = up_to_zero(text_in(w->table, node, MACRO_VALUE));
            put_format(out, "%.*s%s%.*s", TEXT_ARG(text_in(w->table, node, MACRO_NAME)), value.size ? " " : "",
                       TEXT_ARG(value));
        }
        put_byte(out, is_file ? END_FILE : 0);
    }
}

static void add_unit_ranges(Writer *w) {
    bool has_code = false;
    FOR_EACH(id, w->module->order) {
        const DebugSummary *summary = summary_with_code(w, *id);
        if (!summary) continue;
        if (!has_code) {
            add_form(w, DW_AT_LOW_PC, DW_FORM_ADDRESS);
            put_zeros(&w->attributes.bytes, w->address_size);
            add_next_list(w, DW_AT_RANGES, &w->ranges);
        }
        has_code = true;
        put_range(w, *id, summary->ranges.items[0]);
    }
    if (has_code) end_list(w, &w->ranges);
}

typedef enum NameIndex { NO_INDEX, NAME_TABLE, PUBLIC_NAMES, GNU_PUBLIC_NAMES } NameIndex;

static NameIndex choose_name_index(const Writer *w, const Metadata *unit) {
    enum { ASKS_FOR_USUAL, ASKS_FOR_GNU, FULL_EMISSION = 1 };
    NameIndexChoice choice = w->e->options->choices.name_index;
    uint64_t asked = number_in(unit, UNIT_NAME_INDEX);
    if (asked == ASKS_FOR_GNU) return GNU_PUBLIC_NAMES;
    if (asked != ASKS_FOR_USUAL || w->module->is_in_memory) return NO_INDEX;
    if (choice == DWARF_NAME_INDEX || (w->version >= 5 && choice != NO_NAME_INDEX)) return NAME_TABLE;
    return w->version < 5 && number_in(unit, UNIT_EMISSION) == FULL_EMISSION ? PUBLIC_NAMES : NO_INDEX;
}

/* What stands in the unit that the linker sees. */
static void add_linked_attributes(Writer *w, NameIndex index) {
    add_section_offset(w, DW_AT_LINES, offset_into(w, &w->lines, 0));
    add_flag(w, DW_AT_GNU_PUBLIC_NAMES, index >= PUBLIC_NAMES);
    add_unit_ranges(w);
}

/* Before DWARF 5 the signature that joins a split unit to its skeleton is no part of the header. It comes first in the
 * entry, which is where sign_split_unit looks for it. */
static void add_split_attributes(Writer *w, uint64_t signature) {
    if (w->version < 5) {
        add_form(w, DW_AT_GNU_SPLIT_ID, DW_FORM_DATA8);
        put_little(&w->attributes.bytes, signature, SIGNATURE_SIZE);
    }
    add_string(w, w->version >= 5 ? DW_AT_SPLIT_NAME : DW_AT_GNU_SPLIT_NAME,
               text_of(w->e->options->choices.split_dwarf_name));
}

static void describe_unit(Writer *w, const Metadata *unit, NameIndex index) {
    enum { C89 = 1, C, C99 = 0x0c, C11 = 0x1d, C17 = 0x2c };
    unsigned language = (uint16_t)number_in(unit, UNIT_LANGUAGE);
    w->language = language;
    w->states_prototypes = language == C89 || language == C || language == C99 || language == C11 || language == C17;
    start_dwarf_unit(w, DW_TAG_UNIT);
    if (w->is_split) add_split_attributes(w, 0);
    add_text(w, DW_AT_PRODUCER, unit, UNIT_PRODUCER);
    add_nonzero(w, DW_AT_LANGUAGE, language);
    add_text(w, DW_AT_NAME, node_in(w->table, unit, UNIT_FILE), FILE_NAME);
    if (number_in(unit, UNIT_MACROS)) {
        add_section_offset(w, DW_AT_MACROS, offset_into(w, &w->macros, 0));
        write_macros(w, node_in(w->table, unit, UNIT_MACROS), 0);
        put_byte(&w->macros.bytes, 0);
    }
    if (w->is_split) return;
    add_text(w, DW_AT_FOLDER, node_in(w->table, unit, UNIT_FILE), FILE_FOLDER);
    add_linked_attributes(w, index);
}

/* The parts of a variable are kept in the order of their bits. */
static void add_static_expression(Writer *w, Ref global, MetadataId id) {
    const Metadata *node = metadata_at(w->table, id);
    if (node->kind != MD_GLOBAL_EXPRESSION || w->is_met[id]) return;
    w->is_met[id] = true;
    StaticExpression part = {global, id_in(w->table, node, GLOBAL_EXPRESSION_EXPRESSION), 0};
    DebugExpression expression = expression_of_node(metadata_at(w->table, part.expression));
    uint32_t start = take_fragment(&expression).start;
    RESERVE(w->arena, w->expressions, 1);
    uint32_t *link = &w->first_expressions[id_in(w->table, node, GLOBAL_EXPRESSION_VARIABLE)];
    for (unsigned passed = 0; *link && passed < MAX_NESTING; passed++) {
        expression = expression_of_node(metadata_at(w->table, w->expressions.items[*link - 1].expression));
        if (take_fragment(&expression).start > start) break;
        link = &w->expressions.items[*link - 1].next;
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
                MetadataId root = member;
                if (lists[i] == UNIT_GLOBALS) {
                    root = id_in(w->table, metadata_at(w->table, member), GLOBAL_EXPRESSION_VARIABLE);
                    w->node_traits[id_in(w->table, metadata_at(w->table, root), STATIC_SCOPE)] |= NODE_HAS_ENTITIES;
                }
                PUSH(w->arena, roots, root);
            }
        }
    }
    return roots;
}

/* A function may keep local types and imports that nothing else names. Its variables and labels have their entries. */
static void make_retained_dies(Writer *w, const DebugSummary *summary) {
    const Metadata *subprogram = metadata_at(w->table, summary->scopes.items[0].scope.node);
    const Metadata *retained = node_in(w->table, subprogram, SUBPROGRAM_RETAINED);
    FOR_MEMBERS(member, w->table, retained) {
        const Metadata *node = metadata_at(w->table, member);
        if (node->kind != MD_LOCAL_VARIABLE && node->kind != MD_LABEL) die_of(w, member);
    }
}

/* The entries of all functions are made before any is filled, so that a call site can name its callee's. */
static void write_entries(Writer *w) {
    IndexVector roots = list_roots(w);
    IndexVector functions = {0};
    FOR_EACH(id, w->module->order) {
        if (!w->units[*id] || !w->units[*id]->debug) continue;
        PUSH(w->arena, functions, *id);
        FOR_EACH(scope, w->units[*id]->debug->scopes)
            if (is_inlined(&scope->scope)) w->node_traits[scope->scope.node] |= NODE_IS_ABSTRACT;
    }
    DieId **dies = NEW_UNSET(w->arena, DieId *, functions.count);
    for (uint32_t i = 0; i < functions.count; i++) {
        DebugSummary *summary = w->units[functions.items[i]]->debug;
        dies[i] = make_function_dies(w, summary);
        summary->die = dies[i][0];
    }
    for (uint32_t i = 0; i < functions.count; i++) {
        fill_function_dies(w, functions.items[i], dies[i]);
        make_retained_dies(w, w->units[functions.items[i]]->debug);
        fill_pending(w);
    }
    /* A global goes before its scope's other entries, so the last is made first. */
    for (uint32_t i = roots.count; i--;) die_of(w, roots.items[i]);
    fill_pending(w);
}

/* The signature follows the contents, so that a debugger notices a stale file. */
static uint64_t sign_split_unit(const Writer *w, DebugSection *unit) {
    enum { FIRST_CODE_SIZE = 1 };
    uint64_t signature = extend_signature(0, unit_folder(w->module));
    signature = extend_signature(signature, buffer_text(&unit->bytes));
    signature = extend_signature(signature, buffer_text(&w->strings.bytes));
    signature = extend_signature(signature, buffer_text(&w->locations.bytes));
    uint8_t *entry = unit->bytes.items + w->dies.items[UNIT_DIE].offset;
    store_little(w->version >= 5 ? entry - SIGNATURE_SIZE : entry + FIRST_CODE_SIZE, signature, SIGNATURE_SIZE);
    return signature;
}

static void emit_abbreviations(Writer *w) {
    put_byte(&w->abbreviations.bytes, 0);
    emit_unless_empty(w, &w->abbreviations, ".debug_abbrev");
}

/* Ends the split sections, and starts those that the linker sees. DWARF 4 has no ranges but the linker's. */
static void end_split_sections(Writer *w) {
    if (w->version >= 5) emit_list_section(w, &w->ranges, NULL, ".debug_rnglists");
    if (w->unit_types.count) {
        /* A type unit has no skeleton to name its files. */
        put_line_header(w);
        set_unit_length(&w->lines);
        emit_unless_empty(w, &w->lines, ".debug_line");
    }
    w->is_split = false;
    w->lines = new_debug_section(w);
    w->abbreviations = new_debug_section(w);
    if (w->version >= 5) w->ranges = new_list_section(w);
    FOR_EACH(codes, w->codes) *codes = (ShapeCodes){0};
    w->code_count = 0;
}

static DebugSection write_skeleton(Writer *w, uint64_t signature, NameIndex index) {
    bool is_standard = w->version >= 5;
    start_dwarf_unit(w, is_standard ? DW_TAG_SKELETON_UNIT : DW_TAG_UNIT);
    add_split_attributes(w, signature);
    if (unit_folder(w->module).size) add_string(w, DW_AT_FOLDER, unit_folder(w->module));
    if (w->addresses.bytes.count) {
        add_section_offset(w, is_standard ? DW_AT_ADDRESS_BASE : DW_AT_GNU_ADDRESS_BASE,
                           offset_into(w, &w->addresses, is_standard ? TABLE_HEADER_SIZE : 0));
        if (is_standard) set_unit_length(&w->addresses);
    }
    if (!is_standard && w->ranges.bytes.count)
        add_section_offset(w, DW_AT_GNU_RANGES_BASE, offset_into(w, &w->ranges, 0));
    add_linked_attributes(w, index);
    DebugSection skeleton = lay_out_dies(w, DW_UT_SKELETON, signature, 0);
    emit_unless_empty(w, &skeleton, ".debug_info");
    emit_abbreviations(w);
    emit_unless_empty(w, &w->addresses, ".debug_addr");
    return skeleton;
}

/* A table of names that left the type units out would hide their types. gdb trusts one only beside address ranges. */
static void write_indexes(Writer *w, const DebugSection *unit, NameIndex index) {
    bool has_name_table = index == NAME_TABLE && !w->unit_types.count;
    if (has_name_table) write_name_table(w, unit);
    if (index >= PUBLIC_NAMES) write_public_names(w, unit, index == GNU_PUBLIC_NAMES);
    if (has_name_table || w->e->options->choices.has_address_ranges) write_address_ranges(w, unit);
}

static Writer start_writer(Emitter *e, Unit *const *units) {
    enum { USUAL_BYTES_PER_NODE = 16, USUAL_FIXUPS_PER_NODE = 2 };
    const Module *module = e->module;
    size_t nodes = module->metadata.nodes.count + 1;
    Writer w = {.e = e,
                .arena = e->arena,
                .module = module,
                .table = &module->metadata,
                .units = units,
                .version = module->dwarf_version,
                .address_size = module->layout.pointer_bits / 8U,
                .is_split = e->options->choices.split_dwarf_name,
                .has_type_units = e->options->choices.has_type_units,
                .shape.arena = e->arena,
                .entries = NEW_ARRAY(e->arena, uint32_t, nodes),
                .node_traits = NEW_ARRAY(e->arena, uint8_t, nodes),
                .first_expressions = NEW_ARRAY(e->arena, uint32_t, nodes)};
    DebugSection *sections[] = {&w.abbreviations, &w.strings, &w.lines, &w.macros, &w.addresses, &w.attributes};
    for (size_t i = 0; i < COUNT_OF(sections); i++) *sections[i] = new_debug_section(&w);
    w.ranges = new_list_section(&w);
    w.locations = new_list_section(&w);
    RESERVE(w.arena, w.dies, nodes);
    RESERVE(w.arena, w.attributes.bytes, USUAL_BYTES_PER_NODE * nodes);
    RESERVE(w.arena, w.attributes.fixups, USUAL_FIXUPS_PER_NODE * nodes);
    PUSH(w.arena, w.dies, (Die){0});
    return w;
}

void emit_debug_information(Emitter *e, Module *module, Unit *const *units) {
    Writer w = start_writer(e, units);
    NameIndex index = choose_name_index(&w, first_unit(module));
    w.has_index = index != NO_INDEX;
    describe_unit(&w, first_unit(module), index);
    write_entries(&w);
    DebugSection unit = lay_out_dies(&w, w.is_split ? DW_UT_SPLIT_COMPILE : DW_UT_COMPILE, 0, 0);
    uint64_t signature = w.is_split ? sign_split_unit(&w, &unit) : 0;
    emit_unless_empty(&w, &unit, ".debug_info");
    write_type_units(&w, module);
    emit_abbreviations(&w);
    emit_strings(&w);
    emit_unless_empty(&w, &w.macros, ".debug_macinfo");
    emit_list_section(&w, &w.locations, ".debug_loc", ".debug_loclists");
    if (w.is_split) {
        end_split_sections(&w);
        unit = write_skeleton(&w, signature, index);
    }
    emit_list_section(&w, &w.ranges, ".debug_ranges", ".debug_rnglists");
    write_indexes(&w, &unit, index);
    /* In assembly text the assembler fills the line table, but its label is still needed. */
    if (!e->as_text) write_lines(&w);
    emit_debug_section(&w, &w.lines, debug_section_named(&w, ".debug_line"));
}
