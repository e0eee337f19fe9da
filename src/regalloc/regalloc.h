/* Register allocation: fills in each operand's real register, and lists the moves between instructions. */
#pragma once
#include "mir/effects.h"

/* One pass. A region is a run of blocks that control enters only at the top; within it, values stay in registers.
 * A value that two regions know is stored as it is defined, and loaded where a region needs it. */
void allocate_fast(MachineFunction *code);

/* Coalesces, weighs by frequency, splits and rematerializes. */
void allocate_well(MachineFunction *code);

/* Follows values through the allocated code, and fails with an internal error where a use may read another one. */
void check_allocation(MachineFunction *code);
/* The same once the frame is built and the code is finished, which check_allocation must have seen before. */
void check_final_code(const MachineFunction *code);
