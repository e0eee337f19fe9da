/* Integer operations that take a loop, one bit in each round. */
#include "legalize/legalizer.h"

typedef struct BitLoop {
    Variable first, second, rounds;
    BlockId head;
    Value a, b, left; /* the variables within a round */
} BitLoop;

static BitLoop start_bit_loop(Builder *b, Value first, Value second) {
    Type type = type_of(b, first);
    BitLoop loop = {
        .first = new_variable(b, type, 0), .second = new_variable(b, type, 0), .rounds = new_variable(b, TYPE_I32, 0)};
    assign_variable(b, &loop.first, first);
    assign_variable(b, &loop.second, second);
    assign_variable(b, &loop.rounds, build_int(b, TYPE_I32, type_bits(type)));
    loop.head = start_loop(b);
    loop.a = read_variable(b, &loop.first);
    loop.b = read_variable(b, &loop.second);
    loop.left = build_with_int(b, OP_SUB, read_variable(b, &loop.rounds), 1);
    return loop;
}

static void end_bit_loop(Builder *b, const BitLoop *loop, Value first, Value second) {
    assign_variable(b, &loop->first, first);
    assign_variable(b, &loop->second, second);
    assign_variable(b, &loop->rounds, loop->left);
    end_loop(b, loop->head, build_compare_int(b, ICMP_NE, loop->left, 0));
}

/* The dividend's bits move into the remainder from the top, and the quotient's take their place from the bottom.
 * The remainder has no more bits than have moved, so it cannot overflow. */
static Value divide_unsigned(Builder *b, Value dividend, Value divisor, bool wants_quotient) {
    Type type = type_of(b, dividend);
    BitLoop loop = start_bit_loop(b, build_int(b, type, 0), dividend);
    Value remainder = build_binary(b, OP_OR, build_with_int(b, OP_SHL, loop.a, 1),
                                   build_with_int(b, OP_LSHR, loop.b, type_bits(type) - 1));
    Value fits = build_compare(b, ICMP_UGE, remainder, divisor);
    remainder = build_select(b, fits, build_binary(b, OP_SUB, remainder, divisor), remainder);
    Value quotient =
        build_binary(b, OP_OR, build_with_int(b, OP_SHL, loop.b, 1), build_convert(b, OP_ZEXT, type, fits));
    end_bit_loop(b, &loop, remainder, quotient);
    return wants_quotient ? quotient : remainder;
}

Value narrow_division(Builder *b, const Inst *inst) {
    unsigned word = legalizer_of(b)->word_bits;
    Value x = inst->arg[0], y = inst->arg[1];
    if (type_bits(inst->type) == 2 * word && word == type_bits(b->function->address_type)) {
        Text name = arena_format(arena_of(b), "__%.*s%s3", TEXT_ARG(word_at("udiv div umod mod", inst->op - OP_UDIV)),
                                 runtime_mode(inst->type));
        return build_runtime_call(b, name.data, inst->type, inst->arg, 2);
    }
    bool wants_quotient = inst->op <= OP_SDIV;
    if (inst->op == OP_UDIV || inst->op == OP_UREM) return divide_unsigned(b, x, y, wants_quotient);
    Value magnitude = divide_unsigned(b, build_unary(b, OP_ABS, x), build_unary(b, OP_ABS, y), wants_quotient);
    return build_select(b, build_compare_int(b, ICMP_SLT, wants_quotient ? build_binary(b, OP_XOR, x, y) : x, 0),
                        build_negate(b, magnitude), magnitude);
}

Value multiply_without_carries(Builder *b, const Inst *inst) {
    BitLoop loop = start_bit_loop(b, build_int(b, inst->type, 0), inst->arg[1]);
    Value term = build_binary(b, OP_AND, inst->arg[0], build_with_int(b, OP_ASHR, loop.b, type_bits(inst->type) - 1));
    Value product = build_binary(b, OP_XOR, build_binary(b, OP_ADD, loop.a, loop.a), term);
    end_bit_loop(b, &loop, product, build_binary(b, OP_ADD, loop.b, loop.b));
    return product;
}
