#include "mir/effects.h"

static RegSet registers_listed(const MachineFunction *code, const MInst *inst, bool are_read) {
    const OperandList *list = operand_list(code, inst);
    RegSet set = are_read ? 0 : list->clobbers;
    for (const ListOperand *operand = list->items; operand < list->items + list->count; operand++)
        if ((operand->role == ROLE_USE) == are_read && operand->phys != NO_REGISTER)
            set |= units_of(code, code->classes.items[operand->reg], operand->phys);
    return set;
}

RegSet registers_read(const MachineFunction *code, const MInst *inst) {
    unsigned uses = code->infos[inst->op].uses;
    if (UNLIKELY(inst->flags & M_IS_MASKED) && inst->op >= M_TARGET) uses |= 1 | 1 << MASK_SLOT;
    return inst->flags & M_HAS_LIST
               ? registers_listed(code, inst, true) | registers_in(code, inst, uses >> BASE_SLOT << BASE_SLOT)
               : registers_in(code, inst, uses);
}

RegSet registers_written(const MachineFunction *code, const MInst *inst) {
    return inst->flags & M_HAS_LIST
               ? registers_listed(code, inst, false)
               : registers_in(code, inst, code->infos[inst->op].defs) | code->infos[inst->op].clobbers;
}

bool changes_flags(const MachineFunction *code, const MInst *inst) {
    return inst->flags & M_HAS_LIST || code->infos[inst->op].traits & INSTR_WRITES_FLAGS;
}
