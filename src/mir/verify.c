/* The verifier of -verify-machineinstrs: holds each instruction to its row in the target's table.
 *
 * It runs on selected code, where it checks the classes of virtual registers and that flags are set before they are
 * read, and again on the final code, where it checks real registers, ties and labels. Whether a register holds the
 * right value is for regalloc/check.c to say. */
#include "mir/mir.h"

static void require(const MachineFunction *code, const MInst *inst, bool holds, const char *what) {
    if (holds) return;
    const char *name = isa_string(code->target->isa, code->infos[inst->op].name);
    /* An instruction of the prologue or the epilogue lies outside the array. */
    size_t position = ((uintptr_t)inst - (uintptr_t)code->insts) / sizeof *inst;
    if (position < code->count)
        fail(code->function->trap, "internal error: machine instruction %zu (%s) %s", position, name, what);
    fail(code->function->trap, "internal error: the frame's instruction %s %s", name, what);
}

static void verify_operands(const MachineFunction *code, const MInst *inst) {
    const InstrInfo *info = &code->infos[inst->op];
    const RegClass *classes = code->target->registers->classes;
    for (unsigned slot = 0; slot < REGISTER_SLOTS; slot++) {
        Reg reg = inst->reg[slot];
        bool is_operand = (info->uses | info->defs) >> slot & 1;
        require(code, inst, is_operand || !reg, "has a register where it takes none");
        require(code, inst, !is_operand || slot >= BASE_SLOT || reg || inst->phys[slot] != NO_REGISTER,
                "lacks a register");
        if (!reg) continue;
        require(code, inst, reg < code->classes.count && classes[code->classes.items[reg]].registers,
                "names a register that has no class");
        if (slot == INDEX_SLOT) continue; /* it may be a vector, or narrower than an address */
        unsigned wanted = slot < BASE_SLOT ? code->target->isa->kinds[info->operands[slot].kind].class
                                           : class_of(code->function, code->function->address_type);
        if (inst->op == M_COPY) wanted = code->classes.items[inst->reg[0]];
        require(code, inst,
                inst->op == M_UNDEF || classes[code->classes.items[reg]].registers == classes[wanted].registers,
                "has a register of the wrong class");
    }
}

void verify_machine_function(const MachineFunction *code) {
    bool flags_are_set = false;
    for (const MInst *inst = code->insts; inst < code->insts + code->count; inst++) {
        const InstrInfo *info = &code->infos[inst->op];
        require(code, inst, has_features(code->function, info->needs), "needs a feature that the CPU lacks");
        require(code, inst, flags_are_set || !(info->traits & INSTR_READS_FLAGS), "reads flags that nothing has set");
        if (info->traits & INSTR_WRITES_FLAGS) flags_are_set = true;
        if (inst->op == M_LABEL || info->traits & INSTR_CALLS) flags_are_set = false;
        if (!(inst->flags & M_HAS_LIST)) verify_operands(code, inst);
    }
}

/* Outside its class, an operand may name a register that is never allocated, such as the stack pointer or zero. */
static bool fits_class(const MachineFunction *code, const OperandKind *kind, PhysReg reg) {
    const RegisterFile *registers = code->target->registers;
    if (reg >= REGISTER_UNITS) return reg != NO_REGISTER;
    return REG_BIT(reg) & (registers->classes[kind->class].registers | registers->reserved_registers(code->function));
}

static void verify_final_inst(const MachineFunction *code, const MInst *inst, const bool *is_bound) {
    const InstrInfo *info = &code->infos[inst->op];
    require(code, inst, has_features(code->function, info->needs), "needs a feature that the CPU lacks");
    if (info->traits & INSTR_BRANCH && inst->ref.kind == REF_LABEL)
        require(code, inst, is_bound[inst->ref.index], "branches to a label that is nowhere");
    if (inst->op < M_TARGET || inst->flags & M_HAS_LIST) return;
    for (unsigned slot = 0; slot < MIN(info->operand_count, BASE_SLOT); slot++) {
        const OperandInfo *operand = &info->operands[slot];
        if (!((info->uses | info->defs) >> slot & 1)) continue;
        PhysReg reg = inst->phys[slot];
        require(code, inst, fits_class(code, &code->target->isa->kinds[operand->kind], reg),
                "has a register of the wrong class");
        require(code, inst, operand->fixed == NO_REGISTER || operand->fixed == reg,
                "lacks a register that its row fixes");
        require(code, inst, operand->tied == NOT_TIED || inst->phys[operand->tied] == reg,
                "has tied operands in two registers");
    }
}

void verify_final_code(const MachineFunction *code) {
    const InstVector parts[] = {code->frame.prologue, {code->insts, code->count, 0}, code->frame.epilogue};
    bool *is_bound = NEW_ARRAY(code->arena, bool, code->label_count);
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        FOR_EACH(inst, parts[part]) {
            if (inst->op != M_LABEL) continue;
            require(code, inst, !is_bound[inst->ref.index], "binds its label a second time");
            is_bound[inst->ref.index] = true;
        }
    }
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        FOR_EACH(inst, parts[part]) verify_final_inst(code, inst, is_bound);
    }
}
