/* One view of an instruction's register operands, whether they lie in its slots or in a list. */
#include "mir/mir.h"

OperandList list_operands(const MachineFunction *code, const MInst *inst, ListOperand storage[REGISTER_SLOTS]) {
    if (inst->flags & M_HAS_LIST) return *operand_list(code, inst);
    const InstrInfo *info = &code->infos[inst->op];
    for (unsigned slot = 0; slot < REGISTER_SLOTS; slot++) {
        storage[slot] =
            (ListOperand){.reg = inst->reg[slot], .phys = inst->phys[slot], .fixed = NO_REGISTER, .tied = NOT_TIED};
        if (slot >= MIN(info->operand_count, BASE_SLOT)) continue;
        storage[slot].role = info->operands[slot].role;
        storage[slot].fixed = info->operands[slot].fixed;
        storage[slot].tied = info->operands[slot].tied;
    }
    return (OperandList){.items = storage, .count = REGISTER_SLOTS, .clobbers = info->clobbers};
}
