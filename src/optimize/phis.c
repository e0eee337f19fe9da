/* Places the phis for the pieces of slots, after Cytron and others, "Efficiently computing static single assignment
 * form and the control dependence graph". A piece needs one in each block of the iterated dominance frontier of its
 * writes, if it is alive there. A piece that no block reads before writing it needs none, and that is most of them.
 *
 * Liveness is a walk backwards from the reads to the writes. Its steps come from a store that is linear in the
 * function's size. A piece for which they run out counts as alive everywhere, and a sweep drops the needless phis. Each
 * read adds to the store, so that long-lived pieces cannot leave the many short-lived ones without any. */
#include "optimize/slots.h"

enum { STEPS_PER_BLOCK = 256, STEPS_PER_READER = 256 };

/* Many lists of blocks in one array. */
typedef struct Link {
    BlockId block;
    uint32_t next; /* 0 ends the list */
} Link;

typedef struct Placer {
    const Promotion *p;
    Graph *g;
    VECTOR(Link) links;
    uint32_t *writers, *readers; /* of each piece: the blocks that write it, and those that read it first */
    uint32_t *frontiers;         /* of each block */
    /* Of each block: the last piece (plus 1) that it writes, that is alive at its start, and that it joins. */
    uint32_t *writes, *is_alive, *is_joined;
    IndexVector work, joins;
    uint64_t steps_left;
} Placer;

static bool starts_with(const Placer *l, uint32_t list, BlockId block) {
    return list && l->links.items[list].block == block;
}

static void add_once(Placer *l, uint32_t *list, BlockId block) {
    if (starts_with(l, *list, block)) return;
    PUSH(l->p->o->arena, l->links, (Link){block, *list});
    *list = l->links.count - 1;
}

static void list_accesses(Placer *l) {
    FOR_EACH(id, l->g->function->layout) {
        FOR_NODES(value, l->g, *id) {
            if (ends_lifetime(inst_at(l->g, value))) continue;
            Span read = read_span(l->p, value), written = written_span(l->p, value);
            for (uint32_t piece = read.first_piece; piece < read.end_piece; piece++)
                if (!starts_with(l, l->writers[piece], *id)) add_once(l, &l->readers[piece], *id);
            for (uint32_t piece = written.first_piece; piece < written.end_piece; piece++)
                add_once(l, &l->writers[piece], *id);
        }
    }
}

/* A join is in the frontier of each block from a predecessor up to its own dominator. */
static void find_frontiers(Placer *l) {
    const Graph *g = l->g;
    FOR_EACH(id, g->function->layout) {
        if (predecessor_count(g, *id) < 2) continue;
        for (uint32_t i = 0; i < predecessor_count(g, *id); i++) {
            BlockId above = predecessors_of(g, *id)[i];
            for (; above != g->cfg.dominator[*id] && !starts_with(l, l->frontiers[above], *id);
                 above = g->cfg.dominator[above])
                add_once(l, &l->frontiers[above], *id);
        }
    }
}

static void find_joins(Placer *l, uint32_t piece) {
    Arena *arena = l->p->o->arena;
    l->joins.count = 0;
    for (uint32_t at = l->writers[piece]; at; at = l->links.items[at].next) {
        l->writes[l->links.items[at].block] = piece + 1;
        PUSH(arena, l->work, l->links.items[at].block);
    }
    while (l->work.count) {
        for (uint32_t at = l->frontiers[l->work.items[--l->work.count]]; at; at = l->links.items[at].next) {
            BlockId join = l->links.items[at].block;
            if (l->is_joined[join] == piece + 1) continue;
            l->is_joined[join] = piece + 1;
            PUSH(arena, l->joins, join);
            if (l->writes[join] != piece + 1) PUSH(arena, l->work, join);
        }
    }
}

/* False where the steps run out. */
static bool find_liveness(Placer *l, uint32_t piece) {
    Arena *arena = l->p->o->arena;
    for (uint32_t at = l->readers[piece]; at; at = l->links.items[at].next) {
        l->is_alive[l->links.items[at].block] = piece + 1;
        l->steps_left += STEPS_PER_READER;
        PUSH(arena, l->work, l->links.items[at].block);
    }
    while (l->work.count) {
        BlockId block = l->work.items[--l->work.count];
        uint32_t count = predecessor_count(l->g, block);
        if (count > l->steps_left) {
            l->work.count = 0;
            return false;
        }
        l->steps_left -= count;
        for (uint32_t i = 0; i < count; i++) {
            BlockId from = predecessors_of(l->g, block)[i];
            if (l->is_alive[from] == piece + 1 || l->writes[from] == piece + 1) continue;
            l->is_alive[from] = piece + 1;
            PUSH(arena, l->work, from);
        }
    }
    return true;
}

PlacedPhis place_phis(const Promotion *p) {
    Arena *arena = p->o->arena;
    uint32_t blocks = p->o->function->blocks.count;
    Placer l = {.p = p,
                .g = p->o->g,
                .writers = NEW_ARRAY(arena, uint32_t, p->pieces.count),
                .readers = NEW_ARRAY(arena, uint32_t, p->pieces.count),
                .frontiers = NEW_ARRAY(arena, uint32_t, blocks),
                .writes = NEW_ARRAY(arena, uint32_t, blocks),
                .is_alive = NEW_ARRAY(arena, uint32_t, blocks),
                .is_joined = NEW_ARRAY(arena, uint32_t, blocks),
                .steps_left = STEPS_PER_BLOCK * (uint64_t)blocks};
    PlacedPhis placed = {.first = NEW_ARRAY(arena, uint32_t, blocks)};
    PUSH(arena, placed.all, (PiecePhi){0});
    PUSH(arena, l.links, (Link){0});
    list_accesses(&l);
    find_frontiers(&l);
    for (uint32_t piece = 0; piece < p->pieces.count; piece++) {
        Type type = p->pieces.items[piece].type;
        if (!type || !l.readers[piece]) continue;
        find_joins(&l, piece);
        bool knows_liveness = l.joins.count && find_liveness(&l, piece);
        FOR_EACH(join, l.joins) {
            if (knows_liveness && l.is_alive[*join] != piece + 1) continue;
            Value value = add_phi(l.g, *join, type);
            PUSH(arena, placed.all, (PiecePhi){piece, value, placed.first[*join]});
            placed.first[*join] = placed.all.count - 1;
        }
    }
    return placed;
}
