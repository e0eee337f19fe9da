/* How an instruction set's final instructions become bytes. */
#pragma once
#include "machine/passes.h"

typedef struct Encoder {
    /* Resolves a stack slot, expands what takes several instructions, and hands the result to the emitter. */
    void (*finish_inst)(Emitter *emitter, MInst *inst);
    /* Where a function uses one of these classes of registers, `clear_classes` runs before each call and return. */
    uint32_t classes_to_clear;
    void (*clear_classes)(Emitter *emitter, const MInst *transfer);

    void (*encode)(Emitter *emitter, const MInst *inst);
    /* Encodes or prints a packet, whose members are in the order of their slots, from the highest. May be null. */
    void (*emit_packet)(Emitter *emitter, Packet *packet);
    bool (*can_encode)(const MInst *inst); /* whether its registers, numbers and address are within the row's reach */
    void (*fill_with_nops)(uint8_t *out, size_t size);
    uint8_t instruction_alignment;
    unsigned (*least_alignment)(FeatureSet features); /* of a function, where some CPUs need more; may be null */

    /* A branch comes in sizes, numbered from the shortest, and gets the first that reaches. */
    unsigned (*branch_bytes)(unsigned opcode, unsigned size);
    bool (*branch_reaches)(unsigned opcode, unsigned size, int64_t distance); /* from its start */
    void (*encode_branch)(uint8_t *out, unsigned opcode, int64_t imm, unsigned size, int64_t distance);
    /* In place of those three, for a target that sizes each branch beforehand: at most what an instruction becomes. */
    unsigned (*most_bytes)(const MInst *inst);

    /* Some CPUs are slow where a direct branch crosses a multiple of this, or ends at one; 0 where none is. On request,
     * each is *confined* by padding before it. The rest serves that, and counts bytes. */
    uint8_t branch_boundary, longest_branch, longest_fused_branch;
    bool (*fuses_with_branch)(const MInst *inst);
} Encoder;
