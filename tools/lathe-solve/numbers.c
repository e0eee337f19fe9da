/* The expressions of conditions and computed operands, as terms of 64 bits. */
#include "proof.h"

#include <assert.h>

Name *look_up(const Scope *scope, Text text) {
    for (uint32_t i = scope->names.count; i--;)
        if (text_equal(scope->names.items[i].text, text)) return &scope->names.items[i];
    return NULL;
}

Name *add_name(Proof *p, Scope *scope, Name name) {
    PUSH(p->arena, scope->names, name);
    return &LAST(scope->names);
}

static Term word(int64_t number) { return t_number(number, 64); }

static Term apply_operator(Text name, Term x, Term y) {
    /* Each table is in the order of the words that index it. */
    int test = word_index("|| && == != < <= > >=", name);
    if (test >= 0) {
        const Term truths[] = {t_either(t_nonzero(x), t_nonzero(y)),
                               t_both(t_nonzero(x), t_nonzero(y)),
                               t_eq(x, y),
                               t_ne(x, y),
                               t_slt(x, y),
                               t_not(t_slt(y, x)),
                               t_slt(y, x),
                               t_not(t_slt(x, y))};
        return t_flag(truths[test], 64);
    }
    static Term (*const functions[])(Z3_context, Term, Term) = {Z3_mk_bvshl,  Z3_mk_bvashr, Z3_mk_bvor,  Z3_mk_bvxor,
                                                                Z3_mk_bvand,  Z3_mk_bvadd,  Z3_mk_bvsub, Z3_mk_bvmul,
                                                                Z3_mk_bvsdiv, Z3_mk_bvsrem};
    int index = word_index("<< >> | ^ & + - * / %", name);
    assert(index >= 0);
    Term result = functions[index](z3, x, y);
    if (!is_word_of("<< >>", name)) return result;
    /* C does not say what a longer shift gives. */
    return t_if(t_ult(y, word(64)), result, t_function(name, (Term[]){x, y}, 2, 64, true));
}

static Term sign_extended(Term x, Term width) {
    Term spare = t_if(t_ult(width, word(64)), t_sub(word(64), width), word(0));
    return t_ashr(t_shl(x, spare), spare);
}

static Term mapped_predicate(Term x, Predicate (*map)(unsigned)) {
    Term result = x;
    for (unsigned predicate = 0; predicate <= ICMP_SLE; predicate++) {
        if (predicate > FCMP_TRUE && predicate < ICMP_EQ) continue; /* no predicate has these numbers */
        result = t_if(t_is(x, predicate), word(map(predicate)), result);
    }
    return result;
}

static Term apply_builtin(Text name, Term x, Term y) {
    switch (word_index(BUILTIN_NAMES, name)) {
    case BUILTIN_FITS: return t_flag(t_eq(sign_extended(x, y), x), 64);
    case BUILTIN_UFITS: return t_flag(t_is(t_lshr(x, y), 0), 64);
    case BUILTIN_MASK: return t_low_ones(x, 64);
    case BUILTIN_LOG2: return t_sub(word(63), leading_zeros(t_or(x, word(1))));
    case BUILTIN_IS_POW2: return t_flag(t_both(t_nonzero(x), t_is(t_and(x, t_sub(x, word(1))), 0)), 64);
    case BUILTIN_SEXT: return sign_extended(x, y);
    case BUILTIN_INVERT: return mapped_predicate(x, invert_predicate);
    default: return mapped_predicate(x, swap_predicate);
    }
}

/* The meaning of when(x): it sets the flags, and gives a condition code that holds exactly where x is true. That may be
 * assumed here, because it is what each `test` rule is proved to do. */
static Term run_test(Proof *p, Val x) {
    Term code = t_zext(t_unknown(4), 64);
    p->flags = t_unknown(FLAGS_BITS);
    assume(p, t_both(is_invertible(p, code), t_eq(condition_holds(p, code), t_bit(x.bits, 0))));
    return code;
}

static Term ask_about_value(Proof *p, int question, Name *name) {
    enum { BITS_OF, LANES_OF, IS_VECTOR_OF, VALUE_OF, REGISTER_OF, WRAPS, WHEN };
    Type type = name->value.type;
    switch (question) {
    case BITS_OF: return word(type_bits(type));
    case LANES_OF: return word(type_lanes(type));
    case IS_VECTOR_OF: return word(is_vector(type));
    case VALUE_OF: return t_sext(name->value.bits, 64);
    case REGISTER_OF: return t_field(register_of(p, name), 0, 64);
    case WRAPS: return t_flag(or_false(name->wraps), 64);
    default: return run_test(p, name->value);
    }
}

/* An escape is an unknown function, of which only what it ensures is known. */
static Term call_escape(Proof *p, const Scope *scope, const Expression *call) {
    Term arguments[MOST_OPERANDS];
    Scope own = {.type = scope->type};
    const Definition *escape = &p->g->definitions.items[map_get(&p->g->function_names, call->text) - 1];
    for (uint32_t i = 0; i < MIN(call->operands.count, MOST_OPERANDS); i++) {
        const Expression *argument = call->operands.items[i];
        Name *given = argument->kind == EXPRESSION_NAME ? look_up(scope, argument->text) : NULL;
        if (given && !given->number && p->g->rows.count) register_of(p, given);
        Name name = given ? *given : (Name){.number = evaluate_number(p, scope, argument)};
        arguments[i] = name.number ? name.number : word((int64_t)(given - scope->names.items));
        name.text = escape->parameters.items[i];
        add_name(p, &own, name);
    }
    Term result = t_function(call->text, arguments, own.names.count, 64, false);
    const Premise *contract = find_premise(p->theory, ENSURES, call->text);
    add_name(p, &own, (Name){TEXT("result"), .number = result});
    if (contract) assume(p, t_nonzero(number_from(p, &own, contract->rest)));
    return result;
}

static Term evaluate_call(Proof *p, const Scope *scope, const Expression *call) {
    if (map_get(&p->g->function_names, call->text)) return call_escape(p, scope, call);
    int question = word_index("bits_of lanes_of is_vector_of value_of register_of wraps when", call->text);
    Name *name = question >= 0 && call->operands.count == 1 ? look_up(scope, call->operands.items[0]->text) : NULL;
    if (name && name->value.type) return ask_about_value(p, question, name);
    if (!is_word_of("fits ufits mask log2 is_pow2 sext invert swap", call->text) ||
        call->operands.count != 1U + is_word_of("fits ufits sext", call->text))
        REJECT(p->g, "there is no function '%.*s' with these arguments", TEXT_ARG(call->text));
    Term x = evaluate_number(p, scope, call->operands.items[0]);
    return apply_builtin(call->text, x,
                         call->operands.count > 1 ? evaluate_number(p, scope, call->operands.items[1]) : NULL);
}

Term evaluate_number(Proof *p, const Scope *scope, const Expression *e) {
    if (e->kind == EXPRESSION_NUMBER) return word(e->number);
    if (e->kind == EXPRESSION_CALL) return evaluate_call(p, scope, e);
    if (e->kind == EXPRESSION_NAME) {
        const Name *name = look_up(scope, e->text);
        if (name && name->number) return name->number;
        if (name || !is_word_of("bits lanes", e->text)) REJECT(p->g, "'%.*s' is not a number here", TEXT_ARG(e->text));
        return word(text_is(e->text, "bits") ? type_bits(scope->type) : type_lanes(scope->type));
    }
    Term x = evaluate_number(p, scope, e->operands.items[0]);
    if (e->operands.count == 1) {
        if (text_is(e->text, "!")) return t_flag(t_is(x, 0), 64);
        return text_is(e->text, "~") ? t_invert(x) : t_negate(x);
    }
    Term y = evaluate_number(p, scope, e->operands.items[1]);
    if (e->operands.count == 2) return apply_operator(e->text, x, y);
    assert(text_is(e->text, "?"));
    Term otherwise = evaluate_number(p, scope, e->operands.items[2]);
    return t_if(t_nonzero(x), y, otherwise);
}

Term number_from(Proof *p, const Scope *scope, Text text) {
    return t_simplify(evaluate_number(p, scope, parse_expression(p->g, text)));
}

Term number_for(Proof *p, const Premise *premise, Term k) {
    Scope scope = {0};
    add_name(p, &scope, (Name){TEXT("k"), .number = k});
    return number_from(p, &scope, premise->rest);
}
