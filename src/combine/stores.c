/* Joins stores of constants to neighbouring bytes, where nothing between them touches memory:
 *
 *     store i16 1, p;  store i16 2, p + 2    =>    store i32 0x20001, p
 *
 * A run is the latest stores that share a base and do not overlap, so that their order does not matter. A new store
 * joins a neighbour of its own size from the run, and then tries again at twice the size. Past eight bytes, only zeros
 * are joined, since any other vector would have to be loaded. */
#include "combine/graph.h"

enum { LONGEST_RUN = 16, WIDEST_STORE = 16 };

typedef struct Store {
    Value value;
    unsigned size;
    Inst base; /* `ref` names a slot or a symbol, or else `arg[0]` a value. They overlap, so comparing `arg` compares
                  both */
    int64_t offset;
    uint64_t bits;
} Store;

static bool read_store(const Graph *g, Value value, Store *store) {
    const Inst *inst = inst_at(g, value);
    if (inst->op != OP_STORE || inst->flags & INST_VOLATILE) return false;
    const Inst *stored = inst_at(g, inst->arg[0]), *address = inst_at(g, inst->arg[1]);
    if (stored->op != OP_CONST || is_vector(stored->type) || type_bits(stored->type) > 64) return false;
    *store = (Store){.value = value,
                     .size = store_size(stored->type),
                     .base = {.arg = {inst->arg[1]}},
                     .bits = (uint64_t)stored->imm & low_mask(type_bits(stored->type))};
    if (address->op == OP_FRAME || address->op == OP_SYMBOL) {
        store->base = (Inst){.ref = address->ref};
        store->offset = address->imm;
    } else if (address->op == OP_ADD && is_integer(g, address->arg[1])) {
        store->base.arg[0] = address->arg[0];
        store->offset = inst_at(g, address->arg[1])->imm;
    }
    return fits_signed(store->offset, 32);
}

/* The later store takes over the earlier one's work. False, with both left alone, where it cannot. */
static bool join(Graph *g, const Store *earlier, Store *later) {
    const Store *low = earlier->offset < later->offset ? earlier : later;
    const Store *high = low == later ? earlier : later;
    unsigned size = 2 * later->size;
    if (earlier->size != later->size || high->offset - low->offset != later->size || size > WIDEST_STORE) return false;
    bool wants_vector = size > 8;
    uint64_t bits = low->bits | (wants_vector ? high->bits : high->bits << 8 * low->size);
    if (wants_vector && (bits || function_flags(g->function) & ATTR_NOIMPLICITFLOAT)) return false;
    Inst joined = *inst_at(g, low->value);
    joined.type = wants_vector ? vector_of(TYPE_I64, 2) : int_type(8 * size);
    joined.arg[0] = build_int(&g->builder, joined.type, (int64_t)bits);
    if (!class_of(g->function, joined.type) || !g->options.is_legal(g->function, &joined)) return false;
    *inst_at(g, later->value) = joined;
    unlink_node(g, earlier->value);
    *later = (Store){later->value, size, later->base, low->offset, bits};
    return true;
}

static bool belongs_to_run(const Store *run, unsigned count, const Store *store) {
    if (count == LONGEST_RUN) return false;
    for (const Store *other = run; other < run + count; other++) {
        bool overlaps = other->offset < store->offset + store->size && store->offset < other->offset + other->size;
        if (overlaps || memcmp(other->base.arg, store->base.arg, sizeof store->base.arg) != 0) return false;
    }
    return true;
}

/* Returns the run's new length. */
static unsigned add_to_run(Graph *g, Store *run, unsigned count, Store store) {
    if (!belongs_to_run(run, count, &store)) count = 0;
    for (unsigned i = count; i--;) {
        bool is_joined = join(g, &run[i], &store);
        if (!is_joined) continue;
        run[i] = run[--count];
        i = count; /* the wider store may now join any of the others */
    }
    run[count] = store;
    return count + 1;
}

void merge_stores(Graph *g) {
    Store run[LONGEST_RUN + 1], store;
    unsigned count = 0;
    FOR_EACH(id, g->function->layout) {
        FOR_NODES(value, g, *id) {
            if (read_store(g, value, &store))
                count = add_to_run(g, run, count, store);
            else if (!is_pure(inst_at(g, value)))
                count = 0;
        }
    }
}
