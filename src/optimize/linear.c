/* Takes a value apart into a sum of multiples; see linear.h. With `i` counting from `s` by 1:
 *
 *     add p, (shl (sext (add nsw i, 2)), 2)     =>    base p, 4 * sext s, constant 8, step 4
 *
 * An extension passes into a sum or a product only if that promises not to wrap. The walk has a bounded depth. A
 * value that it cannot take apart becomes a term, if it is invariant. */
#include "optimize/linear.h"

enum { DEEPEST_SUM = 8, LONGEST_ADDRESS = 12 };

typedef struct Reader {
    const Optimizer *o;
    const Loop *loop;
    Assumptions *assumptions;
    Linear *sum;
} Reader;

/* Adds a multiple of a value's extension to the sum. False where it does not move evenly, or the sum has no room. */
static bool add_multiple(const Reader *r, Term multiple, unsigned depth);

static bool is_same_term(const Term *a, const Term *b) { return a->value == b->value && a->extension == b->extension; }

static bool add_term(Linear *sum, Term term) {
    for (Term *known = sum->terms; known < sum->terms + sum->term_count; known++) {
        if (!is_same_term(known, &term)) continue;
        known->factor = wrapping_add(known->factor, term.factor);
        if (!known->factor) *known = sum->terms[--sum->term_count];
        return true;
    }
    if (sum->term_count == MOST_TERMS) return false;
    sum->terms[sum->term_count++] = term;
    return true;
}

static int64_t extended_constant(const Inst *constant, unsigned extension) {
    return extension == OP_ZEXT ? (int64_t)((uint64_t)constant->imm & low_mask(type_bits(constant->type)))
                                : constant->imm;
}

static bool passes_extension(const Inst *inst, unsigned extension) {
    if (inst->op == OP_OR) return inst->flags & INST_STATED_EXACT; /* its operands are disjoint */
    return !extension || inst->flags & (extension == OP_SEXT ? INST_STATED_EXACT : INST_STATED_NUW);
}

/* Takes a narrow value to move evenly even when extended, and lists that among the assumptions. */
static bool assume_no_wrap(const Reader *r, Term multiple) {
    Assumptions *assumptions = r->assumptions;
    Linear narrow;
    if (!assumptions || !multiple.extension || !follows_from_counters(r->loop, multiple.value)) return false;
    if (!read_linear(r->loop, multiple.value, OP_NONE, &narrow) || type_bits(type_at(r->o->g, multiple.value)) > 32)
        return false;
    unsigned known = 0;
    while (known < assumptions->count && !is_same_term(&assumptions->items[known], &multiple)) known++;
    if (known == MOST_ASSUMPTIONS) return false;
    assumptions->items[known] = (Term){multiple.value, multiple.extension, narrow.step};
    assumptions->count = MAX(assumptions->count, known + 1);
    r->sum->step = wrapping_add(r->sum->step, wrapping_multiply(multiple.factor, narrow.step));
    return add_term(r->sum, multiple);
}

static bool add_leaf(const Reader *r, Term multiple) {
    if (!r->loop || is_invariant(r->loop, multiple.value)) return add_term(r->sum, multiple);
    return assume_no_wrap(r, multiple);
}

static bool add_counter(const Reader *r, const Carried *counter, Term multiple, unsigned depth) {
    const Graph *g = r->o->g;
    if (!counter->step || !is_integer(g, counter->step)) return false;
    if (!passes_extension(inst_at(g, counter->next), multiple.extension)) return assume_no_wrap(r, multiple);
    int64_t step = extended_constant(inst_at(g, counter->step), multiple.extension);
    r->sum->step = wrapping_add(r->sum->step, wrapping_multiply(multiple.factor, step));
    multiple.value = counter->start;
    return add_multiple(r, multiple, depth);
}

/* Whether the stride is taken to be 1. It is added to the assumptions where they allow that. */
static bool assume_unit(const Reader *r, Value stride) {
    Assumptions *assumptions = r->assumptions;
    if (!assumptions || !is_invariant(r->loop, stride)) return false;
    if (inst_at(r->o->g, stride)->op == OP_SEXT || inst_at(r->o->g, stride)->op == OP_ZEXT)
        stride = operand_at(r->o->g, stride, 0);
    for (unsigned i = 0; i < assumptions->unit_count; i++)
        if (assumptions->units[i] == stride) return true;
    if (!assumptions->may_add_units || assumptions->unit_count == MOST_ASSUMPTIONS ||
        type_at(r->o->g, stride) == TYPE_I1)
        return false;
    assumptions->units[assumptions->unit_count++] = stride;
    return true;
}

static bool add_product(const Reader *r, Term product, Term first, Term second, unsigned depth) {
    if (inst_at(r->o->g, product.value)->op == OP_MUL && r->loop && !is_invariant(r->loop, product.value)) {
        if (assume_unit(r, second.value)) return add_multiple(r, first, depth);
        if (assume_unit(r, first.value)) return add_multiple(r, second, depth);
    }
    return add_leaf(r, product);
}

static bool add_operands(const Reader *r, Term multiple, unsigned depth) {
    const Graph *g = r->o->g;
    const Inst *inst = inst_at(g, multiple.value);
    Term first = {operand_at(g, multiple.value, 0), multiple.extension, multiple.factor};
    Term second = {operand_at(g, multiple.value, 1), multiple.extension, multiple.factor};
    const Inst *number = inst_at(g, second.value);
    if (inst->op == OP_SUB) second.factor = wrapping_multiply(second.factor, -1);
    if (inst->op != OP_MUL && inst->op != OP_SHL)
        return add_multiple(r, first, depth) && add_multiple(r, second, depth);
    if (number->op != OP_CONST) return add_product(r, multiple, first, second, depth);
    if (inst->op == OP_SHL && (uint64_t)number->imm >= type_bits(inst->type)) return add_leaf(r, multiple);
    int64_t factor =
        inst->op == OP_SHL ? (int64_t)((uint64_t)1 << number->imm) : extended_constant(number, multiple.extension);
    first.factor = wrapping_multiply(first.factor, factor);
    return add_multiple(r, first, depth);
}

static bool add_multiple(const Reader *r, Term multiple, unsigned depth) {
    const Graph *g = r->o->g;
    const Inst *inst = inst_at(g, multiple.value);
    if (!is_small_int(inst->type) || inst->op == OP_UNDEF) return false;
    if (inst->op == OP_CONST) {
        int64_t number = extended_constant(inst, multiple.extension);
        r->sum->constant = wrapping_add(r->sum->constant, wrapping_multiply(multiple.factor, number));
        return true;
    }
    const Carried *counter = r->loop ? carried_as(r->loop, multiple.value) : NULL;
    if (counter) return add_counter(r, counter, multiple, depth);
    if (depth == DEEPEST_SUM) return add_leaf(r, multiple);
    switch (inst->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_OR:
    case OP_MUL:
    case OP_SHL:
        if (!passes_extension(inst, multiple.extension)) break;
        return add_operands(r, multiple, depth + 1);
    case OP_SEXT:
    case OP_ZEXT:
        if (inst->op == OP_SEXT && multiple.extension == OP_ZEXT) break;
        return add_multiple(r, (Term){operand_at(g, multiple.value, 0), inst->op, multiple.factor}, depth + 1);
    case OP_TRUNC:
    case OP_AS_POINTER:
        if (multiple.extension || !is_small_int(type_at(g, inst->arg[0]))) break;
        return add_multiple(r, (Term){operand_at(g, multiple.value, 0), OP_NONE, multiple.factor}, depth + 1);
    default: break;
    }
    return add_leaf(r, multiple);
}

static void wrap_to(Linear *sum, Type type) {
    sum->constant = sign_extend((uint64_t)sum->constant, type_bits(type));
    sum->step = sign_extend((uint64_t)sum->step, type_bits(type));
}

static void clear(Linear *sum) {
    sum->base = 0;
    sum->term_count = 0;
    sum->constant = sum->step = 0;
}

bool read_linear(const Loop *loop, Value value, Op extension, Linear *linear) {
    const Reader r = {loop->o, loop, NULL, linear};
    clear(linear);
    bool is_linear = add_multiple(&r, (Term){value, (uint16_t)extension, 1}, 0);
    if (!extension) wrap_to(linear, type_at(loop->o->g, value));
    return is_linear;
}

/* The way to the object leads through first operands, and from a counter to its start. */
bool read_address(const Optimizer *o, const Loop *loop, Value address, Assumptions *assumptions, Linear *linear) {
    const Graph *g = o->g;
    const Reader r = {o, loop, assumptions, linear};
    clear(linear);
    Value at = resolve(g, address);
    for (unsigned steps = 0; steps < LONGEST_ADDRESS; steps++) {
        const Carried *counter = loop ? carried_as(loop, at) : NULL;
        if (counter && counter->step && is_integer(g, counter->step) && is_address_step(inst_at(g, counter->next))) {
            linear->step = wrapping_add(linear->step, inst_at(g, counter->step)->imm);
            at = counter->start;
            continue;
        }
        if (!is_address_step(inst_at(g, at))) break;
        if (!add_multiple(&r, (Term){operand_at(g, at, 1), OP_NONE, 1}, 0)) return false;
        at = operand_at(g, at, 0);
    }
    const Inst *base = inst_at(g, at);
    if (base->op == OP_FRAME || base->op == OP_SYMBOL) linear->constant = wrapping_add(linear->constant, base->imm);
    if (!loop || is_invariant(loop, at))
        linear->base = at;
    else if (!add_multiple(&r, (Term){at, OP_NONE, 1}, 0))
        return false;
    wrap_to(linear, o->function->address_type);
    return true;
}

bool have_same_terms(const Graph *g, const Linear *a, const Linear *b) {
    if (a->term_count != b->term_count || !are_same_base(g, a->base, b->base)) return false;
    for (const Term *term = a->terms; term < a->terms + a->term_count; term++) {
        const Term *other = b->terms;
        while (other < b->terms + b->term_count && !is_same_term(term, other)) other++;
        if (other == b->terms + b->term_count || other->factor != term->factor) return false;
    }
    return true;
}

bool move_together(const Graph *g, const Linear *a, const Linear *b) {
    return a->step == b->step && have_same_terms(g, a, b);
}

/* It is built from the terms, and not as the loop computes it: an access that the first round skips may have an
 * address there that wraps. */
Value build_linear_start(const Loop *loop, Builder *b, const Linear *address) {
    Type type = b->function->address_type;
    Value offset = build_int(b, type, 0);
    for (const Term *term = address->terms; term < address->terms + address->term_count; term++) {
        Value value = build_in_round(loop, b, term->value, 0);
        Value extended = build_resize(b, term->extension ? term->extension : OP_ZEXT, type, value);
        Value multiple = build_with_int(b, OP_MUL, extended, term->factor);
        offset = build(b, (Inst){.op = OP_ADD, .attribute = SUM_OF_INTEGERS, .type = type, .arg = {multiple, offset}});
    }
    if (!address->base) return build_unary(b, OP_AS_POINTER, offset);
    Inst base = *def_of(b, address->base);
    if (base.op != OP_FRAME && base.op != OP_SYMBOL)
        return build_binary(b, OP_ADD, build_in_round(loop, b, address->base, 0), offset);
    base.imm = 0;
    return build_binary(b, OP_ADD, build(b, base), offset);
}

Location extent_of(const Optimizer *o, const Linear *address, AccessTag tag) {
    Location location = address->base ? location_at(o, address->base, ANY_SIZE) : (Location){.size = ANY_SIZE};
    location.tag = tag;
    return location;
}
