/* Finds the virtual registers that are live out of each block, for the optimizing allocator.
 *
 * A forward scan cuts the code into spans, one for each block, and lists for each register the spans that write it and
 * those that read it first. On the way it drops each copy between two registers that have one def each, and lets later
 * instructions read the source.
 *
 * Then each register is followed alone, from each span that reads it first, backwards along every path up to a def.
 * This is the path exploration of Brandner and others ("Computing liveness sets for SSA-form programs", 2011). It needs
 * no iteration and no bit sets, and takes a step for each edge along which the register is live. Many registers across
 * many blocks would make that quadratic, so the steps are limited. A register that runs out of them stays in its stack
 * slot. */
#include "regalloc/liveness.h"

#include "ir/cfg.h"
#include "mir/notes.h"

static inline void prepend(Scan *s, uint32_t *list, uint32_t value) {
    PUSH(s->w->arena, s->links, (Link){value, *list});
    *list = s->links.count - 1;
}

static inline void count_definition(Facts *facts) {
    if (facts->defs < SEVERAL_DEFS) facts->defs++;
}

/* Also counts the mentions, and notes the registers that are fixed for each value. */
static void count_definitions(Scan *s) {
    MachineFunction *code = s->w->code;
    Operand operands[MOST_OPERANDS];
    for (MInst *inst = code->insts; inst < code->insts + code->count; inst++) {
        const InstrInfo *info = &code->infos[inst->op];
        if (is_plain(inst, info)) {
            for (unsigned slots = info->uses | info->defs; slots; slots &= slots - 1)
                s->next_mention += inst->reg[lowest_bit(slots)] != 0;
            if (info->defs) count_definition(&s->facts[inst->reg[0]]);
            continue;
        }
        unsigned count = operands_of_inst(code, inst, operands);
        s->next_mention += count;
        for (const Operand *operand = operands; operand < operands + count; operand++) {
            Facts *facts = &s->facts[*operand->reg];
            if (operand->role != ROLE_USE) count_definition(facts);
            if (operand->fixed == NO_REGISTER) continue;
            if (operand->role == ROLE_USE)
                facts->leaves_in = operand->fixed + 1;
            else
                facts->comes_in = operand->fixed + 1;
        }
    }
}

/* Adds the span to the register's lists. An instruction's uses must be noted before its defs. */
static inline void note_operand(Scan *s, Reg reg, bool is_def, uint32_t span) {
    Facts *facts = &s->facts[reg];
    if (facts->last_span != span + 1) {
        facts->is_global |= facts->last_span || !is_def;
        facts->is_defined_in_span = false;
        if (!is_def) prepend(s, &facts->first_use, span);
    }
    if (is_def && !facts->is_defined_in_span) prepend(s, &facts->first_def, span);
    facts->is_defined_in_span |= is_def;
    facts->last_span = span + 1;
}

/* A tied result comes from the phi that its first source comes from, or else its second. */
static inline void inherit_origin(Scan *s, const MInst *inst) {
    Reg origin = s->facts[inst->reg[1]].origin;
    s->facts[inst->reg[0]].origin = origin ? origin : s->facts[inst->reg[2]].origin;
}

static inline void scan_plain_forward(Scan *s, MInst *inst, const InstrInfo *info, uint32_t span) {
    for (unsigned slots = info->uses; slots; slots &= slots - 1) {
        Reg *reg = &inst->reg[lowest_bit(slots)];
        if (!*reg) continue;
        if (s->facts[*reg].alias) *reg = s->facts[*reg].alias;
        note_operand(s, *reg, false, span);
    }
    if (!info->defs || !inst->reg[0]) return;
    if (info->operands[0].tied == 1) inherit_origin(s, inst);
    note_operand(s, inst->reg[0], true, span);
}

/* Returns whether the instruction stays. A copy between two values that never change does not. */
static bool scan_forward(Scan *s, MInst *inst, uint32_t span) {
    Operand operands[MOST_OPERANDS];
    unsigned count = operands_of_inst(s->w->code, inst, operands);
    for (unsigned i = 0; i < count; i++)
        if (s->facts[*operands[i].reg].alias) *operands[i].reg = s->facts[*operands[i].reg].alias;
    if (inst->op == M_COPY) {
        Facts *to = &s->facts[inst->reg[0]];
        const Facts *from = &s->facts[inst->reg[1]];
        if (inst->reg[1] && to->defs == 1 && from->defs == 1 && !(inst->flags & M_KEPT_APART)) {
            to->alias = inst->reg[1];
            return false;
        }
        to->origin = inst->reg[1];
    } else if (count > 1 && operands[0].tied == 1 && !(inst->flags & M_HAS_LIST)) {
        inherit_origin(s, inst);
    }
    for (unsigned i = 0; i < count; i++)
        if (operands[i].role == ROLE_USE) note_operand(s, *operands[i].reg, false, span);
    for (unsigned i = 0; i < count; i++)
        if (operands[i].role != ROLE_USE) note_operand(s, *operands[i].reg, true, span);
    return true;
}

/* The forward scan. It closes up the code over the copies that it drops. */
static void find_spans(Scan *s) {
    Webs *w = s->w;
    MachineFunction *code = w->code;
    uint32_t kept = 0;
    Span *span = NULL;
    for (uint32_t at = 0; at < code->count; at++) {
        MInst *inst = &code->insts[at];
        if (inst->op == M_LABEL) {
            const Block *block = block_of(code->function, inst->ref.index);
            w->span_of_block[inst->ref.index] = w->span_count;
            span = &w->spans[w->span_count++];
            *span = (Span){.first = kept, .frequency = block->frequency, .block = block};
        } else if (is_plain(inst, &code->infos[inst->op])) {
            scan_plain_forward(s, inst, &code->infos[inst->op], w->span_count - 1);
        } else {
            bool stays = scan_forward(s, inst, w->span_count - 1);
            if (!stays && code->function->debug) note_dropped_copy(code, at);
            if (!stays) continue;
        }
        if (!span) continue;
        if (!span->exit && code->infos[inst->op].traits & (INSTR_BRANCH | INSTR_ENDS))
            span->exit = kept * POSITIONS + AT_USE;
        w->span_of_inst[kept] = w->span_count - 1;
        if (kept != at) code->insts[kept] = *inst;
        span->end = ++kept;
    }
    code->count = kept;
}

/* For one span: the last register that was found to be defined in it, live into it and live out of it. Registers are
 * followed one at a time, so the marks never need clearing. */
typedef struct Marks {
    Reg defined, live_in, live_out;
} Marks;

typedef struct Walk {
    Cfg cfg;
    Marks *marks;
    IndexVector work, live_out; /* spans */
    const bool *is_in_loop;     /* of each span */
    uint64_t steps_in_loops, steps_elsewhere;
} Walk;

/* A register may take some steps for each span that mentions it, and more from a common store while that lasts. Those
 * that a loop mentions have a store of their own, so that the others cannot use it up. */
enum { STEPS_PER_SPAN = 16, COMMON_STEPS = 1 << 19, COMMON_STEPS_PER_INSTRUCTION = 16 };

/* Loops are contiguous, and only the edges that close one lead back. */
static bool *find_spans_in_loops(const Webs *w) {
    bool *is_in_loop = NEW_UNSET(w->arena, bool, w->span_count);
    uint32_t earliest_target = UINT32_MAX;
    for (uint32_t span = w->span_count; span--;) {
        const Block *block = w->spans[span].block;
        for (uint32_t i = 0; i < block->successor_count; i++)
            earliest_target = MIN(earliest_target, w->span_of_block[successors_of(w->code->function, block)[i]]);
        is_in_loop[span] = earliest_target <= span;
    }
    return is_in_loop;
}

/* From each use that its block does not define, back along every path to a definition. Lists the spans that the
 * register is live out of. False where the steps run out. */
static bool follow_register(const Scan *s, Walk *walk, Reg reg) {
    const Webs *w = s->w;
    Marks *marks = walk->marks;
    walk->work.count = 0;
    walk->live_out.count = 0;
    uint64_t own_steps = 0;
    bool is_in_loop = false;
    for (uint32_t link = s->facts[reg].first_def; link; link = s->links.items[link].next) {
        uint32_t span = s->links.items[link].value;
        marks[span].defined = reg;
        is_in_loop |= walk->is_in_loop[span];
        own_steps += STEPS_PER_SPAN;
    }
    for (uint32_t link = s->facts[reg].first_use; link; link = s->links.items[link].next) {
        uint32_t span = s->links.items[link].value;
        marks[span].live_in = reg;
        walk->work.items[walk->work.count++] = span;
        is_in_loop |= walk->is_in_loop[span];
        own_steps += STEPS_PER_SPAN;
    }
    uint64_t *steps_left = is_in_loop ? &walk->steps_in_loops : &walk->steps_elsewhere;
    *steps_left += own_steps;
    while (walk->work.count) {
        const Span *reached = &w->spans[walk->work.items[--walk->work.count]];
        BlockId block = (BlockId)(reached->block - w->code->function->blocks.items);
        uint32_t first = walk->cfg.predecessor_start[block];
        uint32_t end = walk->cfg.predecessor_start[block + 1];
        if (end - first > *steps_left) return false;
        *steps_left -= end - first;
        for (uint32_t i = first; i < end; i++) {
            uint32_t span = w->span_of_block[walk->cfg.predecessors[i]];
            if (marks[span].live_out == reg) continue;
            marks[span].live_out = reg;
            walk->live_out.items[walk->live_out.count++] = span;
            if (marks[span].defined == reg || marks[span].live_in == reg) continue;
            marks[span].live_in = reg;
            walk->work.items[walk->work.count++] = span;
        }
    }
    return true;
}

static void find_live_out(Scan *s) {
    Webs *w = s->w;
    Walk walk = {.cfg = {.function = w->code->function},
                 .marks = NEW_ARRAY(w->arena, Marks, w->span_count),
                 .is_in_loop = find_spans_in_loops(w)};
    walk.steps_in_loops = walk.steps_elsewhere = COMMON_STEPS + COMMON_STEPS_PER_INSTRUCTION * (uint64_t)w->code->count;
    find_predecessors(&walk.cfg);
    RESERVE(w->arena, walk.work, w->span_count);
    RESERVE(w->arena, walk.live_out, w->span_count);
    for (Reg reg = 1; reg < w->code->classes.count; reg++) {
        if (!s->facts[reg].is_global) continue;
        if (follow_register(s, &walk, reg)) {
            FOR_EACH(span, walk.live_out) prepend(s, &s->live_out[*span], reg);
            continue;
        }
        /* Any later span may read it, so each def must reach the end of its own. */
        s->facts[reg].is_unfollowed = true;
        for (uint32_t link = s->facts[reg].first_def; link; link = s->links.items[link].next)
            prepend(s, &s->live_out[s->links.items[link].value], reg);
    }
}

void find_liveness(Scan *s) {
    Webs *w = s->w;
    const MachineFunction *code = w->code;
    uint32_t blocks = code->function->layout.count;
    assert(code->count && code->insts[0].op == M_LABEL);
    s->facts = NEW_ARRAY(w->arena, Facts, code->classes.count);
    s->live_out = NEW_ARRAY(w->arena, uint32_t, blocks);
    w->spans = NEW_UNSET(w->arena, Span, blocks);
    w->span_of_inst = NEW_UNSET(w->arena, uint32_t, code->count);
    w->span_of_block = NEW_UNSET(w->arena, uint32_t, code->function->blocks.count);
    RESERVE(w->arena, s->links, 3 * (size_t)code->count);
    PUSH(w->arena, s->links, (Link){0});
    count_definitions(s);
    find_spans(s);
    find_live_out(s);
}
