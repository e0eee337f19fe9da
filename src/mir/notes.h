/* What the passes over machine code tell of a function with debug information. From allocation on, each instruction
 * names a note, in a field that has no other use by then. */
#pragma once
#include "ir/debug.h"
#include "mir/mir.h"

enum { NOTE_SLOT = BASE_SLOT };

static inline bool holds_phi(const MachineFunction *code, Reg reg) {
    return reg < code->function->insts.count && inst_of(code->function, reg)->op == OP_PHI;
}
/* The instructions that were selected since the last call, `count` in all by now, have the position of `value`. */
void note_selected(Function *function, size_t count, Value value);
/* The copy at that place in the selected code is dropped, and its source is read in place of its result. */
void note_dropped_copy(MachineFunction *code, uint32_t at);
/* The phi that `copy` reads is in that register, or else that slot, as its block starts. */
void note_arrival(MachineFunction *code, BlockId block, const MInst *copy, PhysReg reg, SlotId slot);
void forget_arrivals(const MachineFunction *code, BlockId block);
void note_allocated(MachineFunction *code);
/* For the instruction that an edit has become. */
void note_edit(const MachineFunction *code, MInst *inst, const Edit *edit);
/* `inst` was made in the place of `old`. */
void note_rewritten(const MachineFunction *code, MInst *inst, const MInst *old);
/* `kept` now also does the work of `dropped`. With itself for that, it now runs only under a condition. */
void note_merged(const MachineFunction *code, MInst *kept, const MInst *dropped);
