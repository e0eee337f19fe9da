/* lathe-solve prove: goes through the rules, and reports. */
#include "commands.h"
#include "proof.h"

#include <stdio.h>

/* The rules to prove in one theory. `rules` holds their indices, and `outcomes` has an item for each. */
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
    printf("%s:%u: %.*s %s: %.*s\n", place.file, place.line, TEXT_ARG(name), verdict, TEXT_ARG(why));
}

/* How many instances a `trust` or `narrow` premise has kept from being proved. */
static unsigned count_excused(const Theory *theory, const Batch *batch, const Premise *premise) {
    ProofVerdict verdict = premise->kind == TRUST ? TRUSTED : PROVED_NARROW;
    unsigned count = 0;
    for (uint32_t i = 0; i < batch->rules.count; i++) {
        const Rule *rule = theory->g.rules.items[batch->rules.items[i]];
        if (find_premise(theory, premise->kind, rule->name) == premise) count += batch->outcomes[i].counts[verdict];
    }
    return count;
}

static void print_excuse(const Premise *premise, unsigned count) {
    Text reason = premise->rest;
    if (premise->kind == NARROW) {
        Text widest = take_word(&reason);
        printf("    %4u wider than i%.*s", count, TEXT_ARG(widest));
    } else {
        printf("    %4u trusted", count);
    }
    printf(", %s: %.*s\n", premise->subject.data, TEXT_ARG(reason));
}

/* Lists what was not proved and why. Where all rules were tried, returns false for a premise that excuses none. */
static bool report_reasons(const Theory *theory, const Batch *batch) {
    bool has_all_rules = !batch->files.count && !batch->options->only;
    bool are_all_used = true;
    FOR_EACH(premise, theory->premises) {
        if (premise->kind != TRUST && premise->kind != NARROW) continue;
        unsigned count = count_excused(theory, batch, premise);
        if (count) {
            print_excuse(premise, count);
        } else if (has_all_rules) {
            complain(premise->place, premise->subject, "is needless", TEXT("it names no rule"));
            are_all_used = false;
        }
    }
    if (!has_all_rules) return true;
    Buffer escapes = {.arena = theory->g.arena};
    FOR_EACH(premise, theory->premises)
        if (premise->kind == ENSURES) put_format(&escapes, " %s", premise->subject.data);
    if (escapes.count)
        printf("    escapes that are trusted to keep their contracts:%.*s\n", TEXT_ARG(buffer_text(&escapes)));
    return are_all_used;
}

static bool report(const Theory *theory, const Batch *batch) {
    unsigned counts[VERDICTS] = {0};
    unsigned total = 0;
    unsigned restated = 0;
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

/* The theory that a file is proved in: that of --target, or else of its folder, or else the combiner's. */
static int home_of(const Options *options, const char *file) {
    if (options->target) return find_theory(options->target);
    int home = theory_of_file(file);
    return home >= 0 ? home : find_theory("combine");
}

int run_prove(Arena *arena, const Options *options) {
    bool holds = true;
    bool has_rules = false;
    for (int index = 0; index < (int)theory_count(); index++) {
        if (options->target && index != find_theory(options->target)) continue;
        Batch batch = {.options = options, .theory = (unsigned)index};
        for (unsigned i = 0; i < options->file_count; i++)
            if (home_of(options, options->files[i]) == index) PUSH(arena, batch.files, options->files[i]);
        if (options->file_count && !batch.files.count) continue;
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
    return holds ? STATUS_HOLDS : STATUS_REFUTED;
}
