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
 * the slots are addressed from. A leaf whose slots fit in the red zone leaves the stack pointer at the save area. */
#include "frame/frame.h"

static bool is_naked(const Function *function) { return function_flags(function) & ATTR_NAKED; }

/* Whether the distance from the stack pointer to the slots is known only at run time. */
static bool has_moving_stack(const Function *function) {
    return function->has_dynamic_stack || realigns_stack(function);
}

static void check_supported(const MachineFunction *code) {
    const FrameModel *model = code->target->frame;
    const Function *function = code->function;
    if (model->most_instructions && code->count + code->edits.count > model->most_instructions)
        fail(function->trap, "a function of more than %u instructions is not supported", model->most_instructions);
    if (function->global->options->probe_size && !model->probe_page)
        fail(function->trap, "the attribute \"probe-stack\" is not supported for this target");
    if (!code->frame.has_frame_pointer && !model->has_record_or_nothing) return;
    FOR_EACH(list, code->lists)
        if (list->signature->assembly && list->clobbers & REG_BIT(model->frame_pointer))
            fail(function->trap, "inline assembly clobbers %s, which is the frame pointer here",
                 code->target->registers->register_name(model->frame_pointer));
}

static RegSet registers_to_save(const MachineFunction *code) {
    const Function *function = code->function;
    if (is_naked(function)) return 0;
    RegSet changed = function->saves_all_registers ? ~(RegSet)0 : code->written;
    if (function->global->options->probe_size) changed |= REG_BIT(code->target->frame->probe_register);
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
