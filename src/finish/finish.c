#include "finish/blocks.h"

static MInst inst_of_edit(const MachineFunction *code, const Edit *edit) {
    MInst inst = blank_inst(M_COPY);
    if (edit->constant) {
        inst = code->insts[edit->constant - 1];
        inst.flags = M_IS_CONSTANT;
        inst.phys[0] = edit->to;
    } else if (edit->to != NO_REGISTER && edit->from != NO_REGISTER) {
        inst.phys[0] = edit->to;
        inst.phys[1] = edit->from;
        inst.copy_class = edit->class;
    } else {
        code->target->registers->build_move(code->function, &inst, edit->class, edit->to, edit->from, edit->slot);
        inst.flags = M_IS_SPILL;
    }
    if (code->function->debug) note_edit(code, &inst, edit);
    return inst;
}

static bool does_nothing(const MInst *inst) {
    return inst->op == M_UNDEF || inst->flags & M_IS_DROPPED || (inst->op == M_COPY && inst->phys[0] == inst->phys[1]);
}

static void end_block(Blocks *b, uint32_t id, const MInst *end) {
    const Function *function = b->code->function;
    const Block *source = block_of(function, id);
    MachineBlock *block = block_at(b, id);
    block->count = (uint32_t)(end - block->insts);
    if (block->count && end[-1].op == b->code->target->selection->jump_opcode)
        block->next = block->insts[--block->count].ref.index;
    const MInst *branch = branch_of(b, block);
    if (branch) block->taken_frequency = MIN(block_of(function, branch->ref.index)->frequency, block->frequency);
    for (uint32_t i = 0; !branch && i < source->successor_count; i++)
        block_at(b, successors_of(function, source)[i])->is_named |= successors_of(function, source)[i] != block->next;
}

static void gather_blocks(Blocks *b) {
    MachineFunction *code = b->code;
    MInst *out = NEW_UNSET(code->arena, MInst, code->count + code->edits.count);
    EXTEND_TO(code->arena, b->blocks, code->label_count - 1);
    for (uint32_t position = 0, edit = 0; position <= code->count; position++) {
        for (; edit < code->edits.count && code->edits.items[edit].position <= position; edit++)
            *out++ = inst_of_edit(code, &code->edits.items[edit]);
        const MInst *inst = &code->insts[position];
        bool ends_block = position == code->count || inst->op == M_LABEL;
        if (ends_block && position) end_block(b, LAST(b->order), out);
        if (position == code->count) break;
        if (ends_block) {
            MachineBlock *block = block_at(b, inst->ref.index);
            block->insts = out;
            block->frequency = block_of(code->function, inst->ref.index)->frequency;
            block->is_framed = block_of(code->function, inst->ref.index)->is_framed;
            PUSH(code->arena, b->order, inst->ref.index);
        } else if (!does_nothing(inst)) {
            *out = *inst;
            if (inst->op == M_COPY) {
                out->renames = false;
                out->copy_class = code->classes.items[inst->reg[0]];
            }
            if (code->infos[inst->op].traits & INSTR_COPIES) {
                out->op = M_COPY;
                out->phys[1] += (PhysReg)inst->imm;
                out->copy_class = code->classes.items[inst->reg[0]];
            }
            out++;
        }
    }
    code->edits.count = 0;
}

/* The prologue goes back to the entry where allocation gave the code before it a slot, or a register to save. */
static void resolve_frame(Blocks *b) {
    MachineFunction *code = b->code;
    RegSet saved = code->frame.saved;
    bool needs_frame_early = false;
    FOR_EACH(id, b->order) {
        const MachineBlock *block = block_at(b, *id);
        for (MInst *inst = block->insts; inst < block->insts + block->count; inst++) {
            if (code->function->frame_block && !block->is_framed)
                needs_frame_early |= inst->ref.kind == REF_SLOT || registers_written(code, inst) & saved;
            if (inst->ref.kind == REF_SLOT) code->target->frame->resolve_slot(code, inst);
        }
    }
    if (needs_frame_early) code->function->frame_block = ENTRY_BLOCK;
    FOR_EACH(block, b->blocks) block->is_framed |= !code->function->frame_block;
}

void finish(MachineFunction *code) {
    Blocks b = {.code = code};
    RESERVE(code->arena, b.blocks, code->label_count + code->label_count / 4);
    RESERVE(code->arena, b.order, code->label_count);
    gather_blocks(&b);
    resolve_frame(&b);
    improve_blocks(&b);
    find_dispatches(&b);
    thread_jumps(&b);
    if (code->target->finishing->predicate) predicate_blocks(&b);
    merge_tails(&b);
    thread_jumps(&b);
    lay_out_blocks(&b);
}
