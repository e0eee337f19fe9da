/* The assembler for inline and module-level assembly: statements, labels, expressions and the common directives.
 * The target turns each instruction into a row of its table. Text beyond all that fails with `needs_assembler` set. */
#pragma once
#include "code/emitter.h"

struct Assembler {
    Emitter *e;
    Text statement;
    bool is_intel, has_changed_section;
    Map labels; /* .L names that this text defines: a label plus 1 */
    VECTOR(SectionSpec) pushed;
    SectionSpec previous;
    bool is_in_packet;
    InstVector packet;
};

void assemble(Emitter *e, Text text);

/* Fails at the current statement. */
_Noreturn void beyond_assembler(const Assembler *a);

/* Drops comments, and parts the statements. */
TextVector split_statements(const Emitter *e, Text text);
/* Takes "name:" from the front of a statement, or returns nothing. */
Text take_label(Text *statement);
/* Takes from the front of `rest` what stands before the first comma outside brackets and quotes. */
Text next_operand(Text *rest);
/* Where the string or the character constant that starts at `open` ends. */
size_t past_quotes(Text text, size_t open);
/* Takes a register's name such as "xmm7" from the front: `stem`, then a number below `count`. */
bool take_numbered(Text *name, const char *stem, unsigned count, unsigned *number);
/* Whether that is all of `name`. */
bool is_numbered(const char *stem, unsigned count, Text name);

/* asm_expression.c: takes an expression from the front of `text`. What follows a symbol's '@' goes to `modifier`; where
 * that is null, none is allowed. */
LinkValue parse_asm_expression(Assembler *a, Text *text, Text *modifier);
/* All of `text`, with no symbol in it. */
int64_t parse_asm_number(Assembler *a, Text text);
/* A name, quoted or not, or nothing. */
Text take_asm_name(Text *text);
/* The label that a numbered one such as "1:" has behind or ahead of this point. */
uint32_t *numbered_label(Assembler *a, Text digits, bool is_ahead);

/* asm_directives.c */
void assemble_directive(Assembler *a, Text name, Text operands);
Declaration *declare_symbol(Assembler *a, Text name);
