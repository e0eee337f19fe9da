/* Shorter forms that only the allocated code shows, for the optimizing tier.
 *
 * finish/peepholes.c walks each block backwards and calls `improve` on every instruction, with the registers that are
 * live after it and the conditions that are still to be tested. A peephole looks at that instruction and at a few just
 * before it, so the whole takes linear time. It may change any of those, and must leave the live registers, memory and
 * the tested conditions as they were. No prover checks this file. The examples are in AT&T's order.
 *
 * The last part of the file exchanges an instruction's sources, and inverts branches. */
#include "finish/finish.h"
#include "target/x86_64/x86.h"

#include <assert.h>

/* The conditions that any arithmetic leaves as a test of its result would. */
enum { ZERO_AND_SIGN = 1 << CONDITION_E | 1 << CONDITION_NE | 1 << CONDITION_S | 1 << CONDITION_NS };
enum { FARTHEST_LOOK = 6 }; /* instructions between a test and what it repeats */

/* base.isa gives each operation of the ALU these rows in this order, for each width in turn. */
enum { TO_REGISTER, TO_MEMORY, FROM_REGISTER, FROM_MEMORY, IMMEDIATE, IMMEDIATE_TO_MEMORY, ALU_FORMS, ALU_WIDTHS = 4 };
enum { ALU_ADD, ALU_OR, ALU_ADC, ALU_SBB, ALU_AND, ALU_SUB, ALU_XOR, NOT_ALU };
_Static_assert(X86_XOR64_I_M + 1 - X86_ADD8_TO == NOT_ALU * ALU_WIDTHS * ALU_FORMS, "the table's order");

static unsigned alu_operation(const MInst *inst) {
    return MIN((unsigned)(inst->op - X86_ADD8_TO) / (ALU_FORMS * ALU_WIDTHS), NOT_ALU);
}

static unsigned alu_form(const MInst *inst) {
    assert(alu_operation(inst) != NOT_ALU);
    return (unsigned)(inst->op - X86_ADD8_TO) % ALU_FORMS;
}

static unsigned width_of(const MInst *inst) { return x86_encodings[inst->op].size; }
static bool tests_only_zero_and_sign(const Peephole *p) { return !(p->conditions & ~(uint32_t)ZERO_AND_SIGN); }
static bool reads(const Peephole *p, const MInst *inst, PhysReg reg) {
    return registers_read(p->code, inst) >> reg & 1;
}
static bool writes(const Peephole *p, const MInst *inst, PhysReg reg) {
    return registers_written(p->code, inst) >> reg & 1;
}

/* Whether `inst`, which may be null, copies to `reg` a general register that can be an index. */
static bool is_copy_to(const MInst *inst, PhysReg reg) {
    return inst && inst->op == M_COPY && inst->phys[0] == reg && reg < XMM0 && inst->phys[1] != RSP;
}

/* mov $0, %eax    becomes   xor %eax, %eax
 * mov $5, %eax              push $5; pop %rax           for the least size
 * mov $1, %eax              xor %eax, %eax; inc %eax    for size */
static void shorten_constant(const Peephole *p) {
    MInst *inst = p->inst;
    if (inst->ref.kind) return;
    uint32_t flags = function_flags(p->code->function);
    bool uses_red_zone = !p->code->frame.size && p->code->function->slots.count > FIRST_LOCAL_SLOT;
    /* A push extends the sign to 64 bits, where a move of 32 leaves zeros. */
    bool can_push = !uses_red_zone && !p->code->target->frame->starts_with_prologue && fits_signed(inst->imm, 8) &&
                    (inst->imm >= 0 || inst->op == X86_MOV64_S);
    bool is_one_step = inst->op == X86_MOV32_I && (inst->imm == 1 || inst->imm == -1);
    if (!inst->imm && !p->conditions)
        inst->op = X86_ZERO;
    else if (flags & ATTR_MINSIZE && can_push)
        inst->op = X86_PUSH_POP;
    else if (flags & ATTR_OPTSIZE && is_one_step && !p->conditions)
        inst->op = X86_ZERO_STEP;
}

/* A copy, and a sum or a short shift of it: mov %rsi, %rax; add $8, %rax becomes lea 8(%rsi), %rax. */
static bool make_lea(const Peephole *p) {
    MInst *inst = p->inst;
    MInst *copy = previous_inst(p, inst);
    if (p->conditions || !is_copy_to(copy, inst->phys[0])) return false;
    bool is_wide = width_of(inst) == 64;
    if (is_wide && copy->copy_class != CLASS_GPR64) return false;

    PhysReg source = copy->phys[1];
    MInst lea = blank_inst(is_wide ? X86_LEA64 : X86_LEA32);
    lea.phys[0] = inst->phys[0];
    lea.phys[BASE_SLOT] = source;
    if (inst->op == X86_ADD32 || inst->op == X86_ADD64) {
        lea.phys[INDEX_SLOT] = inst->phys[2] == inst->phys[0] ? source : inst->phys[2];
    } else if (inst->op == X86_SHL32_I || inst->op == X86_SHL64_I) {
        if (inst->imm < 1 || inst->imm > LARGEST_SCALE) return false;
        lea.phys[INDEX_SLOT] = source;
        /* A shift by 1 stays a sum, since an address without a base takes four more bytes. */
        if (inst->imm > 1) {
            lea.phys[BASE_SLOT] = NO_REGISTER;
            lea.scale = (uint8_t)inst->imm;
        }
    } else {
        assert(alu_form(inst) == IMMEDIATE);
        if (inst->imm == INT32_MIN) return false;
        lea.disp = (int32_t)(alu_operation(inst) == ALU_SUB ? -inst->imm : inst->imm);
    }
    *inst = lea;
    remove_inst(copy);
    return true;
}

/* Adding 1 or -1 becomes inc or dec. Adding 128 becomes subtracting -128, which fits in a byte. */
static void shorten_sum(const Peephole *p) {
    MInst *inst = p->inst;
    assert(alu_operation(inst) == ALU_ADD && width_of(inst) >= 32);
    if (!tests_only_zero_and_sign(p)) return;
    if (inst->imm == 1 || inst->imm == -1) {
        unsigned up = width_of(inst) == 64 ? X86_INC64 : X86_INC32;
        unsigned down = width_of(inst) == 64 ? X86_DEC64 : X86_DEC32;
        bool is_in_memory = alu_form(inst) == IMMEDIATE_TO_MEMORY;
        inst->op = (uint16_t)(inst->imm > 0 ? up : down);
        if (is_in_memory) inst->op++; /* its twin */
        inst->imm = 0;
    } else if (inst->imm == 128) {
        inst->op += X86_SUB8_TO - X86_ADD8_TO;
        inst->imm = -128;
    }
}

/* The last instruction to change the flags before the one at hand, if it is near and `reg` has not changed since. */
static const MInst *last_to_set_flags(const Peephole *p, PhysReg reg) {
    MInst *before = previous_inst(p, p->inst);
    for (int looked = 0; before && !changes_flags(p->code, before); looked++) {
        if (looked == FARTHEST_LOOK || writes(p, before, reg)) return NULL;
        before = previous_inst(p, before);
    }
    return before;
}

/* Whether the zero and sign flags describe the instruction's result. A shift by 0 leaves them alone. */
static bool sets_zero_and_sign(const MInst *inst) {
    switch (inst->op) {
    case X86_NEG32:
    case X86_NEG64: return true;
    case X86_SHR32_I:
    case X86_SHR64_I:
    case X86_SAR32_I:
    case X86_SAR64_I: return inst->imm != 0;
    default: return alu_operation(inst) != NOT_ALU;
    }
}

/* Removes a test of what the last instruction to set the flags has computed: and %esi, %eax; test %eax, %eax. */
static bool drop_test(const Peephole *p) {
    MInst *test = p->inst;
    const MInst *maker = last_to_set_flags(p, test->phys[0]);
    if (!maker || maker->flags & M_HAS_LIST) return false;
    bool makes_tested = x86_instrs[maker->op].defs == 1 && maker->phys[0] == test->phys[0];
    if (!makes_tested || width_of(maker) != width_of(test)) return false;
    unsigned operation = alu_operation(maker);
    bool sets_all_alike = operation == ALU_AND || operation == ALU_OR || operation == ALU_XOR;
    if (!sets_all_alike && !(sets_zero_and_sign(maker) && tests_only_zero_and_sign(p))) return false;
    remove_inst(test);
    return true;
}

/* The bits that a load reads, where it may be folded; or 0 for any other instruction, and for null. Linkers rewrite the
 * loads of thread-local storage, and so need them as they are. */
static unsigned loaded_bits(const MInst *inst) {
    if (!inst || inst->flags & M_IS_VOLATILE || inst->ref.modifier > MODIFIER_GOT) return 0;
    switch (inst->op) {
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

/* Turns a comparison into one with the same flags, whose twin has `reg` in memory. Leaves other instructions alone. */
static void make_foldable(MInst *inst, PhysReg reg) {
    bool is_test = inst->op == X86_TEST32 || inst->op == X86_TEST64;
    bool is_compare = inst->op == X86_CMP32 || inst->op == X86_CMP64;
    if (is_test && inst->phys[0] == inst->phys[1]) {
        inst->op = inst->op == X86_TEST32 ? X86_CMP32_I : X86_CMP64_I;
        inst->phys[1] = NO_REGISTER;
    } else if (is_compare && inst->phys[0] == reg) {
        inst->op = inst->op == X86_CMP32 ? X86_CMP32_TO : X86_CMP64_TO;
    }
}

/* A load whose register the next instruction is the last to read: mov (%rdi), %ecx; add %ecx, %eax becomes
 * add (%rdi), %eax. */
static void fold_load(const Peephole *p) {
    MInst *inst = p->inst;
    MInst *load = previous_inst(p, inst);
    if (!loaded_bits(load) || x86_instrs[inst->op].traits & INSTR_HAS_MEMORY || inst->ref.kind) return;
    PhysReg reg = load->phys[0];
    MInst folded = *inst;
    make_foldable(&folded, reg);
    if (!(x86_instrs[folded.op].traits & INSTR_FOLDS)) return;
    if (is_live(p, reg) && !writes(p, inst, reg)) return;

    folded.op++;
    const InstrInfo *twin = &x86_instrs[folded.op];
    unsigned position = x86_memory_position(twin);
    const OperandKind *memory = x86_kind(twin, position);
    if (folded.phys[position] != reg || memory->bits > loaded_bits(load) || memory->alignment) return;
    if (reads(p, &folded, reg)) return; /* as another operand */
    folded.phys[position] = NO_REGISTER;
    take_address(&folded, load);
    *inst = folded;
    remove_inst(load);
}

/* mov 8(%rdi), %rax; call *%rax becomes call *8(%rdi). */
static void fold_callee(const Peephole *p) {
    MInst *call = p->inst;
    MInst *load = previous_inst(p, call);
    OperandList *list = operand_list(p->code, call);
    PhysReg reg = list->items[0].phys;
    if (!loaded_bits(load) || load->op != X86_MOV64 || load->phys[0] != reg) return;
    if (is_live(p, reg) && !(list->clobbers >> reg & 1)) return;
    for (uint32_t i = 1; i < list->count; i++)
        if (list->items[i].role == ROLE_USE && list->items[i].phys == reg) return;
    call->op = X86_CALL_INDIRECT_M;
    call->phys[0] = list->items[0].phys = NO_REGISTER;
    take_address(call, load);
    remove_inst(load);
}

/* mov $5, %eax; mov %eax, (%rdi) becomes movl $5, (%rdi). A store of 64 bits extends its immediate's sign. */
static bool store_constant(MInst *store, MInst *constant) {
    bool fits = constant->op == X86_MOV64_S;
    if (constant->op == X86_MOV32_I)
        fits = fits_signed(constant->imm, 32) && (constant->imm >= 0 || width_of(store) == 32);
    if (!fits || constant->ref.kind) return false;
    store->op = width_of(store) == 64 ? X86_STORE64_I : X86_STORE32_I;
    store->imm = constant->imm;
    store->phys[1] = NO_REGISTER;
    remove_inst(constant);
    return true;
}

/* mov (%rdi), %eax; add %esi, %eax; mov %eax, (%rdi) becomes add %esi, (%rdi). */
static void change_in_place(const Peephole *p, MInst *store, MInst *change) {
    if (alu_operation(change) == NOT_ALU || width_of(change) != width_of(store)) return;
    PhysReg reg = change->phys[0];
    unsigned form = alu_form(change);
    bool has_other_register = form == FROM_REGISTER && change->phys[2] != reg;
    if (form != IMMEDIATE && !has_other_register) return;
    MInst *load = previous_inst(p, change);
    if (loaded_bits(load) != width_of(store) || load->phys[0] != reg || !same_address(load, store)) return;
    change->op = (uint16_t)(change->op - form + (form == IMMEDIATE ? IMMEDIATE_TO_MEMORY : TO_MEMORY));
    change->phys[0] = change->phys[1] = NO_REGISTER;
    take_address(change, store);
    remove_inst(load);
    remove_inst(store);
}

/* A store of a register that the instruction before has made for it alone. */
static void fold_store(const Peephole *p) {
    MInst *store = p->inst;
    MInst *maker = previous_inst(p, store);
    PhysReg reg = store->phys[1];
    if (!maker || maker->phys[0] != reg || is_live(p, reg) || store->flags & M_IS_VOLATILE) return;
    if (store->phys[BASE_SLOT] == reg || store->phys[INDEX_SLOT] == reg) return;
    if (!store_constant(store, maker)) change_in_place(p, store, maker);
}

/* A register that is cleared before the comparison needs no extension after it, and waits for no older value:
 *
 *     cmp ...; sete %cl; movzbl %cl, %eax     becomes     xor %eax, %eax; cmp ...; sete %al
 */
static bool clear_before_set(const Peephole *p) {
    MInst *extension = p->inst;
    MInst *set = previous_inst(p, extension);
    PhysReg reg = extension->phys[0];
    if (!set || set->op != X86_SET || set->phys[0] != extension->phys[1]) return false;
    if (set->phys[0] != reg && is_live(p, set->phys[0])) return false;
    MInst *compare = previous_inst(p, set);
    if (!compare) return false;
    if ((x86_instrs[compare->op].traits & (INSTR_WRITES_FLAGS | INSTR_READS_FLAGS)) != INSTR_WRITES_FLAGS) return false;
    if (reads(p, compare, reg) || writes(p, compare, reg)) return false;

    /* The last two move down one place. No row says that `set` keeps the upper bits, so the xor would look dead if it
     * were not volatile. */
    MInst *new_zero = compare, *new_compare = set, *new_set = extension;
    *new_set = *set;
    *new_compare = *compare;
    clear_inst(new_zero, X86_ZERO);
    new_set->phys[0] = new_zero->phys[0] = reg;
    new_set->flags = new_zero->flags = M_IS_VOLATILE;
    return true;
}

/* mov %ecx, %eax; shr $8, %eax; movzbl %al, %eax becomes movzbl %ch, %eax. The copy need not be there. */
static void read_high_byte(const Peephole *p) {
    MInst *extension = p->inst;
    MInst *shift = previous_inst(p, extension);
    PhysReg result = extension->phys[0];
    PhysReg shifted = extension->phys[1];
    if (!shift || (shift->op != X86_SHR32_I && shift->op != X86_SHR64_I)) return;
    if (shift->imm != 8 || shift->phys[0] != shifted || p->conditions) return;
    if (shifted != result && is_live(p, shifted)) return;
    MInst *copy = previous_inst(p, shift);
    bool is_copied = is_copy_to(copy, shifted);
    PhysReg source = is_copied ? copy->phys[1] : shifted;
    /* Only four registers have a high byte, and none can stand beside a REX prefix. */
    if (source > RBX || result >= R8) return;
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
        if (inst->phys[0] != inst->phys[1]) break;
        if (drop_test(p)) return;
        break;
    case X86_MOVZX32_8:
        if (clear_before_set(p)) return;
        read_high_byte(p);
        break;
    default:
        if (LIKELY(!x86_encodings[inst->op].vex) || !has_features(p->code->function, X86_HAS_AVX512F)) break;
        if (x86_improve_evex(p)) return;
    }
    if (!(inst->flags & M_HAS_LIST)) fold_load(p);
}

#define FUSED_FORM(name, type) \
    { X86_##name##213##type, X86_##name##231##type }
#define FUSED_FORMS(name)                                                                                           \
    FUSED_FORM(name, SS), FUSED_FORM(name, SD), FUSED_FORM(name, PS), FUSED_FORM(name, PD), FUSED_FORM(name, PS_Y), \
        FUSED_FORM(name, PD_Y)

/* A fused multiply-add of the form 213 overwrites a factor, and one of the form 231 the addend. */
static bool overwrite_addend(MInst *inst) {
    static const struct {
        uint16_t over_factor, over_addend;
    } forms[] = {FUSED_FORMS(VFMADD), FUSED_FORMS(VFMSUB), FUSED_FORMS(VFNMADD), FUSED_FORM(VFMADD, PS_Z),
                 FUSED_FORM(VFMADD, PD_Z)};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (inst->op != forms[i].over_factor) continue;
        inst->op = forms[i].over_addend;
        return true;
    }
    return false;
}

/* Shifting a pair left by n gives what shifting it right by the rest of the width does, with its halves exchanged. */
static bool reverse_double_shift(MInst *inst, uint16_t opposite) {
    if (!inst->imm) return false;
    inst->imm = width_of(inst) - inst->imm;
    inst->op = opposite;
    return true;
}

/* For instructions that do not commute as they are, but do with another immediate or another row. */
static bool commute(MInst *inst, unsigned slot) {
    enum { SECOND_SOURCE = 2, THIRD_SOURCE = 3 };
    if (slot == THIRD_SOURCE) return overwrite_addend(inst);
    if (slot != SECOND_SOURCE) return false;
    switch (inst->op) {
    case X86_CMOV32:
    case X86_CMOV64: inst->imm ^= 1; return true;
    /* A blend has a bit for each lane. */
    case X86_PBLENDW: inst->imm ^= 0xff; return true;
    case X86_BLENDPS: inst->imm ^= 0xf; return true;
    case X86_BLENDPD: inst->imm ^= 3; return true;
    /* Bits 0 and 4 each pick a half of one source. */
    case X86_PCLMULQDQ: inst->imm = (inst->imm & 1) << 4 | (inst->imm >> 4 & 1); return true;
    /* Being equal, and being unordered, have no direction. */
    case X86_CMPPS:
    case X86_CMPPD: return (inst->imm & 3) == 0 || (inst->imm & 3) == 3;
    case X86_SHLD32_I: return reverse_double_shift(inst, X86_SHRD32_I);
    case X86_SHRD32_I: return reverse_double_shift(inst, X86_SHLD32_I);
    case X86_SHLD64_I: return reverse_double_shift(inst, X86_SHRD64_I);
    case X86_SHRD64_I: return reverse_double_shift(inst, X86_SHLD64_I);
    default: return false;
    }
}

static bool invert_branch(MInst *inst) {
    if (inst->op != X86_JCC) return false;
    inst->imm ^= 1;
    return true;
}

const Finishing x86_finishing = {
    .commute = commute,
    .improve = improve,
    .invert_branch = invert_branch,
    .branches_reach_symbols = true,
};
