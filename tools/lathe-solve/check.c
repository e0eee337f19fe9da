/* lathe-solve check: asks the solver about each of Souper's replacements, and reports in the order of the input. */
#include "commands.h"
#include "souper.h"

#include <stdio.h>

typedef struct Checked {
    Answer answer;
    Text counterexample;
} Checked;

typedef struct Checks {
    ReplacementVector all;
    Checked *results;
    unsigned effort;
} Checks;

static Text describe(Arena *arena, const Replacement *r, const Formula *f) {
    Buffer out = {.arena = arena};
    for (NodeId id = 1; id < r->nodes.count; id++) {
        if (node_at(r, id)->op != NODE_VAR && node_at(r, id)->op != NODE_BLOCK) continue;
        put_format(&out, "%%%.*s = ", TEXT_ARG(node_at(r, id)->name));
        put_witness(&out, f->values[id]);
        put_string(&out, ", ");
    }
    put_string(&out, "left ");
    put_witness(&out, f->values[r->left]);
    bool is_poison = witness(or_false(f->poison[r->right])) == t_truth(true);
    put_string(&out, is_poison ? ", right poison" : ", right ");
    if (!is_poison) put_witness(&out, f->values[r->right]);
    return buffer_text(&out);
}

static void check_one(void *shared, Arena *arena, void **own, uint32_t index) {
    (void)own;
    Checks *checks = shared;
    const Replacement *r = &checks->all.items[index];
    if (!r->right) return;
    open_terms(arena);
    Formula f = translate(arena, r);
    Checked *result = &checks->results[index];
    result->answer = find_counterexample(r, &f, checks->effort);
    if (result->answer == ANSWER_SOMETIMES) result->counterexample = describe(arena, r, &f);
    close_terms();
}

int run_check(Arena *arena, const Options *options) {
    Checks checks = {.effort = options->effort};
    for (unsigned i = 0; i < options->file_count; i++) read_replacements(arena, options->files[i], &checks.all);
    if (!checks.all.count) fail(arena->trap, "there is no replacement to check");
    checks.results = NEW_ARRAY(arena, Checked, checks.all.count);
    share_work(arena, options->threads, checks.all.count, check_one, &checks);
    static const char *const verdicts[] = {
        [ANSWER_NEVER] = "valid", [ANSWER_SOMETIMES] = "invalid: ", [ANSWER_UNKNOWN] = "unknown"};
    unsigned counts[COUNT_OF(verdicts)] = {0};
    unsigned lone = 0;
    FOR_EACH(r, checks.all) {
        if (!r->right) {
            lone++;
            continue;
        }
        const Checked *result = &checks.results[r - checks.all.items];
        counts[result->answer]++;
        printf("%s:%u: %s%.*s\n", r->file, r->line, verdicts[result->answer], TEXT_ARG(result->counterexample));
    }
    printf("%u valid, %u invalid, %u unknown, %u without a right side\n", counts[ANSWER_NEVER],
           counts[ANSWER_SOMETIMES], counts[ANSWER_UNKNOWN], lone);
    if (counts[ANSWER_SOMETIMES]) return STATUS_REFUTED;
    return counts[ANSWER_UNKNOWN] ? STATUS_UNDECIDED : STATUS_HOLDS;
}
