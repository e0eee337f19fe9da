/* A format for the tables that unwind frames and find landing pads. Each target's Platform names one. It is given the
 * steps that the emitter has noted (see code/emitter.h). */
#pragma once
#include "code/emitter.h"

/* A call that unwinds to a landing pad. */
typedef struct CallSite {
    uint32_t start, end; /* the labels around it */
    BlockId pad;
} CallSite;

/* A function's calls that have landing pads, in the order of their addresses. */
typedef struct CallSites {
    uint32_t function_start, function_end; /* labels */
    VECTOR(CallSite) sites;
} CallSites;

struct UnwindFormat {
    bool (*needs_table)(const MachineFunction *code);
    bool needs_personality_cell; /* see Global */
    /* Emits what must follow the last instruction of a function that has a table. May be null. */
    void (*end_code)(Emitter *e);

    /* In text, directives leave it to the assembler to build the table. */
    void (*print_function_start)(Emitter *e);
    void (*print_step)(Emitter *e, const NotedStep *step);
    void (*print_function_end)(Emitter *e);

    /* In an object, each function encodes its steps once its branches are sized. The result is in `arena`.
     * This and the next are null where `emit_tables` does all. */
    Text (*encode_steps)(const Emitter *e, Arena *arena);
    /* The same for the frames that assembly has stated, with directives of DWARF's. In those, the offset of a saved
     * register is a multiple of the factor. Both are 0 in a format that has no such directives. */
    AssembledFrame *(*encode_frames)(const Emitter *e, Arena *arena);
    int cfi_data_factor;
    /* Then the module's table is made of them, with fixups to what the units hold. `self` will be its own start. */
    Piece (*build_table)(const Module *module, Unit *const *units, Ref self);
    const char *list_section; /* without those two: the one in which the units list their functions */

    /* Emits the function's own tables, such as the one that its personality routine reads. */
    void (*emit_tables)(Emitter *e, const CallSites *calls);
};

static inline const UnwindFormat *unwind_format(const Module *module) {
    return module->target->platform->unwind_format;
}
