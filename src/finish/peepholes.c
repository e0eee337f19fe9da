/* Within each block: drops repeated and dead instructions, reads through copies, and runs the target's peepholes. */
#include "finish/blocks.h"

#include "ir/cfg.h"

bool same_inst(const MachineFunction *code, const MInst *a, const MInst *b) {
    if (a->op != b->op || a->imm != b->imm || !same_address(a, b) || (a->flags | b->flags) & M_IS_VOLATILE)
        return false;
    if (!(a->flags & M_HAS_LIST)) return !memcmp(a->phys, b->phys, sizeof a->phys);
    const Signature *x = operand_list(code, a)->signature, *y = operand_list(code, b)->signature;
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
    RegSet made, relied_on;
    const MInst *compare; /* whose flags still stand */
} Known;

static void forget(const MachineFunction *code, Known *known, RegSet written) {
    for (RegSet left = written & known->relied_on ? known->made : 0; left; left &= left - 1)
        if (written & known->relies_on[lowest_bit(left)]) known->made &= ~(left & -left);
    known->relied_on &= ~written;
    if (known->compare && registers_read(code, known->compare) & written) known->compare = NULL;
}

static const MInst *maker_of(const Known *known, PhysReg reg) {
    return reg < REGISTER_UNITS && known->made >> reg & 1 ? known->makers[reg] : NULL;
}

static void read_through_copies(const MachineFunction *code, const Known *known, MInst *inst) {
    const InstrInfo *info = &code->infos[inst->op];
    if (inst->flags & M_HAS_LIST || info->traits & INSTR_CONSTRAINED) return;
    for (unsigned slots = info->uses; slots; slots &= slots - 1) {
        unsigned slot = lowest_bit(slots);
        const MInst *copy = maker_of(known, inst->phys[slot]);
        bool is_tied = info->defs && info->operands[0].tied != NOT_TIED && inst->phys[slot] == inst->phys[0];
        if (copy && copy->op == M_COPY && !is_tied && copy->phys[1] != code->target->registers->stack_pointer &&
            (inst->op == M_COPY ? inst->copy_class == copy->copy_class
                                : !(code->target->registers->far_registers >> copy->phys[1] & 1)) &&
            (pairs_of(code, inst) >> slot & 1) <= (pairs_of(code, copy) & 1))
            inst->phys[slot] = copy->phys[1];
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

static void learn(const MachineFunction *code, Known *known, const MInst *inst) {
    const InstrInfo *info = &code->infos[inst->op];
    if (inst->flags & M_HAS_LIST) known->made = 0;
    forget(code, known, registers_written(code, inst));
    if (changes_flags(code, inst))
        known->compare = only_compares(code, inst) && !(inst->flags & M_IS_VOLATILE) ? inst : NULL;
    bool spills = inst->flags & M_IS_SPILL && !info->defs;
    for (RegSet left = spills ? known->made : 0; left; left &= left - 1)
        if (known->makers[lowest_bit(left)]->flags & M_IS_SPILL && same_address(known->makers[lowest_bit(left)], inst))
            known->made &= ~(left & -left);
    if ((inst->op != M_COPY && !(inst->flags & (M_IS_CONSTANT | M_IS_SPILL))) || inst->phys[BASE_SLOT] == inst->phys[0])
        return;
    RegSet held = registers_in(code, inst, spills ? info->uses & low_mask(BASE_SLOT) : 1);
    unsigned reg = lowest_bit(held) % REGISTER_UNITS;
    known->makers[reg] = inst;
    known->relied_on |= known->relies_on[reg] = held | (inst->op == M_COPY ? registers_in(code, inst, 2) : 0);
    known->made |= REG_BIT(reg);
}

static void propagate(const MachineFunction *code, const MachineBlock *block) {
    Known known;
    known.made = known.relied_on = 0;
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

/* A block is looked at again only when its set has grown, which it can once for each register. */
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

static void improve_block(Blocks *b, uint32_t id, RegSet reserved) {
    MachineFunction *code = b->code;
    MachineBlock *block = block_at(b, id);
    Peephole p = {code, block->insts, NULL, live_out_of(b, id) | reserved, 0};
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
    uint32_t kept = 0;
    for (uint32_t at = 0; at < block->count; at++)
        if (block->insts[at].op != M_UNDEF && kept++ != at) block->insts[kept - 1] = block->insts[at];
    block->count = kept;
}

/* Each successor of a conditional branch has no other predecessor, so it gets the flags as they are. */
static void reuse_flags(Blocks *b, const MachineBlock *block) {
    const MInst *branch = branch_of(b, block);
    if (!branch || block->count < 2 || !only_compares(b->code, branch - 1) || branch->ref.index == block->next) return;
    for (int is_taken = 0; is_taken < 2; is_taken++) {
        uint32_t id = is_taken ? branch->ref.index : block->next;
        MachineBlock *next = block_at(b, id);
        if (!next->count || id == b->code->function->frame_block || !same_inst(b->code, next->insts, branch - 1))
            continue;
        next->insts++;
        next->count--;
    }
}

void improve_blocks(Blocks *b) {
    RegSet reserved = b->code->target->registers->reserved_registers(b->code->function);
    FOR_EACH(id, b->order) propagate(b->code, block_at(b, *id));
    find_live_registers(b);
    FOR_EACH(id, b->order) improve_block(b, *id, reserved);
    for (uint32_t place = b->order.count; place--;) reuse_flags(b, block_at(b, b->order.items[place]));
}
