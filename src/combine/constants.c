/* Selection builds a constant anew at each use. One that costs instructions is instead built once, outside loops, and
 * copied; the allocator builds it again where no register is free. */
#include "combine/graph.h"

enum { MOST_LOOPS_LEFT = 3 };

/* Rules may need to see a vector's value: as a shift's count, in a mask, or as an immediate. */
static bool must_stay_visible(const Graph *g, const Inst *user, const Inst *constant) {
    if (constant->op == OP_UNDEF || constant->op == OP_FRAME ||
        !target_of(g->function)->registers->classes[class_of(g->function, constant->type)].registers)
        return true;
    if (user->op == OP_COPY || user->op == OP_ASM || user->op == OP_TLS_ADDRESS || user->op == OP_EXTRACT ||
        user->op == OP_INSERT)
        return true;
    if (user->op >= OP_TARGET) return constant->op != OP_DATA;
    return is_vector(constant->type) && constant->op == OP_CONST &&
           (!constant->imm || constant->imm == -1 || (user->op >= OP_SHL && user->op <= OP_ASHR));
}

static BlockId place_for(const Graph *g, BlockId user) {
    BlockId best = user, loop = g->loops[user].loop;
    for (int left = 0; loop && left < MOST_LOOPS_LEFT; left++, loop = g->loops[loop].outer) {
        BlockId before = g->cfg.dominator[loop];
        if (!may_unwind(g, before) && dominates(&g->cfg, before, user) &&
            2 * frequency_of(g, before) < frequency_of(g, best))
            best = before;
    }
    return best;
}

static Text key_of(const Graph *g, const Inst *constant) {
    Buffer key = {.arena = g->function->arena};
    put_little(&key, constant->type, 4);
    if (constant->op == OP_DATA)
        put_bytes(&key, constant->bytes, (size_t)lane_bytes(constant->type) * type_lanes(constant->type));
    put_bytes(&key, constant->arg, constant->op == OP_DATA ? 1 : sizeof constant->arg);
    return buffer_text(&key);
}

/* A copy is shared within its block, and where it stands before a loop, within all that it dominates. */
static Value shared_copy(Graph *g, Map *copies, Value constant, Value user) {
    BlockId home = node_of(g, user)->home, place = place_for(g, home);
    Value *known = map_slot(g->function->arena, copies, key_of(g, inst_at(g, constant)));
    BlockId known_home = node_of(g, *known)->home;
    bool is_before_loop = known_home != home && place != home &&
                          frequency_of(g, known_home) <= frequency_of(g, place) && !may_unwind(g, known_home);
    if (*known && (known_home == home || (is_before_loop && dominates(&g->cfg, known_home, home)))) return *known;
    return *known = add_before(g, (Inst){.op = OP_COPY, .type = inst_at(g, constant)->type, .arg = {constant}},
                               place == home ? user : terminator_of(g, place));
}

void share_constants(Graph *g) {
    Function *function = g->function;
    const Target *target = target_of(function);
    Map copies = {0};
    FOR_EACH(id, function->layout) {
        FOR_NODES(value, g, *id) {
            for (uint32_t i = 0; i < operands_of(function, inst_at(g, value)).count; i++) {
                Inst *user = inst_at(g, value);
                Value operand = operands_of(function, user).items[i];
                if (!is_floating(g, operand) || op_is(user->op, VARIADIC) > (user->op >= OP_TARGET)) continue;
                if (must_stay_visible(g, user, inst_at(g, operand)) ||
                    target->costs->is_cheap_operand(function, user, i))
                    continue;
                if (!is_scalar_int(inst_at(g, operand)->type) && place_for(g, *id) == *id &&
                    target->costs->folds_index(0, true, 1))
                    continue;
                Value copy = shared_copy(g, &copies, operand, value);
                user = inst_at(g, value);
                operands_of(function, user).items[i] = copy;
                if (!target->lowering->is_legal(function, user)) operands_of(function, user).items[i] = operand;
            }
        }
    }
}
