/* Units joined into sections and symbols, with every fixup either applied or turned into a relocation. */
#pragma once
#include "code/object_format.h"

typedef uint32_t SymbolId; /* a global's id is its symbol's too */
enum { COMMON_SECTION = UINT32_MAX, ABSOLUTE_SECTION = UINT32_MAX - 1 };

typedef struct Symbol {
    Text name;      /* empty for a global's, until it is listed */
    uint64_t value; /* its offset in its section; of a common symbol, its alignment */
    uint64_t size;
    uint32_t section;                  /* an index plus 1, 0 for none, COMMON_SECTION or ABSOLUTE_SECTION */
    uint32_t index;                    /* in the file's table */
    uint8_t binding, type, visibility; /* SymbolBinding, SymbolType, Visibility */
    bool is_listed;                    /* in the file's table */
    bool has_variant_call;             /* a function that keeps more vector registers than usual */
    bool is_direct;                    /* a reference may use its place in its section instead */
} Symbol;

/* One assignment to a variable of the assembler's. */
typedef struct AssignedNumber {
    Text name;
    SymbolId symbol;
    int64_t value;
    bool is_exported; /* as a symbol with that value */
} AssignedNumber;

typedef struct Relocation {
    uint64_t offset;
    int64_t addend;
    SymbolId symbol;
    uint32_t type;
} Relocation;

typedef struct Section {
    SectionSpec spec;
    uint64_t size, alignment;
    uint64_t address; /* once a JIT has placed it */
    VECTOR(const Piece *) pieces;
    VECTOR(Relocation) relocations;
    uint32_t fixup_count;
    SymbolId symbol; /* stands for its start */
} Section;

typedef struct Object {
    const Module *module;
    Arena *arena;
    Unit *const *units;
    VECTOR(Section) sections;
    VECTOR(Symbol) symbols;
    Map section_names, symbol_names; /* each gives an index plus 1 */
    uint64_t padding;                /* between the pieces that the file holds */
    SymbolId *signatures;            /* the symbol that names each comdat, plus 1; 0 for one with no section */
    IndexVector significant;         /* the listed symbols whose addresses are */
    VECTOR(AssignedNumber) numbers;
} Object;

Object empty_object(const Module *module);

/* For both, `units` has an entry for each global, perhaps null. Joining needs a spare one after those.
 * Where `split` is not null, it takes the sections of split debug information. */
Object join_units(const OutputOptions *options, Unit **units, Object *split);
/* These two return the file's contents, as chunks. */
TextVector write_assembly(const OutputOptions *options, Unit *const *units, Text preamble);
static inline TextVector write_object(Object *object) { return object_format(object->module)->write(object); }
/* Whether some function writes a trampoline. Only then may the linker make the stack executable. */
bool needs_executable_stack(const Module *module, Unit *const *units);
