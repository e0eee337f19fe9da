/* Shrink-wrapping: finds a block before which a function needs no frame, so that its quick ways out skip the prologue.
 *
 *     entry: branch c, work, done              entry: branch c, work, done
 *     work:  call g; jump done          =>     work:  (prologue) call g; jump done2
 *     done:  return                            done:  return
 *                                              done2: (epilogue) return
 *
 * The block is the nearest dominator of all that call or use a slot, outside any loop. It must be closed: what it leads
 * to is reached through it alone, but for blocks that only return, and those are repeated. The pass sets the function's
 * `frame_block` and each block's `is_framed`. It cannot know what the allocator will do, so finish/finish.c moves the
 * prologue back to the entry if code before it gets a spill or a saved register. */
#include "combine/graph.h"

/* Each test of closure walks the whole function, so only a few are made. */
enum { MOST_CLOSURE_TESTS = 3 };
/* A return that is repeated keeps some of its frequency, however rough the estimates are. */
static const float MOST_MOVED_SHARE = 0.99F;
/* The share of calls above which a block is as good as the entry. */
static const float NEARLY_ALWAYS = 0.95F;

static bool needs_frame(Graph *g, BlockId id) {
    FOR_NODES(value, g, id) {
        Inst *inst = inst_at(g, value);
        if ((inst->op == OP_CALL && !inst->signature->is_tail) || inst->op == OP_ASM) return true;
        Operands operands = operands_of(g->function, inst);
        for (uint32_t i = 0; i < operands.count; i++)
            if (inst_at(g, operands.items[i])->op == OP_FRAME) return true;
    }
    FOR_MOVES(move, g, id)
        if (inst_at(g, move_at(g, move)->value)->op == OP_FRAME) return true;
    return false;
}

static bool only_returns(const Graph *g, BlockId id) { return inst_at(g, start_of_code(g, id))->op == OP_RETURN; }

static bool is_closed(const Graph *g, BlockId start) {
    FOR_EACH(id, g->function->layout) {
        if (!dominates(&g->cfg, start, *id)) continue;
        uint32_t count = block_of(g->function, *id)->successor_count;
        bool is_left_by_jump = count == 1 && inst_at(g, terminator_of(g, *id))->op == OP_JUMP;
        for (uint32_t i = 0; i < count; i++) {
            BlockId next = successors_at(g, *id)[i];
            if (next == start) return false;
            if (!dominates(&g->cfg, start, next) && !(is_left_by_jump && only_returns(g, next))) return false;
        }
    }
    return true;
}

/* The entry, where no block needs a frame. */
static BlockId dominator_of_all_that_need_frame(Graph *g) {
    BlockId start = ENTRY_BLOCK;
    bool has_found_one = false;
    FOR_EACH(id, g->function->layout) {
        if ((has_found_one && dominates(&g->cfg, start, *id)) || !needs_frame(g, *id)) continue;
        if (!has_found_one) start = *id;
        while (!dominates(&g->cfg, start, *id)) start = g->cfg.dominator[start];
        has_found_one = true;
    }
    return start;
}

/* Climbs the dominators to a block that can hold the prologue. */
static BlockId find_frame_block(Graph *g) {
    BlockId start = dominator_of_all_that_need_frame(g);
    for (int tests = 0; start != ENTRY_BLOCK; start = g->cfg.dominator[start]) {
        if (g->loops[start].loop || block_of(g->function, start)->is_landing_pad) continue;
        if (is_closed(g, start)) break;
        tests++;
        if (tests == MOST_CLOSURE_TESTS) return ENTRY_BLOCK;
    }
    return frequency_of(g, start) < NEARLY_ALWAYS ? start : ENTRY_BLOCK;
}

typedef struct RenamedPhi {
    Value old, new;
} RenamedPhi;
typedef VECTOR(RenamedPhi) RenamedPhis;

/* A new block that returns what `shared` does, through phis of its own. */
static BlockId copy_return(Graph *g, BlockId shared, RenamedPhis *phis) {
    Function *function = g->function;
    Inst ret = *inst_at(g, terminator_of(g, shared));
    ret.first = add_list(function, list_of(function, &ret), ret.count);
    BlockId copy = add_block(g, ret, NULL, 0);
    copy_position(g, terminator_of(g, copy), terminator_of(g, shared));
    for (uint32_t i = 0; i < ret.count; i++) {
        Value value = list_of(function, &ret)[i];
        if (is_floating(g, value) || node_of(g, value)->home != shared) continue;
        Inst read = *inst_at(g, value);
        assert(reads_phi(g, &read));
        RenamedPhi phi = {read.arg[0], append_inst(function, *inst_at(g, read.arg[0]))};
        PUSH(function->arena, *phis, phi);
        read.arg[0] = phi.new;
        list_of(function, &ret)[i] = add_before(g, read, terminator_of(g, copy));
    }
    return copy;
}

/* The jumps from the frame's side to `shared` go to a copy of it instead. */
static void repeat_return(Graph *g, BlockId start, BlockId shared) {
    Function *function = g->function;
    RenamedPhis phis = {0};
    BlockId copy = copy_return(g, shared, &phis);
    block_of(function, copy)->is_framed = true;
    for (uint32_t i = g->cfg.predecessor_start[shared]; i < g->cfg.predecessor_start[shared + 1]; i++) {
        BlockId from = g->cfg.predecessors[i];
        if (!dominates(&g->cfg, start, from)) continue;
        successors_at(g, from)[0] = copy;
        block_of(function, copy)->frequency += frequency_of(g, from);
        block_of(function, shared)->frequency -= MIN(frequency_of(g, from), MOST_MOVED_SHARE * frequency_of(g, shared));
        for (uint32_t move = take_moves(g, from); move; move = move_at(g, move)->next)
            FOR_EACH(phi, phis)
                if (phi->old == move_at(g, move)->phi) add_phi_move(function, from, phi->new, move_at(g, move)->value);
    }
}

/* A value from before the frame moves, after the prologue, to a register that may need saving. Were it one value on
 * both sides, the allocator could give it such a register from the start. `copies` has those that are made. */
static Value copy_inward(Graph *g, Value *copies, BlockId start, Value value) {
    const Inst *inst = inst_at(g, value);
    if (op_is(inst->op, FLOATING) || inst->op == OP_PHI || block_of(g->function, node_of(g, value)->home)->is_framed)
        return value;
    if (copies[value]) return copies[value];
    Inst copy = {.op = OP_COPY, .flags = INST_KEPT_APART, .type = inst->type, .arg = {value}};
    if (inst->op == OP_COPY && is_floating(g, inst->arg[0])) copy = *inst; /* a constant is built again */
    copies[value] = add_before(g, copy, start_of_code(g, start));
    return copies[value];
}

static void copy_values_inward(Graph *g, BlockId start) {
    Function *function = g->function;
    Value *copies = NEW_ARRAY(function->arena, Value, g->nodes.count);
    Value first_copy = g->nodes.count;
    FOR_EACH(id, function->layout) {
        if (!block_of(function, *id)->is_framed) continue;
        FOR_NODES(value, g, *id) {
            if (value >= first_copy) continue;
            for (uint32_t i = 0; i < operands_of(function, inst_at(g, value)).count; i++) {
                Value copy = copy_inward(g, copies, start, operands_of(function, inst_at(g, value)).items[i]);
                operands_of(function, inst_at(g, value)).items[i] = copy;
            }
        }
        FOR_MOVES(move, g, *id) move_at(g, move)->value = copy_inward(g, copies, start, move_at(g, move)->value);
    }
}

/* Some functions need their frame throughout, and hardening has work to do at the entry. */
static bool may_be_wrapped(const Graph *g) {
    const Function *function = g->function;
    const FunctionOptions *options = function->global->options;
    if (target_of(function)->frame->starts_with_prologue) return false;
    bool needs_frame_throughout = function->has_dynamic_stack || function->needs_frame_pointer ||
                                  function->saves_all_registers || function->has_va_start || realigns_stack(function);
    Convention convention = function->signature->convention;
    bool is_ordinary = (convention == CONVENTION_C || convention == CONVENTION_FAST) && !function->signature->is_popped;
    return !needs_frame_throughout && is_ordinary && !wants_small_code(g) && !options->signs_any_return &&
           !options->marks_branch_targets;
}

static bool follows_framed_block(const Graph *g, BlockId start, BlockId id) {
    for (uint32_t i = g->cfg.predecessor_start[id]; i < g->cfg.predecessor_start[id + 1]; i++)
        if (dominates(&g->cfg, start, g->cfg.predecessors[i])) return true;
    return false;
}

void wrap_frame(Graph *g) {
    Function *function = g->function;
    if (!may_be_wrapped(g)) return;
    BlockId start = find_frame_block(g);
    function->frame_block = start;
    if (start == ENTRY_BLOCK) return;
    for (uint32_t place = 0, count = function->layout.count; place < count; place++) {
        BlockId id = function->layout.items[place];
        block_of(function, id)->is_framed = dominates(&g->cfg, start, id);
        if (!block_of(function, id)->is_framed && follows_framed_block(g, start, id)) repeat_return(g, start, id);
    }
    copy_values_inward(g, start);
}
