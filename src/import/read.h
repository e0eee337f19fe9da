/* Reads LLVM's IR, as bitcode or as text. The "skeleton" of a module is all of it but the functions' bodies: types,
 * globals, constants, metadata, and where each body starts. It is read once; any thread may then read any body. */
#pragma once
#include "import/attributes.h"
#include "import/hint_nodes.h"

/* The first member of each reader's own state, which read_body casts back to. */
typedef struct Reader {
    void (*read_body)(const struct Reader *reader, Function *function);
    KnownTag *tags; /* of each node that no function owns */
} Reader;

/* Fills an empty module from `module->input`, which INPUT_PADDING zeros follow. Once the triple is known, and before
 * any type is laid out, `choose_target` must set the module's layout. */
void read_module(Module *module, void (*choose_target)(Module *module, void *context), void *context);

static inline void read_body(Function *function) {
    function->module->reader->read_body(function->module->reader, function);
}

/* For the two readers. */

typedef VECTOR(SourceType *) TypeVector;

/* Each adds the types that it makes to `types`, for read_module to lay out. */
void read_bitcode_module(Module *module, TypeVector *types);
void read_text_module(Module *module, TypeVector *types);

/* `ptr` or `ptr addrspace(N)`. */
SourceType *pointer_type(Arena *arena, const Module *module, uint64_t address_space);
/* Gives the global's address its type, or marks the global as refused. */
void place_in_address_space(const Module *module, Global *global, uint64_t address_space);
_Noreturn void refuse_funclets(Trap *trap);
_Noreturn void refuse_metadata(Trap *trap, Text kind);

/* Estimates, on the generous side, from which a function's arrays are first sized. */
enum { BITCODE_BYTES_PER_INSTRUCTION = 3, TEXT_BYTES_PER_BITCODE_BYTE = 7 };
