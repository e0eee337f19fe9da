/* Writes a relocatable ELF file. Its sections are: the null one, the groups, the contents, their relocations, and the
 * tables of symbols and strings. */
#include "object/elf_format.h"
#include "object/object.h"

#include <elf.h>

typedef struct ElfWriter {
    Object *object;
    Arena *arena;
    TextVector chunks;
    uint64_t size;
    VECTOR(Elf64_Shdr) headers;
    Buffer strings;
    uint32_t first_content, symbol_table;
    bool needs_gnu_abi;
    unsigned word; /* the size of an address. Records are made for 8, and narrowed in place for 4. */
} ElfWriter;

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

static void add_padding(ElfWriter *w, uint64_t size, bool is_code) {
    if (!size) return;
    uint8_t *padding = arena_zeroed(w->arena, size);
    if (is_code) w->object->module->target->encoder->fill_with_nops(padding, size);
    add_chunk(w, padding, size);
}

/* Within the file nothing needs more alignment than a reader's loads do. */
static void start_section(ElfWriter *w, Elf64_Shdr header) {
    add_padding(w, -w->size & (MIN(header.sh_addralign, 16) - 1), false);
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
    };
    uint32_t unwind_type = target->platform->relocations->unwind_section_type;
    return type == SECTION_UNWIND_TABLE && unwind_type ? unwind_type : types[type];
}

static uint64_t elf_section_flags(const Target *target, const SectionSpec *spec) {
    static const struct {
        SectionFlag own;
        uint32_t elf;
    } flags[] = {
        {SECTION_LOADED, SHF_ALLOC},        {SECTION_WRITABLE, SHF_WRITE},    {SECTION_EXECUTABLE, SHF_EXECINSTR},
        {SECTION_MERGED, SHF_MERGE},        {SECTION_STRINGS, SHF_STRINGS},   {SECTION_THREAD_LOCAL, SHF_TLS},
        {SECTION_RETAINED, SHF_GNU_RETAIN}, {SECTION_LINKED, SHF_LINK_ORDER}, {SECTION_EXCLUDED, SHF_EXCLUDE},
    };
    uint64_t result = spec->comdat ? SHF_GROUP : 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (spec->flags & flags[i].own) result |= flags[i].elf;
    if (spec->flags & SECTION_EXECUTE_ONLY) result |= target->platform->relocations->execute_only_flag;
    return result;
}

static void write_contents(ElfWriter *w, const Section *section, uint32_t name) {
    const SectionSpec *spec = &section->spec;
    uint32_t linked = spec->linked_to ? w->object->symbols.items[spec->linked_to - 1].section : 0;
    w->needs_gnu_abi |= (spec->flags & SECTION_RETAINED) != 0;
    start_section(w, (Elf64_Shdr){.sh_name = name,
                                  .sh_type = elf_section_type(w->object->module->target, spec->type),
                                  .sh_flags = elf_section_flags(w->object->module->target, spec),
                                  .sh_addr = section->address,
                                  .sh_size = section->size,
                                  .sh_link = linked ? w->first_content + linked - 1 : 0,
                                  .sh_addralign = section->alignment,
                                  .sh_entsize = spec->flags & SECTION_MERGED ? MAX(spec->entry_size, 1) : 0});
    if (spec->type == SECTION_ZEROS) return;
    uint64_t start = w->size;
    FOR_EACH(piece, section->pieces) {
        add_padding(w, start + (*piece)->offset - w->size, spec->flags & SECTION_EXECUTABLE);
        add_chunk(w, (*piece)->bytes, (*piece)->size);
    }
}

/* No record is larger than a Relocation, so each is rewritten in place. */
static void write_relocations(ElfWriter *w, uint32_t index, uint32_t name) {
    _Static_assert(sizeof(Relocation) == sizeof(Elf64_Rela), "relocations are converted in place");
    const Section *section = &w->object->sections.items[index];
    FOR_EACH(relocation, section->relocations) {
        Elf64_Rela record = {relocation->offset,
                             ELF64_R_INFO(w->object->symbols.items[relocation->symbol].index, relocation->type),
                             relocation->addend};
        Elf32_Rela narrow = {(uint32_t)record.r_offset,
                             (uint32_t)ELF32_R_INFO(ELF64_R_SYM(record.r_info), relocation->type),
                             (int32_t)record.r_addend};
        if (w->word == 8)
            memcpy(relocation, &record, sizeof record);
        else
            memcpy((Elf32_Rela *)section->relocations.items + (relocation - section->relocations.items), &narrow,
                   sizeof narrow);
    }
    add_section(w,
                (Elf64_Shdr){.sh_name = name,
                             .sh_type = SHT_RELA,
                             .sh_flags = SHF_INFO_LINK | (section->spec.comdat ? SHF_GROUP : 0),
                             .sh_size = section->relocations.count * 3 * (uint64_t)w->word,
                             .sh_link = w->symbol_table,
                             .sh_info = w->first_content + index,
                             .sh_addralign = w->word,
                             .sh_entsize = 3 * w->word},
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

static void list_symbol(ElfWriter *w, SymbolTable *table, Symbol *symbol) {
    uint32_t section =
        symbol->section && symbol->section != COMMON_SECTION ? w->first_content + symbol->section - 1 : 0;
    uint16_t short_section = symbol->section == COMMON_SECTION ? SHN_COMMON
                             : section >= SHN_LORESERVE        ? SHN_XINDEX
                                                               : (uint16_t)section;
    w->needs_gnu_abi |= symbol->type == SYMBOL_IFUNC;
    symbol->index = table->symbols.count;
    if (short_section == SHN_XINDEX) {
        EXTEND_TO(w->arena, table->extended_indices, symbol->index);
        LAST(table->extended_indices) = section;
    }
    uint32_t name = symbol->name.size ? add_name(w, "", symbol->name) : 0;
    PUSH(w->arena, table->symbols,
         (Elf64_Sym){name, (uint8_t)ELF64_ST_INFO(elf_bindings[symbol->binding], elf_symbol_types[symbol->type]),
                     elf_visibilities[symbol->visibility], short_section, symbol->value, symbol->size});
}

static SymbolTable list_symbols(ElfWriter *w) {
    SymbolTable table = {0};
    Text source = w->object->module->source_name;
    RESERVE(w->arena, table.symbols, w->object->symbols.count + 2);
    PUSH(w->arena, table.symbols, (Elf64_Sym){0});
    const char *slash = source.size ? memrchr(source.data, '/', source.size) : NULL;
    if (slash) source = text_between(slash + 1, source.data + source.size);
    if (source.size)
        PUSH(w->arena, table.symbols,
             (Elf64_Sym){.st_name = add_name(w, "", source),
                         .st_info = ELF64_ST_INFO(STB_LOCAL, STT_FILE),
                         .st_shndx = SHN_ABS});
    for (int is_global = 0; is_global < 2; is_global++) {
        table.first_global = table.symbols.count;
        FOR_EACH(symbol, w->object->symbols)
            if (symbol->is_listed && (symbol->binding != BINDING_LOCAL) == is_global) list_symbol(w, &table, symbol);
    }
    if (table.extended_indices.count) EXTEND_TO(w->arena, table.extended_indices, table.symbols.count - 1);
    return table;
}

static void write_groups(ElfWriter *w) {
    const Object *object = w->object;
    const Module *module = object->module;
    IndexVector *members = NEW_ARRAY(w->arena, IndexVector, module->comdats.count);
    uint32_t next_relocations = w->first_content + object->sections.count;
    for (uint32_t i = 0; i < object->sections.count; i++) {
        const Section *section = &object->sections.items[i];
        next_relocations += section->relocations.count != 0;
        if (!section->spec.comdat) continue;
        IndexVector *group = &members[section->spec.comdat - 1];
        if (!group->count)
            PUSH(w->arena, *group, module->comdats.items[section->spec.comdat - 1].deduplicates ? GRP_COMDAT : 0);
        PUSH(w->arena, *group, w->first_content + i);
        if (section->relocations.count) PUSH(w->arena, *group, next_relocations - 1);
    }
    uint32_t name = add_name(w, ".group", TEXT(""));
    for (uint32_t i = 0; i < module->comdats.count; i++) {
        if (!object->signatures[i]) continue;
        add_section(w,
                    (Elf64_Shdr){.sh_name = name,
                                 .sh_type = SHT_GROUP,
                                 .sh_size = members[i].count * sizeof(uint32_t),
                                 .sh_link = w->symbol_table,
                                 .sh_info = object->symbols.items[object->signatures[i] - 1].index,
                                 .sh_addralign = 4,
                                 .sh_entsize = 4},
                    members[i].items);
    }
}

/* Returns the index of the string table, which names both symbols and sections. */
static uint32_t write_tables(ElfWriter *w, const SymbolTable *table) {
    size_t entry_size = w->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    for (uint32_t i = 0; w->word == 4 && i < table->symbols.count; i++) {
        Elf64_Sym wide = table->symbols.items[i];
        Elf32_Sym narrow = {wide.st_name, (uint32_t)wide.st_value, (uint32_t)wide.st_size,
                            wide.st_info, wide.st_other,           wide.st_shndx};
        memcpy((Elf32_Sym *)table->symbols.items + i, &narrow, sizeof narrow);
    }
    add_section(w,
                (Elf64_Shdr){.sh_name = add_name(w, ".symtab", TEXT("")),
                             .sh_type = SHT_SYMTAB,
                             .sh_size = table->symbols.count * entry_size,
                             .sh_link = w->symbol_table + 1,
                             .sh_info = table->first_global,
                             .sh_addralign = w->word,
                             .sh_entsize = entry_size},
                table->symbols.items);
    uint32_t extended_name = table->extended_indices.count ? add_name(w, ".symtab_shndx", TEXT("")) : 0,
             strings_name = add_name(w, ".strtab", TEXT(""));
    add_section(
        w, (Elf64_Shdr){.sh_name = strings_name, .sh_type = SHT_STRTAB, .sh_size = w->strings.count, .sh_addralign = 1},
        w->strings.items);
    if (extended_name)
        add_section(w,
                    (Elf64_Shdr){.sh_name = extended_name,
                                 .sh_type = SHT_SYMTAB_SHNDX,
                                 .sh_size = table->extended_indices.count * sizeof(uint32_t),
                                 .sh_link = w->symbol_table,
                                 .sh_addralign = 4,
                                 .sh_entsize = 4},
                    table->extended_indices.items);
    return w->symbol_table + 1;
}

static void narrow_headers(ElfWriter *w, Elf64_Ehdr *file) {
    for (uint32_t i = 0; i < w->headers.count; i++) {
        Elf64_Shdr wide = w->headers.items[i];
        if ((wide.sh_size | wide.sh_addralign | file->e_shoff) >> 32)
            fail(w->arena->trap, "the object is too large for a 32-bit target");
        Elf32_Shdr narrow = {wide.sh_name,
                             wide.sh_type,
                             (uint32_t)wide.sh_flags,
                             0,
                             (uint32_t)wide.sh_offset,
                             (uint32_t)wide.sh_size,
                             wide.sh_link,
                             wide.sh_info,
                             (uint32_t)wide.sh_addralign,
                             (uint32_t)wide.sh_entsize};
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
static void write_headers(ElfWriter *w, Elf64_Ehdr *file, uint32_t string_table) {
    uint32_t count = w->headers.count;
    const Module *module = w->object->module;
    add_padding(w, -w->size & 7, false);
    *file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
                    w->needs_gnu_abi ? ELFOSABI_GNU : ELFOSABI_NONE},
        .e_type = ET_REL,
        .e_machine = module->target->platform->relocations->machine,
        .e_flags = module->target->platform->relocations->header_flags
                       ? module->target->platform->relocations->header_flags(module->features)
                       : 0,
        .e_version = EV_CURRENT,
        .e_shoff = w->size,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = count >= SHN_LORESERVE ? 0 : (uint16_t)count,
        .e_shstrndx = string_table >= SHN_LORESERVE ? SHN_XINDEX : (uint16_t)string_table,
    };
    if (count >= SHN_LORESERVE) w->headers.items[0].sh_size = count;
    if (string_table >= SHN_LORESERVE) w->headers.items[0].sh_link = string_table;
    if (w->word == 4) narrow_headers(w, file);
    add_chunk(w, w->headers.items, count * (w->word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)));
}

TextVector elf_write(Object *joined) {
    Object object = *joined;
    const Module *module = object.module;
    ElfWriter w = {.object = &object,
                   .arena = module->arena,
                   .strings = {.arena = module->arena},
                   .first_content = 1,
                   .word = module->layout.pointer_bits / 8};
    for (uint32_t i = 0; i < module->comdats.count; i++) w.first_content += object.signatures[i] != 0;
    w.symbol_table = w.first_content + object.sections.count;
    FOR_EACH(section, object.sections) w.symbol_table += section->relocations.count != 0;
    RESERVE(w.arena, w.chunks, 2 * (size_t)module->globals.count + 32);
    RESERVE(w.arena, w.strings, 24 * (size_t)object.symbols.count);
    put_byte(&w.strings, 0);
    SymbolTable table = list_symbols(&w);

    Elf64_Ehdr *file = NEW(w.arena, Elf64_Ehdr);
    add_chunk(&w, file, sizeof *file);
    PUSH(w.arena, w.headers, (Elf64_Shdr){0});
    write_groups(&w);
    /* A section's name is the tail of the name of its relocations. */
    FOR_EACH(section, object.sections)
        write_contents(&w, section, add_name(&w, ".rela", section->spec.name) + (uint32_t)strlen(".rela"));
    for (uint32_t i = 0; i < object.sections.count; i++)
        if (object.sections.items[i].relocations.count)
            write_relocations(&w, i, w.headers.items[w.first_content + i].sh_name - (uint32_t)strlen(".rela"));
    write_headers(&w, file, write_tables(&w, &table));
    return w.chunks;
}
