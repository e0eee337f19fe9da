/* Shorter forms that only the allocated code shows. */
#include "finish/finish.h"
#include "target/x86_64/x86.h"

/* The conditions e, ne, s and ns, which any arithmetic leaves as a test of its result would. */
enum { ZERO_AND_SIGN = 0x330, FARTHEST_LOOK = 6 };

/* base.isa gives each operation of the ALU these rows in this order, for each width in turn. */
enum { TO_REGISTER, TO_MEMORY, FROM_REGISTER, FROM_MEMORY, IMMEDIATE, IMMEDIATE_TO_MEMORY, ALU_FORMS, ALU_WIDTHS = 4 };
enum { ALU_ADD, ALU_OR, ALU_ADC, ALU_SBB, ALU_AND, ALU_SUB, ALU_XOR, NOT_ALU };
_Static_assert(X86_XOR64_I_M + 1 - X86_ADD8_TO == NOT_ALU * ALU_WIDTHS * ALU_FORMS, "the table's order");

static unsigned alu_operation(const MInst *inst) {
    return MIN((unsigned)(inst->op - X86_ADD8_TO) / (ALU_FORMS * ALU_WIDTHS), NOT_ALU);
}
static unsigned alu_form(const MInst *inst) { return (unsigned)(inst->op - X86_ADD8_TO) % ALU_FORMS; }
static unsigned width_of(const MInst *inst) { return x86_encodings[inst->op].size; }
static bool is_general_copy(const MInst *inst) {
    return inst && inst->op == M_COPY && inst->phys[0] < XMM0 && inst->phys[1] != RSP;
}

static void shorten_constant(const Peephole *p) {
    MInst *inst = p->inst;
    uint32_t flags = function_flags(p->code->function);
    bool has_red_zone = !p->code->frame.size && p->code->function->slots.count > FIRST_LOCAL_SLOT;
    if (inst->ref.kind) return;
    if (!inst->imm && !p->conditions)
        inst->op = X86_ZERO;
    else if (flags & ATTR_MINSIZE && !has_red_zone && fits_signed(inst->imm, 8) &&
             (inst->imm >= 0 || inst->op == X86_MOV64_S))
        inst->op = X86_PUSH_POP;
    else if (flags & ATTR_OPTSIZE && !p->conditions && inst->op == X86_MOV32_I && (inst->imm == 1 || inst->imm == -1))
        inst->op = X86_ZERO_STEP;
}

/* A copy, and a sum or a short shift of it. */
static bool make_lea(const Peephole *p) {
    MInst *inst = p->inst, *copy = previous_inst(p, inst),
          lea = blank_inst(width_of(inst) == 64 ? X86_LEA64 : X86_LEA32);
    if (p->conditions || !is_general_copy(copy) || copy->phys[0] != inst->phys[0] ||
        (width_of(inst) == 64 && copy->imm != CLASS_GPR64))
        return false;
    lea.phys[0] = inst->phys[0];
    lea.phys[BASE_SLOT] = copy->phys[1];
    if (inst->op == X86_ADD32 || inst->op == X86_ADD64) {
        lea.phys[INDEX_SLOT] = inst->phys[2] == inst->phys[0] ? copy->phys[1] : inst->phys[2];
    } else if (inst->op == X86_SHL32_I || inst->op == X86_SHL64_I) {
        if (inst->imm < 1 || inst->imm > 3) return false;
        lea.phys[INDEX_SLOT] = copy->phys[1];
        if (inst->imm > 1) lea.phys[BASE_SLOT] = NO_REGISTER;
        lea.scale = (uint8_t)(inst->imm > 1 ? inst->imm : 0);
    } else {
        lea.disp = (int32_t)(alu_operation(inst) == ALU_SUB ? -inst->imm : inst->imm);
        if (inst->imm == INT32_MIN) return false;
    }
    *inst = lea;
    remove_inst(copy);
    return true;
}

static void shorten_sum(const Peephole *p) {
    MInst *inst = p->inst;
    if (p->conditions & ~(uint32_t)ZERO_AND_SIGN || inst->op < X86_ADD32_TO) return;
    unsigned is_wide = width_of(inst) == 64, in_memory = alu_form(inst) == IMMEDIATE_TO_MEMORY;
    if (inst->imm == 1 || inst->imm == -1) {
        inst->op = (uint16_t)((inst->imm > 0 ? (is_wide ? X86_INC64 : X86_INC32)
                               : is_wide     ? X86_DEC64
                                             : X86_DEC32) +
                              in_memory);
        inst->imm = 0;
    } else if (inst->imm == 128) {
        inst->op += X86_SUB8_TO - X86_ADD8_TO;
        inst->imm = -128;
    }
}

/* A test of what the last instruction to set the flags has just computed. */
static bool drop_test(const Peephole *p) {
    MInst *test = p->inst, *before = test;
    for (int looked = 0; (before = previous_inst(p, before)) && !changes_flags(p->code, before); looked++)
        if (looked == FARTHEST_LOOK || registers_written(p->code, before) >> test->phys[0] & 1) return false;
    if (!before || before->flags & M_HAS_LIST || x86_instrs[before->op].defs != 1 || before->phys[0] != test->phys[0] ||
        width_of(before) != width_of(test))
        return false;
    unsigned operation = alu_operation(before);
    bool is_logic = operation == ALU_AND || operation == ALU_OR || operation == ALU_XOR;
    bool is_arithmetic = operation != NOT_ALU || before->op == X86_NEG32 || before->op == X86_NEG64 ||
                         (before->imm && (before->op == X86_SHR32_I || before->op == X86_SHR64_I ||
                                          before->op == X86_SAR32_I || before->op == X86_SAR64_I));
    if (!is_logic && (!is_arithmetic || p->conditions & ~(uint32_t)ZERO_AND_SIGN)) return false;
    remove_inst(test);
    return true;
}

/* The bits that a plain load reads, or 0 for any other instruction. */
static unsigned loaded_bits(const MInst *inst) {
    switch (inst && !(inst->flags & M_IS_VOLATILE) && inst->ref.modifier <= MODIFIER_GOT ? inst->op : 0) {
    case X86_MOVZX32_8_M: return 8;
    case X86_MOVZX32_16_M: return 16;
    case X86_MOV32:
    case X86_LOADSS:
    case X86_VLOADSS: return 32;
    case X86_MOV64:
    case X86_LOADSD:
    case X86_VLOADSD: return 64;
    default: return 0;
    }
}

/* A load whose register the next instruction is the last to read. */
static void fold_load(const Peephole *p) {
    MInst *inst = p->inst, *load = previous_inst(p, inst), folded = *inst;
    if (!loaded_bits(load) || x86_instrs[inst->op].traits & INSTR_HAS_MEMORY || inst->ref.kind) return;
    PhysReg reg = load->phys[0];
    bool is_test = inst->op == X86_TEST32 || inst->op == X86_TEST64,
         is_compare = inst->op == X86_CMP32 || inst->op == X86_CMP64;
    if (is_test && inst->phys[0] == inst->phys[1]) {
        folded.op = inst->op == X86_TEST32 ? X86_CMP32_I : X86_CMP64_I;
        folded.phys[1] = NO_REGISTER;
    } else if (is_compare && inst->phys[0] == reg) {
        folded.op = inst->op == X86_CMP32 ? X86_CMP32_TO : X86_CMP64_TO;
    }
    if (!(x86_instrs[folded.op].traits & INSTR_FOLDS) ||
        (is_live(p, reg) && !(registers_written(p->code, inst) >> reg & 1)))
        return;
    const InstrInfo *twin = &x86_instrs[++folded.op];
    unsigned slot = x86_memory_position(twin);
    if (folded.phys[slot] != reg || x86_kind(twin, slot)->bits > loaded_bits(load) || x86_kind(twin, slot)->alignment ||
        registers_read(p->code, &folded) >> reg & 1)
        return;
    folded.phys[slot] = NO_REGISTER;
    take_address(&folded, load);
    *inst = folded;
    remove_inst(load);
}

static void fold_callee(const Peephole *p) {
    MInst *call = p->inst, *load = previous_inst(p, call);
    OperandList *list = operand_list(p->code, call);
    if (!load || load->op != X86_MOV64 || !loaded_bits(load) || load->phys[0] != list->items[0].phys ||
        (is_live(p, load->phys[0]) && !(list->clobbers >> load->phys[0] & 1)))
        return;
    for (uint32_t i = 1; i < list->count; i++)
        if (list->items[i].role == ROLE_USE && list->items[i].phys == load->phys[0]) return;
    call->op = X86_CALL_INDIRECT_M;
    call->phys[0] = list->items[0].phys = NO_REGISTER;
    take_address(call, load);
    remove_inst(load);
}

/* A store of what was loaded from the same place and changed, or of a constant. */
static void fold_store(const Peephole *p) {
    MInst *store = p->inst, *change = previous_inst(p, store);
    PhysReg reg = store->phys[1];
    if (!change || change->phys[0] != reg || is_live(p, reg) || store->flags & M_IS_VOLATILE ||
        store->phys[BASE_SLOT] == reg || store->phys[INDEX_SLOT] == reg)
        return;
    MInst *load = previous_inst(p, change);
    if (((change->op == X86_MOV32_I && (change->imm >= 0 || width_of(store) == 32) && fits_signed(change->imm, 32)) ||
         change->op == X86_MOV64_S) &&
        !change->ref.kind) {
        store->op = width_of(store) == 64 ? X86_STORE64_I : X86_STORE32_I;
        store->imm = change->imm;
        store->phys[1] = NO_REGISTER;
        remove_inst(change);
    } else if (alu_operation(change) != NOT_ALU &&
               (alu_form(change) == IMMEDIATE || (alu_form(change) == FROM_REGISTER && change->phys[2] != reg)) &&
               loaded_bits(load) == width_of(store) && width_of(change) == width_of(store) && load->phys[0] == reg &&
               same_address(load, store)) {
        change->op = (uint16_t)(change->op - alu_form(change) +
                                (alu_form(change) == IMMEDIATE ? IMMEDIATE_TO_MEMORY : TO_MEMORY));
        change->phys[0] = change->phys[1] = NO_REGISTER;
        take_address(change, store);
        remove_inst(load);
        remove_inst(store);
    }
}

/* A register that is cleared before the comparison needs no extension after it, and waits for no older value. */
static bool clear_before_set(const Peephole *p) {
    MInst *extension = p->inst, *set = previous_inst(p, extension), *compare = set ? previous_inst(p, set) : NULL;
    PhysReg reg = extension->phys[0];
    if (!compare || set->op != X86_SET || set->phys[0] != extension->phys[1] ||
        (set->phys[0] != reg && is_live(p, set->phys[0])))
        return false;
    if ((x86_instrs[compare->op].traits & (INSTR_WRITES_FLAGS | INSTR_READS_FLAGS)) != INSTR_WRITES_FLAGS ||
        (registers_read(p->code, compare) | registers_written(p->code, compare)) >> reg & 1)
        return false;
    *extension = *set;
    *set = *compare;
    clear_inst(compare, X86_ZERO);
    extension->phys[0] = compare->phys[0] = reg;
    compare->flags = extension->flags = M_IS_VOLATILE;
    return true;
}

static void read_high_byte(const Peephole *p) {
    MInst *extension = p->inst, *shift = previous_inst(p, extension), *copy = shift ? previous_inst(p, shift) : NULL;
    PhysReg shifted = extension->phys[1];
    if (!shift || (shift->op != X86_SHR32_I && shift->op != X86_SHR64_I) || shift->imm != 8 ||
        shift->phys[0] != shifted || p->conditions)
        return;
    bool is_copied = is_general_copy(copy) && copy->phys[0] == shifted;
    PhysReg source = is_copied ? copy->phys[1] : shifted;
    if (source > RBX || extension->phys[0] >= R8 || (shifted != extension->phys[0] && is_live(p, shifted))) return;
    extension->op = X86_MOVZX32_HIGH;
    extension->phys[1] = source;
    remove_inst(shift);
    if (is_copied) remove_inst(copy);
}

static void improve(Peephole *p) {
    MInst *inst = p->inst;
    switch (inst->op) {
    case X86_MOV32_I:
    case X86_MOV64_S: shorten_constant(p); return;
    case X86_CALL_INDIRECT: fold_callee(p); return;
    case X86_MOV32_TO_M:
    case X86_MOV64_TO_M: fold_store(p); return;
    case X86_ADD32_I_M:
    case X86_ADD64_I_M: shorten_sum(p); return;
    case X86_ADD32_I:
    case X86_ADD64_I:
        if (!make_lea(p)) shorten_sum(p);
        return;
    case X86_ADD32:
    case X86_ADD64:
    case X86_SUB32_I:
    case X86_SUB64_I:
    case X86_SHL32_I:
    case X86_SHL64_I:
        if (make_lea(p)) return;
        break;
    case X86_TEST8:
    case X86_TEST16:
    case X86_TEST32:
    case X86_TEST64:
        if (inst->phys[0] == inst->phys[1] && drop_test(p)) return;
        break;
    case X86_MOVZX32_8:
        if (clear_before_set(p)) return;
        read_high_byte(p);
        break;
    default:
        if (UNLIKELY(x86_encodings[inst->op].vex) && has_features(p->code->function, X86_HAS_AVX512F) &&
            x86_improve_evex(p))
            return;
    }
    if (!(inst->flags & M_HAS_LIST)) fold_load(p);
}

static bool commute(MInst *inst, unsigned slot) {
    static const uint16_t accumulating[][2] = {
        {X86_VFMADD213SS, X86_VFMADD231SS},     {X86_VFMADD213SD, X86_VFMADD231SD},
        {X86_VFMADD213PS, X86_VFMADD231PS},     {X86_VFMADD213PD, X86_VFMADD231PD},
        {X86_VFMADD213PS_Y, X86_VFMADD231PS_Y}, {X86_VFMADD213PD_Y, X86_VFMADD231PD_Y},
        {X86_VFMADD213PS_Z, X86_VFMADD231PS_Z}, {X86_VFMADD213PD_Z, X86_VFMADD231PD_Z}};
    for (size_t i = 0; slot == 3 && i < COUNT_OF(accumulating); i++)
        if (inst->op == accumulating[i][0]) return (inst->op = accumulating[i][1]);
    switch (slot == 2 ? inst->op : 0) {
    case X86_CMOV32:
    case X86_CMOV64: inst->imm ^= 1; return true;
    case X86_PBLENDW: inst->imm ^= 0xff; return true;
    case X86_BLENDPS: inst->imm ^= 0xf; return true;
    case X86_BLENDPD: inst->imm ^= 3; return true;
    case X86_PCLMULQDQ: inst->imm = (inst->imm & 1) << 4 | (inst->imm >> 4 & 1); return true;
    case X86_CMPPS:
    case X86_CMPPD: return (inst->imm & 3) == 0 || (inst->imm & 3) == 3; /* equality and order have no direction */
    case X86_SHLD32_I:
    case X86_SHRD32_I:
    case X86_SHLD64_I:
    case X86_SHRD64_I: {
        if (!inst->imm) return false;
        bool is_wide = inst->op == X86_SHLD64_I || inst->op == X86_SHRD64_I,
             is_left = inst->op == X86_SHLD32_I || inst->op == X86_SHLD64_I;
        inst->imm = (is_wide ? 64 : 32) - inst->imm;
        inst->op = is_wide ? (is_left ? X86_SHRD64_I : X86_SHLD64_I) : is_left ? X86_SHRD32_I : X86_SHLD32_I;
        return true;
    }
    default: return false;
    }
}

static bool invert_branch(MInst *inst) {
    if (inst->op == X86_JCC) inst->imm ^= 1;
    return inst->op == X86_JCC;
}

const Finishing x86_finishing = {
    .commute = commute,
    .improve = improve,
    .invert_branch = invert_branch,
    .branches_reach_symbols = true,
};
