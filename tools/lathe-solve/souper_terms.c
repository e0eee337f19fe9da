/* What a replacement means: a term for each node's value, and one for whether it is poison. The right side is wrong
 * where the facts and conditions hold and the left side is not poison, yet it is poison or differs in a demanded bit.
 */
#include "souper.h"

#include <assert.h>

static Term from_digits(Arena *arena, Text digits, unsigned width) {
    bool is_negative = text_strip(&digits, "-");
    Term number = Z3_mk_numeral(z3, arena_format(arena, "%.*s", TEXT_ARG(digits)).data, Z3_mk_bv_sort(z3, width));
    return is_negative ? t_negate(number) : number;
}

/* Ones where the text, highest bit first, has that digit. */
static Term bits_that_are(Text text, char digit) {
    Term bits = NULL;
    for (size_t i = text.size; i--;) bits = t_join(t_number(text.data[i] == digit, 1), bits);
    return t_simplify(bits);
}

static Term fact_about(Arena *arena, Term x, Text value) {
    enum { KNOWN_BITS, SIGN_BITS, RANGE, NON_ZERO, NON_NEGATIVE, NEGATIVE };
    unsigned width = width_of(x);
    switch (word_index("knownBits signBits range nonZero nonNegative negative", text_split(&value, '='))) {
    case KNOWN_BITS: return t_eq(t_and(x, t_invert(bits_that_are(value, 'x'))), bits_that_are(value, '1'));
    case SIGN_BITS:
        return t_eq(t_ashr(x, t_sub(t_like(x, width), from_digits(arena, value, width))), t_mask(t_sign(x), width));
    case RANGE: {
        Text bounds = {value.data + 1, value.size - 2};
        Term low = from_digits(arena, text_split(&bounds, ','), width);
        Term high = from_digits(arena, bounds, width);
        return t_either(t_eq(low, high), t_ult(t_sub(x, low), t_sub(high, low)));
    }
    case NON_ZERO: return t_nonzero(x);
    case NON_NEGATIVE: return t_not(t_sign(x));
    case NEGATIVE: return t_sign(x);
    default: return t_both(t_nonzero(x), t_is(t_and(x, t_sub(x, t_like(x, 1))), 0));
    }
}

/* Whether an add, sub, mul or shl loses bits of its result. */
static Term wraps(Op op, bool is_signed, Term x, Term y, Term result) {
    switch (op) {
    case OP_ADD: return overflows(is_signed ? OP_SADD_OVERFLOW : OP_UADD_OVERFLOW, x, y);
    case OP_SUB: return overflows(is_signed ? OP_SSUB_OVERFLOW : OP_USUB_OVERFLOW, x, y);
    case OP_MUL: return overflows(is_signed ? OP_SMUL_OVERFLOW : OP_UMUL_OVERFLOW, x, y);
    default: assert(op == OP_SHL); return t_ne(is_signed ? t_ashr(result, y) : t_lshr(result, y), x);
    }
}

/* Whether the node's nsw, nuw or exact does not hold, which makes it poison. Null where it has none. */
static Term breaks_flags(const Node *node, Term x, Term y, Term result) {
    if (node->flags & IS_EXACT) {
        bool divides = node->op == OP_UDIV || node->op == OP_SDIV;
        return t_ne(divides ? t_mul(result, y) : t_shl(result, y), x);
    }
    Term broken = NULL;
    if (node->flags & NO_UNSIGNED_WRAP) broken = wraps(node->op, false, x, y, result);
    if (node->flags & NO_SIGNED_WRAP) broken = t_either(broken, wraps(node->op, true, x, y, result));
    /* A wrong sign is an overflow too. Saying so spares the solver the wide product. */
    if (node->op == OP_MUL && node->flags & NO_SIGNED_WRAP)
        broken = t_either(broken, t_both(t_nonzero(result), t_sign(t_xor(result, t_xor(x, y)))));
    return broken;
}

static Term compute(Arena *arena, const Replacement *r, const Node *node, const Formula *f, Term *is_poison) {
    const NodeId *operands = node->operands.items;
    Lane lane = {.op = node->op, .attribute = t_number(node->attribute, 64), .to = int_type(node->width)};
    for (uint32_t i = 0; i < node->operands.count; i++) {
        if (i < COUNT_OF(lane.x)) lane.x[i] = f->values[operands[i]];
        *is_poison = t_either(*is_poison, f->poison[operands[i]]);
    }
    if (node->op == NODE_FIELD)
        return t_field(lane.x[0], node_at(r, operands[1])->value ? width_of(lane.x[0]) - 1 : 0, node->width);
    /* The overflow tests come in pairs, unsigned and signed, in the order of add, sub and mul. */
    if (node->op == NODE_WITH_OVERFLOW) lane.op = OP_ADD + (node->attribute - OP_UADD_OVERFLOW) / 2;
    const Side side = {.arena = arena};
    Term result = integer_lane(&side, &lane);
    if (node->op == NODE_WITH_OVERFLOW)
        return t_join(t_flag(overflows(node->attribute, lane.x[0], lane.x[1]), 1), result);
    *is_poison = t_either(t_either(*is_poison, t_either(lane.is_poison, lane.is_undefined)),
                          breaks_flags(node, lane.x[0], lane.x[1], result));
    /* Souper lets an associative operation take more than two operands. */
    for (uint32_t i = op_info(node->op)->operands; i < node->operands.count; i++)
        result = integer_lane(&side, &(Lane){.op = node->op, .to = lane.to, .x = {result, f->values[operands[i]]}});
    return result;
}

/* A block's value is the predecessor that it is entered from. */
static void translate_choice(const Node *node, Formula *f, NodeId id) {
    const NodeId *operands = node->operands.items;
    Term selector = f->values[operands[0]];
    Term value = f->values[LAST(node->operands)];
    Term is_poison = or_false(f->poison[LAST(node->operands)]);
    for (uint32_t i = 1; i + 1 < node->operands.count; i++) {
        Term is_it = t_is(selector, node->op == OP_SELECT ? 1 : i - 1);
        value = t_if(is_it, f->values[operands[i]], value);
        is_poison = t_if(is_it, or_false(f->poison[operands[i]]), is_poison);
    }
    f->values[id] = value;
    f->poison[id] = t_either(f->poison[operands[0]], is_poison);
}

static void translate_node(Arena *arena, const Replacement *r, Formula *f, NodeId id) {
    const Node *node = node_at(r, id);
    f->poison[id] = NULL;
    if (node->op == OP_CONST) {
        f->values[id] =
            node->width > 64 ? from_digits(arena, node->text, node->width) : t_number(node->value, node->width);
    } else if (node->op == NODE_BLOCK) {
        f->values[id] = t_unknown(floor_log2(node->width) + 1);
        f->is_defined = t_both(f->is_defined, t_ult(f->values[id], t_like(f->values[id], node->width)));
    } else if (node->op == NODE_VAR) {
        f->values[id] = t_unknown(node->width);
        for (Text facts = node->text; facts.size;) {
            Text fact = text_split(&facts, ' ');
            f->is_defined =
                t_both(f->is_defined, fact_about(arena, f->values[id], (Text){fact.data + 1, fact.size - 2}));
        }
    } else if (node->op == OP_FREEZE) {
        NodeId from = node->operands.items[0];
        f->values[id] = t_if(or_false(f->poison[from]), t_unknown(node->width), f->values[from]);
    } else if (node->op == OP_SELECT || node->op == OP_PHI) {
        translate_choice(node, f, id);
    } else {
        f->values[id] = compute(arena, r, node, f, &f->poison[id]);
    }
}

void translate_more(Arena *arena, const Replacement *r, Formula *f, NodeId first) {
    Formula old = *f;
    f->values = NEW_ARRAY(arena, Term, r->nodes.count);
    f->poison = NEW_ARRAY(arena, Term, r->nodes.count);
    for (NodeId id = 1; id < r->nodes.count; id++) {
        if (id < first) {
            f->values[id] = old.values[id];
            f->poison[id] = old.poison[id];
        } else {
            translate_node(arena, r, f, id);
        }
    }
}

/* When each node's value is needed. A block's conditions count only where one of its phis is. */
static Term *find_reach(Arena *arena, const Replacement *r, const Formula *f) {
    Term *reach = NEW_ARRAY(arena, Term, r->nodes.count);
    reach[r->left] = t_truth(true);
    FOR_EACH(condition, r->conditions)
        if (!condition->block) reach[condition->left] = reach[condition->right] = t_truth(true);
    for (NodeId id = r->nodes.count; --id;) {
        const Node *node = node_at(r, id);
        for (uint32_t i = 0; reach[id] && i < node->operands.count; i++) {
            Term is_taken = node->op == OP_PHI && i ? t_is(f->values[node->operands.items[0]], i - 1) : NULL;
            reach[node->operands.items[i]] = t_either(reach[node->operands.items[i]], t_both(reach[id], is_taken));
        }
    }
    return reach;
}

Formula translate(Arena *arena, const Replacement *r) {
    Formula f = {.is_defined = t_truth(true)};
    translate_more(arena, r, &f, 1);
    const Term *reach = find_reach(arena, r, &f);
    FOR_EACH(condition, r->conditions) {
        Term holds = t_both(t_eq(f.values[condition->left], f.values[condition->right]),
                            t_not(or_false(t_either(f.poison[condition->left], f.poison[condition->right]))));
        if (condition->block)
            holds = t_implies(
                t_both(or_false(reach[condition->block]), t_is(f.values[condition->block], condition->predecessor)),
                holds);
        f.is_defined = t_both(f.is_defined, holds);
    }
    f.is_defined = t_both(f.is_defined, t_not(or_false(f.poison[r->left])));
    f.demanded = r->demanded.size ? bits_that_are(r->demanded, '1') : t_like(f.values[r->left], -1);
    return f;
}

Answer find_counterexample(const Replacement *r, const Formula *f, unsigned effort) {
    Answer poisons = f->poison[r->right] ? solve(t_both(f->is_defined, f->poison[r->right]), effort) : ANSWER_NEVER;
    if (poisons == ANSWER_SOMETIMES) return poisons;
    Answer differs = solve(
        t_both(f->is_defined, t_ne(t_and(f->values[r->left], f->demanded), t_and(f->values[r->right], f->demanded))),
        effort);
    return differs == ANSWER_NEVER ? poisons : differs;
}
