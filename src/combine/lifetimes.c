/* Lets stack slots whose lifetimes never meet share their memory. */
#include "combine/graph.h"

/* Only so many take part, the largest first, so that a set of them is a word. */
enum { MOST_SLOTS = 64, MOST_ROUNDS = 32 };

typedef struct Lifetimes {
    Function *function;
    SlotId slots[MOST_SLOTS];
    uint64_t meets[MOST_SLOTS];
    unsigned count;
    uint8_t *indices; /* of each slot among those, plus 1 */
} Lifetimes;

static uint64_t size_of(const Lifetimes *l, SlotId slot) { return l->function->slots.items[slot].size; }

static void choose_slots(Lifetimes *l) {
    FOR_EACH(inst, l->function->insts) {
        SlotId slot = inst->op == OP_LIFETIME && inst->attribute ? inst_of(l->function, inst->arg[0])->ref.index : 0;
        if (slot < FIRST_LOCAL_SLOT || l->indices[slot] ||
            (l->count == MOST_SLOTS && size_of(l, slot) <= size_of(l, l->slots[MOST_SLOTS - 1])))
            continue;
        l->indices[slot] = 1;
        unsigned at = l->count < MOST_SLOTS ? l->count++ : MOST_SLOTS - 1;
        for (; at && size_of(l, l->slots[at - 1]) < size_of(l, slot); at--) l->slots[at] = l->slots[at - 1];
        l->slots[at] = slot;
    }
    memset(l->indices, 0, l->function->slots.count);
    for (unsigned i = 0; i < l->count; i++) l->indices[l->slots[i]] = (uint8_t)(i + 1);
}

static uint64_t flow_through(Lifetimes *l, const Block *block, uint64_t alive) {
    for (uint64_t each = alive; each; each &= each - 1) l->meets[lowest_bit(each)] |= alive;
    for (const Inst *inst = inst_of(l->function, block->first); inst < inst_of(l->function, block->end); inst++) {
        unsigned index = inst->op == OP_LIFETIME ? l->indices[inst_of(l->function, inst->arg[0])->ref.index] : 0;
        if (!index--) continue;
        alive = inst->attribute ? alive | (uint64_t)1 << index : alive & ~((uint64_t)1 << index);
        if (inst->attribute) l->meets[index] |= alive;
    }
    return alive;
}

/* False where the flow does not settle soon. */
static bool find_meetings(Lifetimes *l) {
    const Function *function = l->function;
    uint64_t *alive = NEW_ARRAY(function->arena, uint64_t, function->blocks.count);
    bool *is_settled = NEW_ARRAY(function->arena, bool, function->blocks.count);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        bool has_changed = false;
        FOR_EACH(id, function->layout) {
            if (is_settled[*id]) continue;
            const Block *block = block_of(function, *id);
            is_settled[*id] = has_changed = true;
            uint64_t after = flow_through(l, block, alive[*id]);
            for (uint32_t i = 0; i < block->successor_count; i++) {
                BlockId next = successors_of(function, block)[i];
                is_settled[next] &= !(after & ~alive[next]);
                alive[next] |= after;
            }
        }
        if (!has_changed) return true;
    }
    return false;
}

void share_slots(Function *function) {
    Lifetimes l = {.function = function, .indices = NEW_ARRAY(function->arena, uint8_t, function->slots.count)};
    if (function->slots.count > FIRST_LOCAL_SLOT + 1) choose_slots(&l);
    if (l.count < 2 || !find_meetings(&l)) return;
    for (unsigned i = 0; i < l.count; i++)
        for (uint64_t each = l.meets[i]; each; each &= each - 1) l.meets[lowest_bit(each)] |= (uint64_t)1 << i;
    SlotId hosts[MOST_SLOTS];
    uint64_t guests[MOST_SLOTS] = {0};
    for (unsigned i = 0; i < l.count; i++) {
        Slot *slot = &function->slots.items[l.slots[i]];
        unsigned host = 0;
        while (host < i &&
               (!guests[host] || guests[host] & l.meets[i] || function->slots.items[l.slots[host]].kind != slot->kind))
            host++;
        guests[host] |= (uint64_t)1 << i;
        hosts[i] = l.slots[host];
        if (host == i) continue;
        function->slots.items[hosts[i]].alignment = MAX(function->slots.items[hosts[i]].alignment, slot->alignment);
        *slot = (Slot){.alignment = 1, .kind = SLOT_PLAIN};
    }
    for (uint32_t i = 0; function->debug && i < function->debug->operands.count; i++) {
        DebugOperand *operand = &function->debug->operands.items[i];
        if (operand->kind == DEBUG_SLOT && l.indices[operand->id]) operand->id = hosts[l.indices[operand->id] - 1];
    }
    FOR_EACH(inst, function->insts)
        if (inst->op == OP_FRAME && l.indices[inst->ref.index]) inst->ref.index = hosts[l.indices[inst->ref.index] - 1];
}
