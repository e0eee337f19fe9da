/* Branch folding: skips empty blocks, and lets blocks that end alike share their ends.
 *
 * Tail merging takes two blocks that go on to the same place and end in the same instruction, and moves that
 * instruction to a block of its own. It repeats that while the ends match:
 *
 *     A: x; s; t; jump C            A: x; jump S
 *     B: y; s; t; jump C     =>     B: y; jump S
 *                                   S: s; t; jump C       (two blocks of one instruction, which layout puts together)
 *
 * That saves room and may cost a jump, so it leaves alone the blocks that run more than once in a call. A hash table of
 * endings finds each partner, so the work is linear in the instructions. */
#include "finish/blocks.h"

/* The block that a label now stands for, past those that were emptied. */
static uint32_t destination(const Blocks *b, uint32_t id) {
    uint32_t last = id;
    while (block_at(b, last)->forward) last = block_at(b, last)->forward;
    if (last != id) block_at(b, id)->forward = last;
    return last;
}

/* An empty block is still needed as the entry, for the prologue, as an endless loop, or as a handler that will get its
 * own copy of a dispatch. */
static bool can_skip(const Blocks *b, uint32_t id) {
    const MachineBlock *block = block_at(b, id);
    if (block->count || !block->next || id == ENTRY_BLOCK || id == b->code->function->frame_block) return false;
    uint32_t next = destination(b, block->next);
    bool is_handler = block->is_named && block_at(b, next)->is_dispatch;
    return !is_handler && next != id;
}

void thread_jumps(Blocks *b) {
    for (uint32_t place = b->order.count; place--;) {
        uint32_t id = b->order.items[place];
        MachineBlock *block = block_at(b, id);
        const MInst *branch = branch_of(b, block);
        if (branch && destination(b, branch->ref.index) == destination(b, block->next)) block->count--;
        if (can_skip(b, id)) block->forward = block->next;
        if (block->forward && b->code->function->debug) forget_arrivals(b->code, id);
    }
    FOR_EACH(id, b->order) {
        MachineBlock *block = block_at(b, *id);
        MInst *branch = branch_of(b, block);
        if (branch) branch->ref.index = destination(b, branch->ref.index);
        block->next = destination(b, block->next);
    }
}

/* An open hash table of blocks, by their last instruction and where they go on. An entry goes stale when its block
 * changes, so each is compared anew. */
typedef struct Endings {
    uint32_t *blocks; /* 0 where empty */
    uint32_t mask;
    uint32_t filled;
} Endings;

static const MInst *last_of(const MachineBlock *block) {
    assert(block->count);
    return &block->insts[block->count - 1];
}

static uint32_t hash_ending(const MachineBlock *block) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const MInst *last = last_of(block);
    uint64_t hash = block->next + ((uint64_t)last->op << 32) + (uint64_t)last->imm * 31 + (uint64_t)last->disp * 1021;
    hash *= golden_ratio;
    hash ^= hash >> 32 ^ load_little(last->phys, sizeof last->phys) ^ load_little(&last->ref, 8);
    return (uint32_t)(hash * golden_ratio >> 32);
}

static bool end_alike(const Blocks *b, const MachineBlock *other, const MachineBlock *block) {
    return other != block && other->count && other->next == block->next && other->is_framed == block->is_framed &&
           same_inst(b->code, last_of(other), last_of(block));
}

/* The entry of another block that ends as this one does, or else the empty entry where this one belongs. */
static uint32_t *find_ending(const Blocks *b, const Endings *endings, const MachineBlock *block) {
    uint32_t at = hash_ending(block) & endings->mask;
    while (endings->blocks[at] && !end_alike(b, block_at(b, endings->blocks[at]), block)) at = (at + 1) & endings->mask;
    return &endings->blocks[at];
}

/* The table does not grow. Once it is half full, further endings are not noted. */
static void note_ending(const Blocks *b, Endings *endings, uint32_t id) {
    uint32_t *entry = find_ending(b, endings, block_at(b, id));
    if (*entry || endings->filled >= endings->mask / 2) return;
    *entry = id;
    endings->filled++;
}

/* Returns a block that holds only the last instruction of this one. Making it may move all blocks. */
static uint32_t split_off_end(Blocks *b, uint32_t id) {
    MachineBlock *block = block_at(b, id);
    if (block->count == 1 && id != b->code->function->frame_block) return id;
    uint32_t label = b->code->label_count++;
    assert(label == b->blocks.count);
    MachineBlock end = *block;
    end.insts += block->count - 1;
    end.count = 1;
    end.is_named = false;
    block->count--;
    block->next = label;
    PUSH(b->code->arena, b->blocks, end);
    PUSH(b->code->arena, b->order, label);
    return label;
}

/* A return is worth a jump only where its epilogue restores several registers. */
static bool may_share_end(const Blocks *b, const MachineBlock *block) {
    const float once_per_call = 1.01F; /* with room for rounding */
    if (!block->count || block->forward || branch_of(b, block) || block->frequency > once_per_call) return false;
    if (block_at(b, block->next)->is_dispatch) return false; /* each handler gets its own copy of that */
    unsigned traits = b->code->infos[last_of(block)->op].traits;
    if (!(traits & INSTR_LEAVES)) return !(traits & INSTR_ENDS);
    RegSet saved = b->code->frame.saved;
    bool saves_several = saved & (saved - 1);
    return block->is_framed && saves_several;
}

void merge_tails(Blocks *b) {
    uint32_t size = (uint32_t)round_up_to_power_of_two(4 * (uint64_t)b->order.count);
    Endings endings = {NEW_ARRAY(b->code->arena, uint32_t, size), size - 1, 0};
    for (uint32_t place = b->order.count - 1; place > 0; place--) {
        uint32_t id = b->order.items[place];
        while (may_share_end(b, block_at(b, id))) {
            uint32_t *entry = find_ending(b, &endings, block_at(b, id));
            uint32_t other = *entry;
            if (!other) {
                note_ending(b, &endings, id);
                break;
            }
            uint32_t shared = split_off_end(b, other);
            *entry = shared;
            if (shared != other && block_at(b, other)->count) note_ending(b, &endings, other);
            block_at(b, shared)->frequency += block_at(b, id)->frequency;
            if (b->code->function->debug) {
                note_merged(b->code, block_at(b, shared)->insts, last_of(block_at(b, id)));
                forget_arrivals(b->code, shared);
            }
            block_at(b, id)->count--;
            block_at(b, id)->next = shared;
        }
    }
}
