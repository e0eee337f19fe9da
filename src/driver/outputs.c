/* The object, and the files that go beside it. */
#include "driver/outputs.h"
#include "dwarf/trace.h"
#include "object/object.h"

static TextVector write_compressed(const OutputChoices *choices, Object *object) {
    if (choices->compresses_debug_sections) object_format(object->module)->compress_debug_sections(object);
    return write_object(object);
}

/* A build system expects the file even from a module without debug information. */
void write_object_files(const OutputOptions *output, Unit **units, CompileResult *result) {
    const OutputChoices *choices = &output->choices;
    Object split = {0};
    if (choices->split_dwarf_output) split = empty_object(output->module);
    Object object = join_units(output, units, choices->split_dwarf_output ? &split : NULL);
    result->output = write_compressed(choices, &object);
    if (!choices->split_dwarf_output) return;
    SideFile file = {choices->split_dwarf_output, write_compressed(choices, &split)};
    PUSH(object.arena, result->side_files, file);
}

void split_assembled_object(const OutputChoices *choices, Text object, CompileResult *result) {
    Object split = empty_object(result->module);
    object_format(result->module)->read_split_sections(&split, object);
    SideFile file = {choices->split_dwarf_output, write_object(&split)};
    PUSH(split.arena, result->side_files, file);
}

/* A line is "FILE:LINE:NAME", the bytes and "static" or "dynamic", with tabs between the three. */
void write_stack_usage(const OutputOptions *output, Unit *const *units, CompileResult *result) {
    const Module *module = output->module;
    Buffer out = {.arena = module->arena};
    FOR_EACH(id, module->order) {
        const Global *global = module_global(module, *id);
        const Unit *unit = units[*id];
        if (!unit || global->kind != GLOBAL_FUNCTION) continue;
        if (unit->debug) {
            const MetadataTable *table = &module->metadata;
            const Metadata *subprogram = metadata_at(table, unit->debug->scopes.items[0].scope.node);
            Text file = text_in(table, node_in(table, subprogram, SUBPROGRAM_FILE), FILE_NAME);
            put_format(&out, "%.*s:%u", TEXT_ARG(file), (unsigned)number_in(subprogram, SUBPROGRAM_LINE));
        } else {
            put_text(&out, module->source_name);
        }
        put_format(&out, ":%.*s\t%u\t%s\n", TEXT_ARG(global->name), unit->frame_size,
                   unit->has_dynamic_stack ? "dynamic" : "static");
    }
    SideFile file = {.path = output->choices.stack_usage_path};
    PUSH(module->arena, file.chunks, buffer_text(&out));
    PUSH(module->arena, result->side_files, file);
}
