#include "mir/mir.h"

static void require(const MachineFunction *code, const MInst *inst, bool holds, const char *what) {
    if (holds) return;
    fail(code->function->trap, "internal error: machine instruction %td (%s) %s", inst - code->insts,
         isa_string(code->target->isa, code->infos[inst->op].name), what);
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
        flags_are_set = (flags_are_set || info->traits & INSTR_WRITES_FLAGS) && inst->op != M_LABEL &&
                        !(info->traits & INSTR_CALLS);
        if (!(inst->flags & M_HAS_LIST)) verify_operands(code, inst);
    }
}
