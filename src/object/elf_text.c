/* ELF's directives in assembly text, in the forms that GNU as and llvm-mc both accept. */
#include "code/emitter.h"
#include "object/elf_format.h"

#include <assert.h>

static const struct {
    SectionFlag flag;
    char letter;
} flag_letters[] = {
    {SECTION_LOADED, 'a'},   {SECTION_WRITABLE, 'w'}, {SECTION_EXECUTABLE, 'x'},
    {SECTION_MERGED, 'M'},   {SECTION_STRINGS, 'S'},  {SECTION_THREAD_LOCAL, 'T'},
    {SECTION_RETAINED, 'R'}, {SECTION_LINKED, 'o'},   {SECTION_EXCLUDED, 'e'},
};

static const char type_names[][16] = {
    [SECTION_BYTES] = "progbits",
    [SECTION_ZEROS] = "nobits",
    [SECTION_NOTES] = "note",
    [SECTION_EARLY_CONSTRUCTORS] = "preinit_array",
    [SECTION_CONSTRUCTORS] = "init_array",
    [SECTION_DESTRUCTORS] = "fini_array",
};

static void print_section_type(Buffer *out, SectionType type) {
    switch (type) {
    /* GNU as has no names for these two. */
    case SECTION_DEVICE_CODE: put_format(out, "@%#x", LLVM_OFFLOADING_TYPE); break;
    case SECTION_BITCODE: put_format(out, "@%#x", LLVM_LTO_TYPE); break;
    default:
        assert(type < COUNT_OF(type_names)); /* the assembler makes the unwind table itself */
        put_format(out, "@%s", type_names[type]);
    }
}

static void print_section_flags(Buffer *out, const Module *module, const SectionSpec *section) {
    /* GNU as has no letter for this flag, and llvm-mc takes no mix of letters and numbers. */
    if (section->flags & SECTION_EXECUTE_ONLY) {
        put_format(out, "%#llx", (unsigned long long)elf_section_flags(module->target, section));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(flag_letters); i++)
        if (section->flags & flag_letters[i].flag) put_byte(out, (unsigned)flag_letters[i].letter);
    if (section->flags & SECTION_LARGE && module->target->platform->relocations->large_flag) put_byte(out, 'l');
    if (section->comdat) put_byte(out, 'G');
}

/* .section NAME,"FLAGS",@TYPE[,ENTRY_SIZE][,LINKED_SYMBOL][,GROUP[,comdat]][,unique,INSTANCE] */
void elf_print_section(Buffer *out, const Module *module, const SectionSpec *section) {
    put_string(out, "\t.section ");
    print_name(out, section->name);
    put_string(out, ",\"");
    print_section_flags(out, module, section);
    put_string(out, "\",");
    print_section_type(out, section->type);
    if (section->flags & SECTION_MERGED) put_format(out, ",%u", MAX(section->entry_size, 1));
    if (section->linked_to) {
        put_byte(out, ',');
        print_global(out, module_global(module, section->linked_to - 1));
    } else if (section->flags & SECTION_LINKED) {
        put_string(out, ",0");
    }
    if (section->comdat) {
        const Comdat *comdat = &module->comdats.items[section->comdat - 1];
        put_byte(out, ',');
        print_name(out, comdat->name);
        if (comdat->selection != COMDAT_NO_DEDUPLICATE) put_string(out, ",comdat");
    }
    if (section->instance) put_format(out, ",unique,%u", section->instance);
    put_byte(out, '\n');
}

/* Only GNU as defines this symbol. llvm-mc refuses new flags for .text, but adds this one itself if .text is empty. */
void elf_print_execute_only(Buffer *out, const Module *module) {
    SectionSpec code = object_format(module)->usual_section(CONTENT_CODE);
    code.flags |= SECTION_EXECUTE_ONLY;
    put_string(out, "\t.ifdef .gasversion.\n");
    elf_print_section(out, module, &code);
    put_string(out, "\t.endif\n");
}

/* Prints a directive up to the end of its first operand. */
static void start_directive(Buffer *out, const char *directive, const Global *global) {
    put_format(out, "\t.%s ", directive);
    print_global(out, global);
}

static void print_directive(Buffer *out, const char *directive, const Global *global) {
    start_directive(out, directive, global);
    put_byte(out, '\n');
}

void elf_print_linkage(Buffer *out, const Global *global) {
    if (has_local_linkage(global)) return;
    if (has_weak_linkage(global))
        print_directive(out, "weak", global);
    else if (is_emitted(global) && global->linkage != LINKAGE_COMMON)
        print_directive(out, "globl", global);
    if (global->convention == CONVENTION_VECTOR_PCS) print_directive(out, "variant_pcs", global);
    if (global->visibility != VISIBILITY_DEFAULT)
        print_directive(out, global->visibility == VISIBILITY_HIDDEN ? "hidden" : "protected", global);
}

static void print_type(Buffer *out, const Global *global, GlobalKind kind) {
    start_directive(out, "type", global);
    switch (kind) {
    case GLOBAL_FUNCTION: put_string(out, ",@function\n"); break;
    case GLOBAL_IFUNC: put_string(out, ",@gnu_indirect_function\n"); break;
    default: put_string(out, ",@object\n");
    }
}

void elf_print_symbol_start(Buffer *out, const Global *global) {
    elf_print_linkage(out, global);
    print_type(out, global, global->kind);
}

void elf_print_symbol_end(Buffer *out, const Global *global) {
    start_directive(out, "size", global);
    put_string(out, ", .-");
    print_global(out, global);
    put_byte(out, '\n');
}

/* The second operand of a .set. */
static void print_alias_value(Buffer *out, const Global *base, int64_t offset) {
    put_string(out, ", ");
    print_global(out, base);
    if (offset) put_format(out, "%+lld", (long long)offset);
    put_byte(out, '\n');
}

void elf_print_alias(Buffer *out, const Module *module, GlobalId id) {
    const Global *alias = module_global(module, id);
    int64_t offset = 0;
    const Global *base = module_global(module, resolve_alias(module, alias, &offset));
    elf_print_linkage(out, alias);
    print_type(out, alias, alias->kind == GLOBAL_IFUNC ? GLOBAL_IFUNC : base->kind);
    start_directive(out, "set", alias);
    print_alias_value(out, base, offset);
    if (has_local_alias(module, alias)) {
        put_string(out, "\t.set ");
        print_local_alias(out, id);
        print_alias_value(out, base, offset);
    }
    if (alias->type->sized) {
        start_directive(out, "size", alias);
        put_format(out, ", %llu\n", (unsigned long long)alias->type->size);
    }
}

void elf_print_common(Buffer *out, const Global *global) {
    elf_print_linkage(out, global);
    start_directive(out, global->tls_model ? "tls_common" : "comm", global);
    put_format(out, ",%llu,%llu\n", (unsigned long long)MAX(global->type->size, 1),
               (unsigned long long)variable_alignment(global));
}

/* GNU as warns where anything but this directive opens the producers' section. */
void elf_print_producer(Buffer *out, Text producer) {
    put_string(out, "\t.ident ");
    print_string(out, producer);
    put_byte(out, '\n');
}

/* A type may start with '@', or with '%' for targets on which that starts a comment. */
static Text without_type_sigil(Text word) {
    return text_starts_with(word, "@") || text_starts_with(word, "%") ? text_after(word, 1) : word;
}

/* Returns 0 for a letter that lathe's assembler does not take. */
static uint32_t read_section_flag(char letter) {
    enum {
        READABLE_FLAGS = SECTION_LOADED | SECTION_WRITABLE | SECTION_EXECUTABLE | SECTION_MERGED | SECTION_STRINGS |
                         SECTION_RETAINED | SECTION_EXCLUDED
    };
    for (size_t i = 0; i < COUNT_OF(flag_letters); i++)
        if (flag_letters[i].letter == letter) return flag_letters[i].flag & (uint32_t)READABLE_FLAGS;
    return 0;
}

bool elf_read_section(Text name, Text flags, Text type, SectionSpec *section) {
    static const SectionType readable_types[] = {SECTION_BYTES, SECTION_ZEROS, SECTION_NOTES, SECTION_CONSTRUCTORS,
                                                 SECTION_DESTRUCTORS};
    *section = elf_section_named(name);
    if (section->flags & (SECTION_THREAD_LOCAL | SECTION_MERGED)) return false;
    for (size_t i = 0; i < flags.size; i++) {
        uint32_t flag = read_section_flag(flags.data[i]);
        if (!flag) return false;
        section->flags |= flag;
    }
    if (section->flags & SECTION_MERGED) {
        Text size = type;
        type = text_trim(text_split(&size, ','));
        uint64_t entry_size = 0;
        bool is_number = text_to_number(text_trim(size), 0, &entry_size);
        if (!is_number || !entry_size || entry_size > UINT8_MAX) return false;
        section->entry_size = (uint32_t)entry_size;
    }
    if (!type.size) return true;
    for (size_t i = 0; i < COUNT_OF(readable_types); i++) {
        if (!text_is(without_type_sigil(type), type_names[readable_types[i]])) continue;
        section->type = readable_types[i];
        return true;
    }
    return false;
}

bool elf_read_symbol_type(Text word, SymbolType *type) {
    static const char names[][20] = {[SYMBOL_UNTYPED] = "notype STT_NOTYPE",
                                     [SYMBOL_VARIABLE] = "object STT_OBJECT",
                                     [SYMBOL_FUNCTION] = "function STT_FUNC"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!is_word_of(names[i], without_type_sigil(word))) continue;
        *type = (SymbolType)i;
        return true;
    }
    return false;
}
