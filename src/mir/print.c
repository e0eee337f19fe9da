/* Prints machine code for -print-after. `=%5:rax` is a result: the virtual register 5, which is in rax. A line that
 * starts with `move` is one of the allocator's edits, and one that starts with `;` is a step for the unwinder. */
#include "ir/print.h"
#include "mir/mir.h"

static void print_place(Buffer *out, const MachineFunction *code, PhysReg reg, SlotId slot) {
    if (reg == NO_REGISTER)
        put_format(out, "slot%u", slot);
    else
        put_string(out, code->target->registers->register_name(reg));
}

static void print_edit(Buffer *out, const MachineFunction *code, const Edit *edit) {
    put_string(out, "    move ");
    print_place(out, code, edit->to, edit->slot);
    put_string(out, ", ");
    if (edit->constant)
        put_format(out, "constant %%%u", code->insts[edit->constant - 1].reg[0]);
    else
        print_place(out, code, edit->from, edit->slot);
    put_byte(out, '\n');
}

static void print_inst(Buffer *out, const MachineFunction *code, const MInst *inst) {
    const Isa *isa = code->target->isa;
    const InstrInfo *info = &code->infos[inst->op];
    ListOperand storage[REGISTER_SLOTS];
    OperandList list = list_operands(code, inst, storage);
    put_format(out, "  %s", isa_string(isa, info->name));
    for (uint32_t i = 0; i < list.count; i++) {
        const ListOperand *operand = &list.items[i];
        PhysReg reg = operand->phys != NO_REGISTER ? operand->phys : operand->fixed;
        if (!operand->reg && operand->phys == NO_REGISTER) continue;
        put_string(out, operand->role == ROLE_USE ? " " : " =");
        if (operand->reg) put_format(out, "%%%u", operand->reg);
        if (reg != NO_REGISTER) put_format(out, ":%s", code->target->registers->register_name(reg));
    }
    if (inst->ref.kind) {
        put_byte(out, ' ');
        print_ref(out, code->function, inst->ref);
    }
    if (inst->scale) put_format(out, " scale=%u", inst->scale);
    if (inst->options) put_format(out, " options=%u", inst->options);
    if (inst->disp) put_format(out, " disp=%d", inst->disp);
    if (inst->imm) put_format(out, " imm=%lld", (long long)inst->imm);
    put_byte(out, '\n');
}

static void print_step(Buffer *out, const MachineFunction *code, const MInst *step) {
    put_format(out, "    ; %.*s", TEXT_ARG(word_at(UNWIND_STEP_NAMES, (unsigned)step->imm)));
    if (step->phys[0] != NO_REGISTER) put_format(out, " %s", code->target->registers->register_name(step->phys[0]));
    put_format(out, " %d\n", step->disp);
}

static void print_frame_code(Buffer *out, const MachineFunction *code, const InstVector *insts) {
    FOR_EACH(inst, *insts) {
        if (inst->op == M_UNWIND)
            print_step(out, code, inst);
        else
            print_inst(out, code, inst);
    }
}

void print_machine_function(Buffer *out, const MachineFunction *code) {
    put_format(out, "machine function @%.*s\n", TEXT_ARG(code->function->global->name));
    uint32_t edit = 0;
    bool is_framed = false;
    for (uint32_t position = 0; position < code->count; position++) {
        const MInst *inst = &code->insts[position];
        for (; edit < code->edits.count && code->edits.items[edit].position == position; edit++)
            print_edit(out, code, &code->edits.items[edit]);
        if (inst->op != M_LABEL) {
            if (is_framed && code->infos[inst->op].traits & INSTR_LEAVES)
                print_frame_code(out, code, &code->frame.epilogue);
            print_inst(out, code, inst);
            continue;
        }
        put_format(out, "b%u:\n", inst->ref.index);
        if (inst->label_flags & LABEL_IS_FRAMELESS) is_framed = false;
        if (inst->ref.index != code->function->frame_block) continue;
        print_frame_code(out, code, &code->frame.prologue);
        is_framed = true;
    }
}
