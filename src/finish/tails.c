/* Branch folding: skips empty blocks, and lets blocks that end alike share their ends. */
#include "finish/blocks.h"

static uint32_t destination(const Blocks *b, uint32_t id) {
    uint32_t last = id;
    while (block_at(b, last)->forward) last = block_at(b, last)->forward;
    if (last != id) block_at(b, id)->forward = last;
    return last;
}

void thread_jumps(Blocks *b) {
    for (uint32_t place = b->order.count; place--;) {
        uint32_t id = b->order.items[place];
        MachineBlock *block = block_at(b, id);
        const MInst *branch = branch_of(b, block);
        if (branch && destination(b, branch->ref.index) == destination(b, block->next)) block->count--;
        bool is_handler = block->is_named && block_at(b, destination(b, block->next))->is_dispatch;
        if (id && id != b->code->function->frame_block && !block->count && block->next && !is_handler &&
            destination(b, block->next) != id)
            block->forward = block->next;
        if (block->forward && b->code->function->debug) forget_arrivals(b->code, id);
    }
    FOR_EACH(id, b->order) {
        MachineBlock *block = block_at(b, *id);
        MInst *branch = branch_of(b, block);
        if (branch) branch->ref.index = destination(b, branch->ref.index);
        block->next = destination(b, block->next);
    }
}

/* Blocks, by their last instruction and where they go on. An entry goes stale when its block changes. */
typedef struct Endings {
    uint32_t *blocks, mask, filled;
} Endings;

static const MInst *last_of(const MachineBlock *block) { return &block->insts[block->count - 1]; }

static uint32_t *find_ending(const Blocks *b, const Endings *endings, const MachineBlock *block) {
    const MInst *last = last_of(block);
    uint64_t hash =
        (block->next + ((uint64_t)last->op << 32) + (uint64_t)last->imm * 31 + (uint64_t)last->disp * 1021) *
        0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32 ^ load_little(last->phys, 8) ^ load_little(&last->ref, 8)) * 0x9e3779b97f4a7c15;
    for (uint32_t at = (uint32_t)(hash >> 32) & endings->mask;; at = (at + 1) & endings->mask) {
        const MachineBlock *other = block_at(b, endings->blocks[at]);
        if (!endings->blocks[at] || (other != block && other->count && other->next == block->next &&
                                     other->is_framed == block->is_framed && same_inst(b->code, last_of(other), last)))
            return &endings->blocks[at];
    }
}

static void note_ending(const Blocks *b, Endings *endings, uint32_t id) {
    uint32_t *place = find_ending(b, endings, block_at(b, id));
    if (!*place && endings->filled++ < endings->mask / 2) *place = id;
}

/* A block that holds only the last instruction of this one. */
static uint32_t split_off_end(Blocks *b, uint32_t id) {
    MachineBlock end = *block_at(b, id);
    if (end.count == 1 && id != b->code->function->frame_block) return id;
    end.insts += --block_at(b, id)->count;
    end.count = 1;
    end.is_named = false;
    PUSH(b->code->arena, b->blocks, end);
    PUSH(b->code->arena, b->order, b->code->label_count);
    return block_at(b, id)->next = b->code->label_count++;
}

/* A return is worth a jump only where it has an epilogue. */
static bool may_share_end(const Blocks *b, const MachineBlock *block) {
    const Frame *frame = &b->code->frame;
    if (!block->count || block->forward || branch_of(b, block) || block->frequency > 1.01F) return false;
    if (block_at(b, block->next)->is_dispatch) return false; /* each handler gets its own copy of that */
    unsigned traits = b->code->infos[last_of(block)->op].traits;
    return traits & INSTR_LEAVES ? block->is_framed && frame->saved & (frame->saved - 1) : !(traits & INSTR_ENDS);
}

void merge_tails(Blocks *b) {
    uint32_t size = (uint32_t)round_up_to_power_of_two(4 * (uint64_t)b->order.count);
    Endings endings = {NEW_ARRAY(b->code->arena, uint32_t, size), size - 1, 0};
    for (uint32_t place = b->order.count; --place;) {
        uint32_t id = b->order.items[place];
        while (may_share_end(b, block_at(b, id))) {
            uint32_t *entry = find_ending(b, &endings, block_at(b, id)), other = *entry;
            if (!other) {
                note_ending(b, &endings, id);
                break;
            }
            uint32_t shared = *entry = split_off_end(b, other);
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
