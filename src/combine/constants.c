/* Selection builds a constant anew at each use. One that costs instructions is instead built once, outside loops:
 *
 *     loop: y = mul x, 0x123456789       =>     before: k = copy 0x123456789
 *                                               loop:   y = mul x, k
 *
 * The allocator knows such a copy, and builds the constant again where no register is free. */
#include "combine/graph.h"

/* A constant leaves at most so many loops, and only for a block that runs this many times less often. */
enum { MOST_LOOPS_LEFT = 3, LEAST_GAIN = 2 };

/* Rules may need to see a vector's value: as a shift's count, in a mask, or as an immediate. */
static bool must_stay_visible(const Graph *g, const Inst *user, const Inst *constant) {
    if (constant->op == OP_UNDEF || constant->op == OP_FRAME ||
        !target_of(g->function)->registers->classes[class_of(g->function, constant->type)].registers)
        return true;
    if (user->op == OP_COPY || user->op == OP_ASM || user->op == OP_TLS_ADDRESS || user->op == OP_EXTRACT ||
        user->op == OP_INSERT)
        return true;
    if (user->op >= OP_TARGET && !is_vector(constant->type)) return constant->op != OP_DATA;
    return is_vector(constant->type) && constant->op == OP_CONST &&
           (!constant->imm || constant->imm == -1 || (user->op >= OP_SHL && user->op <= OP_ASHR));
}

/* Before the outermost loop that is worth leaving, or else the user's own block. */
static BlockId place_for(const Graph *g, BlockId user) {
    BlockId best = user;
    BlockId loop = g->loops[user].loop;
    for (int left = 0; loop && left < MOST_LOOPS_LEFT; left++, loop = g->loops[loop].outer) {
        BlockId before = g->cfg.dominator[loop];
        if (!may_unwind(g, before) && dominates(&g->cfg, before, user) &&
            LEAST_GAIN * frequency_of(g, before) < frequency_of(g, best))
            best = before;
    }
    return best;
}

/* Equal constants get the same key. */
static Text key_of(const Graph *g, const Inst *constant) {
    Buffer key = {.arena = g->function->stage_arena};
    put_little(&key, constant->type, 4);
    if (constant->op == OP_DATA)
        put_bytes(&key, constant->bytes, (size_t)lane_bytes(constant->type) * type_lanes(constant->type));
    put_bytes(&key, constant->arg, constant->op == OP_DATA ? 1 : sizeof constant->arg);
    return buffer_text(&key);
}

/* A copy is shared within its block, and where it stands before a loop, within all that it dominates. */
static Value shared_copy(Graph *g, Map *copies, Value constant, Value user) {
    BlockId home = node_of(g, user)->home, place = place_for(g, home);
    Value *known = map_slot(g->function->stage_arena, copies, key_of(g, inst_at(g, constant)));
    BlockId known_home = node_of(g, *known)->home;
    bool is_before_loop = known_home != home && place != home &&
                          frequency_of(g, known_home) <= frequency_of(g, place) && !may_unwind(g, known_home);
    if (*known && (known_home == home || (is_before_loop && dominates(&g->cfg, known_home, home)))) return *known;
    Inst copy = {.op = OP_COPY, .type = inst_at(g, constant)->type, .arg = {constant}};
    *known = add_before(g, copy, place == home ? user : terminator_of(g, place));
    return *known;
}

static bool is_worth_sharing(const Graph *g, Value user, unsigned position, Value constant) {
    const Inst *inst = inst_at(g, user);
    if (must_stay_visible(g, inst, inst_at(g, constant)) || costs_of(g)->is_cheap_operand(g->function, inst, position))
        return false;
    /* Outside loops, a target with rich addresses reads a float or a vector from memory as part of its user. */
    BlockId home = node_of(g, user)->home;
    return is_scalar_int(inst_at(g, constant)->type) || place_for(g, home) != home ||
           !costs_of(g)->folds_index(0, true, 1);
}

static void share_operands(Graph *g, Map *copies, Value user) {
    Function *function = g->function;
    for (uint32_t i = 0; i < operands_of(function, inst_at(g, user)).count; i++) {
        Value constant = operands_of(function, inst_at(g, user)).items[i];
        if (!is_floating(g, constant) || !is_worth_sharing(g, user, i, constant)) continue;
        Value copy = shared_copy(g, copies, constant, user);
        Value *operand = &operands_of(function, inst_at(g, user)).items[i];
        *operand = copy;
        if (!g->options.is_legal(function, inst_at(g, user))) *operand = constant;
    }
}

/* The operands of calls and returns go to fixed registers, where they are best built. */
void share_constants(Graph *g) {
    Map copies = {0};
    FOR_EACH(id, g->function->layout) {
        FOR_NODES(value, g, *id) {
            unsigned op = inst_at(g, value)->op;
            if (!op_is(op, VARIADIC) || op >= OP_TARGET) share_operands(g, &copies, value);
        }
    }
}
