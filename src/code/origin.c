/* Records in the output which programs made the module, with which command lines, and what it asks of the linker and
 * of the CPU. */
#include "code/emitter.h"
#include "code/object_format.h"

/* The section starts with an empty string, as the assembler's own does. */
static void emit_string_list(Emitter *e, const char *section, TextVector strings) {
    if (!strings.count || !section) return;
    switch_section(e,
                   (SectionSpec){.name = text_of(section), .entry_size = 1, .flags = SECTION_MERGED | SECTION_STRINGS});
    put_byte(&e->piece->bytes, 0);
    FOR_EACH(string, strings) {
        put_text(&e->piece->bytes, *string);
        put_byte(&e->piece->bytes, 0);
    }
}

/* An assembler makes its own. */
static void emit_attributes(Emitter *e) {
    const Relocations *own = e->target->platform->relocations;
    if (!own->attributes_section || e->as_text) return;
    switch_section(e, (SectionSpec){.name = text_of(own->attributes_section), .type = SECTION_ATTRIBUTES});
    own->put_attributes(&e->piece->bytes, e->module->features);
}

Unit *record_origin(const Module *module, bool as_text) {
    const ObjectFormat *format = object_format(module);
    OutputOptions options = {.module = module, .as_text = as_text};
    Emitter e;
    start_unit(&e, module->arena, module, &options, module->globals.count);

    TextVector producers = {0};
    FOR_EACH(producer, module->producers) PUSH(module->arena, producers, *producer);
    /* A module that names no producer was made with -fno-ident, or wants none named. */
    if (producers.count) PUSH(module->arena, producers, TEXT("lathe " LATHE_VERSION));
    if (as_text && format->print_producer) {
        FOR_EACH(producer, producers) format->print_producer(&e.text, *producer);
    } else {
        emit_string_list(&e, format->producers_section, producers);
    }
    emit_string_list(&e, format->command_lines_section, module->command_lines);
    emit_attributes(&e);
    if (format->emit_directives) format->emit_directives(&e);
    return finish_unit(&e, module->arena);
}
