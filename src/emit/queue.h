/* For targets that issue instructions in packets: the queue between their expansions and the scheduler. */
#pragma once
#include "emit/walk.h"
#include "finish/packets.h"

/* The optimizing tier schedules an instruction with its neighbours. The fast one gives it a packet of its own. */
void schedule_inst(Emitter *e, const MInst *inst);
/* Emits a packet that is complete. */
void emit_packet(Emitter *e, const Packet *packet);
