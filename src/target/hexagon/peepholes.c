/* Joins instructions that only the allocated code shows to belong together.
 *
 *     r0 = memw(r1+#0); r1 = add(r1,#4)    =>    r0 = memw(r1++#4)
 *     p0 = not(p1); if (p0) jump L         =>    if (!p1) jump L
 *
 * Each looks back from the later instruction, over a few others of its block, so the work is linear. */
#include "finish/finish.h"
#include "target/hexagon/hexagon.h"

enum { FARTHEST_LOOK = 12 };

/* The nearest instruction before that names one of the registers, or null. */
static MInst *last_to_mention(const Peephole *p, RegSet registers) {
    MInst *inst = p->inst;
    for (int looked = 0; looked < FARTHEST_LOOK; looked++) {
        inst = previous_inst(p, inst);
        if (!inst || inst->flags & M_HAS_LIST) break;
        if ((registers_read(p->code, inst) | registers_written(p->code, inst)) & registers) return inst;
    }
    return NULL;
}

static bool is_at_offset(const MInst *inst) {
    return (is_plain_load(inst->op) || is_plain_store(inst->op)) && form_of(inst->op) == AT_OFFSET && !inst->ref.kind &&
           inst->phys[INDEX_SLOT] == NO_REGISTER;
}

/* An access at the register's old value takes over the step. `offset` is what such an access has where it stands. */
static void join_step(const Peephole *p, MInst *access, MInst *sum, int64_t offset) {
    PhysReg base = sum->phys[0];
    if (sum->op != HEX_A2_ADDI || sum->phys[1] != base || base == SP || sum->ref.kind || !is_at_offset(access) ||
        access->phys[BASE_SLOT] != base || access->disp != offset)
        return;
    bool loads = is_plain_load(access->op);
    MInst joined = blank_inst(access->op + THEN_STEP);
    memset(joined.phys, base, 3);
    joined.phys[loads ? 0 : 2] = access->phys[!loads];
    joined.imm = sum->imm;
    joined.flags = access->flags & M_IS_VOLATILE;
    if (!hex_can_encode(&joined) || registers_written(p->code, access) >> base & 1 || access->phys[!loads] == base)
        return;
    *access = joined;
    remove_inst(sum);
}

/* A jump takes the negation from the instruction that made its predicate. */
static void simplify_condition(const Peephole *p) {
    static const uint16_t opposites[][2] = {{HEX_C4_CMPNEQ, HEX_C2_CMPEQ},   {HEX_C4_CMPNEQI, HEX_C2_CMPEQI},
                                            {HEX_C4_CMPLTE, HEX_C2_CMPGT},   {HEX_C4_CMPLTEI, HEX_C2_CMPGTI},
                                            {HEX_C4_CMPLTEU, HEX_C2_CMPGTU}, {HEX_C4_CMPLTEUI, HEX_C2_CMPGTUI}};
    MInst *jump = p->inst;
    MInst *maker = last_to_mention(p, REG_BIT(jump->phys[0]));
    if (is_live(p, jump->phys[0])) return;
    jump->options |= GUARD_DIES;
    if (!maker || maker->phys[0] != jump->phys[0]) return;
    if (maker->op == HEX_C2_NOT &&
        (maker->phys[1] == maker->phys[0] || last_to_mention(p, REG_BIT(maker->phys[1])) == maker)) {
        jump->phys[0] = maker->phys[1];
        jump->options = 0;
        remove_inst(maker);
        p->code->target->finishing->invert_branch(jump);
    }
    for (size_t i = 0; i < COUNT_OF(opposites); i++) {
        if (maker->op != opposites[i][0]) continue;
        maker->op = opposites[i][1];
        p->code->target->finishing->invert_branch(jump);
    }
}

static void improve(Peephole *p) {
    MInst *inst = p->inst;
    if (is_conditional_jump(inst->op)) {
        simplify_condition(p);
    } else if (inst->op == HEX_A2_ADDI && inst->phys[0] == inst->phys[1]) {
        MInst *access = last_to_mention(p, REG_BIT(inst->phys[0]));
        if (access) join_step(p, access, inst, 0);
    } else if (is_at_offset(inst) && inst->phys[BASE_SLOT] < R28) {
        MInst *sum = last_to_mention(p, REG_BIT(inst->phys[BASE_SLOT]));
        if (sum) join_step(p, inst, sum, -sum->imm);
    }
}

static bool invert_branch(MInst *inst) {
    if (!is_conditional_jump(inst->op)) return false;
    inst->op = inst->op == HEX_J2_JUMPT ? HEX_J2_JUMPF : HEX_J2_JUMPT;
    return true;
}

const Finishing hex_finishing = {
    .improve = improve,
    .invert_branch = invert_branch,
    .predicate = hex_predicate,
    .packets = &hex_packets,
};
