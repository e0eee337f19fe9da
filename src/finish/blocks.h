/* Allocated code as blocks, which the finishing passes share. A block's number is its label. */
#pragma once
#include "mir/notes.h"

#include "finish/finish.h"

typedef struct MachineBlock {
    MInst *insts; /* without its label, and without a final jump */
    uint32_t count;
    uint32_t next;    /* where control goes on; 0 for nowhere */
    uint32_t forward; /* of one that has been emptied: where its label now stands */
    float frequency, taken_frequency;
    bool is_framed;
    bool is_dispatch; /* it leads straight to a computed goto. Each handler repeats it, to be predicted alone */
    bool is_named;    /* by a table, an address or the unwinder */
    RegSet live_in;
} MachineBlock;

typedef struct Blocks {
    MachineFunction *code;
    VECTOR(MachineBlock) blocks;
    IndexVector order;
} Blocks;

static inline MachineBlock *block_at(const Blocks *b, uint32_t id) { return &b->blocks.items[id]; }

/* The conditional branch that ends a block, or null. */
static inline MInst *branch_of(const Blocks *b, const MachineBlock *block) {
    return block->count && b->code->infos[block->insts[block->count - 1].op].traits & INSTR_BRANCH
               ? &block->insts[block->count - 1]
               : NULL;
}

/* Whether two instructions do the same. */
bool same_inst(const MachineFunction *code, const MInst *a, const MInst *b);

/* peepholes.c, predicate.c, tails.c and layout.c */
void predicate_blocks(Blocks *b);
void improve_blocks(Blocks *b);
void find_dispatches(Blocks *b);
void thread_jumps(Blocks *b);
void merge_tails(Blocks *b);
void lay_out_blocks(Blocks *b);
