/* What an allocated instruction reads and writes. */
#include "mir/effects.h"

/* The registers of the list's sources, or else those of its results and clobbers. */
static RegSet registers_listed(const MachineFunction *code, const MInst *inst, bool are_read) {
    const OperandList *list = operand_list(code, inst);
    RegSet set = are_read ? 0 : list->clobbers;
    for (const ListOperand *operand = list->items; operand < list->items + list->count; operand++)
        if ((operand->role == ROLE_USE) == are_read && operand->phys != NO_REGISTER)
            set |= units_of(code, code->classes.items[operand->reg], operand->phys);
    return set;
}

RegSet registers_read(const MachineFunction *code, const MInst *inst) {
    enum { ADDRESS_SLOTS = 1 << BASE_SLOT | 1 << INDEX_SLOT };
    unsigned uses = code->infos[inst->op].uses;
    /* The lanes that a mask leaves out keep what the result's register held. */
    if (UNLIKELY(inst->flags & M_IS_MASKED) && inst->op >= M_TARGET) uses |= 1 << 0 | 1 << MASK_SLOT;
    if (!(inst->flags & M_HAS_LIST)) return registers_in(code, inst, uses);
    return registers_listed(code, inst, true) | registers_in(code, inst, uses & ADDRESS_SLOTS);
}

RegSet registers_written(const MachineFunction *code, const MInst *inst) {
    if (inst->flags & M_HAS_LIST) return registers_listed(code, inst, false);
    const InstrInfo *info = &code->infos[inst->op];
    return registers_in(code, inst, info->defs) | info->clobbers;
}

bool changes_flags(const MachineFunction *code, const MInst *inst) {
    return inst->flags & M_HAS_LIST || code->infos[inst->op].traits & INSTR_WRITES_FLAGS;
}
