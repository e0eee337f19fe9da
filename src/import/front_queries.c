/* Folds the branches that llvm.is.constant and llvm.objectsize decide, and drops the blocks that this cuts off.
 *
 * Programs rely on that at every level: the dead side of `if (__builtin_constant_p(x))` may call a function that does
 * not exist, or hold assembly that wants `x` as an immediate. The two intrinsics became constants as they were read.
 *
 * The method is Wegman and Zadeck's sparse conditional constant propagation, on scalar integers. Blocks start dead and
 * values unseen. A value's fact can only fall, to one number and then to "varies", and each fall revisits its users,
 * so the work is linear. Only functions that call one of the intrinsics come here. */
#include "import/front.h"
#include "ir/loops.h"

#include <assert.h>

enum { NUMBER_BITS = 64 };

typedef struct Fact {
    enum { UNSEEN, KNOWN, VARIES } level;
    int64_t number; /* sign-extended, to or from the value's width; a wide value that does not fit VARIES */
} Fact;

static const Fact varies = {VARIES, 0};
static Fact known(int64_t number) { return (Fact){KNOWN, number}; }

/* An instruction or a phi's move that reads a value. */
typedef struct Use {
    BlockId block;
    bool is_move;
    uint32_t user; /* a Value, or an index among the moves */
    uint32_t next; /* of the same value; 0 ends the list */
} Use;

/* Where control goes from a block, if not to the one block of that number. No edge leads to the entry. */
enum { GOES_NOWHERE = ENTRY_BLOCK, GOES_ANYWHERE = UINT32_MAX };

typedef struct Folder {
    Function *function;
    const BlockId *phi_homes;
    Fact *facts;
    uint32_t *first_uses;
    VECTOR(Use) uses;
    bool *is_reached;
    BlockId *exits; /* of each block; GOES_NOWHERE until it has been visited */
    IndexVector pending_blocks;
    ValueVector pending_values;
} Folder;

static Fact fact_of(const Folder *f, Value value) {
    const Inst *inst = inst_of(f->function, value);
    if (!is_scalar_int(inst->type)) return varies;
    if (inst->op == OP_CONST) return known(inst->imm);
    return op_is(inst->op, FLOATING) ? varies : f->facts[value];
}

static Fact meet(Fact a, Fact b) {
    if (a.level == UNSEEN) return b;
    if (b.level == UNSEEN) return a;
    return a.level == KNOWN && b.level == KNOWN && a.number == b.number ? a : varies;
}

/* Lowers a value's fact. If that changes it, the value's users are visited again. */
static void learn(Folder *f, Value value, Fact fact) {
    fact = meet(f->facts[value], fact);
    if (fact.level == f->facts[value].level) return;
    assert(fact.level > f->facts[value].level);
    f->facts[value] = fact;
    PUSH(f->function->arena, f->pending_values, value);
}

/* Whether this operand alone gives the result, which then equals it. */
static bool absorbs(Op op, Fact operand) {
    if (operand.level != KNOWN) return false;
    if (op == OP_AND || op == OP_MUL || op == OP_UMIN) return operand.number == 0;
    return (op == OP_OR || op == OP_UMAX) && operand.number == -1;
}

/* A comparison with the least or the greatest unsigned number may not depend on its other side. An unknown object's
 * size is one of the two. */
static Fact compare_with_extreme(Predicate predicate, Fact right) {
    if (right.level != KNOWN) return varies;
    if (right.number == 0 && (predicate == ICMP_ULT || predicate == ICMP_UGE)) return known(predicate == ICMP_UGE);
    if (right.number == -1 && (predicate == ICMP_UGT || predicate == ICMP_ULE)) return known(predicate == ICMP_ULE);
    return varies;
}

/* Whether the operation gives the same number in 64 bits as in any greater width. */
static bool fits_a_word(Op op, int64_t x, int64_t y) {
    int64_t result = 0;
    switch (op) {
    case OP_AND:
    case OP_OR:
    case OP_XOR: return true;
    case OP_ADD: return !__builtin_add_overflow(x, y, &result);
    case OP_SUB: return !__builtin_sub_overflow(x, y, &result);
    case OP_MUL: return !__builtin_mul_overflow(x, y, &result);
    case OP_SHL:
        return x == 0 || (y >= 0 && y < NUMBER_BITS - 1 && !__builtin_mul_overflow(x, (int64_t)1 << y, &result));
    default: return x >= 0 && y >= 0;
    }
}

static Fact fold_numbers(Op op, unsigned bits, int64_t x, int64_t y) {
    switch (op) {
    case OP_SMIN: return known(MIN(x, y));
    case OP_SMAX: return known(MAX(x, y));
    case OP_UMIN: return known(fold_icmp(ICMP_ULT, x, y) ? x : y);
    case OP_UMAX: return known(fold_icmp(ICMP_UGT, x, y) ? x : y);
    case OP_SDIV: return y > 0 ? known(x / y) : varies;
    case OP_SREM: return y > 0 ? known(x % y) : varies;
    default: break;
    }
    if (bits > NUMBER_BITS && !fits_a_word(op, x, y)) return varies;
    int64_t result = 0;
    bool is_folded = fold_integers(op, MIN(bits, NUMBER_BITS), x, y, &result);
    return is_folded ? known(result) : varies;
}

static Fact extend_with_zeros(Fact narrow, unsigned bits) {
    if (narrow.level != KNOWN || narrow.number >= 0) return narrow;
    return bits < NUMBER_BITS ? known((int64_t)((uint64_t)narrow.number & low_mask(bits))) : varies;
}

static Fact evaluate_binary(const Folder *f, const Inst *inst) {
    Fact x = fact_of(f, inst->arg[0]);
    Fact y = fact_of(f, inst->arg[1]);
    bool are_known = x.level == KNOWN && y.level == KNOWN;
    if (inst->op == OP_ICMP) {
        if (are_known) return known(fold_icmp(inst->attribute, x.number, y.number));
        if (x.level == KNOWN) return compare_with_extreme(swap_predicate(inst->attribute), x);
        return compare_with_extreme(inst->attribute, y);
    }
    if (absorbs(inst->op, x)) return x;
    if (absorbs(inst->op, y)) return y;
    return are_known ? fold_numbers(inst->op, type_bits(inst->type), x.number, y.number) : varies;
}

static Fact evaluate(const Folder *f, const Inst *inst) {
    if (!is_scalar_int(inst->type) || has_effect(inst)) return varies;
    if (inst->op == OP_ICMP || (inst->op >= OP_ADD && inst->op <= OP_UMAX)) return evaluate_binary(f, inst);
    switch (inst->op) {
    case OP_COPY:
    case OP_FREEZE:
    case OP_TRUNC:
    case OP_SEXT: return fact_of(f, inst->arg[0]);
    case OP_ZEXT:
        return extend_with_zeros(fact_of(f, inst->arg[0]), type_bits(inst_of(f->function, inst->arg[0])->type));
    case OP_SELECT: {
        Fact condition = fact_of(f, inst->arg[0]);
        if (condition.level == KNOWN) return fact_of(f, inst->arg[condition.number ? 1 : 2]);
        return meet(fact_of(f, inst->arg[1]), fact_of(f, inst->arg[2]));
    }
    default: return varies;
    }
}

static BlockId choose_exit(const Folder *f, const Block *block) {
    Inst *terminator = inst_of(f->function, block->end - 1);
    if (terminator->op != OP_BRANCH && terminator->op != OP_SWITCH) return GOES_ANYWHERE;
    Operands operands = operands_of(f->function, terminator);
    const BlockId *successors = successors_of(f->function, block);
    Fact tested = fact_of(f, operands.items[0]);
    if (tested.level != KNOWN) return GOES_ANYWHERE;
    if (terminator->op == OP_BRANCH) return successors[tested.number ? 0 : 1];
    for (uint32_t i = 1; i < operands.count; i++)
        if (inst_of(f->function, operands.items[i])->imm == tested.number) return successors[i];
    return successors[0];
}

static bool may_go_to(const Folder *f, BlockId from, BlockId to) {
    return f->exits[from] == GOES_ANYWHERE || f->exits[from] == to;
}

static void visit_move(Folder *f, BlockId block, uint32_t index) {
    PhiMove move = f->function->moves.items[index];
    if (may_go_to(f, block, f->phi_homes[move.phi])) learn(f, move.phi, fact_of(f, move.value));
}

static void visit_terminator(Folder *f, BlockId id) {
    const Function *function = f->function;
    const Block *block = block_of(function, id);
    BlockId exit = choose_exit(f, block);
    if (exit == f->exits[id]) return;
    f->exits[id] = exit;
    for (uint32_t move = block->moves; move; move = function->moves.items[move].next) visit_move(f, id, move);
    for (uint32_t i = 0; i < block->successor_count; i++) {
        BlockId to = successors_of(function, block)[i];
        if (f->is_reached[to] || !may_go_to(f, id, to)) continue;
        f->is_reached[to] = true;
        PUSH(function->arena, f->pending_blocks, to);
    }
}

static void visit_instruction(Folder *f, BlockId block, Value at) {
    const Inst *inst = inst_of(f->function, at);
    if (op_is(inst->op, TERMINATOR)) {
        visit_terminator(f, block);
    } else if (inst->op != OP_PHI && !op_is(inst->op, FLOATING)) {
        Fact fact = evaluate(f, inst);
        if (fact.level == KNOWN)
            fact.number = sign_extend((uint64_t)fact.number, MIN(type_bits(inst->type), NUMBER_BITS));
        learn(f, at, fact);
    }
}

static void add_use(Folder *f, Value value, Use use) {
    use.next = f->first_uses[value];
    f->first_uses[value] = f->uses.count;
    PUSH(f->function->arena, f->uses, use);
}

/* Uses are listed as their block is first visited, so those of dead code never are. */
static void visit_block(Folder *f, BlockId id) {
    const Function *function = f->function;
    const Block *block = block_of(function, id);
    for (Value at = block->first; at < block->end; at++) {
        Operands operands = operands_of(function, inst_of(function, at));
        for (uint32_t i = 0; i < operands.count; i++) add_use(f, operands.items[i], (Use){.block = id, .user = at});
        visit_instruction(f, id, at);
    }
    for (uint32_t move = block->moves; move; move = function->moves.items[move].next)
        add_use(f, function->moves.items[move].value, (Use){.block = id, .is_move = true, .user = move});
}

static void visit_users(Folder *f, Value value) {
    for (uint32_t at = f->first_uses[value]; at; at = f->uses.items[at].next) {
        Use use = f->uses.items[at];
        if (use.is_move)
            visit_move(f, use.block, use.user);
        else
            visit_instruction(f, use.block, use.user);
    }
}

static void propagate(Folder *f) {
    PUSH(f->function->arena, f->uses, (Use){0});
    visit_block(f, ENTRY_BLOCK);
    while (f->pending_blocks.count || f->pending_values.count) {
        if (f->pending_values.count)
            visit_users(f, f->pending_values.items[--f->pending_values.count]);
        else
            visit_block(f, f->pending_blocks.items[--f->pending_blocks.count]);
    }
}

/* The side that is not chosen may be the address of something that does not exist. */
static void rewrite_select(const Folder *f, Inst *select) {
    Fact condition = fact_of(f, select->arg[0]);
    if (condition.level != KNOWN) return;
    *select = (Inst){.op = OP_COPY, .type = select->type, .arg = {select->arg[condition.number ? 1 : 2]}};
}

static void rewrite_block(const Folder *f, BlockId id) {
    Function *function = f->function;
    Block *block = block_of(function, id);
    for (Value at = block->first; at < block->end; at++) {
        Inst *inst = inst_of(function, at);
        if (f->facts[at].level == KNOWN)
            *inst = (Inst){.op = OP_CONST, .type = inst->type, .imm = f->facts[at].number};
        else if (inst->op == OP_SELECT)
            rewrite_select(f, inst);
    }
    if (f->exits[id] == GOES_ANYWHERE) return;
    assert(block->successor_count);
    *inst_of(function, block->end - 1) = (Inst){.op = OP_JUMP};
    *successors_of(function, block) = f->exits[id];
    block->successor_count = 1;
}

/* Keeps the moves whose edge is taken and whose phi still is one. */
static void prune_moves(const Folder *f, BlockId id) {
    for (uint32_t *link = &block_of(f->function, id)->moves; *link;) {
        PhiMove *move = &f->function->moves.items[*link];
        if (f->facts[move->phi].level == VARIES && may_go_to(f, id, f->phi_homes[move->phi]))
            link = &move->next;
        else
            *link = move->next;
    }
}

void fold_constant_queries(Function *function) {
    Arena *arena = function->arena;
    Folder f = {.function = function,
                .phi_homes = find_phi_homes(function),
                .facts = NEW_ARRAY(arena, Fact, function->insts.count),
                .first_uses = NEW_ARRAY(arena, uint32_t, function->insts.count),
                .is_reached = NEW_ARRAY(arena, bool, function->blocks.count),
                .exits = NEW_ARRAY(arena, BlockId, function->blocks.count)};
    propagate(&f);
    FOR_EACH(id, function->layout) {
        prune_moves(&f, *id);
        if (f.exits[*id] != GOES_NOWHERE) rewrite_block(&f, *id);
    }
    Cfg cfg = explore_cfg(function);
    repair_layout(function, &cfg, false);
}
