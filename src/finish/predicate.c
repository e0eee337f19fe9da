/* Replaces a branch around a few instructions by conditional forms of them. */
#include "finish/blocks.h"

enum { MOST_PREDICATED = 5 };

static uint32_t *count_predecessors(const Blocks *b) {
    uint32_t *counts = NEW_ARRAY(b->code->arena, uint32_t, b->blocks.count);
    FOR_EACH(id, b->order) {
        const MachineBlock *block = block_at(b, *id);
        counts[*id] += 2 * (block->is_named || *id == b->code->function->frame_block);
        counts[block->next] += !block->forward || block->is_named;
        if (branch_of(b, block)) counts[branch_of(b, block)->ref.index]++;
    }
    return counts;
}

static bool append_predicated(const Blocks *b, InstVector *out, const MachineBlock *side, const MInst *branch,
                              bool is_taken) {
    for (uint32_t i = 0; i < side->count; i++) {
        MInst inst = side->insts[i];
        if (registers_written(b->code, &inst) & registers_read(b->code, branch) ||
            !b->code->target->finishing->predicate(&inst, branch, is_taken))
            return false;
        if (b->code->function->debug) note_merged(b->code, &inst, &inst);
        out->items[out->count++] = inst;
    }
    return true;
}

static void predicate_sides(Blocks *b, MachineBlock *block, const uint32_t *predecessors) {
    const MInst *branch = branch_of(b, block);
    uint32_t ids[2] = {block->next, branch->ref.index}, ends[2], size = 0;
    for (int i = 0; i < 2; i++) ends[i] = predecessors[ids[i]] == 1 ? block_at(b, ids[i])->next : 0;
    uint32_t join = ends[0] == ids[1] ? ids[1] : ends[1] == ids[0] ? ids[0] : ends[0] == ends[1] ? ends[0] : 0;
    for (int i = 0; i < 2; i++) size += ids[i] == join ? 0 : block_at(b, ids[i])->count;
    if (!join || size > MOST_PREDICATED) return;

    MInst converted[MOST_PREDICATED];
    InstVector out = {converted, 0, MOST_PREDICATED};
    for (int i = 0; i < 2; i++)
        if (ids[i] != join && !append_predicated(b, &out, block_at(b, ids[i]), branch, i)) return;
    MInst *joined = NEW_UNSET(b->code->arena, MInst, block->count + size);
    memcpy(joined, block->insts, --block->count * sizeof(MInst));
    memcpy(joined + block->count, converted, size * sizeof(MInst));
    block->insts = joined;
    block->count += size;
    block->next = join;
    for (int i = 0; i < 2; i++)
        if (ids[i] != join) block_at(b, ids[i])->count = 0;
}

/* The sides are left empty, for thread_jumps to remove. */
void predicate_blocks(Blocks *b) {
    const uint32_t *predecessors = count_predecessors(b);
    FOR_EACH(id, b->order)
        if (branch_of(b, block_at(b, *id))) predicate_sides(b, block_at(b, *id), predecessors);
    thread_jumps(b);
}
