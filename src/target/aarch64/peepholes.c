/* Joins instructions that only the allocated code shows to belong together. */
#include "finish/finish.h"
#include "target/aarch64/aarch64.h"

/* The conditions eq, ne, mi and pl, which any arithmetic leaves as a comparison of its result with zero would. */
enum { ZERO_AND_SIGN = 0x33, FARTHEST_LOOK = 10 };

/* Each plain access is followed in the table by its forms that step the base after and before it. */
enum { STEP_AFTER = 1, STEP_BEFORE };

static const struct {
    uint16_t single, pair;
} pairs[] = {{A64_LDR32, A64_LDP32},     {A64_LDR64, A64_LDP64},    {A64_LDRV32, A64_LDPV32}, {A64_LDRV64, A64_LDPV64},
             {A64_LDRV128, A64_LDPV128}, {A64_STR32, A64_STP32},    {A64_STR64, A64_STP64},   {A64_STRV32, A64_STPV32},
             {A64_STRV64, A64_STPV64},   {A64_STRV128, A64_STPV128}};

/* A load or store of one register, at a base and an offset. */
static bool is_plain_access(const MInst *inst) {
    const InstrInfo *info = &a64_instrs[inst->op];
    return (info->traits & (INSTR_HAS_MEMORY | INSTR_PSEUDO)) == INSTR_HAS_MEMORY && info->operand_count == 2 &&
           !inst->ref.kind && inst->phys[INDEX_SLOT] == NO_REGISTER && !(inst->flags & M_IS_VOLATILE);
}

static int32_t size_of(const MInst *access) { return a64_kind(&a64_instrs[access->op], 1)->bits / 8; }
static RegSet bit_of(PhysReg reg) { return reg == ZR ? 0 : REG_BIT(reg); }

/* Whether `moved` may pass `other` as far as memory goes. */
static bool may_pass(const MInst *moved, const MInst *other) {
    const InstrInfo *info = &a64_instrs[other->op];
    bool reads = info->traits & INSTR_HAS_MEMORY ||
                 (info->operand_count == 4 && a64_kind(info, 3)->style == STYLE_SIGNED) ||
                 (info->traits & INSTR_CONSTRAINED);
    bool conflicts = other->flags & (M_HAS_LIST | M_IS_VOLATILE) || info->traits & INSTR_EFFECT ||
                     (reads && a64_instrs[moved->op].traits & INSTR_EFFECT && other->op != A64_ADDRESS);
    if (!conflicts) return true;
    return is_plain_access(other) && other->phys[BASE_SLOT] == moved->phys[BASE_SLOT] &&
           (other->disp >= moved->disp + size_of(moved) || moved->disp >= other->disp + size_of(other));
}

static MInst pair_of(unsigned op, const MInst *a, const MInst *b) {
    MInst pair = blank_inst(op);
    pair.phys[0] = (a->disp < b->disp ? a : b)->phys[0];
    pair.phys[1] = (a->disp < b->disp ? b : a)->phys[0];
    pair.phys[2] = a->phys[BASE_SLOT];
    pair.imm = MIN(a->disp, b->disp);
    return pair;
}

/* The later access moves up to the earlier, or else the earlier down to the later. */
static bool make_pair(const Peephole *p, unsigned op) {
    MInst *later = p->inst, *earlier = later;
    bool loads = a64_instrs[later->op].defs, may_rise = true;
    RegSet read = 0, written = 0;
    for (int looked = 0; looked < FARTHEST_LOOK && (earlier = previous_inst(p, earlier)); looked++) {
        if (registers_written(p->code, earlier) & bit_of(later->phys[BASE_SLOT])) return false;
        MInst pair = pair_of(op, earlier, later);
        if (earlier->op == later->op && is_plain_access(earlier) &&
            earlier->phys[BASE_SLOT] == later->phys[BASE_SLOT] &&
            pair.imm + size_of(later) == MAX(earlier->disp, later->disp) &&
            (!loads || earlier->phys[0] != later->phys[0]) && a64_can_encode(&pair)) {
            RegSet touched = loads ? read | written : written;
            bool rises = may_rise && !(touched & bit_of(later->phys[0])), sinks = !(touched & bit_of(earlier->phys[0]));
            for (const MInst *between = earlier + 1; between < later; between++) sinks &= may_pass(earlier, between);
            if (!rises && !sinks) return false;
            *(rises ? earlier : later) = pair;
            remove_inst(rises ? later : earlier);
            return true;
        }
        may_rise &= may_pass(later, earlier);
        read |= registers_read(p->code, earlier);
        written |= registers_written(p->code, earlier);
    }
    return false;
}

/* By how much an instruction moves a register in place, if an access could do that instead; or 0. */
static int64_t step_of(const MInst *inst) {
    int64_t step = inst->op == A64_ADD64_I ? inst->imm : inst->op == A64_SUB64_I ? -inst->imm : 0;
    return inst->phys[0] == inst->phys[1] && inst->phys[0] != SP && !inst->ref.kind && fits_signed(step, 9) ? step : 0;
}

/* The nearest instruction before that names the register, or null. */
static MInst *last_to_mention(const Peephole *p, PhysReg reg) {
    MInst *inst = p->inst;
    for (int looked = 0; looked < FARTHEST_LOOK && (inst = previous_inst(p, inst)) && !(inst->flags & M_HAS_LIST);
         looked++)
        if ((registers_read(p->code, inst) | registers_written(p->code, inst)) & REG_BIT(reg)) return inst;
    return NULL;
}

static void join_step(MInst *access, MInst *sum, bool steps_first) {
    int64_t step = step_of(sum);
    PhysReg base = sum->phys[0], data = access->phys[0];
    if (!step || !is_plain_access(access) || access->phys[BASE_SLOT] != base || data == base) return;
    int64_t from_old_base = access->disp + (steps_first ? step : 0);
    if (from_old_base && from_old_base != step) return;
    bool loads = a64_instrs[access->op].defs;
    clear_inst(access, access->op + (from_old_base ? STEP_BEFORE : STEP_AFTER));
    memset(access->phys, base, 3);
    access->phys[loads ? 0 : 2] = data;
    access->imm = step;
    remove_inst(sum);
}

/* The instruction that made a value can set the flags that its comparison with zero would. */
static void drop_comparison(const Peephole *p) {
    static const uint16_t setting[][2] = {{A64_ADD32, A64_ADDS32},     {A64_ADD32_I, A64_ADDS32_I},
                                          {A64_SUB32, A64_SUBS32},     {A64_SUB32_I, A64_SUBS32_I},
                                          {A64_AND32, A64_ANDS32},     {A64_ADD64, A64_ADDS64},
                                          {A64_ADD64_I, A64_ADDS64_I}, {A64_SUB64, A64_SUBS64},
                                          {A64_SUB64_I, A64_SUBS64_I}, {A64_AND64, A64_ANDS64}};
    MInst *compare = p->inst, *maker = previous_inst(p, compare);
    if (compare->imm || p->conditions & ~(uint32_t)ZERO_AND_SIGN || !maker || maker->phys[0] != compare->phys[0] ||
        maker->ref.kind)
        return;
    for (size_t i = 0; i < COUNT_OF(setting); i++) {
        if (maker->op != setting[i][0] || (i >= COUNT_OF(setting) / 2) != (compare->op == A64_CMP64_I)) continue;
        maker->op = setting[i][1];
        remove_inst(compare);
        return;
    }
}

static void improve(Peephole *p) {
    MInst *inst = p->inst;
    if (inst->op == A64_CMP32_I || inst->op == A64_CMP64_I) {
        drop_comparison(p);
    } else if (step_of(inst)) {
        MInst *access = last_to_mention(p, inst->phys[0]);
        if (access) join_step(access, inst, false);
    } else if (is_plain_access(inst)) {
        for (size_t i = 0; i < COUNT_OF(pairs); i++)
            if (inst->op == pairs[i].single && make_pair(p, pairs[i].pair)) return;
        MInst *sum = inst->flags & M_IS_SPILL ? NULL : last_to_mention(p, inst->phys[BASE_SLOT]);
        if (sum) join_step(inst, sum, true);
    }
}

const Finishing a64_finishing = {
    .improve = improve,
    .invert_branch = a64_invert_branch,
};
