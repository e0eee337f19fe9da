/* Orders the blocks so that the most frequent edges fall through, and writes them out as one array.
 *
 * The method is the bottom-up one of Pettis and Hansen ("Profile guided code positioning", 1990). Each block starts as
 * a *chain* of its own. Edges are taken from the most frequent down, and one that leads from the end of a chain to the
 * start of another joins the two. The entry's chain goes first, and the others follow in the order of the input, cold
 * ones last.
 *
 *     A: branch to C, 9 times in 10         A: inverted branch to B
 *     B: ...; jump D                 =>     C: ...
 *     C: ...; jump D                        D: ...
 *     D: ...                                B: ...; jump D
 *
 * As blocks are written, each gets the jump that it still needs. In place of a jump, a block gets a copy of a bare
 * return, or of a *dispatch*: the code that leads up to a computed goto, which is better predicted where each *handler*
 * (a block that the goto leads to) has its own. The heads of hot loops are aligned. The cost is that of sorting the
 * edges. */
#include "finish/blocks.h"

#include "ir/cfg.h"
#include "support/sort.h"

enum { LONGEST_REPEATED_RETURN = 2 };

/* Frequencies count from 1 for each call of the function. */
static const float COLD_FREQUENCY = 0.002F;
static const float HOT_LOOP_FREQUENCY = 4;
static const float HOT_LOOP_SHARE = 0.6F;    /* of the runs of its head, that come by the edge back */
static const float SAVED_JUMP_BONUS = 1.25F; /* to fall through in place of a jump also saves the instruction */

/* A block's place in its chain, and in the layout. */
typedef struct Chain {
    uint32_t after;      /* the next block, or 0 */
    uint32_t before;     /* the block before, plus 1 */
    uint32_t far_end;    /* of the first block, the last; and the other way round */
    uint32_t place;      /* in the layout's order */
    uint32_t references; /* the edges that lead to it, without those that get a copy of it */
    /* A list of the emptied blocks that are still named, and whose labels now stand here. */
    uint32_t first_alias, next_alias;
    bool is_placed, starts_hot_loop;
} Chain;

typedef struct Layout {
    Blocks *b;
    Chain *chains; /* of each block */
    IndexVector order;
} Layout;

static bool has_epilogue(const Blocks *b, const MachineBlock *block) {
    const Frame *frame = &b->code->frame;
    if (b->code->function->signature->is_popped) return true;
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
    Arena *arena = b->code->function->stage_arena;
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

static bool is_bare_tail_call(const Blocks *b, const MachineBlock *block) {
    if (block->count != 1) return false;
    const InstrInfo *info = &b->code->infos[block->insts->op];
    return info->traits & INSTR_LEAVES && !info->uses && block->insts->ref.kind && !has_epilogue(b, block);
}

/* Hardening, and the clearing of registers, put code of their own before each way out of the function. */
static bool may_branch_out(const MachineFunction *code) {
    const Function *function = code->function;
    return code->target->finishing->branches_reach_symbols && !hardens_loads(function) &&
           !function->global->options->zeroed_registers &&
           !(code->used_classes & code->target->encoder->classes_to_clear);
}

/* A branch to a tail call that needs no epilogue can go to the callee itself. */
static void shorten_tail_call(const Blocks *b, MachineBlock *block) {
    MInst *branch = branch_of(b, block);
    if (!branch || !may_branch_out(b->code)) return;
    const MachineBlock *taken = block_at(b, branch->ref.index);
    const MachineBlock *untaken = block_at(b, block->next);
    if (is_bare_tail_call(b, taken)) {
        branch->ref = taken->insts->ref;
    } else if (is_bare_tail_call(b, untaken)) {
        block->next = branch->ref.index;
        b->code->target->finishing->invert_branch(branch);
        branch->ref = untaken->insts->ref;
    }
}

/* The edges that could fall through, by what that would gain. The index of each is twice its block, plus 1 for a branch
 * that is taken. */
static RankedVector rank_edges(const Blocks *b) {
    Arena *arena = b->code->function->stage_arena;
    RankedVector edges = {0};
    RESERVE(arena, edges, 2 * (size_t)b->order.count);
    FOR_EACH(id, b->order) {
        MachineBlock *block = block_at(b, *id);
        if (block->forward) continue;
        shorten_tail_call(b, block);
        const MInst *branch = branch_of(b, block);
        if (!branch) {
            if (block->next && !is_repeated(b, block->next))
                PUSH(arena, edges, (Ranked){block->frequency * SAVED_JUMP_BONUS, 2 * *id});
            continue;
        }
        if (block->next) PUSH(arena, edges, (Ranked){block->frequency - block->taken_frequency, 2 * *id});
        /* A hardware loop's branch gains nothing by falling through. */
        float taken = b->code->infos[branch->op].traits & INSTR_ENDS_LOOP ? 0 : block->taken_frequency;
        if (branch->ref.kind == REF_LABEL) PUSH(arena, edges, (Ranked){taken, 2 * *id + 1});
    }
    sort_by_weight(arena, &edges);
    return edges;
}

static void chain_blocks(Layout *l) {
    const Blocks *b = l->b;
    FOR_EACH(id, b->order) l->chains[*id].far_end = *id;
    RankedVector edges = rank_edges(b);
    FOR_EACH(edge, edges) {
        uint32_t source = edge->index / 2;
        bool is_taken = edge->index % 2;
        uint32_t target = is_taken ? branch_of(b, block_at(b, source))->ref.index : block_at(b, source)->next;
        Chain *from = &l->chains[source];
        Chain *to = &l->chains[target];
        to->references++;
        if (from->after || to->before || from->far_end == target) continue;
        from->after = target;
        to->before = source + 1;
        uint32_t first = from->far_end;
        uint32_t last = to->far_end;
        l->chains[first].far_end = last;
        l->chains[last].far_end = first;
    }
}

/* Appends the whole chain that the block is in. */
static void place_chain(Layout *l, uint32_t member) {
    while (l->chains[member].before) member = l->chains[member].before - 1;
    do {
        Chain *link = &l->chains[member];
        assert(!link->is_placed);
        link->is_placed = true;
        link->place = l->order.count;
        PUSH(l->b->code->arena, l->order, member);
        member = link->after;
    } while (member);
}

/* Cold code goes last, but the blocks with a frame stay together, so that unwind tables change state twice at most. */
typedef enum Group { WARM_FRAMED, COLD_FRAMED, FRAMELESS, GROUPS } Group;

static Group group_of(const MachineBlock *block) {
    if (!block->is_framed) return FRAMELESS;
    return block->frequency < COLD_FREQUENCY ? COLD_FRAMED : WARM_FRAMED;
}

/* A block is left out if it was emptied, or if all that led to it get copies of it, or now branch to its callee. */
static bool is_needed(const Layout *l, uint32_t id) {
    const MachineBlock *block = block_at(l->b, id);
    if (block->forward) return false;
    return block->is_named || l->chains[id].references || !(is_repeated(l->b, id) || is_bare_tail_call(l->b, block));
}

/* A chain goes with the earliest group that any of its blocks is in. */
static void order_chains(Layout *l) {
    const Blocks *b = l->b;
    place_chain(l, ENTRY_BLOCK);
    if (!l->chains[b->code->function->frame_block].is_placed) place_chain(l, b->code->function->frame_block);
    for (Group group = WARM_FRAMED; group < GROUPS; group++) {
        FOR_EACH(id, b->order)
            if (!l->chains[*id].is_placed && group_of(block_at(b, *id)) == group && is_needed(l, *id))
                place_chain(l, *id);
    }
}

static void mark_if_hot_loop(Layout *l, uint32_t from, uint32_t to, float frequency) {
    Chain *head = &l->chains[to];
    bool leads_back = to && head->is_placed && head->place <= l->chains[from].place;
    if (leads_back && frequency > HOT_LOOP_FREQUENCY && frequency > HOT_LOOP_SHARE * block_at(l->b, to)->frequency)
        head->starts_hot_loop = true;
}

static void find_hot_loops(Layout *l) {
    FOR_EACH(id, l->order) {
        const MachineBlock *block = block_at(l->b, *id);
        const MInst *branch = branch_of(l->b, block);
        float taken = branch ? block->taken_frequency : 0;
        mark_if_hot_loop(l, *id, block->next, block->frequency - taken);
        if (branch && branch->ref.kind == REF_LABEL) mark_if_hot_loop(l, *id, branch->ref.index, taken);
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

static void write_labels(const Layout *l, InstVector *out, uint32_t place) {
    const Blocks *b = l->b;
    uint32_t id = l->order.items[place];
    uint32_t start = out->count;
    for (uint32_t alias = l->chains[id].first_alias; alias; alias = l->chains[alias].next_alias)
        add_with_label(b, out, M_LABEL, alias);
    add_with_label(b, out, M_LABEL, id);
    if (!block_at(b, id)->is_framed)
        for (uint32_t at = start; at < out->count; at++) out->items[at].label_flags = LABEL_IS_FRAMELESS;
    MInst *first = &out->items[start];
    if (place && !block_at(b, l->order.items[place - 1])->next) first->label_flags |= LABEL_FOLLOWS_END;
    if (l->chains[id].starts_hot_loop && !(function_flags(b->code->function) & ATTR_OPTSIZE))
        first->alignment = b->code->target->costs->loop_alignment;
}

/* Whether the block gets a copy of its `next` in place of a jump. After a branch, only a shared dispatch is worth it,
 * and only if inverting the branch would not do. */
static bool copies_next(const Layout *l, const MachineBlock *block, uint32_t following) {
    const MInst *branch = branch_of(l->b, block);
    if (!branch) return is_repeated(l->b, block->next);
    return block_at(l->b, block->next)->is_dispatch && l->chains[block->next].references > 1 &&
           branch->ref.index != following;
}

/* Leads control on from a block that was just written, and whose `next` is not the `following` block. */
static void write_exit(const Layout *l, InstVector *out, const MachineBlock *block, uint32_t following) {
    const Blocks *b = l->b;
    if (copies_next(l, block, following)) {
        for (uint32_t copied = block->next; copied; copied = block_at(b, copied)->next)
            add_body(b, out, block_at(b, copied));
        return;
    }
    /* The branch is inverted to fall through. Of two ways that both need a jump, the more frequent takes the first. */
    const MInst *branch = branch_of(b, block);
    bool should_invert = branch && branch->ref.kind == REF_LABEL &&
                         (branch->ref.index == following || 2 * block->taken_frequency < block->frequency);
    bool is_inverted = should_invert && b->code->target->finishing->invert_branch(&LAST(*out));
    uint32_t next = block->next;
    if (is_inverted) {
        LAST(*out).ref.index = next;
        next = branch->ref.index;
    }
    if (next != following) add_with_label(b, out, b->code->target->selection->jump_opcode, next);
}

static void write_block(const Layout *l, InstVector *out, uint32_t place) {
    const MachineBlock *block = block_at(l->b, l->order.items[place]);
    uint32_t following = place + 1 < l->order.count ? l->order.items[place + 1] : 0;
    assert(!block->forward);
    write_labels(l, out, place);
    add_body(l->b, out, block);
    if (block->next && block->next != following) write_exit(l, out, block, following);
}

/* For a target with packets. Tells each hardware loop where its rounds start, and drops the labels that nothing
 * names, which would only keep packets apart. */
static void settle_labels(const Layout *l, InstVector *out) {
    const Blocks *b = l->b;
    const MachineFunction *code = b->code;
    uint32_t *starts = NEW_ARRAY(code->arena, uint32_t, b->blocks.count); /* by each loop's number */
    FOR_EACH(inst, *out) {
        if (code->infos[inst->op].traits & INSTR_ENDS_LOOP) starts[inst->imm] = inst->ref.index;
        if (code->infos[inst->op].traits & INSTR_BRANCH) block_at(b, inst->ref.index)->is_named = true;
    }
    uint32_t kept = 0;
    uint8_t frame_state = 0;
    FOR_EACH(inst, *out) {
        if (code->infos[inst->op].traits & INSTR_STARTS_LOOP)
            inst->ref = label_ref(code->function->id, starts[inst->imm]);
        bool is_idle = inst->op == M_LABEL && kept && !block_at(b, inst->ref.index)->is_named && !inst->alignment &&
                       (inst->label_flags & LABEL_IS_FRAMELESS) == frame_state &&
                       inst->ref.index != code->function->frame_block;
        if (inst->op == M_LABEL) frame_state = inst->label_flags & LABEL_IS_FRAMELESS;
        if (!is_idle) out->items[kept++] = *inst;
    }
    out->count = kept;
}

/* An emptied block that is still named leaves its label with the block that it leads to. */
static void list_aliases(Layout *l) {
    FOR_EACH(id, l->b->order) {
        const MachineBlock *block = block_at(l->b, *id);
        if (!block->forward || !block->is_named) continue;
        block_at(l->b, block->next)->is_named = true;
        l->chains[*id].next_alias = l->chains[block->next].first_alias;
        l->chains[block->next].first_alias = *id;
    }
}

void lay_out_blocks(Blocks *b) {
    Layout l = {.b = b, .chains = NEW_ARRAY(b->code->function->stage_arena, Chain, b->blocks.count)};
    list_aliases(&l);
    chain_blocks(&l);
    order_chains(&l);
    find_hot_loops(&l);
    InstVector out = {0};
    size_t size = 0;
    FOR_EACH(id, l.order) size += block_at(b, *id)->count + 2;
    RESERVE(b->code->function->stage_arena, out, size + 1);
    for (uint32_t place = 0; place < l.order.count; place++) write_block(&l, &out, place);
    if (b->code->target->finishing->packets) settle_labels(&l, &out);
    b->code->insts = out.items;
    b->code->count = out.count;
}
