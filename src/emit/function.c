#include "dwarf/debug.h"
#include "emit/queue.h"
#include "mir/effects.h"

static bool is_label_of(const MInst *inst, Ref target) { return inst->op == M_LABEL && same_ref(inst->ref, target); }

/* Selection ends a block in a conditional branch and a jump. Where the branch leads to the next block, its opposite
 * does the work of both. Returns whether the jump is then done. */
static bool merge_with_jump(const Emitter *e, MInst *branch) {
    const MachineFunction *code = e->code;
    const MInst *jump = branch + 1;
    if (branch + 2 >= code->insts + code->count || !is_label_of(branch + 2, branch->ref)) return false;
    if ((e->infos[jump->op].traits & (INSTR_BRANCH | INSTR_ENDS)) != (INSTR_BRANCH | INSTR_ENDS) ||
        !e->target->finishing->invert_branch(branch))
        return false;
    branch->ref = jump->ref;
    return true;
}

static void mark_branch_target(Emitter *e) { emit_bare(e, e->target->hardening->branch_target_opcode); }

/* A prologue or an epilogue. Its instructions are final, but for pseudo-instructions. */
static void emit_frame_code(Emitter *e, const InstVector *insts) {
    e->branch_distance = 0;
    FOR_EACH(inst, *insts) {
        if (inst->op == M_UNWIND) {
            emit_unwind_step(e, (UnwindStep)inst->imm, inst->phys[0], inst->disp);
        } else if (inst->op == M_LABEL) {
            bind_label(e, inst->ref.index);
        } else if (e->infos[inst->op].traits & INSTR_PSEUDO) {
            MInst expanded = *inst;
            e->target->encoder->finish_inst(e, &expanded);
        } else if (e->target->finishing->packets) {
            schedule_inst(e, inst);
        } else {
            emit_inst(e, inst);
        }
    }
}

static bool has_unwind_steps(const InstVector *insts) {
    FOR_EACH(inst, *insts)
        if (inst->op == M_UNWIND) return true;
    return false;
}

/* A call, a tail call or a return. The code that follows one that leaves still has the frame. */
static void emit_transfer(Emitter *e, MInst *inst) {
    const MachineFunction *code = e->code;
    bool leaves = e->infos[inst->op].traits & INSTR_LEAVES;
    if (UNLIKELY(e->function->global->options->zeroed_registers) && leaves) zero_registers(e, inst);
    if (code->used_classes & e->target->encoder->classes_to_clear) e->target->encoder->clear_classes(e, inst);
    if (!leaves || !e->walk->is_framed) {
        e->target->encoder->finish_inst(e, inst);
        return;
    }
    bool keeps_state = inst + 1 < code->insts + code->count && has_unwind_steps(&code->frame.epilogue);
    if (keeps_state) emit_unwind_step(e, UNWIND_REMEMBER, NO_REGISTER, 0);
    emit_frame_code(e, &code->frame.epilogue);
    e->target->encoder->finish_inst(e, inst);
    if (keeps_state) emit_unwind_step(e, UNWIND_RECALL, NO_REGISTER, 0);
}

static void emit_listed(Emitter *e, MInst *inst) {
    const Signature *signature = operand_list(e->code, inst)->signature;
    BlockId pad = signature->landing_pad;
    uint32_t start = pad ? label_here(e).index : 0;
    if (inst->op == M_ASM)
        emit_inline_asm(e, inst);
    else if (inst->op != M_DEFINE)
        emit_transfer(e, inst);
    if (signature->returns_twice && e->function->global->options->marks_branch_targets) mark_branch_target(e);
    if (!pad) return;
    CallSite site = {start, label_here(e).index, pad};
    PUSH(e->arena, e->walk->calls.sites, site);
}

static bool *find_indirect_targets(const MachineFunction *code) {
    const Function *function = code->function;
    bool *is_target = NEW_ARRAY(function->arena, bool, code->label_count);
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        unsigned op = inst_of(function, block->end - 1)->op;
        is_target[*id] |= block->is_landing_pad;
        for (uint32_t i = 0; (op == OP_TABLE_JUMP || op == OP_INDIRECT_JUMP) && i < block->successor_count; i++)
            is_target[successors_of(function, block)[i]] = true;
    }
    return is_target;
}

static bool is_conditional_branch(const Emitter *e, const MInst *inst) {
    return (e->infos[inst->op].traits & (INSTR_BRANCH | INSTR_ENDS)) == INSTR_BRANCH;
}

/* Loads are hardened by a fence on both ways out of every conditional branch. A branch may yet trade its label for that
 * of the jump after it. */
static bool *find_fenced_labels(const Emitter *e) {
    bool *is_fenced = NEW_ARRAY(e->arena, bool, e->code->label_count);
    for (const MInst *inst = e->code->insts + 1; inst < e->code->insts + e->code->count; inst++)
        if (e->infos[inst->op].traits & INSTR_BRANCH &&
            (is_conditional_branch(e, inst) || is_conditional_branch(e, inst - 1)))
            is_fenced[inst->ref.index] = true;
    return is_fenced;
}

static void emit_fence(Emitter *e) { emit_assembly_text(e, text_of(e->target->hardening->speculation_fence)); }

static inline void emit_move(Emitter *e, unsigned class, PhysReg to, PhysReg from, SlotId slot) {
    MInst move;
    e->target->registers->build_move(e->function, &move, class, to, from, slot);
    e->target->encoder->finish_inst(e, &move);
}

/* Where the prologue is not at the entry, the blocks that run after it lie together. */
static void enter_block(Emitter *e, const MInst *label) {
    if (label->ref.index == e->function->frame_block) {
        emit_unwind_step(e, UNWIND_REMEMBER, NO_REGISTER, 0);
        emit_frame_code(e, &e->code->frame.prologue);
        e->walk->is_framed = true;
    } else if (e->walk->is_framed && label->label_flags & LABEL_IS_FRAMELESS) {
        emit_unwind_step(e, UNWIND_RECALL, NO_REGISTER, 0);
        e->walk->is_framed = false;
    }
}

static void emit_body(Emitter *e) {
    const int64_t *offsets =
        (e->as_text && e->target->encoder->instruction_alignment > 1) || e->target->encoder->most_bytes
            ? bound_offsets(e)
            : NULL;
    const bool *is_target = e->function->global->options->marks_branch_targets ? find_indirect_targets(e->code) : NULL;
    const bool *is_fenced = function_flags(e->function) & ATTR_HARDEN_LOADS ? find_fenced_labels(e) : NULL;
    MachineFunction *code = e->code;
    const Target *target = e->target;
    const Edit *edit = code->edits.items;
    uint32_t edits_left = code->edits.count;
    bool is_traced = e->function->debug;
    for (uint32_t position = 0; position < code->count; position++) {
        for (; edits_left && edit->position <= position; edit++, edits_left--) {
            if (UNLIKELY(is_traced)) trace_edit(e, edit);
            emit_move(e, edit->class, edit->to, edit->from, edit->slot);
        }
        MInst *inst = &code->insts[position];
        if (e->infos[inst->op].traits & (INSTR_BRANCH | INSTR_STARTS_LOOP)) {
            position += merge_with_jump(e, inst);
            if (UNLIKELY(offsets)) e->branch_distance = offsets[code->count + inst->ref.index] - offsets[position];
        }
        if (UNLIKELY(is_traced) && inst->op != M_LABEL) trace_inst(e, inst);
        if (inst->op == M_LABEL) {
            if (UNLIKELY(inst->alignment) && is_traced) trace_gap(e);
            if (UNLIKELY(inst->alignment)) emit_alignment(e, (uint64_t)inst->alignment);
            bind_label(e, inst->ref.index);
            if (UNLIKELY(is_traced)) trace_inst(e, inst);
            if (UNLIKELY(e->function->frame_block)) enter_block(e, inst);
            if (UNLIKELY(is_target) && is_target[inst->ref.index]) mark_branch_target(e);
            if (UNLIKELY(is_fenced) && is_fenced[inst->ref.index]) emit_fence(e);
        } else if (inst->flags & M_HAS_LIST) {
            emit_listed(e, inst);
        } else if (inst->op >= M_TARGET) {
            target->encoder->finish_inst(e, inst);
            if (UNLIKELY(is_fenced) && is_conditional_branch(e, inst)) emit_fence(e);
        } else if (inst->op == M_COPY && inst->phys[0] != inst->phys[1]) {
            emit_move(e, class_of_copy(code, inst), inst->phys[0], inst->phys[1], 0);
        }
    }
}

static void emit_tables(Emitter *e) {
    const MachineFunction *code = e->code;
    if (!code->pool.count && !code->tables.count) return;
    switch_section(e, section_beside(e->arena, e->options, code->function->global, CONTENT_CONSTANT));
    FOR_EACH(entry, code->pool) {
        emit_alignment(e, entry->size);
        bind_label(e, entry->label);
        put_bytes(&e->piece->bytes, entry->bytes, entry->size);
    }
    FOR_EACH(table, code->tables) {
        const Block *block = block_of(code->function, table->block);
        emit_alignment(e, 4);
        bind_label(e, table->label);
        for (uint32_t i = 0; i < block->successor_count; i++)
            emit_value(
                e, (LinkValue){own_label(e, successors_of(code->function, block)[i]), own_label(e, table->label), 0},
                4);
    }
}

void emit_function(Emitter *e, MachineFunction *code) {
    Function *function = e->function = code->function;
    const Global *global = function->global;
    uint32_t flags = function_flags(function);
    e->code = code;
    START_ZEROED(e->arena, e->labels, code->label_count, 4);
    bool may_unwind = may_be_unwound(global) || e->module->dwarf_version;
    e->walk = NEW(e->arena, FunctionWalk);
    if (global->personality) e->exception_table = new_label(e);
    switch_section(e, section_of_global(e->arena, e->options, global, CONTENT_CODE));
    RESERVE(e->arena, e->piece->bytes, (size_t)code->count * 4 + LONGEST_INSTRUCTION);
    RESERVE(e->arena, e->piece->gaps, function->layout.count);
    RESERVE(e->arena, e->piece->fixups, code->lists.count + 4);
    uint64_t usual_alignment = flags & ATTR_OPTSIZE ? MAX(e->target->encoder->instruction_alignment, 2U)
                                                    : e->target->costs->function_alignment;
    emit_alignment(e, MAX(global->alignment, usual_alignment));
    emit_before_symbol(e);
    begin_symbol(e);
    if (may_unwind) begin_unwinding(e);
    if (global->personality) e->walk->calls.function_start = label_here(e).index;
    if (is_traced(e)) start_trace(e);
    emit_entry(e);
    e->walk->is_framed = !function->frame_block;
    if (e->walk->is_framed) emit_frame_code(e, &code->frame.prologue);
    emit_body(e);
    flush_instructions(e);
    if (is_traced(e)) trace_gap(e);
    /* The address of a block that was dropped may still be taken. */
    for (BlockId id = 0;
         (function->optimizes || function->layout.count < function->blocks.count) && id < function->blocks.count; id++)
        if (!e->labels.items[id].piece) bind_label(e, id);
    if (global->personality) e->walk->calls.function_end = label_here(e).index;
    end_symbol(e);
    if (may_unwind) end_unwinding(e);
    emit_tables(e);
    if (e->walk->patch_area.kind) list_patch_area(e);
    if (global->personality) unwind_format(e->module)->emit_exception_table(e, &e->walk->calls);
}
