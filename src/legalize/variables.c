/* Variables of any type, and the loops in which actions use them. A variable is a phi for each register that its type
 * takes. A loop that runs at least once is built like this:
 *
 *     Variable left = new_variable(b, TYPE_I32, 0);
 *     assign_variable(b, &left, count);
 *     BlockId head = start_loop(b);
 *     Value next = build_with_int(b, OP_SUB, read_variable(b, &left), 1);
 *     assign_variable(b, &left, next);
 *     end_loop(b, head, build_compare_int(b, ICMP_NE, next, 0)); */
#include "legalize/legalizer.h"

#include <assert.h>

Variable new_variable(Builder *b, Type type, unsigned flags) {
    Variable variable = {.type = type};
    /* An undefined value shows which registers the type takes. A phi then replaces each. */
    flatten(b, build_undef(b, type), &variable.phis);
    FOR_EACH(phi, variable.phis)
        *phi = append_inst(b->function, (Inst){.op = OP_PHI, .flags = (uint8_t)flags, .type = type_of(b, *phi)});
    return variable;
}

void assign_variable(Builder *b, const Variable *variable, Value value) {
    ValueVector registers = {0};
    flatten(b, value, &registers);
    assert(registers.count == variable->phis.count);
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
