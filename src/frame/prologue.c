/* Writes a function's prologue and epilogue as machine instructions. Among them stand M_UNWIND steps, which say what
 * they did in no format's terms. The prologue runs at the start of the function's `frame_block`, and the epilogue
 * before each return or tail call that comes after it.
 *
 * With stack probes, the stack pointer never gets more than a page below the last address that was touched, so it
 * cannot step over a guard page. That must also hold across calls. Where a call pushes its return address, that is the
 * touch. Elsewhere a caller leaves at most `unprobed_at_calls` bytes untouched, and a callee allows for them.
 * A function that moves its stack later, for an alloca, starts with nothing untouched. */
#include "frame/frame.h"

/* Reads the word at the stack pointer, which changes nothing there. */
static void touch_stack(FrameCode *out) {
    const MachineFunction *code = out->code;
    const Function *function = code->function;
    MInst *load = add_frame_inst(out, M_UNDEF, NO_REGISTER, NO_REGISTER, 0);
    code->target->registers->build_move(function, load, class_of(function, function->address_type),
                                        probe_register(function), NO_REGISTER, OUTGOING_SLOT);
    code->target->frame->resolve_slot(code, load);
}

/* Lowers the stack by whole pages in a loop. Meanwhile the place to stop at tells the unwinder where the frame is. */
static void probe_pages(FrameCode *out, int32_t size, int32_t page) {
    MachineFunction *code = out->code;
    const FrameModel *model = code->target->frame;
    int32_t depth = out->depth + size;
    Ref again = label_ref(code->function->id, code->label_count++);
    model->set_probe_limit(out, size);
    if (!out->frame->has_frame_pointer) note_step(out, UNWIND_BASED, probe_register(code->function), depth);
    add_frame_inst(out, M_LABEL, NO_REGISTER, NO_REGISTER, 0)->ref = again;
    model->probe_page(out, page, again);
    if (out->frame->has_frame_pointer)
        note_step(out, UNWIND_LOWERED, NO_REGISTER, size);
    else
        note_step(out, UNWIND_BASED, code->target->registers->stack_pointer, depth);
}

/* Aligning the stack pointer lowers it by less than the alignment, so pages that it may skip are touched before. */
static void align_with_probes(FrameCode *out, int32_t page) {
    const FrameModel *model = out->code->target->frame;
    int64_t alignment = body_alignment(out->code->function);
    if (alignment > page) {
        int32_t skipped = (int32_t)((alignment + page - 1) / page * page);
        probe_pages(out, skipped, page);
        model->move_stack(out, -skipped);
    }
    model->align_stack(out, alignment);
    touch_stack(out);
}

/* Lowers the stack by `size`, and realigns it where the function needs that. Returns whether that took the probe
 * register. `unprobed` counts the bytes between the stack pointer and the last address that was touched. */
static bool lower_with_probes(FrameCode *out, int32_t size, int32_t page) {
    const FrameModel *model = out->code->target->frame;
    Function *function = out->code->function;
    int32_t at_calls = MIN(model->unprobed_at_calls, page / 4 & -(int32_t)function->module->stack_alignment);
    int32_t unprobed = out->frame->saved_size ? 0 : at_calls; /* the save area's lowest word has been written */
    bool probes = unprobed + size >= page;
    if (probes && unprobed) {
        model->move_stack(out, page - unprobed);
        touch_stack(out);
        size -= page - unprobed;
        unprobed = 0;
    }
    if (size >= page && model->probe_below) {
        model->probe_below(out, size - size % page, page);
        model->move_stack(out, size);
    } else {
        if (size >= page) probe_pages(out, size - size % page, page);
        model->move_stack(out, size % page);
    }
    unprobed += size % page;

    bool leaves_too_much = function->has_calls && model->unprobed_at_calls && unprobed > at_calls;
    bool touches_last = unprobed && (leaves_too_much || function->has_dynamic_stack || realigns_stack(function));
    if (touches_last) touch_stack(out);
    if (realigns_stack(function)) align_with_probes(out, page);
    return probes || touches_last || realigns_stack(function);
}

static void write_prologue(FrameCode *out) {
    const FrameModel *model = out->code->target->frame;
    Function *function = out->code->function;
    int32_t page = (int32_t)function->global->options->probe_size;
    if (function->argument_growth) model->shift_frame(out, (int32_t)function->argument_growth);
    model->save_registers(out);
    int32_t size = (int32_t)(out->frame->saved_size + out->frame->size) - out->depth;
    if (page) {
        bool took_probe_register = lower_with_probes(out, size, page);
        /* Only at the entry is that register certain to be free, and only in the usual conventions. */
        if (took_probe_register && passes_argument_in(function->signature, probe_register(function)))
            fail(function->trap, "the arguments leave no register for stack probes");
        if (took_probe_register) function->frame_block = ENTRY_BLOCK;
    } else {
        if (size) model->move_stack(out, size);
        if (realigns_stack(function)) model->align_stack(out, body_alignment(function));
    }
    if (model->move_late_registers) model->move_late_registers(out, true);
}

static void write_epilogue(FrameCode *out) {
    const FrameModel *model = out->code->target->frame;
    const Function *function = out->code->function;
    const Frame *frame = out->frame;
    bool has_moved = frame->size || function->has_dynamic_stack || realigns_stack(function);
    if (model->move_late_registers) model->move_late_registers(out, false);
    if (has_moved && !frame->has_frame_pointer && !model->restores_from_bottom)
        model->move_stack(out, -(int32_t)frame->size);
    model->restore_registers(out, has_moved && frame->has_frame_pointer);
}

void write_frame_code(MachineFunction *code) {
    Frame *frame = &code->frame;
    FrameCode out = {code, frame, &frame->prologue, code->target->frame->return_address_size};
    write_prologue(&out);
    out.insts = &frame->epilogue;
    write_epilogue(&out);
}

InstVector write_popping(MachineFunction *code, const Signature *exit) {
    const Function *function = code->function;
    const FrameModel *model = code->target->frame;
    InstVector insts = {0};
    FrameCode out = {code, &code->frame, &insts, model->return_address_size};
    uint32_t size =
        function->signature->stack_size + function->argument_growth - (exit->is_tail ? exit->stack_size : 0);
    if (size) model->shift_frame(&out, -(int32_t)size);
    return insts;
}
