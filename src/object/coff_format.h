/* COFF, as two ObjectFormats: for MinGW's linkers and runtime, and for Microsoft's. Most of the functions are their
 * members, which code/object_format.h explains. */
#pragma once
#include "code/emitter.h"
#include "code/object_format.h"

extern const ObjectFormat coff_gnu_format, coff_msvc_format;

static inline bool is_for_gnu_linkers(const Module *module) { return object_format(module) == &coff_gnu_format; }

/* COFF has no table of addresses. Code finds a symbol that may be in another module through a *cell*, which holds its
 * address and is known by one of these before its name. An import library defines the first kind. An object defines
 * each of the second that it names, and the linker keeps one copy. */
#define IMPORT_CELL_PREFIX "__imp_"
#define OWN_CELL_PREFIX ".refptr."

/* What the linker does with several sections of one leader. Numbered as in the file. */
typedef enum CoffSelection {
    COFF_PLAIN, /* the section is no COMDAT */
    COFF_NO_DUPLICATES,
    COFF_ANY,
    COFF_SAME_SIZE,
    COFF_EXACT_MATCH,
    COFF_ASSOCIATIVE, /* it is kept just when the section of the leader is */
    COFF_LARGEST,
} CoffSelection;

typedef struct CoffComdat {
    CoffSelection selection;
    const Global *leader; /* null for a plain section, and for one that linkers match by its name */
} CoffComdat;

/* coff_format.c */
SectionSpec coff_section_named(Text name);
/* These two take a comdat as a Global names it. Only a module that is not yet prepared may lack a leader. */
const Global *coff_leader_of(const Module *module, uint32_t comdat);
CoffSelection coff_selection_of(const Module *module, uint32_t comdat);
CoffComdat coff_comdat_of(const Module *module, const SectionSpec *spec);
/* The section, ".xdata" or ".pdata" by `stem`, for the unwind tables of the code in `code`. */
SectionSpec coff_unwind_section(Arena *arena, const Module *module, const SectionSpec *code, const char *stem);
/* The cell of a global or of a name. */
Ref coff_cell_of(Emitter *e, Ref symbol);

/* coff_module.c */
void coff_prepare(Module *module, const OutputChoices *choices);
void coff_emit_directives(Emitter *e);

/* coff_text.c */
void coff_print_section(Buffer *out, const Module *module, const SectionSpec *section);
void coff_print_symbol_start(Buffer *out, const Global *global);
void coff_print_alias(Buffer *out, const Module *module, GlobalId id);
void coff_print_common(Buffer *out, const Global *global);
void coff_print_undefined(Buffer *out, const Global *global);
void coff_print_cells(Buffer *out, const Module *module, Unit *const *units);
bool coff_read_section(Text name, Text flags, Text type, SectionSpec *section);

/* coff_writer.c */
TextVector coff_write(struct Object *object);
