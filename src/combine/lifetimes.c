/* Lets stack slots whose lifetimes never meet share their memory. It reads the OP_LIFETIME markers, before the
 * graph drops them. A slot that moves into another is left empty, and its addresses then name the other.
 *
 * Two slots meet only if one is alive where the other starts. So the starts, numbered in layout order, are the points
 * of time, and a slot's life is a set of ranges of them, found by a walk from its starts to its ends.
 *
 * A host is a slot whose memory others use too. The largest slots go first, each to the first of 64 hosts that is free
 * at all its points; a word for each point says which are taken. Where more than that are alive at once, the rest are
 * packed by a linear scan, in which a life counts from its first point to its last.
 *
 * A longjmp comes back along no edge, to where a slot may be alive that has since ended. So a call that returns twice
 * is a point too, called a resumption, and a slot that is alive at one keeps its own memory.
 *
 * The work is linear. Each slot may take some steps of its own, and more from a common store while that lasts. A slot
 * whose life is too long for that keeps its own memory. */
#include "combine/graph.h"

#include "mir/mir.h"
#include "support/sort.h"

enum { WORD_HOSTS = 64, STEPS_PER_MARKER = 64, COMMON_STEPS_PER_INSTRUCTION = 64, SIZE_CLASSES = 64 };

typedef struct Period {
    uint32_t start, end; /* points */
} Period;

typedef struct Marker {
    BlockId block;
    uint32_t point; /* of a start, its own; of an end, the next one */
    uint32_t next;  /* of the same slot, in layout order; 0 for none */
    bool is_start;
} Marker;

typedef struct Life {
    uint32_t first_marker, last_marker, marker_count;
    bool has_start;
    bool starts_unseen; /* it may start through an address that is not plainly its own */
    Period extent;      /* from its first point to its last */
    SlotId host;        /* 0 while it has its own memory */
    SlotId next;        /* in a list of the linear scan */
} Life;

/* A block, in the walk for one slot. */
typedef struct Passage {
    Period points;
    SlotId entered_by, marked_by;
    uint32_t first_point; /* of the first marker of `marked_by` */
} Passage;

typedef struct Lifetimes {
    Function *function;
    Life *lives; /* of each slot */
    Passage *passages;
    VECTOR(Marker) markers;
    ValueVector unclear; /* addresses at which a lifetime starts, but which are not plainly one slot */
    uint32_t point_count;
    IndexVector resumptions_before; /* for each point, and for the end: how many earlier points are resumptions */
    uint64_t steps_left;

    VECTOR(Period) periods; /* of the slot at hand */
    IndexVector work;

    uint64_t *taken; /* at each point: a set of `hosts` */
    SlotId hosts[WORD_HOSTS];
    unsigned host_count;
} Lifetimes;

static Slot *slot_at(const Lifetimes *l, SlotId id) { return &l->function->slots.items[id]; }

/* The local slot of which this is plainly the address, or 0. A slot that needs more alignment than the stack has is
 * padded, and its address is rounded down from the padding's end: (and (frame + padding) -alignment). */
static SlotId slot_named_by(const Lifetimes *l, Value value) {
    const Inst *address = inst_of(l->function, value);
    const Inst *mask = NULL;
    if (address->op == OP_AND) {
        mask = inst_of(l->function, address->arg[1]);
        address = inst_of(l->function, address->arg[0]);
    }
    if (address->op != OP_FRAME || address->ref.index < FIRST_LOCAL_SLOT) return 0;
    SlotId slot = address->ref.index;
    if (!mask) return address->imm == 0 ? slot : 0;
    bool rounds_to_start =
        mask->op == OP_CONST && mask->imm < 0 && mask->imm + slot_at(l, slot)->alignment == -address->imm;
    return rounds_to_start ? slot : 0;
}

static void add_point(Lifetimes *l, bool is_resumption) {
    uint32_t resumptions = LAST(l->resumptions_before) + is_resumption;
    PUSH(l->function->arena, l->resumptions_before, resumptions);
    l->point_count++;
}

/* An end that is not plainly one slot's is left out, which only makes lives longer. */
static void add_marker(Lifetimes *l, BlockId block, const Inst *inst) {
    SlotId slot = slot_named_by(l, inst->arg[0]);
    bool is_start = inst->attribute;
    if (!slot) {
        if (is_start) PUSH(l->function->arena, l->unclear, inst->arg[0]);
        return;
    }
    Life *life = &l->lives[slot];
    if (life->last_marker)
        l->markers.items[life->last_marker].next = l->markers.count;
    else
        life->first_marker = l->markers.count;
    life->last_marker = l->markers.count;
    life->marker_count++;
    life->has_start |= is_start;
    PUSH(l->function->arena, l->markers, (Marker){.block = block, .point = l->point_count, .is_start = is_start});
    if (is_start) add_point(l, false);
}

/* __builtin_setjmp has become inline assembly by now. */
static bool may_return_twice(const Function *function, const Inst *inst) {
    if (!function->calls_setjmp) return false;
    return inst->op == OP_ASM || (inst->op == OP_CALL && inst->signature->returns_twice);
}

static void list_markers(Lifetimes *l) {
    const Function *function = l->function;
    PUSH(function->arena, l->markers, (Marker){0});
    PUSH(function->arena, l->resumptions_before, 0);
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        l->passages[*id].points.start = l->point_count;
        for (Value at = block->first; at < block->end; at++) {
            const Inst *inst = inst_of(function, at);
            if (inst->op == OP_LIFETIME) add_marker(l, *id, inst);
            if (may_return_twice(function, inst)) add_point(l, true);
        }
        l->passages[*id].points.end = l->point_count;
    }
}

/* An OP_RESULT follows the instruction that makes it, and the arguments are the results of OP_ENTRY. */
static bool is_argument(const Function *function, Value value) {
    while (inst_of(function, value)->op == OP_RESULT) value--;
    return inst_of(function, value)->op == OP_ENTRY;
}

/* Notes the slots that the unclear addresses may name. False where that may be any slot, as for one that is loaded. */
static bool trace_unclear_starts(Lifetimes *l) {
    const Function *function = l->function;
    Arena *arena = function->arena;
    bool *is_traced = NEW_ARRAY(arena, bool, function->insts.count);
    /* The assignments to each phi, as linked lists. */
    uint32_t *first_moves = NEW_ARRAY(arena, uint32_t, function->insts.count);
    uint32_t *next_moves = NEW_UNSET(arena, uint32_t, function->moves.count);
    for (uint32_t move = 1; move < function->moves.count; move++) {
        next_moves[move] = first_moves[function->moves.items[move].phi];
        first_moves[function->moves.items[move].phi] = move;
    }
    while (l->unclear.count) {
        Value value = l->unclear.items[--l->unclear.count];
        const Inst *inst = inst_of(function, value);
        if (is_traced[value]) continue;
        is_traced[value] = true;
        switch (inst->op) {
        case OP_FRAME: l->lives[inst->ref.index].starts_unseen = true; break;
        case OP_COPY:
        case OP_FREEZE: PUSH(arena, l->unclear, inst->arg[0]); break;
        case OP_SUB:
        case OP_ADD:
        case OP_AND:
            /* A dynamic alloca, which is no slot, subtracts from the stack pointer. */
            if (inst->op == OP_SUB && inst_of(function, inst->arg[0])->op == OP_STACK_SAVE) break;
            PUSH(arena, l->unclear, inst->arg[0]);
            PUSH(arena, l->unclear, inst->arg[1]);
            break;
        case OP_SELECT:
            PUSH(arena, l->unclear, inst->arg[1]);
            PUSH(arena, l->unclear, inst->arg[2]);
            break;
        case OP_PHI:
            for (uint32_t move = first_moves[value]; move; move = next_moves[move])
                PUSH(arena, l->unclear, function->moves.items[move].value);
            break;
        default:
            if (!op_is(inst->op, FLOATING) && inst->op != OP_STACK_SAVE && !is_argument(function, value)) return false;
            break;
        }
    }
    return true;
}

static bool take_steps(Lifetimes *l, uint64_t count) {
    if (count > l->steps_left) return false;
    l->steps_left -= count;
    return true;
}

static void add_period(Lifetimes *l, SlotId slot, uint32_t start, uint32_t end) {
    if (start == end) return;
    Period *extent = &l->lives[slot].extent;
    *extent = (Period){MIN(extent->start, start), MAX(extent->end, end)};
    PUSH(l->function->arena, l->periods, (Period){start, end});
}

/* The slot is alive from that point to the block's end, and so in its successors. False where the steps run out. */
static bool leave_block(Lifetimes *l, SlotId slot, BlockId id, uint32_t point) {
    const Block *block = block_of(l->function, id);
    if (!take_steps(l, block->successor_count)) return false;
    add_period(l, slot, point, l->passages[id].points.end);
    for (uint32_t i = 0; i < block->successor_count; i++) {
        BlockId next = successors_of(l->function, block)[i];
        if (l->passages[next].entered_by != slot) PUSH(l->function->arena, l->work, next);
        l->passages[next].entered_by = slot;
    }
    return true;
}

/* Fills `periods` and the slot's extent. False where the steps run out. */
static bool find_periods(Lifetimes *l, SlotId slot) {
    l->periods.count = l->work.count = 0;
    l->lives[slot].extent = (Period){UINT32_MAX, 0};
    for (uint32_t at = l->lives[slot].first_marker; at; at = l->markers.items[at].next) {
        const Marker *marker = &l->markers.items[at], *next = &l->markers.items[marker->next];
        Passage *passage = &l->passages[marker->block];
        if (passage->marked_by != slot) passage->first_point = marker->point;
        passage->marked_by = slot;
        if (!marker->is_start) continue;
        if (marker->next && next->block == marker->block)
            add_period(l, slot, marker->point, next->point);
        else if (!leave_block(l, slot, marker->block, marker->point))
            return false;
    }
    while (l->work.count) {
        BlockId id = l->work.items[--l->work.count];
        const Passage *passage = &l->passages[id];
        if (passage->marked_by == slot)
            add_period(l, slot, passage->points.start, passage->first_point);
        else if (!leave_block(l, slot, id, passage->points.start))
            return false;
    }
    return true;
}

static bool periods_hold_a_resumption(const Lifetimes *l) {
    const uint32_t *before = l->resumptions_before.items;
    FOR_EACH(period, l->periods)
        if (before[period->end] != before[period->start]) return true;
    return false;
}

static void move_in(Lifetimes *l, SlotId guest, SlotId host) {
    l->lives[guest].host = host;
    if (guest == host) return;
    slot_at(l, host)->size = MAX(slot_at(l, host)->size, slot_at(l, guest)->size);
    slot_at(l, host)->alignment = MAX(slot_at(l, host)->alignment, slot_at(l, guest)->alignment);
    *slot_at(l, guest) = (Slot){.alignment = 1, .kind = SLOT_PLAIN};
}

/* False where none of the hosts is free for all of `periods`, or the steps run out. */
static bool join_first_free_host(Lifetimes *l, SlotId slot) {
    uint64_t barred = 0;
    for (unsigned i = 0; i < l->host_count; i++)
        if (slot_at(l, l->hosts[i])->kind != slot_at(l, slot)->kind) barred |= (uint64_t)1 << i;
    FOR_EACH(period, l->periods) {
        for (uint32_t point = period->start; point < period->end; point++) {
            barred |= l->taken[point];
            if (barred == UINT64_MAX || !take_steps(l, 1)) return false;
        }
    }
    unsigned index = lowest_bit(~barred);
    if (index == l->host_count) l->hosts[l->host_count++] = slot;
    FOR_EACH(period, l->periods)
        for (uint32_t point = period->start; point < period->end; point++) l->taken[point] |= (uint64_t)1 << index;
    move_in(l, slot, l->hosts[index]);
    return true;
}

static void prepend(Lifetimes *l, SlotId *list, SlotId slot) {
    l->lives[slot].next = *list;
    *list = slot;
}

static SlotId take_first(const Lifetimes *l, SlotId *list) {
    SlotId first = *list;
    *list = l->lives[first].next;
    return first;
}

/* Slots of one kind, whose sizes have the same logarithm, take turns in a host. */
static void pack_by_extent(Lifetimes *l, const IndexVector *slots) {
    SlotId *starting = NEW_ARRAY(l->function->arena, SlotId, l->point_count + 1);
    SlotId *ending = NEW_ARRAY(l->function->arena, SlotId, l->point_count + 1); /* lists of hosts */
    SlotId vacant[SLOT_PLAIN + 1][SIZE_CLASSES] = {0};
    FOR_EACH(slot, *slots) prepend(l, &starting[l->lives[*slot].extent.start], *slot);
    for (uint32_t point = 0; point < l->point_count; point++) {
        while (ending[point]) {
            SlotId host = take_first(l, &ending[point]);
            prepend(l, &vacant[slot_at(l, host)->kind][floor_log2(slot_at(l, host)->size | 1)], host);
        }
        while (starting[point]) {
            SlotId slot = take_first(l, &starting[point]);
            SlotId *hosts = &vacant[slot_at(l, slot)->kind][floor_log2(slot_at(l, slot)->size | 1)];
            SlotId host = *hosts ? take_first(l, hosts) : slot;
            move_in(l, slot, host);
            prepend(l, &ending[l->lives[slot].extent.end], host);
        }
    }
}

static void choose_hosts(Lifetimes *l) {
    Function *function = l->function;
    RankedVector by_size = {0};
    for (SlotId slot = FIRST_LOCAL_SLOT; slot < function->slots.count; slot++)
        if (l->lives[slot].has_start && !l->lives[slot].starts_unseen)
            PUSH(function->arena, by_size, (Ranked){(float)slot_at(l, slot)->size, slot});
    if (by_size.count < 2) return;
    sort_by_weight(function->arena, &by_size);
    l->taken = NEW_ARRAY(function->arena, uint64_t, l->point_count);
    l->steps_left = COMMON_STEPS_PER_INSTRUCTION * (uint64_t)function->insts.count;
    IndexVector left_over = {0};
    FOR_EACH(ranked, by_size) {
        SlotId slot = ranked->index;
        l->steps_left += STEPS_PER_MARKER * (uint64_t)l->lives[slot].marker_count;
        if (!find_periods(l, slot)) continue;
        if (periods_hold_a_resumption(l)) continue;
        if (!join_first_free_host(l, slot)) PUSH(function->arena, left_over, slot);
    }
    if (left_over.count) pack_by_extent(l, &left_over);
}

static void rename_slot(const Lifetimes *l, Ref *ref) {
    if (ref->kind == REF_SLOT && l->lives[ref->index].host) ref->index = l->lives[ref->index].host;
}

/* A memory operand of inline assembly names its slot in the plan, and not by an operand of the instruction. */
static void rename_slots(const Lifetimes *l) {
    Function *function = l->function;
    for (uint32_t i = 0; function->debug && i < function->debug->operands.count; i++) {
        DebugOperand *operand = &function->debug->operands.items[i];
        if (operand->kind == DEBUG_SLOT && l->lives[operand->id].host) operand->id = l->lives[operand->id].host;
    }
    FOR_EACH(inst, function->insts) {
        if (inst->op == OP_FRAME) rename_slot(l, &inst->ref);
        if (inst->op != OP_ASM) continue;
        FOR_EACH(argument, inst->signature->asm_plan->arguments) rename_slot(l, &argument->ref);
    }
}

void share_slots(Function *function) {
    if (function->slots.count <= FIRST_LOCAL_SLOT + 1) return;
    Lifetimes l = {.function = function,
                   .lives = NEW_ARRAY(function->arena, Life, function->slots.count),
                   .passages = NEW_ARRAY(function->arena, Passage, function->blocks.count)};
    list_markers(&l);
    if (l.point_count < 2) return;
    if (l.unclear.count && !trace_unclear_starts(&l)) return;
    choose_hosts(&l);
    rename_slots(&l);
}
