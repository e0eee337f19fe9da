/* Operations and their attributes. The generator shares this file, so rules name the same things as C does. */
#pragma once
#include "support/bits.h"

typedef enum Op {
#define OP(constant, name, operands, traits) OP_##constant,
#include "ir/ops.def"
#undef OP
    OP_TARGET /* a target's own operations are numbered from here, and are all VARIADIC */
} Op;

typedef enum OpTrait {
    FLOATING = 1 << 0,      /* belongs to no block: selection rebuilds it at each use */
    PINNED = 1 << 1,        /* stays where it is, though it may be dropped if unused */
    EFFECT = 1 << 2,        /* runs even if unused, and no load moves across it */
    VARIADIC = 1 << 3,      /* the operands are in the function's list pool */
    TERMINATOR = 1 << 4,    /* ends a block */
    COMMUTATIVE = 1 << 5,   /* its two operands may be exchanged */
    LANEWISE = 1 << 6,      /* on vectors, works on each lane alone */
    PREDICATE = 1 << 7,     /* gives an i1 for each lane */
    CONVERSION = 1 << 8,    /* the result's type does not follow from the operands' */
    HAS_ATTRIBUTE = 1 << 9, /* rules name its attribute */
} OpTrait;

typedef struct OpInfo {
    uint16_t traits;  /* of OpTrait */
    uint8_t operands; /* how many of `arg` it uses */
} OpInfo;

/* The last entry stands for all of a target's operations. */
extern const OpInfo op_infos[OP_TARGET + 1];

static inline const OpInfo *op_info(unsigned op) { return &op_infos[MIN(op, OP_TARGET)]; }
/* As rules write it. */
const char *op_name(unsigned op);
/* Whether the operation has any of the traits. */
static inline bool op_is(unsigned op, unsigned traits) { return op_info(op)->traits & traits; }

/* Each list of NAMES has the words for an enum's members, in their order; word_at and word_index read it. */

/* Predicates are numbered as in bitcode. That of an fcmp is the set of outcomes for which it holds, with FCMP_OEQ,
 * FCMP_OGT, FCMP_OLT and FCMP_UNO as its four bits. Integer orders come in fours: greater, greater or equal, less, and
 * less or equal. */
#define FCMP_NAMES "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"
#define ICMP_NAMES "eq ne ugt uge ult ule sgt sge slt sle"
typedef enum Predicate {
    FCMP_FALSE,
    FCMP_OEQ,
    FCMP_OGT,
    FCMP_OGE,
    FCMP_OLT,
    FCMP_OLE,
    FCMP_ONE,
    FCMP_ORD,
    FCMP_UNO,
    FCMP_UEQ,
    FCMP_UGT,
    FCMP_UGE,
    FCMP_ULT,
    FCMP_ULE,
    FCMP_UNE,
    FCMP_TRUE,
    ICMP_EQ = 32,
    ICMP_NE,
    ICMP_UGT,
    ICMP_UGE,
    ICMP_ULT,
    ICMP_ULE,
    ICMP_SGT,
    ICMP_SGE,
    ICMP_SLT,
    ICMP_SLE,
} Predicate;

/* The predicate that gives the same answer with the operands exchanged. */
static inline Predicate swap_predicate(unsigned predicate) {
    if (predicate < ICMP_EQ)
        return (Predicate)((predicate & FCMP_UEQ) | (predicate & FCMP_OGT) << 1 | (predicate & FCMP_OLT) >> 1);
    if (predicate <= ICMP_NE) return (Predicate)predicate;
    return (Predicate)(((predicate - ICMP_UGT) ^ (ICMP_ULT - ICMP_UGT)) + ICMP_UGT);
}

/* The predicate that gives the opposite answer. */
static inline Predicate invert_predicate(unsigned predicate) {
    if (predicate < ICMP_EQ) return (Predicate)(predicate ^ FCMP_TRUE);
    if (predicate <= ICMP_NE) return (Predicate)(predicate ^ (ICMP_EQ ^ ICMP_NE));
    return (Predicate)(((predicate - ICMP_UGT) ^ (ICMP_ULE - ICMP_UGT)) + ICMP_UGT);
}

static inline bool is_signed_predicate(unsigned predicate) { return predicate >= ICMP_SGT; }

#define ORDERING_NAMES "notatomic unordered monotonic acquire release acq_rel seq_cst"
typedef enum Ordering {
    ORDERING_NONE,
    ORDERING_UNORDERED,
    ORDERING_MONOTONIC,
    ORDERING_ACQUIRE,
    ORDERING_RELEASE,
    ORDERING_ACQ_REL,
    ORDERING_SEQ_CST,
} Ordering;

#define RMW_NAMES                                                                                                \
    "xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap usub_cond usub_sat " \
    "fmaximum fminimum"
typedef enum RmwKind {
    RMW_XCHG,
    RMW_ADD,
    RMW_SUB,
    RMW_AND,
    RMW_NAND,
    RMW_OR,
    RMW_XOR,
    RMW_MAX,
    RMW_MIN,
    RMW_UMAX,
    RMW_UMIN,
    RMW_FADD,
    RMW_FSUB,
    RMW_FMAX,
    RMW_FMIN,
    RMW_UINC_WRAP,
    RMW_UDEC_WRAP,
    RMW_USUB_COND,
    RMW_USUB_SAT,
    RMW_FMAXIMUM,
    RMW_FMINIMUM,
} RmwKind;

#define TLS_NAMES "none generaldynamic localdynamic initialexec localexec"
typedef enum TlsModel { TLS_NONE, TLS_GENERAL_DYNAMIC, TLS_LOCAL_DYNAMIC, TLS_INITIAL_EXEC, TLS_LOCAL_EXEC } TlsModel;

/* Whether code computes a symbol's address, or loads it from the global offset table. */
#define ACCESS_NAMES "direct got"
typedef enum SymbolAccess { ACCESS_DIRECT, ACCESS_GOT } SymbolAccess;

/* For the optimizer: an OP_ADD that the input made of two integers. Unlike a step of getelementptr, it need not point
 * into its first operand's object when memory passes it off as a pointer. */
enum { SUM_OF_INTEGERS = 1 };

/* What an OP_OBJECT_SIZE asks for: the least size that is possible in place of the greatest, and one that may be
 * computed as the program runs. */
enum { OBJECT_SIZE_LEAST = 1, OBJECT_SIZE_DYNAMIC = 2 };

/* The C library's names for what OP_MATH and OP_MATH2 compute. */
#define MATH_FUNCTIONS "pow atan2 sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10"
enum { BINARY_MATH_FUNCTIONS = 2 }; /* so many at the start take two operands */

/* The weakest ordering that gives what both give. */
static inline Ordering strongest_ordering(Ordering a, Ordering b) {
    return MIN(a, b) == ORDERING_ACQUIRE && MAX(a, b) == ORDERING_RELEASE ? ORDERING_ACQ_REL : MAX(a, b);
}
