/* RISC-V's part of the stack frame. The save area holds a word for each register:
 *
 *     | the caller's frame          |
 *     | unnamed argument registers  |  of a variadic function
 *     +-----------------------------+ <- s0, where the function has a frame pointer
 *     | ra, and then s0             |  the frame record, which lies below that pointer
 *     | other saved registers       |
 *     | locals                      |
 *
 * One instruction makes room for all of a small frame. A large one takes two steps, so that the saves stay short. */
#include "frame/frame_code.h"
#include "target/riscv64/riscv.h"

/* A compressed instruction moves the stack pointer this far both ways, and reaches all that lies between. */
enum { WORD = 8, STACK_ALIGNMENT = 16, LARGEST_SMALL_FRAME = 496, GENERAL_ARGUMENTS = 8 };

static int32_t variadic_area_size(const Function *function) {
    if (!function->has_va_start) return 0;
    unsigned unnamed = GENERAL_ARGUMENTS - function->signature->registers_taken[BANK_GENERAL];
    return (int32_t)align_up((uint64_t)unnamed * WORD, STACK_ALIGNMENT);
}

static void plan_saves(MachineFunction *code, RegSet changed) {
    const Function *function = code->function;
    Frame *frame = &code->frame;
    if (function_flags(function) & ATTR_NAKED) return;
    /* Probing counts on the prologue having written to the save area. */
    bool touches_area = function->has_va_start && function->global->options->probe_size;
    bool saves_link = function->has_calls || function->saves_all_registers || code->written & REG_BIT(RA) ||
                      frame->has_frame_pointer || touches_area;
    frame->saved = changed | (saves_link ? REG_BIT(RA) : 0) | (frame->has_frame_pointer ? REG_BIT(S0) : 0);
    frame->record_offset = variadic_area_size(function);
    frame->saved_size =
        (uint32_t)align_up((uint64_t)frame->record_offset + (uint64_t)count_bits(frame->saved) * WORD, STACK_ALIGNMENT);
}

void rv_resolve_slot(const MachineFunction *code, MInst *inst) {
    const Frame *frame = &code->frame;
    bool is_local = inst->ref.index != OUTGOING_SLOT;
    resolve_from_base(code, inst, SP);
    if (LIKELY(fits_immediate_field(inst->disp)) || !is_local || !frame->has_frame_pointer) return;
    /* In a large frame, the frame pointer may be nearer. */
    int32_t from_record = inst->disp - frame->base_offset + frame->record_offset;
    if (!fits_immediate_field(from_record)) return;
    inst->phys[BASE_SLOT] = S0;
    inst->disp = from_record;
}

/* Only its last instruction writes `to`, so the unwinder's step may follow it. */
static void add_sum(FrameCode *out, PhysReg to, PhysReg from, int32_t offset) {
    MInst *sum = add_frame_inst(out, RV_ADDRESS, to, NO_REGISTER, 0);
    sum->phys[BASE_SLOT] = from;
    sum->disp = offset;
}

static void move_stack(FrameCode *out, int32_t size) {
    if (!size) return;
    add_sum(out, SP, SP, -size);
    note_step(out, UNWIND_LOWERED, NO_REGISTER, size);
}

/* How far the stack pointer is below the frame's address while registers are saved and restored. */
static int32_t depth_of_saves(const FrameCode *out) {
    uint32_t whole = out->frame->saved_size + out->frame->size;
    bool is_probed = out->code->function->global->options->probe_size;
    return (int32_t)(whole <= LARGEST_SMALL_FRAME && !is_probed ? whole : out->frame->saved_size);
}

static void add_access(FrameCode *out, unsigned op, PhysReg reg, int32_t offset) {
    MInst *access = add_frame_inst(out, op, reg, NO_REGISTER, 0);
    access->phys[BASE_SLOT] = SP;
    access->disp = offset;
}

/* Takes ra first. s0 is the lowest of the others, so the two make the frame record. */
static PhysReg take_saved(RegSet *left) {
    PhysReg reg = *left & REG_BIT(RA) ? RA : (PhysReg)lowest_bit(*left);
    *left &= ~REG_BIT(reg);
    return reg;
}

static void move_saved(FrameCode *out, bool stores) {
    int32_t offset = out->depth - out->frame->record_offset;
    for (RegSet left = out->frame->saved; left;) {
        PhysReg reg = take_saved(&left);
        offset -= WORD;
        if (reg < FA0)
            add_access(out, stores ? RV_SD : RV_LD, reg, offset);
        else
            add_access(out, stores ? RV_FSD : RV_FLD, reg, offset);
    }
}

static void note_saved(FrameCode *out, UnwindStep step) {
    int32_t offset = -out->frame->record_offset;
    for (RegSet left = out->frame->saved; left;) {
        offset -= WORD;
        note_step(out, step, take_saved(&left), offset);
    }
}

static void save_registers(FrameCode *out) {
    const Frame *frame = out->frame;
    move_stack(out, depth_of_saves(out));
    move_saved(out, true);
    note_saved(out, UNWIND_SAVED);
    if (!frame->has_frame_pointer) return;
    add_sum(out, S0, SP, out->depth - frame->record_offset);
    note_step(out, UNWIND_BASED, S0, frame->record_offset);
}

static void restore_registers(FrameCode *out, bool needs_reset) {
    const Frame *frame = out->frame;
    const Function *function = out->code->function;
    int32_t depth = depth_of_saves(out);
    int32_t below_saves = (int32_t)(frame->saved_size + frame->size) - depth;
    if (!frame->has_frame_pointer) {
        move_stack(out, -below_saves);
    } else {
        if (needs_reset && (below_saves || function->has_dynamic_stack || realigns_stack(function)))
            add_sum(out, SP, S0, frame->record_offset - depth);
        note_step(out, UNWIND_BASED, SP, depth);
    }
    move_saved(out, false);
    note_saved(out, UNWIND_RESTORED);
    move_stack(out, -depth);
}

static void align_stack(FrameCode *out, int64_t alignment) {
    add_frame_inst(out, RV_LI, T0, NO_REGISTER, -alignment);
    add_frame_inst(out, RV_AND, SP, SP, 0)->phys[2] = T0;
}

static void set_probe_limit(FrameCode *out, int32_t size) { add_sum(out, T1, SP, -size); }

/* One round of the loop that lowers the stack page by page, until it reaches the limit in t1. */
static void probe_page(FrameCode *out, int32_t page, Ref again) {
    add_sum(out, SP, SP, -page);
    add_access(out, RV_SD, ZR, 0);
    add_frame_inst(out, RV_BRANCH, SP, T1, ICMP_NE)->ref = again;
}

/* What a caller may leave unprobed is agreed with GCC's code. */
const FrameModel rv_frame = {
    .stack_alignment = STACK_ALIGNMENT,
    .frame_pointer = S0,
    .record_place = -2 * WORD,
    .probe_register = T1,
    .restores_from_bottom = true,
    .unprobed_at_calls = 1024,
    .plan_saves = plan_saves,
    .save_registers = save_registers,
    .restore_registers = restore_registers,
    .move_stack = move_stack,
    .align_stack = align_stack,
    .set_probe_limit = set_probe_limit,
    .probe_page = probe_page,
    .resolve_slot = rv_resolve_slot,
};
