/* COFF as an ObjectFormat: the names of its sections, and how a comdat's group becomes COMDAT sections.
 *
 * Linkers join the sections whose names agree up to a dollar sign, in the order of what follows that. COFF has no
 * groups. The section of the global that a comdat is named after, its *leader*, says how the linker chooses among the
 * copies, and each other section of the comdat is associated with that one:
 *
 *     define linkonce_odr void @f() comdat        .text$f     any, led by f
 *                                                 .rdata$f    associated with .text$f
 */
#include "object/coff_format.h"

/* Of -fprofile-instr-generate. On Windows, LLVM's runtime reads each distance in them as a signed half. */
#define PROFILE_RECORDS_SECTION ".lprfd$M"

enum { CODE = SECTION_LOADED | SECTION_EXECUTABLE, WRITABLE = SECTION_LOADED | SECTION_WRITABLE };

/* The sections whose type and flags go with their names. The first rows are the usual ones for each Content. The
 * loader writes addresses even into read-only sections, and a thread's variables have no part that takes no room. */
static const struct {
    char name[12];
    SectionType type;
    uint32_t flags;
} known_sections[] = {
    [CONTENT_CODE] = {".text", SECTION_BYTES, CODE},
    [CONTENT_CONSTANT] = {".rdata", SECTION_BYTES, SECTION_LOADED},
    [CONTENT_STRING] = {".rdata", SECTION_BYTES, SECTION_LOADED},
    [CONTENT_RELOCATED_CONSTANT] = {".rdata", SECTION_BYTES, SECTION_LOADED},
    [CONTENT_DATA] = {".data", SECTION_BYTES, WRITABLE},
    [CONTENT_ZERO] = {".bss", SECTION_ZEROS, WRITABLE},
    [CONTENT_THREAD_DATA] = {".tls$", SECTION_BYTES, WRITABLE | SECTION_THREAD_LOCAL},
    [CONTENT_THREAD_ZERO] = {".tls$", SECTION_BYTES, WRITABLE | SECTION_THREAD_LOCAL},
    [CONTENT_EXCEPTION_TABLE] = {".xdata", SECTION_BYTES, SECTION_LOADED},
    {".drectve", SECTION_NOTES, 0},
};

static SectionSpec usual_section(Content content) {
    return (SectionSpec){.name = text_of(known_sections[content].name),
                         .type = known_sections[content].type,
                         .flags = known_sections[content].flags};
}

SectionSpec coff_section_named(Text name) {
    Text rest = name;
    Text stem = text_split(&rest, '$');
    for (size_t i = 0; i < COUNT_OF(known_sections); i++)
        if (text_is(stem, known_sections[i].name))
            return (SectionSpec){.name = name, .type = known_sections[i].type, .flags = known_sections[i].flags};
    return (SectionSpec){.name = name};
}

/* MinGW's runtime calls the constructors from the last to the first, so an early one has a high number. */
static SectionSpec gnu_structor_section(Arena *arena, SectionType type, uint32_t priority) {
    const char *stem = type == SECTION_CONSTRUCTORS ? ".ctors" : ".dtors";
    SectionSpec spec = {.name = text_of(stem), .type = type, .flags = WRITABLE};
    if (priority < DEFAULT_PRIORITY) spec.name = arena_format(arena, "%s.%05u", stem, DEFAULT_PRIORITY - priority);
    return spec;
}

/* Microsoft's runtime calls what lies between the sections whose names end in A and in Z. Two priorities stand for
 * "#pragma init_seg", whose sections end in C and in L. */
static SectionSpec msvc_structor_section(Arena *arena, SectionType type, uint32_t priority) {
    enum { OF_COMPILER = 200, OF_LIBRARY = 400 };
    const char *stem = type == SECTION_CONSTRUCTORS ? ".CRT$XC" : ".CRT$XT";
    SectionSpec spec = {.type = type, .flags = SECTION_LOADED};
    if (priority >= DEFAULT_PRIORITY)
        spec.name = arena_format(arena, "%s%c", stem, type == SECTION_CONSTRUCTORS ? 'U' : 'X');
    else if (priority == OF_COMPILER || priority == OF_LIBRARY)
        spec.name = arena_format(arena, "%s%c", stem, priority == OF_COMPILER ? 'C' : 'L');
    else if (priority < OF_LIBRARY)
        spec.name = arena_format(arena, "%s%c%05u", stem, priority < OF_COMPILER ? 'A' : 'C', priority);
    else
        spec.name = arena_format(arena, "%sT%05u", stem, priority);
    return spec;
}

static Text own_section_name(Arena *arena, Text shared, Text symbol) {
    return arena_format(arena, "%.*s$%.*s", TEXT_ARG(shared), TEXT_ARG(symbol));
}

static bool names_tool_section(Text name) {
    return is_word_of(".drectve .lcovmap$M .lcovfun$M .lcovd .lcovn .llvmbc .llvmcmd", name);
}

const Global *coff_leader_of(const Module *module, uint32_t comdat) {
    return find_global(module, module->comdats.items[comdat - 1].name);
}

CoffSelection coff_selection_of(const Module *module, uint32_t comdat) {
    static const CoffSelection selections[] = {
        [COMDAT_ANY] = COFF_ANY,
        [COMDAT_EXACT_MATCH] = COFF_EXACT_MATCH,
        [COMDAT_LARGEST] = COFF_LARGEST,
        [COMDAT_NO_DEDUPLICATE] = COFF_NO_DUPLICATES,
        [COMDAT_SAME_SIZE] = COFF_SAME_SIZE,
    };
    /* GNU ld would take local leaders of one name for copies. */
    if (has_local_linkage(coff_leader_of(module, comdat))) return COFF_NO_DUPLICATES;
    return selections[module->comdats.items[comdat - 1].selection];
}

/* A section that one global has to itself is a COMDAT too, since linkers drop no other kind for being unused. */
static CoffComdat comdat_of_lone_section(const Module *module, const SectionSpec *spec) {
    if (!spec->owner) return (CoffComdat){0};
    const Global *owner = module_global(module, spec->owner - 1);
    if (owner->is_retained || owner->section.size || has_weak_linkage(owner) || owner->linkage == LINKAGE_PRIVATE)
        return (CoffComdat){0};
    return (CoffComdat){spec->flags & SECTION_BESIDE ? COFF_ASSOCIATIVE : COFF_NO_DUPLICATES, owner};
}

CoffComdat coff_comdat_of(const Module *module, const SectionSpec *spec) {
    if (!spec->comdat) return comdat_of_lone_section(module, spec);
    const Global *leader = coff_leader_of(module, spec->comdat);
    CoffSelection selection = coff_selection_of(module, spec->comdat);
    if (spec->owner != aliased_global(module, id_of(leader)) + 1) return (CoffComdat){COFF_ASSOCIATIVE, leader};
    if (!(spec->flags & SECTION_BESIDE)) return (CoffComdat){selection, leader};
    /* GNU ld keeps every associated section. MinGW's linkers know unwind tables by their names instead. */
    bool goes_by_name = spec->type == SECTION_UNWIND_TABLE && is_for_gnu_linkers(module) &&
                        selection != COFF_NO_DUPLICATES && !leader->section.size;
    return goes_by_name ? (CoffComdat){COFF_ANY, NULL} : (CoffComdat){COFF_ASSOCIATIVE, leader};
}

SectionSpec coff_unwind_section(Arena *arena, const Module *module, const SectionSpec *code, const char *stem) {
    SectionSpec spec = {.name = text_of(stem), .type = SECTION_UNWIND_TABLE, .flags = SECTION_LOADED};
    if (!coff_comdat_of(module, code).selection) return spec;
    Text suffix = code->name;
    text_split(&suffix, '$');
    if (suffix.size) spec.name = own_section_name(arena, spec.name, suffix);
    spec.flags |= SECTION_BESIDE;
    spec.comdat = code->comdat;
    spec.owner = code->owner;
    return spec;
}

Ref coff_cell_of(Emitter *e, Ref symbol) {
    const char *prefix = OWN_CELL_PREFIX;
    Text name;
    if (symbol.kind == REF_GLOBAL) {
        const Global *global = module_global(e->module, symbol.owner);
        if (global->storage == STORAGE_IMPORTED) prefix = IMPORT_CELL_PREFIX;
        if (e->as_text) PUSH(e->arena, e->references, (GlobalId)symbol.owner);
        name = symbol_name(e->arena, global);
    } else {
        if (symbol.kind != REF_NAME) fail(e->arena->trap, "COFF has no table of addresses for a label");
        name = e->function->names.items[symbol.index];
    }
    return name_ref(e->function, arena_format(e->arena, "%s%.*s", prefix, TEXT_ARG(name)));
}

#define COFF_MEMBERS                                                                                                   \
    .prepare = coff_prepare, .usual_section = usual_section, .section_named = coff_section_named,                      \
    .own_section_name = own_section_name, .names_tool_section = names_tool_section,                                    \
    .significance_section = ".llvm_addrsig", .short_distances_section = PROFILE_RECORDS_SECTION,                       \
    .image_base = "__ImageBase", .emit_directives = coff_emit_directives, .print_section = coff_print_section,         \
    .print_symbol_start = coff_print_symbol_start, .print_alias = coff_print_alias, .print_common = coff_print_common, \
    .print_undefined = coff_print_undefined, .print_cells = coff_print_cells, .section_offset_directive = "secrel32",  \
    .image_offset_directive = "rva", .assembly_end = "", .read_section = coff_read_section, .write = coff_write

const ObjectFormat coff_gnu_format = {COFF_MEMBERS, .structor_section = gnu_structor_section,
                                      .runs_structors_backwards = true};
const ObjectFormat coff_msvc_format = {COFF_MEMBERS, .structor_section = msvc_structor_section};
