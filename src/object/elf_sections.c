/* ELF's dialect: the names that its sections go by, and the directive that opens one in assembly. */
#include "code/emitter.h"

#include <elf.h>

enum { WRITABLE = SECTION_LOADED | SECTION_WRITABLE };

/* The first rows are in the order of Content. */
static const struct {
    char name[20];
    SectionType type;
    uint32_t flags;
} known_sections[] = {
    {".text", SECTION_BYTES, SECTION_LOADED | SECTION_EXECUTABLE},
    {".rodata", SECTION_BYTES, SECTION_LOADED},
    {".rodata.str1.1", SECTION_BYTES, SECTION_LOADED | SECTION_MERGED | SECTION_STRINGS},
    {".data.rel.ro", SECTION_BYTES, WRITABLE},
    {".data", SECTION_BYTES, WRITABLE},
    {".bss", SECTION_ZEROS, WRITABLE},
    {".tdata", SECTION_BYTES, WRITABLE | SECTION_THREAD_LOCAL},
    {".tbss", SECTION_ZEROS, WRITABLE | SECTION_THREAD_LOCAL},
    {".gcc_except_table", SECTION_BYTES, SECTION_LOADED},
    {".init_array", SECTION_CONSTRUCTORS, WRITABLE},
    {".fini_array", SECTION_DESTRUCTORS, WRITABLE},
    {".preinit_array", SECTION_EARLY_CONSTRUCTORS, WRITABLE},
    {".init", SECTION_BYTES, SECTION_LOADED | SECTION_EXECUTABLE},
    {".fini", SECTION_BYTES, SECTION_LOADED | SECTION_EXECUTABLE},
    {".note.GNU-stack", SECTION_BYTES, 0},
    {".sdata", SECTION_BYTES, WRITABLE},
    {".sbss", SECTION_ZEROS, WRITABLE},
    {".gnu.linkonce.b", SECTION_ZEROS, WRITABLE},
    {".gnu.linkonce.sb", SECTION_ZEROS, WRITABLE},
    {".gnu.linkonce.td", SECTION_BYTES, WRITABLE | SECTION_THREAD_LOCAL},
    {".gnu.linkonce.tb", SECTION_ZEROS, WRITABLE | SECTION_THREAD_LOCAL},
    {".llvm.offloading", SECTION_DEVICE_CODE, 0},
    {".llvm.lto", SECTION_BITCODE, 0},
};

SectionSpec usual_section(Content content) {
    return (SectionSpec){.name = text_of(known_sections[content].name),
                         .type = known_sections[content].type,
                         .entry_size = content == CONTENT_STRING,
                         .flags = known_sections[content].flags};
}

SectionSpec section_named(Text name) {
    for (size_t i = 0; i < COUNT_OF(known_sections); i++) {
        Text rest = name;
        if (text_strip(&rest, known_sections[i].name) && (!rest.size || rest.data[0] == '.'))
            return (SectionSpec){.name = name, .type = known_sections[i].type, .flags = known_sections[i].flags};
    }
    return (SectionSpec){.name = name, .type = text_starts_with(name, ".note") ? SECTION_NOTES : SECTION_BYTES};
}

bool names_tool_section(Text name) {
    return is_word_of("__llvm_covmap __llvm_covfun __llvm_covdata __llvm_covnames .llvmbc .llvmcmd", name);
}

bool names_merged_section(Text name) {
    return text_starts_with(name, ".rodata.str") || text_starts_with(name, ".rodata.cst") ||
           text_is(name, PRODUCERS_SECTION) || text_is(name, COMMAND_LINES_SECTION);
}

Text merged_section_name(Arena *arena, const SectionSpec *spec) {
    if (!(spec->flags & SECTION_STRINGS)) return arena_format(arena, ".rodata.cst%u", spec->entry_size);
    if (spec->entry_size == 1) return text_of(known_sections[CONTENT_STRING].name);
    return arena_format(arena, ".rodata.str%u.%u", spec->entry_size, spec->entry_size);
}

/* A note's header and its owner's name, then one property: its type, its size, its word and padding. */
FeatureNote describe_features(const Target *target, uint32_t features) {
    enum { PROPERTY_SIZE = 16 };
    return (FeatureNote){TEXT(".note.gnu.property"),
                         {sizeof "GNU", PROPERTY_SIZE, NT_GNU_PROPERTY_TYPE_0, (uint32_t)load_little("GNU", 4),
                          target->platform->relocations->feature_property, sizeof features, features, 0}};
}

void print_section(Emitter *e, const SectionSpec *section) {
    static const struct {
        SectionFlag flag;
        char letter;
    } letters[] = {{SECTION_LOADED, 'a'},      {SECTION_WRITABLE, 'w'}, {SECTION_EXECUTABLE, 'x'},
                   {SECTION_MERGED, 'M'},      {SECTION_STRINGS, 'S'},  {SECTION_THREAD_LOCAL, 'T'},
                   {SECTION_RETAINED, 'R'},    {SECTION_LINKED, 'o'},   {SECTION_EXCLUDED, 'e'},
                   {SECTION_EXECUTE_ONLY, 'y'}};
    static const char types[][16] = {
        [SECTION_BYTES] = "progbits",
        [SECTION_NOTES] = "note",
        [SECTION_ZEROS] = "nobits",
        [SECTION_CONSTRUCTORS] = "init_array",
        [SECTION_DESTRUCTORS] = "fini_array",
        [SECTION_EARLY_CONSTRUCTORS] = "preinit_array",
        /* GNU as has no names for these. */
        [SECTION_DEVICE_CODE] = "0x6fff4c0b",
        [SECTION_BITCODE] = "0x6fff4c0c",
    };
    Buffer *out = &e->text;
    put_string(out, "\t.section ");
    print_quoted_name(e->arena->trap, out, section->name);
    put_string(out, ",\"");
    for (size_t i = 0; i < COUNT_OF(letters); i++)
        if (section->flags & letters[i].flag) put_byte(out, (unsigned)letters[i].letter);
    put_format(out, "%s\",@%s", section->comdat ? "G" : "", types[section->type]);
    if (section->flags & SECTION_MERGED) put_format(out, ",%u", MAX(section->entry_size, 1));
    if (section->linked_to) {
        put_byte(out, ',');
        print_quoted_name(e->arena->trap, out, symbol_name(e->arena, module_global(e->module, section->linked_to - 1)));
    } else if (section->flags & SECTION_LINKED) {
        put_string(out, ",0");
    }
    if (section->comdat) {
        const Comdat *comdat = &e->module->comdats.items[section->comdat - 1];
        put_byte(out, ',');
        print_quoted_name(e->arena->trap, out, comdat->name);
        if (comdat->deduplicates) put_string(out, ",comdat");
    }
    if (section->instance) put_format(out, ",unique,%u", section->instance);
    put_byte(out, '\n');
}
