/* The calls into Z3: contexts, unknowns, and solving within a limit. */
#include "terms.h"

#include <assert.h>

/* One use of an unknown function, with all its arguments joined into one term. */
typedef struct Application {
    Text name;
    Term argument, result;
} Application;

_Thread_local Z3_context z3;
static _Thread_local struct {
    Arena *arena;
    Z3_model model;
    Z3_tactic tactic;
    int unknowns;
    VECTOR(Application) applications;
} state;

static void report_error(Z3_context context, Z3_error_code code) {
    fail(state.arena->trap, "the types do not fit: %s", Z3_get_error_msg(context, code));
}

void close_terms(void) {
    if (z3) Z3_del_context(z3);
    z3 = NULL;
    memset(&state, 0, sizeof state);
}

void open_terms(Arena *arena) {
    assert(arena->trap);
    close_terms();
    Z3_config config = Z3_mk_config();
    z3 = Z3_mk_context(config);
    Z3_del_config(config);
    Z3_set_error_handler(z3, report_error);
    state.arena = arena;
}

void restart_unknowns(void) {
    state.unknowns = 0;
    state.applications.count = 0;
}

Term t_number(int64_t number, unsigned width) {
    if (width > 64) return t_simplify(t_sext(t_number(number, 64), width));
    return Z3_mk_unsigned_int64(z3, (uint64_t)number & low_mask(width), Z3_mk_bv_sort(z3, width));
}

Term t_zext(Term a, unsigned width) {
    return width > width_of(a) ? Z3_mk_zero_ext(z3, width - width_of(a), a) : t_field(a, 0, width);
}
Term t_sext(Term a, unsigned width) {
    return width > width_of(a) ? Z3_mk_sign_ext(z3, width - width_of(a), a) : t_field(a, 0, width);
}

Term t_low_ones(Term count, unsigned width) {
    unsigned wide = MAX(width, width_of(count));
    return t_field(t_invert(t_shl(t_number(-1, wide), t_zext(count, wide))), 0, width);
}

bool is_known(Term a, int64_t *number) {
    a = t_simplify(t_sext(a, 64));
    return Z3_is_numeral_ast(z3, a) && Z3_get_numeral_uint64(z3, a, (uint64_t *)number);
}

Term t_unknown(unsigned width) {
    return Z3_mk_const(z3, Z3_mk_int_symbol(z3, state.unknowns++), Z3_mk_bv_sort(z3, width));
}

/* Comparing with each earlier application keeps every formula within bit vectors, where Z3 is fastest. */
static bool is_same_function(const Application *other, Text name, Term argument, unsigned width) {
    return text_equal(other->name, name) && width_of(other->result) == width &&
           width_of(other->argument) == width_of(argument);
}

/* Ackermann's reduction: the result is a new unknown, except where the arguments equal those of an earlier application.
 * That keeps every formula within bit vectors, where Z3 is fastest. */
Term t_function(Text name, const Term *arguments, unsigned count, unsigned width, bool is_loose) {
    Term argument = count ? NULL : t_number(0, 1);
    for (unsigned i = 0; i < count; i++) argument = t_join(arguments[i], argument);
    argument = t_simplify(argument);
    FOR_EACH(other, state.applications)
        if (other->argument == argument && is_same_function(other, name, argument, width)) return other->result;
    Term result = t_unknown(width);
    FOR_EACH(other, state.applications) {
        if (is_loose || !is_same_function(other, name, argument, width)) continue;
        Term is_same = t_simplify(t_eq(argument, other->argument));
        if (is_same != t_truth(false)) result = t_if(is_same, other->result, result);
    }
    PUSH(state.arena, state.applications, (Application){name, argument, result});
    return result;
}

static Z3_solver limited(Z3_solver solver, unsigned effort) {
    Z3_solver_inc_ref(z3, solver);
    Z3_params limits = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, limits);
    Z3_params_set_uint(z3, limits, Z3_mk_string_symbol(z3, "rlimit"), 1000 * effort);
    Z3_params_set_bool(z3, limits, Z3_mk_string_symbol(z3, "ctrl_c"), false);
    Z3_solver_set_params(z3, solver, limits);
    Z3_params_dec_ref(z3, limits);
    return solver;
}

static Answer solve_with(Z3_solver solver, Term formula) {
    Z3_solver_assert(z3, solver, formula);
    Z3_set_error_handler(z3, NULL); /* running out of steps can be an error */
    Z3_lbool found = Z3_solver_check(z3, solver);
    Z3_set_error_handler(z3, report_error);
    if (found == Z3_L_FALSE) return ANSWER_NEVER;
    if (found == Z3_L_UNDEF) return ANSWER_UNKNOWN;
    if (state.model) Z3_model_dec_ref(z3, state.model);
    state.model = Z3_solver_get_model(z3, solver);
    Z3_model_inc_ref(z3, state.model);
    return ANSWER_SOMETIMES;
}

/* Z3's general solver asks this same tactic, but first builds an incremental engine that one question never uses. */
Answer solve(Term formula, unsigned effort) {
    if (!state.tactic) {
        state.tactic = Z3_mk_tactic(z3, "default");
        Z3_tactic_inc_ref(z3, state.tactic);
    }
    Z3_solver solver = limited(Z3_mk_solver_from_tactic(z3, state.tactic), effort);
    Answer answer = solve_with(solver, formula);
    Z3_solver_dec_ref(z3, solver);
    return answer;
}

int list_values(Term formula, Term of, Term *values, int most, unsigned effort) {
    Z3_solver solver = limited(Z3_mk_solver_for_logic(z3, Z3_mk_string_symbol(z3, "QF_FD")), effort);
    int count = 0;
    Answer answer = solve_with(solver, formula);
    for (; answer == ANSWER_SOMETIMES && count < most; count++) {
        values[count] = witness(of);
        answer = solve_with(solver, t_ne(of, values[count]));
    }
    Z3_solver_dec_ref(z3, solver);
    return answer == ANSWER_NEVER ? count : -1;
}

void set_witness(const Term *unknowns, const Term *values, unsigned count) {
    if (state.model) Z3_model_dec_ref(z3, state.model);
    state.model = Z3_mk_model(z3);
    Z3_model_inc_ref(z3, state.model);
    for (unsigned i = 0; i < count; i++)
        Z3_add_const_interp(z3, state.model, Z3_get_app_decl(z3, Z3_to_app(z3, unknowns[i])), values[i]);
}

Term witness(Term a) {
    assert(state.model);
    Term value = a;
    Z3_model_eval(z3, state.model, a, true, &value);
    return value;
}

void put_witness(Buffer *out, Term a) {
    a = witness(a);
    put_string(out, "0x");
    bool has_started = false;
    for (unsigned word = (width_of(a) + 63) / 64; word--;) {
        int64_t bits = 0;
        is_known(t_zext(t_field(a, 64 * word, MIN(64, width_of(a) - 64 * word)), 64), &bits);
        if (has_started || bits || !word) put_format(out, has_started ? "%016llx" : "%llx", (unsigned long long)bits);
        has_started |= bits != 0;
    }
}
