/* Decides which slots become values, and cuts each into pieces.
 *
 * A slot qualifies if its address is used only by plain accesses at known offsets within it. It is cut wherever one of
 * them starts or ends, so every access covers whole pieces:
 *
 *     store i32 at 0, load float at 4, memcpy of 0..24    =>    | i32 | float | i64 | i64 |
 *
 * A piece takes the type of an access that fits it exactly, or else is an integer. A run that only copies and fills
 * touch is cut into words if it is short, and otherwise stays in memory. A slot in which a wide vector or float would
 * be cut stays whole, since memory does that conversion better. */
#include "optimize/slots.h"

#include <stdlib.h>

enum { LONGEST_COPIED_RUN = 32, MOST_PIECES = 256, WIDEST_CUT_BITS = 128 };

typedef struct SlotUse {
    SlotId slot;
    uint32_t start, end;
    Type type; /* void for a copy or a fill */
} SlotUse;

typedef struct Cutter {
    Promotion *p;
    bool *stays_whole; /* of each slot */
    bool *is_named;    /* likewise */
    VECTOR(SlotUse) uses;
    IndexVector cuts; /* of the slot at hand */
} Cutter;

static void note_use(Cutter *c, const Inst *address, uint64_t size, Type type) {
    SlotId slot = address->ref.index;
    uint64_t room = c->p->o->function->slots.items[slot].size;
    if (!size || size > room || (uint64_t)address->imm > room - size) {
        c->stays_whole[slot] = true;
        return;
    }
    SlotUse use = {slot, (uint32_t)address->imm, (uint32_t)((uint64_t)address->imm + size), type};
    bool repeats_last = c->uses.count && !memcmp(&LAST(c->uses), &use, sizeof use);
    if (!repeats_last) PUSH(c->p->o->arena, c->uses, use);
}

/* The operand at that position is a slot's address. */
static void judge_use(Cutter *c, const Inst *user, uint32_t position, const Inst *address) {
    const Graph *g = c->p->o->g;
    c->is_named[address->ref.index] = true;
    if (user->op == OP_LIFETIME) return;
    bool is_allowed = !(user->flags & INST_VOLATILE);
    if (is_allowed && (int)position == address_position(user)) {
        note_use(c, address, store_size(user->type), user->type);
        return;
    }
    is_allowed &= is_block_operation(user) && position < (user->op == OP_MEMSET ? 1U : 2U);
    const Inst *size = inst_at(g, is_allowed ? resolve(g, user->arg[2]) : 0);
    const Inst *target = inst_at(g, is_allowed ? resolve(g, user->arg[0]) : 0);
    bool copies_within = position == 1 && target->op == OP_FRAME && same_ref(target->ref, address->ref);
    if (size->op == OP_CONST && !copies_within)
        note_use(c, address, (uint64_t)size->imm, TYPE_VOID);
    else
        c->stays_whole[address->ref.index] = true;
}

/* Inlining leaves such sums, where an argument is the address of a slot. */
static bool fold_into_slot(Graph *g, Value value) {
    const Inst *inst = inst_at(g, value);
    Value address =
        inst->op == OP_ADD && inst_at(g, operand_at(g, value, 0))->op == OP_FRAME ? fold_address(g, inst) : 0;
    if (address) replace_value(g, value, address);
    return address;
}

static void list_uses(Cutter *c) {
    Graph *g = c->p->o->g;
    FOR_EACH(id, g->function->layout) {
        FOR_NODES(value, g, *id) {
            if (fold_into_slot(g, value)) continue;
            Inst *inst = inst_at(g, value);
            Operands operands = operands_of(g->function, inst);
            for (uint32_t i = 0; i < operands.count; i++) {
                const Inst *operand = inst_at(g, resolve(g, operands.items[i]));
                if (operand->op == OP_FRAME) judge_use(c, inst, i, operand);
            }
        }
        FOR_MOVES(move, g, *id) {
            const Inst *given = inst_at(g, resolve(g, move_at(g, move)->value));
            if (given->op == OP_FRAME) c->stays_whole[given->ref.index] = c->is_named[given->ref.index] = true;
        }
    }
}

/* Sorts the uses by slot. Returns where those of each start, and one more. */
static uint32_t *group_uses(Cutter *c, uint32_t slot_count) {
    Arena *arena = c->p->o->arena;
    uint32_t *starts = NEW_ARRAY(arena, uint32_t, slot_count + 1);
    FOR_EACH(use, c->uses) starts[use->slot]++;
    for (SlotId slot = 1; slot <= slot_count; slot++) starts[slot] += starts[slot - 1];
    SlotUse *sorted = NEW_UNSET(arena, SlotUse, c->uses.count);
    for (uint32_t i = c->uses.count; i--;) sorted[--starts[c->uses.items[i].slot]] = c->uses.items[i];
    c->uses.items = sorted;
    return starts;
}

/* How many cuts lie before that offset. */
static uint32_t rank_of(const IndexVector *cuts, uint32_t offset) {
    uint32_t low = 0;
    for (uint32_t high = cuts->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (cuts->items[middle] < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_cut(Cutter *c, uint32_t offset) {
    uint32_t place = rank_of(&c->cuts, offset);
    if (place < c->cuts.count && c->cuts.items[place] == offset) return;
    PUSH(c->p->o->arena, c->cuts, 0);
    memmove(c->cuts.items + place + 1, c->cuts.items + place, (c->cuts.count - 1 - place) * sizeof offset);
    c->cuts.items[place] = offset;
}

/* Whether the type's bits are its bytes in order, so that it can be taken apart and put together as an integer. */
static bool is_whole_bytes(Type type) { return type_bits(type) % 8 == 0; }

/* What lies between two cuts. */
typedef struct Run {
    Type type;
    bool is_accessed, is_copied;
} Run;

/* A type that holds what is stored as either. The first may be void. Where both would do, one that is no integer wins.
 */
static Type type_for_both(Type chosen, Type type) {
    if (!chosen || chosen == type) return type;
    if (!is_whole_bytes(type)) return is_whole_bytes(chosen) ? chosen : int_type(8 * store_size(type));
    return is_scalar_int(chosen) || !is_whole_bytes(chosen) ? type : chosen;
}

/* False where the access would be cut, and its type does not allow that. */
static bool note_scalar_use(Run *runs, uint32_t first, uint32_t end, Type type) {
    for (uint32_t i = first; i < end; i++) runs[i].is_accessed = true;
    if (end - first > 1) return !is_mask(type) && total_bits(type) <= (is_scalar_int(type) ? WIDEST_CUT_BITS : 64U);
    runs[first].type = type_for_both(runs[first].type, type);
    return true;
}

static void add_copied_run(Promotion *p, SlotId slot, uint32_t start, uint32_t end) {
    Arena *arena = p->o->arena;
    if (end - start > LONGEST_COPIED_RUN) {
        PUSH(arena, p->pieces, (Piece){slot, start, end, TYPE_VOID});
        p->has_memory[slot] = true;
        return;
    }
    while (start < end) {
        unsigned size =
            1U << MIN(floor_log2(MIN(end - start, store_size(p->o->function->address_type))), lowest_bit(start));
        PUSH(arena, p->pieces, (Piece){slot, start, start + size, int_type(8 * size)});
        start += size;
    }
}

static void cut_slot(Cutter *c, SlotId slot, const SlotUse *uses, const SlotUse *end) {
    Promotion *p = c->p;
    c->cuts.count = 0;
    for (const SlotUse *use = uses; use < end; use++) {
        add_cut(c, use->start);
        add_cut(c, use->end);
        if (c->cuts.count > MOST_PIECES) return;
    }
    Run runs[MOST_PIECES];
    memset(runs, 0, c->cuts.count * sizeof *runs);
    for (const SlotUse *use = uses; use < end; use++) {
        uint32_t first = rank_of(&c->cuts, use->start), last = rank_of(&c->cuts, use->end);
        if (use->type && !note_scalar_use(runs, first, last, use->type)) return;
        for (uint32_t i = first; !use->type && i < last; i++) runs[i].is_copied = true;
    }
    uint32_t first_piece = p->pieces.count;
    bool has_value = false;
    for (uint32_t i = 0; i + 1 < c->cuts.count; i++) {
        uint32_t start = c->cuts.items[i], stop = c->cuts.items[i + 1];
        /* A copy must carry the bits of a byte that a type such as i1 leaves out. */
        bool needs_integer = !runs[i].type || (runs[i].is_copied && !is_whole_bytes(runs[i].type));
        if (runs[i].is_accessed)
            PUSH(p->o->arena, p->pieces,
                 (Piece){slot, start, stop, needs_integer ? int_type(8 * (stop - start)) : runs[i].type});
        else if (runs[i].is_copied)
            add_copied_run(p, slot, start, stop);
        has_value |= p->pieces.count > first_piece && LAST(p->pieces).type;
    }
    if (!has_value) p->pieces.count = first_piece;
}

bool cut_slots(Promotion *p) {
    Arena *arena = p->o->arena;
    uint32_t count = p->o->function->slots.count;
    Cutter c = {.p = p, .stays_whole = NEW_ARRAY(arena, bool, count), .is_named = NEW_ARRAY(arena, bool, count)};
    p->first_pieces = NEW_ARRAY(arena, uint32_t, count + 1);
    p->has_memory = NEW_ARRAY(arena, bool, count);
    list_uses(&c);
    const uint32_t *starts = group_uses(&c, count);
    for (SlotId slot = FIRST_LOCAL_SLOT; slot < count; slot++) {
        if (!c.stays_whole[slot] && starts[slot] < starts[slot + 1])
            cut_slot(&c, slot, c.uses.items + starts[slot], c.uses.items + starts[slot + 1]);
        p->first_pieces[slot + 1] = p->pieces.count;
        bool is_cut = p->first_pieces[slot] < p->pieces.count;
        p->leaves_slots |= is_cut ? p->has_memory[slot] : c.is_named[slot];
    }
    return p->pieces.count;
}

Span span_at(const Promotion *p, Value address, uint64_t size) {
    const Inst *inst = inst_at(p->o->g, resolve(p->o->g, address));
    if (inst->op != OP_FRAME) return (Span){0};
    SlotId slot = inst->ref.index;
    Span span = {slot, (uint32_t)inst->imm, (uint32_t)((uint64_t)inst->imm + size), p->first_pieces[slot],
                 p->first_pieces[slot + 1]};
    if (span.first_piece == span.end_piece) return (Span){0};
    if (size == ANY_SIZE) return span;
    while (p->pieces.items[span.first_piece].end <= span.start) span.first_piece++;
    while (p->pieces.items[span.end_piece - 1].start >= span.end) span.end_piece--;
    return span;
}

static uint64_t block_size(const Promotion *p, Value value) {
    return (uint64_t)inst_at(p->o->g, operand_at(p->o->g, value, 2))->imm;
}

Span written_span(const Promotion *p, Value value) {
    const Inst *inst = inst_at(p->o->g, value);
    if (inst->op == OP_STORE) return span_at(p, inst->arg[1], store_size(inst->type));
    if (inst->op == OP_LIFETIME) return span_at(p, inst->arg[0], ANY_SIZE);
    return is_block_operation(inst) ? span_at(p, inst->arg[0], block_size(p, value)) : (Span){0};
}

Span read_span(const Promotion *p, Value value) {
    const Inst *inst = inst_at(p->o->g, value);
    if (inst->op == OP_LOAD) return span_at(p, inst->arg[0], store_size(inst->type));
    return inst->op == OP_MEMCPY || inst->op == OP_MEMMOVE ? span_at(p, inst->arg[1], block_size(p, value)) : (Span){0};
}
