/* Replaces a branch around a little arithmetic by selects:
 *
 *     branch c, a, join [x := 0]                t = add p, 1
 *     a: t = add p, 1;  jump join [x := t]  =>  jump join [x := select c, t, 0]
 *
 * Both sides then always run, so they must be cheap and unable to trap. A branch that the input says is predictable
 * stays. A select passes on poison only from the side that it picks, so nothing needs freezing.
 *
 * A branch that picks the lesser or the greater of what it compares is an *extreme*. Those are replaced early, before
 * threading can tangle them. Other selects wait, since they would hide a phi's constants from threading. */
#include "optimize/optimizer.h"

enum { MOST_SPECULATED = 3, MOST_SELECTS = 2, MOST_PHIS = 16 };
enum { EVEN_ODDS = 128, PREDICTABLE = 32 }; /* as encode_odds gives them: the second is sixteen to one */

static unsigned cost_of(const Inst *inst) {
    if (inst->op == OP_FCMP || inst->op == OP_SELECT) return 1;
    if (inst->op == OP_AS_POINTER) return 0;
    bool divides = inst->op >= OP_UDIV && inst->op <= OP_SREM;
    if (!is_small_int(inst->type) || divides || inst->op > OP_SEXT) return MOST_SPECULATED + 1;
    return inst->op == OP_TRUNC || inst->op == OP_ZEXT ? 0 : 1;
}

/* Where a side of the branch leads, if all that it does can be done beforehand; otherwise the side itself. */
static BlockId look_through(const Optimizer *o, BlockId side, unsigned *cost) {
    const Graph *g = o->g;
    Value last = terminator_of(g, side);
    if (predecessor_count(g, side) != 1 || inst_at(g, last)->op != OP_JUMP || successor_count(g, side) != 1)
        return side;
    *cost = 0;
    FOR_NODES(value, g, side) {
        if (value == last) break;
        *cost += cost_of(inst_at(g, value));
        if (*cost > MOST_SPECULATED || !is_speculable(o, inst_at(g, value))) return side;
    }
    return successors_at(g, side)[0];
}

static bool is_compared(const Graph *g, Value compared, Value value) {
    bool is_extension = inst_at(g, value)->op == OP_ZEXT || inst_at(g, value)->op == OP_SEXT;
    bool is_same_number =
        is_integer(g, value) && is_integer(g, compared) && inst_at(g, value)->imm == inst_at(g, compared)->imm;
    return value == compared || is_same_number || (is_extension && operand_at(g, value, 0) == compared);
}

static bool is_extreme(const Graph *g, Value condition, Value x, Value y) {
    const Inst *test = inst_at(g, condition);
    bool is_order =
        test->op == OP_FCMP || (test->op == OP_ICMP && test->attribute != ICMP_EQ && test->attribute != ICMP_NE);
    if (!is_order) return false;
    Value first = operand_at(g, condition, 0), second = operand_at(g, condition, 1);
    return (is_compared(g, first, x) && is_compared(g, second, y)) ||
           (is_compared(g, first, y) && is_compared(g, second, x));
}

/* `sources` are the blocks whose assignments reach the join on each way. */
static bool are_selects_cheap(const Graph *g, Value condition, BlockId join, const BlockId sources[2],
                              bool only_extremes) {
    unsigned selects = 0, phis = 0;
    FOR_MOVES(index, g, sources[IF_TRUE]) {
        const PhiMove *move = move_at(g, index);
        phis++;
        if (phis > MOST_PHIS) return false;
        if (node_of(g, move->phi)->home != join) continue;
        Value other = assigned_by(g, sources[IF_FALSE], move->phi);
        if (are_equal_values(g, resolve(g, move->value), other)) continue;
        selects++;
        Type type = type_at(g, other);
        bool is_cheap = (is_small_int(type) && !only_extremes) ||
                        (is_lane_type(type) && is_extreme(g, condition, resolve(g, move->value), other));
        if (!is_cheap || selects > MOST_SELECTS) return false;
    }
    return true;
}

static void flatten(Optimizer *o, BlockId head, BlockId join, const BlockId sources[2]) {
    Graph *g = o->g;
    Value last = terminator_of(g, head);
    Inst branch = *inst_at(g, last);
    for (int way = 0; way < 2; way++) {
        if (sources[way] == head) continue;
        FOR_NODES(value, g, sources[way]) {
            if (value == terminator_of(g, sources[way])) break;
            move_before(g, value, last);
            drop_position(g, value);
        }
    }
    PhiMove moves[MOST_PHIS];
    unsigned count = 0;
    FOR_MOVES(index, g, sources[IF_TRUE]) {
        PhiMove move = *move_at(g, index);
        if (node_of(g, move.phi)->home != join) continue;
        Value given = resolve(g, move.value), other = assigned_by(g, sources[IF_FALSE], move.phi);
        Inst select = {.op = OP_SELECT,
                       .attribute = branch.attribute,
                       .type = type_at(g, given),
                       .arg = {branch.arg[0], given, other}};
        moves[count++] = (PhiMove){.phi = move.phi,
                                   .value = are_equal_values(g, given, other) ? given : add_before(g, select, last)};
    }
    take_moves(g, head);
    while (count--) add_phi_move(o->function, head, moves[count].phi, moves[count].value);
    jump_only_to(o, head, join);
}

static bool is_predictable(uint8_t odds) {
    return odds && (odds > EVEN_ODDS + PREDICTABLE || odds < EVEN_ODDS - PREDICTABLE);
}

static bool form_select(Optimizer *o, BlockId head, bool only_extremes) {
    Graph *g = o->g;
    const Inst *branch = inst_at(g, terminator_of(g, head));
    if (branch->op != OP_BRANCH || is_predictable(branch->attribute)) return false;
    BlockId sides[2] = {successors_at(g, head)[IF_TRUE], successors_at(g, head)[IF_FALSE]}, ends[2], sources[2];
    unsigned costs[2] = {0, 0};
    for (int way = 0; way < 2; way++) ends[way] = look_through(o, sides[way], &costs[way]);
    BlockId join = ends[IF_TRUE];
    if (ends[IF_FALSE] == sides[IF_TRUE]) join = sides[IF_TRUE];
    unsigned cost = 0;
    for (int way = 0; way < 2; way++) {
        if (sides[way] != join && ends[way] != join) return false;
        sources[way] = sides[way] == join ? head : sides[way];
        if (sides[way] != join) cost += costs[way];
    }
    if (sides[IF_TRUE] == sides[IF_FALSE] || cost > MOST_SPECULATED) return false;
    if (!are_selects_cheap(g, resolve(g, branch->arg[0]), join, sources, only_extremes)) return false;
    flatten(o, head, join, sources);
    return true;
}

/* Backwards, so that a branch which has become a select can be a side of the one before it. A side had one predecessor
 * when they were counted, and still has: flattening gives new edges only to joins, which had two. */
bool form_selects(Optimizer *o, bool only_extremes) {
    find_flow(o);
    bool has_changed = false;
    for (uint32_t place = o->function->layout.count; place--;)
        has_changed |= form_select(o, o->function->layout.items[place], only_extremes);
    return has_changed;
}
