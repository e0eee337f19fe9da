/* A reference to something that has an address. IR, machine code and relocations all use it. */
#pragma once
#include "support/bits.h"

typedef uint32_t GlobalId;
enum { MAX_GLOBALS = (1 << 24) - 2 };

typedef enum RefKind {
    REF_NONE,
    REF_GLOBAL, /* the global `owner` */
    REF_LABEL,  /* label `index` of the function `owner`; a block's number is its label */
    REF_NAME,   /* entry `index` in the names that the function `owner` brought in, such as runtime routines */
    REF_SLOT,   /* stack slot `index` */
} RefKind;

typedef struct Ref {
    unsigned kind : 3;
    unsigned modifier : 5; /* the target's: which of the symbol's addresses or offsets is meant */
    unsigned owner : 24;
    uint32_t index;
} Ref;

static inline Ref global_ref(GlobalId id) { return (Ref){.kind = REF_GLOBAL, .owner = id}; }
static inline Ref label_ref(GlobalId owner, uint32_t label) {
    return (Ref){.kind = REF_LABEL, .owner = owner, .index = label};
}
static inline Ref slot_ref(uint32_t slot) { return (Ref){.kind = REF_SLOT, .index = slot}; }
static inline bool same_ref(Ref a, Ref b) {
    return a.kind == b.kind && a.modifier == b.modifier && a.owner == b.owner && a.index == b.index;
}

static inline Ref with_modifier(Ref ref, unsigned modifier) {
    ref.modifier = modifier;
    return ref;
}
