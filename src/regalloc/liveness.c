/* Finds where each register is live, and lists the operands that the allocator must serve. */
#include "ir/cfg.h"
#include "mir/notes.h"
#include "regalloc/webs.h"

typedef struct Link {
    uint32_t value, next;
} Link;

typedef struct Facts {
    Reg alias;
    Reg origin, destiny;  /* the phis that it comes from and goes to, through copies and ties */
    uint32_t last_span;   /* plus 1 */
    uint32_t leaves_span; /* plus 1: while scanning backwards, the last one that it was live out of */
    uint32_t first_use,
        first_def;     /* lists of spans: those that read it before they write it, and those that write it */
    uint32_t open_end; /* while scanning backwards: where the range at hand ends, or 0 */
    WebId web;
    uint8_t defs;                /* counted up to 2 */
    uint8_t comes_in, leaves_in; /* the registers that instructions fix for it, plus 1 */
    bool is_global, is_defined_in_span;
    bool is_unfollowed; /* it counts as live only in the spans that mention it */
} Facts;

typedef struct Scan {
    Webs *w;
    Facts *facts;
    VECTOR(Link) links;
    uint32_t *live_out;                /* of each span: a list of registers */
    IndexVector opened, opened_before; /* global registers, in the span at hand and in the one scanned before */
    uint32_t next_mention;             /* the array fills backwards */
    Bitmap resumptions;                /* where a longjmp may come back to; null for nowhere */
} Scan;

/* A register operand, of a plain instruction or of a list. */
typedef struct Operand {
    Reg *reg;
    PhysReg *phys;
    uint8_t role, tied, slot;
    PhysReg fixed;
    RegSet allowed;
} Operand;

enum { MOST_OPERANDS = 256 };

static inline unsigned operands_of_inst(const MachineFunction *code, MInst *inst, Operand *out) {
    unsigned count = 0;
    if (inst->flags & M_HAS_LIST) {
        const OperandList *list = operand_list(code, inst);
        for (ListOperand *item = list->items; item < list->items + list->count; item++, count++)
            out[count] =
                (Operand){&item->reg, &item->phys, item->role, item->tied, (uint8_t)count, item->fixed, item->allowed};
        return count;
    }
    const InstrInfo *info = &code->infos[inst->op];
    for (unsigned slots = info->uses | info->defs; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        OperandInfo operand =
            slot < BASE_SLOT ? info->operands[slot] : (OperandInfo){.fixed = NO_REGISTER, .tied = NOT_TIED};
        if (inst->reg[slot])
            out[count++] = (Operand){
                &inst->reg[slot], &inst->phys[slot], operand.role, operand.tied, (uint8_t)slot, operand.fixed, 0};
    }
    return count;
}

/* Most instructions have no list, no fixed register and at most one result. Each scan has a short path for them. */
static inline bool is_plain(const MInst *inst, const InstrInfo *info) {
    return !(inst->flags & M_HAS_LIST) && !(info->traits & INSTR_CONSTRAINED) && inst->op != M_COPY;
}

static inline void prepend(Scan *s, uint32_t *list, uint32_t value) {
    PUSH(s->w->arena, s->links, (Link){value, *list});
    *list = s->links.count - 1;
}

static void count_definitions(Scan *s) {
    MachineFunction *code = s->w->code;
    Operand operands[MOST_OPERANDS];
    for (MInst *inst = code->insts; inst < code->insts + code->count; inst++) {
        const InstrInfo *info = &code->infos[inst->op];
        if (is_plain(inst, info)) {
            for (unsigned slots = info->uses | info->defs; slots; slots &= slots - 1)
                s->next_mention += inst->reg[lowest_bit(slots)] != 0;
            if (info->defs) s->facts[inst->reg[0]].defs += s->facts[inst->reg[0]].defs < 2;
            continue;
        }
        unsigned count = operands_of_inst(code, inst, operands);
        s->next_mention += count;
        for (unsigned i = 0; i < count; i++) {
            Facts *facts = &s->facts[*operands[i].reg];
            bool is_def = operands[i].role != ROLE_USE;
            facts->defs += is_def && facts->defs < 2;
            if (operands[i].fixed != NO_REGISTER)
                *(is_def ? &facts->comes_in : &facts->leaves_in) = operands[i].fixed + 1;
        }
    }
}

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

static inline void scan_plain_forward(Scan *s, MInst *inst, const InstrInfo *info, uint32_t span) {
    for (unsigned slots = info->uses; slots; slots &= slots - 1) {
        Reg *reg = &inst->reg[lowest_bit(slots)];
        if (!*reg) continue;
        if (s->facts[*reg].alias) *reg = s->facts[*reg].alias;
        note_operand(s, *reg, false, span);
    }
    if (!info->defs || !inst->reg[0]) return;
    if (info->operands[0].tied == 1)
        s->facts[inst->reg[0]].origin = s->facts[inst->reg[s->facts[inst->reg[1]].origin ? 1 : 2]].origin;
    note_operand(s, inst->reg[0], true, span);
}

/* Returns whether the instruction stays. A copy between two values that never change does not. */
static bool scan_forward(Scan *s, MInst *inst, uint32_t span) {
    Operand operands[MOST_OPERANDS];
    unsigned count = operands_of_inst(s->w->code, inst, operands);
    for (unsigned i = 0; i < count; i++)
        if (s->facts[*operands[i].reg].alias) *operands[i].reg = s->facts[*operands[i].reg].alias;
    if (inst->op == M_COPY) {
        Facts *to = &s->facts[inst->reg[0]], *from = &s->facts[inst->reg[1]];
        if (to->defs == 1 && from->defs == 1 && !(inst->flags & M_KEPT_APART)) return !(to->alias = inst->reg[1]);
        to->origin = inst->reg[1];
    } else if (count > 1 && operands[0].tied == 1 && !(inst->flags & M_HAS_LIST)) {
        s->facts[inst->reg[0]].origin = s->facts[inst->reg[s->facts[inst->reg[1]].origin ? 1 : 2]].origin;
    }
    for (int is_def = 0; is_def < 2; is_def++)
        for (unsigned i = 0; i < count; i++)
            if ((operands[i].role != ROLE_USE) == is_def) note_operand(s, *operands[i].reg, is_def, span);
    return true;
}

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
        } else if (!scan_forward(s, inst, w->span_count - 1)) {
            if (code->function->debug) note_dropped_copy(code, at);
            continue;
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

/* For each span, the last register of which each is known. */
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
    walk->work.count = walk->live_out.count = 0;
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
        uint32_t first = walk->cfg.predecessor_start[block], end = walk->cfg.predecessor_start[block + 1];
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
        s->facts[reg].is_unfollowed = true;
        for (uint32_t link = s->facts[reg].first_def; link; link = s->links.items[link].next)
            prepend(s, &s->live_out[s->links.items[link].value], reg);
    }
}

static inline Web *web_for(Scan *s, Reg reg) {
    Webs *w = s->w;
    if (s->facts[reg].web) return web_at(w, s->facts[reg].web);
    unsigned class = w->code->classes.items[reg];
    s->facts[reg].web = w->webs.count;
    w->code->used_classes |= 1U << class;
    PUSH(w->arena, w->webs,
         (Web){.class = (uint8_t) class,
               .allowed = w->code->target->registers->classes[class].registers & w->allocatable,
               .stays_in_slot = s->facts[reg].is_unfollowed,
               .lives_beyond_ranges = s->facts[reg].is_unfollowed});
    return &LAST(w->webs);
}

/* Ranges are gathered last to first. Two that touch are one only across the start of a block. */
static inline void close_range(Scan *s, Reg reg, uint32_t start, uint32_t end) {
    RangeVector *ranges = &web_for(s, reg)->ranges;
    s->facts[reg].open_end = 0;
    if (ranges->count && LAST(*ranges).start == end && starts_block(s->w, end))
        LAST(*ranges).start = start;
    else if (!ranges->capacity)
        *ranges = (RangeVector){arena_copy(s->w->arena, &(Range){start, end}, sizeof(Range)), 1, 1};
    else
        PUSH(s->w->arena, *ranges, (Range){start, end});
}

static inline void open_range(Scan *s, Reg reg, uint32_t end) {
    if (s->facts[reg].open_end) return;
    s->facts[reg].open_end = end;
    if (s->facts[reg].is_global) PUSH(s->w->arena, s->opened, reg);
}

static inline Mention *add_mention(Scan *s, const Operand *operand, uint32_t inst, uint32_t position, Need need) {
    Web *web = web_for(s, *operand->reg);
    if (operand->allowed) web->allowed &= operand->allowed;
    Mention *mention = &s->w->mentions[--s->next_mention];
    *mention =
        (Mention){operand->phys, position,      inst, s->facts[*operand->reg].web, 0, 0, operand->role != ROLE_USE,
                  need,          operand->fixed};
    return mention;
}

static void block_register(Webs *w, PhysReg reg, uint32_t start, uint32_t end) {
    w->code->written |= REG_BIT(reg);
    if (w->fixed[reg]) fill_range(w->fixed[reg], (Range){start, end});
}

static void block_operand(Scan *s, const Operand *operand, uint32_t start, uint32_t end) {
    const MachineFunction *code = s->w->code;
    block_register(s->w, *operand->phys = operand->fixed, start, end);
    if (code->target->registers->classes[code->classes.items[*operand->reg]].units > 1)
        block_register(s->w, operand->fixed + 1, start, end);
}

/* A source that dies here can give the result its register; best of all, one that shares a phi or a fixed register with
 * it. */
static int fitness_for_tie(const Scan *s, Reg source, Reg result) {
    const Facts *from = &s->facts[source], *to = &s->facts[result];
    if (!source || from->open_end) return 0;
    return 1 + ((from->origin && from->origin == to->destiny) || (from->comes_in && from->comes_in == to->leaves_in));
}

static void choose_tied_source(Scan *s, MInst *inst) {
    const MachineFunction *code = s->w->code;
    for (unsigned slot = 2; slot <= 3; slot++) {
        if (fitness_for_tie(s, inst->reg[slot], inst->reg[0]) <= fitness_for_tie(s, inst->reg[1], inst->reg[0]))
            continue;
        if (!(slot == 2 && code->infos[inst->op].traits & INSTR_COMMUTES) &&
            !(code->target->finishing->commute && code->target->finishing->commute(inst, slot)))
            continue;
        Reg first = inst->reg[1];
        inst->reg[1] = inst->reg[slot];
        inst->reg[slot] = first;
    }
    s->facts[inst->reg[1]].destiny = s->facts[inst->reg[0]].destiny;
}

static inline bool can_fold(const MachineFunction *code, const MInst *inst, unsigned slot) {
    if (inst->flags & M_HAS_LIST || !(code->infos[inst->op].traits & INSTR_FOLDS) || slot >= BASE_SLOT) return false;
    const OperandKind *memory = &code->target->isa->kinds[code->infos[inst->op + 1].operands[slot].kind];
    unsigned class = code->classes.items[inst->reg[slot]];
    for (unsigned other = 0; other < BASE_SLOT; other++)
        if (other != slot && inst->reg[other] == inst->reg[slot]) return false;
    return memory->category == CATEGORY_MEMORY &&
           memory->bits <= 8 * code->target->registers->classes[class].spill_size &&
           memory->alignment <= spill_alignment(code, class);
}

/* A result that is tied, or that of a copy, gets its source's value before the instruction, and so starts early.
 * `defs` gets the mention of each operand that is tied to a source, by that source's slot. */
static void scan_results(Scan *s, uint32_t at, const Operand *operands, unsigned count, uint32_t *defs) {
    const MInst *inst = &s->w->code->insts[at];
    uint32_t base = at * POSITIONS;
    for (int is_fixed = 1; is_fixed >= 0; is_fixed--) {
        for (const Operand *operand = operands; operand < operands + count; operand++) {
            if (operand->role == ROLE_USE || (operand->fixed != NO_REGISTER) != is_fixed) continue;
            unsigned tied = inst->op == M_COPY ? 1 : operand->tied;
            uint32_t end = s->facts[*operand->reg].open_end,
                     start = base + (operand->role == ROLE_EARLY_DEF || tied != NOT_TIED ? AT_USE : AT_DEF);
            if (is_fixed) block_operand(s, operand, start, base + POSITIONS);
            if (is_fixed && !end) continue;
            if (is_fixed) start = base + POSITIONS;
            close_range(s, *operand->reg, start, end ? end : base + POSITIONS);
            add_mention(s, operand, at, start, is_fixed || inst->op == M_COPY ? ANYWHERE : NEEDS_REGISTER);
            if (tied != NOT_TIED && !is_fixed) defs[tied] = s->next_mention + 1;
            if (inst->flags & M_IS_CONSTANT && s->facts[*operand->reg].defs == 1)
                web_for(s, *operand->reg)->constant = at + 1;
        }
    }
}

static void scan_sources(Scan *s, uint32_t at, const Operand *operands, unsigned count, uint32_t *defs) {
    const MInst *inst = &s->w->code->insts[at];
    uint32_t base = at * POSITIONS;
    /* An instruction that names its tied source twice reads both from the result's register. */
    for (unsigned i = 0; !(inst->flags & M_HAS_LIST) && i < count; i++)
        for (unsigned j = 0; defs[operands[i].slot] && j < count; j++)
            if (*operands[j].reg == *operands[i].reg && operands[j].fixed == NO_REGISTER &&
                operands[j].role == ROLE_USE)
                defs[operands[j].slot] = defs[operands[i].slot];
    for (int is_moved = 0; is_moved < 2; is_moved++) {
        for (const Operand *operand = operands; operand < operands + count; operand++) {
            if (operand->role != ROLE_USE || (operand->fixed != NO_REGISTER || defs[operand->slot]) != is_moved)
                continue;
            if (operand->fixed != NO_REGISTER) block_operand(s, operand, base + AT_USE, base + AT_CLOBBER);
            uint32_t position = base + (is_moved ? AT_GAP : AT_USE), partner = defs[operand->slot];
            open_range(s, *operand->reg, position + 1);
            add_mention(s, operand, at, position,
                        is_moved                                    ? ANYWHERE
                        : can_fold(s->w->code, inst, operand->slot) ? MAY_FOLD
                                                                    : NEEDS_REGISTER)
                ->partner = partner;
            if (partner) s->w->mentions[partner - 1].partner = s->next_mention + 1;
        }
    }
}

static inline void scan_untied_backward(Scan *s, MInst *inst, const InstrInfo *info, uint32_t at) {
    uint32_t base = at * POSITIONS;
    if (info->defs && inst->reg[0]) {
        const Facts *facts = &s->facts[inst->reg[0]];
        close_range(s, inst->reg[0], base + AT_DEF, facts->open_end ? facts->open_end : base + POSITIONS);
        add_mention(s, &(Operand){inst->reg, inst->phys, ROLE_DEF, .fixed = NO_REGISTER}, at, base + AT_DEF,
                    NEEDS_REGISTER);
        if (inst->flags & M_IS_CONSTANT && facts->defs == 1) web_at(s->w, facts->web)->constant = at + 1;
    }
    for (unsigned slots = info->uses; slots; slots &= slots - 1) {
        unsigned slot = lowest_bit(slots);
        if (!inst->reg[slot]) continue;
        open_range(s, inst->reg[slot], base + AT_USE + 1);
        add_mention(s, &(Operand){&inst->reg[slot], &inst->phys[slot], ROLE_USE, .fixed = NO_REGISTER}, at,
                    base + AT_USE, can_fold(s->w->code, inst, slot) ? MAY_FOLD : NEEDS_REGISTER);
    }
}

/* A longjmp comes back with no register as it was, so what lives across the place must be in its slot. Assembly
 * stands for __builtin_setjmp, and names its clobbers itself. */
static void note_resumption(Scan *s, const MInst *inst, uint32_t at) {
    const OperandList *list = operand_list(s->w->code, inst);
    if (inst->op != M_ASM && !list->signature->returns_twice) return;
    Range during = {at * POSITIONS + AT_CLOBBER, at * POSITIONS + AT_DEF};
    fill_range(s->resumptions, during);
    for (RegSet left = list->clobbers; left; left &= left - 1)
        block_register(s->w, (PhysReg)lowest_bit(left), during.start, during.end);
}

static void scan_backward(Scan *s, uint32_t at) {
    Webs *w = s->w;
    MInst *inst = &w->code->insts[at];
    const InstrInfo *info = &w->code->infos[inst->op];
    bool has_list = inst->flags & M_HAS_LIST;
    if (inst->op == M_COPY) s->facts[inst->reg[1]].destiny = inst->reg[0];
    if (!has_list && info->defs == 1 && info->operands[0].tied == 1 && info->operands[1].fixed == NO_REGISTER)
        choose_tied_source(s, inst);

    RegSet clobbers = has_list ? operand_list(w->code, inst)->clobbers : info->clobbers;
    w->code->written |= clobbers;
    if (has_list && s->resumptions) note_resumption(s, inst, at);
    if (clobbers && info->traits & INSTR_CALLS)
        fill_range(w->calls, (Range){at * POSITIONS + AT_CLOBBER, at * POSITIONS + AT_DEF});
    else
        for (; clobbers; clobbers &= clobbers - 1)
            block_register(w, (PhysReg)lowest_bit(clobbers), at * POSITIONS + AT_USE, (at + 1) * POSITIONS);

    Operand operands[MOST_OPERANDS];
    uint32_t defs[MOST_OPERANDS];
    unsigned count = operands_of_inst(w->code, inst, operands);
    if (!count) return;
    memset(defs, 0, has_list ? count * sizeof *defs : REGISTER_SLOTS * sizeof *defs);
    scan_results(s, at, operands, count, defs);
    scan_sources(s, at, operands, count, defs);
}

/* Most registers that are live out of a span are live into the next one too. Their ranges stay open. */
static void enter_span(Scan *s, uint32_t index) {
    uint32_t end = s->w->spans[index].end * POSITIONS;
    IndexVector before = s->opened;
    s->opened = s->opened_before;
    s->opened_before = before;
    s->opened.count = 0;
    for (uint32_t link = s->live_out[index]; link; link = s->links.items[link].next) {
        Facts *facts = &s->facts[s->links.items[link].value];
        facts->leaves_span = index + 1;
        facts->open_end = facts->open_end ? facts->open_end : end;
        PUSH(s->w->arena, s->opened, s->links.items[link].value);
    }
    FOR_EACH(reg, before) {
        const Facts *facts = &s->facts[*reg];
        if (facts->leaves_span != index + 1 && facts->open_end) close_range(s, *reg, end, facts->open_end);
    }
}

static void scan_span(Scan *s, uint32_t index) {
    const Span *span = &s->w->spans[index];
    enter_span(s, index);
    for (uint32_t at = span->end; --at > span->first;) {
        MInst *inst = &s->w->code->insts[at];
        const InstrInfo *info = &s->w->code->infos[inst->op];
        if (is_plain(inst, info) && (!info->defs || info->operands[0].tied == NOT_TIED))
            scan_untied_backward(s, inst, info, at);
        else
            scan_backward(s, at);
    }
    if (index && !span->block->is_landing_pad) return;
    FOR_EACH(reg, s->opened) {
        if (!s->facts[*reg].open_end) continue;
        close_range(s, *reg, span->first * POSITIONS, s->facts[*reg].open_end);
        web_for(s, *reg)->meets_unwinder |= span->block->is_landing_pad;
    }
}

void build_webs(Webs *w) {
    MachineFunction *code = w->code;
    uint32_t blocks = code->function->layout.count;
    Scan s = {.w = w,
              .facts = NEW_ARRAY(w->arena, Facts, code->classes.count),
              .live_out = NEW_ARRAY(w->arena, uint32_t, blocks)};
    w->spans = NEW_UNSET(w->arena, Span, blocks);
    w->span_of_inst = NEW_UNSET(w->arena, uint32_t, code->count);
    w->span_of_block = NEW_UNSET(w->arena, uint32_t, code->function->blocks.count);
    RESERVE(w->arena, s.links, 3 * (size_t)code->count);
    PUSH(w->arena, s.links, (Link){0});
    count_definitions(&s);
    find_spans(&s);
    find_live_out(&s);

    w->words = code->count * POSITIONS / 64 + 1;
    w->calls = NEW_ARRAY(w->arena, uint64_t, w->words);
    if (code->function->calls_setjmp) s.resumptions = NEW_ARRAY(w->arena, uint64_t, w->words);
    for (RegSet left = w->allocatable; left; left &= left - 1)
        w->fixed[lowest_bit(left)] = NEW_ARRAY(w->arena, uint64_t, w->words);
    w->mentions = NEW_UNSET(w->arena, Mention, w->mention_count = s.next_mention);
    RESERVE(w->arena, w->webs, code->count * 2 / 3 + 8);
    PUSH(w->arena, w->webs, (Web){0});
    for (uint32_t index = w->span_count; index--;) scan_span(&s, index);
    for (uint32_t unused = 0; unused < s.next_mention; unused++) w->mentions[unused] = (Mention){.need = RENAMED};
    FOR_EACH(web, w->webs) {
        for (uint32_t low = 0, high = web->ranges.count; low + 1 < high; low++) {
            Range held = web->ranges.items[low];
            web->ranges.items[low] = web->ranges.items[--high];
            web->ranges.items[high] = held;
        }
        if (s.resumptions && meets_any(s.resumptions, &web->ranges)) web->lives_beyond_ranges = true;
    }
}
