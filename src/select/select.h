/* Instruction selection: turns legal IR into machine instructions, by the target's rules. */
#pragma once
#include "mir/mir.h"

MachineFunction *select_instructions(Function *function);
