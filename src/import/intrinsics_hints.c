/* Expands the intrinsics that compute nothing: hints for an optimizer, and questions about what it knows. */
#include "import/intrinsics.h"

/* The result, if there is one, is the number in the row. */
Value expand_nothing(Expansion *e) { return e->type == TYPE_VOID ? 0 : build_int(e->b, e->type, e->op); }

/* Only the optimizing tier lets locals share memory. Before LLVM 22, a size stood before the address. */
Value expand_lifetime(Expansion *e) {
    const Function *function = e->b->function;
    if (!function->optimizes || !e->count) return 0;
    Value address = e->x[e->count - 1];
    if (type_of(e->b, address) != function->address_type) return 0;
    return build(e->b, (Inst){.op = OP_LIFETIME, .attribute = (uint8_t)e->op, .arg = {address}});
}

Value expand_identity(Expansion *e) { return e->x[0]; }

Value expand_assume(Expansion *e) {
    bool is_kept = e->b->function->awaits_optimizer && e->count == 1 && type_of(e->b, e->x[0]) == TYPE_I1;
    return is_kept ? build_op(e->b, OP_ASSUME, TYPE_VOID, e->x[0], 0, 0) : 0;
}

/* The variant with a probability has a third operand, and may say that the value is unlikely, so it is dropped. */
Value expand_expect(Expansion *e) {
    bool is_kept = e->b->function->awaits_optimizer && e->count == 2 && type_of(e->b, e->x[1]) == e->type;
    return is_kept ? build_binary(e->b, OP_EXPECT, e->x[0], e->x[1]) : e->x[0];
}

Value expand_is_constant(Expansion *e) {
    require_shape(e, e->count == 1 && e->call->count == 1);
    Operand operand = e->call->arguments[0].operand;
    bool is_left_open = e->b->function->awaits_optimizer;
    if (is_left_open && operand.type != TYPE_AGGREGATE)
        return build_op(e->b, OP_IS_CONSTANT, e->type, operand.value, 0, 0);
    e->front->has_constant_queries = !is_left_open;
    Operands leaves = front_leaves(e->front, &operand);
    bool is_known = true;
    for (uint32_t i = 0; i < leaves.count && is_known; i++) {
        Op op = def_of(e->b, leaves.items[i])->op;
        is_known = op == OP_CONST || op == OP_DATA || op == OP_UNDEF;
    }
    return build_int(e->b, e->type, is_known);
}

/* Finds the size of the slot or the variable that the address lies in. The linker must not be able to replace it. */
static bool find_object_size(const Expansion *e, const Inst *address, uint64_t *size) {
    if (address->op == OP_FRAME) {
        *size = e->b->function->slots.items[address->ref.index].size;
        return true;
    }
    if (address->op != OP_SYMBOL || address->ref.kind != REF_GLOBAL) return false;
    const Global *global = module_global(e->front->module, address->ref.owner);
    if (global->kind != GLOBAL_VARIABLE || !global->is_defined) return false;
    if (!has_local_linkage(global) && global->linkage != LINKAGE_EXTERNAL) return false;
    *size = global->type->size;
    return true;
}

/* The bytes from an address to the end of its object. For an unknown object, the call asks for one of the extremes. */
Value expand_object_size(Expansion *e) {
    if (e->b->function->awaits_optimizer) {
        enum { DYNAMIC_OPERAND = 3 };
        bool is_dynamic = e->count > DYNAMIC_OPERAND && immediate(e, DYNAMIC_OPERAND);
        uint8_t wanted = (immediate(e, 1) ? OBJECT_SIZE_LEAST : 0) | (is_dynamic ? OBJECT_SIZE_DYNAMIC : 0);
        return build(e->b, (Inst){.op = OP_OBJECT_SIZE, .attribute = wanted, .type = e->type, .arg = {e->x[0]}});
    }
    e->front->has_constant_queries = true;
    const Inst *address = def_of(e->b, e->x[0]);
    uint64_t size = 0;
    if (!find_object_size(e, address, &size)) {
        bool wants_minimum = immediate(e, 1);
        return build_int(e->b, e->type, wants_minimum ? 0 : -1);
    }
    bool is_inside = (uint64_t)address->imm < size;
    return build_int(e->b, e->type, is_inside ? (int64_t)size - address->imm : 0);
}
