/* Builds the live ranges of each virtual register, and lists the operands that the allocator must serve.
 *
 * It scans the code once, backwards. A range opens at a use, or at the end of a block that the register is live out of,
 * and closes at a def or at the start of a block. Each register gets a web, and each operand a mention. For
 * `%3 = sub %1, %2`, where the result is tied to %1 and both sources die:
 *
 *            AT_GAP   AT_USE   AT_CLOBBER   AT_DEF
 *     %1   =========                                   it is copied to the result's register first,
 *     %3            ==============================     which is thus taken while %2 is read
 *     %2   ==================
 *
 * The ranges of %1 and %3 only touch, so coalescing can join them, and then there is no copy. A fixed operand is served
 * by a move in the same way. The instruction itself holds the real register, and the web may be anywhere.
 *
 * The scan knows what dies at each instruction, so it also chooses which source of a commutative one is to be tied. */
#include "regalloc/liveness.h"

/* The register's web, which is made at the first call. That may move the others. */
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

/* Adds a range to the register's web, which is then not live. Ranges are gathered last to first. Two that touch
 * become one only across the start of a block. */
static inline void close_range(Scan *s, Reg reg, uint32_t start, uint32_t end) {
    RangeVector *ranges = &web_for(s, reg)->ranges;
    assert(start < end);
    s->facts[reg].open_end = 0;
    if (ranges->count && LAST(*ranges).start == end && starts_block(s->w, end))
        LAST(*ranges).start = start;
    else if (!ranges->capacity) /* most webs have one range, so the first gets no spare room */
        *ranges = (RangeVector){arena_copy(s->w->arena, &(Range){start, end}, sizeof(Range)), 1, 1};
    else
        PUSH(s->w->arena, *ranges, (Range){start, end});
}

/* The register is live up to `end` at least. */
static inline void open_range(Scan *s, Reg reg, uint32_t end) {
    if (s->facts[reg].open_end) return;
    s->facts[reg].open_end = end;
    if (s->facts[reg].is_global) PUSH(s->w->arena, s->opened, reg);
}

static inline Mention *add_mention(Scan *s, const Operand *operand, uint32_t inst, uint32_t position, Need need) {
    Web *web = web_for(s, *operand->reg);
    if (operand->allowed) web->allowed &= operand->allowed;
    assert(s->next_mention);
    Mention *mention = &s->w->mentions[--s->next_mention];
    *mention = (Mention){.phys = operand->phys,
                         .position = position,
                         .inst = inst,
                         .web = s->facts[*operand->reg].web,
                         .is_def = operand->role != ROLE_USE,
                         .need = need,
                         .fixed = operand->fixed};
    return mention;
}

/* An instruction takes the unit for those positions, so no piece may have it there. */
static void block_register(Webs *w, PhysReg reg, uint32_t start, uint32_t end) {
    w->code->written |= REG_BIT(reg);
    if (w->fixed[reg]) fill_range(w->fixed[reg], (Range){start, end});
}

static void block_operand(Scan *s, const Operand *operand, uint32_t start, uint32_t end) {
    const MachineFunction *code = s->w->code;
    *operand->phys = operand->fixed;
    block_register(s->w, operand->fixed, start, end);
    if (code->target->registers->classes[code->classes.items[*operand->reg]].units > 1)
        block_register(s->w, operand->fixed + 1, start, end);
}

/* A source that dies here can give the result its register; best of all, one that shares a phi or a fixed register with
 * it. */
typedef enum TieFitness {
    LIVES_ON,       /* the tie would cost a copy */
    DIES,           /* it can give the result its register */
    DIES_AND_SUITS, /* and it comes from the phi or the fixed register that the result goes to */
} TieFitness;

static TieFitness fitness_for_tie(const Scan *s, Reg source, Reg result) {
    const Facts *from = &s->facts[source];
    const Facts *to = &s->facts[result];
    if (!source || from->open_end) return LIVES_ON;
    bool shares_phi = from->origin && from->origin == to->destiny;
    bool shares_register = from->comes_in && from->comes_in == to->leaves_in;
    return shares_phi || shares_register ? DIES_AND_SUITS : DIES;
}

/* Readies the instruction for an exchange of its first source with that in `slot`. False where it cannot be. */
static bool prepare_exchange(const MachineFunction *code, MInst *inst, unsigned slot) {
    if (slot == 2 && code->infos[inst->op].traits & INSTR_COMMUTES) return true;
    return code->target->finishing->commute && code->target->finishing->commute(inst, slot);
}

/* Puts the fittest of up to three sources first, where the result is tied to it. */
static void choose_tied_source(Scan *s, MInst *inst) {
    const MachineFunction *code = s->w->code;
    for (unsigned slot = 2; slot <= 3; slot++) {
        if (fitness_for_tie(s, inst->reg[slot], inst->reg[0]) <= fitness_for_tie(s, inst->reg[1], inst->reg[0]))
            continue;
        if (!prepare_exchange(code, inst, slot)) continue;
        Reg first = inst->reg[1];
        inst->reg[1] = inst->reg[slot];
        inst->reg[slot] = first;
    }
    s->facts[inst->reg[1]].destiny = s->facts[inst->reg[0]].destiny;
}

/* Whether the instruction's twin could read that source from its stack slot. */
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

/* The operands of the instruction at hand. */
typedef struct OperandScan {
    const MInst *inst;
    uint32_t at;
    unsigned count;
    Operand operands[MOST_OPERANDS];
    uint32_t tied_results[MOST_OPERANDS]; /* by the slot of each source: the mention of its tied result, plus 1 */
} OperandScan;

/* The source whose value the result's register gets before the instruction runs, or NOT_TIED. A copy counts as a tie.
 */
static unsigned tied_source(const MInst *inst, const Operand *result) { return inst->op == M_COPY ? 1 : result->tied; }

/* A result that is early or tied has its register while the sources are read. */
static uint32_t start_of_result(const OperandScan *scan, const Operand *result) {
    bool is_early = result->role == ROLE_EARLY_DEF || tied_source(scan->inst, result) != NOT_TIED;
    return scan->at * POSITIONS + (is_early ? AT_USE : AT_DEF);
}

static void note_if_constant(Scan *s, const OperandScan *scan, Reg reg) {
    if (scan->inst->flags & M_IS_CONSTANT && s->facts[reg].defs == 1) web_for(s, reg)->constant = scan->at + 1;
}

/* The instruction itself holds the fixed register. The web starts after it, with a move out of that. */
static void scan_fixed_result(Scan *s, const OperandScan *scan, const Operand *result) {
    uint32_t after = (scan->at + 1) * POSITIONS;
    uint32_t end = s->facts[*result->reg].open_end;
    block_operand(s, result, start_of_result(scan, result), after);
    if (!end) return;
    close_range(s, *result->reg, after, end);
    add_mention(s, result, scan->at, after, ANYWHERE);
    note_if_constant(s, scan, *result->reg);
}

static void scan_open_result(Scan *s, OperandScan *scan, const Operand *result) {
    uint32_t start = start_of_result(scan, result);
    uint32_t end = s->facts[*result->reg].open_end;
    close_range(s, *result->reg, start, end ? end : (scan->at + 1) * POSITIONS);
    add_mention(s, result, scan->at, start, scan->inst->op == M_COPY ? ANYWHERE : NEEDS_REGISTER);
    unsigned tied = tied_source(scan->inst, result);
    if (tied != NOT_TIED) scan->tied_results[tied] = s->next_mention + 1;
    note_if_constant(s, scan, *result->reg);
}

/* Mentions are made from the last position to the first, so fixed results go before the others. */
static void scan_results(Scan *s, OperandScan *scan) {
    const Operand *end = scan->operands + scan->count;
    for (const Operand *operand = scan->operands; operand < end; operand++)
        if (operand->role != ROLE_USE && operand->fixed != NO_REGISTER) scan_fixed_result(s, scan, operand);
    for (const Operand *operand = scan->operands; operand < end; operand++)
        if (operand->role != ROLE_USE && operand->fixed == NO_REGISTER) scan_open_result(s, scan, operand);
}

/* An instruction that names its tied source twice reads both from the result's register. An early result shares it with
 * no other source. */
static void tie_repeated_sources(OperandScan *scan) {
    const Operand *end = scan->operands + scan->count;
    if (scan->operands[0].role == ROLE_EARLY_DEF) return;
    for (const Operand *tied = scan->operands; tied < end; tied++) {
        uint32_t result = scan->tied_results[tied->slot];
        if (!result) continue;
        for (const Operand *other = scan->operands; other < end; other++)
            if (*other->reg == *tied->reg && other->fixed == NO_REGISTER && other->role == ROLE_USE)
                scan->tied_results[other->slot] = result;
    }
}

/* Whether a move brings the source to the register in which it is read: a fixed one, or its tied result's. */
static bool is_moved(const OperandScan *scan, const Operand *source) {
    return source->fixed != NO_REGISTER || scan->tied_results[source->slot];
}

static void scan_moved_source(Scan *s, const OperandScan *scan, const Operand *source) {
    uint32_t base = scan->at * POSITIONS;
    if (source->fixed != NO_REGISTER) block_operand(s, source, base + AT_USE, base + AT_CLOBBER);
    open_range(s, *source->reg, base + AT_GAP + 1);
    Mention *mention = add_mention(s, source, scan->at, base + AT_GAP, ANYWHERE);
    mention->partner = scan->tied_results[source->slot];
    if (mention->partner) s->w->mentions[mention->partner - 1].partner = s->next_mention + 1;
}

static inline void scan_source_in_place(Scan *s, const MInst *inst, uint32_t at, const Operand *source) {
    uint32_t position = at * POSITIONS + AT_USE;
    open_range(s, *source->reg, position + 1);
    add_mention(s, source, at, position, can_fold(s->w->code, inst, source->slot) ? MAY_FOLD : NEEDS_REGISTER);
}

static void scan_sources(Scan *s, OperandScan *scan) {
    if (!(scan->inst->flags & M_HAS_LIST)) tie_repeated_sources(scan);
    const Operand *end = scan->operands + scan->count;
    for (const Operand *operand = scan->operands; operand < end; operand++)
        if (operand->role == ROLE_USE && !is_moved(scan, operand))
            scan_source_in_place(s, scan->inst, scan->at, operand);
    for (const Operand *operand = scan->operands; operand < end; operand++)
        if (operand->role == ROLE_USE && is_moved(scan, operand)) scan_moved_source(s, scan, operand);
}

/* The short path of scan_backward, for a plain instruction without a tie. */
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
    if (clobbers && info->traits & INSTR_CALLS) {
        /* One bitmap serves for the registers that all calls spoil. Few spoil any others. */
        Range during = {at * POSITIONS + AT_CLOBBER, at * POSITIONS + AT_DEF};
        fill_range(w->calls, during);
        for (clobbers &= ~w->code->target->abi->call_clobbers; clobbers; clobbers &= clobbers - 1)
            block_register(w, (PhysReg)lowest_bit(clobbers), during.start, during.end);
    } else {
        for (; clobbers; clobbers &= clobbers - 1)
            block_register(w, (PhysReg)lowest_bit(clobbers), at * POSITIONS + AT_USE, (at + 1) * POSITIONS);
    }

    OperandScan scan; /* too large to clear as a whole */
    scan.inst = inst;
    scan.at = at;
    scan.count = operands_of_inst(w->code, inst, scan.operands);
    if (!scan.count) return;
    memset(scan.tied_results, 0, (has_list ? scan.count : REGISTER_SLOTS) * sizeof *scan.tied_results);
    scan_results(s, &scan);
    scan_sources(s, &scan);
}

/* Opens a range for each register that is live out of the span. Most are live into the next span too, and their
 * ranges just stay open. Those of the others that are still open are closed at that span's start. */
static void enter_span(Scan *s, uint32_t index) {
    uint32_t end = s->w->spans[index].end * POSITIONS;
    IndexVector before = s->opened;
    s->opened = s->opened_before;
    s->opened_before = before;
    s->opened.count = 0;
    for (uint32_t link = s->live_out[index]; link; link = s->links.items[link].next) {
        Facts *facts = &s->facts[s->links.items[link].value];
        facts->leaves_span = index + 1;
        if (!facts->open_end) facts->open_end = end;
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
    for (uint32_t at = span->end - 1; at > span->first; at--) {
        MInst *inst = &s->w->code->insts[at];
        const InstrInfo *info = &s->w->code->infos[inst->op];
        if (is_plain(inst, info) && (!info->defs || info->operands[0].tied == NOT_TIED))
            scan_untied_backward(s, inst, info, at);
        else
            scan_backward(s, at);
    }
    /* No range goes on above the first span, or above a landing pad. */
    if (index && !span->block->is_landing_pad) return;
    FOR_EACH(reg, s->opened) {
        if (!s->facts[*reg].open_end) continue;
        close_range(s, *reg, span->first * POSITIONS, s->facts[*reg].open_end);
        web_for(s, *reg)->meets_unwinder |= span->block->is_landing_pad;
    }
}

static void reverse_ranges(RangeVector *ranges) {
    for (uint32_t i = 0; i < ranges->count / 2; i++) {
        Range held = ranges->items[i];
        ranges->items[i] = ranges->items[ranges->count - 1 - i];
        ranges->items[ranges->count - 1 - i] = held;
    }
}

void build_webs(Webs *w) {
    MachineFunction *code = w->code;
    Scan s = {.w = w};
    find_liveness(&s);

    w->words = code->count * POSITIONS / 64 + 1;
    w->calls = NEW_ARRAY(w->arena, uint64_t, w->words);
    if (code->function->calls_setjmp) s.resumptions = NEW_ARRAY(w->arena, uint64_t, w->words);
    for (RegSet left = w->allocatable; left; left &= left - 1)
        w->fixed[lowest_bit(left)] = NEW_ARRAY(w->arena, uint64_t, w->words);
    w->mention_count = s.next_mention;
    w->mentions = NEW_UNSET(w->arena, Mention, w->mention_count);
    RESERVE(w->arena, w->webs, code->count * 2 / 3 + 8);
    PUSH(w->arena, w->webs, (Web){0});
    for (uint32_t index = w->span_count; index--;) scan_span(&s, index);

    /* Dropped copies and unread fixed results were counted, but made no mentions. Later steps skip what is RENAMED. */
    for (uint32_t unused = 0; unused < s.next_mention; unused++) w->mentions[unused] = (Mention){.need = RENAMED};
    FOR_EACH(web, w->webs) {
        reverse_ranges(&web->ranges);
        if (s.resumptions && meets_any(s.resumptions, &web->ranges)) web->lives_beyond_ranges = true;
    }
}
