/* Rewrites the operations on floats that have fast-math flags, just before they are legalized:
 *
 *     p = fmul contract a, b;  s = fsub contract p, c      =>    n = fneg c;  s = fmuladd a, b, n
 *     q = fdiv arcp x, 5.0                                 =>    q = fmul x, 0.2
 *     c = fcmp nnan ult x, y;  m = select nsz c, x, y      =>    m = minnum nnan nsz x, y
 *     s = fadd reassoc nsz (fadd reassoc nsz total, a), b  =>    s = fadd total, (fadd a, b)
 *
 * It is one walk in layout order, so operands are rewritten before their users. What replaces several instructions has
 * the flags that all of them had. These are not rules, because most change the result, which is all that the prover can
 * compare. The legalizer does the rest: see legalize/float.c. */
#include "optimize/fast_math.h"
#include "ir/graph.h"
#include "machine/target.h"

#include <math.h>

/* Reordering may turn a zero's sign, so it needs both flags. */
enum { FAST_REORDER = FAST_REASSOCIATE | FAST_NO_SIGNED_ZEROS, FAST_NUMBERS = FAST_NO_NANS | FAST_NO_SIGNED_ZEROS };
enum { MOST_REWRITES = 4, LARGEST_MULTIPLIED_POWER = 16 };
/* A value that comes through a phi is taken to arrive so many operations late, as a loop's running total does. */
enum { PHI_DEPTH = 64 };

/* The divisions by one value in one block. */
typedef struct Divisor {
    BlockId block;
    uint32_t count;
} Divisor;

typedef struct Relaxer {
    Graph *g;
    Builder *b;
    Divisor *divisors;  /* by Value, for those that the function had at first */
    Value first_new;    /* the first value that is not among them */
    IndexVector depths; /* by Value: the longest chain of operations in its block that leads to it */
} Relaxer;

static bool allows(const Inst *inst, unsigned flags) { return (fast_math_of(inst) & flags) == flags; }

static Value build_fast(Relaxer *r, Op op, unsigned flags, Value x, Value y, Value z) {
    Inst inst = {.op = op, .type = type_of(r->b, x), .arg = {x, y, z}};
    set_fast_math(&inst, flags);
    for (unsigned i = 0; i < op_info(op)->operands; i++) node_of(r->g, inst.arg[i])->uses++;
    return build(r->b, inst);
}

/* Whether the target has an instruction for the operation on one lane of that type. */
static bool target_has(Relaxer *r, Op op, Type type) {
    const Function *function = r->g->function;
    Value any = build_undef(r->b, element_of(type));
    Inst inst = {.op = op, .type = element_of(type), .arg = {any, any, any}};
    return class_of(function, inst.type) && target_of(function)->lowering->is_legal(function, &inst);
}

/* Whether the operand is that operation with those flags, in the user's block, and serves nothing else. */
static bool can_absorb(const Relaxer *r, Value operand, Op op, unsigned flags) {
    const Node *node = node_of(r->g, operand);
    const Inst *inst = inst_at(r->g, operand);
    return inst->op == op && allows(inst, flags) && node->uses == 1 && node->home == node_of(r->g, r->g->cursor)->home;
}

/* Constants. Only floats and doubles are computed with, since the host has those. */

static bool is_host_constant(const Inst *inst) {
    Type lane = element_of(inst->type);
    return (inst->op == OP_CONST || inst->op == OP_DATA) && (lane == TYPE_F32 || lane == TYPE_F64);
}

static double lane_of(const Inst *constant, unsigned lane) {
    uint64_t bits = constant_word(constant, lane, 0);
    uint32_t low_bits = (uint32_t)bits;
    float single = 0;
    double wide = 0;
    memcpy(&single, &low_bits, sizeof single);
    memcpy(&wide, &bits, sizeof wide);
    return element_of(constant->type) == TYPE_F32 ? single : wide;
}

/* Whether every lane is that number. Both zeros count as 0. */
static bool is_number(const Relaxer *r, Value value, double number) {
    const Inst *inst = inst_at(r->g, value);
    if (inst->op != OP_CONST) return false;
    return is_host_constant(inst) ? lane_of(inst, 0) == number : number == 0 && !inst->imm;
}

static Value build_one(Relaxer *r, Type type) { return build_float_power(r->b, type, 0, false); }

static double compute(Op op, double x, double y) {
    switch (op) {
    case OP_FADD: return x + y;
    case OP_FSUB: return x - y;
    case OP_FMUL: return x * y;
    default: assert(op == OP_FDIV); return x / y;
    }
}

/* Returns 0 unless both are constants, and each lane of the result is a normal number, or the zero of a sum. */
static Value fold(Relaxer *r, Op op, Value x, Value y) {
    const Inst *left = inst_at(r->g, x);
    const Inst *right = inst_at(r->g, y);
    if (!is_host_constant(left) || !is_host_constant(right)) return 0;
    Type type = left->type;
    size_t size = lane_bytes(type);
    uint8_t *bytes = arena_allocate(r->g->function->arena, size * type_lanes(type));
    for (unsigned lane = 0; lane < type_lanes(type); lane++) {
        double wide = compute(op, lane_of(left, lane), lane_of(right, lane));
        float single = (float)wide;
        bool is_single = size == sizeof single;
        bool is_normal = is_single ? isnormal(single) : isnormal(wide);
        if (!is_normal && !(wide == 0 && (op == OP_FADD || op == OP_FSUB))) return 0;
        memcpy(bytes + lane * size, is_single ? (const void *)&single : &wide, size);
    }
    return build_data(r->b, type, bytes);
}

/* (x op j) op k is x op (j op k), for a sum or a product. */
static Value gather_constants(Relaxer *r, const Inst *inst) {
    Inst inner = *inst_at(r->g, inst->arg[0]);
    if (inner.op != inst->op || !allows(inst, FAST_REORDER) || !allows(&inner, FAST_REORDER)) return 0;
    Value both = fold(r, inst->op, inner.arg[1], inst->arg[1]);
    return both ? build_fast(r, inst->op, inst->fast_math & inner.fast_math, inner.arg[0], both, 0) : 0;
}

static uint32_t depth_of(const Relaxer *r, Value value) {
    bool is_here = !is_floating(r->g, value) && node_of(r->g, value)->home == node_of(r->g, r->g->cursor)->home;
    return is_here && value < r->depths.count ? r->depths.items[value] : 0;
}

/* Of the three terms of two sums or two products, the one that is ready last is taken last. */
static Value shorten_chain(Relaxer *r, const Inst *inst) {
    if (!allows(inst, FAST_REORDER)) return 0;
    for (int side = 0; side < 2; side++) {
        if (!can_absorb(r, inst->arg[side], inst->op, FAST_REORDER)) continue;
        Inst inner = *inst_at(r->g, inst->arg[side]);
        bool first_is_later = depth_of(r, inner.arg[0]) > depth_of(r, inner.arg[1]);
        Value late = inner.arg[first_is_later ? 0 : 1];
        Value early = inner.arg[first_is_later ? 1 : 0];
        Value other = inst->arg[1 - side];
        if (depth_of(r, late) <= MAX(depth_of(r, early), depth_of(r, other))) continue;
        /* The new sum is of terms that were not added before, so it may overflow where neither of the old did. */
        unsigned flags = inst->fast_math & inner.fast_math & ~(unsigned)(FAST_NO_INFINITIES | FAST_NO_NANS);
        return build_fast(r, inst->op, flags, late, build_fast(r, inst->op, flags, early, other, 0), 0);
    }
    return 0;
}

static Value build_negated(Relaxer *r, Value x) {
    const Inst *inst = inst_at(r->g, x);
    return inst->op == OP_FNEG ? inst->arg[0] : build_fast(r, OP_FNEG, 0, x, 0, 0);
}

/* A sum or a difference takes in a product. */
static Value contract(Relaxer *r, const Inst *inst) {
    if (!allows(inst, FAST_CONTRACT)) return 0;
    for (int side = 0; side < 2; side++) {
        if (!can_absorb(r, inst->arg[side], OP_FMUL, FAST_CONTRACT) || !target_has(r, OP_FMA, inst->type)) continue;
        Inst product = *inst_at(r->g, inst->arg[side]);
        Value factor = product.arg[0];
        Value addend = inst->arg[1 - side];
        if (inst->op == OP_FSUB && side == 0) addend = build_negated(r, addend);
        if (inst->op == OP_FSUB && side == 1) factor = build_negated(r, factor);
        return build_fast(r, OP_FMULADD, inst->fast_math & product.fast_math, factor, product.arg[1], addend);
    }
    return 0;
}

static Value relax_sum(Relaxer *r, const Inst *inst) {
    Value x = inst->arg[0];
    Value y = inst->arg[1];
    bool is_negative_zero = is_number(r, y, 0) && inst_at(r->g, y)->imm;
    if (is_negative_zero || (is_number(r, y, 0) && allows(inst, FAST_NO_SIGNED_ZEROS))) return x;
    Value result = gather_constants(r, inst);
    if (!result) result = contract(r, inst);
    return result ? result : shorten_chain(r, inst);
}

static Value relax_difference(Relaxer *r, const Inst *inst) {
    Value x = inst->arg[0];
    Value y = inst->arg[1];
    if (x == y && allows(inst, FAST_NO_NANS)) return build_int(r->b, inst->type, 0);
    if (allows(inst, FAST_NO_SIGNED_ZEROS) && is_number(r, y, 0)) return x;
    if (allows(inst, FAST_NO_SIGNED_ZEROS) && is_number(r, x, 0)) return build_negated(r, y);
    Value negated = allows(inst, FAST_REORDER) ? fold(r, OP_FSUB, build_int(r->b, inst->type, 0), y) : 0;
    return negated ? build_fast(r, OP_FADD, inst->fast_math, x, negated, 0) : contract(r, inst);
}

static Value relax_product(Relaxer *r, const Inst *inst) {
    if (is_number(r, inst->arg[1], 1)) return inst->arg[0];
    if (is_number(r, inst->arg[1], 0) && allows(inst, FAST_NUMBERS)) return inst->arg[1];
    Value result = gather_constants(r, inst);
    return result ? result : shorten_chain(r, inst);
}

/* The combiner computes equal reciprocals once, and takes them out of loops. */
static bool is_reciprocal_shared(const Relaxer *r, Value divisor) {
    const Graph *g = r->g;
    if (divisor >= r->first_new || is_floating(g, divisor)) return false;
    if (r->divisors[divisor].count > 1) return true;
    BlockId loop = g->loops[node_of(g, g->cursor)->home].loop;
    return loop && !loop_holds(g->loops, loop, node_of(g, divisor)->home);
}

static Value relax_quotient(Relaxer *r, const Inst *inst) {
    Value x = inst->arg[0];
    Value y = inst->arg[1];
    if (x == y && allows(inst, FAST_NO_NANS)) return build_one(r, inst->type);
    if (!allows(inst, FAST_RECIPROCAL) || is_number(r, x, 1)) return 0;
    Value reciprocal = fold(r, OP_FDIV, build_one(r, inst->type), y);
    if (!reciprocal && is_reciprocal_shared(r, y) && !(function_flags(r->g->function) & ATTR_MINSIZE)) {
        Value one = build_one(r, inst->type);
        reciprocal = build_fast(r, OP_FDIV, 0, one, y, 0);
    }
    return reciprocal ? build_fast(r, OP_FMUL, inst->fast_math, x, reciprocal, 0) : 0;
}

/* Without NaNs, a predicate and its unordered twin are the same. Vector units have the ordered ones, and "une". */
static Value relax_comparison(Relaxer *r, const Inst *inst) {
    if (!allows(inst, FAST_NO_NANS)) return 0;
    Inst plain = *inst;
    plain.attribute &= FCMP_ORD;
    if (plain.attribute == FCMP_FALSE || plain.attribute == FCMP_ORD)
        return build_int(r->b, inst->type, plain.attribute == FCMP_ORD);
    if (plain.attribute == FCMP_ONE) plain.attribute = FCMP_UNE;
    return plain.attribute == inst->attribute ? 0 : build(r->b, plain);
}

static bool is_same_value(const Relaxer *r, Value x, Value y) {
    return x == y || (is_floating(r->g, x) && computes_same(inst_at(r->g, x), inst_at(r->g, y)));
}

/* A choice of the lesser or the greater of what was compared. */
static Value relax_select(Relaxer *r, const Inst *inst) {
    Inst test = *inst_at(r->g, inst->arg[0]);
    if (test.op != OP_FCMP || !allows(&test, FAST_NO_NANS) || !allows(inst, FAST_NO_SIGNED_ZEROS)) return 0;
    bool is_straight = is_same_value(r, test.arg[0], inst->arg[1]) && is_same_value(r, test.arg[1], inst->arg[2]);
    bool is_crossed = is_same_value(r, test.arg[0], inst->arg[2]) && is_same_value(r, test.arg[1], inst->arg[1]);
    unsigned order = test.attribute & FCMP_ONE;
    if ((!is_straight && !is_crossed) || (order != FCMP_OLT && order != FCMP_OGT)) return 0;
    Op op = (order == FCMP_OLT) == is_straight ? OP_MINNUM : OP_MAXNUM;
    return build_fast(r, op, FAST_NUMBERS, inst->arg[1], inst->arg[2], 0);
}

/* By squaring. */
static Value multiply_out(Relaxer *r, Value x, unsigned exponent) {
    Value power = x;
    for (unsigned bit = floor_log2(exponent); bit--;) {
        power = build_fast(r, OP_FMUL, 0, power, power, 0);
        if (exponent >> bit & 1) power = build_fast(r, OP_FMUL, 0, power, x, 0);
    }
    return power;
}

static Value relax_power(Relaxer *r, const Inst *inst) {
    if (inst->attribute != word_index(MATH_FUNCTIONS, TEXT("pow")) || !allows(inst, FAST_APPROXIMATE)) return 0;
    if (is_number(r, inst->arg[1], 0.5) && allows(inst, FAST_NO_SIGNED_ZEROS | FAST_NO_INFINITIES))
        return build_fast(r, OP_SQRT, inst->fast_math, inst->arg[0], 0, 0);
    for (unsigned exponent = 1; exponent <= LARGEST_MULTIPLIED_POWER; exponent++)
        if (is_number(r, inst->arg[1], exponent)) return multiply_out(r, inst->arg[0], exponent);
    return 0;
}

/* Returns what replaces the instruction, or 0. */
static Value relax(Relaxer *r, const Inst *inst) {
    switch (inst->op) {
    case OP_FADD: return relax_sum(r, inst);
    case OP_FSUB: return relax_difference(r, inst);
    case OP_FMUL: return relax_product(r, inst);
    case OP_FDIV: return relax_quotient(r, inst);
    case OP_FCMP: return relax_comparison(r, inst);
    case OP_SELECT: return relax_select(r, inst);
    case OP_MATH2: return relax_power(r, inst);
    default: return 0;
    }
}

bool is_library_root(const Function *function, const Inst *call) {
    const Signature *signature = call->signature;
    const Inst *address = inst_of(function, list_of(function, call)[0]);
    if (address->op != OP_SYMBOL || address->ref.kind != REF_GLOBAL || address->imm) return false;
    if (!signature->is_builtin || signature->landing_pad || signature->tail_mark == TAIL_REQUIRED) return false;
    if (signature->arguments.count != 1 || signature->results.count != 1) return false;
    const Global *callee = module_global(function->module, address->ref.owner);
    Type type = signature->results.items->type;
    bool has_name = type == TYPE_F32 ? text_is(callee->name, "sqrtf") : text_is(callee->name, "sqrt");
    return has_name && !callee->is_defined && signature->arguments.items->type == type &&
           (type == TYPE_F32 || type == TYPE_F64);
}

static void replace(Graph *g, Value old, Value value) {
    node_of(g, old)->replacement = value;
    node_of(g, value)->uses += node_of(g, old)->uses;
    unlink_node(g, old);
}

/* The library's square root sets errno only where it gives a NaN. */
static void relax_call(Relaxer *r, Value call) {
    Graph *g = r->g;
    Inst inst = *inst_at(g, call);
    if (!allows(&inst, FAST_NO_NANS) || !is_library_root(g->function, &inst)) return;
    Value x = list_of(g->function, &inst)[1];
    if (!target_has(r, OP_SQRT, type_of(r->b, x))) return;
    *inst_at(g, call + 1) = (Inst){.op = OP_SQRT, .type = type_of(r->b, x), .arg = {x}};
    unlink_node(g, call);
}

/* Applies replacements, puts a constant second where the operands commute, and notes the value's depth. */
static void settle(Relaxer *r, Value value) {
    Graph *g = r->g;
    Inst *inst = inst_at(g, value);
    Operands operands = operands_of(g->function, inst);
    uint32_t depth = reads_phi(g, inst) ? PHI_DEPTH : 0;
    for (uint32_t i = 0; i < operands.count; i++) {
        operands.items[i] = resolve(g, operands.items[i]);
        if (is_float(inst->type)) depth = MAX(depth, depth_of(r, operands.items[i]) + 1);
    }
    EXTEND_TO(g->function->arena, r->depths, value);
    r->depths.items[value] = depth;
    if (fast_math_of(inst) && op_is(inst->op, COMMUTATIVE) && is_floating(g, inst->arg[0])) {
        Value constant = inst->arg[0];
        inst->arg[0] = inst->arg[1];
        inst->arg[1] = constant;
    }
}

static void visit(Relaxer *r, Value value, unsigned rewrites) {
    Graph *g = r->g;
    building_before(g, value);
    settle(r, value);
    Inst inst = *inst_at(g, value);
    if (!fast_math_of(&inst) || rewrites == MOST_REWRITES) return;
    if (inst.op == OP_CALL) {
        relax_call(r, value);
        return;
    }
    Value first_built = g->nodes.count;
    Value result = relax(r, &inst);
    if (!result) return;
    Value end = g->nodes.count;
    /* The builder counts one use for all that it makes, and what is built on it has counted another. */
    for (Value at = first_built; at < end; at++) node_of(g, at)->uses--;
    replace(g, value, result);
    for (Value at = first_built; at < end; at++)
        if (node_of(g, at)->is_linked) visit(r, at, rewrites + 1);
}

static void count_divisions(Relaxer *r, BlockId id) {
    FOR_NODES(value, r->g, id) {
        const Inst *inst = inst_at(r->g, value);
        if (inst->op != OP_FDIV || !allows(inst, FAST_RECIPROCAL)) continue;
        Divisor *divisor = &r->divisors[inst->arg[1]];
        *divisor = (Divisor){id, divisor->block == id ? divisor->count + 1 : 1};
    }
}

static bool has_fast_math(const Function *function) {
    FOR_EACH(inst, function->insts)
        if (fast_math_of(inst)) return true;
    return false;
}

void relax_floats(Function *function) {
    if (!has_fast_math(function)) return;
    Graph *g = open_graph(function, (GraphOptions){0});
    analyze_flow(g);
    Relaxer r = {.g = g,
                 .b = &g->builder,
                 .divisors = NEW_ARRAY(function->arena, Divisor, g->nodes.count),
                 .first_new = g->nodes.count};
    FOR_EACH(id, function->layout) {
        count_divisions(&r, *id);
        FOR_NODES(value, g, *id) visit(&r, value, 0);
    }
    sweep(g);
    close_graph(g);
    pack_moves(function);
    /* The values have new numbers, so where some call of the runtime had to stay one, all of the block's do. */
    FOR_EACH(block, function->blocks)
        if (block->kept_calls_end) block->kept_calls_end = block->end;
}
