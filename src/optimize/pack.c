/* Vectorizes straight-line code, after Larsen and Amarasinghe's superword-level parallelism (2000). It starts from
 * stores to neighbouring elements, or from a long sum, and follows their operands for as long as those are alike:
 *
 *     store (fadd (load p), x), q;  store (fadd (load p + 8), y), q + 8    =>    store (fadd (load f64x2 p), [x, y]), q
 *
 * A block's stores are taken a *window* at a time. Each run of neighbours gets a tree (pack_tree.c), which is kept if
 * it would pay with all its scalars gone. The trees of a window share bundles, so they then replace the scalar stores
 * together, if they pay with those scalars that really go. Loads move up to the first of theirs, and stores down to the
 * last. */
#include "optimize/pack.h"

enum { WINDOW = 64, LEAST_PACKED_BYTES = 8, LEAST_SUMMANDS = 4, MOST_SUMMANDS = 40 };

/* A store from which a tree may start. */
typedef struct Seed {
    Value store;
    Linear address;
    bool is_taken;
} Seed;

/* Stores to neighbouring elements, from the lowest address up. */
typedef struct Run {
    Bundle stores;
    Value last; /* of them in the block */
} Run;

typedef struct Window {
    Seed seeds[WINDOW];
    unsigned count;
    Run runs[WINDOW / 2];
    unsigned run_count;
} Window;

static Seed *find_seed(const Graph *g, Window *w, const Seed *near, int64_t distance) {
    for (Seed *seed = w->seeds; seed < w->seeds + w->count; seed++) {
        if (seed->is_taken || seed->address.constant != wrapping_add(near->address.constant, distance)) continue;
        if (type_at(g, seed->store) == type_at(g, near->store) && have_same_terms(g, &seed->address, &near->address))
            return seed;
    }
    return NULL;
}

/* Cuts the neighbours from `lowest` up into runs, the longest first. */
static void add_runs(const Packer *p, Window *w, Seed *lowest) {
    unsigned size = store_size(type_at(p->g, lowest->store)), count = 0;
    unsigned most = MIN(vector_register_bits(p->o->function) / 8 / size, MOST_PACKED);
    Value stores[WINDOW] = {0};
    for (Seed *seed = lowest; seed; seed = find_seed(p->g, w, seed, size)) {
        stores[count++] = seed->store;
        seed->is_taken = true;
    }
    for (unsigned first = 0; count - first >= 2;) {
        Run run = {.stores.count = MIN(most, 1U << floor_log2(count - first)), .last = stores[first]};
        if (run.stores.count * size < LEAST_PACKED_BYTES) return;
        for (unsigned lane = 0; lane < run.stores.count; lane++) {
            run.stores.scalars[lane] = stores[first + lane];
            if (p->places[stores[first + lane]] > p->places[run.last]) run.last = stores[first + lane];
        }
        first += run.stores.count;
        unsigned at = w->run_count++;
        for (; at && p->places[w->runs[at - 1].last] > p->places[run.last]; at--) w->runs[at] = w->runs[at - 1];
        w->runs[at] = run;
    }
}

static unsigned price_of_covered(const Packer *p, uint32_t first) {
    unsigned price = 0;
    for (uint32_t i = first; i < p->covered.count; i++)
        price += price_of_scalar(p->o->function, inst_at(p->g, p->covered.items[i]));
    return price;
}

/* Returns the price of the tree at hand, or some price of at least `limit`. Counting its instructions rules out most
 * trees, and spares legalizing them. */
static unsigned price_of_tree(const Packer *p, Value result, unsigned limit) {
    unsigned least = 0;
    FOR_EACH(value, p->code)
        least += !op_is(inst_at(p->g, *value)->op, CONVERSION) || inst_at(p->g, *value)->op == OP_SPLAT;
    return least >= limit ? least : price_of_code(p->o, &p->code, result);
}

/* The combiner merges short constants, and a long one would need a load, unless it is 0. */
static bool is_better_as_scalars(const Graph *g, const Bundle *values) {
    enum { LEAST_CONSTANT_LANES = 4 };
    bool are_zero = true;
    for (unsigned lane = 0; lane < values->count; lane++) {
        if (!is_integer(g, values->scalars[lane])) return false;
        are_zero &= !inst_at(g, values->scalars[lane])->imm;
    }
    bool is_short = values->count * store_size(type_at(g, values->scalars[0])) <= LEAST_PACKED_BYTES;
    return is_short || (!are_zero && values->count < LEAST_CONSTANT_LANES);
}

/* Returns the price of the run's tree, whose store then stands after the run; or 0 where it gets none. */
static unsigned try_run(Packer *p, Run *run) {
    Graph *g = p->g;
    Bundle values = {.count = run->stores.count};
    unsigned last = 0;
    for (unsigned lane = 0; lane < values.count; lane++) {
        values.scalars[lane] = operand_at(g, run->stores.scalars[lane], 0);
        if (run->stores.scalars[lane] == run->last) last = lane;
    }
    if (is_better_as_scalars(g, &values)) return 0;
    uint32_t old_bundles = p->bundles.count, old_covered = p->covered.count;
    need_escapes(p->o);
    p->cursor = run->last;
    p->code.count = 0;
    Value vector = pack_bundle(p, values);
    bool can_wait = true;
    unsigned saved = price_of_covered(p, old_covered) + values.count;
    for (unsigned lane = 0; can_wait && p->code.count < saved + values.count && lane < values.count; lane++)
        can_wait = can_move_access(p, run->stores.scalars[lane], run->last);
    int64_t offset = -(int64_t)last * store_size(type_at(g, run->last));
    Value start = build_with_int(building_before(g, run->last), OP_ADD, operand_at(g, run->last, 1), offset);
    run->stores.vector =
        add_before(g, (Inst){.op = OP_STORE, .type = type_at(g, vector), .arg = {vector, start}}, run->last);
    PUSH(p->o->arena, p->code, run->stores.vector);
    unsigned price = can_wait && p->code.count <= saved + values.count ? price_of_tree(p, 0, saved) : saved;
    if (price < saved) return price;
    unlink_node(g, run->stores.vector);
    run->stores.vector = 0;
    p->bundles.count = old_bundles;
    p->covered.count = old_covered;
    return 0;
}

static void release_operands(const Packer *p, Value value) {
    for (unsigned i = 0; i < op_info(inst_at(p->g, value)->op)->operands; i++) {
        Node *operand = node_of(p->g, operand_at(p->g, value, i));
        operand->uses -= operand->uses > 0;
    }
}

/* The price of the covered scalars that nothing uses any more. A bundle is covered after its operands are. */
static unsigned price_of_freed(const Packer *p) {
    enum { FREED = UINT32_MAX / 2 };
    unsigned price = 0;
    for (uint32_t i = p->covered.count; i--;) {
        Value scalar = p->covered.items[i];
        if (node_of(p->g, scalar)->uses) continue;
        price += price_of_scalar(p->o->function, inst_at(p->g, scalar));
        release_operands(p, scalar);
        node_of(p->g, scalar)->uses = FREED;
    }
    return price;
}

static void drop_scalar_stores(Packer *p, const Run *run) {
    for (unsigned lane = 0; lane < run->stores.count; lane++) {
        Location location = location_of(p->o, run->stores.scalars[lane]);
        if (p->o->function->debug) forget_memory(p->o, &location);
        unlink_node(p->g, run->stores.scalars[lane]);
    }
}

static bool pack_window(Packer *p, Window *w) {
    Graph *g = p->g;
    w->run_count = 0;
    for (Seed *seed = w->seeds; seed < w->seeds + w->count; seed++)
        if (!seed->is_taken && !find_seed(g, w, seed, -(int64_t)store_size(type_at(g, seed->store))))
            add_runs(p, w, seed);
    p->bundles.count = p->covered.count = 0;
    unsigned price = 0, saved = 0;
    for (Run *run = w->runs; run < w->runs + w->run_count; run++) price += try_run(p, run);
    for (const Run *run = w->runs; run < w->runs + w->run_count; run++) {
        for (unsigned lane = 0; run->stores.vector && lane < run->stores.count; lane++) {
            release_operands(p, run->stores.scalars[lane]);
            saved++;
        }
    }
    bool pays = price < saved + price_of_freed(p);
    for (const Run *run = w->runs; run < w->runs + w->run_count; run++) {
        if (run->stores.vector && pays) drop_scalar_stores(p, run);
        if (run->stores.vector && !pays) unlink_node(g, run->stores.vector);
    }
    return pays;
}

static bool pack_stores(Packer *p, Window *w) {
    Graph *g = p->g;
    bool has_changed = false;
    w->count = 0;
    FOR_NODES(value, g, p->block) {
        const Inst *inst = inst_at(g, value);
        if (is_plain(inst, OP_STORE) && is_lane_type(inst->type)) {
            Seed *seed = &w->seeds[w->count];
            seed->store = value;
            seed->is_taken = false;
            w->count += read_address(p->o, NULL, inst->arg[1], NULL, &seed->address);
        }
        if (w->count < WINDOW && value != terminator_of(g, p->block)) continue;
        if (w->count >= 2) has_changed |= pack_window(p, w);
        w->count = 0;
    }
    return has_changed;
}

static bool is_associative(const Packer *p, const Inst *inst) {
    if (!is_lane_type(inst->type) || !is_movable(p->o, inst)) return false;
    if (inst->op == OP_ADD) return !is_address_step(inst) || inst->type != p->o->function->address_type;
    if (inst->op == OP_FADD) return fast_math_of(inst) & FAST_REASSOCIATE;
    return (inst->op >= OP_AND && inst->op <= OP_XOR) || (inst->op >= OP_SMIN && inst->op <= OP_UMAX);
}

/* A tree of one associative operation, whose inner values have no other use. */
typedef struct Sum {
    Inst model; /* with the flags that all have */
    Value summands[MOST_SUMMANDS];
    unsigned count, inner_count;
} Sum;

static bool is_inner(const Packer *p, const Inst *model, Value value) {
    const Inst *inst = inst_at(p->g, value);
    return inst->op == model->op && value < p->old_values && node_of(p->g, value)->home == p->block &&
           node_of(p->g, value)->uses == 1 && is_associative(p, inst);
}

/* What has been seen as part of one sum is the root of no other. */
static void list_summands(Packer *p, Sum *sum, Value value) {
    keep_common_flags(&sum->model, inst_at(p->g, value));
    sum->inner_count++;
    for (unsigned i = 0; i < 2; i++) {
        Value operand = operand_at(p->g, value, i);
        if (sum->inner_count + 1 < MOST_SUMMANDS && is_inner(p, &sum->model, operand)) {
            p->is_summed[operand] = true;
            list_summands(p, sum, operand);
        } else {
            sum->summands[sum->count++] = operand;
        }
    }
}

/* Takes summands out of the sum that have the operation of its last, as many as make a vector. */
static Bundle take_alike(const Packer *p, Sum *sum) {
    unsigned op = inst_at(p->g, sum->summands[sum->count - 1])->op, alike = 0, kept = 0;
    for (unsigned i = 0; i < sum->count; i++) alike += inst_at(p->g, sum->summands[i])->op == op;
    Bundle bundle = {0};
    unsigned wanted = MIN(1U << floor_log2(alike), MOST_PACKED);
    for (unsigned i = 0; i < sum->count; i++) {
        if (bundle.count < wanted && inst_at(p->g, sum->summands[i])->op == op)
            bundle.scalars[bundle.count++] = sum->summands[i];
        else
            sum->summands[kept++] = sum->summands[i];
    }
    sum->count = kept;
    return bundle;
}

static bool pack_sum(Packer *p, Value root) {
    Graph *g = p->g;
    Sum sum = {.model = *inst_at(g, root)};
    list_summands(p, &sum, root);
    if (sum.count < LEAST_SUMMANDS) return false;
    Bundle bundle = take_alike(p, &sum);
    if (bundle.count < LEAST_SUMMANDS) return false;
    need_escapes(p->o);
    p->bundles.count = p->covered.count = p->code.count = 0;
    p->cursor = root;
    Value vector = pack_bundle(p, bundle);
    Value total = build_reduction(building_before(g, root), sum.model.op, fast_math_of(&sum.model), vector);
    PUSH(p->o->arena, p->code, total);
    for (unsigned lane = 0; lane < bundle.count; lane++) node_of(g, bundle.scalars[lane])->uses--;
    unsigned saved = price_of_freed(p) + (bundle.count - 1) * price_of_scalar(p->o->function, &sum.model);
    if (price_of_tree(p, total, saved) >= saved) return false;
    sum.model.flags = 0;
    for (unsigned i = 0; i < sum.count; i++) {
        sum.model.arg[0] = sum.summands[i];
        sum.model.arg[1] = total;
        total = add_before(g, sum.model, root);
    }
    replace_value(g, root, total);
    return true;
}

static bool pack_sums(Packer *p) {
    Graph *g = p->g;
    bool has_changed = false;
    for (Value value = terminator_of(g, p->block), previous; value; value = previous) {
        previous = node_of(g, value)->previous;
        if (value < p->old_values && !p->is_summed[value] && is_associative(p, inst_at(g, value)))
            has_changed |= pack_sum(p, value);
    }
    return has_changed;
}

static bool pack_block(Packer *p, Window *w) {
    unsigned stores = 0, loads = 0, place = 0;
    FOR_NODES(value, p->g, p->block) {
        stores += inst_at(p->g, value)->op == OP_STORE;
        loads += inst_at(p->g, value)->op == OP_LOAD;
        p->places[value] = place++;
    }
    bool has_packed_stores = stores >= 2 && pack_stores(p, w);
    return has_packed_stores || (loads >= LEAST_SUMMANDS && pack_sums(p));
}

bool pack_scalars(Optimizer *o) {
    Graph *g = o->g;
    if (o->program->options.keeps_scalars_apart || !vector_register_bits(o->function)) return false;
    if (o->has_loops) find_flow(o);
    Packer p = {.o = o,
                .g = g,
                .places = NEW_UNSET(o->arena, uint32_t, g->nodes.count),
                .is_summed = NEW_ARRAY(o->arena, bool, g->nodes.count),
                .old_values = g->nodes.count};
    Window window;
    bool has_changed = false;
    o->knows_escapes = false;
    FOR_EACH(id, o->function->layout) {
        p.block = *id;
        has_changed |= pack_block(&p, &window);
    }
    return has_changed;
}
