/* Notes what each instruction of a prologue or an epilogue does to the frame, and follows the frame's address through
 * those steps. The platform's UnwindFormat prints or encodes them. */
#include "code/unwind_format.h"

#include <assert.h>

void begin_unwinding(Emitter *e) {
    e->unwinding.is_wanted = true;
    e->unwinding.address = (FrameAddress){e->target->registers->stack_pointer, e->target->frame->return_address_size};
    if (e->as_text) unwind_format(e->module)->print_function_start(e);
}

void end_unwinding(Emitter *e) {
    assert(e->unwinding.is_wanted && !e->unwinding.waiting.count);
    if (e->as_text) unwind_format(e->module)->print_function_end(e);
}

static void follow_frame_address(Emitter *e, const NotedStep *step) {
    Unwinding *unwinding = &e->unwinding;
    switch (step->kind) {
    case UNWIND_LOWERED:
        if (unwinding->address.base == e->target->registers->stack_pointer) unwinding->address.offset += step->bytes;
        break;
    case UNWIND_BASED: unwinding->address = (FrameAddress){step->reg, step->bytes}; break;
    case UNWIND_REMEMBER:
        assert(unwinding->remembered_count < MOST_REMEMBERED);
        unwinding->remembered[unwinding->remembered_count++] = unwinding->address;
        break;
    case UNWIND_RECALL:
        assert(unwinding->remembered_count);
        unwinding->address = unwinding->remembered[--unwinding->remembered_count];
        break;
    case UNWIND_COMPLETE: unwinding->is_complete = true; break;
    default: break;
    }
}

static inline void place_step(Emitter *e, NotedStep *step) {
    step->place = current_place(e);
    if (e->as_text)
        unwind_format(e->module)->print_step(e, step);
    else
        PUSH(e->arena, e->unwinding.steps, *step);
}

void emit_unwind_step(Emitter *e, UnwindStep kind, PhysReg reg, int32_t bytes) {
    if (!e->unwinding.is_wanted || e->unwinding.is_complete) return;
    NotedStep step = {.kind = kind, .reg = reg, .bytes = bytes, .before = e->unwinding.address};
    follow_frame_address(e, &step);
    if (holds_instructions(e))
        PUSH(e->arena, e->unwinding.waiting, step);
    else
        place_step(e, &step);
}

void release_unwind_steps(Emitter *e) {
    FOR_EACH(step, e->unwinding.waiting) place_step(e, step);
    e->unwinding.waiting.count = 0;
}
