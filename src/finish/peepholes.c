/* Cleans up within each block what allocation and selection left behind. It has three steps.
 *
 * Forwards, it remembers which registers hold a copy, a constant or a spill slot's value, and which comparison set the
 * flags. An instruction reads the source of a copy in place of its result, and one that repeats what is known is
 * dropped.
 *
 * Backwards, with the live registers at hand, it drops the instructions whose results nothing reads, and shows each of
 * the others to the target's peepholes.
 *
 *     mov rcx, rax                 (dead, once nothing reads rcx)
 *     mov [slot], rcx      =>      mov [slot], rax
 *     mov rdx, 5                   mov rdx, 5
 *     mov rdx, 5                   (repeated)
 *
 * Last, a block that starts with the comparison that its predecessor branched on reuses those flags. */
#include "finish/blocks.h"

#include "ir/cfg.h"

/* Two with lists are the same if they read the same registers, and nothing needs them to be two. */
bool same_inst(const MachineFunction *code, const MInst *a, const MInst *b) {
    if (a->op != b->op || a->imm != b->imm || !same_address(a, b) || (a->flags | b->flags) & M_IS_VOLATILE)
        return false;
    if (!(a->flags & M_HAS_LIST)) return !memcmp(a->phys, b->phys, sizeof a->phys);
    const Signature *x = operand_list(code, a)->signature;
    const Signature *y = operand_list(code, b)->signature;
    if (x->convention != y->convention || (x->is_popped && x->stack_size != y->stack_size)) return false;
    if (x->checks_type != y->checks_type || x->type_hash != y->type_hash) return false;
    return a->op >= M_TARGET && !x->landing_pad && !y->landing_pad && !x->returns_twice && !x->stays_apart &&
           !y->stays_apart && x->is_untracked == y->is_untracked && a->phys[0] == b->phys[0] &&
           registers_read(code, a) == registers_read(code, b);
}

static bool only_compares(const MachineFunction *code, const MInst *inst) {
    return (code->infos[inst->op].traits &
            (INSTR_WRITES_FLAGS | INSTR_READS_FLAGS | INSTR_EFFECT | INSTR_HAS_MEMORY)) == INSTR_WRITES_FLAGS &&
           code->infos[inst->op].uses && !code->infos[inst->op].defs;
}

/* What is known at some point of a block, going forward. */
typedef struct Known {
    const MInst *makers[REGISTER_UNITS]; /* a copy, a constant or a spill that says what each register holds */
    RegSet relies_on[REGISTER_UNITS];    /* what must not change, for each to stay true */
    RegSet made;                         /* the registers whose maker is valid */
    RegSet relied_on;                    /* holds all of their `relies_on`, and maybe more */
    const MInst *compare;                /* whose flags still stand */
} Known;

static void forget(const MachineFunction *code, Known *known, RegSet written) {
    if (written & known->relied_on) {
        for (RegSet left = known->made; left; left &= left - 1)
            if (written & known->relies_on[lowest_bit(left)]) known->made &= ~REG_BIT(lowest_bit(left));
    }
    known->relied_on &= ~written;
    if (known->compare && registers_read(code, known->compare) & written) known->compare = NULL;
}

static const MInst *maker_of(const Known *known, PhysReg reg) {
    return reg < REGISTER_UNITS && known->made >> reg & 1 ? known->makers[reg] : NULL;
}

/* Whether the source in that operand slot, which is the copy's result, may be the copy's source instead. */
static bool can_read_source(const MachineFunction *code, const MInst *inst, unsigned slot, const MInst *copy) {
    const RegisterFile *registers = code->target->registers;
    const InstrInfo *info = &code->infos[inst->op];
    bool is_tied = info->defs && info->operands[0].tied != NOT_TIED && inst->phys[slot] == inst->phys[0];
    if (is_tied || copy->phys[1] == registers->stack_pointer) return false;
    if (inst->op == M_COPY && inst->copy_class != copy->copy_class) return false;
    if (inst->op != M_COPY && registers->far_registers >> copy->phys[1] & 1) return false;
    bool reads_pair = pairs_of(code, inst) >> slot & 1;
    return !reads_pair || pairs_of(code, copy) & 1;
}

static void read_through_copies(const MachineFunction *code, const Known *known, MInst *inst) {
    const InstrInfo *info = &code->infos[inst->op];
    if (inst->flags & M_HAS_LIST || info->traits & INSTR_CONSTRAINED) return;
    for (unsigned slots = info->uses; slots; slots &= slots - 1) {
        unsigned slot = lowest_bit(slots);
        const MInst *maker = maker_of(known, inst->phys[slot]);
        if (maker && maker->op == M_COPY && can_read_source(code, inst, slot, maker)) inst->phys[slot] = maker->phys[1];
    }
}

static bool is_repeated(const MachineFunction *code, const Known *known, const MInst *inst) {
    if (inst->op == M_COPY && inst->phys[0] == inst->phys[1]) return true;
    if (only_compares(code, inst)) return known->compare && same_inst(code, known->compare, inst);
    const MInst *maker = code->infos[inst->op].defs == 1 ? maker_of(known, inst->phys[0]) : NULL;
    if (!maker) return false;
    bool reloads = inst->flags & maker->flags & M_IS_SPILL && same_address(inst, maker);
    return reloads || ((inst->op == M_COPY || inst->flags & M_IS_CONSTANT) && same_inst(code, maker, inst));
}

/* The slot that `spill` writes no longer has the value of the registers that were stored to it or loaded from it. */
static void forget_slot(Known *known, const MInst *spill) {
    for (RegSet left = known->made; left; left &= left - 1) {
        const MInst *maker = known->makers[lowest_bit(left)];
        if (maker->flags & M_IS_SPILL && same_address(maker, spill)) known->made &= ~REG_BIT(lowest_bit(left));
    }
}

static void learn(const MachineFunction *code, Known *known, const MInst *inst) {
    enum { RESULT = 1 << 0, SOURCE = 1 << 1 }; /* as sets of operand slots */
    const InstrInfo *info = &code->infos[inst->op];
    if (inst->flags & M_HAS_LIST) known->made = 0;
    forget(code, known, registers_written(code, inst));
    if (changes_flags(code, inst))
        known->compare = only_compares(code, inst) && !(inst->flags & M_IS_VOLATILE) ? inst : NULL;
    bool stores = inst->flags & M_IS_SPILL && !info->defs;
    if (stores) forget_slot(known, inst);

    bool is_maker = inst->op == M_COPY || inst->flags & (M_IS_CONSTANT | M_IS_SPILL);
    if (!is_maker || inst->phys[BASE_SLOT] == inst->phys[0]) return;
    RegSet held = registers_in(code, inst, stores ? info->uses & low_mask(BASE_SLOT) : RESULT);
    unsigned reg = lowest_bit(held) % REGISTER_UNITS;
    known->makers[reg] = inst;
    known->relies_on[reg] = held | (inst->op == M_COPY ? registers_in(code, inst, SOURCE) : 0);
    known->relied_on |= known->relies_on[reg];
    known->made |= REG_BIT(reg);
}

static void propagate(const MachineFunction *code, const MachineBlock *block) {
    Known known; /* `made` says which entries of its arrays are set */
    known.made = 0;
    known.relied_on = 0;
    known.compare = NULL;
    for (MInst *inst = block->insts; inst < block->insts + block->count; inst++) {
        if (known.made) read_through_copies(code, &known, inst);
        if (is_repeated(code, &known, inst))
            remove_inst(inst);
        else
            learn(code, &known, inst);
    }
}

static RegSet live_out_of(const Blocks *b, uint32_t id) {
    const Function *function = b->code->function;
    const Block *block = block_of(function, id);
    RegSet live = 0;
    for (uint32_t i = 0; i < block->successor_count; i++)
        live |= block_at(b, successors_of(function, block)[i])->live_in;
    return live;
}

/* Sets each block's `live_in`. A block is looked at again only when its set has grown, which it can once for each
 * register. */
static void find_live_registers(Blocks *b) {
    RegSet *written = NEW_ARRAY(b->code->arena, RegSet, b->blocks.count);
    FOR_EACH(id, b->order) {
        MachineBlock *block = block_at(b, *id);
        for (const MInst *inst = block->insts; inst < block->insts + block->count; inst++) {
            block->live_in |= registers_read(b->code, inst) & ~written[*id];
            written[*id] |= registers_written(b->code, inst);
        }
    }
    Cfg cfg = {.function = b->code->function};
    find_predecessors(&cfg);
    IndexVector work = {arena_copy(b->code->arena, b->order.items, b->order.count * sizeof(uint32_t)), b->order.count,
                        b->order.count};
    bool *is_settled = NEW_ARRAY(b->code->arena, bool, b->blocks.count);
    while (work.count) {
        uint32_t id = work.items[--work.count];
        assert(!is_settled[id]);
        is_settled[id] = true;
        for (uint32_t i = cfg.predecessor_start[id]; i < cfg.predecessor_start[id + 1]; i++) {
            uint32_t from = cfg.predecessors[i];
            RegSet more = block_at(b, id)->live_in & ~written[from] & ~block_at(b, from)->live_in;
            if (!more) continue;
            block_at(b, from)->live_in |= more;
            if (is_settled[from]) work.items[work.count++] = from;
            is_settled[from] = false;
        }
    }
}

static bool is_dead(const Peephole *p) {
    const MInst *inst = p->inst;
    const InstrInfo *info = &p->code->infos[inst->op];
    if (!info->defs || inst->flags & (M_HAS_LIST | M_IS_VOLATILE) || info->traits & INSTR_EFFECT ||
        (info->traits & INSTR_WRITES_FLAGS && p->conditions))
        return false;
    return !(registers_written(p->code, inst) & p->live);
}

/* An instruction that reads the flags but names no condition counts as testing them all. */
static uint32_t conditions_tested(const MachineFunction *code, const MInst *inst) {
    const InstrInfo *info = &code->infos[inst->op];
    if (!(info->traits & INSTR_READS_FLAGS)) return 0;
    for (unsigned i = info->operand_count; i--;)
        if (code->target->isa->kinds[info->operands[i].kind].is_condition)
            return 1U << immediate_of(inst, &info->operands[i]);
    return UINT32_MAX;
}

static void close_up(MachineBlock *block) {
    uint32_t kept = 0;
    for (uint32_t at = 0; at < block->count; at++) {
        if (block->insts[at].op == M_UNDEF) continue;
        if (kept != at) block->insts[kept] = block->insts[at];
        kept++;
    }
    block->count = kept;
}

/* The backward step. Reserved registers count as always live, and flags as dead at the block's end. */
static void improve_block(Blocks *b, uint32_t id, RegSet reserved) {
    MachineFunction *code = b->code;
    MachineBlock *block = block_at(b, id);
    Peephole p = {.code = code, .first = block->insts, .live = live_out_of(b, id) | reserved};
    for (uint32_t at = block->count; at--;) {
        p.inst = &block->insts[at];
        if (p.inst->op == M_UNDEF) continue;
        if (is_dead(&p)) {
            remove_inst(p.inst);
        } else if (code->function->debug) {
            MInst old = *p.inst;
            code->target->finishing->improve(&p);
            note_rewritten(code, p.inst, &old);
        } else {
            code->target->finishing->improve(&p);
        }
        p.live = (p.live & ~registers_written(code, p.inst)) | registers_read(code, p.inst) | reserved;
        p.conditions = (changes_flags(code, p.inst) ? 0 : p.conditions) | conditions_tested(code, p.inst);
    }
    close_up(block);
}

/* Each successor of a conditional branch has no other predecessor, so it gets the flags as they are. */
static void drop_first_compare(Blocks *b, uint32_t id, const MInst *compare) {
    MachineBlock *block = block_at(b, id);
    if (!block->count || id == b->code->function->frame_block || !same_inst(b->code, block->insts, compare)) return;
    block->insts++;
    block->count--;
}

/* Each successor of a conditional branch has no other predecessor, so it gets the flags as they are. */
static void reuse_flags(Blocks *b, const MachineBlock *block) {
    const MInst *branch = branch_of(b, block);
    if (!branch || block->count < 2 || !only_compares(b->code, branch - 1) || branch->ref.index == block->next) return;
    drop_first_compare(b, block->next, branch - 1);
    drop_first_compare(b, branch->ref.index, branch - 1);
}

void improve_blocks(Blocks *b) {
    RegSet reserved = b->code->target->registers->reserved_registers(b->code->function);
    FOR_EACH(id, b->order) propagate(b->code, block_at(b, *id));
    find_live_registers(b);
    FOR_EACH(id, b->order) improve_block(b, *id, reserved);
    for (uint32_t place = b->order.count; place--;) reuse_flags(b, block_at(b, b->order.items[place]));
}
