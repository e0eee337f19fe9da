/* What a target uses to write its parts of a prologue or an epilogue, and to address slots. */
#pragma once
#include "mir/mir.h"

/* A prologue or an epilogue while it is written. Its instructions have real registers, and no slots. */
struct FrameCode {
    MachineFunction *code;
    const Frame *frame;
    InstVector *insts;
    int32_t depth; /* how far the stack pointer is below the frame's address, by the steps noted so far */
};

/* Appends an instruction with its first two registers and its first immediate. The result is good until the next. */
static inline MInst *add_frame_inst(FrameCode *out, unsigned op, PhysReg first, PhysReg second, int64_t imm) {
    RESERVE(out->code->arena, *out->insts, 1);
    MInst *inst = &out->insts->items[out->insts->count++];
    clear_inst(inst, op);
    inst->phys[0] = first;
    inst->phys[1] = second;
    inst->imm = imm;
    return inst;
}

/* Says what the instructions before it did, for the unwind tables. */
static inline void note_step(FrameCode *out, UnwindStep step, PhysReg reg, int32_t bytes) {
    add_frame_inst(out, M_UNWIND, reg, NO_REGISTER, step)->disp = bytes;
    if (step == UNWIND_LOWERED) out->depth += bytes;
    if (step == UNWIND_BASED && reg == out->code->target->registers->stack_pointer) out->depth = bytes;
}

static inline bool has_eh_return(const MachineFunction *code) {
    if (!code->function->saves_all_registers) return false;
    FOR_EACH(list, code->lists)
        if (list->signature->is_eh_return) return true;
    return false;
}

/* The usual way to resolve a slot: outgoing arguments are at the stack pointer, and all else at the frame's base. */
static inline void resolve_from_base(const MachineFunction *code, MInst *inst, PhysReg stack_pointer) {
    SlotId slot = inst->ref.index;
    inst->ref = (Ref){0};
    inst->phys[BASE_SLOT] = slot == OUTGOING_SLOT ? stack_pointer : code->frame.local_base;
    if (slot != OUTGOING_SLOT)
        inst->disp += (int32_t)code->function->slots.items[slot].offset + code->frame.base_offset;
}
