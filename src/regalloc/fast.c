#include "regalloc/fast.h"
#include "regalloc/regalloc.h"

/* Notes a mention, scanning backwards. Returns whether nothing later in the region reads the value. */
static inline bool note_mention(Virtual *virtual, uint32_t region, bool reads) {
    bool is_last = virtual->region != region || !virtual->is_live;
    if (virtual->region && virtual->region != region) virtual->is_global = true;
    virtual->region = region;
    virtual->is_live = reads;
    return is_last;
}

static void scan_list(Virtual *virtuals, OperandList *list, uint32_t region) {
    for (int reads = 0; reads < 2; reads++) {
        for (ListOperand *operand = list->items; operand < list->items + list->count; operand++) {
            if ((operand->role == ROLE_USE) != reads) continue;
            operand->is_last = note_mention(&virtuals[operand->reg], region, reads);
            if (reads && operand->fixed != NO_REGISTER) virtuals[operand->reg].hint = operand->fixed;
        }
    }
}

/* Returns the set of slots that are the last to mention their values. */
static inline uint8_t scan_inst(Virtual *virtuals, const MInst *inst, const InstrInfo *info, uint32_t region) {
    unsigned last = 0;
    for (unsigned slots = info->defs; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        last |= (unsigned)note_mention(&virtuals[inst->reg[slot]], region, false) << slot;
    }
    for (unsigned slots = info->uses; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        if (!inst->reg[slot]) continue;
        Virtual *virtual = &virtuals[inst->reg[slot]];
        last |= (unsigned)note_mention(virtual, region, true) << slot;
        if (UNLIKELY(info->traits & INSTR_CONSTRAINED) && slot < BASE_SLOT && info->operands[slot].fixed != NO_REGISTER)
            virtual->hint = info->operands[slot].fixed;
    }
    if (last & 2 && (info->operands[0].tied == 1 || inst->op == M_COPY) && info->operands[1].fixed == NO_REGISTER)
        virtuals[inst->reg[1]].hint = virtuals[inst->reg[0]].hint;
    return (uint8_t)last;
}

static uint8_t *scan_backwards(const MachineFunction *code, Virtual *virtuals) {
    uint8_t *last = NEW_UNSET(code->arena, uint8_t, code->count);
    uint32_t region = 1;
    for (uint32_t position = code->count; position--;) {
        const MInst *inst = &code->insts[position];
        if (inst->op == M_LABEL)
            region += inst->op == M_LABEL && inst->label_flags & LABEL_STARTS_REGION;
        else if (inst->flags & M_HAS_LIST)
            scan_list(virtuals, operand_list(code, inst), region);
        else
            last[position] = scan_inst(virtuals, inst, &code->infos[inst->op], region);
    }
    return last;
}

static SlotId slot_of(Allocator *a, Reg reg) {
    Virtual *virtual = &a->virtuals[reg];
    if (virtual->slot) return virtual->slot;
    unsigned class = a->class_of[reg];
    IndexVector *spare = &a->spare_slots[class];
    if (spare->count && !virtual->is_global) return virtual->slot = spare->items[--spare->count];
    return virtual->slot = add_slot(a->code->function, a->classes[class].spill_size, spill_alignment(a->code, class),
                                    SLOT_PLAIN);
}

void add_edit(Allocator *a, bool after, Reg reg, PhysReg to, PhysReg from) {
    SlotId slot = to == NO_REGISTER || from == NO_REGISTER ? slot_of(a, reg) : 0;
    PUSH(a->code->arena, a->code->edits, (Edit){a->position + after, slot, a->class_of[reg], to, from, false, 0});
}

void ensure_stored(Allocator *a, Reg reg) {
    Virtual *virtual = &a->virtuals[reg];
    if (!virtual->is_stored) add_edit(a, false, reg, NO_REGISTER, virtual->reg);
    virtual->is_stored = true;
}

inline void assign(Allocator *a, Reg reg, PhysReg phys) {
    RegSet units = units_at(a, reg, phys);
    a->virtuals[reg].reg = phys;
    a->free &= ~units;
    a->cheap |= units;
    a->code->written |= units;
    a->owners[phys] = a->owners[floor_log2(units)] = reg;
    a->last_touch[phys] = a->position;
}

inline void retire(Allocator *a, Reg reg) {
    Virtual *virtual = &a->virtuals[reg];
    release(a, reg);
    /* A longjmp may come back to code that still needs an old slot. */
    if (LIKELY(!virtual->slot) || virtual->is_global || a->code->function->calls_setjmp) return;
    PUSH(a->code->arena, a->spare_slots[a->class_of[reg]], virtual->slot);
    virtual->slot = 0;
}

inline void define(Allocator *a, Reg reg, PhysReg phys, bool is_unread) {
    Virtual *virtual = &a->virtuals[reg];
    assign(a, reg, phys);
    a->code->used_classes |= 1U << a->class_of[reg];
    virtual->is_stored = virtual->is_global;
    if (virtual->is_global) add_edit(a, true, reg, NO_REGISTER, phys);
    if (is_unread) release(a, reg);
}

static NEVER_INLINE PhysReg choose_victim(const Allocator *a, RegSet candidates) {
    if (!candidates) fail(a->code->function->trap, "inline assembly needs more registers than there are");
    PhysReg best = 0;
    uint64_t least = UINT64_MAX;
    for (; candidates; candidates &= candidates - 1) {
        PhysReg phys = (PhysReg)lowest_bit(candidates);
        uint64_t cost = a->last_touch[phys] + (a->virtuals[a->owners[phys]].is_stored ? 0 : (uint64_t)1 << 32);
        if (cost >= least) continue;
        least = cost;
        best = phys;
    }
    return best;
}

inline PhysReg choose_register(const Allocator *a, Reg reg, RegSet candidates, RegSet free) {
    RegSet empty = candidates & registers_within(a, reg, free);
    PhysReg hint = a->virtuals[reg].hint;
    if (hint != NO_REGISTER && empty >> hint & 1) return hint;
    if (LIKELY(empty)) return (PhysReg)__builtin_ctzll(empty & a->cheap ? empty & a->cheap : empty);
    return choose_victim(a, candidates);
}

static NEVER_INLINE void evict(Allocator *a, RegSet units) {
    for (RegSet held; (held = units & ~a->free);) {
        Reg owner = a->owners[lowest_bit(held)];
        ensure_stored(a, owner);
        release(a, owner);
    }
}

inline PhysReg take_register(Allocator *a, Reg reg, RegSet avoid) {
    PhysReg phys = choose_register(a, reg, registers_within(a, reg, a->allocatable & ~avoid), a->free);
    if (UNLIKELY(units_at(a, reg, phys) & ~a->free)) evict(a, units_at(a, reg, phys));
    return phys;
}

/* A value that is read for the last time need not be loaded, where the instruction can read its slot. */
static bool fold_reload(Allocator *a, MInst *inst, unsigned slot) {
    const InstrInfo *twin = &a->code->infos[inst->op + 1];
    const OperandKind *memory = &a->code->target->isa->kinds[twin->operands[slot].kind];
    unsigned class = a->class_of[inst->reg[slot]];
    if (memory->category != CATEGORY_MEMORY || memory->bits > 8 * a->classes[class].spill_size ||
        memory->alignment > spill_alignment(a->code, class))
        return false;
    for (unsigned other = 0; other < BASE_SLOT; other++)
        if (other != slot && inst->reg[other] == inst->reg[slot]) return false;
    inst->op++;
    inst->flags |= M_READS_SLOT;
    inst->ref = slot_ref(slot_of(a, inst->reg[slot]));
    return true;
}

static NEVER_INLINE RegSet load_sources(Allocator *a, MInst *inst, unsigned missing, unsigned last, RegSet locked) {
    for (; missing; missing &= missing - 1) {
        unsigned slot = lowest_bit(missing);
        Reg reg = inst->reg[slot];
        if (a->virtuals[reg].reg == NO_REGISTER) {
            if (last >> slot & 1 && a->code->infos[inst->op].traits & INSTR_FOLDS && fold_reload(a, inst, slot))
                continue;
            PhysReg phys = take_register(a, reg, locked);
            add_edit(a, false, reg, phys, NO_REGISTER);
            assign(a, reg, phys);
            a->virtuals[reg].is_stored = true;
        }
        inst->phys[slot] = a->virtuals[reg].reg;
        locked |= units_at(a, reg, inst->phys[slot]);
    }
    return locked;
}

static bool is_free(const Allocator *a, PhysReg phys) { return phys != NO_REGISTER && a->free >> phys & 1; }

/* The result overwrites a source. Where that source lives on, the instruction works on a copy. */
static PhysReg tied_register(Allocator *a, MInst *inst, unsigned tied, RegSet locked) {
    if (is_free(a, inst->phys[tied]) || !inst->reg[tied]) return inst->phys[tied];
    if (a->code->infos[inst->op].traits & INSTR_COMMUTES && is_free(a, inst->phys[2])) {
        MInst before = *inst;
        for (unsigned slot = 1; slot <= 2; slot++) {
            inst->reg[slot] = before.reg[3 - slot];
            inst->phys[slot] = before.phys[3 - slot];
        }
        return inst->phys[tied];
    }
    PhysReg copy = take_register(a, inst->reg[tied], locked);
    add_edit(a, false, inst->reg[tied], copy, inst->phys[tied]);
    return inst->phys[tied] = copy;
}

static inline void retire_sources(Allocator *a, const MInst *inst, unsigned slots) {
    for (; slots; slots &= slots - 1) retire(a, inst->reg[__builtin_ctz(slots)]);
}

static inline void allocate_plain(Allocator *a, MInst *inst, const InstrInfo *info, unsigned last) {
    RegSet locked = 0;
    unsigned missing = 0;
    for (unsigned slots = info->uses; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        Reg reg = inst->reg[slot];
        if (!reg) continue;
        PhysReg phys = inst->phys[slot] = a->virtuals[reg].reg;
        if (UNLIKELY(phys == NO_REGISTER)) {
            missing |= 1U << slot;
            continue;
        }
        locked |= units_at(a, reg, phys);
        a->last_touch[phys] = a->position;
    }
    if (UNLIKELY(missing)) locked = load_sources(a, inst, missing, last, locked);
    unsigned dying = last & info->uses;
    Reg result = info->defs ? inst->reg[0] : 0;
    if (!result) {
        retire_sources(a, inst, dying);
        return;
    }
    /* A slot that the instruction reads must not be given to a value that is evicted for its result. */
    bool keeps_slots = inst->flags & M_READS_SLOT;
    for (unsigned slots = dying; keeps_slots && slots; slots &= slots - 1) release(a, inst->reg[lowest_bit(slots)]);
    if (!keeps_slots) retire_sources(a, inst, dying);
    unsigned tied = info->operands[0].tied;
    if (tied != NOT_TIED)
        inst->phys[0] = tied_register(a, inst, tied, locked);
    else if (inst->op == M_COPY && is_free(a, inst->phys[1]))
        inst->phys[0] = inst->phys[1];
    else
        inst->phys[0] = take_register(a, result, locked & ~a->free);
    if (keeps_slots) retire_sources(a, inst, dying);
    define(a, result, inst->phys[0], last & 1);
}

static NEVER_INLINE void allocate_through_list(Allocator *a, MInst *inst, unsigned last) {
    ListOperand storage[REGISTER_SLOTS];
    OperandList list = list_operands(a->code, inst, storage);
    bool is_plain = list.items == storage;
    for (unsigned slot = 0; is_plain && slot < REGISTER_SLOTS; slot++) storage[slot].is_last = last >> slot & 1;
    allocate_constrained(a, &list, inst->op == M_ASM);
    for (unsigned slot = 0; slot < MIN(list.count, is_plain ? REGISTER_SLOTS : 1U); slot++)
        inst->phys[slot] = list.items[slot].phys;
}

void allocate_fast(MachineFunction *code) {
    const Target *target = code->target;
    Allocator a = {.code = code,
                   .classes = target->registers->classes,
                   .class_of = code->classes.items,
                   .virtuals = NEW_UNSET(code->arena, Virtual, code->classes.count)};
    for (Reg reg = 0; reg < code->classes.count; reg++)
        a.virtuals[reg] = (Virtual){.reg = NO_REGISTER, .hint = NO_REGISTER};
    a.free = a.allocatable = ~target->registers->reserved_registers(code->function) & ~target->abi->partly_preserved &
                             ~target->registers->far_registers;
    a.cheap = ~preserved_registers(code->function, code->function->signature);
    const uint8_t *last = scan_backwards(code, a.virtuals);
    for (; a.position < code->count; a.position++) {
        MInst *inst = &code->insts[a.position];
        const InstrInfo *info = &code->infos[inst->op];
        if (inst->flags & M_HAS_LIST)
            allocate_through_list(&a, inst, 0);
        else if (UNLIKELY(info->traits & INSTR_CONSTRAINED))
            allocate_through_list(&a, inst, last[a.position]);
        else if (info->uses | info->defs)
            allocate_plain(&a, inst, info, last[a.position]);
    }
    code->is_allocated = true;
}
