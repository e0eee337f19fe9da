/* The assembler for inline and module-level assembly: statements, labels, expressions and the common directives.
 * The target turns each instruction into a row of its table. Text beyond all that fails with `needs_assembler` set. */
#pragma once
#include "code/emitter.h"

/* The state while one text is assembled. */
struct Assembler {
    Emitter *e;
    Text statement; /* the one at hand */
    bool is_intel;
    Map labels; /* for each private name that this text defines, its label plus 1 */

    bool has_changed_section;
    VECTOR(SectionSpec) pushed; /* for .popsection */
    SectionSpec previous;       /* for .previous */

    /* Where instructions come in packets, the target gathers the members here. */
    bool is_in_packet;
    InstVector packet;
};

/* assembler.c */

void assemble(Emitter *e, Text text);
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

/* directives.c */

/* `name` is without its dot. */
void assemble_directive(Assembler *a, Text name, Text operands);
/* Adds a declaration that says nothing yet, for the caller to fill in. */
Declaration *declare_symbol(Assembler *a, Text name);
