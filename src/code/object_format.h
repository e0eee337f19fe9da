/* An object format: what its sections are called, how assembly text declares its sections and symbols, and its writer.
 * Each target's Platform names one. The rest of lathe speaks only in the terms of code/unit.h. A member for something
 * that the format lacks is null, and `prepare` then refuses what would need it. */
#pragma once
#include "code/sections.h"

struct Object;

/* What all of a module's code does to guard its flow of control. */
typedef struct Protections {
    bool marks_branch_targets;
    bool guards_returns; /* by signing return addresses, or by keeping to a shadow stack */
    bool keeps_guarded_stack;
} Protections;

struct ObjectFormat {
    /* Runs before the globals are prepared. It refuses what the format cannot hold, and may say what is near. */
    void (*prepare)(Module *module, const OutputChoices *choices);

    /* Where such content goes when nothing says otherwise. */
    SectionSpec (*usual_section)(Content content);
    /* The type and flags that a section has by its name alone. */
    SectionSpec (*section_named)(Text name);
    /* Where an entry of that priority goes. `type` is SECTION_CONSTRUCTORS or SECTION_DESTRUCTORS. */
    SectionSpec (*structor_section)(Arena *arena, SectionType type, uint32_t priority);
    bool has_absolute_symbols;     /* its writer takes ABSOLUTE_SECTION */
    bool runs_structors_backwards; /* so each list is reversed, to run in the usual order */
    /* Where merged constants go when nothing says otherwise. */
    Text (*merged_section_name)(Arena *arena, const SectionSpec *spec);
    /* The counterpart of a usual section of data, for variables that may be far away. */
    Text (*large_section_name)(Arena *arena, Text usual);
    /* The name of a section that holds one symbol alone, and that the linker joins to `shared`. */
    Text (*own_section_name)(Arena *arena, Text shared, Text symbol);
    /* Whether the name is that of a section for tools, which is not loaded. */
    bool (*names_tool_section)(Text name);
    /* Whether lathe gives the name to sections of merged entries. */
    bool (*names_merged_section)(Text name);
    const char *small_data_section, *small_zeros_section;
    const char *producers_section, *command_lines_section, *significance_section, *stack_sizes_section;
    /* Where a distance of 8 bytes has only its low half, as the format has no relocation for more. May be null. */
    const char *short_distances_section;
    const char *closing_section; /* an empty one that ends every object, as a sign to the linker; may be null */
    const char *image_base;      /* the symbol from which an IMAGE_OFFSET counts */

    /* Emits the options that the object gives to the linker, such as what to export. */
    void (*emit_directives)(Emitter *e);
    /* Adds to the module whatever tells the linker of its protections. */
    void (*note_protections)(Module *module, Protections protections);

    /* Writing assembly text. */
    void (*print_section)(Buffer *out, const Module *module, const SectionSpec *section);
    /* Makes the usual section for code execute-only, at the start of a file. */
    void (*print_execute_only)(Buffer *out, const Module *module);
    /* These two stand before the label of a function or a variable, and after its last byte. */
    void (*print_symbol_start)(Buffer *out, const Global *global);
    void (*print_symbol_end)(Buffer *out, const Global *global);
    /* These three are for the symbols that no unit defines. An alias may be an ifunc. */
    void (*print_alias)(Buffer *out, const Module *module, GlobalId id);
    void (*print_common)(Buffer *out, const Global *global);
    void (*print_undefined)(Buffer *out, const Global *global);
    void (*print_producer)(Buffer *out, Text producer);
    /* Defines the cells that the units name, where the linker makes no table of addresses. */
    void (*print_cells)(Buffer *out, const Module *module, Unit *const *units);
    const char *section_offset_directive, *image_offset_directive;
    const char *assembly_end;    /* the last lines of a file */
    const char *trampolines_end; /* in their place, where the stack must be executable; may be null */

    /* Reading assembly text: the operands of .section and of .type. Each is false for what it does not know. */
    bool (*read_section)(Text name, Text flags, Text type, SectionSpec *section);
    bool (*read_symbol_type)(Text word, SymbolType *type);

    void (*compress_debug_sections)(struct Object *object);
    /* Adds to an empty object the sections of split debug information that the file holds. */
    void (*read_split_sections)(struct Object *object, Text file);
    /* Returns the file's contents, as chunks. It overwrites the object's relocations. */
    TextVector (*write)(struct Object *object);
};

static inline const ObjectFormat *object_format(const Module *module) {
    return module->target->platform->object_format;
}
