/* lathe-solve prove: goes through the rules, and reports. */
#include "commands.h"
#include "proof.h"

#include <stdio.h>

typedef struct Batch {
    const Options *options;
    unsigned theory;
    VECTOR(const char *) files;
    IndexVector rules;
    Outcome *outcomes;
} Batch;

/* Reading a rule changes the generator's tables, so each thread has its own. */
static void prove_one(void *shared, Arena *arena, void **own, uint32_t index) {
    Batch *batch = shared;
    if (!*own) *own = load_theory(arena, batch->theory, batch->files.items, batch->files.count);
    Theory *theory = *own;
    const Rule *rule = theory->g.rules.items[batch->rules.items[index]];
    if (batch->options->is_verbose) fprintf(stderr, "%s %.*s\n", theory->name, TEXT_ARG(rule->name));
    batch->outcomes[index] = prove_rule(theory, rule, batch->options->cache, batch->options->effort);
}

static bool is_chosen(Arena *arena, const Batch *batch, const Rule *rule) {
    bool is_in_files = !batch->files.count;
    FOR_EACH(file, batch->files) is_in_files |= rule->place.file == *file;
    const char *only = batch->options->only;
    return is_in_files && !rule->is_commuted && (!only || matches_pattern(arena, only, rule->name));
}

static void complain(Place place, Text name, const char *verdict, Text why) {
    size_t line = locate_in_text(place.source, place.position).line;
    printf("%s:%zu: %.*s %s: %.*s\n", place.file, line, TEXT_ARG(name), verdict, TEXT_ARG(why));
}

/* Lists the reasons with how many instances each covers. One that covers none must go. */
static bool report_reasons(const Theory *theory, const Batch *batch) {
    bool are_all_used = true;
    FOR_EACH(premise, theory->premises) {
        unsigned count = 0;
        for (uint32_t i = 0; (premise->kind == TRUST || premise->kind == NARROW) && i < batch->rules.count; i++)
            if (find_premise(theory, premise->kind, theory->g.rules.items[batch->rules.items[i]]->name) == premise)
                count += batch->outcomes[i].counts[premise->kind == TRUST ? TRUSTED : PROVED_NARROW];
        Text reason = premise->rest, widest = premise->kind == NARROW ? take_word(&reason) : TEXT("");
        if (count)
            printf("    %4u %s%.*s, %s: %.*s\n", count, widest.size ? "wider than i" : "trusted", TEXT_ARG(widest),
                   premise->subject.data, TEXT_ARG(reason));
        if (count || premise->kind < TRUST || batch->files.count || batch->options->only) continue;
        complain(premise->place, premise->subject, "is needless", TEXT("it names no rule"));
        are_all_used = false;
    }
    if (batch->files.count || batch->options->only) return are_all_used;
    Buffer escapes = {.arena = theory->g.arena};
    FOR_EACH(premise, theory->premises)
        if (premise->kind == ENSURES) put_format(&escapes, " %s", premise->subject.data);
    if (escapes.count)
        printf("    escapes that are trusted to keep their contracts:%.*s\n", TEXT_ARG(buffer_text(&escapes)));
    return are_all_used;
}

static bool report(const Theory *theory, const Batch *batch) {
    unsigned counts[VERDICTS] = {0}, total = 0, restated = 0;
    for (uint32_t i = 0; i < batch->rules.count; i++) {
        const Rule *rule = theory->g.rules.items[batch->rules.items[i]];
        const Outcome *outcome = &batch->outcomes[i];
        for (int verdict = 0; verdict < VERDICTS; verdict++) {
            counts[verdict] += outcome->counts[verdict];
            total += outcome->counts[verdict];
        }
        restated += rule->row ? outcome->counts[PROVED] : 0;
        if (outcome->worst >= WRONG)
            complain(rule->place, rule->name, outcome->worst == WRONG ? "is wrong" : "is not proved", outcome->why);
    }
    printf("%s: %u rules, %u instances: %u proved (%.1f%%; %u of them restate a row), %u only at narrow widths, %u "
           "trusted, %u failed\n",
           theory->name, batch->rules.count, total, counts[PROVED], 100.0 * counts[PROVED] / total, restated,
           counts[PROVED_NARROW], counts[TRUSTED], counts[WRONG] + counts[UNPROVED]);
    return report_reasons(theory, batch) && !counts[WRONG] && !counts[UNPROVED];
}

int run_prove(Arena *arena, const Options *options) {
    int named = options->target ? find_theory(options->target) : -1;
    bool holds = true, has_rules = false;
    for (int index = 0; index < (int)theory_count(); index++) {
        Batch batch = {.options = options, .theory = (unsigned)index};
        for (unsigned i = 0; i < options->file_count; i++) {
            int home = named >= 0 ? named : theory_of_file(options->files[i]);
            if (index == (home >= 0 ? home : find_theory("combine"))) PUSH(arena, batch.files, options->files[i]);
        }
        if (options->file_count ? !batch.files.count : named >= 0 && index != named) continue;
        const Theory *theory = load_theory(arena, batch.theory, batch.files.items, batch.files.count);
        for (uint32_t i = 0; i < theory->g.rules.count; i++)
            if (is_chosen(arena, &batch, theory->g.rules.items[i])) PUSH(arena, batch.rules, i);
        if (!batch.rules.count) continue;
        has_rules = true;
        batch.outcomes = NEW_ARRAY(arena, Outcome, batch.rules.count);
        share_work(arena, options->threads, batch.rules.count, prove_one, &batch);
        holds &= report(theory, &batch);
        fflush(stdout);
    }
    arena->trap->file = arena->trap->position = NULL;
    if (!has_rules) fail(arena->trap, "there is no such rule to prove");
    return !holds;
}
