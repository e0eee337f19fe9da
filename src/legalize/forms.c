/* How values of each type are held in registers. */
#include "ir/tuple.h"
#include "legalize/legalizer.h"

static Holding vector_holding(Builder *b, Type type) {
    Type element = element_of(type);
    unsigned bits = type_bits(type), lanes = type_lanes(type);
    unsigned padded = (unsigned)round_up_to_power_of_two(lanes);
    if (bits == 1)
        return (Holding){FORM_WRAPPED, with_bits(type, MAX(8, MIN(64, smallest_vector_bits(b) / padded))), 1};
    if (is_int(type) && bits < 64 && (bits < 8 || !is_power_of_two(bits)))
        return (Holding){FORM_WRAPPED, with_bits(type, (unsigned)round_up_to_power_of_two(MAX(bits, 8))), 1};
    if (lanes == 1 || bits > MIN(64, smallest_vector_bits(b)) ||
        !has_register(b, vector_of(element, smallest_vector_bits(b) / bits)))
        return (Holding){FORM_PARTS, element, lanes};
    unsigned part_lanes = MIN(legalizer_of(b)->vector_bits, MAX(smallest_vector_bits(b), padded * bits)) / bits;
    return (Holding){FORM_PARTS, vector_of(element, part_lanes), (lanes + part_lanes - 1) / part_lanes};
}

void refuse_type(const Builder *b, Type type) {
    fail(b->function->trap, "the type %s is not supported for this target and CPU", type_name(arena_of(b), type));
}

Holding holding_of(Builder *b, Type type) {
    if (has_register(b, type) && !is_mask(type)) return (Holding){FORM_REGISTER, type, 1};
    if (is_vector(type)) return vector_holding(b, type);
    if (is_float(type)) return (Holding){FORM_WRAPPED, as_int(type), 1};
    if (!is_int(type)) refuse_type(b, type);
    unsigned bits = type_bits(type), word = legalizer_of(b)->word_bits;
    if (bits < word) return (Holding){FORM_WRAPPED, int_type((unsigned)round_up_to_power_of_two(MAX(bits, 32))), 1};
    if (bits % word) return (Holding){FORM_WRAPPED, int_type((unsigned)align_up(bits, word)), 1};
    return (Holding){FORM_PARTS, int_type(word), bits / word};
}

/* Part of a constant, as another type: its lanes from `first_lane` on, or its bits from `first_bit` on. */
static Value reshape_constant(Builder *b, const Inst *constant, Type type, unsigned first_lane, unsigned first_bit) {
    if (constant->op == OP_UNDEF) return build_undef(b, type);
    if (constant->op == OP_CONST) return build_int(b, type, constant->imm >> MIN(first_bit, 63));
    size_t stride = lane_bytes(type);
    uint8_t *bytes = arena_zeroed(arena_of(b), stride * type_lanes(type));
    for (unsigned lane = 0; lane < type_lanes(type); lane++) {
        for (size_t at = 0; at < stride; at += 8) {
            uint64_t word = constant_word(constant, MIN(first_lane + lane, type_lanes(constant->type) - 1),
                                          first_bit / 64 + (unsigned)at / 8) >>
                            first_bit % 64;
            store_little(bytes + lane * stride + at, is_mask(constant->type) ? -(word & 1) : word, MIN(stride, 8));
        }
    }
    return build_data(b, type, bytes);
}

Value unwrap(Builder *b, Value value) {
    const Inst *def = def_of(b, value);
    if (def->op == OP_WRAPPER) return def->arg[0];
    Type wide = holding_of(b, def->type).inner;
    return is_mask(def->type) ? mask_of_width(b, value, type_bits(wide)) : reshape_constant(b, def, wide, 0, 0);
}

Value wrap(Builder *b, Type type, Value wide) {
    return build_op(b, is_mask(type) && has_register(b, type) ? OP_TRUNC : OP_WRAPPER, type, wide, 0, 0);
}

Value mask_of_width(Builder *b, Value mask, unsigned bits) {
    const Inst *def = def_of(b, mask);
    Type type = with_bits(def->type, bits);
    if (def->op == OP_WRAPPER) return build_resize(b, OP_SEXT, type, def->arg[0]);
    return op_is(def->op, FLOATING) ? reshape_constant(b, def, type, 0, 0) : build_convert(b, OP_SEXT, type, mask);
}

Operands parts_of(Builder *b, Value value) {
    const Inst *def = def_of(b, value);
    if (def->op == OP_TUPLE) return tuple_members(b->function, value);
    Holding holding = holding_of(b, def->type);
    unsigned word = legalizer_of(b)->word_bits;
    bool is_pair = holding.form == FORM_REGISTER && is_scalar_int(def->type) && type_bits(def->type) > word;
    Operands parts = {new_values(b, holding.count + is_pair), holding.count + is_pair};
    for (unsigned i = 0; i < parts.count; i++) {
        if (holding.form == FORM_REGISTER)
            parts.items[i] = is_pair ? build_op(b, i ? OP_HIGH : OP_LOW, int_type(word), value, 0, 0) : value;
        else
            parts.items[i] =
                reshape_constant(b, def, holding.inner, is_vector(def->type) ? i * type_lanes(holding.inner) : 0,
                                 is_vector(def->type) ? 0 : i * word);
    }
    return parts;
}

Value from_parts(Builder *b, Type type, const Value *parts, uint32_t count) {
    if (!has_register(b, type)) return build_list(b, (Inst){.op = OP_TUPLE, .type = type}, parts, count);
    return count == 1 ? parts[0] : build_op(b, OP_PAIR, type, parts[0], parts[1], 0);
}

Value join_registers(Builder *b, Type type, Value *pieces, uint32_t count) {
    for (Type whole = holding_of(b, type).inner; type_of(b, pieces[0]) != whole; count /= 2) {
        Type doubled = vector_of(element_of(type), 2 * type_lanes(type_of(b, pieces[0])));
        for (size_t i = 0; i < count / 2; i++)
            pieces[i] = build_op(b, OP_PAIR, doubled, pieces[2 * i], pieces[2 * i + 1], 0);
    }
    return from_parts(b, type, pieces, count);
}

void flatten(Builder *b, Value value, ValueVector *registers) {
    Type type = type_of(b, value);
    Holding holding = holding_of(b, type);
    if (has_register(b, type)) {
        PUSH(arena_of(b), *registers, value);
    } else if (holding.form == FORM_WRAPPED) {
        flatten(b, is_mask(type) ? mask_of_width(b, value, type_bits(holding.inner)) : unwrap(b, value), registers);
    } else {
        Operands parts = parts_of(b, value);
        for (uint32_t i = 0; i < parts.count; i++) flatten(b, parts.items[i], registers);
    }
}

Value unflatten(Builder *b, Type type, const Value **registers) {
    Holding holding = holding_of(b, type);
    if (has_register(b, type)) return *(*registers)++;
    if (holding.form == FORM_WRAPPED) return wrap(b, type, unflatten(b, holding.inner, registers));
    Value *parts = new_values(b, holding.count);
    for (unsigned i = 0; i < holding.count; i++) parts[i] = unflatten(b, holding.inner, registers);
    return from_parts(b, type, parts, holding.count);
}

Value map_registers(Builder *b, const Inst *inst) {
    ValueVector first = {0}, second = {0};
    bool selects = inst->op == OP_SELECT;
    flatten(b, inst->arg[selects], &first);
    if (selects) flatten(b, inst->arg[2], &second);
    for (uint32_t i = 0; i < first.count; i++) {
        Value x = first.items[i];
        first.items[i] =
            selects ? build_select(b, inst->arg[0], x, second.items[i])
                    : build(b, (Inst){.op = inst->op, .flags = inst->flags, .type = type_of(b, x), .arg = {x}});
    }
    const Value *registers = first.items;
    return unflatten(b, inst->type, &registers);
}

Value from_lanes(Builder *b, Type type, const Value *lanes) {
    Holding holding = holding_of(b, type);
    unsigned count = type_lanes(type), per_part = type_lanes(holding.inner);
    if (holding.form == FORM_WRAPPED) {
        Value *wide = new_values(b, count);
        for (unsigned i = 0; i < count; i++)
            wide[i] = build_convert(b, is_mask(type) ? OP_SEXT : OP_ANYEXT, element_of(holding.inner), lanes[i]);
        return wrap(b, type, from_lanes(b, holding.inner, wide));
    }
    if (!is_vector(holding.inner)) return from_parts(b, type, lanes, count);
    Value *parts = new_values(b, holding.count);
    for (unsigned i = 0; i < count; i++)
        parts[i / per_part] =
            build_insert(b, i % per_part ? parts[i / per_part] : build_undef(b, holding.inner), lanes[i], i % per_part);
    return from_parts(b, type, parts, holding.count);
}

Variable new_variable(Builder *b, Type type, unsigned flags) {
    Variable variable = {.type = type};
    flatten(b, build_undef(b, type), &variable.phis);
    FOR_EACH(phi, variable.phis)
        *phi = append_inst(b->function, (Inst){.op = OP_PHI, .flags = (uint8_t)flags, .type = type_of(b, *phi)});
    return variable;
}

void assign_variable(Builder *b, const Variable *variable, Value value) {
    ValueVector registers = {0};
    flatten(b, value, &registers);
    for (uint32_t i = 0; i < registers.count; i++)
        add_phi_move(b->function, b->block, variable->phis.items[i], registers.items[i]);
}

Value read_variable(Builder *b, const Variable *variable) {
    Value *copies = new_values(b, variable->phis.count);
    for (uint32_t i = 0; i < variable->phis.count; i++) copies[i] = build_unary(b, OP_COPY, variable->phis.items[i]);
    const Value *registers = copies;
    return unflatten(b, variable->type, &registers);
}

BlockId start_loop(Builder *b) {
    BlockId head = new_block(b->function);
    build_jump(b, head);
    start_block(b, head);
    return head;
}

void end_loop(Builder *b, BlockId head, Value condition) {
    BlockId exit = new_block(b->function);
    build_branch(b, condition, head, exit);
    start_block(b, exit);
}
