/* A unit is what one global compiles to. A worker makes it alone, and it gets its addresses only when the units are
 * joined. It has a "piece" for each section that it adds to, with labels in them and fixups for what is not yet known:
 *
 *                   unit of @f         unit of @g      unit of @x
 *     code          [ piece 0 ]        [ piece 0 ]
 *     constants     [ piece 1 ]                        [ piece 0 ]
 *
 * Where the output is assembly, a unit is only text. */
#pragma once
#include "code/choices.h"
#include "code/symbols.h"
#include "support/buffer.h"

#include <stdatomic.h>

/* A few bytes of input can ask for any number of zeros. This bounds a module's data, and again its padding. */
#define LARGEST_CONTENTS ((uint64_t)1 << 31)

typedef struct OutputOptions {
    const Module *module;
    bool as_text;
    bool function_sections, data_sections;
    OutputChoices choices;
    Text assembler_extensions;     /* for text: the lines that allow the instructions of the module's features */
    atomic_bool *is_address_taken; /* of each global, for significance.c; null where that is not followed */
    const struct SectionSpec **stated_sections;   /* of each global that names its section */
    atomic_ullong *assembled_padding;             /* the bytes that all units' assembly has asked to be filled */
    const struct AsmDefinitions *asm_definitions; /* of the module's own assembly; may be null */
} OutputOptions;

/* Sections and symbols are described in no file format's terms. A writer translates them. */
typedef enum SectionType {
    SECTION_BYTES,
    SECTION_ZEROS, /* takes no room in the file */
    SECTION_NOTES,
    SECTION_EARLY_CONSTRUCTORS, /* these three hold addresses of functions, which the loader calls */
    SECTION_CONSTRUCTORS,
    SECTION_DESTRUCTORS,
    SECTION_UNWIND_TABLE,
    SECTION_DEVICE_CODE, /* these two hold what LLVM's linkers compile */
    SECTION_BITCODE,
    SECTION_SIGNIFICANCE, /* lists the symbols whose addresses are significant */
    SECTION_ATTRIBUTES,   /* says which features of the CPU the code has */
} SectionType;

typedef enum SectionFlag {
    SECTION_LOADED = 1 << 0,
    SECTION_WRITABLE = 1 << 1,
    SECTION_EXECUTABLE = 1 << 2,
    SECTION_MERGED = 1 << 3,  /* the linker keeps one of several equal entries */
    SECTION_STRINGS = 1 << 4, /* an entry runs up to a zero of `entry_size` bytes */
    SECTION_THREAD_LOCAL = 1 << 5,
    SECTION_RETAINED = 1 << 6, /* the linker keeps it though nothing refers to it */
    SECTION_LINKED = 1 << 7,   /* it is kept just when the section of `linked_to` is, and in the same order */
    SECTION_EXCLUDED = 1 << 8, /* the linker leaves it out */
    SECTION_EXECUTE_ONLY = 1 << 9,
    SECTION_LARGE = 1 << 10, /* may lie far from the code, on a target that tells such data apart */
    SECTION_SPLIT = 1 << 11, /* is of split debug information, and may go to a file of its own */
    SECTION_COMPRESSED = 1 << 12,
    SECTION_BESIDE = 1 << 13, /* holds tables that serve its `owner` */
} SectionFlag;

typedef struct SectionSpec {
    Text name;
    SectionType type;
    uint32_t entry_size;
    uint32_t flags;     /* of SectionFlag */
    uint32_t comdat;    /* as in a Global */
    uint32_t linked_to; /* a function or a variable that the module defines, plus 1 */
    uint32_t instance;  /* tells apart sections of one name; 0 for the one that assembly means by the name alone */
    uint32_t owner;     /* the global that the linker may drop it with, plus 1; or 0 */
} SectionSpec;

typedef enum SymbolBinding { BINDING_LOCAL, BINDING_GLOBAL, BINDING_WEAK } SymbolBinding;

typedef enum SymbolType {
    SYMBOL_UNTYPED,
    SYMBOL_VARIABLE,
    SYMBOL_FUNCTION,
    SYMBOL_SECTION,
    SYMBOL_THREAD_LOCAL,
    SYMBOL_IFUNC, /* its place is that of a resolver, which returns the function */
} SymbolType;

/* A place in a piece that depends on an address. With `type` 0 it is data: `size` bytes that hold
 * target - minus + addend. Otherwise `type` is one of the target's relocations. */
typedef struct Fixup {
    uint32_t offset;
    uint16_t type;
    uint8_t size;
    bool is_uleb128; /* only in text: each of the bytes holds seven bits */
    Ref target, minus;
    int64_t addend;
} Fixup;

typedef VECTOR(Fixup) FixupVector;

typedef struct Piece {
    SectionSpec section;
    uint64_t alignment;
    uint64_t size;
    uint8_t *bytes; /* null for a section that takes no room in the file */
    Fixup *fixups;
    uint32_t fixup_count;
    uint32_t section_index; /* these two are set when the units are joined */
    uint64_t offset;
} Piece;

typedef struct Label {
    uint32_t piece, offset;
} Label;

enum { NO_LABEL = UINT32_MAX };

/* What assembly text says about a symbol. */
typedef struct Declaration {
    Text name;
    uint32_t label, end_label; /* where it is defined, and where its size is measured to; or NO_LABEL */
    bool has_binding, has_type;
    SymbolBinding binding;
    SymbolType type;
    Visibility visibility; /* the default where the text is silent */
    uint64_t size;
    bool is_assigned; /* it is defined by an assignment, which assembly may repeat */
    Text original;    /* the symbol that it is another name for, if any */
    bool is_number;   /* it is a variable of the assembler's, which is set to `number` */
    int64_t number;
} Declaration;

/* How to unwind through a stretch of assembly. */
typedef struct AssembledFrame {
    uint32_t label, size;
    Text unwind_instructions;
} AssembledFrame;

typedef struct Unit {
    Piece *pieces;
    Label *labels;
    Text *names; /* see REF_NAME */
    Declaration *declarations;
    uint32_t piece_count, label_count, name_count, declaration_count;
    uint32_t symbol_label; /* where the global starts; NO_LABEL for a unit that defines none */
    uint64_t symbol_size;
    uint32_t frame_size; /* of a function, without its return address */
    bool has_dynamic_stack, writes_trampoline;
    bool has_unwind_info;
    Text unwind_instructions; /* as the UnwindFormat encoded them */
    AssembledFrame *frames;
    uint32_t frame_count;
    uint32_t exception_table;   /* a label */
    const GlobalId *references; /* that `text` makes to what the module does not define */
    uint32_t reference_count;
    Text text;                  /* all of the unit, where the output is assembly */
    struct DebugSummary *debug; /* of a function with debug information */
} Unit;
