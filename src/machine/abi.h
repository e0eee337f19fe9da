/* Calling conventions, as a target describes them. legalize/abi.c is the one driver that reads these descriptions: it
 * finds a call's convention, walks its arguments and results, and keeps the registers of a variadic function. */
#pragma once
#include "machine/passes.h"

enum { LONGEST_REGISTER_LIST = 24 };

/* Registers in the order in which they are taken. */
typedef struct RegisterList {
    uint8_t count;
    PhysReg items[LONGEST_REGISTER_LIST];
} RegisterList;

/* The arguments or the results of one signature, while they get their places. */
typedef struct Placement {
    const Function *function;
    Signature *signature;
    const RegisterList *banks; /* for each Bank */
    uint8_t taken[BANK_COUNT]; /* how many of each bank's registers are used up */
    uint8_t stacked;           /* how many values are on a register stack */
    RegSet given;              /* by give_free_register */
} Placement;

/* What the callee of a variadic call does with the registers that its named arguments left over. */
typedef struct VariadicModel {
    Type saved_types[BANK_COUNT];     /* of a saved register; void where that bank is not saved */
    int16_t bank_offsets[BANK_COUNT]; /* in the save area */
    uint16_t area_size; /* 0 where those offsets count from the arguments on the stack, which have room beside them */
    uint8_t area_alignment;
    bool obeys_noimplicitfloat; /* such a function saves no vector register */
    /* A musttail call passes this one on too, with that type; NO_REGISTER for none. */
    PhysReg forwarded_register;
    Type forwarded_type;
    /* Each position has a register in both banks, and only the general one is saved. A musttail call passes on both,
     * since the caller of a thunk may not know that it is variadic. */
    bool shares_positions;
    uint8_t list_size, list_alignment; /* of a va_list */
    void (*start_list)(Builder *b, Value list);
    Value (*next_argument)(Builder *b, Type type, Value list);
} VariadicModel;

/* How C passes a value, in the terms of IR. A front end says that in the IR that it makes, and the library does it for
 * a C function's type. */
typedef enum CWay {
    C_AS_IT_IS,
    C_IN_PIECES,    /* each piece is a value of its own, read from the bytes; there may be none */
    C_AS_ARRAY,     /* likewise, but an argument's pieces have one type, and stay together */
    C_BY_VALUE,     /* byval */
    C_BY_REFERENCE, /* the address of a copy; for a result, sret */
    C_UNKNOWN,      /* lathe does not know */
} CWay;

enum { MOST_C_PIECES = 4 };

typedef struct CPassing {
    CWay way;
    unsigned count;
    Leaf pieces[MOST_C_PIECES];
    uint32_t alignment;  /* of C_BY_VALUE */
    bool is_extended;    /* a narrow integer is, as its sign says */
    bool extends_signed; /* and this one whatever its sign */
} CPassing;

/* One signature, while its result and then its arguments are classified. */
typedef struct CSignatureState {
    bool is_result, is_variadic; /* of the value at hand */
    unsigned taken[BANK_COUNT];  /* registers */
} CSignatureState;

static inline void add_c_piece(CPassing *passing, Type type, uint64_t offset) {
    passing->pieces[passing->count++] = (Leaf){type, offset};
}

/* Whether the callee takes the arguments off the stack. Then a tail call may have more of them than its caller. */
typedef enum Popping { POPS_NEVER, POPS_WITH_TAILCALLOPT, POPS_ALWAYS } Popping;

typedef struct CallingConvention {
    RegisterList arguments[BANK_COUNT], results[BANK_COUNT];
    /* For arguments with these attributes; NO_REGISTER where they are placed like any other. */
    PhysReg sret_register, nest_register, swiftself_register;
    PhysReg count_register; /* a variadic call sets it to the number of vector registers taken; or NO_REGISTER */
    RegSet preserved;       /* by the callee, but for those that carry its results */
    uint8_t least_stack_size;
    uint8_t popping; /* a Popping */
    bool refuses_musttail, refuses_variadics;
    bool packs_masks;                            /* see Passing */
    bool uses_up_arguments;                      /* their registers are not preserved either */
    const struct CallingConvention *if_variadic; /* the rules that then hold instead; may be null */
    /* Places one argument, or several that must stay together, and returns how many. */
    uint32_t (*place_argument)(Placement *placement, Passing *passing);
    /* False where there is no room, so that all results go through memory. */
    bool (*place_result)(Placement *placement, Passing *passing);
    /* Whether a pointer to a copy travels in the argument's place. May be null. */
    bool (*passes_indirectly)(const Passing *passing);
    const VariadicModel *variadics;
    /* Only C's own convention needs this. The type has a size, its integers have 1, 8, 16, 32, 64 or 128 bits, and its
     * vectors 16 bytes. `leaves` lists its simple values, or is null where it has more than 64 bytes. */
    CPassing (*classify)(CSignatureState *state, const SourceType *type, const Leaf *leaves);
} CallingConvention;

typedef struct KnownConvention {
    Convention number;
    const CallingConvention *rules; /* null ends a list */
} KnownConvention;

/* What holds for all of a platform's conventions. */
typedef struct Abi {
    const KnownConvention *conventions; /* C's comes first; any other is refused */
    const char *variadic_environment;   /* the only one in a triple whose variadic calls these are; null for any */
    bool extends_bits;      /* zeroext and signext can be relied on, and even a bare i1 is sent as a byte of 0 or 1 */
    bool promotes_vectors;  /* a vector of integers that is smaller than a register travels in wider lanes */
    bool promotes_bfloat;   /* it travels as a float */
    bool spreads_masks;     /* a vector of i1 travels in 64-bit registers, with up to eight lanes in each */
    bool returns_sret;      /* a function gives back the address of its hidden result */
    bool has_eh_return;     /* its frames and its calls heed a signature's `is_eh_return` */
    bool passes_float_bits; /* a float without a register, or a vector of halves, travels as integers */
    /* Integers, and vectors of them, that would take more registers than this stay one piece, for `passes_indirectly`.
     * Each lane then fills whole words. 0 for no limit. */
    uint8_t most_words;
    /* With `has_eh_return`: how many words at the top of the frame the jump to the handler reloads and passes as
     * arguments, before the new stack pointer. */
    uint8_t handler_words;
    FeatureSet float_features;    /* without any of these, floats travel as integers; 0 where they never do */
    PhysReg landing_registers[2]; /* the exception and the selector */
    PhysReg tail_call_register;   /* holds the callee of an indirect tail call */
    PhysReg spare_call_register;  /* does so where an argument has that one, which only some conventions allow */
    RegSet call_clobbers;         /* what a caller assumes to be lost, even where the callee preserves more than C */
    RegSet partly_preserved;      /* a call keeps only their low `preserved_bytes` */
    uint8_t preserved_bytes;
    Type runtime_i128; /* the type that an i128 has for the runtime's routines; void for its own */
} Abi;

static inline bool passes_argument_in(const Signature *signature, PhysReg reg) {
    FOR_EACH(passing, signature->arguments)
        if (passing->reg == reg) return true;
    return false;
}

static inline Bank bank_of(Type type) { return is_scalar_int(type) ? BANK_GENERAL : BANK_VECTOR; }

static inline unsigned registers_left(const Placement *placement, Bank bank) {
    return placement->banks[bank].count - placement->taken[bank];
}

/* Gives the value the bank's next register. False where there is none. */
static inline bool give_register(Placement *placement, Bank bank, Passing *passing) {
    if (!registers_left(placement, bank)) return false;
    passing->reg = placement->banks[bank].items[placement->taken[bank]++];
    return true;
}

/* For a convention in which types share a bank in different orders: gives the value the first register that is free
 * among `count` from the position `first` on. False where there is none. */
static inline bool give_free_register(Placement *placement, Bank bank, unsigned first, unsigned count,
                                      Passing *passing) {
    for (unsigned i = first; i < first + count; i++) {
        PhysReg reg = placement->banks[bank].items[i];
        if (placement->given & REG_BIT(reg)) continue;
        placement->given |= REG_BIT(reg);
        passing->reg = reg;
        return true;
    }
    return false;
}

static inline bool is_narrow_int(const Passing *passing) {
    return passing->was_narrow || (is_scalar_int(passing->type) && type_bits(passing->type) <= 16);
}

/* preserve_none's rule: an integer takes the first free general register among `count` from the position `first` on,
 * and so does the address of a byval argument. False where C's rule is to place it, with no general register left. */
bool place_in_any_general(Placement *placement, unsigned first, unsigned count, Passing *passing);

/* For a convention that has no place for the argument. */
_Noreturn void refuse_argument(const Placement *placement, const Passing *passing);

/* Gives the argument the next `size` bytes of the stack at that alignment. */
static inline void give_stack(Placement *placement, Passing *passing, uint64_t size, uint64_t alignment) {
    enum { LARGEST_ARGUMENTS = 1 << 29 };
    uint64_t offset = align_up(placement->signature->stack_size, alignment);
    if (offset + size > LARGEST_ARGUMENTS)
        fail(placement->function->trap, "arguments of more than 2^29 bytes are not supported");
    passing->reg = NO_REGISTER;
    passing->offset = (uint32_t)offset;
    placement->signature->stack_size = (uint32_t)(offset + size);
}

/* Makes a float travel as the bits of a word, or an i32 sign-extended to one. A convention that calls this clears
 * `fills_word` of every other piece. */
static inline void fill_word(Placement *placement, Passing *passing) {
    passing->fills_word = true;
    placement->signature->has_filled_words = true;
}

/* The usual rule for a result. */
static inline bool place_in_bank(Placement *placement, Passing *passing) {
    return give_register(placement, bank_of(passing->type), passing);
}
