/* Assembles one text into the emitter, which sizes its branches and settles its fixups as it does for lathe's own code.
 *
 * It goes over the statements twice. The first time it gives each private name that the text defines a label of the
 * unit, so that a branch may lead ahead to it. The second time it binds the labels, and hands each statement to
 * directives.c or to the target. Any other name stays a name until the units are joined. */
#include "asm/assembler.h"

#include <assert.h>

/* These outlive a text, since a numbered label may lead from one inline assembly of a function to another. */
typedef struct NumberedLabels {
    Map ahead, behind; /* by their digits */
} NumberedLabels;

void beyond_assembler(const Assembler *a) {
    Trap *trap = a->e->arena->trap;
    trap->needs_assembler = true;
    fail(trap, "lathe's assembler cannot take '%.*s'", TEXT_ARG(a->statement));
}

uint32_t *numbered_label(Assembler *a, Text digits, bool is_ahead) {
    Emitter *e = a->e;
    if (!e->numbered_labels) e->numbered_labels = NEW(e->arena, NumberedLabels);
    Map *labels = is_ahead ? &e->numbered_labels->ahead : &e->numbered_labels->behind;
    return map_slot(e->arena, labels, arena_text(e->arena, digits));
}

static void number_private_labels(Assembler *a, Text statement) {
    for (Text name = take_label(&statement); name.size; name = take_label(&statement))
        if (text_starts_with(name, PRIVATE_PREFIX)) *map_slot(a->e->arena, &a->labels, name) = new_label(a->e) + 1;
}

static void define_label(Assembler *a, Text name) {
    bool is_number = is_digit(name.data[0]);
    uint32_t known = is_number ? *numbered_label(a, name, true) : map_get(&a->labels, name);
    uint32_t label = known ? known - 1 : new_label(a->e);
    bind_label(a->e, label);
    if (is_number) {
        *numbered_label(a, name, true) = 0;
        *numbered_label(a, name, false) = label + 1;
    } else {
        declare_symbol(a, name)->label = label;
    }
}

static void assemble_statement(Assembler *a, Text statement) {
    const Target *target = a->e->target;
    a->statement = statement;
    for (Text name = take_label(&statement); name.size; name = take_label(&statement)) define_label(a, name);
    if (!statement.size) return;
    a->statement = statement;

    Text rest = statement;
    Text mnemonic = take_asm_name(&rest);
    Text operands = text_trim(rest);
    if (text_starts_with(mnemonic, ".")) {
        assemble_directive(a, text_after(mnemonic, 1), operands);
        return;
    }
    /* Only a brace may stand before the first word: that of a packet, or of a prefix such as {vex}. */
    if (!mnemonic.size && !target->finishing->packets && !text_starts_with(operands, "{")) beyond_assembler(a);
    bool is_assembled = target->syntax->assemble(a, mnemonic, operands);
    if (!is_assembled) beyond_assembler(a);
}

void assemble(Emitter *e, Text text) {
    assert(!e->as_text && !holds_instructions(e));
    Assembler a = {.e = e, .previous = e->piece->section};
    const OpenPiece *first_piece = e->piece;
    uint32_t first_label = e->labels.count;
    TextVector statements = split_statements(e, text);
    FOR_EACH(statement, statements) number_private_labels(&a, *statement);
    FOR_EACH(statement, statements) assemble_statement(&a, *statement);

    /* What follows is lathe's own code, which must find things as it left them. */
    if ((e->code && e->piece != first_piece) || a.is_in_packet) beyond_assembler(&a);
    for (uint32_t label = first_label; label < e->labels.count; label++)
        if (!is_label_bound(e, label)) beyond_assembler(&a);
}
