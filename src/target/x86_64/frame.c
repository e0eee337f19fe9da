/* x86-64's part of the stack frame; frame/frame.c draws the whole. The save area is built by pushing:
 *
 *     | return address          |
 *     | the caller's rbp        | <- rbp, where there is a frame pointer; these two are the frame record
 *     | other general registers |
 *
 * Vector registers, which only some conventions preserve, are saved in a slot once the frame is there.
 *
 * A function with __builtin_eh_return also pushes rax and rdx, last, for the unwinder to put its values in their place.
 * Only that way out loads them again.
 *
 * An interrupt handler first pushes copies of the interrupted address, until its stack looks like that of a call:
 *
 *     | what the CPU has saved          | <- the first argument points here
 *     | the error code, or else a copy  |    the second argument
 *     | a copy, as the return address   |
 */
#include "frame/frame_code.h"
#include "target/x86_64/x86.h"

#include <assert.h>

enum { WORD = 8, RECORD_SIZE = 16, RED_ZONE = 128 };

static bool is_interrupt_handler(const Function *function) {
    return function->signature->convention == CONVENTION_INTERRUPT;
}

/* A retpoline or a fenced jump pushes, even in a leaf. */
static unsigned red_zone(const Function *function) {
    bool is_denied = function_flags(function) & ATTR_NOREDZONE ||
                     function->global->options->requests & (WANTS_RETPOLINES | WANTS_FENCED_TRANSFERS) ||
                     function->signature->convention == CONVENTION_WIN64 || is_interrupt_handler(function);
    return is_denied ? 0 : RED_ZONE;
}

static unsigned saved_vector_class(const Function *function) {
    if (keeps_all_registers(function) && has_features(function, X86_HAS_AVX512F)) return CLASS_ZMM;
    bool saves_all = function->signature->convention == CONVENTION_PRESERVE_ALL || keeps_all_registers(function);
    return saves_all && has_features(function, X86_HAS_AVX) ? CLASS_YMM : CLASS_XMM;
}

static void plan_saves(MachineFunction *code, RegSet changed) {
    Function *function = code->function;
    Frame *frame = &code->frame;
    frame->saved = changed & ~(frame->has_frame_pointer ? REG_BIT(RBP) : 0);
    if (!has_features(function, X86_HAS_SSE2)) frame->saved &= GENERAL_REGISTERS;
    if (!has_features(function, X86_HAS_AVX512F)) frame->saved &= GENERAL_REGISTERS | NEAR_VECTORS;
    frame->saved_size = WORD * (1 + frame->has_frame_pointer + count_bits(frame->saved & GENERAL_REGISTERS));
    if (has_eh_return(code)) frame->saved_size += 2 * WORD;
    frame->record_offset = RECORD_SIZE;
    uint64_t vectors = count_bits(frame->saved & ~GENERAL_REGISTERS);
    if (!vectors) return;
    unsigned vector_bytes = x86_registers.classes[saved_vector_class(function)].spill_size;
    frame->save_slot = add_slot(function, vectors * vector_bytes, WORD, SLOT_PLAIN);
}

/* Adds an instruction whose address is `offset` from `base`. */
static void add_with_memory(FrameCode *out, unsigned op, PhysReg reg, PhysReg base, int32_t offset) {
    MInst *inst = add_frame_inst(out, op, reg, reg, 0);
    inst->phys[BASE_SLOT] = base;
    inst->disp = offset;
}

static void push(FrameCode *out, PhysReg reg) {
    add_frame_inst(out, X86_PUSH, reg, NO_REGISTER, 0);
    note_step(out, UNWIND_LOWERED, NO_REGISTER, WORD);
    note_step(out, UNWIND_SAVED, reg, -out->depth);
}

static void enter_interrupt_handler(FrameCode *out) {
    bool has_error_code = out->code->function->signature->arguments.count > 1;
    if (!has_error_code) add_with_memory(out, X86_PUSH_M, NO_REGISTER, RSP, 0);
    add_with_memory(out, X86_PUSH_M, NO_REGISTER, RSP, WORD);
    add_frame_inst(out, X86_CLD, NO_REGISTER, NO_REGISTER, 0);
}

static void save_registers(FrameCode *out) {
    if (is_interrupt_handler(out->code->function)) enter_interrupt_handler(out);
    if (out->frame->has_frame_pointer) {
        push(out, RBP);
        add_frame_inst(out, X86_MOV64_TO, RBP, RSP, 0);
        note_step(out, UNWIND_BASED, RBP, RECORD_SIZE);
    }
    for (RegSet left = out->frame->saved & GENERAL_REGISTERS; left; left &= left - 1)
        push(out, (PhysReg)lowest_bit(left));
    if (!has_eh_return(out->code)) return;
    push(out, RDX);
    push(out, RAX);
}

/* The two words are still within the red zone. */
void x86_leave_for_handler(Emitter *e) {
    if (function_flags(e->function) & ATTR_NOREDZONE)
        fail(e->arena->trap, "__builtin_eh_return is not supported without a red zone");
    MInst load = blank_inst(X86_MOV64);
    load.phys[BASE_SLOT] = RSP;
    load.phys[0] = RAX;
    load.disp = WORD - (int32_t)e->code->frame.saved_size;
    emit_inst(e, &load);
    load.phys[0] = RDX;
    load.disp += WORD;
    emit_inst(e, &load);
    MInst move = blank_inst(X86_MOV64_TO);
    move.phys[0] = RSP;
    move.phys[1] = RDI;
    emit_inst(e, &move);
}

static void pop_registers(FrameCode *out, bool needs_reset) {
    const Frame *frame = out->frame;
    RegSet pushed = frame->saved & GENERAL_REGISTERS;
    assert(!needs_reset || frame->has_frame_pointer);
    if (needs_reset && pushed) add_with_memory(out, X86_LEA64, RSP, RBP, -WORD * (int32_t)count_bits(pushed));
    for (RegSet left = pushed; left; left &= ~REG_BIT(floor_log2(left))) {
        add_frame_inst(out, X86_POP, (PhysReg)floor_log2(left), NO_REGISTER, 0);
        if (!frame->has_frame_pointer) note_step(out, UNWIND_LOWERED, NO_REGISTER, -WORD);
    }
    if (!frame->has_frame_pointer) return;
    add_frame_inst(out, needs_reset && !pushed ? X86_LEAVE : X86_POP, RBP, NO_REGISTER, 0);
    note_step(out, UNWIND_BASED, RSP, WORD);
}

static void restore_registers(FrameCode *out, bool needs_reset) {
    pop_registers(out, needs_reset || has_eh_return(out->code));
    if (is_interrupt_handler(out->code->function)) add_frame_inst(out, X86_ADD64_I, RSP, RSP, RECORD_SIZE);
}

void x86_resolve_slot(const MachineFunction *code, MInst *inst) { resolve_from_base(code, inst, RSP); }

static void move_saved_vectors(FrameCode *out, bool saves) {
    const MachineFunction *code = out->code;
    int32_t offset = 0;
    for (RegSet left = out->frame->saved & ~GENERAL_REGISTERS; left; left &= left - 1) {
        unsigned class = saved_vector_class(code->function);
        PhysReg reg = (PhysReg)lowest_bit(left);
        if (reg >= K0) class = has_features(code->function, X86_HAS_AVX512BW) ? CLASS_MASK64 : CLASS_MASK16;
        MInst *move = add_frame_inst(out, M_UNDEF, NO_REGISTER, NO_REGISTER, 0);
        if (saves)
            x86_build_move(code->function, move, class, NO_REGISTER, reg, out->frame->save_slot);
        else
            x86_build_move(code->function, move, class, reg, NO_REGISTER, out->frame->save_slot);
        move->disp = offset;
        x86_resolve_slot(code, move);
        offset += x86_registers.classes[class].spill_size;
    }
}

void x86_move_stack(FrameCode *out, int32_t size) {
    if (!size) return;
    add_frame_inst(out, size > 0 ? X86_SUB64_I : X86_ADD64_I, RSP, RSP, size > 0 ? size : -size);
    note_step(out, UNWIND_LOWERED, NO_REGISTER, size);
}

/* Each instruction leaves the return address where the unwinder looks for it. A pop finds its destination after it has
 * moved the stack pointer, and a push its source before. */
static void shift_frame(FrameCode *out, int32_t size) {
    int32_t distance = (size > 0 ? size : -size) - WORD;
    if (size > 0) {
        x86_move_stack(out, distance);
        add_with_memory(out, X86_PUSH_M, NO_REGISTER, RSP, distance);
        note_step(out, UNWIND_LOWERED, NO_REGISTER, -distance);
    } else {
        add_with_memory(out, X86_POP_M, NO_REGISTER, RSP, distance);
        if (distance) note_step(out, UNWIND_LOWERED, NO_REGISTER, distance);
        x86_move_stack(out, -distance);
    }
}

void x86_align_stack(FrameCode *out, int64_t alignment) { add_frame_inst(out, X86_AND64_I, RSP, RSP, -alignment); }
void x86_set_probe_limit(FrameCode *out, int32_t size) {
    add_with_memory(out, X86_LEA64, probe_register(out->code->function), RSP, -size);
}

void x86_probe_page(FrameCode *out, int32_t page, Ref again) {
    add_frame_inst(out, X86_SUB64_I, RSP, RSP, page);
    add_with_memory(out, X86_STORE64_I, NO_REGISTER, RSP, 0);
    add_frame_inst(out, X86_CMP64_TO, RSP, probe_register(out->code->function), 0);
    add_frame_inst(out, X86_JCC, NO_REGISTER, NO_REGISTER, CONDITION_NE)->ref = again;
}

const FrameModel x86_frame = {
    .stack_alignment = 16,
    .frame_pointer = RBP,
    .probe_register = R11,
    .spare_probe_register = R10,
    .return_address_size = WORD,
    .prefers_frame_pointer = true,
    .red_zone = red_zone,
    .plan_saves = plan_saves,
    .save_registers = save_registers,
    .restore_registers = restore_registers,
    .move_late_registers = move_saved_vectors,
    .move_stack = x86_move_stack,
    .align_stack = x86_align_stack,
    .set_probe_limit = x86_set_probe_limit,
    .probe_page = x86_probe_page,
    .resolve_slot = x86_resolve_slot,
    .shift_frame = shift_frame,
};
