/* Gives each local slot its place in the frame. The stack protector's slots come first, in the order of their kinds, so
 * that a buffer overflows into the guard. The rest are ordered such that short offsets reach those that matter most. */
#include "frame/frame.h"
#include "support/sort.h"

enum { LARGEST_FRAME = 1 << 30, SMALL_SLOT = 16 };

/* Puts the slot below `depth`, which counts down from the frame's address, and returns the new depth. */
static uint64_t place_slot(Slot *slot, uint64_t depth) {
    depth = align_up(depth + slot->size, slot->alignment);
    slot->offset = -(int64_t)depth;
    return depth;
}

/* Places the plain slots, in the order of how many instructions name each of their bytes. */
static uint64_t place_by_density(const MachineFunction *code, uint64_t depth, bool from_bottom) {
    Slot *slots = code->function->slots.items;
    uint32_t count = code->function->slots.count;
    Ranked *uses = NEW_ARRAY(code->arena, Ranked, count);
    for (const MInst *inst = code->insts; inst < code->insts + code->count; inst++)
        if (inst->ref.kind == REF_SLOT) uses[inst->ref.index].weight++;
    FOR_EACH(edit, code->edits) uses[edit->slot].weight++;
    for (SlotId id = 0; id < count; id++) uses[id] = (Ranked){uses[id].weight / (float)(slots[id].size + 1), id};
    RankedVector ranked = {uses + FIRST_LOCAL_SLOT, count - FIRST_LOCAL_SLOT, 0};
    sort_by_weight(code->arena, &ranked);
    for (uint32_t i = 0; i < ranked.count; i++) {
        Slot *slot = &slots[ranked.items[from_bottom ? ranked.count - 1 - i : i].index];
        if (slot->kind == SLOT_PLAIN) depth = place_slot(slot, depth);
    }
    return depth;
}

/* Lower ranks lie higher in the frame. After the stack protector's kinds come two ranks of plain slots, since the fast
 * tier tells only small ones from large ones. */
static unsigned rank_of(const Slot *slot, bool from_bottom) {
    if (slot->kind != SLOT_PLAIN) return slot->kind;
    bool is_small = slot->size <= SMALL_SLOT;
    bool goes_last = from_bottom ? is_small : !is_small;
    return goes_last ? SLOT_PLAIN + 1 : SLOT_PLAIN;
}

int64_t place_slots(const MachineFunction *code, int64_t top, bool from_bottom) {
    Function *function = code->function;
    uint64_t depth = (uint64_t)-top;
    unsigned ranks = 0; /* a bit for each that some slot has */
    for (SlotId id = FIRST_LOCAL_SLOT; id < function->slots.count; id++)
        ranks |= 1U << rank_of(&function->slots.items[id], from_bottom);
    if (function->optimizes) ranks &= low_mask(SLOT_PLAIN); /* its plain slots go by density */
    for (; ranks; ranks &= ranks - 1)
        for (SlotId id = FIRST_LOCAL_SLOT; id < function->slots.count; id++)
            if (rank_of(&function->slots.items[id], from_bottom) == lowest_bit(ranks))
                depth = place_slot(&function->slots.items[id], depth);
    if (function->optimizes && function->slots.count > FIRST_LOCAL_SLOT)
        depth = place_by_density(code, depth, from_bottom);
    if (depth + function->slots.items[OUTGOING_SLOT].size > LARGEST_FRAME)
        fail(function->trap, "a stack frame of more than 2^30 bytes is not supported");
    return -(int64_t)depth;
}
