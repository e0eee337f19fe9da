/* Makes each variable's list of locations.
 *
 * A *binding* is a debug record of the input: from its position on, a variable or a fragment of it is an expression
 * over values. Passes move code and leave the bindings alone, so a location is found in two steps. The position of the
 * code at a mark says which binding holds, as it would in the input's flow of control. The holdings then say where that
 * binding's operands are. If one is nowhere, the variable has no location there.
 *
 * The first step is a forward dataflow analysis for each *part*, which is one fragment of a variable. It runs over the
 * variable's *extent*: the blocks of the input from the first to the last that its scope or its bindings are in. A
 * binding holds as a block starts if all paths into the block agree on it. A variable that lives at one address, as at
 * -O0, needs none of this.
 *
 * All variables share a budget that is linear in the function. */
#include "dwarf/trace.h"

#include <assert.h>
#include <stdlib.h>

/* Once the work is spent, further fragments and variables are unknown. */
enum { WORK_PER_MARK = 2000, ENTRIES_PER_ITEM = 256 };

typedef uint32_t BindingId;      /* an index plus 1; 0 where nothing is known */
enum { UNVISITED = UINT32_MAX }; /* in place of one: no path has reached the block yet */

/* The lowest and the highest of a block and its predecessors. */
typedef struct Neighbours {
    BlockId lowest, highest;
} Neighbours;

typedef struct Variable {
    MetadataId node;
    ScopeId scope;
    uint32_t argument;    /* its number from 0, or UINT32_MAX for a local */
    uint32_t order;       /* in which it was met */
    IndexVector bindings; /* in the order of their positions */
} Variable;

/* One fragment of the variable at hand. */
typedef struct Part {
    Fragment fragment;
    BindingId everywhere; /* 0 where the binding varies with the position */
    BindingId *at_entry;  /* of each block in the extent */
    BindingId now;        /* at the mark at hand */
} Part;

typedef struct Finder {
    Summarizer *s;
    Arena *arena;
    VECTOR(Variable) variables;
    Map known;          /* by node and scope: a variable's index plus 1 */
    CodeRange *extents; /* of each scope: the blocks of the input from its first to its last */
    uint64_t work;      /* that is left */
    /* Of the variable at hand. */
    const Variable *variable;
    uint64_t bits; /* its size if it is an aggregate, or else 0 */
    CodeRange extent;
    Part *parts; /* with room for one for each binding */
    unsigned part_count;
    uint32_t *first_bindings; /* for each block of the extent, and one more: an index among the variable's */
    IndexVector at_entry_storage;
    Neighbours *entered_from; /* of each block */
} Finder;

static const Binding *binding_at(const Finder *f, BindingId id) { return &f->s->debug->bindings.items[id - 1]; }

static Variable *variable_for(Finder *f, MetadataId node, ScopeId scope) {
    const uint32_t key[] = {node, scope};
    uint32_t *known = map_slot(f->arena, &f->known, (Text){arena_copy(f->arena, key, sizeof key), sizeof key});
    if (!*known) {
        const Metadata *described = metadata_at(f->s->debug->table, node);
        uint32_t argument = described->kind == MD_LOCAL_VARIABLE ? (uint32_t)number_in(described, LOCAL_ARGUMENT) : 0;
        Variable variable = {node, scope, argument - 1, f->variables.count, {0}};
        PUSH(f->arena, f->variables, variable);
        *known = f->variables.count;
    }
    return &f->variables.items[*known - 1];
}

/* A variable that was optimized away is still listed. */
static void add_retained(Finder *f, ScopeId id) {
    const MetadataTable *table = f->s->debug->table;
    Scope instance = f->s->debug->scopes.items[id];
    const Metadata *subprogram = metadata_at(table, instance.node);
    if (subprogram->kind != MD_SUBPROGRAM || instance.inlining || !f->s->scope_ranges[id].count) return;
    const Metadata *retained = node_in(table, subprogram, SUBPROGRAM_RETAINED);
    FOR_MEMBERS(member, table, retained) {
        const Metadata *node = metadata_at(table, member);
        ScopeId scope = 0;
        if (!f->work) return;
        f->work--;
        if (node->kind != MD_LOCAL_VARIABLE) continue;
        bool has_scope =
            find_scope(f->s->e->function, id_in(table, node, LOCAL_SCOPE), instance.inlined_at, false, &scope);
        if (has_scope) variable_for(f, member, scope);
    }
}

/* Parameters come first, by their numbers. */
static int compare_variables(const void *a, const void *b) {
    const Variable *x = a;
    const Variable *y = b;
    if (x->argument != y->argument) return x->argument < y->argument ? -1 : 1;
    return x->order < y->order ? -1 : 1;
}

static bool overlap(Fragment a, Fragment b) { return a.start < b.end && b.start < a.end; }
static bool same_fragment(Fragment a, Fragment b) { return a.start == b.start && a.end == b.end; }

/* Parts that vary may overlap, since they hold at different times. Those that hold everywhere may not. */
static bool has_part_for(const Finder *f, Fragment fragment, bool varies) {
    for (const Part *part = f->parts; part < f->parts + f->part_count; part++)
        if (varies ? same_fragment(part->fragment, fragment) : overlap(part->fragment, fragment)) return true;
    return false;
}

/* Lists the variable's parts, in the order of their bits. Where it has an address, that holds everywhere and its other
 * bindings do not count. Returns whether the parts vary with the position. */
static bool list_parts(Finder *f) {
    bool has_values = false;
    bool has_address = false;
    FOR_EACH(id, f->variable->bindings) {
        has_values |= binding_at(f, *id)->kind == BINDS_VALUE;
        has_address |= binding_at(f, *id)->kind == BINDS_ADDRESS;
    }
    bool varies = has_values && !has_address;
    f->part_count = 0;
    FOR_EACH(id, f->variable->bindings) {
        const Binding *binding = binding_at(f, *id);
        bool counts = (f->work || !f->part_count) && (!has_address || binding->kind == BINDS_ADDRESS);
        f->work -= MIN(f->work, f->part_count);
        if (!counts || has_part_for(f, binding->fragment, varies)) continue;
        unsigned at = f->part_count++;
        for (; at && f->parts[at - 1].fragment.start > binding->fragment.start; at--) f->parts[at] = f->parts[at - 1];
        f->parts[at] = (Part){.fragment = binding->fragment, .everywhere = varies ? 0 : *id};
    }
    return varies;
}

/* The binding of a part once those of `block` up to `position` are made. One that overlaps only some of the part
 * leaves it unknown. */
static BindingId binding_within(Finder *f, const Part *part, BlockId block, PositionId position) {
    assert(block >= f->extent.start && block < f->extent.end);
    uint32_t index = block - f->extent.start;
    uint32_t first = f->first_bindings[index];
    uint32_t low = first;
    const BindingId *bindings = f->variable->bindings.items;
    for (uint32_t high = f->first_bindings[index + 1]; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (binding_at(f, bindings[middle])->position <= position)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low > first; low--) {
        Fragment fragment = binding_at(f, bindings[low - 1])->fragment;
        if (overlap(fragment, part->fragment)) return same_fragment(fragment, part->fragment) ? bindings[low - 1] : 0;
        if (f->work) f->work--;
    }
    return part->at_entry[index];
}

static bool is_bare_operand(const Binding *binding) {
    return !binding->expression.count && binding->operand_count == 1;
}

static bool same_operand(const DebugOperand *a, const DebugOperand *b) {
    return a->kind == b->kind && a->id == b->id && a->offset == b->offset && a->type == b->type && !a->is_extended &&
           !b->is_extended && a->alignment == b->alignment && a->slack == b->slack && a->region == b->region;
}

/* Whether two bindings are known to say the same. Expressions are not compared. */
static bool same_binding(const Finder *f, BindingId a, BindingId b) {
    if (a == b || !a || !b) return a == b;
    const Binding *x = binding_at(f, a);
    const Binding *y = binding_at(f, b);
    const DebugOperand *operands = f->s->debug->operands.items;
    return x->kind == y->kind && is_bare_operand(x) && is_bare_operand(y) &&
           same_operand(&operands[x->first_operand], &operands[y->first_operand]);
}

/* Passes the part's binding at the block's end to its successors. Returns whether one that was already passed has
 * changed. */
static bool flow_from(Finder *f, Part *part, BlockId id) {
    const FunctionDebug *debug = f->s->debug;
    BindingId leaving = binding_within(f, part, id, UINT32_MAX);
    bool must_repeat = false;
    for (uint32_t i = 0; i < debug->blocks.items[id].successor_count; i++) {
        BlockId to = debug->successors.items[debug->blocks.items[id].first_successor + i];
        if (to < f->extent.start || to >= f->extent.end) continue;
        BindingId *known = &part->at_entry[to - f->extent.start];
        if (*known != UNVISITED && (!*known || same_binding(f, *known, leaving))) continue;
        *known = *known == UNVISITED ? leaving : 0;
        must_repeat |= to <= id;
    }
    f->work -= MIN(f->work, debug->blocks.items[id].successor_count + 1);
    return must_repeat;
}

/* Nothing is known in a block that is entered from outside the extent. False where the work runs out. */
static bool solve_part(Finder *f, Part *part) {
    for (BlockId id = f->extent.start; id < f->extent.end; id++) {
        bool is_entered =
            !id || f->entered_from[id].lowest < f->extent.start || f->entered_from[id].highest >= f->extent.end;
        part->at_entry[id - f->extent.start] = is_entered ? 0 : UNVISITED;
    }
    for (bool must_repeat = true; must_repeat && f->work;) {
        must_repeat = false;
        for (BlockId id = f->extent.start; id < f->extent.end; id++)
            if (part->at_entry[id - f->extent.start] != UNVISITED) must_repeat |= flow_from(f, part, id);
    }
    return f->work;
}

/* Finds each part's binding at the start of each block of the extent. False where the work runs out. */
static bool solve_parts(Finder *f) {
    const IndexVector *bindings = &f->variable->bindings;
    f->extent = f->extents[f->variable->scope];
    f->extent.start = MIN(f->extent.start, binding_at(f, bindings->items[0])->block);
    f->extent.end = MAX(f->extent.end, binding_at(f, LAST(*bindings))->block + 1);
    uint32_t size = f->extent.end - f->extent.start;
    assert(size > 0); /* it has the blocks of the bindings */
    uint32_t next = 0;
    for (uint32_t index = 0; index <= size && f->work; index++) {
        while (next < bindings->count && binding_at(f, bindings->items[next])->block < f->extent.start + index) next++;
        f->first_bindings[index] = next;
    }
    /* The tables of one variable take memory in proportion to the function. */
    uint64_t room = (uint64_t)ENTRIES_PER_ITEM * (f->s->debug->blocks.count + f->s->debug->bindings.count);
    f->part_count = (unsigned)MIN(f->part_count, room / size);
    RESERVE(f->arena, f->at_entry_storage, (size_t)f->part_count * size);
    for (unsigned i = 0; i < f->part_count; i++) {
        f->parts[i].at_entry = f->at_entry_storage.items + (size_t)i * size;
        if (!f->work || !solve_part(f, &f->parts[i])) return false;
    }
    return true;
}

/* For a position within calls that were inlined into the variable's function, that of the outermost call. */
static PositionId position_beside_variable(const Finder *f, PositionId id) {
    const FunctionDebug *debug = f->s->debug;
    uint32_t own = debug->scopes.items[f->variable->scope].inlining;
    while (debug->positions.items[id].block != NO_BLOCK) {
        uint32_t inlining = debug->scopes.items[debug->positions.items[id].scope].inlining;
        if (inlining == own || !inlining) break;
        id = debug->inlinings.items[inlining - 1].call;
    }
    return id;
}

/* Sets each part's binding for that position, and returns whether any has changed. What the first block starts with
 * holds in the prologue too. */
static bool choose_bindings(Finder *f, PositionId id) {
    const FunctionDebug *debug = f->s->debug;
    if (id == OPENING_POSITION && id + 1 < debug->positions.count &&
        debug->positions.items[id + 1].block == FIRST_SOURCE_BLOCK)
        id++;
    id = position_beside_variable(f, id);
    BlockId block = debug->positions.items[id].block;
    bool has_changed = false;
    for (Part *part = f->parts; part < f->parts + f->part_count; part++) {
        BindingId now = part->everywhere;
        if (!now && block >= f->extent.start && block < f->extent.end) now = binding_within(f, part, block, id);
        if (now == UNVISITED) now = 0;
        has_changed |= now != part->now;
        part->now = now;
    }
    return has_changed;
}

/* Leaves the variable's location at the mark in the summarizer, and returns the mark up to which it holds. */
static uint32_t describe_parts(Finder *f, uint32_t mark) {
    Buffer *out = &f->s->expression;
    uint32_t until = UINT32_MAX;
    uint32_t covered = 0; /* in bits */
    out->count = 0;
    for (const Part *part = f->parts; part < f->parts + f->part_count; part++) {
        uint32_t start = out->count;
        if (!part->now || part->fragment.start < covered) continue;
        if (part->fragment.start > covered) put_piece(out, part->fragment.start - covered);
        if (!describe_binding(f->s, binding_at(f, part->now), mark, &until)) {
            out->count = start;
            continue;
        }
        covered = part->fragment.end;
        if (covered != UINT32_MAX) put_piece(out, covered - part->fragment.start);
    }
    /* gdb calls what lies past the last piece a synthetic pointer, where it should say "optimized out". */
    if (covered && covered < f->bits && f->bits < UINT32_MAX) put_piece(out, (uint32_t)f->bits - covered);
    return until;
}

/* Adds the summarizer's expression for those marks. A repeated one shares the text of the last. DWARF 4 has 16 bits
 * for its size. */
static void add_location(Finder *f, VariableSummary *summary, CodeRange range) {
    DebugSummary *all = f->s->summary;
    Text expression = buffer_text(&f->s->expression);
    bool is_same = summary->location_count && text_equal(LAST(all->locations).expression, expression);
    Location *last = is_same ? &LAST(all->locations) : NULL;
    if (!expression.size || expression.size > UINT16_MAX) return;
    if (is_same && last->range.end == range.start) {
        last->range.end = range.end;
        return;
    }
    Location location = {range, is_same ? last->expression : arena_text(f->s->results, expression)};
    PUSH(f->arena, all->locations, location);
    summary->location_count++;
}

/* Adds the locations within one range of marks. The expression that the summarizer has holds up to `*until`. */
static void locate_in_range(Finder *f, VariableSummary *summary, CodeRange range, uint32_t *until) {
    const Mark *marks = f->s->trace->marks.items;
    uint32_t mark = range.start;
    while (mark < range.end && f->work) {
        bool has_changed = choose_bindings(f, marks[mark].position);
        if (has_changed || mark >= *until) *until = describe_parts(f, mark);
        uint32_t end = mark + 1;
        while (end < MIN(range.end, *until) && marks[end].position == marks[mark].position) end++;
        add_location(f, summary, (CodeRange){mark, end});
        f->work -= MIN(f->work, end - mark + f->part_count);
        mark = end;
    }
}

/* Locations are in marks until the end. One that is the same all through the scope needs no list. */
static void list_locations(Finder *f, VariableSummary *summary) {
    uint32_t until = 0;
    uint32_t scope_marks = 0;
    FOR_EACH(range, f->s->scope_ranges[summary->scope]) {
        scope_marks += range->end - range->start;
        locate_in_range(f, summary, *range, &until);
    }
    Location *locations = f->s->summary->locations.items + summary->first_location;
    uint32_t marks_like_first = 0;
    for (uint32_t i = 0; i < summary->location_count; i++) {
        CodeRange range = locations[i].range;
        if (locations[i].expression.data == locations[0].expression.data) marks_like_first += range.end - range.start;
        locations[i].range = (CodeRange){point_of_mark(f->s, range.start), point_of_mark(f->s, range.end)};
    }
    summary->is_fixed = marks_like_first == scope_marks;
}

/* For parts that hold everywhere: whether one is reckoned from a value, which may move about. */
static bool needs_holdings(const Finder *f) {
    for (const Part *part = f->parts; part < f->parts + f->part_count; part++) {
        const Binding *binding = binding_at(f, part->everywhere);
        for (uint32_t i = 0; i < binding->operand_count; i++) {
            const DebugOperand *operand = &f->s->debug->operands.items[binding->first_operand + i];
            if (operand->kind == DEBUG_VALUE || operand->region) return true;
        }
    }
    return false;
}

/* A label stands at the first code of its block that is not before it. */
static void locate_label(Finder *f, VariableSummary *summary) {
    const Binding *binding = binding_at(f, f->variable->bindings.items[0]);
    const Trace *trace = f->s->trace;
    for (uint32_t mark = 0; mark < trace->marks.count && f->work; mark++, f->work--) {
        PositionId position = trace->marks.items[mark].position;
        if (position < binding->position || f->s->debug->positions.items[position].block != binding->block) continue;
        PUSH(f->arena, f->s->summary->locations, (Location){.range.start = point_of_mark(f->s, mark)});
        summary->location_count = 1;
        return;
    }
}

static void measure_extents(Finder *f) {
    const FunctionDebug *debug = f->s->debug;
    f->extents = NEW_UNSET(f->arena, CodeRange, debug->scopes.count);
    for (ScopeId id = 0; id < debug->scopes.count; id++) f->extents[id] = (CodeRange){UINT32_MAX, 0};
    FOR_EACH(position, debug->positions) {
        CodeRange *extent = &f->extents[position->scope];
        if (position->block != NO_BLOCK)
            *extent = (CodeRange){MIN(extent->start, position->block), MAX(extent->end, position->block + 1)};
    }
    for (ScopeId id = debug->scopes.count - 1; id > 0; id--) {
        ScopeId parent = debug->scopes.items[id].parent;
        if (debug->scopes.items[id].inlining != debug->scopes.items[parent].inlining) continue;
        CodeRange *outer = &f->extents[parent];
        *outer = (CodeRange){MIN(outer->start, f->extents[id].start), MAX(outer->end, f->extents[id].end)};
    }
    f->first_bindings = NEW_UNSET(f->arena, uint32_t, debug->blocks.count + 1);
    f->entered_from = NEW_UNSET(f->arena, Neighbours, debug->blocks.count);
    for (BlockId id = 0; id < debug->blocks.count; id++) f->entered_from[id] = (Neighbours){id, id};
    FOR_EACH(inlining, debug->inlinings) f->entered_from[inlining->entry].lowest = ENTRY_BLOCK;
    for (BlockId id = 0; id < debug->blocks.count; id++) {
        for (uint32_t i = 0; i < debug->blocks.items[id].successor_count; i++) {
            Neighbours *from = &f->entered_from[debug->successors.items[debug->blocks.items[id].first_successor + i]];
            from->lowest = MIN(from->lowest, id);
            from->highest = MAX(from->highest, id);
        }
    }
}

static void locate_variable(Finder *f, VariableSummary *summary) {
    if (binding_at(f, f->variable->bindings.items[0])->kind == BINDS_LABEL) {
        locate_label(f, summary);
        return;
    }
    const MetadataTable *table = f->s->debug->table;
    f->bits = bits_of_aggregate(table, node_in(table, metadata_at(table, f->variable->node), LOCAL_TYPE));
    bool varies = list_parts(f);
    if (varies) {
        if (!f->extents) measure_extents(f);
        bool is_solved = solve_parts(f);
        if (is_solved) list_locations(f, summary);
    } else if (needs_holdings(f)) {
        list_locations(f, summary);
    } else {
        choose_bindings(f, 0);
        describe_parts(f, 0);
        add_location(f, summary, (CodeRange){0});
        summary->is_fixed = true;
    }
}

void summarize_variables(Summarizer *s) {
    const FunctionDebug *debug = s->debug;
    Finder f = {.s = s,
                .arena = s->e->arena,
                .work =
                    WORK_PER_MARK * ((uint64_t)s->trace->marks.count + debug->blocks.count + debug->bindings.count)};
    RESERVE(f.arena, f.variables, debug->bindings.count);
    f.parts = NEW_UNSET(f.arena, Part, debug->bindings.count);
    for (ScopeId id = 0; id < debug->scopes.count; id++) add_retained(&f, id);
    for (BindingId id = 1; id <= debug->bindings.count; id++) {
        Variable *variable = variable_for(&f, binding_at(&f, id)->variable, binding_at(&f, id)->scope);
        PUSH(f.arena, variable->bindings, id);
    }
    if (f.variables.count) qsort(f.variables.items, f.variables.count, sizeof(Variable), compare_variables);
    FOR_EACH(variable, f.variables) {
        if (!s->scope_ranges[variable->scope].count && variable->scope) continue;
        VariableSummary summary = {
            .node = variable->node, .scope = variable->scope, .first_location = s->summary->locations.count};
        f.variable = variable;
        if (variable->bindings.count) locate_variable(&f, &summary);
        PUSH(f.arena, s->summary->variables, summary);
    }
}
