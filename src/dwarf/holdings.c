/* Finds where each followed value is at each mark. A place holds a value only if it does on every path there.
 *
 * This is a forward dataflow analysis over the trace's events. A small machine keeps the value that each place holds: a
 * def fills a place, a move copies one, and a clobber empties some. Each label keeps what all the edges into it agree
 * on. Passes over the events repeat until no label loses anything, and a last one records the *holdings*:
 *
 *     mark   event           the holdings of %5
 *     0      rax = %5
 *     1      slot2 = rax     rax, from mark 1
 *     2      clobber rax
 *     3                      slot2, from mark 3
 *
 * A value that is in several places is recorded in one, until that loses it. */
#include "dwarf/trace.h"

#include <assert.h>

/* These keep the work linear. Past the first a value is not followed; past the second nothing is known at any label. */
enum { MOST_HELD = 160, MOST_ROUNDS = 24 };
_Static_assert(MOST_HELD <= UINT8_MAX, "an index of `held` fits a byte");

enum { STILL_OPEN = UINT32_MAX }; /* as the end of a holding */
enum { ONE_UNIT = 0x1, TWO_UNITS = 0x3 };

typedef struct Held {
    Place place;
    Reg value;
} Held;

/* What is known as control reaches a label. */
typedef struct Entrance {
    Held *held;
    uint32_t count;
    bool is_reached, has_changed;
} Entrance;

typedef struct Machine {
    const MachineFunction *code;
    Trace *trace;
    Reg *holders;     /* of each place */
    uint8_t *indices; /* of each place that holds something, in `held` */
    Held held[MOST_HELD];
    uint32_t count;
    RegSet occupied, pairs; /* by the first unit of each */
    Entrance *entrances;
    bool is_recording;
    uint32_t mark; /* the next */
} Machine;

static const RegClass *class_of_value(const Machine *m, Reg value) {
    return &m->code->target->registers->classes[m->code->classes.items[value]];
}

static bool is_open(const HoldingVector *holdings) { return holdings->count && LAST(*holdings).end == STILL_OPEN; }

static void open_holding(Machine *m, Held held) {
    HoldingVector *holdings = &m->trace->holdings[held.value];
    if (is_open(holdings)) return;
    if (holdings->count && LAST(*holdings).end == m->mark && LAST(*holdings).place == held.place)
        LAST(*holdings).end = STILL_OPEN;
    else
        PUSH(m->code->arena, *holdings, (Holding){m->mark, STILL_OPEN, held.place});
}

/* Returns whether the value was recorded as being there. */
static bool close_holding(Machine *m, Held held) {
    HoldingVector *holdings = &m->trace->holdings[held.value];
    if (!is_open(holdings) || LAST(*holdings).place != held.place) return false;
    LAST(*holdings).end = m->mark;
    if (LAST(*holdings).start == m->mark) holdings->count--;
    return true;
}

static void empty_place(Machine *m, Place place) {
    Held gone = {place, m->holders[place]};
    if (!gone.value) return;
    assert(m->held[m->indices[place]].place == place);
    m->holders[place] = 0;
    m->held[m->indices[place]] = m->held[--m->count];
    m->indices[m->held[m->count].place] = m->indices[place];
    if (place < REGISTER_UNITS) {
        m->occupied &= ~REG_BIT(place);
        m->pairs &= ~REG_BIT(place);
    }
    if (!m->is_recording) return;
    bool was_recorded = close_holding(m, gone);
    if (!was_recorded) return;
    /* Another place that has the value takes over. */
    for (uint32_t i = 0; i < m->count; i++)
        if (m->held[i].value == gone.value) open_holding(m, m->held[i]);
}

/* A pair is lost with either of its halves. */
static void empty_registers(Machine *m, RegSet units) {
    for (RegSet left = (units & m->occupied) | (units >> 1 & m->pairs); left; left &= left - 1)
        empty_place(m, lowest_bit(left));
}

/* A value of 0 only empties the place. */
static void fill_place(Machine *m, Held held) {
    bool is_pair = held.value && class_of_value(m, held.value)->units > 1;
    if (held.place < REGISTER_UNITS)
        empty_registers(m, (RegSet)(is_pair ? TWO_UNITS : ONE_UNIT) << held.place);
    else
        empty_place(m, held.place);
    if (!held.value || m->count == MOST_HELD) return;
    m->holders[held.place] = held.value;
    m->indices[held.place] = (uint8_t)m->count;
    m->held[m->count++] = held;
    if (held.place < REGISTER_UNITS) {
        m->occupied |= REG_BIT(held.place);
        m->pairs |= (RegSet)is_pair << held.place;
    }
    if (m->is_recording) open_holding(m, held);
}

/* A move that is narrower than a value does not carry it. On a target with packets, one that is wider than a word
 * writes a pair. */
static void move(Machine *m, const Event *event) {
    Reg value = m->holders[event->from];
    if (event->to < REGISTER_UNITS && m->code->target->finishing->packets &&
        event->size > m->code->target->lowering->word_bits / 8)
        empty_registers(m, (RegSet)TWO_UNITS << event->to);
    fill_place(m, (Held){event->to, value && class_of_value(m, value)->spill_size <= event->size ? value : 0});
}

/* The entrance keeps only what the machine holds too. */
static void flow_to(Machine *m, Entrance *entrance) {
    if (!entrance->is_reached) {
        *entrance = (Entrance){arena_copy(m->code->arena, m->held, m->count * sizeof(Held)), m->count, true, true};
        return;
    }
    for (uint32_t i = entrance->count; i--;) {
        if (m->holders[entrance->held[i].place] == entrance->held[i].value) continue;
        entrance->held[i] = entrance->held[--entrance->count];
        entrance->has_changed = true;
    }
}

static void enter(Machine *m, const Entrance *entrance) {
    for (uint32_t i = 0; i < m->count; i++) {
        m->holders[m->held[i].place] = 0;
        if (m->is_recording) close_holding(m, m->held[i]);
    }
    m->count = 0;
    m->occupied = 0;
    m->pairs = 0;
    for (uint32_t i = 0; i < entrance->count; i++) fill_place(m, entrance->held[i]);
}

static void apply(Machine *m, const Event *event) {
    switch (event->kind) {
    case EVENT_CLOBBER: empty_registers(m, event->registers); break;
    case EVENT_DEFINE: fill_place(m, (Held){event->to, event->value}); break;
    case EVENT_MOVE: move(m, event); break;
    case EVENT_EDGE:
        if (!m->is_recording) flow_to(m, &m->entrances[event->to]);
        break;
    case EVENT_LOSE_SLOTS:
        for (uint32_t i = m->count; i--;)
            if (m->held[i].place >= REGISTER_UNITS) empty_place(m, m->held[i].place);
        break;
    default: break;
    }
}

/* One pass over the code. It skips blocks whose entrance is as it was, unless it records. Returns whether any ran. */
static bool run(Machine *m, bool is_first) {
    bool is_running = is_first || m->is_recording;
    bool has_run = false;
    enter(m, &(Entrance){0});
    FOR_EACH(event, m->trace->events) {
        if (event->kind == EVENT_LABEL) {
            Entrance *entrance = &m->entrances[event->to];
            if (is_running && !m->is_recording) flow_to(m, entrance);
            is_running = entrance->has_changed || m->is_recording;
            has_run |= is_running;
            entrance->has_changed = false;
            if (is_running) enter(m, entrance);
        } else if (event->kind == EVENT_MARK) {
            if (m->is_recording) m->mark++;
        } else if (event->kind == EVENT_END) {
            is_running = false;
        } else if (is_running) {
            apply(m, event);
        }
    }
    return has_run;
}

void find_holdings(Emitter *e) {
    const MachineFunction *code = e->code;
    size_t places = REGISTER_UNITS + code->function->slots.count;
    Machine m = {.code = code,
                 .trace = trace_of(code),
                 .holders = NEW_ARRAY(e->arena, Reg, places),
                 .indices = NEW_UNSET(e->arena, uint8_t, places),
                 .entrances = NEW_ARRAY(e->arena, Entrance, code->label_count)};
    m.trace->holdings = NEW_ARRAY(e->arena, HoldingVector, code->classes.count);
    bool is_settled = false;
    for (unsigned round = 0; round < MOST_ROUNDS && !is_settled; round++) is_settled = !run(&m, round == 0);
    if (!is_settled)
        for (uint32_t label = 0; label < code->label_count; label++) m.entrances[label].count = 0;
    m.is_recording = true;
    run(&m, true);
}

Place place_at(const Trace *trace, Reg value, uint32_t mark, uint32_t *until) {
    const HoldingVector *holdings = &trace->holdings[value];
    uint32_t low = 0;
    for (uint32_t high = holdings->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (holdings->items[middle].end <= mark)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == holdings->count) return NO_PLACE;
    Holding next = holdings->items[low];
    *until = MIN(*until, next.start > mark ? next.start : next.end);
    return next.start > mark ? NO_PLACE : next.place;
}
