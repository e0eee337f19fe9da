/* Meets the constraints of inline assembly: chooses a register, memory or an immediate for each operand, and converts
 * values to and from what was chosen. The assembly's text is not read here.
 *
 *     r = asm "add $2, $0", "=r,0,i,~{cc}" (x, 5)
 *
 * Each constraint but a clobber becomes an AsmArgument, which says what its $N stands for. Each register that those
 * need becomes a ListOperand, for the allocator. Here $0 is a def, $1 is a use that is tied to it, and $2 is the
 * number 5. Both lists go into an AsmPlan. Outputs are placed before inputs, since the plan's operands must match the
 * new instruction's results and then its operands.
 *
 * Constraints may have alternatives, as in "r|m". The first that suits all operands is taken. An operand that allows
 * both registers and memory gets a register, unless the others and the clobbers may leave it none.
 *
 * A "stacked" operand is on a stack of registers. Those are pushed before the instruction, and popped after it. */
#include "legalize/legalizer.h"
#include "mir/mir.h"

#include <assert.h>

enum { HIGH_BYTE_SHIFT = 8, LARGEST_SLOT_ALIGNMENT = 16 };
/* Several constants of this size can be added to an address, and still fit its displacement. */
enum { DISPLACEMENT_BITS = 24 };
/* As the depth of a stacked operand: the constraint names none. */
enum { ANY_DEPTH = STACK_REGISTERS };

typedef struct Constraint {
    Text text;
    Text alternatives; /* what follows its modifiers, with '|' between them */
    bool is_output;
    bool is_early;    /* of an output: it is written before all inputs are read */
    bool is_indirect; /* the call's operand is the address of the value */
    int tied_to;      /* of an input: its output, or -1 */
    AsmChoice choice;
    Type type;           /* of the value; for an indirect one, of what it points to, if known */
    Value value;         /* an input, or the address of an indirect operand */
    Value temporary;     /* of an output that the assembly leaves in the frame, from where it is then loaded */
    int64_t number;      /* of an immediate: its value, or what is added to its symbol */
    uint8_t segment;     /* of an indirect operand */
    bool is_crowded_out; /* of its registers, by the other operands */
    uint32_t result;     /* of a direct output: which of the call's */
    bool is_popped;      /* of a stacked input: the assembly removes it */
} Constraint;

typedef struct Assembly {
    Builder *b;
    const Signature *signature;
    AsmPlan *plan;
    VECTOR(Constraint) constraints; /* in step with the plan's arguments */
    Signature *lowered;             /* of the new instruction */
    ValueVector inputs;             /* the new instruction's operands */
    RegSet spare_bases;             /* that addresses are yet to take; see Syntax */
    unsigned taken_carriers;        /* a bit for each; see AsmChoice */
    unsigned clobbered_depths;      /* a bit for each place on the register stack */
} Assembly;

static _Noreturn void reject(const Assembly *a, const Constraint *constraint) {
    fail(a->b->function->trap, "inline assembly cannot meet the constraint '%.*s'%s%s", TEXT_ARG(constraint->text),
         constraint->type ? " with a value of type " : "",
         constraint->type ? type_name(arena_of(a->b), constraint->type) : "");
}

/* The value without the constants of up to `bits` that were added to it, which go to `offset`. */
static Value without_offset(const Builder *b, Value value, unsigned bits, int64_t *offset) {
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
            reject(a, constraint);
        constraint->tied_to = (int)tied;
        return;
    }
    while (codes.size) {
        char code = codes.data[0];
        if (code == '{') codes = lowercase(arena_of(a->b), codes); /* a register's name may be in any case */
        AsmChoice choice = {0};
        if (!legalizer_of(a->b)->target->syntax->read_constraint(a->b->function, &codes, constraint->type, &choice))
            reject(a, constraint);
        if (constraint->segment) choice = (AsmChoice){.memory = choice.memory};
        AsmChoice known = constraint->choice;
        if (!known.registers && !known.stacked) constraint->choice = choice;
        constraint->choice.memory = known.memory || choice.memory;
        constraint->choice.immediate = known.immediate || (choice.immediate && read_immediate(a, constraint, code));
        constraint->choice.is_zero_register = known.immediate ? known.is_zero_register : choice.is_zero_register;
    }
    if (constraint->segment && !constraint->choice.memory) reject(a, constraint);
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
        if (taken->results == output_count(signature)) reject(a, constraint);
        constraint->result = taken->results++;
        constraint->type = signature->results.items[constraint->result].type;
    } else {
        if (taken->operands == signature->arguments.count) reject(a, constraint);
        uint32_t index = taken->operands++;
        constraint->value = operands[index];
        Type type = type_of(a->b, constraint->value);
        constraint->type = constraint->is_indirect ? signature->pointee_types[index] : type;
        if (constraint->is_indirect) constraint->segment = signature->arguments.items[index].segment;
        if (constraint->is_indirect && type != a->b->function->address_type) reject(a, constraint);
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
            if (taken.labels == signature->label_count) reject(a, &constraint);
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

/* Whether a value of the type can be in any of those registers. */
static bool may_live_in(const Builder *b, Type type, RegSet registers) {
    const RegisterFile *file = target_of(b->function)->registers;
    if (registers == REG_BIT(file->stack_pointer) && type == b->function->address_type) return true;
    return file->classes[class_of(b->function, type)].registers & registers;
}

/* The type that holds a value in one of those registers, or void. */
static Type register_type(Builder *b, Type type, RegSet registers) {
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

/* As in llc, an i128 that is allowed nothing but general registers takes any two, and its operand names the low one. */
static bool is_loose_pair(const Assembly *a, const Constraint *constraint) {
    const AsmChoice *choice = &constraint->choice;
    Type word = a->b->function->address_type;
    if (constraint->type != TYPE_I128 || word != TYPE_I64 || choice->memory || choice->carriers) return false;
    return count_bits(choice->registers) > 2 && may_live_in(a->b, word, choice->registers) &&
           !text_contains(constraint->alternatives, "|");
}

static bool is_pair(const Assembly *a, const Constraint *constraint) {
    if (is_loose_pair(a, constraint)) return true;
    return constraint->choice.is_pair && total_bits(constraint->type) > type_bits(a->b->function->address_type);
}

static bool is_met(const Assembly *a, const Constraint *constraint) {
    const AsmChoice *choice = &constraint->choice;
    if (constraint->tied_to >= 0 || is_pair(a, constraint)) return true;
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
        if (bars >= MOST_ALTERNATIVES) reject(a, constraint);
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
        if (!free) reject(a, constraint);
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
    if (choice->registers & registers) return is_pair(a, constraint) ? 2 : 1;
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

/* Operands that name their carrier have theirs already. */
static uint8_t take_carrier(Assembly *a, const Constraint *constraint) {
    unsigned carriers = constraint->choice.carriers;
    if (!carriers) return 0;
    if (!is_power_of_two(carriers)) {
        FOR_EACH(other, a->constraints)
            if (is_power_of_two(other->choice.carriers)) a->taken_carriers |= other->choice.carriers;
        carriers &= ~a->taken_carriers;
        if (!carriers) reject(a, constraint);
    }
    a->taken_carriers |= 1U << lowest_bit(carriers);
    return (uint8_t)(lowest_bit(carriers) + 1);
}

/* The value's bits as another type, cut or extended to fit it. */
static Value reinterpret(Builder *b, Type type, Value value) {
    Type from = type_of(b, value);
    if (total_bits(type) == total_bits(from)) return build_bitcast(b, type, value);
    Value bits = build_bitcast(b, int_type(total_bits(from)), value);
    Op extension = from == TYPE_I1 ? OP_ZEXT : OP_ANYEXT;
    return build_bitcast(b, type, build_resize(b, extension, int_type(total_bits(type)), bits));
}

/* The index in the plan of the input, or else the result, that is fixed to `reg`. -1 where there is none. */
static int operand_fixed_to(const Assembly *a, PhysReg reg, bool is_input) {
    FOR_EACH(operand, a->plan->operands)
        if (operand->fixed == reg && (operand->role == ROLE_USE) == is_input)
            return (int)(operand - a->plan->operands.items);
    return -1;
}

/* Inputs that name one register are one operand, so the allocators make at most one move into each register. It holds
 * the widest of them, and of those the last. */
static void share_input(Assembly *a, int operand, Type type, Value input) {
    Value *held = &a->inputs.items[(uint32_t)operand - a->lowered->results.count];
    if (total_bits(type) >= total_bits(type_of(a->b, *held))) *held = reinterpret(a->b, type, input);
}

/* Outputs that name one register are one result too, since a register has one owner. */
static void share_result(Assembly *a, int operand, Type type, Role role) {
    Passing *result = &a->lowered->results.items[operand];
    if (total_bits(type) > total_bits(result->type)) result->type = type;
    if (role == ROLE_EARLY_DEF) a->plan->operands.items[operand].role = role;
}

/* Adds a register to the plan, and returns its index there. It holds `input`, or where that is 0, a result. An empty
 * set of `registers` allows any of the type's. */
static int add_operand(Assembly *a, Role role, Type type, RegSet registers, Value input) {
    bool is_one = is_power_of_two(registers);
    int shared = is_one ? operand_fixed_to(a, (PhysReg)lowest_bit(registers), input != 0) : -1;
    if (shared >= 0) {
        if (input)
            share_input(a, shared, type, input);
        else
            share_result(a, shared, type, role);
        return shared;
    }
    PUSH(arena_of(a->b), a->plan->operands,
         (ListOperand){.role = role,
                       .fixed = is_one ? (PhysReg)lowest_bit(registers) : NO_REGISTER,
                       .phys = NO_REGISTER,
                       .tied = NOT_TIED,
                       .allowed = is_one ? 0 : registers});
    if (a->plan->operands.count >= NOT_TIED)
        fail(a->b->function->trap, "inline assembly needs more registers than there are");
    assert(input || !a->inputs.count); /* results come first */
    if (input)
        PUSH(arena_of(a->b), a->inputs, reinterpret(a->b, type, input));
    else
        add_passing(arena_of(a->b), &a->lowered->results, type, 0);
    return (int)a->plan->operands.count - 1;
}

/* The index in the plan of the input, or else the result, in the second register of the constraint's pair. `low` is
 * the index of the first. */
static int high_half(const Assembly *a, const Constraint *constraint, int low, bool is_input) {
    if (is_loose_pair(a, constraint)) return low + 1;
    int operand = operand_fixed_to(a, (PhysReg)floor_log2(constraint->choice.registers), is_input);
    assert(operand >= 0);
    return operand;
}

/* As in llc's code, a bit or a narrow constant is zero-extended in a general register. The other narrow values have
 * arbitrary bits above them. */
static bool is_zero_extended(Builder *b, Value input, RegSet registers) {
    const Inst *def = def_of(b, input);
    if (!is_scalar_int(def->type) || !is_short(def->type)) return false;
    return (def->type == TYPE_I1 || def->op == OP_CONST) && may_live_in(b, TYPE_I32, registers);
}

/* As in LLVM, the name of a high byte stands for the whole register where the value is wider. */
static bool is_high_byte(const Constraint *constraint) {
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

/* The spill or the reload of another operand could spoil a scratch register. So an operand that names one is given any
 * general register, and is in the named one only for the length of the assembly. Returns what may be allocated. */
static RegSet avoid_scratch(const Assembly *a, AsmArgument *argument, RegSet registers) {
    const Function *function = a->b->function;
    const RegisterFile *file = target_of(function)->registers;
    if (!is_power_of_two(registers) || !(registers & file->scratch_registers)) return registers;
    argument->scratch = (PhysReg)(lowest_bit(registers) + 1);
    return file->classes[class_of(function, function->address_type)].registers;
}

/* Adds the registers that `model` asks for: to hold `input`, or where that is 0, an output. Returns false where the
 * value fits none. */
static bool add_registers(Assembly *a, const Constraint *model, AsmArgument *argument, Value input) {
    Builder *b = a->b;
    Role role = ROLE_USE;
    if (!input) role = model->is_early ? ROLE_EARLY_DEF : ROLE_DEF;
    RegSet registers = model->choice.registers;
    Type type = is_pair(a, model) ? b->function->address_type : register_type(b, model->type, registers);
    if (!type || !registers) return false;
    /* Assembly may leave anything above an i32. */
    if (!input && type == TYPE_I32 && target_of(b->function)->registers->extends_words) type = TYPE_I64;
    if (input && is_zero_extended(b, input, registers)) {
        input = build_convert(b, OP_ZEXT, TYPE_I32, input);
        if (total_bits(type) < 32) type = TYPE_I32;
    }
    if (is_high_byte(model)) {
        argument->imm = HIGH_BYTE_SHIFT;
        type = TYPE_I32;
        if (input) input = build_with_int(b, OP_SHL, reinterpret(b, type, input), HIGH_BYTE_SHIFT);
    }
    argument->kind = ASM_REGISTER;
    if (!argument->carrier) argument->carrier = take_carrier(a, model);
    if (!is_pair(a, model)) {
        argument->operand = add_operand(a, role, type, avoid_scratch(a, argument, registers), input);
        return true;
    }
    bool is_loose = is_loose_pair(a, model);
    RegSet first = is_loose ? registers : REG_BIT(lowest_bit(registers));
    argument->operand = add_operand(a, role, type, first, input);
    Value high = input ? build_with_int(b, OP_LSHR, reinterpret(b, twice_as_wide(type), input), type_bits(type)) : 0;
    add_operand(a, role, type, is_loose ? registers : registers & ~first, high);
    return true;
}

/* The index in the plan of the register that holds `base` for another operand in memory, or else of a new one. */
static int base_operand(Assembly *a, Value base) {
    for (uint32_t i = 0; i < a->inputs.count; i++) {
        const ListOperand *operand = &a->plan->operands.items[a->lowered->results.count + i];
        bool is_base = !operand->allowed && operand->fixed == NO_REGISTER;
        if (is_base && a->inputs.items[i] == base) return (int)(a->lowered->results.count + i);
    }
    RegSet spare = a->spare_bases & -a->spare_bases;
    a->spare_bases &= ~spare;
    return add_operand(a, ROLE_USE, type_of(a->b, base), spare, base);
}

/* Makes the argument the memory at `address`: by the name of its slot or symbol where it can, or through a register. */
static void add_memory(Assembly *a, AsmArgument *argument, Value address) {
    bool takes_offsets = !legalizer_of(a->b)->target->syntax->addresses_in_registers;
    argument->kind = ASM_MEMORY;
    argument->imm = 0;
    Value base = takes_offsets ? without_offset(a->b, address, DISPLACEMENT_BITS, &argument->imm) : address;
    const Inst *def = def_of(a->b, base);
    bool is_named = def->op == OP_FRAME || (def->op == OP_SYMBOL && def->attribute == ACCESS_DIRECT);
    if (is_named && takes_offsets) {
        argument->ref = def->ref;
        argument->imm += def->imm;
    } else {
        argument->operand = base_operand(a, base);
    }
}

static Value operand_slot(Builder *b, Type type) {
    unsigned size = store_size(type);
    uint64_t alignment = MIN(LARGEST_SLOT_ALIGNMENT, round_up_to_power_of_two(size));
    SlotId slot = add_slot(b->function, size, alignment, SLOT_PLAIN);
    return alignment > frame_alignment(b->function) ? build_realigned_slot(b, slot) : build_frame_address(b, slot, 0);
}

static AsmArgument stacked_argument(const Constraint *constraint) {
    return (AsmArgument){.kind = ASM_STACKED, .type = constraint->type, .operand = -1, .imm = constraint->choice.depth};
}

/* For an output in memory, the address is an input, and is added later. */
static void place_output(Assembly *a, Constraint *constraint, AsmArgument *argument) {
    const AsmChoice *choice = &constraint->choice;
    if (choice->stacked) {
        *argument = stacked_argument(constraint);
        return;
    }
    if (choice->is_flag) {
        int operand = add_operand(a, ROLE_DEF, TYPE_I8, 0, 0);
        *argument = (AsmArgument){.kind = ASM_FLAG, .type = TYPE_I8, .operand = operand, .imm = choice->condition};
        return;
    }
    bool is_in_registers = add_registers(a, constraint, argument, 0);
    if (is_in_registers) return;
    if (!choice->memory) reject(a, constraint);
    argument->kind = ASM_MEMORY;
    if (!constraint->is_indirect || constraint->is_crowded_out)
        constraint->temporary = operand_slot(a->b, constraint->type);
}

static Value output_address(const Constraint *output) { return output->temporary ? output->temporary : output->value; }

static void load_indirect_input(const Assembly *a, Constraint *constraint) {
    if (!constraint->is_indirect) return;
    if (!constraint->type) reject(a, constraint);
    constraint->value = build_load(a->b, constraint->type, constraint->value, 0, aligned_to(1));
}

/* Gives an output in a segment the value of the input that is tied to it. */
static void store_in_segment(const Assembly *a, const Constraint *input, const Constraint *output) {
    Builder *b = a->b;
    unsigned bits = total_bits(input->type);
    if (input->is_indirect || bits < 8 || bits > type_bits(b->function->address_type) || !is_power_of_two(bits))
        reject(a, input);
    InlineAsm store =
        target_of(b->function)->platform->segment_assembly(arena_of(b), SEGMENT_STORE, output->segment, 0);
    Value operands[] = {output->value, build_bitcast(b, int_type(bits), input->value)};
    Signature *signature = assembly_signature(b, &store, TYPE_VOID, operands, COUNT_OF(operands));
    signature->arguments.items[0].segment = output->segment;
    legalize_assembly(b, signature, operands, NULL);
}

/* A register variable that was never set stands for what its register holds, which may be the stack or the thread
 * pointer. So nothing is moved there. */
static bool takes_register_as_it_is(const Assembly *a, const Constraint *model, const Constraint *input) {
    return !input->is_indirect && def_of(a->b, input->value)->op == OP_UNDEF &&
           is_power_of_two(model->choice.registers) && !model->choice.carriers && !model->choice.is_high_byte;
}

static void place_tied_input(Assembly *a, Constraint *constraint, AsmArgument *argument) {
    const Constraint *output = &a->constraints.items[constraint->tied_to];
    *argument = a->plan->arguments.items[constraint->tied_to];
    /* As in LLVM, memory that is tied to memory is taken to be the same. */
    if (argument->kind == ASM_MEMORY && constraint->is_indirect && !output->temporary) return;
    if (argument->kind == ASM_FLAG) reject(a, constraint);
    if (output->segment) {
        store_in_segment(a, constraint, output);
        return;
    }
    load_indirect_input(a, constraint);
    if (argument->kind == ASM_MEMORY) build_store(a->b, constraint->value, output_address(output), 0, aligned_to(1));
    constraint->is_popped = true;
    if (argument->kind != ASM_REGISTER || takes_register_as_it_is(a, output, constraint)) return;
    int result = argument->operand;
    add_registers(a, output, argument, constraint->value);
    ListOperand *operands = a->plan->operands.items;
    operands[result].tied = (uint8_t)argument->operand;
    if (is_pair(a, output))
        operands[high_half(a, output, result, false)].tied = (uint8_t)high_half(a, output, argument->operand, true);
}

/* Of what the constraint allows, an immediate is best, then memory where the value is there already, then a register.
 */
static void place_input(Assembly *a, Constraint *constraint, AsmArgument *argument) {
    Builder *b = a->b;
    const AsmChoice *choice = &constraint->choice;
    if (choice->immediate) {
        int64_t offset = 0;
        const Inst *def = def_of(b, without_offset(b, constraint->value, IMMEDIATE_BITS, &offset));
        argument->kind = ASM_IMMEDIATE;
        argument->imm = constraint->number;
        argument->is_zero_register = choice->is_zero_register;
        if (def->op == OP_SYMBOL) argument->ref = def->ref;
        return;
    }
    int64_t number = 0;
    bool takes_numbers = choice->address && !legalizer_of(b)->target->syntax->addresses_in_registers;
    if (takes_numbers && is_constant(b, constraint->value, &number) && fits_signed(number, 32)) {
        argument->kind = ASM_MEMORY;
        argument->imm = number;
        return;
    }
    if (choice->address || (constraint->is_indirect && choice->memory)) {
        add_memory(a, argument, constraint->value);
        return;
    }
    if (takes_register_as_it_is(a, constraint, constraint)) {
        argument->kind = ASM_REGISTER;
        argument->reg = (PhysReg)lowest_bit(choice->registers);
        return;
    }
    load_indirect_input(a, constraint);
    if (choice->stacked) {
        *argument = stacked_argument(constraint);
        return;
    }
    bool is_in_registers = add_registers(a, constraint, argument, constraint->value);
    if (is_in_registers) return;
    if (!choice->memory) reject(a, constraint);
    Value address = operand_slot(b, constraint->type);
    build_store(b, constraint->value, address, 0, aligned_to(1));
    add_memory(a, argument, address);
}

/* The register stack as the assembly will find it. */
typedef struct StackedInputs {
    Value values[STACK_REGISTERS]; /* by depth */
    unsigned left;                 /* how many of them the assembly leaves there */
} StackedInputs;

/* Enters the stacked inputs that name their depth, or with `takes_any`, gives the others the first free ones. */
static void arrange_stacked_inputs(Assembly *a, StackedInputs *stack, bool takes_any) {
    Builder *b = a->b;
    for (uint32_t i = 0; i < a->constraints.count; i++) {
        const Constraint *constraint = &a->constraints.items[i];
        AsmArgument *argument = &a->plan->arguments.items[i];
        if (constraint->is_output || argument->kind != ASM_STACKED) continue;
        if ((argument->imm == ANY_DEPTH) != takes_any) continue;
        if (takes_any) {
            argument->imm = 0;
            while (argument->imm + 1 < STACK_REGISTERS && stack->values[argument->imm]) argument->imm++;
        }
        int64_t depth = argument->imm;
        assert(depth < STACK_REGISTERS);
        if (stack->values[depth] || !is_float(type_of(b, constraint->value))) reject(a, constraint);
        stack->values[depth] =
            build_convert(b, OP_FPEXT, legalizer_of(b)->target->platform->long_double, constraint->value);
        bool is_clobbered = a->clobbered_depths >> depth & 1;
        if (!constraint->is_popped && !is_clobbered) stack->left++;
    }
}

/* Returns how many of the stacked inputs the assembly leaves there. */
static unsigned push_stacked_inputs(Assembly *a) {
    StackedInputs stack = {0};
    arrange_stacked_inputs(a, &stack, false);
    arrange_stacked_inputs(a, &stack, true);
    for (unsigned depth = STACK_REGISTERS; depth--;)
        if (stack.values[depth]) build_op(a->b, OP_STACKED_PUSH, TYPE_VOID, stack.values[depth], 0, 0);
    return stack.left;
}

/* `first` is the instruction's first result, and `stack` has what was popped after it. */
static Value output_value(Assembly *a, const Constraint *constraint, const AsmArgument *argument, Value first,
                          const Value *stack) {
    Builder *b = a->b;
    Value value = first + (Value)argument->operand;
    if (argument->kind == ASM_STACKED) return build_convert(b, OP_FPTRUNC, constraint->type, stack[argument->imm]);
    if (argument->kind == ASM_FLAG) return build_resize(b, OP_ZEXT, constraint->type, value);
    if (argument->kind == ASM_MEMORY) return build_load(b, constraint->type, constraint->temporary, 0, aligned_to(1));
    if (is_high_byte(constraint)) value = build_with_int(b, OP_LSHR, value, HIGH_BYTE_SHIFT);
    if (is_pair(a, constraint)) {
        Type wide = twice_as_wide(type_of(b, value));
        Value high = build_convert(b, OP_ZEXT, wide, first + (Value)high_half(a, constraint, argument->operand, false));
        high = build_with_int(b, OP_SHL, high, type_bits(wide) / 2);
        value = build_binary(b, OP_OR, build_convert(b, OP_ZEXT, wide, value), high);
    }
    return reinterpret(b, constraint->type, value);
}

/* Empties the register stack, and then gives each output to its result, or stores it through its address. */
static void take_outputs(Assembly *a, Value first, unsigned inputs_left, Value *results) {
    Value stack[2 * STACK_REGISTERS] = {0};
    unsigned outputs = 0;
    for (uint32_t i = 0; i < a->constraints.count; i++) {
        const AsmArgument *argument = &a->plan->arguments.items[i];
        if (!a->constraints.items[i].is_output || argument->kind != ASM_STACKED) continue;
        if (argument->imm == ANY_DEPTH || !is_float(argument->type)) reject(a, &a->constraints.items[i]);
        outputs = MAX(outputs, (unsigned)argument->imm + 1);
    }
    for (unsigned depth = 0; depth < outputs + inputs_left; depth++)
        stack[depth] = build_op(a->b, OP_STACKED_POP, legalizer_of(a->b)->target->platform->long_double, 0, 0, 0);
    for (uint32_t i = 0; i < a->constraints.count; i++) {
        const Constraint *constraint = &a->constraints.items[i];
        const AsmArgument *argument = &a->plan->arguments.items[i];
        if (!constraint->is_output || (argument->kind == ASM_MEMORY && !constraint->temporary)) continue;
        Value value = output_value(a, constraint, argument, first, stack);
        if (constraint->is_indirect)
            build_store(a->b, value, constraint->value, 0, aligned_to(1));
        else
            results[constraint->result] = value;
    }
}

void legalize_assembly(Builder *b, const Signature *signature, const Value *operands, Value *results) {
    Assembly a = {.b = b,
                  .signature = signature,
                  .plan = NEW(arena_of(b), AsmPlan),
                  .lowered = arena_copy(arena_of(b), signature, sizeof *signature)};
    a.lowered->results = (PassingVector){0};
    a.lowered->asm_plan = a.plan;
    read_constraints(&a, operands);
    choose_alternative(&a);
    choose_pairs(&a);
    crowd_out_operands(&a);
    a.spare_bases = choose_spare_bases(&a);
    check_high_bytes(&a);
    AsmArgument *arguments = a.plan->arguments.items;
    for (uint32_t i = 0; i < a.constraints.count; i++)
        if (a.constraints.items[i].is_output) place_output(&a, &a.constraints.items[i], &arguments[i]);
    if (signature->label_count) a.plan->label_operand = add_operand(&a, ROLE_DEF, TYPE_I32, 0, 0);
    for (uint32_t i = 0; i < a.constraints.count; i++) {
        Constraint *constraint = &a.constraints.items[i];
        AsmArgument *argument = &arguments[i];
        if (constraint->is_output) {
            if (argument->kind == ASM_MEMORY) add_memory(&a, argument, output_address(constraint));
        } else if (constraint->tied_to >= 0) {
            place_tied_input(&a, constraint, argument);
        } else if (argument->kind != ASM_LABEL) {
            place_input(&a, constraint, argument);
        }
    }
    assert(a.plan->operands.count == a.lowered->results.count + a.inputs.count);
    unsigned inputs_left = push_stacked_inputs(&a);
    Value first = append_with_results(b->function, (Inst){.op = OP_ASM, .signature = a.lowered}, a.inputs.items,
                                      a.inputs.count, &a.lowered->results);
    take_outputs(&a, first, inputs_left, results);
    if (signature->label_count) results[signature->results.count - 1] = first + (Value)a.plan->label_operand;
}

Value build_assembly(Builder *b, const InlineAsm *assembly, Type result, const Value *operands, uint32_t count) {
    Value value = 0;
    legalize_assembly(b, assembly_signature(b, assembly, result, operands, count), operands, &value);
    return value;
}
