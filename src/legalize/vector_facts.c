/* What the rewriting of vector idioms knows of a value: the range of its lanes, and what its users ask of it.
 *
 * A range is found on demand, by interval arithmetic on the operands' ranges, and is kept. It is one of true numbers,
 * which the lanes equal modulo their width. So the product of two bytes in lanes of 16 bits has the range 0 to 65025,
 * whether its user takes it as signed or not.
 *
 * Demands are found for all values at once, in time linear in the function's size. */
#include "legalize/vector_idioms.h"

enum { DEEPEST_LOOK = 8, WIDEST_BITS = 64 };

static Range range_of(Idioms *p, Value value, unsigned depth);

Range unsigned_limits(unsigned bits) { return (Range){0, ((Bound)1 << bits) - 1}; }
Range signed_limits(unsigned bits) { return (Range){-((Bound)1 << (bits - 1)), ((Bound)1 << (bits - 1)) - 1}; }

/* The same lanes, as numbers within the limits of their type. */
static Range read_as(Range range, Range limits) {
    Bound period = limits.high - limits.low + 1;
    for (int turns = -1; turns <= 1; turns++) {
        Range moved = {range.low + turns * period, range.high + turns * period};
        if (is_within(moved, limits)) return moved;
    }
    return limits;
}

static unsigned bits_of(const Idioms *p, Value value) { return type_bits(inst_at(p->g, value)->type); }

static Range operand_range(Idioms *p, Value value, bool is_signed, unsigned depth) {
    unsigned bits = bits_of(p, value);
    return read_as(range_of(p, value, depth), is_signed ? signed_limits(bits) : unsigned_limits(bits));
}

Range unsigned_range(Idioms *p, Value value) { return operand_range(p, value, false, 0); }
Range signed_range(Idioms *p, Value value) { return operand_range(p, value, true, 0); }

bool fits_extension(Idioms *p, Value value, Op extension, unsigned bits) {
    if (extension == OP_SEXT) return is_within(signed_range(p, value), signed_limits(bits));
    return is_within(unsigned_range(p, value), unsigned_limits(bits));
}

static Range join(Range x, Range y) { return (Range){MIN(x.low, y.low), MAX(x.high, y.high)}; }

Range product_of_ranges(Range x, Range y) {
    Range small = signed_limits(WIDEST_BITS - 1);
    if (!is_within(x, small) || !is_within(y, small)) return unsigned_limits(WIDEST_BITS + 2);
    Range product = {x.low * y.low, x.low * y.low};
    const Bound corners[] = {x.low * y.high, x.high * y.low, x.high * y.high};
    for (size_t i = 0; i < COUNT_OF(corners); i++) product = join(product, (Range){corners[i], corners[i]});
    return product;
}

static Range range_of_constant(const Inst *constant) {
    Range range = {0};
    unsigned count = constant->op == OP_DATA ? type_lanes(constant->type) : 1;
    for (unsigned lane = 0; lane < count; lane++) {
        Bound number = sign_extend(constant_word(constant, lane, 0), type_bits(constant->type));
        range = lane ? join(range, (Range){number, number}) : (Range){number, number};
    }
    return range;
}

/* The bits that a number up to `high` may have. */
static Bound ones_up_to(Bound high) { return high ? (Bound)low_mask(floor_log2((uint64_t)high) + 1) : 0; }

static bool reads_signed(unsigned op) {
    return op == OP_ASHR || op == OP_SMIN || op == OP_SMAX || op == OP_SDIV || op == OP_SREM;
}

/* For an operation that reads both its operands as numbers. */
static Range range_of_ordered(Idioms *p, Inst inst, unsigned depth) {
    unsigned bits = type_bits(inst.type);
    Range x = operand_range(p, inst.arg[0], reads_signed(inst.op), depth);
    Range y = operand_range(p, inst.arg[1], reads_signed(inst.op), depth);
    bool is_positive_constant = y.low == y.high && y.low > 0;
    bool is_known_shift = is_positive_constant && y.low < bits;
    switch (inst.op) {
    case OP_AND: return (Range){0, MIN(x.high, y.high)};
    case OP_OR:
    case OP_XOR: return (Range){0, ones_up_to(MAX(x.high, y.high))};
    case OP_SMIN:
    case OP_UMIN: return (Range){MIN(x.low, y.low), MIN(x.high, y.high)};
    case OP_SMAX:
    case OP_UMAX: return (Range){MAX(x.low, y.low), MAX(x.high, y.high)};
    case OP_LSHR:
    case OP_ASHR: return is_known_shift ? (Range){x.low >> y.low, x.high >> y.low} : join(x, (Range){0, 0});
    case OP_UDIV:
    case OP_SDIV: return is_positive_constant ? (Range){x.low / y.low, x.high / y.low} : unsigned_limits(bits);
    default:
        assert(inst.op == OP_UREM || inst.op == OP_SREM);
        return is_positive_constant ? (Range){x.low < 0 ? 1 - y.low : 0, y.low - 1} : unsigned_limits(bits);
    }
}

static Range range_of_wrapping(Idioms *p, Inst inst, unsigned depth) {
    unsigned bits = type_bits(inst.type);
    Range x = range_of(p, inst.arg[0], depth);
    Range y = range_of(p, inst.arg[1], depth);
    switch (inst.op) {
    case OP_ADD: return (Range){x.low + y.low, x.high + y.high};
    case OP_SUB: return (Range){x.low - y.high, x.high - y.low};
    case OP_MUL: return product_of_ranges(x, y);
    default:
        assert(inst.op == OP_SHL);
        if (y.low < 0 || y.high >= bits) return unsigned_limits(bits);
        return product_of_ranges(x, (Range){(Bound)1 << y.low, (Bound)1 << y.high});
    }
}

static Range find_range(Idioms *p, Inst inst, unsigned depth) {
    unsigned bits = type_bits(inst.type);
    switch (inst.op) {
    case OP_CONST:
    case OP_DATA: return range_of_constant(&inst);
    case OP_SPLAT: return range_of(p, inst.arg[0], depth);
    case OP_TRUNC:
        return bits_of(p, inst.arg[0]) <= WIDEST_BITS ? range_of(p, inst.arg[0], depth) : unsigned_limits(bits);
    case OP_ZEXT:
    case OP_SEXT: return operand_range(p, inst.arg[0], inst.op == OP_SEXT, depth);
    case OP_SELECT: return join(range_of(p, inst.arg[1], depth), range_of(p, inst.arg[2], depth));
    case OP_ABS: {
        Range x = operand_range(p, inst.arg[0], true, depth);
        return (Range){0, MAX(-x.low, x.high)};
    }
    case OP_CTLZ:
    case OP_CTTZ:
    case OP_CTPOP: return (Range){0, bits};
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_SHL: return range_of_wrapping(p, inst, depth);
    default: break;
    }
    bool is_ordered = (inst.op >= OP_UDIV && inst.op <= OP_XOR) || (inst.op >= OP_SMIN && inst.op <= OP_UMAX);
    return is_ordered ? range_of_ordered(p, inst, depth) : unsigned_limits(bits);
}

/* No bound is further from 0 than 2 to the power of the width. */
static Range range_of(Idioms *p, Value value, unsigned depth) {
    unsigned bits = bits_of(p, value);
    assert(bits <= WIDEST_BITS);
    if (value < p->has_range.count && p->has_range.items[value]) return p->ranges.items[value];
    if (depth == DEEPEST_LOOK) return unsigned_limits(bits);
    Range range = find_range(p, inst_for(p, value), depth + 1);
    if (!is_within(range, signed_limits(bits + 1))) range = unsigned_limits(bits);
    EXTEND_TO(p->g->function->arena, p->ranges, value);
    EXTEND_TO(p->g->function->arena, p->has_range, value);
    p->ranges.items[value] = range;
    p->has_range.items[value] = true;
    return range;
}

static Bound clamp(Bound x, Range limits) { return MIN(MAX(x, limits.low), limits.high); }

Value unclamped(Idioms *p, Value value, Range limits) {
    Value found = 0;
    Range bounds = signed_limits(bits_of(p, value)); /* what the steps that were passed clamp `value` to */
    for (unsigned depth = 0; depth < DEEPEST_LOOK; depth++) {
        Range range = signed_range(p, value);
        if (clamp(range.low, bounds) == clamp(range.low, limits) &&
            clamp(range.high, bounds) == clamp(range.high, limits))
            found = value;

        Inst step = inst_for(p, value);
        int64_t bound = 0;
        if (step.op < OP_SMIN || step.op > OP_UMAX || !is_constant(p->b, step.arg[1], &bound)) break;
        bool is_unsigned = step.op == OP_UMIN || step.op == OP_UMAX;
        if (is_unsigned && (bound < 0 || signed_range(p, step.arg[0]).low < 0)) break;
        if (step.op == OP_SMIN || step.op == OP_UMIN)
            bounds.high = clamp(bound, bounds);
        else
            bounds.low = clamp(bound, bounds);
        value = step.arg[0];
    }
    return found;
}

Demand demand_of(const Idioms *p, Value value) {
    if (value < p->demands.count) return p->demands.items[value];
    return (Demand){.bits = WIDEST_BITS, .needs_width = true, .needs_places = true};
}

/* Whether the sum of the result's lanes depends only on such sums of the operands. */
static bool is_linear(const Graph *g, const Inst *inst) {
    if (inst->op == OP_REDUCE) return inst->attribute == OP_ADD;
    return is_vector(inst->type) && !has_effect(inst) &&
           (inst->op == OP_ADD || inst->op == OP_SUB || reads_phi(g, inst));
}

static void need_places(Idioms *p, ValueVector *work, Value value) {
    if (p->demands.items[value].needs_places || !is_vector(inst_at(p->g, value)->type)) return;
    p->demands.items[value].needs_places = true;
    PUSH(p->g->function->arena, *work, value);
}

static void need_places_of_operands(Idioms *p, ValueVector *work, Value user) {
    Operands operands = operands_of(p->g->function, inst_at(p->g, user));
    for (uint32_t i = 0; i < operands.count; i++) need_places(p, work, operands.items[i]);
}

/* An accumulator is a cycle, so the search starts from the users that do more than sum, and spreads from there. */
static void find_needed_places(Idioms *p) {
    Graph *g = p->g;
    Function *function = g->function;
    uint32_t *first_moves = NEW_ARRAY(function->arena, uint32_t, g->nodes.count);
    uint32_t *next_moves = NEW_UNSET(function->arena, uint32_t, function->moves.count);
    ValueVector work = {0};
    FOR_EACH(id, function->layout) {
        FOR_MOVES(move, g, *id) {
            next_moves[move] = first_moves[move_at(g, move)->phi];
            first_moves[move_at(g, move)->phi] = move;
        }
        FOR_NODES(value, g, *id)
            if (!is_linear(g, inst_at(g, value))) need_places_of_operands(p, &work, value);
    }
    while (work.count) {
        work.count--;
        Value value = work.items[work.count];
        if (is_linear(g, inst_at(g, value))) need_places_of_operands(p, &work, value);
        for (uint32_t move = first_moves[value]; move; move = next_moves[move])
            need_places(p, &work, move_at(g, move)->value);
    }
}

/* What an instruction asks of one of its operands, given what is asked of it. */
static Demand demand_on_operand(const Idioms *p, Value user, unsigned position) {
    const Inst *inst = inst_at(p->g, user);
    Demand own = p->demands.items[user];
    Demand all = {.bits = WIDEST_BITS, .needs_width = true};
    if (inst->op == OP_ICMP) return (Demand){.bits = WIDEST_BITS};
    if (!is_regular(inst->type) || !is_int(inst->type)) return all;
    int64_t amount = 0;
    switch (inst->op) {
    case OP_TRUNC: return (Demand){.bits = own.bits};
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SELECT: return own;
    case OP_SHL: return position == 0 ? own : all;
    case OP_LSHR:
    case OP_ASHR:
        if (!is_constant(p->b, inst->arg[1], &amount) || (uint64_t)amount >= WIDEST_BITS) return all;
        return (Demand){.bits = (uint8_t)(own.bits + amount), .needs_width = own.needs_width};
    case OP_UDIV:
    case OP_SDIV:
    case OP_UREM:
    case OP_SREM:
    case OP_SMIN:
    case OP_SMAX:
    case OP_UMIN:
    case OP_UMAX:
    case OP_ABS: return (Demand){.bits = WIDEST_BITS, .needs_width = own.needs_width};
    default: return all;
    }
}

static void add_demand(Idioms *p, Value value, Demand more) {
    Demand *demand = &p->demands.items[value];
    demand->bits = (uint8_t)MAX(demand->bits, MIN(more.bits, bits_of(p, value)));
    demand->needs_width |= more.needs_width && demand->needs_places;
}

void find_demands(Idioms *p) {
    Graph *g = p->g;
    Function *function = g->function;
    START_ZEROED(function->arena, p->demands, g->nodes.count, 0);
    find_needed_places(p);
    for (uint32_t place = function->layout.count; place--;) {
        BlockId id = function->layout.items[place];
        FOR_MOVES(move, g, id)
            add_demand(p, move_at(g, move)->value, (Demand){.bits = WIDEST_BITS, .needs_width = true});
        for (Value user = terminator_of(g, id); user; user = node_of(g, user)->previous) {
            Operands operands = operands_of(function, inst_at(g, user));
            for (uint32_t i = 0; i < operands.count; i++)
                if (is_vector(inst_at(g, operands.items[i])->type))
                    add_demand(p, operands.items[i], demand_on_operand(p, user, i));
        }
    }
}
