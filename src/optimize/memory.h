/* What memory is known to hold at a point of the walk down the dominator tree. */
#pragma once
#include "optimize/optimizer.h"

typedef struct Memory Memory;

Memory *start_memory(Optimizer *o);
void enter_with_memory(Memory *m, BlockId block);
/* To be called for each instruction that the walk passes, after it has been simplified. */
void pass_instruction(Memory *m, Value value);

/* Each takes an instruction whose operands are numbered. The first returns the value that the load gives, or 0, and
 * may first send it to another address. The second says whether memory holds what the store would write. The third
 * may make a copy read from where its source was copied from. */
Value forward_load(Memory *m, Value load);
bool is_redundant_store(Memory *m, Value store);
void forward_copy(Memory *m, Value copy);
/* Turns a load from a choice of addresses, as std::min gives, into a choice of values. Returns that, or 0. */
Value choose_between_loads(Memory *m, Value load);
