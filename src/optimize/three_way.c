/* Sees through three-way comparisons, as Rust's `cmp` and C++'s `<=>` make them:
 *
 *     order = sub (zext (icmp sgt x, y)), (zext (icmp slt x, y));  icmp sge order, 0    =>    icmp sge x, y
 *
 * The test's operand must be a small tree whose leaves are constants and comparisons of one pair of values. The test is
 * folded three times: for x < y, x == y and x > y. It becomes the comparison of x and y with the same answers. */
#include "optimize/optimizer.h"

enum { DEEPEST_TREE = 5 };
typedef enum Standing { FIRST_IS_LESS, BOTH_ARE_EQUAL, FIRST_IS_GREATER, STANDINGS } Standing;

typedef struct Pair {
    const Optimizer *o;
    Value x, y;
    bool is_signed, is_unsigned; /* some comparison orders them so */
    Standing standing;
} Pair;

static bool fold_leaf(Pair *pair, Value test, Inst *result) {
    const Graph *g = pair->o->g;
    Value x = operand_at(g, test, 0), y = operand_at(g, test, 1);
    Predicate predicate = inst_at(g, test)->attribute;
    if (!pair->x) {
        pair->x = x;
        pair->y = y;
    }
    bool is_swapped = are_equal_values(g, x, pair->y) && are_equal_values(g, y, pair->x);
    if (!is_swapped && (!are_equal_values(g, x, pair->x) || !are_equal_values(g, y, pair->y))) return false;
    pair->is_signed |= is_signed_predicate(predicate);
    pair->is_unsigned |= predicate >= ICMP_UGT && !is_signed_predicate(predicate);
    bool holds = fold_icmp(is_swapped ? swap_predicate(predicate) : predicate, pair->standing, BOTH_ARE_EQUAL);
    *result = (Inst){.op = OP_CONST, .type = TYPE_I1, .imm = -(int64_t)holds};
    return true;
}

static bool fold_tree(Pair *pair, Value value, unsigned depth, Inst *result) {
    const Graph *g = pair->o->g;
    const Inst *inst = inst_at(g, value);
    *result = *inst;
    if (inst->op == OP_CONST) return true;
    if (depth == DEEPEST_TREE || !is_small_int(inst->type)) return false;
    if (inst->op == OP_ICMP && depth) return fold_leaf(pair, value, result);
    bool is_conversion = inst->op >= OP_TRUNC && inst->op <= OP_SEXT;
    if (depth && !is_conversion && inst->op != OP_SUB && inst->op != OP_SELECT) return false;
    Inst operands[3] = {0};
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++)
        if (!fold_tree(pair, operand_at(g, value, i), depth + 1, &operands[i])) return false;
    if (inst->op != OP_SELECT)
        return fold_constants(pair->o, inst, (const Inst *[3]){&operands[0], &operands[1]}, result) &&
               result->op == OP_CONST;
    *result = operands[operands[0].imm ? 1 : 2];
    return true;
}

Value simplify_three_way(Optimizer *o, Builder *b, Value test) {
    /* By the set of standings in which they hold. */
    static const uint8_t predicates[] = {0, ICMP_ULT, ICMP_EQ, ICMP_ULE, ICMP_UGT, ICMP_NE, ICMP_UGE};
    if (!is_integer(o->g, operand_at(o->g, test, 1))) return 0;
    Pair pair = {.o = o};
    unsigned holding = 0;
    for (pair.standing = 0; pair.standing < STANDINGS; pair.standing++) {
        Inst answer;
        if (!fold_tree(&pair, test, 0, &answer)) return 0;
        holding |= (unsigned)(answer.imm != 0) << pair.standing;
    }
    if (!pair.x || (pair.is_signed && pair.is_unsigned)) return 0;
    if (!holding || holding == COUNT_OF(predicates)) return build_int(b, TYPE_I1, holding != 0);
    Predicate predicate = predicates[holding];
    if (pair.is_signed && predicate >= ICMP_UGT) predicate += ICMP_SGT - ICMP_UGT;
    return build_compare(b, predicate, pair.x, pair.y);
}
