/* ELF as an ObjectFormat, and the names that its sections go by. */
#include "object/elf_format.h"

#define PRODUCERS_SECTION ".comment"
#define COMMAND_LINES_SECTION ".GCC.command.line"
/* Without this section, GNU linkers make the stack executable. */
#define STACK_NOTE_SECTION ".note.GNU-stack"

enum { CODE = SECTION_LOADED | SECTION_EXECUTABLE, WRITABLE = SECTION_LOADED | SECTION_WRITABLE };

/* The sections whose type and flags go with their names. The first rows are the usual ones for each Content. */
static const struct {
    char name[20];
    SectionType type;
    uint32_t flags;
} known_sections[] = {
    [CONTENT_CODE] = {".text", SECTION_BYTES, CODE},
    [CONTENT_CONSTANT] = {".rodata", SECTION_BYTES, SECTION_LOADED},
    [CONTENT_STRING] = {".rodata.str1.1", SECTION_BYTES, SECTION_LOADED | SECTION_MERGED | SECTION_STRINGS},
    [CONTENT_RELOCATED_CONSTANT] = {".data.rel.ro", SECTION_BYTES, WRITABLE},
    [CONTENT_DATA] = {".data", SECTION_BYTES, WRITABLE},
    [CONTENT_ZERO] = {".bss", SECTION_ZEROS, WRITABLE},
    [CONTENT_THREAD_DATA] = {".tdata", SECTION_BYTES, WRITABLE | SECTION_THREAD_LOCAL},
    [CONTENT_THREAD_ZERO] = {".tbss", SECTION_ZEROS, WRITABLE | SECTION_THREAD_LOCAL},
    [CONTENT_EXCEPTION_TABLE] = {".gcc_except_table", SECTION_BYTES, SECTION_LOADED},
    {".init_array", SECTION_CONSTRUCTORS, WRITABLE},
    {".fini_array", SECTION_DESTRUCTORS, WRITABLE},
    {".preinit_array", SECTION_EARLY_CONSTRUCTORS, WRITABLE},
    {".init", SECTION_BYTES, CODE},
    {".fini", SECTION_BYTES, CODE},
    {STACK_NOTE_SECTION, SECTION_BYTES, 0},
    {".sdata", SECTION_BYTES, WRITABLE},
    {".sbss", SECTION_ZEROS, WRITABLE},
    {".lrodata", SECTION_BYTES, SECTION_LOADED | SECTION_LARGE},
    {".ldata", SECTION_BYTES, WRITABLE | SECTION_LARGE},
    {".lbss", SECTION_ZEROS, WRITABLE | SECTION_LARGE},
    {".gnu.linkonce.b", SECTION_ZEROS, WRITABLE},
    {".gnu.linkonce.sb", SECTION_ZEROS, WRITABLE},
    {".gnu.linkonce.td", SECTION_BYTES, WRITABLE | SECTION_THREAD_LOCAL},
    {".gnu.linkonce.tb", SECTION_ZEROS, WRITABLE | SECTION_THREAD_LOCAL},
    {".llvm.offloading", SECTION_DEVICE_CODE, 0},
    {".llvm.lto", SECTION_BITCODE, 0},
};

static SectionSpec usual_section(Content content) {
    return (SectionSpec){.name = text_of(known_sections[content].name),
                         .type = known_sections[content].type,
                         .entry_size = content == CONTENT_STRING ? 1 : 0,
                         .flags = known_sections[content].flags};
}

/* A name such as ".data.counter" is of the same kind as ".data". But Linux keeps data in ".init.data". */
SectionSpec elf_section_named(Text name) {
    for (size_t i = 0; i < COUNT_OF(known_sections); i++) {
        if (!text_starts_with(name, known_sections[i].name)) continue;
        Text rest = text_after(name, strlen(known_sections[i].name));
        bool has_parts = !is_word_of(".init .fini", text_of(known_sections[i].name));
        if (!rest.size || (rest.data[0] == '.' && has_parts))
            return (SectionSpec){.name = name, .type = known_sections[i].type, .flags = known_sections[i].flags};
    }
    return (SectionSpec){.name = name, .type = text_starts_with(name, ".note") ? SECTION_NOTES : SECTION_BYTES};
}

/* The linker sorts these sections by the number in their names. */
static SectionSpec structor_section(Arena *arena, SectionType type, uint32_t priority) {
    const char *name = type == SECTION_CONSTRUCTORS ? ".init_array" : ".fini_array";
    if (priority >= DEFAULT_PRIORITY) return elf_section_named(text_of(name));
    return elf_section_named(arena_format(arena, "%s.%u", name, priority));
}

static Text merged_section_name(Arena *arena, const SectionSpec *spec) {
    if (!(spec->flags & SECTION_STRINGS)) return arena_format(arena, ".rodata.cst%u", spec->entry_size);
    if (spec->entry_size == 1) return text_of(known_sections[CONTENT_STRING].name);
    return arena_format(arena, ".rodata.str%u.%u", spec->entry_size, spec->entry_size);
}

static Text own_section_name(Arena *arena, Text shared, Text symbol) {
    return arena_format(arena, "%.*s.%.*s", TEXT_ARG(shared), TEXT_ARG(symbol));
}

static Text large_section_name(Arena *arena, Text usual) {
    return arena_format(arena, ".l%.*s", TEXT_ARG(text_after(usual, 1)));
}

static bool names_tool_section(Text name) {
    return is_word_of("__llvm_covmap __llvm_covfun __llvm_covdata __llvm_covnames .llvmbc .llvmcmd", name);
}

static bool names_merged_section(Text name) {
    return text_starts_with(name, ".rodata.str") || text_starts_with(name, ".rodata.cst") ||
           text_is(name, PRODUCERS_SECTION) || text_is(name, COMMAND_LINES_SECTION);
}

const ObjectFormat elf_format = {
    .usual_section = usual_section,
    .section_named = elf_section_named,
    .structor_section = structor_section,
    .has_absolute_symbols = true,
    .merged_section_name = merged_section_name,
    .large_section_name = large_section_name,
    .own_section_name = own_section_name,
    .names_tool_section = names_tool_section,
    .names_merged_section = names_merged_section,
    .small_data_section = ".sdata",
    .small_zeros_section = ".sbss",
    .producers_section = PRODUCERS_SECTION,
    .command_lines_section = COMMAND_LINES_SECTION,
    .significance_section = ".llvm_addrsig",
    .stack_sizes_section = ".stack_sizes",
    .closing_section = STACK_NOTE_SECTION,
    .note_protections = elf_note_protections,
    .print_section = elf_print_section,
    .print_execute_only = elf_print_execute_only,
    .print_symbol_start = elf_print_symbol_start,
    .print_symbol_end = elf_print_symbol_end,
    .print_alias = elf_print_alias,
    .print_common = elf_print_common,
    .print_undefined = elf_print_linkage,
    .print_producer = elf_print_producer,
    .assembly_end = "\t.section " STACK_NOTE_SECTION ",\"\",@progbits\n",
    .trampolines_end = "\t.section " STACK_NOTE_SECTION ",\"x\",@progbits\n",
    .read_section = elf_read_section,
    .read_symbol_type = elf_read_symbol_type,
    .compress_debug_sections = elf_compress_debug_sections,
    .read_split_sections = elf_read_split_sections,
    .write = elf_write,
};
