/* The stack frame. From high addresses to low: the incoming arguments, the frame record, saved pairs, local slots,
 * dynamic allocations, outgoing arguments. Slot offsets count from the first of these. A function has all of that, with
 * a frame pointer, or nothing. */
#include "target/hexagon/hexagon.h"

enum { RECORD_SIZE = 8, LARGEST_ALLOCFRAME = 16376 };

void hex_lay_out_frame(MachineFunction *code) {
    Function *function = code->function;
    Frame *frame = &code->frame;
    bool is_naked = function_flags(function) & ATTR_NAKED, changes_link = false;
    if (function->global->options->probe_size)
        fail(function->trap, "the attribute \"probe-stack\" is not supported for this target");
    FOR_EACH(list, code->lists) {
        if (list->clobbers & REG_BIT(FP))
            fail(function->trap, "inline assembly clobbers r30, which is the frame pointer");
        changes_link |= list->clobbers >> LR & 1;
    }
    RegSet changed = is_naked ? 0 : function->saves_all_registers ? CALLEE_SAVED : code->written & CALLEE_SAVED;
    frame->saved = ((changed | changed >> 1) & PAIR_REGISTERS) * 3;
    int64_t depth = -place_slots(code, -RECORD_SIZE - 4 * __builtin_popcountll(frame->saved), true);
    if (is_naked && depth > RECORD_SIZE)
        fail(function->trap, "a naked function cannot have a stack frame, but this one needs it");
    bool is_movable = function->has_dynamic_stack || realigns_stack(function);
    frame->size = (uint32_t)((int64_t)align_up((uint64_t)depth, 8) + outgoing_size(function) - RECORD_SIZE);
    frame->has_frame_pointer = !is_naked && (frame->size || function->has_calls || changes_link || is_movable ||
                                             function->needs_frame_pointer);
    frame->pushed = frame->has_frame_pointer ? RECORD_SIZE : 0;
    frame->local_base = is_movable ? FP : SP;
    frame->base_offset = !frame->has_frame_pointer ? 0 : RECORD_SIZE + (is_movable ? 0 : (int32_t)frame->size);
}

void hex_resolve_slot(const MachineFunction *code, MInst *inst) {
    SlotId slot = inst->ref.index;
    inst->ref = (Ref){0};
    inst->phys[BASE_SLOT] = slot == OUTGOING_SLOT ? SP : code->frame.local_base;
    if (slot != OUTGOING_SLOT)
        inst->disp += (int32_t)code->function->slots.items[slot].offset + code->frame.base_offset;
}

static void move_saved_pairs(Emitter *e, bool saves) {
    const Frame *frame = &e->code->frame;
    int32_t offset = -RECORD_SIZE;
    for (RegSet left = frame->saved & PAIR_REGISTERS; left; left &= left - 1) {
        PhysReg reg = (PhysReg)lowest_bit(left);
        MInst move;
        hex_build_move(e->function, &move, CLASS_PAIR, saves ? NO_REGISTER : reg, saves ? reg : NO_REGISTER, 0);
        move.flags = M_IS_SPILL;
        move.ref = (Ref){0};
        move.phys[BASE_SLOT] = frame->local_base;
        move.disp = (offset -= 8) + frame->base_offset;
        hex_finish_inst(e, &move);
        for (unsigned half = 0; saves && half < 2; half++)
            emit_cfi(e, CFI_OFFSET, reg + half, offset + 4 * (int32_t)half);
    }
}

void hex_emit_prologue(Emitter *e) {
    const Frame *frame = &e->code->frame;
    if (!frame->has_frame_pointer) return;
    hex_emit(e, HEX_S2_ALLOCFRAME, 0, 0, 0, frame->size > LARGEST_ALLOCFRAME ? 0 : frame->size);
    emit_cfi(e, CFI_DEF_CFA, FP, RECORD_SIZE);
    emit_cfi(e, CFI_OFFSET, LR, -4);
    emit_cfi(e, CFI_OFFSET, FP, -RECORD_SIZE);
    if (frame->size > LARGEST_ALLOCFRAME) hex_emit(e, HEX_A2_ADDI, SP, SP, 0, -(int64_t)frame->size);
    move_saved_pairs(e, true);
    if (realigns_stack(e->function)) hex_emit(e, HEX_A2_ANDIR, SP, SP, 0, -body_alignment(e->function));
}

/* A return or a tail call, with the epilogue. */
void hex_emit_exit(Emitter *e, MInst *inst) {
    bool is_framed = e->is_framed && e->code->frame.has_frame_pointer;
    if (is_framed) move_saved_pairs(e, false);
    if (inst->op == HEX_RETURN) {
        hex_emit(e, is_framed ? HEX_L4_RETURN : HEX_J2_JUMPR, LR, 0, 0, 0);
        return;
    }
    if (is_framed) hex_emit(e, HEX_L2_DEALLOCFRAME, 0, 0, 0, 0);
    inst->op = inst->op == HEX_TAIL ? HEX_J2_JUMP : HEX_J2_JUMPR;
    schedule_inst(e, inst);
}
