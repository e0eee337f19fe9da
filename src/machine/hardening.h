/* What an instruction set offers to hardening and patching. A member is 0 where it lacks that, and a function that asks
 * for it is then refused. */
#pragma once
#include "machine/passes.h"

typedef struct Hardening {
    uint16_t branch_target_opcode;        /* stands where an indirect jump may land */
    void (*mark_entry)(Emitter *emitter); /* as where an indirect call may */
    bool signs_returns, has_shadow_call_stack, has_fentry, has_thunks;
    const char *speculation_fence; /* assembly past which nothing runs until every earlier branch is decided */
    uint16_t nop_opcode;
    const char *redirectable_nop; /* assembly that a short jump can replace while other threads run it */
    /* For KCFI: puts the hash of the function's type, where it has one, before its other prefixes. The target's calls
     * then heed a signature's `checks_type`. */
    void (*mark_type)(Emitter *emitter, uint64_t alignment);
    RegSet argument_registers;
    /* Before a return or a tail call. With `is_thorough`, also those that are never allocated. */
    void (*zero_registers)(Emitter *emitter, const MInst *exit, RegSet registers, bool is_thorough);
    FeatureSet execute_only_feature; /* asks for code that cannot be read */
} Hardening;
