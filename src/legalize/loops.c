/* Integer operations that take a loop, one bit in each round: the division of integers that are too wide for the
 * runtime, and multiplication without carries. */
#include "legalize/legalizer.h"

#include <assert.h>

/* A loop with a round for each bit of a type. It builds up a result while the bits of an input shift out at the top. */
typedef struct BitLoop {
    Variable result_variable, input_variable, rounds_variable;
    BlockId head;
    Value result, input; /* as a round starts */
    Value rounds_left;   /* as it ends */
} BitLoop;

/* The result starts as 0. */
static BitLoop start_bit_loop(Builder *b, Value input) {
    Type type = type_of(b, input);
    BitLoop loop = {0};
    loop.result_variable = new_variable(b, type, 0);
    loop.input_variable = new_variable(b, type, 0);
    loop.rounds_variable = new_variable(b, TYPE_I32, 0);
    assign_variable(b, &loop.result_variable, build_int(b, type, 0));
    assign_variable(b, &loop.input_variable, input);
    assign_variable(b, &loop.rounds_variable, build_int(b, TYPE_I32, type_bits(type)));

    loop.head = start_loop(b);
    loop.result = read_variable(b, &loop.result_variable);
    loop.input = read_variable(b, &loop.input_variable);
    loop.rounds_left = build_with_int(b, OP_SUB, read_variable(b, &loop.rounds_variable), 1);
    return loop;
}

/* Takes the values for the next round. */
static void end_bit_loop(Builder *b, const BitLoop *loop, Value result, Value input) {
    assign_variable(b, &loop->result_variable, result);
    assign_variable(b, &loop->input_variable, input);
    assign_variable(b, &loop->rounds_variable, loop->rounds_left);
    end_loop(b, loop->head, build_compare_int(b, ICMP_NE, loop->rounds_left, 0));
}

/* Long division. The dividend's bits move into the remainder from the top, and the quotient's take their place from the
 * bottom. The remainder has no more bits than have moved, so it cannot overflow. */
static Value divide_unsigned(Builder *b, Value dividend, Value divisor, bool wants_quotient) {
    Type type = type_of(b, dividend);
    BitLoop loop = start_bit_loop(b, dividend);
    Value top_bit = build_with_int(b, OP_LSHR, loop.input, type_bits(type) - 1);
    Value remainder = build_binary(b, OP_OR, build_with_int(b, OP_SHL, loop.result, 1), top_bit);
    Value fits = build_compare(b, ICMP_UGE, remainder, divisor);
    remainder = build_select(b, fits, build_binary(b, OP_SUB, remainder, divisor), remainder);
    Value next_bit = build_convert(b, OP_ZEXT, type, fits);
    Value quotient = build_binary(b, OP_OR, build_with_int(b, OP_SHL, loop.input, 1), next_bit);
    end_bit_loop(b, &loop, remainder, quotient);
    return wants_quotient ? quotient : remainder;
}

/* A quotient is negative where the signs differ, and a remainder where the dividend is. */
static Value divide_signed(Builder *b, Value dividend, Value divisor, bool wants_quotient) {
    Value divisor_magnitude = build_unary(b, OP_ABS, divisor);
    Value magnitude = divide_unsigned(b, build_unary(b, OP_ABS, dividend), divisor_magnitude, wants_quotient);
    Value negated = build_negate(b, magnitude);
    Value sign = wants_quotient ? build_binary(b, OP_XOR, dividend, divisor) : dividend;
    return build_select(b, build_compare_int(b, ICMP_SLT, sign, 0), negated, magnitude);
}

Value narrow_division(Builder *b, const Inst *inst) {
    assert(is_division(inst->op));
    unsigned word = legalizer_of(b)->word_bits;
    /* The runtime divides integers of twice an address's width. */
    if (type_bits(inst->type) == 2 * word && word == type_bits(b->function->address_type)) {
        Text stem = word_at("udiv div umod mod", inst->op - OP_UDIV);
        Text name = arena_format(arena_of(b), "__%.*s%s3", TEXT_ARG(stem), runtime_mode(inst->type));
        return build_runtime_call(b, name.data, inst->type, inst->arg, 2);
    }
    bool wants_quotient = inst->op == OP_UDIV || inst->op == OP_SDIV;
    if (inst->op == OP_UDIV || inst->op == OP_UREM)
        return divide_unsigned(b, inst->arg[0], inst->arg[1], wants_quotient);
    return divide_signed(b, inst->arg[0], inst->arg[1], wants_quotient);
}

/* By Horner's rule, from the top bit of the second factor down, with xor for the sum. */
Value multiply_without_carries(Builder *b, const Inst *inst) {
    BitLoop loop = start_bit_loop(b, inst->arg[1]);
    Value ones_if_set = build_with_int(b, OP_ASHR, loop.input, type_bits(inst->type) - 1);
    Value term = build_binary(b, OP_AND, inst->arg[0], ones_if_set);
    Value product = build_binary(b, OP_XOR, build_binary(b, OP_ADD, loop.result, loop.result), term);
    end_bit_loop(b, &loop, product, build_binary(b, OP_ADD, loop.input, loop.input));
    return product;
}
