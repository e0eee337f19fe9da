/* Reads the constraints of inline assembly, and narrows what each allows until all can be met together.
 *
 * Constraints may have alternatives, as in "r|m". The first that suits all operands is taken. An operand that allows
 * both registers and memory gets a register, unless the others and the clobbers may leave it none. */
#include "legalize/asm_constraints.h"

void reject_constraint(const Assembly *a, const Constraint *constraint) {
    fail(a->b->function->trap, "inline assembly cannot meet the constraint '%.*s'%s%s", TEXT_ARG(constraint->text),
         constraint->type ? " with a value of type " : "",
         constraint->type ? type_name(arena_of(a->b), constraint->type) : "");
}

Value without_offset(const Builder *b, Value value, unsigned bits, int64_t *offset) {
    enum { MOST_STEPS = 8 };
    for (int step = 0; step < MOST_STEPS; step++) {
        const Inst *sum = def_of(b, value);
        if (sum->op != OP_ADD || sum->type != b->function->address_type) break;
        const Inst *addend = def_of(b, sum->arg[1]);
        if (addend->op != OP_CONST || !fits_signed(addend->imm, bits)) break;
        *offset = wrapping_add(*offset, addend->imm);
        value = sum->arg[0];
    }
    return value;
}

/* Whether the operand is a constant that the letter `code` accepts. If so, sets its `number`. In GCC's letters, `i` and
 * `X` take numbers and symbols, and `s`, `S` and `Ws` (which LLVM writes after a '^') only symbols. */
static bool read_immediate(const Assembly *a, Constraint *constraint, char code) {
    if (constraint->is_output || constraint->is_indirect) return false;
    int64_t offset = 0;
    const Inst *def = def_of(a->b, without_offset(a->b, constraint->value, IMMEDIATE_BITS, &offset));
    if (def->op == OP_TRUNC && !offset) { /* as in an offsetof that is written with a null pointer */
        const Inst *whole = def_of(a->b, without_offset(a->b, def->arg[0], IMMEDIATE_BITS, &offset));
        if (whole->op == OP_CONST) def = whole;
    }
    constraint->number = wrapping_add(def->imm, offset);
    if (def->op == OP_SYMBOL) return strchr("isSX^", code);
    if (def->op == OP_CONST)
        constraint->number = sign_extend((uint64_t)constraint->number, type_bits(constraint->type));
    if (def->op != OP_CONST || !is_scalar_int(def->type) || code == 's' || code == 'S') return false;
    const Syntax *syntax = legalizer_of(a->b)->target->syntax;
    bool is_unsigned = def->type == TYPE_I1 || (syntax->unsigned_codes && strchr(syntax->unsigned_codes, code));
    if (!is_unsigned && syntax->constant_fits(code, constraint->number)) return true;
    /* The IR does not say whether a number has a sign. */
    constraint->number &= (int64_t)low_mask(MIN(type_bits(def->type), 64));
    return syntax->constant_fits(code, constraint->number);
}

/* Reads one alternative: the number of the output that it is tied to, or codes, which together say what is allowed. */
static void read_codes(Assembly *a, Constraint *constraint, Text codes) {
    constraint->choice = (AsmChoice){0};
    constraint->tied_to = -1;
    uint64_t tied = 0;
    if (text_to_number(codes, 10, &tied)) {
        if (constraint->is_output || tied >= (uint64_t)(constraint - a->constraints.items) ||
            !a->constraints.items[tied].is_output)
            reject_constraint(a, constraint);
        constraint->tied_to = (int)tied;
        return;
    }
    while (codes.size) {
        char code = codes.data[0];
        if (code == '{') codes = lowercase(arena_of(a->b), codes); /* a register's name may be in any case */
        AsmChoice choice = {0};
        if (!legalizer_of(a->b)->target->syntax->read_constraint(a->b->function, &codes, constraint->type, &choice))
            reject_constraint(a, constraint);
        if (constraint->segment) choice = (AsmChoice){.memory = choice.memory};
        AsmChoice known = constraint->choice;
        if (!known.registers && !known.stacked) constraint->choice = choice;
        constraint->choice.memory = known.memory || choice.memory;
        constraint->choice.immediate = known.immediate || (choice.immediate && read_immediate(a, constraint, code));
        constraint->choice.is_zero_register = known.immediate ? known.is_zero_register : choice.is_zero_register;
    }
    if (constraint->segment && !constraint->choice.memory) reject_constraint(a, constraint);
}

static void read_clobber(Assembly *a, Text name) {
    const Function *function = a->b->function;
    const Target *target = target_of(function);
    AsmChoice choice = {0};
    Text codes = lowercase(arena_of(a->b), name);
    /* No access to memory moves across any assembly. */
    if (text_is(codes, "{memory}")) return;
    if (!text_starts_with(codes, "{") || !target->syntax->read_constraint(function, &codes, TYPE_VOID, &choice) ||
        codes.size || choice.is_flag)
        fail(function->trap, "inline assembly clobbers '%.*s', which is no known register of this target",
             TEXT_ARG(name));
    a->taken_carriers |= choice.carriers;
    if (choice.stacked) a->clobbered_depths |= 1U << choice.depth;
    a->plan->clobbers |= choice.registers & ~REG_BIT(target->registers->stack_pointer);
}

/* How many of the call's operands, results and labels the constraints so far have taken. */
typedef struct Taken {
    uint32_t operands, results, labels;
} Taken;

/* The results that stand for outputs. That of asm goto has one more, for the label. */
static uint32_t output_count(const Signature *signature) {
    return signature->label_count ? signature->results.count - 1 : signature->results.count;
}

/* Reads the constraint of an input or an output, and pairs it with the call's next operand or result. */
static void read_operand_constraint(Assembly *a, Constraint *constraint, const Value *operands, Taken *taken) {
    const Signature *signature = a->signature;
    Text codes = constraint->text;
    constraint->is_output = text_strip(&codes, "=");
    constraint->is_indirect = text_strip(&codes, "*");
    constraint->is_early = text_strip(&codes, "&");
    text_strip(&codes, "%"); /* only allows two operands to be exchanged */

    if (constraint->is_output && !constraint->is_indirect) {
        if (taken->results == output_count(signature)) reject_constraint(a, constraint);
        constraint->result = taken->results++;
        constraint->type = signature->results.items[constraint->result].type;
    } else {
        if (taken->operands == signature->arguments.count) reject_constraint(a, constraint);
        uint32_t index = taken->operands++;
        constraint->value = operands[index];
        Type type = type_of(a->b, constraint->value);
        constraint->type = constraint->is_indirect ? signature->pointee_types[index] : type;
        if (constraint->is_indirect) constraint->segment = signature->arguments.items[index].segment;
        if (constraint->is_indirect && type != a->b->function->address_type) reject_constraint(a, constraint);
    }
    constraint->alternatives = codes;
}

static void read_constraints(Assembly *a, const Value *operands) {
    const Signature *signature = a->signature;
    Taken taken = {0};
    for (Text rest = signature->assembly->constraints; rest.size;) {
        Text text = text_split(&rest, ',');
        if (text_starts_with(text, "~")) {
            read_clobber(a, text_after(text, 1));
            continue;
        }
        Constraint constraint = {.text = text, .tied_to = -1};
        AsmArgument argument = {.operand = -1, .reg = NO_REGISTER};
        if (text_starts_with(text, "!")) {
            if (taken.labels == signature->label_count) reject_constraint(a, &constraint);
            taken.labels++;
            argument.kind = ASM_LABEL;
            argument.imm = taken.labels;
        } else {
            read_operand_constraint(a, &constraint, operands, &taken);
            argument.type = constraint.type;
            argument.segment = constraint.segment;
        }
        PUSH(arena_of(a->b), a->constraints, constraint);
        PUSH(arena_of(a->b), a->plan->arguments, argument);
    }
    if (taken.operands != signature->arguments.count || taken.results != output_count(signature))
        fail(a->b->function->trap, "the constraints of inline assembly do not match its operands and results");
}

bool may_live_in(const Builder *b, Type type, RegSet registers) {
    const RegisterFile *file = target_of(b->function)->registers;
    if (registers == REG_BIT(file->stack_pointer) && type == b->function->address_type) return true;
    return file->classes[class_of(b->function, type)].registers & registers;
}

Type register_type(Builder *b, Type type, RegSet registers) {
    if (type == TYPE_VOID) return TYPE_VOID;
    unsigned bits = total_bits(type);
    Type candidates[] = {type,
                         int_type(bits),
                         int_type((unsigned)round_up_to_power_of_two(MAX(bits, 8))),
                         bits <= 32 ? TYPE_F32 : TYPE_F64,
                         vector_of(TYPE_I64, 2),
                         vector_of(TYPE_I1, MIN(MAX(bits, 8), 64))};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (total_bits(candidates[i]) >= bits && may_live_in(b, candidates[i], registers)) return candidates[i];
    return TYPE_VOID;
}

bool takes_loose_pair(const Assembly *a, const Constraint *constraint) {
    const AsmChoice *choice = &constraint->choice;
    Type word = a->b->function->address_type;
    if (constraint->type != TYPE_I128 || word != TYPE_I64 || choice->memory || choice->carriers) return false;
    return count_bits(choice->registers) > 2 && may_live_in(a->b, word, choice->registers) &&
           !text_contains(constraint->alternatives, "|");
}

bool takes_pair(const Assembly *a, const Constraint *constraint) {
    if (takes_loose_pair(a, constraint)) return true;
    return constraint->choice.is_pair && total_bits(constraint->type) > type_bits(a->b->function->address_type);
}

static bool is_met(const Assembly *a, const Constraint *constraint) {
    const AsmChoice *choice = &constraint->choice;
    if (constraint->tied_to >= 0 || takes_pair(a, constraint)) return true;
    return choice->immediate || choice->memory || choice->address || choice->stacked || choice->is_flag ||
           register_type(a->b, constraint->type, choice->registers);
}

/* Returns whether it suits every operand. A constraint with fewer alternatives keeps to its last. */
static bool read_alternative(Assembly *a, unsigned number) {
    bool suits = true;
    FOR_EACH(constraint, a->constraints) {
        if (text_starts_with(constraint->text, "!")) continue;
        Text rest = constraint->alternatives;
        Text codes = text_split(&rest, '|');
        for (unsigned i = 0; i < number && rest.size; i++) codes = text_split(&rest, '|');
        read_codes(a, constraint, codes);
        suits &= is_met(a, constraint);
    }
    return suits;
}

/* Where none suits, the last is left for placing to reject. */
static void choose_alternative(Assembly *a) {
    enum { MOST_ALTERNATIVES = 35 }; /* as in GCC */
    unsigned last = 0;
    FOR_EACH(constraint, a->constraints) {
        unsigned bars = 0;
        for (size_t i = 0; i < constraint->alternatives.size; i++) bars += constraint->alternatives.data[i] == '|';
        if (bars >= MOST_ALTERNATIVES) reject_constraint(a, constraint);
        last = MAX(last, bars);
    }
    bool suits = false;
    for (unsigned number = 0; number <= last && !suits; number++) suits = read_alternative(a, number);
}

/* Gives each operand that may have any of some pairs the first one that no other names or clobbers. */
static void choose_pairs(Assembly *a) {
    RegSet taken = a->plan->clobbers;
    FOR_EACH(constraint, a->constraints)
        if (count_bits(constraint->choice.registers) <= 2 && !constraint->choice.is_any_pair)
            taken |= constraint->choice.registers;
    FOR_EACH(constraint, a->constraints) {
        AsmChoice *choice = &constraint->choice;
        if (!choice->is_any_pair) continue;
        RegSet free = choice->registers & ~taken & ~(taken >> 1);
        if (!free) reject_constraint(a, constraint);
        RegSet first = free & -free;
        taken |= first | first << 1;
        bool fills_both = total_bits(constraint->type) > type_bits(a->b->function->address_type);
        choice->registers = fills_both ? first | first << 1 : first;
    }
}

/* How many of `registers` an operand may take at most. An address takes a general one. */
static unsigned demand_for(const Assembly *a, const Constraint *constraint, RegSet registers) {
    const AsmChoice *choice = &constraint->choice;
    if (choice->immediate || constraint->is_crowded_out) return 0;
    if (choice->registers & registers) return takes_pair(a, constraint) ? 2 : 1;
    bool takes_general = choice->is_flag || choice->address || (choice->memory && constraint->is_indirect);
    return takes_general && may_live_in(a->b, a->b->function->address_type, registers);
}

/* The count errs on the safe side: no input shares an output's register, and there is a frame pointer. */
static void crowd_out_operands(Assembly *a) {
    const Function *function = a->b->function;
    const Target *target = target_of(function);
    if (a->constraints.count >= NOT_TIED) return; /* such assembly is refused, or needs few registers */
    FOR_EACH(constraint, a->constraints) {
        AsmChoice *choice = &constraint->choice;
        if (!choice->memory || !choice->registers || choice->immediate || !constraint->type) continue;
        RegSet free = choice->registers & ~a->plan->clobbers & ~target->registers->reserved_registers(function) &
                      ~REG_BIT(target->frame->frame_pointer);
        unsigned demand = a->signature->label_count ? 1 : 0;
        FOR_EACH(other, a->constraints) demand += demand_for(a, other, choice->registers);
        constraint->is_crowded_out = demand > count_bits(free);
        if (constraint->is_crowded_out) choice->registers = 0;
    }
}

/* As many of the target's spare registers as the operands may lack. */
static RegSet choose_spare_bases(const Assembly *a) {
    const Function *function = a->b->function;
    const Target *target = target_of(function);
    RegSet spare = target->syntax->spare_bases & ~a->plan->clobbers;
    RegSet general = target->registers->classes[class_of(function, function->address_type)].registers;
    RegSet free = general & ~a->plan->clobbers & ~target->registers->reserved_registers(function) &
                  ~REG_BIT(target->frame->frame_pointer);
    unsigned demand = a->signature->label_count ? 1 : 0;
    FOR_EACH(constraint, a->constraints) {
        demand += demand_for(a, constraint, general);
        if (is_power_of_two(constraint->choice.registers)) spare &= ~constraint->choice.registers;
    }
    while (spare && count_bits(free) + count_bits(spare) > demand) spare &= ~REG_BIT(floor_log2(spare));
    return spare;
}

bool is_high_byte(const Constraint *constraint) {
    return constraint->choice.is_high_byte && total_bits(constraint->type) <= 8;
}

/* A high byte takes its whole register, so the low byte cannot be another input, or another output. */
static void check_high_bytes(const Assembly *a) {
    FOR_EACH(high, a->constraints) {
        if (!is_high_byte(high)) continue;
        bool is_tied = false;
        FOR_EACH(other, a->constraints) is_tied |= other->tied_to == high - a->constraints.items;
        FOR_EACH(other, a->constraints) {
            const Constraint *model = other->tied_to < 0 ? other : &a->constraints.items[other->tied_to];
            if (model != high && model->choice.registers == high->choice.registers &&
                (other->is_output == high->is_output || is_tied))
                fail(a->b->function->trap, "inline assembly with both '%.*s' and '%.*s' is not supported",
                     TEXT_ARG(high->text), TEXT_ARG(model->text));
        }
    }
}

void choose_constraints(Assembly *a, const Value *operands) {
    read_constraints(a, operands);
    choose_alternative(a);
    choose_pairs(a);
    crowd_out_operands(a);
    a->spare_bases = choose_spare_bases(a);
    check_high_bytes(a);
}
