/* Holds instructions back until a run of them is complete, has the run scheduled, and emits its packets. A run ends
 * when it is full, or when the emitter meets something that no instruction may cross, such as a label. */
#include "emit/queue.h"
#include "dwarf/debug.h"

#include <assert.h>

void emit_packet(Emitter *e, const Packet *packet) {
    Packet sorted;
    sort_by_slots(packet, &sorted);
    e->target->encoder->emit_packet(e, &sorted);
}

/* An unwinder may look at the frame from any call or branch on, so the run's steps are placed before the first. */
static void take_packet(void *emitter, const Packet *packet) {
    Emitter *e = emitter;
    if (transfers_control(packet)) release_unwind_steps(e);
    if (is_traced(e)) trace_packet(e, packet);
    emit_packet(e, packet);
}

static void flush_queue(Emitter *e) {
    InstVector *queue = &e->walk->queue;
    assert(queue->count);
    e->emit_held = NULL;
    PacketSink sink = {.context = e, .take = take_packet, .note_fused = trace_fused};
    schedule_packets(e->target->finishing->packets, queue->items, queue->count, &sink);
    queue->count = 0;
    release_unwind_steps(e);
}

static void enqueue(Emitter *e, const MInst *inst) {
    InstVector *queue = &e->walk->queue;
    if (queue->count == LONGEST_RUN) flush_queue(e);
    RESERVE(e->arena, *queue, LONGEST_RUN - queue->count);
    queue->items[queue->count++] = *inst;
    e->emit_held = flush_queue;
    if (is_traced(e)) trace_queued(e, &LAST(*queue));
}

void schedule_inst(Emitter *e, const MInst *inst) {
    if (e->function->optimizes)
        enqueue(e, inst);
    else if (e->as_text)
        e->target->syntax->print(e, inst);
    else
        e->target->encoder->encode(e, inst);
}
