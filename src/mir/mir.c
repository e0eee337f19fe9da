#include "mir/mir.h"

enum { LARGEST_FRAME = 1 << 30, SMALL_SLOT = 16 };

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

/* After what the stack protector orders come the small slots, which then have short offsets. */
static unsigned rank_of(const Slot *slot) { return slot->kind + (slot->kind == SLOT_PLAIN && slot->size > SMALL_SLOT); }

int64_t place_slots(Function *function, int64_t top) {
    uint64_t depth = (uint64_t)-top;
    unsigned ranks = 1U << SLOT_PLAIN;
    for (SlotId id = FIRST_LOCAL_SLOT; id < function->slots.count; id++)
        ranks |= 1U << rank_of(&function->slots.items[id]);
    for (; ranks; ranks &= ranks - 1) {
        for (SlotId id = FIRST_LOCAL_SLOT; id < function->slots.count; id++) {
            Slot *slot = &function->slots.items[id];
            if (rank_of(slot) != lowest_bit(ranks)) continue;
            depth = align_up(depth + slot->size, slot->alignment);
            slot->offset = -(int64_t)depth;
        }
    }
    if (depth + function->slots.items[OUTGOING_SLOT].size > LARGEST_FRAME)
        fail(function->trap, "a stack frame of more than 2^30 bytes is not supported");
    return -(int64_t)depth;
}
