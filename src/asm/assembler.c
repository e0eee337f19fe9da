/* Assembles one text into the emitter, which sizes its branches and settles its fixups as it does for lathe's own code.
 *
 * First macros.c expands the text into plain statements. Then each name that they define gets a label of the unit, so
 * that a branch may lead ahead to a private one. Last, the labels are bound, and each statement goes to directives.c or
 * to the target. Any other name stays a name until the units are joined.
 *
 * Padding may depend on labels that come later, as where Linux makes room for the longer of two alternatives:
 *
 *     1: call f;  2: .skip (4f - 3f) - (2b - 1b);  .pushsection other;  3: ...;  4: .popsection
 *
 * Such a text is first assembled on trial, with guesses for those distances, until the guesses come true. */
#include "asm/assembler.h"
#include "code/object_format.h"

#include <assert.h>

void beyond_assembler(const Assembler *a) {
    Trap *trap = a->e->arena->trap;
    trap->needs_assembler = true;
    fail(trap, "lathe's assembler cannot take '%.*s'", TEXT_ARG(a->statement));
}

static Assembler start_assembler(Emitter *e) {
    if (!e->asm_state) e->asm_state = NEW(e->arena, AsmState);
    return (Assembler){.e = e, .state = e->asm_state, .previous = e->piece->section};
}

uint32_t *numbered_label(Assembler *a, Text digits, bool is_ahead) {
    Map *labels = is_ahead ? &a->state->labels_ahead : &a->state->labels_behind;
    return map_slot(a->e->arena, labels, arena_text(a->e->arena, digits));
}

static uint32_t label_of(Assembler *a, Ref ref) {
    if (ref.kind == REF_LABEL && ref.owner == a->e->owner && ref.index < a->e->labels.count) return ref.index;
    uint32_t known = ref.kind == REF_NAME ? map_get(&a->labels, a->e->function->names.items[ref.index]) : 0;
    if (!known) beyond_assembler(a);
    return known - 1;
}

/* Sets its `bytes`, if both labels are bound and only bytes of a known size lie between them. */
static bool measure(const Emitter *e, Distance *distance) {
    OpenLabel to = e->labels.items[distance->to];
    OpenLabel from = e->labels.items[distance->from];
    if (!to.piece || to.piece != from.piece || to.gaps != from.gaps) return false;
    distance->bytes = (int64_t)to.offset - from.offset;
    return true;
}

int64_t distance_between(Assembler *a, Ref to, Ref from) {
    Distance distance = {label_of(a, to), label_of(a, from), 0};
    bool is_known = measure(a->e, &distance);
    if (is_known) return distance.bytes;
    if (!a->measures) beyond_assembler(a);
    if (a->asked.count < a->guesses.count) distance.bytes = a->guesses.items[a->asked.count].bytes;
    PUSH(a->e->arena, a->asked, distance);
    return distance.bytes;
}

/* Corrects the distances that were guessed, and returns whether all were right. */
static bool check_guesses(Assembler *a) {
    bool were_right = true;
    FOR_EACH(distance, a->asked) {
        int64_t guess = distance->bytes;
        bool is_known = measure(a->e, distance);
        if (!is_known) beyond_assembler(a);
        were_right &= distance->bytes == guess;
    }
    return were_right;
}

static void number_labels(Assembler *a, Text statement) {
    Arena *arena = a->e->arena;
    for (Text name = take_label(&statement); name.size; name = take_label(&statement))
        if (!is_digit(name.data[0])) *map_slot(arena, &a->labels, unescape_name(arena, name)) = new_label(a->e) + 1;
}

static void define_label(Assembler *a, Text name) {
    bool is_number = is_digit(name.data[0]);
    /* The linker moves merged entries one by one, so it needs a symbol for each. */
    if (a->e->piece->section.flags & SECTION_MERGED && (is_number || text_starts_with(name, PRIVATE_PREFIX)))
        beyond_assembler(a);
    uint32_t known = is_number ? *numbered_label(a, name, true) : map_get(&a->labels, unescape_name(a->e->arena, name));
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

static void assemble_statements(Assembler *a, const TextVector *statements) {
    FOR_EACH(statement, *statements) number_labels(a, *statement);
    FOR_EACH(statement, *statements) assemble_statement(a, *statement);
}

static bool pads_by_labels(Text statement) {
    while (take_label(&statement).size) continue;
    Text name = take_asm_name(&statement);
    return text_starts_with(name, ".") && is_word_of(".skip .space .zero .fill", name) && has_symbols(statement);
}

static void find_distances(Assembler *real, const TextVector *statements) {
    enum { MOST_TRIALS = 8 };
    const Emitter *e = real->e;
    for (int trials = 0; trials < MOST_TRIALS; trials++) {
        Emitter scratch;
        start_unit(&scratch, e->arena, e->module, e->options, e->owner);
        scratch.function = e->function;
        switch_section(&scratch, e->piece->section);
        Assembler trial = start_assembler(&scratch);
        trial.measures = trial.is_trial = true;
        trial.guesses = real->guesses;
        assemble_statements(&trial, statements);
        bool were_right = check_guesses(&trial);
        real->guesses = trial.asked;
        if (were_right) return;
    }
}

void assemble(Emitter *e, Text text) {
    assert(!e->as_text && !holds_instructions(e));
    Assembler a = start_assembler(e);
    const OpenPiece *first_piece = e->piece;
    uint32_t first_label = e->labels.count;
    TextVector statements = expand_statements(&a, text);
    FOR_EACH(statement, statements) a.measures |= pads_by_labels(*statement);
    if (a.measures) find_distances(&a, &statements);
    assemble_statements(&a, &statements);
    bool is_settled = check_guesses(&a);

    /* What follows is lathe's own code, which must find things as it left them. */
    bool has_open_frame = e->unwinding.frames.count && LAST(e->unwinding.frames).end_label == NO_LABEL;
    if (!is_settled || (e->code && e->piece != first_piece) || a.is_in_packet || has_open_frame) beyond_assembler(&a);
    for (uint32_t label = first_label; label < e->labels.count; label++)
        if (!is_label_bound(e, label)) beyond_assembler(&a);
}

const AsmDefinitions *read_module_definitions(const OutputOptions *options) {
    const Module *module = options->module;
    if (options->as_text || !module->assembly.size) return NULL;
    Emitter scratch;
    start_unit(&scratch, module->arena, module, options, 0);
    switch_section(&scratch, object_format(module)->usual_section(CONTENT_CODE));
    Assembler a = start_assembler(&scratch);
    expand_statements(&a, module->assembly);
    return &a.state->definitions;
}
