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
 * A "stacked" operand is on a stack of registers. Those are pushed before the instruction, and popped after it. */
#include "legalize/asm_constraints.h"

#include <assert.h>

enum { HIGH_BYTE_SHIFT = 8, LARGEST_SLOT_ALIGNMENT = 16 };
/* Several constants of this size can be added to an address, and still fit its displacement. */
enum { DISPLACEMENT_BITS = 24 };
enum { LARGEST_INDEX_SHIFT = 8 };
/* As the depth of a stacked operand: the constraint names none. */
enum { ANY_DEPTH = STACK_REGISTERS };

/* Operands that name their carrier have theirs already. */
static uint8_t take_carrier(Assembly *a, const Constraint *constraint) {
    unsigned carriers = constraint->choice.carriers;
    if (!carriers) return 0;
    if (!is_power_of_two(carriers)) {
        FOR_EACH(other, a->constraints)
            if (is_power_of_two(other->choice.carriers)) a->taken_carriers |= other->choice.carriers;
        carriers &= ~a->taken_carriers;
        if (!carriers) reject_constraint(a, constraint);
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
    if (takes_loose_pair(a, constraint)) return low + 1;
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
    Type type = takes_pair(a, model) ? b->function->address_type : register_type(b, model->type, registers);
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
    if (!takes_pair(a, model)) {
        argument->operand = add_operand(a, role, type, avoid_scratch(a, argument, registers), input);
        return true;
    }
    bool is_loose = takes_loose_pair(a, model);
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

/* An address as `start + (index << shift)`. An index narrower than the address is sign-extended. */
typedef struct Element {
    Value start, index;
    int64_t shift;
} Element;

static bool read_element(Builder *b, Value address, Element *element) {
    const Inst *sum = def_of(b, address);
    if (sum->op != OP_ADD || sum->type != b->function->address_type) return false;
    *element = (Element){sum->arg[0], sum->arg[1], 0};
    const Inst *scaled = def_of(b, sum->arg[1]);
    if (scaled->op == OP_SHL && is_constant(b, scaled->arg[1], &element->shift)) element->index = scaled->arg[0];
    if (def_of(b, element->index)->op == OP_SEXT) element->index = def_of(b, element->index)->arg[0];
    return element->shift >= 0 && element->shift <= LARGEST_INDEX_SHIFT;
}

/* Takes a small constant out of the index, and returns it. A narrow sum must be known not to wrap. */
static int64_t take_index_step(Builder *b, Element *element) {
    const Inst *sum = def_of(b, element->index);
    int64_t step = 0;
    bool is_exact = sum->type == b->function->address_type || sum->flags & INST_EXACT;
    if (sum->op != OP_ADD || !is_exact || !is_constant(b, sum->arg[1], &step)) return 0;
    if (!fits_signed(step, DISPLACEMENT_BITS - LARGEST_INDEX_SHIFT)) return 0;
    element->index = sum->arg[0];
    return step;
}

/* Gives p[i + 1] the base of p[i], which another operand may have already, and adds the difference to `offset`. */
static Value without_index_step(const Assembly *a, Value address, int64_t *offset) {
    Builder *b = a->b;
    Element own;
    if (!read_element(b, address, &own)) return address;
    int64_t step = take_index_step(b, &own);
    *offset += step * ((int64_t)1 << own.shift);
    FOR_EACH(input, a->inputs) {
        Element other;
        bool is_element = read_element(b, *input, &other);
        if (is_element && other.start == own.start && other.index == own.index && other.shift == own.shift)
            return *input;
    }
    if (!step) return address;
    Value index = build_resize(b, OP_SEXT, b->function->address_type, own.index);
    return build_binary(b, OP_ADD, own.start, build_with_int(b, OP_SHL, index, own.shift));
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
        if (takes_offsets) base = without_index_step(a, base, &argument->imm);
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
    if (!choice->memory) reject_constraint(a, constraint);
    argument->kind = ASM_MEMORY;
    if (!constraint->is_indirect || constraint->is_crowded_out)
        constraint->temporary = operand_slot(a->b, constraint->type);
}

static Value output_address(const Constraint *output) { return output->temporary ? output->temporary : output->value; }

static void load_indirect_input(const Assembly *a, Constraint *constraint) {
    if (!constraint->is_indirect) return;
    if (!constraint->type) reject_constraint(a, constraint);
    constraint->value = build_load(a->b, constraint->type, constraint->value, 0, aligned_to(1));
}

/* Gives an output in a segment the value of the input that is tied to it. */
static void store_in_segment(const Assembly *a, const Constraint *input, const Constraint *output) {
    Builder *b = a->b;
    unsigned bits = total_bits(input->type);
    if (input->is_indirect || bits < 8 || bits > type_bits(b->function->address_type) || !is_power_of_two(bits))
        reject_constraint(a, input);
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
    if (argument->kind == ASM_FLAG) reject_constraint(a, constraint);
    if (output->segment) {
        store_in_segment(a, constraint, output);
        return;
    }
    load_indirect_input(a, constraint);
    if (argument->kind == ASM_MEMORY) build_store(a->b, constraint->value, output_address(output), 0, aligned_to(1));
    constraint->is_popped = true;
    if (argument->kind != ASM_REGISTER) return;
    /* In a register that is allocated, the input also keeps the other inputs out. */
    RegSet reserved = target_of(a->b->function)->registers->reserved_registers(a->b->function);
    if (output->choice.registers & reserved && takes_register_as_it_is(a, output, constraint)) return;
    int result = argument->operand;
    add_registers(a, output, argument, constraint->value);
    ListOperand *operands = a->plan->operands.items;
    operands[result].tied = (uint8_t)argument->operand;
    if (takes_pair(a, output))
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
    bool takes_constants = choice->address && !legalizer_of(b)->target->syntax->addresses_in_registers;
    if (takes_constants && is_constant(b, constraint->value, &number) && fits_signed(number, 32)) {
        argument->kind = ASM_MEMORY;
        argument->imm = number;
        return;
    }
    /* As in LLVM, the address of a function is its name wherever it lies, so that the text can call it. */
    const Inst *def = def_of(b, constraint->value);
    if (takes_constants && def->op == OP_SYMBOL && names_function(b->function->module, def->ref)) {
        argument->kind = ASM_MEMORY;
        argument->ref = with_modifier(def->ref, 0);
        argument->imm = def->imm;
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
    if (!choice->memory) reject_constraint(a, constraint);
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
        if (stack->values[depth] || !is_float(type_of(b, constraint->value))) reject_constraint(a, constraint);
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
    if (takes_pair(a, constraint)) {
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
        if (argument->imm == ANY_DEPTH || !is_float(argument->type)) reject_constraint(a, &a->constraints.items[i]);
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
    choose_constraints(&a, operands);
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
