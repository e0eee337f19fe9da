/* Allocated code as blocks, which the finishing passes share. A block's number is its label.
 *
 * A block ends in one of three ways. With `next` alone, control goes on there. With a conditional branch as its last
 * instruction too, `next` is the way that is not taken. With no `next`, its last instruction leaves the function,
 * traps, or jumps through a register. Jumps are no instructions until layout, which makes those that it needs. Block 0
 * is the entry, and nothing leads to it, so 0 also stands for none. */
#pragma once
#include "mir/notes.h"

#include "finish/finish.h"

#include <assert.h>

typedef struct MachineBlock {
    MInst *insts; /* without its label, and without a final jump */
    uint32_t count;
    uint32_t next;    /* where control goes on; 0 for nowhere */
    uint32_t forward; /* of one that has been emptied: where its label now stands */
    float frequency;
    float taken_frequency; /* of its conditional branch */
    bool is_framed;        /* it runs with the frame in place */
    bool is_dispatch;      /* it leads straight to a computed goto. Each handler repeats it, to be predicted alone */
    bool is_named;         /* by a table, an address or the unwinder */
    RegSet live_in;        /* only while the peepholes run */
} MachineBlock;

typedef struct Blocks {
    MachineFunction *code;
    VECTOR(MachineBlock) blocks;
    IndexVector order; /* as selected, then the blocks that were made here */
} Blocks;

static inline MachineBlock *block_at(const Blocks *b, uint32_t id) { return &b->blocks.items[id]; }

/* The conditional branch that ends a block, or null. */
static inline MInst *branch_of(const Blocks *b, const MachineBlock *block) {
    if (!block->count) return NULL;
    MInst *last = &block->insts[block->count - 1];
    return b->code->infos[last->op].traits & INSTR_BRANCH ? last : NULL;
}

/* Whether two instructions do the same. */
bool same_inst(const MachineFunction *code, const MInst *a, const MInst *b);

/* peepholes.c. It reads the IR's flow graph, so it must run before any pass changes the edges. */
void improve_blocks(Blocks *b);

/* predicate.c */
void predicate_blocks(Blocks *b);

/* tails.c */
/* Leads every edge past empty blocks, and drops each branch whose two ways lead to one block. */
void thread_jumps(Blocks *b);
void merge_tails(Blocks *b);

/* layout.c */
/* Sets `is_dispatch`. It reads the IR's flow graph too. */
void find_dispatches(Blocks *b);
/* Replaces the function's code with the blocks, in their final order. */
void lay_out_blocks(Blocks *b);
