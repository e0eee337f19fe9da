/* Walks a function's final instructions once, in order, and hands each to the target to be expanded and emitted.
 *
 * The fast tier comes here straight from allocation, so this walk also does what is too small for a pass of its own.
 * It emits the allocator's edits as moves, drops copies of a register to itself, puts the epilogue before each
 * instruction that leaves, and saves a jump where a branch skips over it:
 *
 *         branch if equal, L1                branch if not equal, L2
 *         jump L2                   =>   L1:
 *     L1:
 *
 * This loop is hot at -O0. What only some functions need is found beforehand, and costs the others one test. */
#include "dwarf/debug.h"
#include "emit/queue.h"
#include "frame/frame.h"
#include "mir/effects.h"

#include <assert.h>

/* What only some functions need. Each pointer is null in the others. */
typedef struct Extras {
    OffsetBounds bounds;
    const bool *is_indirect_target; /* of each label */
    const bool *is_fenced;          /* of each label */
    bool is_traced, confines_branches, fences_accesses;
    bool is_watched; /* one of those three */
} Extras;

static bool is_jump(const Emitter *e, const MInst *inst) {
    return (e->infos[inst->op].traits & (INSTR_BRANCH | INSTR_ENDS)) == (INSTR_BRANCH | INSTR_ENDS);
}

static bool is_conditional_branch(const Emitter *e, const MInst *inst) {
    return (e->infos[inst->op].traits & (INSTR_BRANCH | INSTR_ENDS)) == INSTR_BRANCH;
}

/* Selection ends a block in a conditional branch and a jump. Where the branch leads to the next block, its opposite
 * does the work of both. Returns whether the jump is then done. */
static bool merge_with_jump(const Emitter *e, MInst *branch) {
    if (branch + 2 >= e->code->insts + e->code->count) return false;
    const MInst *jump = branch + 1;
    const MInst *next = branch + 2;
    if (next->op != M_LABEL || !same_ref(next->ref, branch->ref) || !is_jump(e, jump)) return false;
    bool is_inverted = e->target->finishing->invert_branch(branch);
    if (is_inverted) branch->ref = jump->ref;
    return is_inverted;
}

static void mark_branch_target(Emitter *e) { emit_bare(e, e->target->hardening->branch_target_opcode); }

static void emit_fence(Emitter *e) { emit_assembly_text(e, text_of(e->target->hardening->speculation_fence)); }

/* A prologue or an epilogue. Its instructions are final, but for pseudo-instructions. Its branches are all short. */
static void emit_frame_code(Emitter *e, const InstVector *insts) {
    e->branch_distance = 0;
    FOR_EACH(inst, *insts) {
        if (inst->op == M_UNWIND) {
            emit_unwind_step(e, (UnwindStep)inst->imm, inst->phys[0], inst->disp);
        } else if (inst->op == M_LABEL) {
            bind_label(e, inst->ref.index);
        } else if (e->infos[inst->op].traits & INSTR_PSEUDO) {
            MInst expanded = *inst; /* an epilogue is used again */
            e->target->encoder->finish_inst(e, &expanded);
        } else if (e->target->finishing->packets) {
            schedule_inst(e, inst);
        } else {
            emit_inst(e, inst);
        }
    }
}

void emit_prologue(Emitter *e) {
    assert(!e->walk->is_framed);
    e->walk->is_framed = true;
    emit_frame_code(e, &e->code->frame.prologue);
}

static bool has_unwind_steps(const InstVector *insts) {
    FOR_EACH(inst, *insts)
        if (inst->op == M_UNWIND) return true;
    return false;
}

/* The code that follows the exit still has the frame, so the unwinder's state from before the epilogue is recalled. */
static void emit_framed_exit(Emitter *e, MInst *exit) {
    const MachineFunction *code = e->code;
    bool pops = e->function->signature->is_popped;
    bool keeps_state = exit + 1 < code->insts + code->count && (pops || has_unwind_steps(&code->frame.epilogue));
    if (keeps_state) emit_unwind_step(e, UNWIND_REMEMBER, NO_REGISTER, 0);
    emit_frame_code(e, &code->frame.epilogue);
    if (UNLIKELY(pops)) {
        InstVector popping = write_popping(e->code, operand_list(code, exit)->signature);
        emit_frame_code(e, &popping);
    }
    e->target->encoder->finish_inst(e, exit);
    if (keeps_state) emit_unwind_step(e, UNWIND_RECALL, NO_REGISTER, 0);
}

/* A call, a tail call or a return. */
static void emit_transfer(Emitter *e, MInst *inst) {
    const Encoder *encoder = e->target->encoder;
    bool leaves = e->infos[inst->op].traits & INSTR_LEAVES;
    if (UNLIKELY(e->function->global->options->zeroed_registers) && leaves) zero_registers(e, inst);
    if (e->code->used_classes & encoder->classes_to_clear) encoder->clear_classes(e, inst);
    if (leaves && e->walk->is_framed)
        emit_framed_exit(e, inst);
    else
        encoder->finish_inst(e, inst);
}

/* An instruction whose operands are in a list. One that has a landing pad gets labels around it. */
static void emit_listed(Emitter *e, MInst *inst) {
    const Signature *signature = operand_list(e->code, inst)->signature;
    CallSite site = {.pad = signature->landing_pad};
    if (site.pad) site.start = label_here(e).index;
    if (inst->op == M_ASM)
        emit_inline_asm(e, inst);
    else if (inst->op != M_DEFINE)
        emit_transfer(e, inst);
    /* The second return comes by an indirect jump. */
    if (signature->returns_twice && e->function->global->options->marks_branch_targets) mark_branch_target(e);
    if (site.pad) {
        site.end = label_here(e).index;
        PUSH(e->arena, e->walk->calls.sites, site);
    }
}

/* Where the prologue is not at the entry, the blocks that run after it lie together. Those that follow them run
 * without a frame again. */
static void follow_late_prologue(Emitter *e, const MInst *label) {
    if (label->ref.index == e->function->frame_block) {
        emit_unwind_step(e, UNWIND_REMEMBER, NO_REGISTER, 0);
        emit_prologue(e);
    } else if (e->walk->is_framed && label->label_flags & LABEL_IS_FRAMELESS) {
        emit_unwind_step(e, UNWIND_RECALL, NO_REGISTER, 0);
        e->walk->is_framed = false;
    }
}

static void emit_label(Emitter *e, const MInst *inst, const Extras *extras) {
    uint32_t label = inst->ref.index;
    assert(!is_label_bound(e, label));
    if (UNLIKELY(inst->alignment)) {
        if (extras->is_traced) trace_gap(e);
        emit_alignment(e, (uint64_t)inst->alignment);
    }
    bind_label(e, label);
    if (UNLIKELY(extras->is_traced)) trace_inst(e, inst);
    if (UNLIKELY(e->function->frame_block)) follow_late_prologue(e, inst);
    if (UNLIKELY(extras->is_indirect_target) && extras->is_indirect_target[label]) mark_branch_target(e);
    if (UNLIKELY(extras->is_fenced) && extras->is_fenced[label]) emit_fence(e);
}

static const bool *find_indirect_targets(const MachineFunction *code) {
    const Function *function = code->function;
    bool *is_target = NEW_ARRAY(function->arena, bool, code->label_count);
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        if (block->is_landing_pad) is_target[*id] = true;
        unsigned op = inst_of(function, block->end - 1)->op;
        if (op != OP_TABLE_JUMP && op != OP_INDIRECT_JUMP) continue;
        for (uint32_t i = 0; i < block->successor_count; i++) is_target[successors_of(function, block)[i]] = true;
    }
    return is_target;
}

/* Loads are hardened by a fence on both ways out of every conditional branch. A branch may yet trade its label for that
 * of the jump after it. */
static const bool *find_fenced_labels(const Emitter *e) {
    bool *is_fenced = NEW_ARRAY(e->arena, bool, e->code->label_count);
    for (const MInst *inst = e->code->insts + 1; inst < e->code->insts + e->code->count; inst++)
        if (is_conditional_branch(e, inst) || (is_jump(e, inst) && is_conditional_branch(e, inst - 1)))
            is_fenced[inst->ref.index] = true;
    return is_fenced;
}

static Extras find_extras(const Emitter *e) {
    const Encoder *encoder = e->target->encoder;
    Extras extras = {.is_traced = is_traced(e)};
    extras.fences_accesses = e->function->global->options->requests & WANTS_FENCED_ACCESSES;
    extras.confines_branches =
        e->options->choices.confines_branches && encoder->branch_boundary && !extras.fences_accesses;
    extras.is_watched = extras.is_traced || extras.confines_branches || extras.fences_accesses;
    bool sizes_branches_early = encoder->most_bytes || (e->as_text && encoder->instruction_alignment > 1);
    if (sizes_branches_early) extras.bounds = bound_offsets(e);
    if (e->function->global->options->marks_branch_targets) extras.is_indirect_target = find_indirect_targets(e->code);
    if (hardens_loads(e->function)) extras.is_fenced = find_fenced_labels(e);
    return extras;
}

/* A CPU treats a comparison and the branch that it fuses with as one. */
static void confine_branch(Emitter *e, const MInst *inst) {
    const Encoder *encoder = e->target->encoder;
    bool is_branch = e->infos[inst->op].traits & INSTR_BRANCH;
    bool precedes_branch = inst + 1 < e->code->insts + e->code->count && is_conditional_branch(e, inst + 1);
    if (e->walk->confined_end.kind || !(is_branch || (precedes_branch && encoder->fuses_with_branch(inst)))) return;
    e->walk->confined_end = own_label(e, new_label(e));
    confine_code(e, e->walk->confined_end.index, is_branch ? encoder->longest_branch : encoder->longest_fused_branch);
}

/* Whether what the instruction does to the caches may depend on a register. Fixed places in the frame cannot tell. */
static bool may_leak(const Emitter *e, const MInst *inst) {
    if (inst->flags & M_HAS_LIST) return inst->op != M_DEFINE;
    if (inst->op < M_TARGET || (inst->ref.kind == REF_SLOT && inst->phys[INDEX_SLOT] == NO_REGISTER)) return false;
    return e->infos[inst->op].traits & (INSTR_HAS_MEMORY | INSTR_EFFECT) || is_conditional_branch(e, inst);
}

/* Returns whether that has also emitted the instruction. */
static NEVER_INLINE bool watch_inst(Emitter *e, MInst *inst, const Extras *extras) {
    if (extras->confines_branches) confine_branch(e, inst);
    if (extras->is_traced) trace_inst(e, inst);
    if (extras->fences_accesses && may_leak(e, inst)) emit_fence(e);
    if (!e->walk->confined_end.kind || !(e->infos[inst->op].traits & INSTR_BRANCH)) return false;
    e->target->encoder->finish_inst(e, inst);
    bind_label(e, e->walk->confined_end.index);
    e->walk->confined_end = (Ref){0};
    if (extras->is_fenced && is_conditional_branch(e, inst)) emit_fence(e);
    return true;
}

void emit_body(Emitter *e) {
    const Extras extras = find_extras(e);
    MachineFunction *code = e->code;
    const Encoder *encoder = e->target->encoder;
    const Edit *edit = code->edits.items;
    uint32_t edits_left = code->edits.count;
    for (uint32_t position = 0; position < code->count; position++) {
        for (; edits_left && edit->position <= position; edit++, edits_left--) {
            if (UNLIKELY(extras.is_traced)) trace_edit(e, edit);
            emit_move(e, edit->class, edit->to, edit->from, edit->slot);
        }
        MInst *inst = &code->insts[position];
        if (inst->op == M_LABEL) {
            emit_label(e, inst, &extras);
            continue;
        }
        if (e->infos[inst->op].traits & (INSTR_BRANCH | INSTR_STARTS_LOOP)) {
            bool has_merged = merge_with_jump(e, inst);
            if (has_merged) position++;
            if (UNLIKELY(extras.bounds.of_labels))
                e->branch_distance = extras.bounds.of_labels[inst->ref.index] - extras.bounds.of_positions[position];
        }
        if (UNLIKELY(extras.is_watched)) {
            bool is_emitted = watch_inst(e, inst, &extras);
            if (is_emitted) continue;
        }
        if (inst->flags & M_HAS_LIST) {
            emit_listed(e, inst);
        } else if (inst->op >= M_TARGET) {
            encoder->finish_inst(e, inst);
            if (UNLIKELY(extras.is_fenced) && is_conditional_branch(e, inst)) emit_fence(e);
        } else if (inst->op == M_COPY && inst->phys[0] != inst->phys[1]) {
            emit_move(e, class_of_copy(code, inst), inst->phys[0], inst->phys[1], 0);
        }
    }
    flush_instructions(e);
}
