/* Orders the blocks such that the most frequent edges fall through, and writes them out as one array. */
#include "finish/blocks.h"

#include "ir/cfg.h"
#include "support/sort.h"

enum { LONGEST_REPEATED_RETURN = 2 };

/* Blocks that follow each other. */
typedef struct Chain {
    uint32_t after, before;
    uint32_t far_end; /* of the first block, the last; and the other way round */
    uint32_t place, references;
    uint32_t first_alias, next_alias;
    bool is_placed, starts_hot_loop;
} Chain;

typedef struct Layout {
    Blocks *b;
    Chain *chains;
    IndexVector order;
} Layout;

static bool has_epilogue(const Blocks *b, const MachineBlock *block) {
    const Frame *frame = &b->code->frame;
    return block->is_framed && (frame->saved || frame->size || frame->has_frame_pointer);
}

/* Of the instructions with a list, only a final return or jump may be repeated. */
static bool can_repeat(const Blocks *b, uint32_t id) {
    const MachineBlock *block = block_at(b, id);
    if (!id || id == b->code->function->frame_block || branch_of(b, block)) return false;
    for (uint32_t i = 0; i < block->count; i++)
        if (block->insts[i].flags & M_HAS_LIST && (block->next || i + 1 < block->count)) return false;
    return true;
}

/* An optimizer may have moved what several handlers end with into blocks before the jump's. Those count too. A
 * short dispatch is always repeated, and longer ones while they at most triple the code. */
void find_dispatches(Blocks *b) {
    enum { SHORT_DISPATCH = 24, SHORT_DISPATCH_FOR_SIZE = 6, MOST_GROWTH = 2 };
    const Function *function = b->code->function;
    Arena *arena = b->code->arena;
    IndexVector work = {0};
    FOR_EACH(id, function->layout)
        if (inst_of(function, block_of(function, *id)->end - 1)->op == OP_INDIRECT_JUMP) PUSH(arena, work, *id);
    if (!work.count) return;
    Cfg cfg = {.function = function};
    find_predecessors(&cfg);
    bool saves_size = function_flags(function) & ATTR_OPTSIZE;
    uint64_t room = saves_size ? 0 : MOST_GROWTH * (uint64_t)b->code->count;
    uint32_t *lengths = NEW_ARRAY(arena, uint32_t, b->blocks.count); /* from each block's start to the jump */
    while (work.count) {
        uint32_t id = work.items[--work.count];
        MachineBlock *block = block_at(b, id);
        if (!can_repeat(b, id)) continue;
        lengths[id] = block->count + lengths[block->next];
        uint32_t copies = cfg.predecessor_start[id + 1] - cfg.predecessor_start[id];
        if (lengths[id] > (saves_size ? SHORT_DISPATCH_FOR_SIZE : SHORT_DISPATCH)) {
            uint64_t growth = (uint64_t)lengths[id] * (copies - 1);
            if (growth > room) continue;
            room -= growth;
        }
        block->is_dispatch = true;
        for (uint32_t i = cfg.predecessor_start[id]; i < cfg.predecessor_start[id + 1]; i++)
            if (block_at(b, cfg.predecessors[i])->next == id) PUSH(arena, work, cfg.predecessors[i]);
    }
}

/* A copy of the block is better than a jump to it: it is a bare return, or part of a dispatch. */
static bool is_repeated(const Blocks *b, uint32_t id) {
    const MachineBlock *block = block_at(b, id);
    if (block->is_dispatch) return true;
    return block->count && block->count <= LONGEST_REPEATED_RETURN && !block->next && can_repeat(b, id) &&
           block->insts[block->count - 1].op == b->code->target->selection->return_opcode && !has_epilogue(b, block);
}

/* A branch to a tail call that needs no epilogue can go to the callee itself. */
static void shorten_tail_call(const Blocks *b, MachineBlock *block) {
    MInst *branch = branch_of(b, block);
    for (int inverts = 0; branch && b->code->target->finishing->branches_reach_symbols && inverts < 2; inverts++) {
        uint32_t id = inverts ? block->next : branch->ref.index;
        const MachineBlock *to = block_at(b, id);
        const InstrInfo *info = to->count == 1 ? &b->code->infos[to->insts->op] : NULL;
        const Function *function = b->code->function;
        if (function_flags(function) & ATTR_HARDEN_LOADS || function->global->options->zeroed_registers) return;
        if (!info || !(info->traits & INSTR_LEAVES) || info->uses || !to->insts->ref.kind || has_epilogue(b, to) ||
            b->code->used_classes & b->code->target->encoder->classes_to_clear)
            continue;
        if (inverts) block->next = branch->ref.index;
        if (inverts) b->code->target->finishing->invert_branch(branch);
        branch->ref = to->insts->ref;
        return;
    }
}

static void chain_blocks(Layout *l) {
    Blocks *b = l->b;
    RankedVector edges = {0}; /* each is twice its block, plus 1 for a branch that is taken */
    RESERVE(b->code->arena, edges, 2 * (size_t)b->order.count);
    FOR_EACH(id, b->order) {
        MachineBlock *block = block_at(b, *id);
        l->chains[*id].far_end = *id;
        if (block->forward) continue;
        shorten_tail_call(b, block);
        const MInst *branch = branch_of(b, block);
        float taken = branch ? block->taken_frequency : 0;
        /* Falling through in place of a jump also saves the instruction. */
        if (block->next && (branch || !is_repeated(b, block->next)))
            PUSH(b->code->arena, edges, (Ranked){(block->frequency - taken) * (branch ? 1 : 1.25F), 2 * *id});
        if (branch && branch->ref.kind == REF_LABEL)
            PUSH(b->code->arena, edges,
                 (Ranked){b->code->infos[branch->op].traits & INSTR_ENDS_LOOP ? 0 : taken, 2 * *id + 1});
    }
    sort_by_weight(b->code->arena, &edges);
    FOR_EACH(edge, edges) {
        uint32_t source = edge->index / 2,
                 target = edge->index % 2 ? branch_of(b, block_at(b, source))->ref.index : block_at(b, source)->next;
        Chain *from = &l->chains[source], *to = &l->chains[target];
        to->references++;
        if (from->after || to->before || from->far_end == target) continue;
        from->after = target;
        to->before = source + 1;
        uint32_t first = from->far_end, last = to->far_end;
        l->chains[first].far_end = last;
        l->chains[last].far_end = first;
    }
}

static void place_chain(Layout *l, uint32_t member) {
    while (l->chains[member].before) member = l->chains[member].before - 1;
    do {
        l->chains[member].is_placed = true;
        l->chains[member].place = l->order.count;
        PUSH(l->b->code->arena, l->order, member);
    } while ((member = l->chains[member].after));
}

/* Cold code goes last, but the blocks with a frame stay together, so that unwind tables change state twice at most. */
static void order_chains(Layout *l) {
    const Blocks *b = l->b;
    place_chain(l, ENTRY_BLOCK);
    if (!l->chains[b->code->function->frame_block].is_placed) place_chain(l, b->code->function->frame_block);
    for (int round = 0; round < 3; round++) {
        FOR_EACH(id, b->order) {
            const MachineBlock *block = block_at(b, *id);
            bool is_needed = !block->forward && (block->is_named || l->chains[*id].references || !is_repeated(b, *id));
            if (l->chains[*id].is_placed || !is_needed || (round < 2 && !block->is_framed) ||
                (!round && block->frequency < 0.002F))
                continue;
            place_chain(l, *id);
        }
    }
}

static void find_hot_loops(Layout *l) {
    const Blocks *b = l->b;
    FOR_EACH(id, l->order) {
        const MachineBlock *block = block_at(b, *id);
        const MInst *branch = branch_of(b, block);
        for (int is_taken = 0; is_taken <= (branch && branch->ref.kind == REF_LABEL); is_taken++) {
            uint32_t to = is_taken ? branch->ref.index : block->next;
            float weight = is_taken ? block->taken_frequency : block->frequency - (branch ? block->taken_frequency : 0);
            if (to && l->chains[to].is_placed && l->chains[to].place <= l->chains[*id].place && weight > 4 &&
                weight > 0.6F * block_at(b, to)->frequency)
                l->chains[to].starts_hot_loop = true;
        }
    }
}

static void add_with_label(const Blocks *b, InstVector *out, unsigned op, uint32_t label) {
    PUSH(b->code->arena, *out, blank_inst(op));
    LAST(*out).ref = label_ref(b->code->function->id, label);
}

static void add_body(const Blocks *b, InstVector *out, const MachineBlock *block) {
    RESERVE(b->code->arena, *out, block->count + 1);
    if (block->count) memcpy(out->items + out->count, block->insts, block->count * sizeof(MInst));
    out->count += block->count;
}

static void write_block(const Layout *l, InstVector *out, uint32_t place) {
    const Blocks *b = l->b;
    uint32_t id = l->order.items[place], following = place + 1 < l->order.count ? l->order.items[place + 1] : 0,
             start = out->count;
    const MachineBlock *block = block_at(b, id);
    for (uint32_t alias = l->chains[id].first_alias; alias; alias = l->chains[alias].next_alias)
        add_with_label(b, out, M_LABEL, alias);
    add_with_label(b, out, M_LABEL, id);
    for (uint32_t at = start; !block->is_framed && at < out->count; at++)
        out->items[at].label_flags = LABEL_IS_FRAMELESS;
    if (place && !block_at(b, l->order.items[place - 1])->next) out->items[start].label_flags |= LABEL_FOLLOWS_END;
    if (l->chains[id].starts_hot_loop && !(function_flags(b->code->function) & ATTR_OPTSIZE))
        out->items[start].alignment = b->code->target->costs->loop_alignment;
    add_body(b, out, block);
    const MInst *branch = branch_of(b, block);
    if (!block->next || block->next == following) return;
    bool shares_dispatch = block_at(b, block->next)->is_dispatch && l->chains[block->next].references > 1;
    if (branch ? shares_dispatch && branch->ref.index != following : is_repeated(b, block->next)) {
        for (uint32_t copied = block->next; copied; copied = block_at(b, copied)->next)
            add_body(b, out, block_at(b, copied));
        return;
    }
    /* Of two ways that both need a jump, the more frequent takes the first. */
    uint32_t next = block->next;
    if (branch && branch->ref.kind == REF_LABEL &&
        (branch->ref.index == following || 2 * block->taken_frequency < block->frequency) &&
        b->code->target->finishing->invert_branch(&LAST(*out))) {
        LAST(*out).ref.index = next;
        next = branch->ref.index;
    }
    if (next != following) add_with_label(b, out, b->code->target->selection->jump_opcode, next);
}

/* Tells each counted loop where its rounds start, and drops the labels that would only keep packets apart. */
static void settle_labels(const Layout *l, InstVector *out) {
    const Blocks *b = l->b;
    const MachineFunction *code = b->code;
    uint32_t *starts = NEW_ARRAY(code->arena, uint32_t, b->blocks.count), kept = 0;
    FOR_EACH(inst, *out) {
        if (code->infos[inst->op].traits & INSTR_ENDS_LOOP) starts[inst->imm] = inst->ref.index;
        if (code->infos[inst->op].traits & INSTR_BRANCH) block_at(b, inst->ref.index)->is_named = true;
    }
    uint8_t state = 0;
    FOR_EACH(inst, *out) {
        if (code->infos[inst->op].traits & INSTR_STARTS_LOOP)
            inst->ref = label_ref(code->function->id, starts[inst->imm]);
        bool is_idle = inst->op == M_LABEL && kept && !block_at(b, inst->ref.index)->is_named && !inst->alignment &&
                       (inst->label_flags & LABEL_IS_FRAMELESS) == state &&
                       inst->ref.index != code->function->frame_block;
        if (inst->op == M_LABEL) state = inst->label_flags & LABEL_IS_FRAMELESS;
        if (!is_idle) out->items[kept++] = *inst;
    }
    out->count = kept;
}

void lay_out_blocks(Blocks *b) {
    Layout l = {b, NEW_ARRAY(b->code->arena, Chain, b->blocks.count), {0}};
    FOR_EACH(id, b->order) {
        if (!block_at(b, *id)->forward) continue;
        uint32_t host = block_at(b, *id)->next;
        block_at(b, host)->is_named |= block_at(b, *id)->is_named;
        l.chains[*id].next_alias = l.chains[host].first_alias;
        if (block_at(b, *id)->is_named) l.chains[host].first_alias = *id;
    }
    chain_blocks(&l);
    order_chains(&l);
    find_hot_loops(&l);
    InstVector out = {0};
    size_t size = 0;
    FOR_EACH(id, l.order) size += block_at(b, *id)->count + 2;
    RESERVE(b->code->arena, out, size + 1);
    for (uint32_t place = 0; place < l.order.count; place++) write_block(&l, &out, place);
    if (b->code->target->finishing->packets) settle_labels(&l, &out);
    b->code->insts = out.items;
    b->code->count = out.count;
}
