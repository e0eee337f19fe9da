/* The attributes of functions, calls and parameters, as the passes read them. import/attributes.h builds these sets. */
#pragma once
#include "ir/source_type.h"
#include "support/text.h"

/* The keyword attributes that some pass acts on. */
typedef enum AttributeFlag {
    ATTR_ZEROEXT = 1 << 0,
    ATTR_SIGNEXT = 1 << 1,
    ATTR_BYVAL = 1 << 2,
    ATTR_SRET = 1 << 3,
    ATTR_NEST = 1 << 4,
    ATTR_SWIFTSELF = 1 << 5,
    ATTR_RETURNED = 1 << 6,     /* the function gives this argument back as its result */
    ATTR_SHADOW_STACK = 1 << 7, /* of a function: it keeps its return address on a second stack */
    ATTR_NOUNWIND = 1 << 8,
    ATTR_UWTABLE = 1 << 9,
    ATTR_RETURNS_TWICE = 1 << 10,
    ATTR_NAKED = 1 << 11,
    ATTR_NOREDZONE = 1 << 12,
    ATTR_SSP = 1 << 13,
    ATTR_SSPSTRONG = 1 << 14,
    ATTR_SSPREQ = 1 << 15,
    ATTR_NONLAZYBIND = 1 << 16,
    ATTR_OPTSIZE = 1 << 17,
    ATTR_NOIMPLICITFLOAT = 1 << 18,
    ATTR_STRICTFP = 1 << 19,
    ATTR_OPTNONE = 1 << 20,
    ATTR_MINSIZE = 1 << 21,
    ATTR_COLD = 1 << 22,
    ATTR_NOBUILTIN = 1 << 23,
    ATTR_NOCF_CHECK = 1 << 24,
    ATTR_NOMERGE = 1 << 25,
    ATTR_HARDEN_LOADS = 1 << 26,
    ATTR_RETURN_THUNK = 1 << 27,
    ATTR_NORETURN = 1 << 28,
    ATTR_HOT = 1 << 29,
    ATTR_CANNOT_BE_CALLED = 1 << 30, /* the refused attribute changes how the function must be called */
    ATTR_PASSING = 0x7f,             /* those that a value keeps as it crosses a call */
} AttributeFlag;

/* The keyword attributes that only the optimizer reads. The first four are also what a call's callee promises. */
typedef enum Hint {
    PROMISE_NO_READS = 1 << 0,
    PROMISE_NO_WRITES = 1 << 1,
    PROMISE_ONLY_ARGUMENTS = 1 << 2, /* it touches no memory but what its arguments point into */
    PROMISE_RETURNS = 1 << 3,        /* or unwinds: it neither loops for ever nor ends the program */
    HINT_NEVER_INLINE = 1 << 4,
    HINT_ALWAYS_INLINE = 1 << 5,
    HINT_INLINE = 1 << 6,
    HINT_NULL_IS_VALID = 1 << 7,
    HINT_NOALIAS = 1 << 8,
    HINT_NONNULL = 1 << 9,
    HINT_UNCAPTURED = 1 << 10,    /* no copy of this address outlives the call */
    HINT_SANITIZED = 1 << 11,     /* a pass of LLVM's is to add checks to the function, or has done so */
    HINT_MUST_PROGRESS = 1 << 12, /* each loop ends, or has effects */
    PROMISES = PROMISE_NO_READS | PROMISE_NO_WRITES | PROMISE_ONLY_ARGUMENTS | PROMISE_RETURNS,
} Hint;

/* "key"="value", in a list whose tail other sets may share. */
typedef struct StringAttribute {
    Text key, value;
    const struct StringAttribute *next;
} StringAttribute;

typedef struct Attributes {
    uint32_t flags;                      /* of AttributeFlag */
    uint32_t alignment, stack_alignment; /* 0 where not given */
    uint32_t dereferenceable;            /* so many bytes can be read at this address */
    uint16_t hints;                      /* of Hint */
    uint8_t size_arguments[2];           /* whose product the function allocates; from 1, and 0 for none */
    SourceType *type;                    /* of byval or elementtype */
    const char *refused;                 /* one that lathe cannot honour, in quotes */
    const StringAttribute *strings;
} Attributes;

typedef struct AttributeList {
    Attributes function, result;
    VECTOR(Attributes) parameters; /* ends at the last that has any; read it through parameter_attributes */
} AttributeList;

extern const AttributeList no_attributes;

/* Fails where the set holds an attribute that lathe cannot honour. */
static inline void require_supported(Trap *trap, const Attributes *set) {
    if (UNLIKELY(set->refused)) fail(trap, "the attribute %s is not supported", set->refused);
}

static inline const Attributes *parameter_attributes(const AttributeList *list, uint32_t index) {
    return index < list->parameters.count ? &list->parameters.items[index] : &no_attributes.result;
}

/* The value's data is null where the set lacks the key. */
Text string_attribute(const Attributes *attributes, const char *key);
