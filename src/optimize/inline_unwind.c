/* Inlines a call that may unwind to a landing pad. Three things change in the copy of the callee:
 *
 *   - a call that could unwind out of it gets that pad;
 *   - each of its own pads also catches what that pad does, since the unwinder now looks at one frame for both;
 *   - where it goes on unwinding, it jumps into that pad's code, with its exception and selector. */
#include "optimize/inline.h"

static void add_clause(Function *function, BlockId pad, Clause clause) {
    clause.pad = pad;
    PUSH(function->arena, function->clauses, clause);
}

/* Gives `pad` the catches and filters of `outer`. Returns whether that is a cleanup too. */
static bool add_outer_clauses(Inliner *n, BlockId pad, BlockId outer) {
    Function *function = n->o->function;
    for (uint32_t i = n->first_clauses[outer]; i < function->clauses.count && function->clauses.items[i].pad == outer;
         i++) {
        if (function->clauses.items[i].kind == CLAUSE_CLEANUP) return true;
        add_clause(function, pad, function->clauses.items[i]);
    }
    return false;
}

/* A pad's clauses lie together, with its cleanup last. */
void copy_clauses(Inliner *n, const Splice *s, BlockId outer) {
    Function *function = n->o->function;
    FOR_EACH(old, s->callee->clauses) {
        Clause clause = *old;
        BlockId pad = clause.pad + s->block_offset;
        bool is_cleanup = clause.kind == CLAUSE_CLEANUP;
        if (clause.type) clause.type = exception_type_id(function, s->callee->exception_types.items[clause.type - 1]);
        if (!is_cleanup) add_clause(function, pad, clause);
        if (old + 1 < old_end && old[1].pad == old->pad) continue;
        if (outer) is_cleanup |= add_outer_clauses(n, pad, outer);
        if (is_cleanup) add_clause(function, pad, (Clause){.kind = CLAUSE_CLEANUP});
    }
}

/* A pad's code, with phis in place of the pad's own and of its landing's results. */
typedef struct PadBody {
    BlockId block;
    Value landing; /* the old one, which is in no block; the values after it now read phis */
} PadBody;

/* The pad keeps new readings of its phis and a new landing, and passes all that to the old values. So their uses stay
 * as they are. A phi's node is in no list, and its `next` is left naming the body's phi that stands for it. */
static PadBody split_pad(Optimizer *o, BlockId pad) {
    Graph *g = o->g;
    PadBody body = {split_block(o, block_of(o->function, pad)->first), 0};
    Value jump = terminator_of(g, pad), at = block_of(o->function, body.block)->first;
    for (; inst_at(g, at)->op != OP_LANDING; at = node_of(g, at)->next) {
        Inst reading = *inst_at(g, at);
        assert(reads_phi(g, &reading));
        Value given = add_before(g, reading, jump), phi = turn_into_phi(g, at);
        node_of(g, reading.arg[0])->next = phi;
        add_phi_move(o->function, pad, phi, given);
    }
    body.landing = at;
    uint32_t count = inst_at(g, at)->signature->results.count;
    Value landing = g->nodes.count;
    for (uint32_t i = 0; i <= count; i++) copy_position(g, add_before(g, *inst_at(g, at + i), jump), at);
    unlink_node(g, at);
    for (uint32_t i = 1; i <= count; i++) add_phi_move(o->function, pad, turn_into_phi(g, at + i), landing + i);
    return body;
}

/* Replaces the resume by a jump to the pad's code. */
static void resume_in(Optimizer *o, Value resume, PadBody body, uint32_t moves) {
    Graph *g = o->g;
    BlockId id = node_of(g, resume)->home;
    for (uint32_t index = moves; index; index = move_at(g, index)->next)
        add_phi_move(o->function, id, node_of(g, move_at(g, index)->phi)->next, move_at(g, index)->value);
    for (uint32_t i = 0; i < inst_at(g, body.landing)->signature->results.count; i++) {
        Value result = body.landing + 1 + i;
        Value given = build_resize(building_before(g, resume), OP_ZEXT, type_at(g, result), operand_at(g, resume, i));
        add_phi_move(o->function, id, inst_at(g, result)->arg[0], given);
    }
    unlink_node(g, resume);
    set_terminator(g, id, (Inst){.op = OP_JUMP}, &body.block, 1);
}

/* Makes an invoke of the call. */
static void give_pad(Optimizer *o, Value call, BlockId pad, uint32_t moves) {
    Graph *g = o->g;
    Signature *signature = inst_at(g, call)->signature;
    BlockId id = node_of(g, call)->home;
    BlockId ways[2] = {split_block(o, node_of(g, call + signature->results.count)->next), pad};
    signature->landing_pad = pad;
    set_terminator(g, id, (Inst){.op = OP_JUMP}, ways, 2);
    for (uint32_t index = moves; index; index = move_at(g, index)->next)
        add_phi_move(o->function, id, move_at(g, index)->phi, move_at(g, index)->value);
}

/* Backwards, so that each split moves only the code up to the next call. */
void unwind_to_pad(Inliner *n, const Splice *s, BlockId pad, uint32_t moves) {
    Optimizer *o = n->o;
    PadBody body = {0};
    for (Value value = s->value_offset + s->callee->insts.count - 1; value > s->value_offset; value--) {
        const Inst *inst = inst_at(o->g, value);
        if (inst->op == OP_CALL && inst->signature->can_unwind && !inst->signature->landing_pad) {
            give_pad(o, value, pad, moves);
        } else if (inst->op == OP_RESUME) {
            if (!body.block) body = split_pad(o, pad);
            resume_in(o, value, body, moves);
        }
    }
}
