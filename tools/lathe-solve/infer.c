/* lathe-solve infer: makes a question of each distinct left side, answers it from the cache or by a search on some
 * thread, and prints the answers in the order of the input. An empty answer says that nothing cheaper was found. */
#include "cache.h"
#include "commands.h"
#include "search.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

typedef struct Inference {
    const Options *options;
    Costs costs;
    ReplacementVector all;
    TextVector questions, answers;
    atomic_uint done, found;
} Inference;

/* What one thread keeps from question to question. */
typedef struct Desk {
    Arena scratch;
    Theory *combine;
} Desk;

/* A rule must gain over what the compiler does already: fewer instructions, or as many and no slow one. */
static Text infer_rule(Inference *inference, Desk *desk, const Replacement *r) {
    const Costs *costs = &inference->costs;
    Arena *arena = &desk->scratch;
    unsigned before = instructions_of_side(arena, costs, r, r->left);
    unsigned after = instructions_of_side(arena, costs, r, r->right);
    bool loses_slow_one = false;
    for (NodeId id = 1; id <= r->left; id++)
        loses_slow_one |= node_at(r, id)->op >= OP_MUL && node_at(r, id)->op <= OP_SREM;
    loses_slow_one &= cost_of_side(arena, costs, r, r->right) + 2 <= cost_of_side(arena, costs, r, r->left);
    if (after >= before + loses_slow_one) return TEXT("");
    Text rule = generalize(desk->combine, costs, r);
    if (!rule.size) return rule;
    const Node *root = node_at(r, r->left);
    return arena_format(arena, "combine %s_%.6s %.*s\n", op_name(root->op), fingerprint(arena, rule).data,
                        TEXT_ARG(rule));
}

static Text infer(Inference *inference, Desk *desk, Replacement r) {
    if (!find_cheaper(&desk->scratch, &inference->costs, &r, inference->options->effort)) return TEXT("");
    if (inference->options->writes_rules) return infer_rule(inference, desk, &r);
    Buffer out = {.arena = &desk->scratch};
    put_format(&out, "; cost %u, in place of %u\n", cost_of_side(out.arena, &inference->costs, &r, r.right),
               cost_of_side(out.arena, &inference->costs, &r, r.left));
    write_replacement(&out, &r);
    put_byte(&out, '\n');
    return buffer_text(&out);
}

static void show_progress(Inference *inference, bool has_found) {
    unsigned found = atomic_fetch_add(&inference->found, has_found) + has_found;
    unsigned done = atomic_fetch_add(&inference->done, 1) + 1;
    unsigned total = inference->all.count;
    bool is_terminal = isatty(STDERR_FILENO);
    if (is_terminal || done * 10ULL / total != (done - 1) * 10ULL / total)
        fprintf(stderr, "%u of %u searched, %u improved%c", done, total, found,
                is_terminal && done < total ? '\r' : '\n');
}

static void infer_one(void *shared, Arena *arena, void **own, uint32_t index) {
    Inference *inference = shared;
    const Options *options = inference->options;
    if (!*own) {
        Desk first = {.scratch.trap = arena->trap,
                      .combine = load_theory(arena, (unsigned)find_theory("combine"), NULL, 0)};
        *own = arena_copy(arena, &first, sizeof first);
    }
    Desk *desk = *own;
    arena_reset(&desk->scratch);
    Text question = inference->questions.items[index];
    Text answer = recall(&desk->scratch, options->cache, question);
    if (!answer.data) {
        answer = infer(inference, desk, inference->all.items[index]);
        remember(&desk->scratch, options->cache, question, answer);
    }
    inference->answers.items[index] = arena_text(arena, answer);
    show_progress(inference, answer.size);
}

/* Reads its own text back, which leaves out what is unused and puts the left side's root last. */
static Replacement left_side_of(Arena *arena, Replacement r, Text *text) {
    Buffer out = {.arena = arena};
    ReplacementVector one = {0};
    r.right = 0;
    write_replacement(&out, &r);
    *text = buffer_text(&out);
    parse_replacements(arena, *text, &one);
    assert(one.count == 1);
    return one.items[0];
}

static void list_questions(Arena *arena, Inference *inference, const ReplacementVector *read) {
    const Options *options = inference->options;
    Map known = {0};
    FOR_EACH(entry, *read) {
        Text text = {0};
        Replacement r = left_side_of(arena, *entry, &text);
        if (options->writes_rules && !reduce_to_pattern(&r)) continue;
        r = left_side_of(arena, r, &text);
        /* This text is the key in the cache. */
        Text question = arena_format(arena, "search 1 for %s, effort %u%s\n%.*s", inference->costs.target,
                                     options->effort, options->writes_rules ? ", a rule" : "", TEXT_ARG(text));
        if (map_get(&known, question)) continue;
        *map_slot(arena, &known, question) = 1;
        if ((known.count - 1) % options->shards != options->shard) continue;
        PUSH(arena, inference->all, r);
        PUSH(arena, inference->questions, question);
    }
}

int run_infer(Arena *arena, const Options *options) {
    Theory *target =
        load_theory(arena, (unsigned)find_theory(options->target ? options->target : LATHE_HOST_ARCHITECTURE), NULL, 0);
    Theory *combine = load_theory(arena, (unsigned)find_theory("combine"), NULL, 0);
    arena->trap->file = arena->trap->position = NULL;
    if (!target->g.rows.count) fail(arena->trap, "'%s' is no target, and has no costs", target->name);
    Inference inference = {.options = options, .costs = costs_of(target)};
    ReplacementVector read = {0};
    for (unsigned i = 0; i < options->file_count; i++) read_replacements(arena, options->files[i], &read);
    list_questions(arena, &inference, &read);
    START_ZEROED(arena, inference.answers, inference.all.count, 1);
    share_work(arena, options->threads, inference.all.count, infer_one, &inference);
    FOR_EACH(answer, inference.answers) {
        Text rule = text_trim(*answer);
        take_word(&rule);
        Text name = take_word(&rule);
        if (!answer->size) continue;
        /* One that repeats or ties with an earlier rule would not compile beside it. */
        if (options->writes_rules && !try_adding(combine, name, rule, true)) continue;
        printf("%.*s", TEXT_ARG(*answer));
    }
    return 0;
}
