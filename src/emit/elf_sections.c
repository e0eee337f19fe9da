/* ELF's dialect: the names that its sections go by, and the directive that opens one in assembly. */
#include "emit/emitter.h"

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
    {".note", SECTION_NOTES, 0},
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
    return (SectionSpec){.name = name, .type = SECTION_BYTES};
}

void print_section(Emitter *e, const SectionSpec *section) {
    static const struct {
        SectionFlag flag;
        char letter;
    } letters[] = {{SECTION_LOADED, 'a'},  {SECTION_WRITABLE, 'w'}, {SECTION_EXECUTABLE, 'x'},
                   {SECTION_MERGED, 'M'},  {SECTION_STRINGS, 'S'},  {SECTION_THREAD_LOCAL, 'T'},
                   {SECTION_RETAINED, 'R'}};
    static const char types[][16] = {
        [SECTION_BYTES] = "progbits",         [SECTION_NOTES] = "note",
        [SECTION_ZEROS] = "nobits",           [SECTION_CONSTRUCTORS] = "init_array",
        [SECTION_DESTRUCTORS] = "fini_array", [SECTION_EARLY_CONSTRUCTORS] = "preinit_array"};
    Buffer *out = &e->text;
    put_string(out, "\t.section ");
    print_quoted_name(e->arena->trap, out, section->name);
    put_string(out, ",\"");
    for (size_t i = 0; i < COUNT_OF(letters); i++)
        if (section->flags & letters[i].flag) put_byte(out, (unsigned)letters[i].letter);
    put_format(out, "%s\",@%s", section->comdat ? "G" : "", types[section->type]);
    if (section->flags & SECTION_MERGED) put_format(out, ",%u", MAX(section->entry_size, 1));
    if (section->comdat) {
        const Comdat *comdat = &e->module->comdats.items[section->comdat - 1];
        put_byte(out, ',');
        print_quoted_name(e->arena->trap, out, comdat->name);
        if (comdat->deduplicates) put_string(out, ",comdat");
    }
    put_byte(out, '\n');
}
