/* Lays out the stack frame, once allocation has said which registers change and which slots there are. Every target's
 * frame has this shape, with high addresses at the top:
 *
 *     | incoming arguments        |
 *     +---------------------------+ <- the frame's address, from which slot offsets count (DWARF's CFA)
 *     | save area                 |    `saved_size`: the return address, the frame record and saved registers.
 *     |                           |    The frame pointer points into it, `record_offset` from the top.
 *     +---------------------------+
 *     | local slots               |  \
 *     | padding                   |   | `size`, but for the part in brackets, which is known only at run time
 *     | [alloca, realignment]     |   |
 *     | outgoing arguments        |  /
 *     +---------------------------+ <- the stack pointer
 *
 * The target says how it saves registers. This pass decides which are saved, how large the frame is, and which register
 * the slots are addressed from. A leaf whose slots fit in the red zone leaves the stack pointer at the save area.
 *
 * A function that pops its arguments may make a tail call with more of them than it got. Its prologue then starts by
 * lowering the frame's address, as if it had been called with that many. Each exit ends by raising the address again,
 * over all the arguments but those of a tail call. */
#include "frame/frame.h"

static bool is_naked(const Function *function) { return function_flags(function) & ATTR_NAKED; }

/* Whether the distance from the stack pointer to the slots is known only at run time. */
static bool has_moving_stack(const Function *function) {
    return function->has_dynamic_stack || realigns_stack(function);
}

/* Some conventions pass an argument in the frame pointer's register, or let the callee change it. */
static void check_frame_pointer_is_kept(const MachineFunction *code) {
    const Function *function = code->function;
    PhysReg reg = code->target->frame->frame_pointer;
    FOR_EACH(list, code->lists) {
        const Signature *signature = list->signature;
        if (signature->assembly && list->clobbers & REG_BIT(reg) &&
            (code->frame.has_frame_pointer || code->target->frame->has_record_or_nothing))
            fail(function->trap, "inline assembly clobbers %s, which is the frame pointer here",
                 code->target->registers->register_name(reg));
        if (signature->convention != CONVENTION_C &&
            (list->clobbers & REG_BIT(reg) || passes_argument_in(signature, reg)))
            fail(function->trap, "the calling convention %s uses %s, which is the frame pointer here",
                 convention_name(function->arena, signature->convention), code->target->registers->register_name(reg));
    }
}

static void check_supported(const MachineFunction *code) {
    const FrameModel *model = code->target->frame;
    const Function *function = code->function;
    if (model->most_instructions && code->count + code->edits.count > model->most_instructions)
        fail(function->trap, "a function of more than %u instructions is not supported", model->most_instructions);
    if (function->global->options->probe_size && !model->probe_page)
        fail(function->trap, "the attribute \"probe-stack\" is not supported for this target");
    if (function->global->options->probe_size && function->argument_growth >= function->global->options->probe_size / 4)
        fail(function->trap, "with stack probes, a tail call cannot have so many more arguments than its caller");
    if (reserves_frame_pointer(function) || model->has_record_or_nothing) check_frame_pointer_is_kept(code);
}

static RegSet registers_to_save(const MachineFunction *code) {
    const Function *function = code->function;
    if (is_naked(function)) return 0;
    RegSet changed = function->saves_all_registers ? ~(RegSet)0 : code->written;
    if (function->global->options->probe_size) changed |= REG_BIT(probe_register(function));
    return changed & preserved_registers(function, function->signature);
}

/* `depth` is that of the lowest slot. */
static uint32_t size_below_saves(const MachineFunction *code, int64_t depth) {
    const FrameModel *model = code->target->frame;
    const Function *function = code->function;
    int64_t saved = code->frame.saved_size;
    if (is_naked(function)) {
        if (depth > saved) fail(function->trap, "a naked function cannot have a stack frame, but this one needs it");
        return 0;
    }
    bool is_leaf = !function->has_calls && !has_moving_stack(function);
    if (is_leaf && depth - saved <= (model->red_zone ? model->red_zone(function) : 0)) return 0;
    int64_t aligned = (int64_t)align_up((uint64_t)depth, function->module->stack_alignment);
    return (uint32_t)(aligned + outgoing_size(function) - saved);
}

void build_frame(MachineFunction *code) {
    const FrameModel *model = code->target->frame;
    const Function *function = code->function;
    Frame *frame = &code->frame;
    frame->has_frame_pointer = uses_frame_pointer(function);
    check_supported(code);
    function->slots.items[INCOMING_SLOT].offset = function->argument_growth;
    model->plan_saves(code, registers_to_save(code));

    bool is_based_on_record = frame->has_frame_pointer && (model->prefers_frame_pointer || has_moving_stack(function));
    int64_t lowest_offset = place_slots(code, -(int64_t)frame->saved_size, !is_based_on_record);
    frame->size = size_below_saves(code, -lowest_offset);
    /* Such a target has planned for a record, and drops it again if nothing lies below. */
    if (model->has_record_or_nothing && !frame->has_frame_pointer) {
        frame->has_frame_pointer = frame->size != 0;
        if (!frame->size) frame->saved_size = 0;
    }
    frame->local_base = is_based_on_record ? model->frame_pointer : code->target->registers->stack_pointer;
    frame->base_offset = is_based_on_record ? frame->record_offset : (int32_t)(frame->saved_size + frame->size);
    if (!is_naked(function)) write_frame_code(code);
}
