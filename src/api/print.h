/* What the files that print a draft as LLVM's text share. */
#pragma once
#include "api/draft.h"
#include "support/buffer.h"

/* What a function's values and blocks are called, each by its id. No two are alike. */
typedef struct LocalNames {
    Text *values, *blocks;
    Joins joins;
} LocalNames;

typedef struct Printer {
    Buffer out;
    Arena *arena;
    const Draft *draft;
    Module module;            /* has the target, unless the options name none that exists, and the debug information */
    Replay replay;            /* has that information's lists of nodes */
    LocalNames **names;       /* of each function, once they are needed */
    const LocalNames *locals; /* of the one at hand */
    unsigned depth;
} Printer;

/* print_constants.c */
void print_quoted(Printer *p, Text text);
/* `sigil` is 0 for a label's definition. */
void print_identifier(Printer *p, char sigil, Text name);
void print_type(Printer *p, const LatheType *type);
void print_value(Printer *p, const LatheValue *value);
void print_typed(Printer *p, const LatheValue *value);
/* Each attribute gets a space before it. */
void print_attributes(Printer *p, const DraftAttribute *first, int position);
void print_convention(Printer *p, unsigned convention);

/* print_body.c */
const LocalNames *names_of(Printer *p, const DraftGlobal *function);
void print_body(Printer *p, const DraftGlobal *function);
