/* The allocation checker, which -verify-machineinstrs runs after either allocator.
 *
 * It runs the code on names in place of values. A state says which virtual register each real register and each spill
 * slot holds. A def puts its name in its register and removes it from everywhere else, an edit copies a name, and a
 * clobber removes one. Where paths meet, only what they agree on is kept, and blocks are run again until nothing
 * changes. Each use must find its own name in the place that the allocator gave it:
 *
 *     %1:rax = ...        rax holds %1
 *     move slot2, rax     rax and slot2 hold %1
 *     call g              slot2 holds %1
 *     ... = %1:rax        an internal error, since the reload is missing
 *
 * It also holds each operand to its constraints. It shares no analysis with the allocators. A state for each block
 * makes it take more than linear time and memory, so it is for tests. check_final.c takes over once the code is
 * finished. */
#include "regalloc/regalloc.h"

#include <assert.h>

/* One unit of a larger register, which waits in a slot while a move between two other slots uses it. */
typedef struct Borrowed {
    uint32_t position, place;
    PhysReg unit;
    Reg owner; /* 0 for none */
} Borrowed;

/* A borrowed pair of registers whose halves hold two values, for which the one name of a slot will not do. */
typedef struct SavedPair {
    uint32_t position, place; /* the place is 0 for none */
    PhysReg low;
    Reg halves[2];
} SavedPair;

/* A state says which Reg each register unit, and then each slot, is known to hold; 0 for none. */
typedef struct Checker {
    const MachineFunction *code;
    uint32_t places;
    uint32_t *place_of_slot; /* only the slots that moves touch have one */
    Reg *state;
    Reg **entry_states;     /* of each block that has been reached */
    uint32_t *positions;    /* of each block's label */
    uint32_t *first_edits;  /* from each block's label on */
    IndexVector *stored_in; /* for each Reg: the places of the slots that ever held it */
    Borrowed borrowed;
    SavedPair saved_pair;
    IndexVector work;
    bool *is_queued;
} Checker;

static void require(const Checker *c, uint32_t position, bool holds, const char *what) {
    if (holds) return;
    const MachineFunction *code = c->code;
    fail(code->function->trap, "internal error: after allocation, machine instruction %u (%s) %s", position,
         isa_string(code->target->isa, code->infos[code->insts[position].op].name), what);
}

/* Meets the present state with the block's, and queues the block if it has lost knowledge or is new. */
static void flow_to(Checker *c, BlockId block) {
    Reg *known = c->entry_states[block];
    bool changed = !known;
    if (!known) {
        known = arena_copy(c->code->arena, c->state, c->places * sizeof(Reg));
        c->entry_states[block] = known;
    }
    for (uint32_t place = 0; place < c->places; place++) {
        if (!known[place] || known[place] == c->state[place]) continue;
        known[place] = 0;
        changed = true;
    }
    if (!changed || c->is_queued[block]) return;
    PUSH(c->code->arena, c->work, block);
    c->is_queued[block] = true;
}

static void fill(Checker *c, RegSet units, Reg reg) {
    for (; units; units &= units - 1) c->state[lowest_bit(units)] = reg;
}

/* The Reg that is in all the units of a register, or 0. */
static Reg held_in(const Checker *c, RegSet units) {
    Reg reg = c->state[lowest_bit(units)];
    return c->state[floor_log2(units)] == reg ? reg : 0;
}

static void store_in(Checker *c, uint32_t place, Reg reg) {
    assert(place >= REGISTER_UNITS && place < c->places);
    c->state[place] = reg;
    FOR_EACH(known, c->stored_in[reg])
        if (*known == place) return;
    if (reg) PUSH(c->code->arena, c->stored_in[reg], place);
}

static void note_store(Checker *c, const Edit *edit, uint32_t place) {
    if (place == c->saved_pair.place) c->saved_pair.place = 0;
    if (edit->from == NO_REGISTER || c->code->target->registers->classes[edit->class].units != 2) return;
    const Reg *halves = &c->state[edit->from];
    if (halves[0] != halves[1]) c->saved_pair = (SavedPair){edit->position, place, edit->from, {halves[0], halves[1]}};
}

/* Gives the halves their names again, where the load brings back the saved pair. */
static void note_load(Checker *c, const Edit *edit, uint32_t place) {
    const SavedPair *saved = &c->saved_pair;
    if (place != saved->place || edit->position != saved->position || edit->to != saved->low) return;
    if (c->code->target->registers->classes[edit->class].units != 2) return;
    memcpy(&c->state[edit->to], saved->halves, sizeof saved->halves);
}

static void apply_edit(Checker *c, const Edit *edit) {
    const MachineFunction *code = c->code;
    const RegClass *classes = code->target->registers->classes;
    uint32_t place = c->place_of_slot[edit->slot];
    Borrowed *borrowed = &c->borrowed;
    Reg reg = 0;
    if (edit->constant)
        reg = code->insts[edit->constant - 1].reg[0];
    else if (edit->from == NO_REGISTER)
        reg = c->state[place];
    else
        reg = held_in(c, units_of(code, edit->class, edit->from));
    if (edit->to == NO_REGISTER && place == borrowed->place) borrowed->owner = 0;

    /* A move that is narrower than its value does not carry it. */
    const RegClass *own = &classes[code->classes.items[reg]];
    if (reg && !edit->changes_width && own->spill_size > classes[edit->class].spill_size) {
        if (edit->to == NO_REGISTER && own->units > classes[edit->class].units)
            *borrowed = (Borrowed){edit->position, place, edit->from, reg};
        reg = 0;
    }
    if (edit->to == NO_REGISTER) {
        note_store(c, edit, place);
        store_in(c, place, reg);
        return;
    }
    bool gives_back = borrowed->owner && !edit->constant && edit->from == NO_REGISTER && place == borrowed->place &&
                      edit->to == borrowed->unit && edit->position == borrowed->position;
    fill(c, units_of(code, edit->class, edit->to), gives_back ? borrowed->owner : reg);
    if (!edit->constant && edit->from == NO_REGISTER) note_load(c, edit, place);
}

static RegSet operand_units(const Checker *c, const ListOperand *operand) {
    return units_of(c->code, c->code->classes.items[operand->reg], operand->phys);
}

static void check_operand(const Checker *c, uint32_t position, const OperandList *list, const ListOperand *operand) {
    const MachineFunction *code = c->code;
    const MInst *inst = &code->insts[position];
    if (operand->phys == NO_REGISTER) {
        require(c, position,
                inst->flags & M_OPERAND_IN_SLOT &&
                    (operand->role != ROLE_USE || c->state[c->place_of_slot[inst->ref.index]] == operand->reg),
                "reads a slot that may hold another value");
        return;
    }
    RegSet allowed = code->target->registers->classes[code->classes.items[operand->reg]].registers &
                     ~code->target->registers->reserved_registers(code->function);
    if (operand->allowed) allowed &= operand->allowed;
    require(c, position, operand->fixed != NO_REGISTER ? operand->phys == operand->fixed : allowed >> operand->phys & 1,
            "has a register that its operand does not allow");
    require(c, position, operand->tied == NOT_TIED || list->items[operand->tied].phys == operand->phys,
            "has tied operands in two registers");
    require(c, position, operand->role != ROLE_USE || held_in(c, operand_units(c, operand)) == operand->reg,
            "reads a register that may hold another value");
    if (operand->role == ROLE_USE) return;
    for (const ListOperand *other = list->items; other < list->items + list->count; other++) {
        bool may_share = other == operand || (other->role == ROLE_USE &&
                                              (operand->role == ROLE_DEF || other - list->items == operand->tied));
        if (other->reg && other->phys != NO_REGISTER)
            require(c, position, may_share || !(operand_units(c, other) & operand_units(c, operand)),
                    "overwrites one of its operands");
    }
}

/* Every place that holds `old` now holds `new`. */
static void rename_value(Checker *c, Reg old, Reg new) {
    for (unsigned unit = 0; unit < REGISTER_UNITS; unit++)
        if (c->state[unit] == old) c->state[unit] = new;
    FOR_EACH(place, c->stored_in[old])
        if (c->state[*place] == old) store_in(c, *place, new);
}

/* Older copies of a value that is defined again are stale. */
static void apply_definition(Checker *c, const MInst *inst, const ListOperand *operand) {
    rename_value(c, operand->reg, 0);
    if (operand->phys == NO_REGISTER)
        store_in(c, c->place_of_slot[inst->ref.index], operand->reg);
    else
        fill(c, operand_units(c, operand), operand->reg);
}

/* A call spoils a partly preserved register if the value in it is wider than the part that is kept. */
static void lose_wide_values(Checker *c) {
    const MachineFunction *code = c->code;
    for (RegSet units = code->target->abi->partly_preserved; units; units &= units - 1) {
        Reg *held = &c->state[lowest_bit(units)];
        if (code->target->registers->classes[code->classes.items[*held]].spill_size >
            code->target->abi->preserved_bytes)
            *held = 0;
    }
}

/* A state only ever loses knowledge, so a use that fails on the way would fail in the end too. */
static void check_inst(Checker *c, uint32_t position) {
    const MInst *inst = &c->code->insts[position];
    if (only_renames(inst)) {
        rename_value(c, inst->reg[0], 0);
        rename_value(c, inst->reg[1], inst->reg[0]);
        return;
    }
    if (inst->flags & M_IS_DROPPED) return;
    ListOperand storage[REGISTER_SLOTS];
    OperandList list = list_operands(c->code, inst, storage);
    for (uint32_t i = 0; i < list.count; i++)
        if (list.items[i].reg) check_operand(c, position, &list, &list.items[i]);
    fill(c, list.clobbers, 0);
    if (c->code->infos[inst->op].traits & INSTR_CALLS) lose_wide_values(c);
    /* A landing pad is reached from within the call, before any result is written. */
    if (list.signature && list.signature->landing_pad) flow_to(c, list.signature->landing_pad);
    for (uint32_t i = 0; i < list.count; i++)
        if (list.items[i].reg && list.items[i].role != ROLE_USE) apply_definition(c, inst, &list.items[i]);
}

static void check_block(Checker *c, BlockId id) {
    const MachineFunction *code = c->code;
    memcpy(c->state, c->entry_states[id], c->places * sizeof(Reg));
    uint32_t edit = c->first_edits[id];
    for (uint32_t position = c->positions[id] + 1;; position++) {
        for (; edit < code->edits.count && code->edits.items[edit].position == position; edit++)
            apply_edit(c, &code->edits.items[edit]);
        if (position == code->count || code->insts[position].op == M_LABEL) break;
        check_inst(c, position);
    }
    const Block *block = block_of(code->function, id);
    for (uint32_t i = 0; i < block->successor_count; i++) {
        BlockId next = successors_of(code->function, block)[i];
        if (!block_of(code->function, next)->is_landing_pad) flow_to(c, next);
    }
}

/* The registers that the instruction may leave or read without a value: that of an M_UNDEF, and those that a rule
 * names outright in a trap, whose address is only a code. check_final.c lets these be read. */
static RegSet undefined_units(const MachineFunction *code, const MInst *inst) {
    if (inst->op == M_UNDEF && inst->phys[0] != NO_REGISTER)
        return units_of(code, code->classes.items[inst->reg[0]], inst->phys[0]);
    if (inst->reg[BASE_SLOT]) return 0;
    if (inst->phys[BASE_SLOT] < REGISTER_UNITS) return REG_BIT(inst->phys[BASE_SLOT]);
    bool has_fixed_address = code->infos[inst->op].traits & INSTR_HAS_MEMORY && !inst->ref.kind;
    return has_fixed_address ? registers_read(code, inst) : 0;
}

void check_allocation(MachineFunction *code) {
    Arena *arena = code->arena;
    uint32_t blocks = code->function->blocks.count;
    Checker c = {
        .code = code,
        .places = REGISTER_UNITS + 1, /* the one more is for slots that nothing writes */
        .place_of_slot = NEW_UNSET(arena, uint32_t, code->function->slots.count),
        .entry_states = NEW_ARRAY(arena, Reg *, blocks),
        .positions = NEW_ARRAY(arena, uint32_t, blocks),
        .first_edits = NEW_ARRAY(arena, uint32_t, blocks),
        .stored_in = NEW_ARRAY(arena, IndexVector, code->classes.count),
        .is_queued = NEW_ARRAY(arena, bool, blocks),
    };
    for (SlotId slot = 0; slot < code->function->slots.count; slot++) c.place_of_slot[slot] = REGISTER_UNITS;
    FOR_EACH(store, code->edits)
        if (store->to == NO_REGISTER && c.place_of_slot[store->slot] == REGISTER_UNITS)
            c.place_of_slot[store->slot] = c.places++;
    uint32_t edit = 0;
    for (uint32_t position = 0; position < code->count; position++) {
        while (edit < code->edits.count && code->edits.items[edit].position <= position) edit++;
        code->undefined |= undefined_units(code, &code->insts[position]);
        if (code->insts[position].op != M_LABEL) continue;
        c.positions[code->insts[position].ref.index] = position;
        c.first_edits[code->insts[position].ref.index] = edit;
    }
    c.state = NEW_ARRAY(arena, Reg, c.places);
    flow_to(&c, ENTRY_BLOCK);
    for (uint32_t next = 0; next < c.work.count; next++) {
        c.is_queued[c.work.items[next]] = false;
        check_block(&c, c.work.items[next]);
    }
}
