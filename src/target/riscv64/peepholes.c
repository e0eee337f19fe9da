/* Folds into an instruction what only the allocated code shows that it can hold.
 *
 *     li a1, 0; sd a1, 0(a0)             =>    sd zero, 0(a0)
 *     li a1, 5; slt a0, a0, a1           =>    slti a0, a0, 5
 *     lla a1, x; ld a0, 8(a1)            =>    ld a0, x+8
 *     sext.w a1, a1; addw a0, a0, a1     =>    addw a0, a0, a1
 *
 * Each looks back from the reader, over a few other instructions of its block, so the work is linear. What is then left
 * unread is dropped by the pass that calls this. */
#include "finish/finish.h"
#include "target/riscv64/riscv.h"

enum { FARTHEST_LOOK = 8 };

/* The instruction that gave a register its value, and what happened between that and the instruction at hand. */
typedef struct Origin {
    MInst *maker; /* null where it is not near */
    RegSet read, written;
} Origin;

static Origin find_origin(const Peephole *p, PhysReg reg) {
    Origin origin = {0};
    MInst *inst = p->inst;
    for (int looked = 0; looked < FARTHEST_LOOK; looked++) {
        inst = previous_inst(p, inst);
        if (!inst || inst->flags & M_HAS_LIST) break;
        RegSet written = registers_written(p->code, inst);
        if (written & REG_BIT(reg)) {
            origin.maker = inst;
            break;
        }
        origin.read |= registers_read(p->code, inst);
        origin.written |= written;
    }
    return origin;
}

/* Whether the instruction at hand is all that reads the maker's result, and reads it in one place. */
static bool is_only_reader(const Peephole *p, const Origin *origin, unsigned slot) {
    const MInst *inst = p->inst;
    RegSet own = REG_BIT(inst->phys[slot]);
    RegSet others = registers_in(p->code, inst, rv_instrs[inst->op].uses & ~(1U << slot));
    RegSet read_later = p->live & ~registers_written(p->code, inst);
    return !((origin->read | others | read_later) & own);
}

/* The row that takes an immediate in place of the second source, or 0. */
static unsigned with_immediate(unsigned op) {
    switch (op) {
    case RV_SLT: return RV_SLTI;
    case RV_SLTU: return RV_SLTIU;
    case RV_XOR: return RV_XORI;
    default: return 0;
    }
}

static void fold_constant(MInst *inst, unsigned slot, int64_t value) {
    if (!value) {
        inst->phys[slot] = ZR;
    } else if (slot == 2 && with_immediate(inst->op) && fits_immediate_field(value)) {
        inst->op = (uint16_t)with_immediate(inst->op);
        inst->phys[slot] = NO_REGISTER;
        inst->imm = value;
    }
}

static void fold_symbol(const Peephole *p, const Origin *origin) {
    enum { FARTHEST_OFFSET_BITS = 24 };
    MInst *access = p->inst;
    const MInst *address = origin->maker;
    if (!address->ref.kind || address->ref.modifier || !is_only_reader(p, origin, BASE_SLOT)) return;
    if (!fits_signed((int64_t)access->disp + address->disp, FARTHEST_OFFSET_BITS)) return;
    access->phys[BASE_SLOT] = NO_REGISTER;
    access->ref = address->ref;
    access->disp += address->disp;
}

/* Whether the instruction's result is the same whatever the upper half of that source is. */
static bool reads_low_word(const MInst *inst, unsigned slot) {
    switch (inst->op) {
    case RV_SB:
    case RV_SH:
    case RV_SW: return slot == 0;
    case RV_SLLI: return inst->imm >= 32;
    case RV_ANDI: return inst->imm >= 0;
    case RV_SLL:
    case RV_SRL:
    case RV_SRA: return slot == 2;
    case RV_ZEXT_B:
    case RV_ADDW:
    case RV_ADDIW:
    case RV_SUBW:
    case RV_NEGW:
    case RV_MULW:
    case RV_SLLW:
    case RV_SRLW:
    case RV_SRAW:
    case RV_SLLIW:
    case RV_SRLIW:
    case RV_SRAIW: return true;
    default: return false;
    }
}

static void skip_extension(const Peephole *p, const Origin *origin, unsigned slot) {
    MInst *extension = origin->maker;
    PhysReg source = extension->phys[1];
    if (source != extension->phys[0]) {
        if (!(origin->written & REG_BIT(source))) p->inst->phys[slot] = source;
    } else if (is_only_reader(p, origin, slot)) {
        remove_inst(extension);
    }
}

static void improve_source(const Peephole *p, unsigned slot) {
    MInst *inst = p->inst;
    Origin origin = find_origin(p, inst->phys[slot]);
    if (!origin.maker) return;
    if (origin.maker->op == RV_LI && slot != BASE_SLOT)
        fold_constant(inst, slot, origin.maker->imm);
    else if (origin.maker->op == RV_ADDRESS && slot == BASE_SLOT)
        fold_symbol(p, &origin);
    else if (origin.maker->op == RV_SEXT_W && reads_low_word(inst, slot))
        skip_extension(p, &origin, slot);
}

static void improve(Peephole *p) {
    const MInst *inst = p->inst;
    const InstrInfo *info = &rv_instrs[inst->op];
    if (inst->op < M_TARGET || inst->flags & (M_HAS_LIST | M_IS_SPILL)) return;
    for (unsigned slots = info->uses; slots; slots &= slots - 1) {
        unsigned slot = lowest_bit(slots);
        bool is_tied = info->defs && info->operands[0].tied == slot;
        if (inst->phys[slot] < T0 && !is_tied) improve_source(p, slot);
    }
}

/* A choice may start from either of its values. */
static bool commute(MInst *inst, unsigned slot) {
    bool is_choice = inst->op == RV_CHOOSE || inst->op == RV_CHOOSE_S || inst->op == RV_CHOOSE_D;
    if (!is_choice || slot != 2) return false;
    inst->imm = invert_predicate((unsigned)inst->imm);
    return true;
}

static bool invert_branch(MInst *inst) {
    if (inst->op != RV_BRANCH) return false;
    inst->imm = invert_predicate((unsigned)inst->imm);
    return true;
}

const Finishing rv_finishing = {
    .commute = commute,
    .improve = improve,
    .invert_branch = invert_branch,
};
