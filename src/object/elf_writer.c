/* Writes an object as a relocatable ELF file (System V ABI, chapter 4):
 *
 *     file header
 *     groups            one for each comdat              from section 1
 *     contents          the object's own sections        from `first_content`
 *     relocations       for each content that has any
 *     .symtab           local symbols first              `symbol_table`
 *     .strtab           names both symbols and sections
 *     .symtab_shndx     only with very many sections
 *     section headers
 *
 * The result is a list of chunks, which point at the pieces' own bytes. Every record is made in its 64-bit form, and
 * for a 32-bit target narrowed in place. */
#include "object/elf_format.h"
#include "object/object.h"

#include <assert.h>
#include <elf.h>

#define RELOCATIONS_PREFIX ".rela"

typedef struct ElfWriter {
    Object *object;
    Arena *arena;
    TextVector chunks;
    uint64_t size; /* of the chunks so far */
    VECTOR(Elf64_Shdr) headers;
    Buffer strings;
    uint32_t first_content, symbol_table; /* indices of sections */
    bool needs_gnu_abi;                   /* the file uses an extension of GNU's */
    bool is_wide;                         /* it is of the 64-bit class */
    unsigned address_size;
} ElfWriter;

/* Returns its offset in the table of strings. */
static uint32_t add_name(ElfWriter *w, const char *prefix, Text name) {
    if (name.size && memchr(name.data, 0, name.size))
        fail(w->arena->trap, "the name '%.*s' holds a NUL, which ELF cannot", TEXT_ARG(name));
    uint32_t offset = w->strings.count;
    put_string(&w->strings, prefix);
    put_text(&w->strings, name);
    put_byte(&w->strings, 0);
    return offset;
}

static void add_chunk(ElfWriter *w, const void *data, uint64_t size) {
    if (size) PUSH(w->arena, w->chunks, (Text){data, size});
    w->size += size;
}

/* Fills the file up to that size. */
static void pad_to(ElfWriter *w, uint64_t end, bool is_code) {
    assert(end >= w->size);
    uint64_t size = end - w->size;
    if (!size) return;
    uint8_t *padding = arena_zeroed(w->arena, size);
    if (is_code) w->object->module->target->encoder->fill_with_nops(padding, size);
    add_chunk(w, padding, size);
}

/* Within the file nothing needs more alignment than a reader's loads do. */
static void start_section(ElfWriter *w, Elf64_Shdr header) {
    enum { LARGEST_FILE_ALIGNMENT = 16 };
    pad_to(w, align_up(w->size, MIN(header.sh_addralign, LARGEST_FILE_ALIGNMENT)), false);
    header.sh_offset = w->size;
    PUSH(w->arena, w->headers, header);
}

static void add_section(ElfWriter *w, Elf64_Shdr header, const void *data) {
    start_section(w, header);
    add_chunk(w, data, header.sh_size);
}

static uint32_t elf_section_type(const Target *target, SectionType type) {
    static const uint32_t types[] = {
        [SECTION_BYTES] = SHT_PROGBITS,
        [SECTION_ZEROS] = SHT_NOBITS,
        [SECTION_NOTES] = SHT_NOTE,
        [SECTION_EARLY_CONSTRUCTORS] = SHT_PREINIT_ARRAY,
        [SECTION_CONSTRUCTORS] = SHT_INIT_ARRAY,
        [SECTION_DESTRUCTORS] = SHT_FINI_ARRAY,
        [SECTION_UNWIND_TABLE] = SHT_PROGBITS,
        [SECTION_DEVICE_CODE] = LLVM_OFFLOADING_TYPE,
        [SECTION_BITCODE] = LLVM_LTO_TYPE,
        [SECTION_SIGNIFICANCE] = LLVM_SIGNIFICANCE_TYPE,
    };
    const Relocations *own = target->platform->relocations;
    if (type == SECTION_ATTRIBUTES) return own->attributes_section_type;
    return type == SECTION_UNWIND_TABLE && own->unwind_section_type ? own->unwind_section_type : types[type];
}

uint64_t elf_section_flags(const Target *target, const SectionSpec *spec) {
    static const struct {
        SectionFlag own;
        uint32_t elf;
    } flags[] = {
        {SECTION_LOADED, SHF_ALLOC},          {SECTION_WRITABLE, SHF_WRITE},    {SECTION_EXECUTABLE, SHF_EXECINSTR},
        {SECTION_MERGED, SHF_MERGE},          {SECTION_STRINGS, SHF_STRINGS},   {SECTION_THREAD_LOCAL, SHF_TLS},
        {SECTION_RETAINED, SHF_GNU_RETAIN},   {SECTION_LINKED, SHF_LINK_ORDER}, {SECTION_EXCLUDED, SHF_EXCLUDE},
        {SECTION_COMPRESSED, SHF_COMPRESSED},
    };
    uint64_t result = spec->comdat ? SHF_GROUP : 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (spec->flags & flags[i].own) result |= flags[i].elf;
    if (spec->flags & SECTION_EXECUTE_ONLY) result |= target->platform->relocations->execute_only_flag;
    if (spec->flags & SECTION_LARGE) result |= target->platform->relocations->large_flag;
    return result;
}

/* Fills the section that was started last. */
static void write_significance(ElfWriter *w) {
    Buffer out = {.arena = w->arena};
    FOR_EACH(id, w->object->significant) put_uleb128(&out, w->object->symbols.items[*id].index);
    LAST(w->headers).sh_link = w->symbol_table;
    LAST(w->headers).sh_size = out.count;
    add_chunk(w, out.items, out.count);
}

static void write_contents(ElfWriter *w, const Section *section, uint32_t name) {
    const SectionSpec *spec = &section->spec;
    uint32_t linked = spec->linked_to ? w->object->symbols.items[spec->linked_to - 1].section : 0;
    if (spec->flags & SECTION_RETAINED) w->needs_gnu_abi = true;
    start_section(w, (Elf64_Shdr){.sh_name = name,
                                  .sh_type = elf_section_type(w->object->module->target, spec->type),
                                  .sh_flags = elf_section_flags(w->object->module->target, spec),
                                  .sh_addr = section->address,
                                  .sh_size = section->size,
                                  .sh_link = linked ? w->first_content + linked - 1 : 0,
                                  .sh_addralign = section->alignment,
                                  .sh_entsize = spec->flags & SECTION_MERGED ? MAX(spec->entry_size, 1) : 0});
    if (spec->type == SECTION_ZEROS) return;
    if (spec->type == SECTION_SIGNIFICANCE) write_significance(w);
    uint64_t start = w->size;
    FOR_EACH(piece, section->pieces) {
        pad_to(w, start + (*piece)->offset, spec->flags & SECTION_EXECUTABLE);
        add_chunk(w, (*piece)->bytes, (*piece)->size);
    }
}

/* No record is larger than a Relocation, so the records take the place of the section's own list. */
static void convert_relocations(const ElfWriter *w, const Section *section) {
    _Static_assert(sizeof(Relocation) == sizeof(Elf64_Rela), "relocations are converted in place");
    Relocation *items = section->relocations.items;
    for (uint32_t i = 0; i < section->relocations.count; i++) {
        Relocation relocation = items[i];
        uint32_t symbol = w->object->symbols.items[relocation.symbol].index;
        if (w->is_wide) {
            Elf64_Rela wide = {relocation.offset, ELF64_R_INFO(symbol, relocation.type), relocation.addend};
            memcpy(items + i, &wide, sizeof wide);
        } else {
            Elf32_Rela narrow = {(uint32_t)relocation.offset, ELF32_R_INFO(symbol, relocation.type),
                                 (int32_t)relocation.addend};
            memcpy((Elf32_Rela *)items + i, &narrow, sizeof narrow);
        }
    }
}

static void write_relocations(ElfWriter *w, uint32_t index, uint32_t name) {
    const Section *section = &w->object->sections.items[index];
    size_t entry_size = w->is_wide ? sizeof(Elf64_Rela) : sizeof(Elf32_Rela);
    convert_relocations(w, section);
    add_section(w,
                (Elf64_Shdr){.sh_name = name,
                             .sh_type = SHT_RELA,
                             .sh_flags = SHF_INFO_LINK | (section->spec.comdat ? SHF_GROUP : 0),
                             .sh_size = section->relocations.count * entry_size,
                             .sh_link = w->symbol_table,
                             .sh_info = w->first_content + index,
                             .sh_addralign = w->address_size,
                             .sh_entsize = entry_size},
                section->relocations.items);
}

typedef struct SymbolTable {
    VECTOR(Elf64_Sym) symbols;
    IndexVector extended_indices; /* for sections past what a symbol's own field can name */
    uint32_t first_global;
} SymbolTable;

static const uint8_t elf_bindings[] = {
    [BINDING_LOCAL] = STB_LOCAL, [BINDING_GLOBAL] = STB_GLOBAL, [BINDING_WEAK] = STB_WEAK};
static const uint8_t elf_visibilities[] = {
    [VISIBILITY_DEFAULT] = STV_DEFAULT, [VISIBILITY_HIDDEN] = STV_HIDDEN, [VISIBILITY_PROTECTED] = STV_PROTECTED};
static const uint8_t elf_symbol_types[] = {
    [SYMBOL_UNTYPED] = STT_NOTYPE,  [SYMBOL_VARIABLE] = STT_OBJECT,  [SYMBOL_FUNCTION] = STT_FUNC,
    [SYMBOL_SECTION] = STT_SECTION, [SYMBOL_THREAD_LOCAL] = STT_TLS, [SYMBOL_IFUNC] = STT_GNU_IFUNC,
};

/* Returns what the symbol's own field says of its section. An index too large for that goes in a table apart. */
static uint16_t list_section_of(ElfWriter *w, SymbolTable *table, const Symbol *symbol) {
    if (!symbol->section) return SHN_UNDEF;
    if (symbol->section == COMMON_SECTION) return SHN_COMMON;
    if (symbol->section == ABSOLUTE_SECTION) return SHN_ABS;
    uint32_t section = w->first_content + symbol->section - 1;
    if (section < SHN_LORESERVE) return (uint16_t)section;
    EXTEND_TO(w->arena, table->extended_indices, symbol->index);
    LAST(table->extended_indices) = section;
    return SHN_XINDEX;
}

static void list_symbol(ElfWriter *w, SymbolTable *table, Symbol *symbol) {
    if (symbol->type == SYMBOL_IFUNC) w->needs_gnu_abi = true;
    symbol->index = table->symbols.count;
    uint8_t variant_call_flag = w->object->module->target->platform->relocations->variant_call_flag;
    uint16_t section = list_section_of(w, table, symbol);
    uint32_t name = symbol->name.size ? add_name(w, "", symbol->name) : 0;
    PUSH(w->arena, table->symbols,
         (Elf64_Sym){.st_name = name,
                     .st_info = (uint8_t)ELF64_ST_INFO(elf_bindings[symbol->binding], elf_symbol_types[symbol->type]),
                     .st_other =
                         elf_visibilities[symbol->visibility] | (symbol->has_variant_call ? variant_call_flag : 0),
                     .st_shndx = section,
                     .st_value = symbol->value,
                     .st_size = symbol->size});
}

static void list_source_file(ElfWriter *w, SymbolTable *table) {
    Text source = w->object->module->source_name;
    const char *slash = source.size ? memrchr(source.data, '/', source.size) : NULL;
    if (slash) source = text_between(slash + 1, source.data + source.size);
    if (!source.size) return;
    uint32_t name = add_name(w, "", source);
    PUSH(w->arena, table->symbols,
         (Elf64_Sym){.st_name = name, .st_info = ELF64_ST_INFO(STB_LOCAL, STT_FILE), .st_shndx = SHN_ABS});
}

/* Also sets the `index` of each symbol that is listed. */
static SymbolTable list_symbols(ElfWriter *w) {
    enum { NULL_AND_FILE_SYMBOLS = 2 };
    SymbolTable table = {0};
    RESERVE(w->arena, table.symbols, w->object->symbols.count + NULL_AND_FILE_SYMBOLS);
    PUSH(w->arena, table.symbols, (Elf64_Sym){0});
    list_source_file(w, &table);
    FOR_EACH(symbol, w->object->symbols)
        if (symbol->is_listed && symbol->binding == BINDING_LOCAL) list_symbol(w, &table, symbol);
    table.first_global = table.symbols.count;
    FOR_EACH(symbol, w->object->symbols)
        if (symbol->is_listed && symbol->binding != BINDING_LOCAL) list_symbol(w, &table, symbol);
    if (table.extended_indices.count) EXTEND_TO(w->arena, table.extended_indices, table.symbols.count - 1);
    return table;
}

/* Returns the words of each comdat's group: its flags, and then the indices of its sections. */
static const IndexVector *list_group_members(const ElfWriter *w) {
    const Object *object = w->object;
    const Module *module = object->module;
    IndexVector *members = NEW_ARRAY(w->arena, IndexVector, module->comdats.count);
    uint32_t next_relocations = w->first_content + object->sections.count;
    for (uint32_t i = 0; i < object->sections.count; i++) {
        const Section *section = &object->sections.items[i];
        uint32_t comdat = section->spec.comdat;
        if (comdat) {
            IndexVector *group = &members[comdat - 1];
            bool deduplicates = module->comdats.items[comdat - 1].selection != COMDAT_NO_DEDUPLICATE;
            if (!group->count) PUSH(w->arena, *group, deduplicates ? GRP_COMDAT : 0);
            PUSH(w->arena, *group, w->first_content + i);
            if (section->relocations.count) PUSH(w->arena, *group, next_relocations);
        }
        if (section->relocations.count) next_relocations++;
    }
    return members;
}

static void write_groups(ElfWriter *w) {
    const Object *object = w->object;
    const Module *module = object->module;
    const IndexVector *members = list_group_members(w);
    uint32_t name = add_name(w, ".group", TEXT(""));
    for (uint32_t i = 0; i < module->comdats.count; i++) {
        if (!object->signatures[i]) continue;
        add_section(w,
                    (Elf64_Shdr){.sh_name = name,
                                 .sh_type = SHT_GROUP,
                                 .sh_size = members[i].count * sizeof(uint32_t),
                                 .sh_link = w->symbol_table,
                                 .sh_info = object->symbols.items[object->signatures[i] - 1].index,
                                 .sh_addralign = sizeof(uint32_t),
                                 .sh_entsize = sizeof(uint32_t)},
                    members[i].items);
    }
}

static uint32_t string_table(const ElfWriter *w) { return w->symbol_table + 1; }

static void narrow_symbols(const SymbolTable *table) {
    for (uint32_t i = 0; i < table->symbols.count; i++) {
        Elf64_Sym wide = table->symbols.items[i];
        Elf32_Sym narrow = {wide.st_name, (uint32_t)wide.st_value, (uint32_t)wide.st_size,
                            wide.st_info, wide.st_other,           wide.st_shndx};
        memcpy((Elf32_Sym *)table->symbols.items + i, &narrow, sizeof narrow);
    }
}

static void write_tables(ElfWriter *w, const SymbolTable *table) {
    assert(w->headers.count == w->symbol_table);
    size_t entry_size = w->is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    if (!w->is_wide) narrow_symbols(table);
    add_section(w,
                (Elf64_Shdr){.sh_name = add_name(w, ".symtab", TEXT("")),
                             .sh_type = SHT_SYMTAB,
                             .sh_size = table->symbols.count * entry_size,
                             .sh_link = string_table(w),
                             .sh_info = table->first_global,
                             .sh_addralign = w->address_size,
                             .sh_entsize = entry_size},
                table->symbols.items);
    /* The strings must be complete before they are written. */
    uint32_t extended_name = table->extended_indices.count ? add_name(w, ".symtab_shndx", TEXT("")) : 0;
    uint32_t strings_name = add_name(w, ".strtab", TEXT(""));
    add_section(
        w, (Elf64_Shdr){.sh_name = strings_name, .sh_type = SHT_STRTAB, .sh_size = w->strings.count, .sh_addralign = 1},
        w->strings.items);
    if (extended_name)
        add_section(w,
                    (Elf64_Shdr){.sh_name = extended_name,
                                 .sh_type = SHT_SYMTAB_SHNDX,
                                 .sh_size = table->extended_indices.count * sizeof(uint32_t),
                                 .sh_link = w->symbol_table,
                                 .sh_addralign = sizeof(uint32_t),
                                 .sh_entsize = sizeof(uint32_t)},
                    table->extended_indices.items);
}

static void narrow_headers(ElfWriter *w, Elf64_Ehdr *file) {
    for (uint32_t i = 0; i < w->headers.count; i++) {
        Elf64_Shdr wide = w->headers.items[i];
        if (wide.sh_size > UINT32_MAX || wide.sh_addralign > UINT32_MAX || file->e_shoff > UINT32_MAX)
            fail(w->arena->trap, "the object is too large for a 32-bit target");
        Elf32_Shdr narrow = {.sh_name = wide.sh_name,
                             .sh_type = wide.sh_type,
                             .sh_flags = (uint32_t)wide.sh_flags,
                             .sh_offset = (uint32_t)wide.sh_offset,
                             .sh_size = (uint32_t)wide.sh_size,
                             .sh_link = wide.sh_link,
                             .sh_info = wide.sh_info,
                             .sh_addralign = (uint32_t)wide.sh_addralign,
                             .sh_entsize = (uint32_t)wide.sh_entsize};
        memcpy((Elf32_Shdr *)w->headers.items + i, &narrow, sizeof narrow);
    }
    Elf32_Ehdr narrow = {.e_type = file->e_type,
                         .e_machine = file->e_machine,
                         .e_version = file->e_version,
                         .e_shoff = (uint32_t)file->e_shoff,
                         .e_flags = file->e_flags,
                         .e_ehsize = sizeof narrow,
                         .e_shentsize = sizeof(Elf32_Shdr),
                         .e_shnum = file->e_shnum,
                         .e_shstrndx = file->e_shstrndx};
    memcpy(narrow.e_ident, file->e_ident, EI_NIDENT);
    narrow.e_ident[EI_CLASS] = ELFCLASS32;
    *file = (Elf64_Ehdr){0};
    memcpy(file, &narrow, sizeof narrow);
}

/* Counts too large for the file's header go in the null section's. */
static void write_headers(ElfWriter *w, Elf64_Ehdr *file) {
    uint32_t strings = string_table(w);
    uint32_t count = w->headers.count;
    const Module *module = w->object->module;
    const Relocations *own = module->target->platform->relocations;
    pad_to(w, align_up(w->size, _Alignof(Elf64_Shdr)), false);
    *file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
                    w->needs_gnu_abi ? ELFOSABI_GNU : ELFOSABI_NONE},
        .e_type = ET_REL,
        .e_machine = own->machine,
        .e_flags = own->header_flags ? own->header_flags(module->features) : 0,
        .e_version = EV_CURRENT,
        .e_shoff = w->size,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = count >= SHN_LORESERVE ? 0 : (uint16_t)count,
        .e_shstrndx = strings >= SHN_LORESERVE ? SHN_XINDEX : (uint16_t)strings,
    };
    if (count >= SHN_LORESERVE) w->headers.items[0].sh_size = count;
    if (strings >= SHN_LORESERVE) w->headers.items[0].sh_link = strings;
    if (!w->is_wide) narrow_headers(w, file);
    add_chunk(w, w->headers.items, count * (w->is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)));
}

/* Sections refer to each other by index, so the indices are settled before any is written. */
static void number_sections(ElfWriter *w) {
    const Object *object = w->object;
    w->first_content = 1;
    for (uint32_t i = 0; i < object->module->comdats.count; i++)
        if (object->signatures[i]) w->first_content++;
    w->symbol_table = w->first_content + object->sections.count;
    FOR_EACH(section, object->sections)
        if (section->relocations.count) w->symbol_table++;
}

/* One string serves a section and its relocations: the section's name is the tail of theirs. */
static void write_sections(ElfWriter *w) {
    const Object *object = w->object;
    const uint32_t prefix_size = strlen(RELOCATIONS_PREFIX);
    assert(w->headers.count == w->first_content);
    FOR_EACH(section, object->sections) {
        uint32_t name = add_name(w, RELOCATIONS_PREFIX, section->spec.name) + prefix_size;
        write_contents(w, section, name);
    }
    for (uint32_t i = 0; i < object->sections.count; i++)
        if (object->sections.items[i].relocations.count)
            write_relocations(w, i, w->headers.items[w->first_content + i].sh_name - prefix_size);
}

TextVector elf_write(Object *object) {
    enum { USUAL_CHUNKS_PER_GLOBAL = 2, USUAL_OTHER_CHUNKS = 32, USUAL_NAME_SIZE = 24 };
    const Module *module = object->module;
    ElfWriter w = {.object = object,
                   .arena = module->arena,
                   .strings = {.arena = module->arena},
                   .is_wide = module->layout.pointer_bits == 64,
                   .address_size = module->layout.pointer_bits / 8};
    number_sections(&w);
    RESERVE(w.arena, w.chunks, USUAL_CHUNKS_PER_GLOBAL * (size_t)module->globals.count + USUAL_OTHER_CHUNKS);
    RESERVE(w.arena, w.strings, USUAL_NAME_SIZE * (size_t)object->symbols.count);
    put_byte(&w.strings, 0);
    SymbolTable table = list_symbols(&w);

    Elf64_Ehdr *file = NEW(w.arena, Elf64_Ehdr); /* is filled in last */
    add_chunk(&w, file, sizeof *file);
    PUSH(w.arena, w.headers, (Elf64_Shdr){0});
    write_groups(&w);
    write_sections(&w);
    write_tables(&w, &table);
    write_headers(&w, file);
    return w.chunks;
}
