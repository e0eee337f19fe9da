/* lathe-solve harvest: writes the integer expressions of modules as Souper's left sides, the weightiest first.
 *
 * Each integer instruction is the root of one expression, which follows its operands to a given depth. What lies beyond
 * becomes a variable. Expressions with the same text are counted together, and count for more inside loops. */
#include "commands.h"
#include "ir/loops.h"
#include "modules.h"
#include "souper.h"
#include "support/file.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEEPEST_WEIGHED = 4, WEIGHT_OF_A_LOOP = 8, MOST_SEEN = 64 };

/* One distinct expression, with the function where it was first met. */
typedef struct Crop {
    Text text, function;
    uint64_t count, weight;
    uint32_t order;
    unsigned loop_depth;
} Crop;

typedef struct Harvest {
    Arena *arena, scratch;
    const Options *options;
    VECTOR(Crop) crops;
    Map known;
    /* Of the expression at hand */
    const Function *function;
    const uint32_t *uses;
    Replacement r;
    struct {
        Value value;
        NodeId node;
        uint32_t uses;
    } seen[MOST_SEEN];
    unsigned seen_count;
} Harvest;

static bool is_harvested(const Function *function, const Inst *inst) {
    Op op = inst->op;
    bool is_known = (op >= OP_ADD && op <= OP_XOR) || (op >= OP_SMIN && op <= OP_ROTR) ||
                    (op >= OP_UADD_SAT && op <= OP_SSUB_SAT) || (op >= OP_UADD_OVERFLOW && op <= OP_ICMP) ||
                    (op >= OP_SELECT && op <= OP_SEXT);
    if (!is_known || !is_scalar_int(inst->type) || type_bits(inst->type) >= WIDEST_NODE) return false;
    return type_bits(inst_of(function, inst->arg[0])->type) < WIDEST_NODE &&
           (op != OP_BSWAP || type_bits(inst->type) % 16 == 0);
}

static NodeId make(Harvest *h, Op op, unsigned attribute, unsigned width, const NodeId *operands, unsigned count) {
    return add_node(&h->scratch, &h->r, (Node){.op = (uint8_t)op, .attribute = (uint8_t)attribute, .width = width},
                    operands, count);
}

static NodeId make_constant(Harvest *h, unsigned width, int64_t value) {
    Text digits = width > 64 ? arena_format(&h->scratch, "%lld", (long long)value) : TEXT("");
    return add_node(&h->scratch, &h->r, (Node){.op = OP_CONST, .width = width, .value = value, .text = digits}, NULL,
                    0);
}

/* Souper has no "greater". */
static NodeId make_comparison(Harvest *h, unsigned predicate, NodeId x, NodeId y) {
    bool swaps = predicate == ICMP_UGT || predicate == ICMP_UGE || predicate == ICMP_SGT || predicate == ICMP_SGE;
    return make(h, OP_ICMP, swaps ? swap_predicate(predicate) : predicate, 1, (NodeId[]){swaps ? y : x, swaps ? x : y},
                2);
}

static NodeId make_operation(Harvest *h, const Inst *inst, NodeId *x) {
    Op op = inst->op;
    unsigned width = type_bits(inst->type);
    if (op == OP_ICMP) return make_comparison(h, inst->attribute, x[0], x[1]);
    if (op >= OP_SMIN && op <= OP_UMAX) {
        NodeId is_less = make_comparison(h, op <= OP_SMAX ? ICMP_SLT : ICMP_ULT, x[0], x[1]);
        bool is_max = op == OP_SMAX || op == OP_UMAX;
        return make(h, OP_SELECT, 0, width, (NodeId[]){is_less, x[is_max], x[!is_max]}, 3);
    }
    if (op == OP_ABS) {
        NodeId zero = make_constant(h, width, 0);
        NodeId is_negative = make_comparison(h, ICMP_SLT, x[0], zero);
        return make(h, OP_SELECT, 0, width,
                    (NodeId[]){is_negative, make(h, OP_SUB, 0, width, (NodeId[]){zero, x[0]}, 2), x[0]}, 3);
    }
    if (op == OP_ROTL || op == OP_ROTR)
        return make(h, op == OP_ROTL ? OP_FSHL : OP_FSHR, 0, width, (NodeId[]){x[0], x[0], x[1]}, 3);
    if (op >= OP_UADD_OVERFLOW && op <= OP_SMUL_OVERFLOW) {
        NodeId both = make(h, NODE_WITH_OVERFLOW, op, node_at(&h->r, x[0])->width + 1, x, 2);
        return make(h, NODE_FIELD, 0, 1, (NodeId[]){both, make_constant(h, 32, 1)}, 2);
    }
    if (op == OP_CTLZ_NONZERO) op = OP_CTLZ;
    if (op == OP_CTTZ_NONZERO) op = OP_CTTZ;
    NodeId id = make(h, op, 0, width, x, op_info(op)->operands);
    unsigned stated = h->options->passes.combines ? 0 : inst->flags;
    if (op <= OP_MUL || op == OP_SHL)
        node_at(&h->r, id)->flags =
            (stated & INST_STATED_EXACT ? NO_SIGNED_WRAP : 0) | (stated & INST_STATED_NUW ? NO_UNSIGNED_WRAP : 0);
    else if (op <= OP_SDIV || op == OP_LSHR || op == OP_ASHR)
        node_at(&h->r, id)->flags = stated & INST_STATED_EXACT ? IS_EXACT : 0;
    return id;
}

/* The order of the walk names the values, so expressions that differ only in names get the same text. */
static NodeId gather(Harvest *h, Value value, unsigned depth) {
    const Inst *inst = inst_of(h->function, value);
    if (inst->op == OP_CONST) return make_constant(h, type_bits(inst->type), inst->imm);
    for (unsigned i = 0; i < h->seen_count; i++) {
        if (h->seen[i].value != value) continue;
        h->seen[i].uses++;
        return h->seen[i].node;
    }
    NodeId x[3] = {0};
    NodeId id = 0;
    if (depth && h->seen_count < MOST_SEEN / 2 && is_harvested(h->function, inst)) {
        for (unsigned i = 0; i < op_info(inst->op)->operands; i++) x[i] = gather(h, inst->arg[i], depth - 1);
        id = make_operation(h, inst, x);
    } else {
        id = make(h, NODE_VAR, 0, type_bits(inst->type), NULL, 0);
    }
    if (h->seen_count == MOST_SEEN) return id;
    h->seen[h->seen_count].value = value;
    h->seen[h->seen_count].node = id;
    h->seen[h->seen_count++].uses = 1;
    return id;
}

/* Counts the expression whose root is that value. */
static void reap(Harvest *h, Value value, unsigned loop_depth) {
    arena_reset(&h->scratch);
    h->r = (Replacement){0};
    h->seen_count = 0;
    h->r.left = gather(h, value, h->options->depth);
    bool has_variable = false;
    for (unsigned i = 0; i < h->seen_count; i++) {
        Node *node = node_at(&h->r, h->seen[i].node);
        has_variable |= node->op == NODE_VAR;
        if (node->op != NODE_VAR && h->seen[i].value != value && h->uses[h->seen[i].value] > h->seen[i].uses)
            node->flags |= HAS_EXTERNAL_USES;
    }
    if (!has_variable) return;
    Buffer out = {.arena = &h->scratch};
    write_replacement(&out, &h->r);
    uint32_t index = map_get(&h->known, buffer_text(&out));
    if (!index) {
        Crop crop = {arena_text(h->arena, buffer_text(&out)), arena_text(h->arena, h->function->global->name),
                     .order = h->crops.count};
        PUSH(h->arena, h->crops, crop);
        index = h->crops.count;
        *map_slot(h->arena, &h->known, crop.text) = index;
    }
    Crop *crop = &h->crops.items[index - 1];
    crop->count++;
    crop->weight += (uint64_t)1 << floor_log2(WEIGHT_OF_A_LOOP) * loop_depth;
    crop->loop_depth = MAX(crop->loop_depth, loop_depth);
}

static const uint32_t *count_uses(const Function *function) {
    uint32_t *uses = NEW_ARRAY(function->arena, uint32_t, function->insts.count);
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        for (uint32_t move = block->moves; move; move = function->moves.items[move].next)
            uses[function->moves.items[move].value]++;
        for (Value at = block->first; at < block->end; at++) {
            if (op_is(inst_of(function, at)->op, FLOATING)) continue;
            Operands operands = operands_of(function, inst_of(function, at));
            for (uint32_t i = 0; i < operands.count; i++) uses[operands.items[i]]++;
        }
    }
    return uses;
}

static void harvest_function(void *context, Function *function) {
    Harvest *h = context;
    const char *only = h->options->only;
    if (only && !matches_pattern(function->arena, only, function->global->name)) return;
    Cfg cfg = explore_cfg(function);
    const LoopNode *loops = find_loops(function, &cfg);
    h->function = function;
    h->uses = count_uses(function);
    FOR_EACH(id, function->layout) {
        unsigned depth = 0;
        for (BlockId loop = loops[*id].loop; loop && depth < DEEPEST_WEIGHED; loop = loops[loop].outer) depth++;
        for (Value at = block_of(function, *id)->first; at < block_of(function, *id)->end; at++)
            if (is_harvested(function, inst_of(function, at))) reap(h, at, depth);
    }
}

static int compare_crops(const void *left, const void *right) {
    const Crop *a = left;
    const Crop *b = right;
    if (a->weight != b->weight) return a->weight > b->weight ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

int run_harvest(Arena *arena, const Options *options) {
    Harvest h = {.arena = arena, .scratch.trap = arena->trap, .options = options};
    for (unsigned i = 0; i < options->file_count; i++) {
        Arena module = {.trap = arena->trap};
        arena->trap->file = options->files[i];
        arena->trap->position = NULL;
        InputFile input = read_file(&module, options->files[i]);
        visit_functions(&module, input.contents, options->target, options->passes, harvest_function, &h);
        close_file(&input);
        arena_free(&module);
    }
    if (h.crops.count) qsort(h.crops.items, h.crops.count, sizeof(Crop), compare_crops);
    for (const Crop *crop = h.crops.items; crop < h.crops.items + MIN(h.crops.count, options->most); crop++) {
        Text name = crop->function;
        name = text_split(&name, '\n');
        printf("; count %llu, loop depth %u, first in %.*s\n%.*s\n", (unsigned long long)crop->count, crop->loop_depth,
               TEXT_ARG(name), TEXT_ARG(crop->text));
    }
    return 0;
}
