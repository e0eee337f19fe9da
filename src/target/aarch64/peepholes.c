/* Joins instructions that only the allocated code shows to belong together.
 *
 *     ldr x0, [x2]; ldr x1, [x2, #8]     =>    ldp x0, x1, [x2]
 *     ldr x0, [x1]; add x1, x1, #8       =>    ldr x0, [x1], #8
 *     sub x0, x0, #1; cmp x0, #0         =>    subs x0, x0, #1
 *
 * Each looks back from the later instruction, over a few others of its block, so the work is linear. */
#include "finish/finish.h"
#include "target/aarch64/aarch64.h"

#include <assert.h>

enum { FARTHEST_LOOK = 10 };

/* The set of the conditions eq, ne, mi and pl, which any arithmetic leaves as a comparison of its result with zero
 * would. */
enum { ZERO_AND_SIGN = 0x33 };

/* Each plain access is followed in the table by its forms that step the base after and before it. */
enum { STEP_AFTER = 1, STEP_BEFORE };
enum { STEP_BITS = 9 };
static_assert(A64_LDR64_POST == A64_LDR64 + STEP_AFTER && A64_STR64_PRE == A64_STR64 + STEP_BEFORE &&
                  A64_LDP64_POST == A64_LDP64 + STEP_AFTER && A64_STP64_POST == A64_STP64 + STEP_AFTER,
              "as base.isa has them");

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

/* It errs on the safe side. Loads of a pair and loads that step have no memory operand: the first are known by their
 * offset, and the second by their tied base. */
static bool may_read_memory(const MInst *inst) {
    const InstrInfo *info = &a64_instrs[inst->op];
    if (inst->op == A64_ADDRESS) return false;
    bool is_pair = info->operand_count == 4 && a64_kind(info, 3)->style == STYLE_SIGNED;
    return is_pair || info->traits & (INSTR_HAS_MEMORY | INSTR_CONSTRAINED);
}

/* Whether the plain access `moved` may pass `other`, as far as memory goes. */
static bool may_pass(const MInst *moved, const MInst *other) {
    bool moved_stores = a64_instrs[moved->op].traits & INSTR_EFFECT;
    bool other_has_effect = other->flags & (M_HAS_LIST | M_IS_VOLATILE) || a64_instrs[other->op].traits & INSTR_EFFECT;
    if (!other_has_effect && !(moved_stores && may_read_memory(other))) return true;
    if (!is_plain_access(other) || other->phys[BASE_SLOT] != moved->phys[BASE_SLOT]) return false;
    return other->disp >= moved->disp + size_of(moved) || moved->disp >= other->disp + size_of(other);
}

/* Whether they are accesses of one kind, to places side by side. */
static bool are_neighbours(const MInst *earlier, const MInst *later) {
    if (earlier->op != later->op || !is_plain_access(earlier)) return false;
    if (earlier->phys[BASE_SLOT] != later->phys[BASE_SLOT]) return false;
    bool loads = a64_instrs[later->op].defs;
    if (loads && earlier->phys[0] == later->phys[0]) return false;
    return (int64_t)MIN(earlier->disp, later->disp) + size_of(later) == MAX(earlier->disp, later->disp);
}

static MInst pair_of(unsigned op, const MInst *a, const MInst *b) {
    const MInst *lower = a->disp < b->disp ? a : b;
    const MInst *upper = a->disp < b->disp ? b : a;
    MInst pair = blank_inst(op);
    pair.phys[0] = lower->phys[0];
    pair.phys[1] = upper->phys[0];
    pair.phys[2] = lower->phys[BASE_SLOT];
    pair.imm = lower->disp;
    return pair;
}

/* What stands between two accesses. */
typedef struct Between {
    RegSet in_the_way;    /* an access that moves one of these registers cannot cross it */
    bool lets_later_pass; /* as far as memory goes */
} Between;

/* The later access moves up to the earlier, or else the earlier down to the later. False where neither can. */
static bool bring_together(MInst *earlier, MInst *later, Between in_between, const MInst *pair) {
    assert(earlier < later);
    if (in_between.lets_later_pass && !(in_between.in_the_way & bit_of(later->phys[0]))) {
        *earlier = *pair;
        remove_inst(later);
        return true;
    }
    if (in_between.in_the_way & bit_of(earlier->phys[0])) return false;
    for (const MInst *between = earlier + 1; between < later; between++)
        if (!may_pass(earlier, between)) return false;
    *later = *pair;
    remove_inst(earlier);
    return true;
}

/* Joins the access at hand with a neighbour before it, as the row `op`. Returns whether it did. */
static bool make_pair(const Peephole *p, unsigned op) {
    MInst *later = p->inst;
    bool loads = a64_instrs[later->op].defs;
    Between in_between = {.lets_later_pass = true};
    MInst *earlier = previous_inst(p, later);
    for (int looked = 0; earlier && looked < FARTHEST_LOOK; looked++) {
        RegSet written = registers_written(p->code, earlier);
        if (written & bit_of(later->phys[BASE_SLOT])) return false;
        if (are_neighbours(earlier, later)) {
            MInst pair = pair_of(op, earlier, later);
            if (a64_can_encode(&pair)) return bring_together(earlier, later, in_between, &pair);
        }
        in_between.lets_later_pass &= may_pass(later, earlier);
        in_between.in_the_way |= written;
        if (loads) in_between.in_the_way |= registers_read(p->code, earlier);
        earlier = previous_inst(p, earlier);
    }
    return false;
}

/* By how much an instruction moves a register in place, if an access could do that instead; or 0. */
static int64_t step_of(const MInst *inst) {
    if (inst->op != A64_ADD64_I && inst->op != A64_SUB64_I) return 0;
    if (inst->phys[0] != inst->phys[1] || inst->phys[0] == SP || inst->ref.kind) return 0;
    int64_t step = inst->op == A64_ADD64_I ? inst->imm : -inst->imm;
    return fits_signed(step, STEP_BITS) ? step : 0;
}

/* The nearest instruction before that names the register, or null. The search ends at a call. */
static MInst *last_to_mention(const Peephole *p, PhysReg reg) {
    MInst *inst = p->inst;
    for (int looked = 0; looked < FARTHEST_LOOK; looked++) {
        inst = previous_inst(p, inst);
        if (!inst || inst->flags & M_HAS_LIST) break;
        if ((registers_read(p->code, inst) | registers_written(p->code, inst)) & REG_BIT(reg)) return inst;
    }
    return NULL;
}

/* An access at the base's old value or at its new one takes over the step. Nothing between the two names the base. */
static void join_step(MInst *access, MInst *sum) {
    int64_t step = step_of(sum);
    PhysReg base = sum->phys[0];
    PhysReg data = access->phys[0];
    if (!step || !is_plain_access(access) || access->phys[BASE_SLOT] != base || data == base) return;
    int64_t from_old_base = access->disp + (sum < access ? step : 0);
    if (from_old_base && from_old_base != step) return;
    bool loads = a64_instrs[access->op].defs;
    clear_inst(access, access->op + (from_old_base ? STEP_BEFORE : STEP_AFTER));
    /* Both rows have the new base and the old. A load has its register before those, and a store after. */
    memset(access->phys, base, 3);
    access->phys[loads ? 0 : 2] = data;
    access->imm = step;
    remove_inst(sum);
}

/* The same for a pair at the base's old value, which the sum follows. */
static void join_step_to_pair(MInst *pair, MInst *sum) {
    bool is_pair = false;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) is_pair |= pair->op == pairs[i].pair;
    PhysReg base = sum->phys[0];
    PhysReg first = pair->phys[0];
    PhysReg second = pair->phys[1];
    if (!is_pair || pair->imm || pair->phys[2] != base || first == base || second == base) return;
    MInst stepping = blank_inst(pair->op + STEP_AFTER);
    bool loads = a64_instrs[pair->op].defs;
    memcpy(stepping.phys, loads ? (PhysReg[]){first, second, base, base} : (PhysReg[]){base, base, first, second}, 4);
    stepping.imm = step_of(sum);
    if (!a64_can_encode(&stepping)) return;
    *pair = stepping;
    remove_inst(sum);
}

/* The instruction that made a value can set the flags that its comparison with zero would. */
static void drop_comparison(const Peephole *p) {
    static const struct {
        uint16_t comparison, plain, setting;
    } forms[] = {
        {A64_CMP32_I, A64_ADD32, A64_ADDS32},     {A64_CMP32_I, A64_ADD32_I, A64_ADDS32_I},
        {A64_CMP32_I, A64_SUB32, A64_SUBS32},     {A64_CMP32_I, A64_SUB32_I, A64_SUBS32_I},
        {A64_CMP32_I, A64_AND32, A64_ANDS32},     {A64_CMP64_I, A64_ADD64, A64_ADDS64},
        {A64_CMP64_I, A64_ADD64_I, A64_ADDS64_I}, {A64_CMP64_I, A64_SUB64, A64_SUBS64},
        {A64_CMP64_I, A64_SUB64_I, A64_SUBS64_I}, {A64_CMP64_I, A64_AND64, A64_ANDS64},
    };
    MInst *compare = p->inst;
    if (compare->imm || p->conditions & ~(uint32_t)ZERO_AND_SIGN) return;
    MInst *maker = previous_inst(p, compare);
    if (!maker || maker->phys[0] != compare->phys[0] || maker->ref.kind) return;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (maker->op != forms[i].plain || compare->op != forms[i].comparison) continue;
        maker->op = forms[i].setting;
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
        if (access && is_plain_access(access))
            join_step(access, inst);
        else if (access)
            join_step_to_pair(access, inst);
    } else if (is_plain_access(inst)) {
        for (size_t i = 0; i < COUNT_OF(pairs); i++) {
            if (inst->op != pairs[i].single) continue;
            if (make_pair(p, pairs[i].pair)) return;
        }
        MInst *sum = inst->flags & M_IS_SPILL ? NULL : last_to_mention(p, inst->phys[BASE_SLOT]);
        if (sum) join_step(inst, sum);
    }
}

/* bsl overwrites its mask, bif what a set bit chooses, and bit what a clear one does. */
static bool commute(MInst *inst, unsigned slot) {
    enum { CHOSEN_IF_SET = 2 };
    if (inst->op == A64_BSL_V64)
        inst->op = slot == CHOSEN_IF_SET ? A64_BIF_V64 : A64_BIT_V64;
    else if (inst->op == A64_BSL_V128)
        inst->op = slot == CHOSEN_IF_SET ? A64_BIF_V128 : A64_BIT_V128;
    else
        return false;
    return true;
}

const Finishing a64_finishing = {
    .commute = commute,
    .improve = improve,
    .invert_branch = a64_invert_branch,
};
