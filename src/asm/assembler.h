/* The assembler for inline and module-level assembly: statements, labels, expressions, macros and the common
 * directives. The target turns each instruction into a row of its table. Text beyond all that fails with
 * `needs_assembler` set. */
#pragma once
#include "code/emitter.h"

typedef struct Macro Macro;

/* The macros and the numeric variables that assembly has defined. */
typedef struct AsmDefinitions {
    Map macro_ids, value_ids; /* by name, an index plus 1; 0 once a macro is purged */
    VECTOR(const Macro *) macros;
    VECTOR(int64_t) values;
    unsigned expansions; /* of macros, so far */
} AsmDefinitions;

enum { MOST_REMEMBERED_OFFSETS = 8 };

/* What lasts from one inline assembly of a function to the next. */
typedef struct AsmState {
    Map labels_ahead, labels_behind; /* the numbered ones, by their digits */
    AsmDefinitions definitions;

    /* The offset of the frame's address, as directives have left it. It holds while lathe adds no steps of its own. */
    bool knows_frame_offset;
    uint32_t steps_seen;
    int64_t frame_offset, remembered_offsets[MOST_REMEMBERED_OFFSETS];
    unsigned remembered_count;
} AsmState;

/* How far one label is from another, where an expression needed that before both were in place. */
typedef struct Distance {
    uint32_t to, from;
    int64_t bytes; /* as it was taken to be */
} Distance;

typedef VECTOR(Distance) DistanceVector;

typedef struct PushedSections {
    SectionSpec current, previous;
} PushedSections;

/* The state while one text is assembled. */
struct Assembler {
    Emitter *e;
    AsmState *state;
    Text statement; /* the one at hand */
    bool is_intel;
    Map labels;           /* for each name that this text defines, its label plus 1 */
    AsmDefinitions sizes; /* variables that were set to the distance between labels */

    /* A text "measures" where its size depends on its own labels. Its branches then take their longest form. */
    bool measures;
    bool is_trial;          /* the output is thrown away */
    DistanceVector guesses; /* what the last trial found */
    DistanceVector asked;

    SectionSpec previous;          /* for .previous */
    VECTOR(PushedSections) pushed; /* for .popsection */

    /* Where instructions come in packets, the target gathers the members here. */
    bool is_in_packet;
    InstVector packet;
};

/* assembler.c */

void assemble(Emitter *e, Text text);
/* What the module's own assembly defines for its functions. May return null for nothing. */
const AsmDefinitions *read_module_definitions(const OutputOptions *options);
/* From one label to another. Fails where that is not known until the branches are sized. */
int64_t distance_between(Assembler *a, Ref to, Ref from);
/* Fails at the current statement. */
_Noreturn void beyond_assembler(const Assembler *a);
/* Where the label is kept, plus 1, that a numbered one such as "1:" has behind or ahead of this point; 0 for none. */
uint32_t *numbered_label(Assembler *a, Text digits, bool is_ahead);

/* statements.c. A function that "takes" something removes it from the front of its text. */

/* Drops comments, and parts the statements. */
TextVector split_statements(const Emitter *e, Text text);
/* Takes "name:", or returns nothing. */
Text take_label(Text *statement);
/* Takes a name, quoted or not, or returns nothing. */
Text take_asm_name(Text *text);
/* A name as it is meant, where it was written with backslashes. */
Text unescape_name(Arena *arena, Text name);
/* Whether an expression has anything in it but numbers. */
bool has_symbols(Text text);
/* Takes what stands before the first comma outside brackets and quotes, and that comma. */
Text next_operand(Text *rest);
/* Where the string or the character constant that starts at `open` ends. */
size_t past_quotes(Text text, size_t open);
/* Takes a register's name such as "xmm7": `stem`, then a number below `count`. */
bool take_numbered(Text *name, const char *stem, unsigned count, unsigned *number);
/* Whether that is all of `name`. */
bool is_numbered(const char *stem, unsigned count, Text name);

/* expression.c */

/* Takes an expression. What follows a symbol's '@' goes to `modifier`; where that is null, none is allowed. */
LinkValue parse_asm_expression(Assembler *a, Text *text, Text *modifier);
/* All of `text`, with no symbol in it. */
int64_t parse_asm_number(Assembler *a, Text text);

/* Fails unless the value is a number, or the distance between two labels. */
int64_t require_asm_number(Assembler *a, LinkValue value);

/* macros.c */

/* Splits the text, and carries out its macros, repetitions, conditions and numeric variables. */
TextVector expand_statements(Assembler *a, Text text);
/* Also declares the name to the object, which may export it as an absolute symbol but refuses any other use of it. */
void set_variable(Assembler *a, AsmDefinitions *definitions, Text name, int64_t value);

/* cfi.c */

/* `name` is without its ".cfi_". */
void assemble_cfi(Assembler *a, Text name, Text operands);

/* directives.c */

/* `name` is without its dot. */
void assemble_directive(Assembler *a, Text name, Text operands);
/* Adds a declaration that says nothing yet, for the caller to fill in. */
Declaration *declare_symbol(Assembler *a, Text name);
