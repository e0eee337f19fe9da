/* judge-meanings: says whether x86-64's meanings, as the prover reads them, allow what a CPU did.
 *
 * With the argument `rows`, it prints each row's name, and after a tab why the prover knows nothing of it, if so.
 * Otherwise it reads trials and prints a line for each: "holds", "open" where the meaning fixes no bit of what the
 * instruction gives, or what is wrong. A trial is these words, where a value is written WIDTH:DECIMAL:
 *
 *   the row's name
 *   before: the flags, the depth of the x87 stack, its values from the bottom, and a value for each operand
 *   after:  the same
 *
 * A memory operand's value is its contents, or its address where its kind has no size. */
#include "tools/lathe-solve/proof.h"

#include <stdio.h>
#include <stdlib.h>

/* A context of Z3 keeps all its terms, so a new one is started now and then. */
enum { TRIALS_IN_CONTEXT = 256, EFFORT = 10000, LONGEST_WORD = 255 };

typedef struct Snapshot {
    Term flags, stack[STACK_DEPTH], operands[MAX_OPERANDS];
    unsigned depth;
} Snapshot;

/* What a comparison of a meaning with the CPU has found. */
typedef struct Finding {
    bool fixes_bits;
    Term condition; /* on the meaning's unknowns, for it to give what the CPU did; null for none */
} Finding;

static bool read_word(char word[LONGEST_WORD + 1]) { return scanf("%255s", word) == 1; }

static Term read_value(Proof *p) {
    char word[LONGEST_WORD + 1], *colon = NULL;
    if (!read_word(word)) fail(p->arena->trap, "a trial ends early");
    unsigned width = (unsigned)strtoul(word, &colon, 10);
    return Z3_mk_numeral(z3, colon + 1, Z3_mk_bv_sort(z3, width));
}

static Snapshot read_snapshot(Proof *p, const Row *row) {
    Snapshot snapshot = {.flags = read_value(p)};
    Z3_get_numeral_uint(z3, read_value(p), &snapshot.depth);
    if (snapshot.depth > STACK_DEPTH) fail(p->arena->trap, "a trial's x87 stack is too deep");
    for (unsigned i = 0; i < snapshot.depth; i++) snapshot.stack[i] = read_value(p);
    for (unsigned i = 0; i < row->operand_count; i++) snapshot.operands[i] = read_value(p);
    return snapshot;
}

/* Most meanings simplify to a row of numbers and unknowns. Taking that apart spares a call of the solver. */
static void compare_parts(Finding *finding, Term meant, Term real) {
    Z3_app application = Z3_to_app(z3, meant);
    Z3_decl_kind kind = Z3_get_decl_kind(z3, Z3_get_app_decl(z3, application));
    if (kind == Z3_OP_UNINTERPRETED) return;
    if (kind == Z3_OP_EXTRACT) {
        Z3_app whole = Z3_to_app(z3, Z3_get_app_arg(z3, application, 0));
        if (Z3_get_decl_kind(z3, Z3_get_app_decl(z3, whole)) == Z3_OP_UNINTERPRETED) return;
    }
    if (kind != Z3_OP_CONCAT) {
        finding->fixes_bits |= kind == Z3_OP_BNUM;
        finding->condition = t_both(finding->condition, t_eq(meant, real));
        return;
    }
    unsigned low = width_of(meant);
    for (unsigned i = 0; i < Z3_get_app_num_args(z3, application); i++) {
        Term part = Z3_get_app_arg(z3, application, i);
        low -= width_of(part);
        compare_parts(finding, part, t_field(real, low, width_of(part)));
    }
}

typedef struct Judgement {
    bool fixes_bits;
    Buffer faults;
} Judgement;

/* `is_given` is false for what the meaning only leaves as it was. */
static void judge(Judgement *judgement, Text what, Term meant, Term real, bool is_given) {
    Finding finding = {0};
    meant = t_simplify(t_field(meant, 0, width_of(real)));
    compare_parts(&finding, meant, real);
    judgement->fixes_bits |= is_given && finding.fixes_bits;
    if (!finding.condition) return;
    Term condition = t_simplify(finding.condition);
    if (condition == t_truth(true)) return;
    if (condition != t_truth(false) && solve(condition, EFFORT) == ANSWER_SOMETIMES) return;
    set_witness(NULL, NULL, 0);
    put_format(&judgement->faults, "%.*s is ", TEXT_ARG(what));
    put_witness(&judgement->faults, real);
    put_string(&judgement->faults, ", not ");
    put_witness(&judgement->faults, meant);
    put_string(&judgement->faults, "; ");
}

static Name operand_from(Proof *p, const RowOperand *operand, Term value) {
    const Kind *kind = &p->g->kinds.items[operand->kind];
    Type address = p->theory->address_type;
    if (kind->category == CATEGORY_IMMEDIATE) return (Name){.number = value};
    if (kind->category != CATEGORY_MEMORY) return (Name){.held = t_zext(value, REGISTER_BITS)};
    if (!kind->bits) return (Name){.value = val_of(address, value)};
    Cell *cell = arena_copy(p->arena, &(Cell){value}, sizeof(Cell));
    return (Name){.value = {address, t_number(0, type_bits(address)), .cell = cell}};
}

static void run_trial(Proof *p, const Row *row) {
    Snapshot before = read_snapshot(p, row), after = read_snapshot(p, row);
    Name operands[MAX_OPERANDS] = {0};
    restart_unknowns();
    *p->side = (Side){.arena = p->arena, .trace = t_unknown(63)};
    p->is_refused = NULL;
    p->flags = before.flags;
    p->depth = before.depth;
    for (unsigned i = 0; i < p->depth; i++) p->stack[i] = val_of(TYPE_F80, before.stack[i]);
    for (unsigned i = 0; i < row->operand_count; i++)
        operands[i] = operand_from(p, &row->operands[i], before.operands[i]);

    run_row(p, row, operands);

    Judgement judgement = {.fixes_bits = text_is(row->meaning, "nothing"), .faults = {.arena = p->arena}};
    judge(&judgement, TEXT("the flags' word"), p->flags, after.flags, row->traits & INSTR_WRITES_FLAGS);
    if (p->depth != after.depth) put_string(&judgement.faults, "the x87 stack has another depth; ");
    for (unsigned i = 0; i < MIN(p->depth, after.depth); i++) {
        bool is_given = i >= before.depth || p->stack[i].bits != before.stack[i];
        judge(&judgement, TEXT("a value on the x87 stack"), p->stack[i].bits, after.stack[i], is_given);
    }
    for (unsigned i = 0; i < row->operand_count; i++) {
        const Cell *cell = operands[i].value.cell;
        Text name = row->operands[i].name;
        if (cell)
            judge(&judgement, name, cell->bits, after.operands[i], cell->bits != before.operands[i]);
        else if (row->operands[i].role != ROLE_USE)
            judge(&judgement, name, operands[i].held, after.operands[i], true);
    }
    Text verdict = judgement.fixes_bits ? TEXT("holds") : TEXT("open");
    if (judgement.faults.count) verdict = buffer_text(&judgement.faults);
    printf("%.*s\n", TEXT_ARG(verdict));
}

/* Where the prover rejects the meaning, its error is the verdict. */
static void try_trial(Proof *p, const Row *row) {
    Trap *outer = p->arena->trap;
    static Trap trap;
    p->arena->trap = &trap;
    if (setjmp(trap.jump))
        printf("%.*s\n", (int)strcspn(trap.message, "\n"), trap.message);
    else
        run_trial(p, row);
    p->arena->trap = outer;
}

static const char *why_unknown(Proof *p, const Row *row) {
    if (text_is(row->meaning, "intrinsic")) return "only the manual defines them, so no proof uses them";
    const Tree *form = parse_trees(p->g, row->meaning)->items.items[0];
    if (form->kind != TREE_FORM) return "";
    Text word = head_text(form);
    if (text_is(word, "intrinsic")) return "only the manual defines them, so no proof uses them";
    if (is_word_of("write push flags_of tested address_of goto const", text_split(&word, '.'))) return "";
    Head head = parse_head(p->g, head_text(form));
    if (head.operation && !find_definition(p, head, 0, NULL))
        return "they name an operation that no premise defines, which proofs take as an unknown function";
    return "";
}

int main(int count, char **arguments) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    static Proof proof;
    static const Rule selection = {.kind = RULE_SELECT};
    if (setjmp(trap.jump)) {
        fprintf(stderr, "%s\n", trap.message);
        return 1;
    }
    Theory *theory = load_theory(&arena, (unsigned)find_theory("x86_64"), NULL, 0);
    proof = (Proof){.theory = theory, .g = &theory->g, .arena = &arena, .rule = &selection, .side = &proof.result};
    if (count == 2 && !strcmp(arguments[1], "rows")) {
        FOR_EACH(row, theory->g.rows) printf("%.*s\t%s\n", TEXT_ARG(row->name), why_unknown(&proof, row));
        return 0;
    }
    char name[LONGEST_WORD + 1];
    for (unsigned trial = 0; read_word(name); trial++) {
        if (trial % TRIALS_IN_CONTEXT == 0) open_terms(&arena);
        try_trial(&proof, find_row(proof.g, text_of(name)));
    }
    close_terms();
    return 0;
}
