/* Turns the stores of a loop that fills or copies memory into one operation before it:
 *
 *     loop: store 0, p + 4 * i                        =>    memset p, 0, 4 * rounds
 *     loop: store (load q + 4 * i), p + 4 * i         =>    memcpy p, q, 4 * rounds
 *
 * Nothing else in the loop may touch those bytes. What is left of the loop is usually dead. */
#include "optimize/linear.h"

enum { MOST_ACCESSES = 16 };

/* A load or a store, and the memory that it passes over in all rounds. */
typedef struct Stream {
    Value access;
    Linear address;
    Location extent;
} Stream;

typedef struct Streams {
    const Loop *loop;
    const Bound *bound;
    Stream streams[MOST_ACCESSES];
    unsigned count;
} Streams;

static bool list_streams(Streams *d) {
    const Optimizer *o = d->loop->o;
    FOR_LOOP_NODES(value, d->loop) {
        const Inst *inst = inst_at(o->g, value);
        bool is_inert = is_pure(inst) || inst->op == OP_COPY || inst->op == OP_FREEZE || inst->op == OP_ASSUME;
        if (is_inert || op_is(inst->op, TERMINATOR)) continue;
        if ((!is_plain(inst, OP_LOAD) && !is_plain(inst, OP_STORE)) || d->count == MOST_ACCESSES) return false;
        Stream *stream = &d->streams[d->count++];
        stream->access = value;
        if (!read_address(o, d->loop, inst->arg[address_position(inst)], NULL, &stream->address)) return false;
        stream->extent = extent_of(o, &stream->address, inst->tag);
    }
    return true;
}

/* Whether a call of that library function may be made. A module that defines it may do so by this very loop. */
static bool may_call(const Function *function, const char *name) {
    const Global *known = find_global(function->module, text_of(name));
    return !forbids_builtin(function, text_of(name)) && !(known && known->is_defined);
}

/* Whether any access but these two may touch the stream's bytes, where one of the two writes. */
static bool is_disturbed(const Streams *d, const Stream *stream, const Stream *partner) {
    const Graph *g = d->loop->o->g;
    for (const Stream *other = d->streams; other < d->streams + d->count; other++) {
        bool writes = inst_at(g, stream->access)->op == OP_STORE || inst_at(g, other->access)->op == OP_STORE;
        if (other != stream && other != partner && writes && may_alias(d->loop->o, &stream->extent, &other->extent))
            return true;
    }
    return false;
}

/* The i8 value that each byte of an invariant equals, or no value (0) where none is known. */
static Value repeated_byte(const Loop *loop, Value value) {
    Graph *g = loop->o->g;
    const Inst *inst = inst_at(g, value);
    if (inst->type == TYPE_I8 && is_invariant(loop, value))
        return build_in_round(loop, building_at_end(loop->o, loop->before), value, 0);
    unsigned bits = type_bits(inst->type);
    if (inst->op != OP_CONST || bits % 8 || (bits > 64 && inst->imm)) return 0;
    uint64_t repeated = (uint8_t)inst->imm * (UINT64_MAX / UINT8_MAX);
    return (repeated ^ (uint64_t)inst->imm) & low_mask(MIN(bits, 64)) ? 0 : add_integer(g, TYPE_I8, inst->imm);
}

static Value build_lowest_address(const Streams *d, Builder *b, const Linear *address, Value last_round) {
    Value first = build_with_int(b, OP_ADD, build_linear_start(d->loop, b, address), address->constant);
    if (address->step > 0) return first;
    return build_binary(b, OP_ADD, first, build_with_int(b, OP_MUL, last_round, address->step));
}

/* `source` is the load that is copied; without one, `byte` is stored. */
static void replace_store(const Streams *d, const Stream *store, Op op, const Stream *source, Value byte) {
    Optimizer *o = d->loop->o;
    Builder *b = building_at_end(o, d->loop->before);
    Value last_round = build_resize(b, OP_ZEXT, o->function->address_type, build_rounds_within(d->loop, b, d->bound));
    Value rounds = build_with_int(b, OP_ADD, last_round, 1);
    Value size = build_with_int(b, OP_MUL, rounds, store_size(type_at(o->g, store->access)));
    Value from = source ? build_lowest_address(d, b, &source->address, last_round) : byte;
    Value to = build_lowest_address(d, b, &store->address, last_round);
    copy_line(o, build_op(b, op, TYPE_VOID, to, from, size), store->access);
    if (o->function->debug) forget_memory(o, &store->extent);
    unlink_node(o->g, store->access);
}

/* Copying upward from a source that lies ahead reads each byte before it is written, as memmove does. */
static bool replace_copy(const Streams *d, const Stream *store, const Stream *load) {
    const Optimizer *o = d->loop->o;
    if (load->address.step != store->address.step || is_disturbed(d, store, load) || is_disturbed(d, load, store))
        return false;
    bool may_overlap = may_alias(o, &store->extent, &load->extent);
    int64_t ahead = wrapping_add(load->address.constant, wrapping_multiply(store->address.constant, -1));
    bool is_move = move_together(o->g, &store->address, &load->address) && (ahead > 0) == (store->address.step > 0);
    if (may_overlap && (!is_move || node_of(o->g, load->access)->uses != 1)) return false;
    if (!may_call(o->function, may_overlap ? "memmove" : "memcpy")) return false;
    replace_store(d, store, may_overlap ? OP_MEMMOVE : OP_MEMCPY, load, 0);
    return true;
}

static bool replace_idiom(const Streams *d, const Stream *store) {
    const Graph *g = d->loop->o->g;
    Type type = type_at(g, store->access);
    int64_t size = store_size(type);
    if (total_bits(type) % 8 || (store->address.step != size && store->address.step != -size)) return false;
    Value stored = operand_at(g, store->access, 0);
    for (const Stream *load = d->streams; load < store; load++)
        if (load->access == stored) return replace_copy(d, store, load);
    if (is_disturbed(d, store, NULL) || !may_call(g->function, "memset")) return false;
    Value byte = repeated_byte(d->loop, stored);
    if (byte) replace_store(d, store, OP_MEMSET, NULL, byte);
    return byte;
}

/* The loop is taken to be finite, since one that stores to a new place in each round cannot go on for ever. */
bool replace_idioms(const Loop *loop, const Bounds *bounds) {
    if (loop->block_count != 1 || !loop->has_effects || loop->has_calls || !bounds->is_complete || bounds->count != 1)
        return false;
    Streams d = {.loop = loop, .bound = bounds->items};
    if (!is_exact_bound(loop, d.bound, true) || !list_streams(&d)) return false;
    need_escapes(loop->o);
    bool has_changed = false;
    for (const Stream *stream = d.streams; stream < d.streams + d.count; stream++)
        if (inst_at(loop->o->g, stream->access)->op == OP_STORE) has_changed |= replace_idiom(&d, stream);
    return has_changed;
}
