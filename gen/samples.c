/* Compares the conditions of rules without a solver, which the build must not need.
 *
 * Each condition is evaluated at the same SAMPLE_POINTS points, where a point gives every unknown a value, and the
 * rule keeps a bit for each. matcher.c takes one condition to imply another where its bits are a subset. A rare overlap
 * can be missed. That affects only which of two right rules is tried first. */
#include "gen/gen.h"

#include <assert.h>

/* A value for an unknown at a sample point: small numbers, and those next to powers of two. */
static int64_t sample_value(Text unknown, unsigned point) {
    uint64_t hash = point + 1;
    for (size_t i = 0; i <= unknown.size; i++) {
        hash = (hash ^ (i < unknown.size ? (uint8_t)unknown.data[i] : 0)) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    /* Separate bits of the hash choose the sort of number, its size, and whether it is one less. */
    uint64_t size = hash >> 8;
    uint64_t nudge = (hash >> 20) % 2;
    bool may_be_large = hash & 4;
    uint64_t power = (uint64_t)1 << size % (may_be_large ? 64 : 9);
    switch (hash % 4) {
    case 0: return (int64_t)(size % 3);
    case 1: return (int64_t)(size % 72) - 4; /* around the amounts of shifts */
    case 2: return (int64_t)(power - nudge);
    default: return (int64_t)(-power - nudge);
    }
}

static int64_t apply_unary(char name, int64_t a) {
    if (name == '!') return !a;
    if (name == '~') return ~a;
    return wrapping_multiply(a, -1);
}

/* A division that could trap gives 0. */
static int64_t apply_binary(Text name, int64_t a, int64_t b) {
    enum { EITHER, BOTH, OR, XOR, AND, EQ, NE, LT, LE, GT, GE, SHL, SHR, ADD, SUB, MUL, DIV, REM };
    bool can_divide = b != 0 && b != -1;
    switch (word_index("|| && | ^ & == != < <= > >= << >> + - * / %", name)) {
    case EITHER: return a || b;
    case BOTH: return a && b;
    case OR: return a | b;
    case XOR: return a ^ b;
    case AND: return a & b;
    case EQ: return a == b;
    case NE: return a != b;
    case LT: return a < b;
    case LE: return a <= b;
    case GT: return a > b;
    case GE: return a >= b;
    case SHL: return (int64_t)((uint64_t)a << (b & 63));
    case SHR: return a >> (b & 63);
    case ADD: return (int64_t)((uint64_t)a + (uint64_t)b);
    case SUB: return (int64_t)((uint64_t)a - (uint64_t)b);
    case MUL: return wrapping_multiply(a, b);
    case DIV: return can_divide ? a / b : 0;
    default: assert(text_is(name, "%")); return can_divide ? a % b : 0;
    }
}

static int64_t apply_builtin(int builtin, int64_t a, int64_t b) {
    uint64_t width = (uint64_t)MAX(b, 1);
    switch (builtin) {
    case BUILTIN_FITS: return fits_signed(a, width);
    case BUILTIN_UFITS: return fits_unsigned(a, width);
    case BUILTIN_MASK: return (int64_t)low_mask((uint64_t)a);
    case BUILTIN_LOG2: return floor_log2((uint64_t)a);
    case BUILTIN_IS_POW2: return is_power_of_two((uint64_t)a);
    case BUILTIN_SEXT: return sign_extend((uint64_t)a, width);
    case BUILTIN_INVERT: return invert_predicate((unsigned)a);
    default: return swap_predicate((unsigned)a);
    }
}

/* Variables are known by their place in the pattern, so that two rules of one shape agree on them. */
static int64_t evaluate(const Rule *rule, const Expression *e, unsigned point) {
    if (e->kind == EXPRESSION_NUMBER) return e->number;
    if (e->kind == EXPRESSION_NAME) {
        const Binding *binding = find_binding(rule, e->text);
        return sample_value(binding ? binding->code : e->text, point);
    }
    int64_t values[3] = {0};
    for (uint32_t i = 0; i < MIN(e->operands.count, 3); i++) values[i] = evaluate(rule, e->operands.items[i], point);
    if (e->kind == EXPRESSION_CALL) {
        int builtin = word_index(BUILTIN_NAMES, e->text);
        if (builtin >= 0 && builtin < BUILTIN_BITS_OF) return apply_builtin(builtin, values[0], values[1]);
        /* Any other function is an unknown one of its first argument. */
        return sample_value(e->text, point * 31 + (unsigned)values[0]);
    }
    if (e->operands.count == 3) return values[0] ? values[1] : values[2];
    if (e->operands.count == 2) return apply_binary(e->text, values[0], values[1]);
    return apply_unary(e->text.data[0], values[0]);
}

void sample_condition(Generator *g, Rule *rule) {
    memset(rule->samples, rule->condition ? 0 : 0xff, sizeof rule->samples);
    if (!rule->condition || g->skips_samples) return;
    bool ever_holds = false;
    for (unsigned point = 0; point < SAMPLE_POINTS; point++) {
        if (!evaluate(rule, rule->condition, point)) continue;
        rule->samples[point / 64] |= (uint64_t)1 << point % 64;
        ever_holds = true;
    }
    if (!ever_holds)
        REJECT(g, "rule %.*s can never fire: its condition holds for no value that was tried", TEXT_ARG(rule->name));
}
