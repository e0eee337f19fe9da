#pragma once
#include "machine/target.h"

/* Gives an x86-64 instruction the mask and the broadcast that the bits of `choice` ask for, where its row takes them.
 */
void add_evex_options(const Target *target, MInst *inst, uint64_t choice);
/* None, for the other targets. */
RegSet evex_only_registers(const Target *target);
