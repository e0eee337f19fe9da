/* A target is a composition of parts that vary apart, and all that shared code knows of a machine. A new instruction
 * set brings its own of most. A new system on a known one brings an `abi`, a `platform` and perhaps a `frame`. Each
 * part has a header in this folder, and none is null. */
#pragma once
#include "machine/abi.h"
#include "machine/cpus.h"
#include "machine/encoder.h"
#include "machine/frame_model.h"
#include "machine/hardening.h"
#include "machine/lowering.h"
#include "machine/platform.h"
#include "machine/registers.h"
#include "machine/selection.h"
#include "machine/syntax.h"

typedef struct Target {
    const char *names; /* the spellings of its architecture, in triples and in -march; the first is shown */
    const Isa *isa;
    const CpuModel *cpus;
    const RegisterFile *registers;
    const Lowering *lowering;
    const Costs *costs;
    const Selection *selection;
    const Abi *abi;
    const FrameModel *frame;
    const Finishing *finishing;
    const Encoder *encoder;
    const Syntax *syntax;
    const Hardening *hardening;
    const Platform *platform;
} Target;

static inline const Target *target_of(const Function *function) { return function->module->target; }
static inline bool has_features(const Function *function, FeatureSet wanted) {
    return (function->features & wanted) == wanted;
}
static inline unsigned class_of(const Function *function, Type type) {
    return target_of(function)->registers->class_of(type, function->features);
}
/* Fails where the target lacks the signature's convention. */
const CallingConvention *convention_of(const Function *function, const Signature *signature);
/* What a function with that signature must leave as it found it. Its results have been placed. */
RegSet preserved_registers(const Function *function, const Signature *signature);
/* Whether a function with that signature takes its arguments off the stack. */
bool pops_arguments(const Function *function, const Signature *signature);
/* Whether the function's convention is one whose programs count on calls that are marked `tail` being jumps. */
bool promises_tail_calls(const Function *function);
/* What a call with that signature may change. */
RegSet clobbered_registers(const Function *function, const Signature *signature);
/* Whether the function keeps a frame pointer, and whether that register is at least left alone. */
bool uses_frame_pointer(const Function *function);
bool reserves_frame_pointer(const Function *function);
/* The register that the function's prologue may change to probe the stack. */
PhysReg probe_register(const Function *function);
/* What the stack pointer must be aligned to in the function's body, and whether its prologue must see to that. */
int64_t body_alignment(const Function *function);
bool realigns_stack(const Function *function);
int64_t outgoing_size(const Function *function);

static inline bool has_spread_code(const Module *module) {
    return module->code_model == CODE_MODEL_LARGE && module->target->platform->spreads_large_code;
}

/* In a kernel, a jump table holds whole addresses, which is what its tools look for. */
static inline int64_t has_kernel_addresses(const Function *function) {
    return function->module->code_model == CODE_MODEL_KERNEL && !function->module->is_pic;
}

static inline bool needs_alignment(const Function *function) {
    const Lowering *lowering = target_of(function)->lowering;
    return lowering->needs_alignment || function->features & lowering->alignment_feature;
}

static inline const char *isa_string(const Isa *isa, uint32_t offset) { return isa->strings + offset; }

/* Returns 0 where the target has no operation of that name, with or without the types at its end. */
unsigned find_target_operation(const Target *target, Text name);
const char *operation_name(const Target *target, unsigned op);
/* Where the entries for that text start, if there are any. */
unsigned first_mnemonic(const Isa *isa, Text text);
/* Applies a list such as "+avx2,-fma". Returns the first name that lathe has no use for, or nothing. */
Text apply_features(const Isa *isa, Text list, FeatureSet *features);

/* Escapes for any target's rules. */
static inline int64_t optimizes(const Function *function) { return function->optimizes; }
static inline int64_t is_all_in_reach(const Function *function) { return function->module->is_all_in_reach; }
static inline int64_t usual_stack_alignment(const Function *function) { return function->module->stack_alignment; }

/* For rules: whether the register of a narrow value already holds its extension to 32 bits, as that of an argument or
 * a result does by its attribute. */
static inline bool arrives_extended(const Function *function, Value value, unsigned attribute) {
    return inst_of(function, value)->op == OP_TRUNC && inst_of(function, value)->attribute == attribute;
}

/* For generated code: whether a value is in the registers of that class. */
static inline bool shares_registers(const Function *function, Type type, unsigned class) {
    const RegClass *classes = target_of(function)->registers->classes;
    unsigned own = class_of(function, type);
    return own && classes[own].registers == classes[class].registers;
}
