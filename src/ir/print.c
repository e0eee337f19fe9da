/* Prints a function, whether its blocks are ranges or an open graph. Constants stand in place of their uses. */
#include "ir/print.h"
#include "ir/graph.h"

void print_ref(Buffer *out, const Function *function, Ref ref) {
    switch (ref.kind) {
    case REF_SLOT: put_format(out, "slot%u", ref.index); break;
    case REF_NAME: put_format(out, "@%.*s", TEXT_ARG(function->names.items[ref.index])); break;
    default: put_format(out, "@%.*s", TEXT_ARG(module_global(function->module, ref.owner)->name)); break;
    }
    if (ref.kind == REF_LABEL) put_format(out, ".b%u", ref.index);
}

static void print_value(Buffer *out, const Function *function, Value value) {
    if (function->graph && value < function->graph->nodes.count) value = resolve(function->graph, value);
    const Inst *inst = inst_of(function, value);
    switch (inst->op) {
    case OP_CONST: put_decimal(out, inst->imm); break;
    case OP_UNDEF: put_string(out, "undef"); break;
    case OP_DATA:
        put_string(out, "bytes:");
        for (size_t i = 0; i < (size_t)lane_bytes(inst->type) * type_lanes(inst->type); i++)
            put_format(out, "%02x", inst->bytes[i]);
        break;
    case OP_FRAME:
    case OP_SYMBOL:
        print_ref(out, function, inst->ref);
        if (inst->imm) put_format(out, "%+lld", (long long)inst->imm);
        break;
    default: put_format(out, "%%%u", value); break;
    }
}

static void print_attribute(Buffer *out, const Inst *inst) {
    if (inst->op == OP_ICMP || inst->op == OP_ICMP_MASK)
        put_format(out, " %.*s", TEXT_ARG(word_at(ICMP_NAMES, inst->attribute - ICMP_EQ)));
    else if (inst->op == OP_FCMP || inst->op == OP_FCMP_MASK)
        put_format(out, " %.*s", TEXT_ARG(word_at(FCMP_NAMES, inst->attribute)));
    else if (op_is(inst->op, HAS_ATTRIBUTE))
        put_format(out, " #%u", inst->attribute);
    if (inst->flags & INST_VOLATILE) put_string(out, " volatile");
    for (unsigned flags = fast_math_of(inst); flags; flags &= flags - 1)
        put_format(out, " %.*s", TEXT_ARG(word_at(FAST_MATH_NAMES, lowest_bit(flags))));
}

static void print_inst(Buffer *out, const Function *function, Value value, const char *name) {
    Inst *inst = inst_of(function, value);
    put_string(out, "  ");
    if (inst->type && inst->op != OP_STORE && inst->op != OP_ATOMIC_STORE) put_format(out, "%%%u = ", value);
    put_string(out, name);
    print_attribute(out, inst);
    if (inst->type) put_format(out, " %s", type_name(out->arena, inst->type));
    Operands operands = operands_of(function, inst);
    for (uint32_t i = 0; i < operands.count; i++) {
        put_string(out, i ? ", " : " ");
        print_value(out, function, operands.items[i]);
    }
    for (unsigned i = 0; inst->op == OP_SHUFFLE && i < type_lanes(inst->type); i++)
        put_format(out, " %d", inst->lanes[i]);
}

/* 0 after the terminator. */
static Value next_in_block(const Function *function, const Block *block, Value value) {
    if (value == block->end - 1) return 0;
    return function->graph ? node_of(function->graph, value)->next : value + 1;
}

void print_function(Buffer *out, const Function *function,
                    const char *(*op_name)(const struct Target *target, unsigned op)) {
    put_format(out, "function @%.*s\n", TEXT_ARG(function->global->name));
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        put_format(out, "b%u:\n", *id);
        for (Value at = block->first; at; at = next_in_block(function, block, at)) {
            unsigned op = inst_of(function, at)->op;
            if (op_is(op, FLOATING)) continue;
            print_inst(out, function, at, op_name(function->module->target, op));
            if (at != block->end - 1) put_byte(out, '\n');
        }
        for (uint32_t i = 0; i < block->successor_count; i++)
            put_format(out, " b%u", successors_of(function, block)[i]);
        for (uint32_t move = block->moves; move; move = function->moves.items[move].next) {
            put_format(out, " [%%%u = ", function->moves.items[move].phi);
            print_value(out, function, function->moves.items[move].value);
            put_byte(out, ']');
        }
        put_byte(out, '\n');
    }
}
