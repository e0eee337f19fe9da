/* Reads the metadata that only the optimizer wants, from the nodes of either reader. */
#pragma once
#include "ir/function.h"
#include "ir/metadata.h"

#include <stdatomic.h>

/* The bytes of an AccessTag, complemented; or 0 until some thread has read it. Each that does finds the same. */
typedef _Atomic uint64_t KnownTag;

/* Where a body's nodes come from. */
typedef struct NodeSource {
    Metadata (*find)(void *reader, uint64_t id); /* gives an empty node for 0 */
    void *reader;
    uint32_t shared; /* an id up to this means the same node in every body */
    KnownTag *tags;  /* of each of those */
} NodeSource;

/* Each takes the id of an attachment's node, and does nothing to an instruction that cannot have it. */
void read_access_tag(const NodeSource *nodes, uint64_t id, Inst *access); /* !tbaa */
void read_loop_hints(const NodeSource *nodes, uint64_t id, Inst *jump);   /* !llvm.loop */
