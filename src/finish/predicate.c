/* If-conversion: replaces a branch around a few instructions by conditional forms of them.
 *
 *     if (p0) jump L                  if (!p0) r1 = add(r1, #1)
 *     r1 = add(r1, #1)        =>    L:
 *   L:
 *
 * The two ways of a branch are its *sides*. They must meet again at once: either one side leads to the other, or both
 * lead to the same block. Nothing else may lead to a side that is converted, none of its instructions may change what
 * the branch tests, and the target must have a conditional form of each. */
#include "finish/blocks.h"

enum { MOST_PREDICATED = 5 };

/* A block that is entered in ways that are not seen here, or that has the prologue, counts as having several. */
static uint32_t *count_predecessors(const Blocks *b) {
    uint32_t *counts = NEW_ARRAY(b->code->arena, uint32_t, b->blocks.count);
    FOR_EACH(id, b->order) {
        const MachineBlock *block = block_at(b, *id);
        if (block->is_named || *id == b->code->function->frame_block) counts[*id] += 2;
        if (!block->forward || block->is_named) counts[block->next]++;
        if (branch_of(b, block)) counts[branch_of(b, block)->ref.index]++;
    }
    return counts;
}

static bool append_predicated(const Blocks *b, InstVector *out, const MachineBlock *side, const MInst *branch,
                              bool is_taken) {
    for (uint32_t i = 0; i < side->count; i++) {
        MInst inst = side->insts[i];
        if (registers_written(b->code, &inst) & registers_read(b->code, branch)) return false;
        if (!b->code->target->finishing->predicate(&inst, branch, is_taken)) return false;
        if (b->code->function->debug) note_merged(b->code, &inst, &inst);
        assert(out->count < out->capacity);
        out->items[out->count++] = inst;
    }
    return true;
}

/* Where the two sides meet, which may be one of them. 0 where they do not. */
static uint32_t find_join(const Blocks *b, uint32_t untaken, uint32_t taken, const uint32_t *predecessors) {
    uint32_t after_untaken = predecessors[untaken] == 1 ? block_at(b, untaken)->next : 0;
    uint32_t after_taken = predecessors[taken] == 1 ? block_at(b, taken)->next : 0;
    if (after_untaken == taken) return taken;
    if (after_taken == untaken) return untaken;
    return after_untaken == after_taken ? after_taken : 0;
}

static void predicate_sides(Blocks *b, MachineBlock *block, const uint32_t *predecessors) {
    const MInst *branch = branch_of(b, block);
    uint32_t join = find_join(b, block->next, branch->ref.index, predecessors);
    if (!join) return;
    MachineBlock nothing = {0};
    MachineBlock *untaken = block->next == join ? &nothing : block_at(b, block->next);
    MachineBlock *taken = branch->ref.index == join ? &nothing : block_at(b, branch->ref.index);
    uint32_t size = untaken->count + taken->count;
    if (size > MOST_PREDICATED) return;

    MInst converted[MOST_PREDICATED];
    InstVector out = {converted, 0, MOST_PREDICATED};
    if (!append_predicated(b, &out, untaken, branch, false)) return;
    if (!append_predicated(b, &out, taken, branch, true)) return;
    MInst *joined = NEW_UNSET(b->code->arena, MInst, block->count + size);
    uint32_t kept = block->count - 1; /* all but the branch */
    memcpy(joined, block->insts, kept * sizeof(MInst));
    memcpy(joined + kept, converted, size * sizeof(MInst));
    block->insts = joined;
    block->count = kept + size;
    block->next = join;
    untaken->count = 0;
    taken->count = 0;
}

/* The sides are left empty, for thread_jumps to remove. */
void predicate_blocks(Blocks *b) {
    const uint32_t *predecessors = count_predecessors(b);
    FOR_EACH(id, b->order)
        if (branch_of(b, block_at(b, *id))) predicate_sides(b, block_at(b, *id), predecessors);
    thread_jumps(b);
}
