/* What is gathered of one function's machine code, and the summary that is made of it.
 *
 * A *mark* is a numbered point between instructions. Offsets are not known until branches are relaxed, and never in
 * assembly text, so everything is found in terms of marks, and is turned into code points at the end. */
#pragma once
#include "dwarf/debug.h"

/* The final code, as what it does to places and to the flow of control. */
typedef struct Event {
    enum {
        EVENT_NOTHING,
        EVENT_MARK,       /* the next mark stands here */
        EVENT_CLOBBER,    /* `registers` lose their values */
        EVENT_LOSE_SLOTS, /* any spill slot may have been written */
        EVENT_DEFINE,     /* the place `to` gets `value` */
        EVENT_MOVE,       /* the place `to` gets `size` bytes of `from` */
        EVENT_LABEL,      /* the label `to` stands here */
        EVENT_EDGE,       /* control may go to the label `to` */
        EVENT_END,        /* control does not go on to the next event */
    } kind;
    uint32_t to; /* a place, or a label */
    union {
        RegSet registers;
        Reg value;
        struct {
            Place from;
            uint32_t size;
        };
    };
} Event;

typedef VECTOR(Event) EventVector;

/* A point in the code. Each lies after the one before. */
typedef struct Mark {
    OpenLabel place;
    uint32_t label; /* in text */
    PositionId position;
} Mark;

/* A row of the line table. */
typedef struct Row {
    uint32_t mark;
    PositionId position;
    bool is_statement, ends_prologue;
} Row;

/* A call, by the mark before it and its OperandList. */
typedef struct TracedCall {
    uint32_t mark, list;
} TracedCall;

/* The events of one instruction, which for a packet wait until all that it became has its place. */
typedef struct Staged {
    uint32_t first_event, event_count, waiting;
    uint32_t call; /* its list, plus 1 */
    PositionId position;
    RegSet lost_early;
} Staged;

/* Where a value is from one mark up to another. */
typedef struct Holding {
    uint32_t start, end;
    Place place;
} Holding;

typedef VECTOR(Holding) HoldingVector;

typedef struct Trace {
    const Notes *notes;
    PositionId *positions; /* of each final instruction, none being left without */
    EventVector events, staged_events;
    VECTOR(Staged) staged;
    VECTOR(Mark) marks;
    VECTOR(Row) rows;
    VECTOR(TracedCall) calls;
    uint32_t last_mark_event, text_at_mark, last_line;
    bool starts_block, has_left_prologue;
    HoldingVector *holdings; /* of each Reg, in order */
} Trace;

static inline Trace *trace_of(const MachineFunction *code) { return code->function->debug->trace; }

/* An offset from the function's start; in text, a label. */
typedef uint32_t CodePoint;

typedef struct CodeRange {
    CodePoint start, end;
} CodeRange;

typedef struct Location {
    CodeRange range;
    Text expression;
} Location;

typedef struct VariableSummary {
    MetadataId node;
    ScopeId scope;
    uint32_t first_location, location_count;
    bool is_fixed; /* its one location holds everywhere. That of a label is its place. */
} VariableSummary;

typedef struct ScopeSummary {
    Scope scope;
    Position call; /* of an inlined subprogram */
    uint32_t first_range, range_count;
} ScopeSummary;

/* Two of DWARF's expressions: the register that passes an argument, and how to compute its value. */
typedef struct CallArgument {
    Text place, value;
} CallArgument;

typedef struct CallSummary {
    CodePoint after; /* the return address */
    Ref callee;      /* of a direct call */
    Text target;     /* of an indirect one: an expression, or empty */
    uint32_t first_argument, argument_count;
    bool is_tail;
} CallSummary;

/* All that outlives the function's compilation. */
typedef struct DebugSummary {
    VECTOR(ScopeSummary) scopes;
    VECTOR(CodeRange) ranges;          /* the first is the whole function */
    VECTOR(VariableSummary) variables; /* parameters first, in their order */
    VECTOR(Location) locations;
    VECTOR(CallSummary) calls;
    VECTOR(CallArgument) arguments;
    Text line_program; /* in an object: all of its sequence but the first address */
    bool lists_calls;  /* `calls` has every call that the function makes */
    uint32_t die;      /* the function's entry, once it is made */
} DebugSummary;

/* Ranges of marks. */
typedef VECTOR(CodeRange) MarkRanges;

typedef struct Summarizer {
    Emitter *e;
    FunctionDebug *debug;
    Trace *trace;
    DebugSummary *summary; /* grows in the emitter's arena; its texts are in `results` */
    Arena *results;
    MarkRanges *scope_ranges; /* of each scope */
    Buffer expression;        /* the one that is being made */
} Summarizer;

CodePoint point_of_mark(const Summarizer *s, uint32_t mark);

/* holdings.c */
void find_holdings(Emitter *e);
/* Where the value is at the mark, or NO_PLACE. Lowers `*until` to the next mark at which that changes. */
Place place_at(const Trace *trace, Reg value, uint32_t mark, uint32_t *until);

/* types.c: the size of a structure or an array, or 0 for any other type. */
uint64_t bits_of_aggregate(const MetadataTable *table, const Metadata *type);

/* variables.c */
void summarize_variables(Summarizer *s);

/* expression.c. Each appends to `s->expression`, or returns false and appends nothing. `until` is as for place_at. */
bool describe_binding(Summarizer *s, const Binding *binding, uint32_t mark, uint32_t *until);
bool describe_value(Summarizer *s, const DebugOperand *operand, uint32_t mark);
bool describe_register(Summarizer *s, PhysReg reg);
/* Says that what went before describes the next so many bits of the variable. */
void put_piece(Buffer *out, uint32_t bits);
/* The operations of an expression that has no operands. False where one has no equal in DWARF. */
bool put_operations(Buffer *out, DebugExpression expression, unsigned address_bits);

/* lines.c */
/* The special opcodes start at OPCODE_BASE, and advance the line by one of LINE_RANGE numbers from LINE_BASE up. */
enum { LINE_BASE = -5, LINE_RANGE = 14, OPCODE_BASE = 13 };
Text encode_lines(Summarizer *s);
void print_row(Emitter *e, Row row);
