/* Hexagon's part of the stack frame. The save area holds, from the top, the frame record and pairs of registers.
 * allocframe pushes the record and lowers the stack in one step. What undoes it is part of the return or the tail call,
 * in expand.c. */
#include "frame/frame_code.h"
#include "target/hexagon/hexagon.h"

enum { WORD = 4, PAIR_SIZE = 8, RECORD_SIZE = 8, LARGEST_ALLOCFRAME = 16376 };

/* As in llc, a leaf that needs no stack gets no record, whatever its attributes say of frame pointers. */
static void plan_saves(MachineFunction *code, RegSet changed) {
    const Function *function = code->function;
    Frame *frame = &code->frame;
    RegSet fixed = function->global->options->fixed_registers;
    changed &= ~fixed;
    if (changed & fixed >> 1) fail(function->trap, "saving r18 is not supported where r19 is reserved");
    RegSet low_halves = (changed | changed >> 1) & PAIR_REGISTERS;
    frame->saved = low_halves | low_halves << 1;
    frame->saved_size = RECORD_SIZE + WORD * count_bits(frame->saved);
    frame->record_offset = RECORD_SIZE;
    bool needs_record = frame->saved || function->has_calls || function->has_dynamic_stack ||
                        realigns_stack(function) || function->needs_frame_pointer;
    FOR_EACH(list, code->lists) needs_record |= list->clobbers >> LR & 1;
    frame->has_frame_pointer = needs_record && !(function_flags(function) & ATTR_NAKED);
}

static void save_registers(FrameCode *out) {
    if (!out->frame->has_frame_pointer) return;
    int32_t size = (int32_t)(out->frame->saved_size + out->frame->size) - RECORD_SIZE;
    if (size > LARGEST_ALLOCFRAME) size = 0;
    add_frame_inst(out, HEX_S2_ALLOCFRAME, NO_REGISTER, NO_REGISTER, size);
    note_step(out, UNWIND_BASED, FP, RECORD_SIZE);
    note_step(out, UNWIND_LOWERED, NO_REGISTER, RECORD_SIZE + size);
    note_step(out, UNWIND_SAVED, LR, -WORD);
    note_step(out, UNWIND_SAVED, FP, -RECORD_SIZE);
}

static void restore_registers(FrameCode *out, bool needs_reset) {
    (void)out;
    (void)needs_reset;
}

static void move_saved_pairs(FrameCode *out, bool saves) {
    const Frame *frame = out->frame;
    int32_t offset = -RECORD_SIZE;
    for (RegSet left = frame->saved & PAIR_REGISTERS; left; left &= left - 1) {
        PhysReg reg = (PhysReg)lowest_bit(left);
        offset -= PAIR_SIZE;
        MInst *move = add_frame_inst(out, M_UNDEF, NO_REGISTER, NO_REGISTER, 0);
        hex_build_move(out->code->function, move, CLASS_PAIR, saves ? NO_REGISTER : reg, saves ? reg : NO_REGISTER, 0);
        move->flags = M_IS_SPILL;
        move->ref = (Ref){0};
        move->phys[BASE_SLOT] = frame->local_base;
        move->disp = offset + frame->base_offset;
        if (!saves) continue;
        note_step(out, UNWIND_SAVED, reg, offset);
        note_step(out, UNWIND_SAVED, reg + 1, offset + WORD);
    }
}

static void move_stack(FrameCode *out, int32_t size) {
    add_frame_inst(out, HEX_A2_ADDI, SP, SP, -size);
    note_step(out, UNWIND_LOWERED, NO_REGISTER, size);
}

static void align_stack(FrameCode *out, int64_t alignment) { add_frame_inst(out, HEX_A2_ANDIR, SP, SP, -alignment); }
static void resolve_slot(const MachineFunction *code, MInst *inst) { resolve_from_base(code, inst, SP); }

const FrameModel hex_frame = {
    .stack_alignment = 8,
    .frame_pointer = FP,
    .has_record_or_nothing = true,
    .plan_saves = plan_saves,
    .save_registers = save_registers,
    .restore_registers = restore_registers,
    .move_late_registers = move_saved_pairs,
    .move_stack = move_stack,
    .align_stack = align_stack,
    .resolve_slot = resolve_slot,
};
