/* The fast tier's register allocator: one scan backwards to find last uses, and one pass forwards to allocate.
 *
 * REGIONS
 *
 * A *region* is a run of blocks that control enters only at the top: each block after the first has the one before it
 * as its only predecessor. The selector marks the labels that start one. Within a region the state of the registers
 * simply carries on from each instruction to the next. No value stays in a register from one region to another, so the
 * allocator needs no flow graph, no liveness analysis and no moves on edges.
 *
 * A value that more than one region mentions is *global*. It has a stack slot of its own, is stored there after each
 * def, and is loaded in each region that reads it. Any other value is *local*, and is stored only if it loses its
 * register. The allocator assumes that a local value is defined before it is read, in the order of the code.
 *
 * THE SCAN
 *
 * Going backwards, the scan learns three things: which values are global; which operands are the last in their region
 * to mention their value; and for each value a *hint*, the register in which a later instruction needs it. Hints pass
 * back through copies and ties, so an argument is mostly computed in the register that passes it.
 *
 * THE PASS
 *
 * For each instruction in turn:
 *
 *   1. Sources that are in no register are loaded. One that is read for the last time is read from its slot instead, if
 *      the instruction has a twin that can.
 *   2. Sources that are read for the last time give up their registers, and local ones their slots.
 *   3. The result gets a register. A tied result takes its source's; if that source lives on, the sources are
 *      exchanged, or the instruction works on a copy. Any other takes its hint, or else a free register, preferably one
 *      that the prologue need not save.
 *   4. A global result is stored.
 *
 * Where no register is free, one is taken from another value: the least recently used of those whose slots are up to
 * date, or else the least recently used of all. Calls, inline assembly and instructions with fixed registers take a
 * slower path, in constrained.c.
 *
 * AN EXAMPLE
 *
 * On x86-64, where a result is tied to its first source. The code is one region, so all values are local.
 *
 *     selected           allocated
 *     define %2, %3      define %2:rdi, %3:rsi
 *     %5 = add %2, %3    %5:rsi = add %3:rsi, %2:rdi    %2 lives on and %3 dies, so they are exchanged
 *     %6 = xor %5, %2    %6:rdi = xor %2:rdi, %5:rsi    the same
 *                        move slot2, rsi                %5 and %6 outlive the call, which clobbers their registers
 *                        move slot3, rdi
 *     call g             call g
 *                        move rax, slot3                the hint of %6 is rax, which it has from %9
 *     %9 = xor %6, %5    %9:rax = xor %6:rax, slot2     the last use of %5 reads its slot
 *     ret %9             ret %9:rax
 *
 * COST
 *
 * Each operand takes constant time, since sets of registers are single words. Every instruction at -O0 comes through
 * here, so the common path is inlined and the rare ones are kept out of line. */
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
    ListOperand *end = list->items + list->count;
    for (ListOperand *result = list->items; result < end; result++)
        if (result->role != ROLE_USE) result->is_last = note_mention(&virtuals[result->reg], region, false);
    for (ListOperand *source = list->items; source < end; source++) {
        if (source->role != ROLE_USE) continue;
        source->is_last = note_mention(&virtuals[source->reg], region, true);
        if (source->fixed != NO_REGISTER) virtuals[source->reg].hint = source->fixed;
    }
}

/* What the scan learns of an instruction without a list, as sets of operand slots. */
typedef struct Mentions {
    uint8_t sources; /* those that read a virtual register */
    uint8_t last;    /* those that are the last to mention their values */
} Mentions;

static inline Mentions scan_inst(Virtual *virtuals, const MInst *inst, const InstrInfo *info, uint32_t region) {
    unsigned last = 0;
    for (unsigned slots = info->defs; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        last |= (unsigned)note_mention(&virtuals[inst->reg[slot]], region, false) << slot;
    }
    /* Most addresses lack one register or both, and this drops those without a branch. */
    unsigned sources = info->uses & ~(!inst->reg[BASE_SLOT] << BASE_SLOT | !inst->reg[INDEX_SLOT] << INDEX_SLOT);
    for (unsigned slots = sources; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        if (UNLIKELY(!inst->reg[slot])) {
            sources &= ~(1U << slot);
            continue;
        }
        Virtual *virtual = &virtuals[inst->reg[slot]];
        last |= (unsigned)note_mention(virtual, region, true) << slot;
        if (UNLIKELY(info->traits & INSTR_CONSTRAINED) && slot < BASE_SLOT && info->operands[slot].fixed != NO_REGISTER)
            virtual->hint = info->operands[slot].fixed;
    }
    /* A first source that dies here can hand its register to the result, so it is best where that is wanted. */
    if (last >> 1 & 1 && (info->operands[0].tied == 1 || inst->op == M_COPY) && info->operands[1].fixed == NO_REGISTER)
        virtuals[inst->reg[1]].hint = virtuals[inst->reg[0]].hint;
    return (Mentions){(uint8_t)sources, (uint8_t)last};
}

static Mentions *scan_backwards(const MachineFunction *code, Virtual *virtuals) {
    Mentions *mentions = NEW_UNSET(code->arena, Mentions, code->count);
    const InstrInfo *infos = code->infos;
    const MInst *inst = code->insts + code->count;
    uint32_t region = 1;
    for (uint32_t position = code->count; position--;) {
        inst--;
        if (inst->op == M_LABEL) {
            if (inst->label_flags & LABEL_STARTS_REGION) region++;
        } else if (inst->flags & M_HAS_LIST) {
            scan_list(virtuals, operand_list(code, inst), region);
        } else {
            mentions[position] = scan_inst(virtuals, inst, &infos[inst->op], region);
        }
    }
    return mentions;
}

/* The value's stack slot, which it gets at the first call. A global value takes no spare one: in a loop, the code that
 * used that slot may run again while the value lives. */
static SlotId slot_of(Allocator *a, Reg reg) {
    Virtual *virtual = &a->virtuals[reg];
    if (virtual->slot) return virtual->slot;
    unsigned class = a->class_of[reg];
    assert(class < MAX_CLASSES);
    IndexVector *spare = &a->spare_slots[class];
    if (spare->count && !virtual->is_global)
        virtual->slot = spare->items[--spare->count];
    else
        virtual->slot = add_slot(a->code->function, a->classes[class].spill_size, spill_alignment(a->code, class),
                                 SLOT_PLAIN);
    return virtual->slot;
}

static void add_edit(Allocator *a, uint32_t position, Reg reg, PhysReg to, PhysReg from) {
    assert(to != NO_REGISTER || from != NO_REGISTER);
    SlotId slot = to == NO_REGISTER || from == NO_REGISTER ? slot_of(a, reg) : 0;
    PUSH(a->code->arena, a->code->edits,
         (Edit){.position = position, .slot = slot, .class = a->class_of[reg], .to = to, .from = from});
}

void move_before(Allocator *a, Reg reg, PhysReg to, PhysReg from) { add_edit(a, a->position, reg, to, from); }
void move_after(Allocator *a, Reg reg, PhysReg to, PhysReg from) { add_edit(a, a->position + 1, reg, to, from); }

void ensure_stored(Allocator *a, Reg reg) {
    Virtual *virtual = &a->virtuals[reg];
    if (!virtual->is_stored) move_before(a, reg, NO_REGISTER, virtual->reg);
    virtual->is_stored = true;
}

inline void assign(Allocator *a, Reg reg, PhysReg phys) {
    RegSet units = units_at(a, reg, phys);
    a->virtuals[reg].reg = phys;
    a->free &= ~units;
    a->cheap |= units;
    a->code->written |= units;
    a->spans[phys] = units;
    a->owners[phys] = reg;
    a->owners[floor_log2(units)] = reg; /* the other half of a pair */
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
    if (virtual->is_global) move_after(a, reg, NO_REGISTER, phys);
    if (is_unread) release(a, reg);
}

/* The least recently used register, but one whose value must first be stored comes after all others. */
static NEVER_INLINE PhysReg choose_victim(const Allocator *a, RegSet candidates) {
    if (!candidates) fail(a->code->function->trap, "inline assembly needs more registers than there are");
    const uint64_t store_cost = (uint64_t)1 << 32; /* more than any position */
    PhysReg best = 0;
    uint64_t least = UINT64_MAX;
    for (; candidates; candidates &= candidates - 1) {
        PhysReg phys = (PhysReg)lowest_bit(candidates);
        uint64_t cost = a->last_touch[phys] + (a->virtuals[a->owners[phys]].is_stored ? 0 : store_cost);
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

/* Sends the values that are in those units to their slots. */
static NEVER_INLINE void evict(Allocator *a, RegSet units) {
    while (units & ~a->free) {
        Reg owner = a->owners[lowest_bit(units & ~a->free)];
        assert(a->virtuals[owner].reg != NO_REGISTER);
        ensure_stored(a, owner);
        release(a, owner);
    }
}

inline PhysReg take_register(Allocator *a, Reg reg, RegSet avoid) {
    PhysReg phys = choose_register(a, reg, registers_within(a, reg, a->allocatable & ~avoid), a->free);
    RegSet units = units_at(a, reg, phys);
    if (UNLIKELY(units & ~a->free)) evict(a, units);
    return phys;
}

/* Turns the instruction into its twin, which reads the source in that operand slot from memory. Returns false, and
 * changes nothing, where the twin reads another operand, or more than the stack slot holds. */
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
    inst->flags |= M_OPERAND_IN_SLOT;
    inst->ref = slot_ref(slot_of(a, inst->reg[slot]));
    return true;
}

/* Loads the sources in the set `missing` of operand slots. `locked` has the registers of the other sources, which
 * must not be evicted; the result has those of these too. */
static NEVER_INLINE RegSet load_sources(Allocator *a, MInst *inst, unsigned missing, unsigned last, RegSet locked) {
    for (; missing; missing &= missing - 1) {
        unsigned slot = lowest_bit(missing);
        Reg reg = inst->reg[slot];
        if (a->virtuals[reg].reg == NO_REGISTER) {
            bool may_fold = last >> slot & 1 && a->code->infos[inst->op].traits & INSTR_FOLDS;
            bool is_folded = may_fold && fold_reload(a, inst, slot);
            if (is_folded) continue;
            PhysReg phys = take_register(a, reg, locked);
            move_before(a, reg, phys, NO_REGISTER);
            assign(a, reg, phys);
            a->virtuals[reg].is_stored = true;
        }
        inst->phys[slot] = a->virtuals[reg].reg;
        locked |= units_at(a, reg, inst->phys[slot]);
    }
    return locked;
}

static bool is_free(const Allocator *a, PhysReg phys) { return phys != NO_REGISTER && a->free >> phys & 1; }

/* For an instruction that commutes. */
static void exchange_sources(MInst *inst) {
    Reg reg = inst->reg[1];
    PhysReg phys = inst->phys[1];
    inst->reg[1] = inst->reg[2];
    inst->phys[1] = inst->phys[2];
    inst->reg[2] = reg;
    inst->phys[2] = phys;
}

/* The register for a result that overwrites the source `tied`. Sources that die here are free by now. */
static PhysReg tied_register(Allocator *a, MInst *inst, unsigned tied, RegSet locked) {
    if (is_free(a, inst->phys[tied]) || !inst->reg[tied]) return inst->phys[tied];
    if (a->code->infos[inst->op].traits & INSTR_COMMUTES && is_free(a, inst->phys[2])) {
        exchange_sources(inst);
        return inst->phys[tied];
    }
    PhysReg copy = take_register(a, inst->reg[tied], locked);
    move_before(a, inst->reg[tied], copy, inst->phys[tied]);
    inst->phys[tied] = copy;
    return copy;
}

static inline void retire_sources(Allocator *a, const MInst *inst, unsigned slots) {
    for (; slots; slots &= slots - 1) retire(a, inst->reg[__builtin_ctz(slots)]);
}

/* The common path: at most one result, and no fixed register. */
static inline void allocate_plain(Allocator *a, MInst *inst, const InstrInfo *info, Mentions mentions) {
    unsigned last = mentions.last;
    RegSet locked = 0;
    unsigned missing = 0;
    for (unsigned slots = mentions.sources; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        PhysReg phys = a->virtuals[inst->reg[slot]].reg;
        inst->phys[slot] = phys;
        if (UNLIKELY(phys == NO_REGISTER)) {
            missing |= 1U << slot;
            continue;
        }
        locked |= a->spans[phys];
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
    bool keeps_slots = inst->flags & M_OPERAND_IN_SLOT;
    if (keeps_slots) {
        for (unsigned slots = dying; slots; slots &= slots - 1) release(a, inst->reg[lowest_bit(slots)]);
    } else {
        retire_sources(a, inst, dying);
    }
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

/* The first operand's register is also left in the instruction, where a target finds that of an indirect call. */
static NEVER_INLINE void allocate_listed(Allocator *a, MInst *inst) {
    OperandList *list = operand_list(a->code, inst);
    allocate_constrained(a, list, inst->op == M_ASM);
    if (list->count) inst->phys[0] = list->items[0].phys;
}

/* An instruction whose row has constraints is treated as if it had a list. */
static NEVER_INLINE void allocate_as_list(Allocator *a, MInst *inst, unsigned last) {
    ListOperand storage[REGISTER_SLOTS];
    OperandList list = list_operands(a->code, inst, storage);
    for (unsigned slot = 0; slot < REGISTER_SLOTS; slot++) storage[slot].is_last = last >> slot & 1;
    allocate_constrained(a, &list, inst->op == M_ASM);
    for (unsigned slot = 0; slot < REGISTER_SLOTS; slot++) inst->phys[slot] = storage[slot].phys;
}

/* The registers that a call preserves, but not all of the widest value that this function may have. */
static RegSet too_narrow_to_keep(const MachineFunction *code) {
    const Abi *abi = code->target->abi;
    unsigned widest = MAX(code->target->lowering->vector_bits(code->function->features) / 8, store_size(TYPE_F128));
    return widest > abi->preserved_bytes ? abi->partly_preserved : 0;
}

void allocate_fast(MachineFunction *code) {
    static const Virtual unseen = {.reg = NO_REGISTER, .hint = NO_REGISTER};
    const Target *target = code->target;
    Allocator a = {.code = code,
                   .classes = target->registers->classes,
                   .class_of = code->classes.items,
                   .virtuals = NEW_UNSET(code->arena, Virtual, code->classes.count)};
    for (Virtual *each = a.virtuals, *end = each + code->classes.count; each < end; each++)
        memcpy(each, &unseen, sizeof unseen);
    a.allocatable = ~target->registers->reserved_registers(code->function) & ~too_narrow_to_keep(code) &
                    ~target->registers->far_registers;
    a.free = a.allocatable;
    a.cheap = ~preserved_registers(code->function, code->function->signature);
    const Mentions *mentions = scan_backwards(code, a.virtuals);
    const InstrInfo *infos = code->infos;
    for (MInst *inst = code->insts, *end = inst + code->count; inst < end; inst++, mentions++, a.position++) {
        const InstrInfo *info = &infos[inst->op];
        if (inst->flags & M_HAS_LIST)
            allocate_listed(&a, inst);
        else if (UNLIKELY(info->traits & INSTR_CONSTRAINED))
            allocate_as_list(&a, inst, mentions->last);
        else if (info->uses | info->defs)
            allocate_plain(&a, inst, info, *mentions);
    }
    code->is_allocated = true;
}
