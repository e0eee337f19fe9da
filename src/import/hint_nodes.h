/* Reads the metadata that only the optimizer wants, from the nodes of either reader. */
#pragma once
#include "ir/function.h"
#include "ir/metadata.h"

/* Where a body's nodes come from. */
typedef struct NodeSource {
    Metadata (*find)(void *reader, uint64_t id); /* gives an empty node for 0 */
    void *reader;
    uint32_t shared; /* an id up to this means the same node in every body */
} NodeSource;

/* Each takes the id of an attachment's node, and does nothing to an instruction that cannot have it. */
void read_access_tag(const NodeSource *nodes, uint64_t id, Inst *access); /* !tbaa */
void read_loop_hints(const NodeSource *nodes, uint64_t id, Inst *jump);   /* !llvm.loop */
