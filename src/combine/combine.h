/* The optimizing tier's work on legal IR, before selection. */
#pragma once

#include "ir/function.h"

/* Leaves no critical edge that could be split, a frequency on each block, and each loop contiguous in the layout. */
void combine(Function *function);
