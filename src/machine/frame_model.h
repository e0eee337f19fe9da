/* What the frame pass asks of a target: a few facts, and the instructions for each step that it decides on.
 * frame/frame.c draws the frame. */
#pragma once
#include "machine/passes.h"

typedef struct FrameModel {
    uint8_t stack_alignment;
    PhysReg frame_pointer;
    int16_t record_place;         /* from the frame pointer to the caller's, above which the return address lies */
    PhysReg probe_register;       /* the prologue may change it to probe the stack */
    PhysReg spare_probe_register; /* serves where an argument has that one; 0 for none */
    uint8_t return_address_size;  /* the bytes that a call pushes */
    bool prefers_frame_pointer;   /* as the base of slots, where there is one */
    bool has_record_or_nothing;   /* a function with any frame has a frame pointer, which is never allocated */
    bool lacks_record;            /* the frame pointer does not lead to the caller's, nor to the return address */
    bool starts_with_prologue;    /* the unwinder knows of no other place, and of no push in the body */
    bool always_probes;           /* the system grows a stack only by the page that is touched */
    bool restores_from_bottom;    /* `restore_registers` also frees what lies below the save area */
    /* With probes: the most that a caller may leave untouched above the stack pointer, or 0 where a call touches it. */
    uint16_t unprobed_at_calls;
    uint32_t most_instructions; /* in a function, so that a jump reaches across it; 0 for no limit */

    /* The bytes below the stack pointer that a leaf may use. May be null, for none. */
    unsigned (*red_zone)(const Function *function);
    /* Given the registers that the body changes and must preserve, sets the frame's `saved`, `saved_size` and
     * `record_offset`. It may also add a slot to save some in, and decide on a frame pointer. */
    void (*plan_saves)(MachineFunction *code, RegSet changed);

    /* Fills the save area and sets the frame pointer. It may lower the stack further, as far as the frame goes. */
    void (*save_registers)(FrameCode *out);
    /* Undoes that. Unless `needs_reset`, the stack pointer is at the save area; if so, it is anywhere below. */
    void (*restore_registers)(FrameCode *out, bool needs_reset);
    /* Saves or restores the registers that are stored only once the whole frame is there. May be null. */
    void (*move_late_registers)(FrameCode *out, bool saves);
    /* Lowers the stack pointer, or with a negative size raises it, and notes the step. */
    void (*move_stack)(FrameCode *out, int32_t size);
    /* While there is no frame: lowers the frame's address, or with a negative size raises it, and takes the return
     * address along. May be null where no convention pops its arguments. */
    void (*shift_frame)(FrameCode *out, int32_t size);
    void (*align_stack)(FrameCode *out, int64_t alignment);
    /* Sets the probe register to `size` below the stack pointer. This and the next are null without probes. */
    void (*set_probe_limit)(FrameCode *out, int32_t size);
    /* Lowers the stack by a page, writes to it, and goes to `again` unless it has reached the probe register. */
    void (*probe_page)(FrameCode *out, int32_t page, Ref again);
    /* Touches each page of the `size` bytes below the stack pointer, which stays where it is. This is for an unwinder
     * that cannot follow the loop of `probe_page`. May be null. */
    void (*probe_below)(FrameCode *out, int32_t size, int32_t page);

    /* Turns the instruction's slot into a base register and an offset. */
    void (*resolve_slot)(const MachineFunction *code, MInst *inst);
} FrameModel;
