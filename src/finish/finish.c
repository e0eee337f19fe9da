/* Finishes allocated code in the optimizing tier. The frame is laid out by now.
 *
 * It first cuts the code into blocks (see blocks.h). The allocator's edits (copies, spills, reloads and repeated
 * constants) become instructions, what emits nothing is dropped, and stack slots become addresses. From then on only
 * real registers count. These passes follow, each linear in the code:
 *
 *     peepholes.c   drops repeated and dead instructions, and runs the target's peepholes
 *     predicate.c   turns short branches into conditional instructions, where the target has those
 *     tails.c       skips empty blocks, and lets blocks that end alike share their ends
 *     layout.c      repeats a computed goto in each handler, orders the blocks, and joins them into one array again */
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

/* The block's instructions end at `end`. A final jump becomes its `next`. Where it has no conditional branch, any
 * other successor is reached through a table, an address or the unwinder. */
static void end_block(Blocks *b, uint32_t id, const MInst *end) {
    const Function *function = b->code->function;
    const Block *source = block_of(function, id);
    MachineBlock *block = block_at(b, id);
    block->count = (uint32_t)(end - block->insts);
    if (block->count && end[-1].op == b->code->target->selection->jump_opcode)
        block->next = block->insts[--block->count].ref.index;
    const MInst *branch = branch_of(b, block);
    if (branch) {
        block->taken_frequency = MIN(block_of(function, branch->ref.index)->frequency, block->frequency);
        return;
    }
    for (uint32_t i = 0; i < source->successor_count; i++) {
        BlockId successor = successors_of(function, source)[i];
        if (successor != block->next) block_at(b, successor)->is_named = true;
    }
}

static void begin_block(Blocks *b, uint32_t id, MInst *insts) {
    const Block *source = block_of(b->code->function, id);
    MachineBlock *block = block_at(b, id);
    block->insts = insts;
    block->frequency = source->frequency;
    block->is_framed = source->is_framed;
    PUSH(b->code->arena, b->order, id);
}

/* A copy gets its class, since its Regs will not be kept. To take one half of a pair is now a plain copy too, from
 * the unit that its immediate picks. */
static void settle_copy(const MachineFunction *code, MInst *inst) {
    if (inst->op == M_COPY) {
        inst->renames = false;
        inst->copy_class = code->classes.items[inst->reg[0]];
    } else if (code->infos[inst->op].traits & INSTR_COPIES) {
        inst->op = M_COPY;
        inst->phys[1] += (PhysReg)inst->imm;
        inst->copy_class = code->classes.items[inst->reg[0]];
    }
}

static void gather_blocks(Blocks *b) {
    MachineFunction *code = b->code;
    assert(code->is_allocated && code->insts[0].op == M_LABEL);
    MInst *out = NEW_UNSET(code->function->stage_arena, MInst, code->count + code->edits.count);
    EXTEND_TO(code->arena, b->blocks, code->label_count - 1);
    uint32_t edit = 0;
    for (uint32_t position = 0;; position++) {
        for (; edit < code->edits.count && code->edits.items[edit].position <= position; edit++)
            *out++ = inst_of_edit(code, &code->edits.items[edit]);
        if (position == code->count) break;
        const MInst *inst = &code->insts[position];
        if (inst->op == M_LABEL) {
            if (position) end_block(b, LAST(b->order), out);
            begin_block(b, inst->ref.index, out);
        } else if (!does_nothing(inst)) {
            *out = *inst;
            settle_copy(code, out);
            out++;
        }
    }
    end_block(b, LAST(b->order), out);
    assert(edit == code->edits.count);
    code->edits.count = 0;
}

/* Turns slots into addresses. A prologue that was put off to a later block goes back to the entry, if allocation
 * gave the code before it a slot, or a register that must be saved. */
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
    RESERVE(code->function->stage_arena, b.blocks, code->label_count + code->label_count / 4);
    RESERVE(code->function->stage_arena, b.order, code->label_count);
    gather_blocks(&b);
    resolve_frame(&b);
    improve_blocks(&b);
    find_dispatches(&b); /* for the layout, but it needs the edges as the IR has them */
    thread_jumps(&b);
    if (code->target->finishing->predicate) predicate_blocks(&b);
    merge_tails(&b);
    thread_jumps(&b);
    lay_out_blocks(&b);
}
