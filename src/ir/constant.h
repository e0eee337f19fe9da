/* Constants as the input writes them. In a function they become IR; in an initializer, bytes and relocations. */
#pragma once
#include "ir/op.h"
#include "ir/ref.h"
#include "ir/source_type.h"

typedef enum ConstantKind {
    CONSTANT_UNSET, /* referred to, but not yet read */
    CONSTANT_ZERO,
    CONSTANT_UNDEF,
    CONSTANT_SMALL,  /* `small`: an integer, sign-extended, or the bits of a float of at most 64; in every lane */
    CONSTANT_BYTES,  /* `bytes`: a wide scalar in every lane, or with `count`, that many simple elements */
    CONSTANT_LIST,   /* the members are the operands */
    CONSTANT_SPLAT,  /* operand 0 in every lane */
    CONSTANT_GLOBAL, /* `ref`: a global, or a block of one */
    CONSTANT_GEP,    /* the operands step through `pointee` */
    CONSTANT_CAST,   /* `op` is a CastKind */
    CONSTANT_OP,     /* `op` is an Op, with `predicate` for comparisons */
    CONSTANT_ASM,    /* only as a callee */
} ConstantKind;

/* Numbered as in bitcode. */
#define CAST_NAMES \
    "trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint inttoptr bitcast addrspacecast ptrtoaddr"
typedef enum CastKind {
    CAST_TRUNC,
    CAST_ZEXT,
    CAST_SEXT,
    CAST_FPTOUI,
    CAST_FPTOSI,
    CAST_UITOFP,
    CAST_SITOFP,
    CAST_FPTRUNC,
    CAST_FPEXT,
    CAST_PTRTOINT,
    CAST_INTTOPTR,
    CAST_BITCAST,
    CAST_ADDRSPACECAST,
    CAST_PTRTOADDR,
} CastKind;

typedef struct InlineAsm {
    Text text, constraints;
    bool is_intel, can_unwind;
} InlineAsm;

typedef struct Constant {
    uint8_t kind; /* a ConstantKind, which says which of the other fields count */
    union {
        uint8_t predicate;        /* of a CONSTANT_OP that compares */
        bool is_local_equivalent; /* of a CONSTANT_GLOBAL: any address in this library that leads to the function */
    };
    uint16_t op;
    uint32_t count; /* of operands, or of the elements in `bytes` */
    SourceType *type;
    const struct Constant **operands;
    union {
        int64_t small;
        const uint8_t *bytes; /* each element takes lane_bytes of its type */
        Ref ref;
        SourceType *pointee;
        const InlineAsm *assembly;
    };
} Constant;

/* What a linker can compute: plus - minus + offset, where either reference may be absent. */
typedef struct LinkValue {
    Ref plus, minus;
    int64_t offset;
} LinkValue;

/* As the modifier of `plus` in a difference: the linker may use a stub that jumps to the function. */
enum { LOCAL_EQUIVALENT = 30 };
/* As the modifier of `plus` in four bytes of data: its distance from the start of its section, or from that of the
 * executable or library. */
enum { SECTION_OFFSET = 29, IMAGE_OFFSET = 28 };

/* The value of a scalar of at most 64 bits. Fails where no linker could compute it. */
LinkValue evaluate_constant(Trap *trap, const Constant *constant);

/* Fails unless the operands of a list or a splat fit its type. */
void check_members(Trap *trap, const Constant *constant);

/* Writes a constant of simple type as OP_DATA holds it, into zeroed memory. False where it is not plain numbers. */
bool constant_to_lanes(Trap *trap, const Constant *constant, uint8_t *out);

/* Computes an integer operation on constants of `bits` bits, at most 64. False where it cannot, or must not. */
bool fold_integers(Op op, unsigned bits, int64_t a, int64_t b, int64_t *result);
/* The operands are sign-extended from one width. */
bool fold_icmp(Predicate predicate, int64_t a, int64_t b);

/* Moves one step into `*type` as getelementptr does, and returns the bytes that one unit of the index is worth.
 * For a struct, the index must be known, and the field's offset is returned instead. */
uint64_t step_into(Trap *trap, const SourceType **type, const int64_t *known_index);
