/* x86-64's part of the stack frame on Windows; frame/frame.c draws the whole. The unwinder knows only a few
 * instructions, finds every saved register at or above the stack pointer of the prologue's end, and reads an epilogue
 * to see that it is in one. So a frame pointer is set below all that is saved, and points at no frame record:
 *
 *     | return address          |                     push %rbp
 *     | the caller's rbp        |                     push %rsi
 *     | other general registers |                     sub $24, %rsp
 *     | padding                 |                     mov %rsp, %rbp
 *     | vector registers        | <- rbp              movups %xmm6, (%rbp)
 *
 * That address is also what Windows calls the frame's own, which setjmp is given and longjmp unwinds to. Without a
 * frame pointer, the vector registers are saved in a slot once the frame is there. */
#include "frame/frame_code.h"
#include "target/x86_64/windows.h"

enum { WORD = 8, VECTOR_SIZE = 16 };

/* The bytes that a call and the pushes take. */
static int32_t pushed_size(const Frame *frame) {
    return WORD * (int32_t)(1 + frame->has_frame_pointer + count_bits(frame->saved & GENERAL_REGISTERS));
}

static void plan_saves(MachineFunction *code, RegSet changed) {
    Frame *frame = &code->frame;
    frame->saved = changed & ~(frame->has_frame_pointer ? REG_BIT(RBP) : 0);
    if (!has_features(code->function, X86_HAS_SSE2)) frame->saved &= GENERAL_REGISTERS;
    frame->saved_size = (uint32_t)pushed_size(frame);
    uint32_t vectors_size = VECTOR_SIZE * count_bits(frame->saved & VECTOR_REGISTERS);
    if (frame->has_frame_pointer)
        frame->saved_size = (uint32_t)align_up(frame->saved_size, VECTOR_SIZE) + vectors_size;
    else if (vectors_size)
        frame->save_slot = add_slot(code->function, vectors_size, VECTOR_SIZE, SLOT_PLAIN);
    frame->record_offset = (int32_t)frame->saved_size;
}

static void set_address(MInst *inst, PhysReg base, int32_t offset) {
    inst->ref = (Ref){0};
    inst->phys[BASE_SLOT] = base;
    inst->disp = offset;
}

static void move_vectors(FrameCode *out, bool saves) {
    const Frame *frame = out->frame;
    const Function *function = out->code->function;
    int32_t offset =
        frame->has_frame_pointer ? -frame->record_offset : (int32_t)function->slots.items[frame->save_slot].offset;
    for (RegSet left = frame->saved & VECTOR_REGISTERS; left; left &= left - 1) {
        PhysReg reg = (PhysReg)lowest_bit(left);
        MInst *move = add_frame_inst(out, M_UNDEF, NO_REGISTER, NO_REGISTER, 0);
        x86_build_move(function, move, CLASS_XMM, saves ? NO_REGISTER : reg, saves ? reg : NO_REGISTER, 0);
        set_address(move, frame->local_base, offset + frame->base_offset);
        if (saves) note_step(out, UNWIND_SAVED, reg, offset);
        offset += VECTOR_SIZE;
    }
    if (saves) note_step(out, UNWIND_COMPLETE, NO_REGISTER, 0);
}

static void push(FrameCode *out, PhysReg reg) {
    add_frame_inst(out, X86_PUSH, reg, NO_REGISTER, 0);
    note_step(out, UNWIND_LOWERED, reg, WORD);
}

static void save_registers(FrameCode *out) {
    const Frame *frame = out->frame;
    if (frame->has_frame_pointer) push(out, RBP);
    for (RegSet left = frame->saved & GENERAL_REGISTERS; left; left &= left - 1) push(out, (PhysReg)lowest_bit(left));
    if (!frame->has_frame_pointer) return;
    x86_move_stack(out, (int32_t)frame->saved_size - out->depth);
    add_frame_inst(out, X86_MOV64_TO, RBP, RSP, 0);
    note_step(out, UNWIND_BASED, RBP, frame->record_offset);
    move_vectors(out, true);
}

/* A call may come just before an epilogue. Where it returns to, the unwinder would take the function to be leaving, and
 * pass over its handler. */
static void move_late_registers(FrameCode *out, bool saves) {
    if (saves && out->frame->has_frame_pointer) return;
    move_vectors(out, saves);
    if (!saves && !out->insts->count && x86_has_handler(out->code->function))
        add_frame_inst(out, X86_NOP, NO_REGISTER, NO_REGISTER, 0);
}

static void restore_registers(FrameCode *out, bool needs_reset) {
    const Frame *frame = out->frame;
    int32_t distance = (int32_t)frame->saved_size - pushed_size(frame);
    if (needs_reset || distance) set_address(add_frame_inst(out, X86_LEA64, RSP, RSP, 0), RBP, distance);
    for (RegSet left = frame->saved & GENERAL_REGISTERS; left; left &= ~REG_BIT(floor_log2(left)))
        add_frame_inst(out, X86_POP, (PhysReg)floor_log2(left), NO_REGISTER, 0);
    if (frame->has_frame_pointer) add_frame_inst(out, X86_POP, RBP, NO_REGISTER, 0);
}

/* Does the work of the runtime's __chkstk, whose name and presence depend on the runtime. */
static void probe_below(FrameCode *out, int32_t size, int32_t page) {
    enum { MOST_UNROLLED = 3 };
    MachineFunction *code = out->code;
    if (size / page <= MOST_UNROLLED) {
        for (int32_t depth = page; depth <= size; depth += page)
            set_address(add_frame_inst(out, X86_MOV32, R11, NO_REGISTER, 0), RSP, -depth);
        return;
    }
    Ref again = label_ref(code->function->id, code->label_count++);
    add_frame_inst(out, X86_ZERO, R11, NO_REGISTER, 0);
    add_frame_inst(out, M_LABEL, NO_REGISTER, NO_REGISTER, 0)->ref = again;
    add_frame_inst(out, X86_SUB64_I, R11, R11, page);
    MInst *touch = add_frame_inst(out, X86_CMP64_TO_M, NO_REGISTER, R11, 0);
    set_address(touch, RSP, 0);
    touch->phys[INDEX_SLOT] = R11;
    add_frame_inst(out, X86_CMP64_I, R11, NO_REGISTER, -size);
    add_frame_inst(out, X86_JCC, NO_REGISTER, NO_REGISTER, CONDITION_NE)->ref = again;
}

const FrameModel x86_windows_frame = {
    .stack_alignment = 16,
    .frame_pointer = RBP,
    .probe_register = R11,
    .return_address_size = WORD,
    .prefers_frame_pointer = true,
    .lacks_record = true,
    .starts_with_prologue = true,
    .always_probes = true,
    .plan_saves = plan_saves,
    .save_registers = save_registers,
    .restore_registers = restore_registers,
    .move_late_registers = move_late_registers,
    .move_stack = x86_move_stack,
    .align_stack = x86_align_stack,
    .set_probe_limit = x86_set_probe_limit,
    .probe_page = x86_probe_page,
    .probe_below = probe_below,
    .resolve_slot = x86_resolve_slot,
};
