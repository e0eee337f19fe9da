/* Register allocation: fills in each operand's real register, and lists the moves between instructions.
 *
 * Both allocators take selected code and leave allocated code, as mir/mir.h describes them. They add the stack slots
 * that they need to the function, and note in `written` and `used_classes` what the frame must know. */
#pragma once
#include "mir/effects.h"

/* For the fast tier. fast.c gives its method. */
void allocate_fast(MachineFunction *code);

/* For the optimizing tier. assign.c gives its method. */
void allocate_well(MachineFunction *code);

/* Follows values through the allocated code, and fails with an internal error where a use may read another one. */
void check_allocation(MachineFunction *code);
/* The same once the frame is built and the code is finished, which check_allocation must have seen before. */
void check_final_code(const MachineFunction *code);
