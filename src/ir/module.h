/* A module's skeleton: its globals, and where each function's body lies in the input. Workers only read it. */
#pragma once
#include "ir/attributes.h"
#include "ir/metadata.h"
#include "support/map.h"

typedef uint64_t FeatureSet; /* a bit for each of the target's CPU features */

typedef enum GlobalKind { GLOBAL_UNDEFINED, GLOBAL_FUNCTION, GLOBAL_VARIABLE, GLOBAL_ALIAS, GLOBAL_IFUNC } GlobalKind;

#define LINKAGE_NAMES \
    "external extern_weak available_externally weak weak_odr linkonce linkonce_odr common appending internal private"
typedef enum Linkage {
    LINKAGE_EXTERNAL,
    LINKAGE_EXTERN_WEAK,
    LINKAGE_AVAILABLE_EXTERNALLY,
    LINKAGE_WEAK,
    LINKAGE_WEAK_ODR,
    LINKAGE_LINKONCE,
    LINKAGE_LINKONCE_ODR,
    LINKAGE_COMMON,
    LINKAGE_APPENDING,
    LINKAGE_INTERNAL,
    LINKAGE_PRIVATE,
} Linkage;

#define VISIBILITY_NAMES "default hidden protected"
typedef enum Visibility { VISIBILITY_DEFAULT, VISIBILITY_HIDDEN, VISIBILITY_PROTECTED } Visibility;

/* Numbered as in bitcode. */
typedef enum Convention {
    CONVENTION_C = 0,
    CONVENTION_FAST = 8,
    CONVENTION_COLD = 9,
    CONVENTION_GHC = 10,
    CONVENTION_PRESERVE_MOST = 14,
    CONVENTION_PRESERVE_ALL = 15,
    CONVENTION_TAIL = 18,
    CONVENTION_PRESERVE_NONE = 21,
    CONVENTION_STDCALL = 64,
    CONVENTION_FASTCALL = 65,
    CONVENTION_THISCALL = 70,
    CONVENTION_SYSV64 = 78,
    CONVENTION_WIN64 = 79,
    CONVENTION_INTERRUPT = 83,
    CONVENTION_REGCALL = 92,
    CONVENTION_VECTOR_PCS = 97,
    CONVENTION_KEEPS_ALL = 1024, /* lathe's own: C's, in a function that is "no_caller_saved_registers" */
} Convention;

/* False where the word names no calling convention. */
bool find_convention(Text name, unsigned *convention);
const char *convention_name(Arena *arena, unsigned convention);

#define FRAME_POINTER_NAMES "none reserved non-leaf non-leaf-no-reserve all"
typedef enum FramePointer {
    FRAME_POINTER_NONE,
    FRAME_POINTER_RESERVED,      /* none is set up, but its register is left alone */
    FRAME_POINTER_NON_LEAF,      /* functions that call have one, and the others leave its register alone */
    FRAME_POINTER_NON_LEAF_FREE, /* functions that call have one, and the others may use its register */
    FRAME_POINTER_ALL
} FramePointer;

/* Which registers a function zeroes as it returns. ZERO_SOME alone means all that it may; each other bit narrows that.
 */
enum { ZERO_SOME = 1, ZERO_ONLY_USED = 2, ZERO_ONLY_GENERAL = 4, ZERO_ONLY_ARGUMENTS = 8 };

/* How far apart code and data may lie. Small: all within an instruction's reach. Kernel: likewise, at the top of the
 * address space. Medium: large variables anywhere. Large: everything anywhere. */
#define CODE_MODEL_NAMES "small kernel medium large"
typedef enum CodeModel { CODE_MODEL_SMALL, CODE_MODEL_KERNEL, CODE_MODEL_MEDIUM, CODE_MODEL_LARGE } CodeModel;

/* Where the stack protector's value is, if not in the target's usual place: at an offset from a register, or from a
 * symbol, or from both. */
typedef struct StackGuard {
    Text reg, symbol;
    int32_t offset;
} StackGuard;

/* What CPU features ask for, besides instructions. */
typedef enum FeatureRequest {
    WANTS_RETPOLINES = 1,        /* indirect branches go through thunks that stop speculation */
    WANTS_EXTERNAL_THUNKS = 2,   /* and another object defines those */
    WANTS_TRAP_AFTER_RETURN = 4, /* so that speculation cannot go straight on */
    WANTS_TRAP_AFTER_JUMP = 8,   /* likewise, after an indirect one */
    WANTS_FENCED_TRANSFERS = 16, /* a return or an indirect branch waits until its address is truly loaded */
    WANTS_FENCED_ACCESSES = 32,  /* so does every access to memory, and every other branch */
    WANTS_TAGGED_GLOBALS = 64,   /* the high bits of a variable's address may hold a tag */
} FeatureRequest;

/* What a function's string attributes and the command line ask for. */
typedef struct FunctionOptions {
    FeatureSet features;
    uint64_t fixed_registers; /* a bit for each that the program keeps to itself */
    uint64_t saved_registers; /* and for each that a callee preserves, whatever its convention */
    FramePointer frame_pointer;
    uint32_t protector_buffer_size; /* the size from which an array of bytes counts as a SLOT_BUFFER */
    uint32_t probe_size;            /* 0 for no stack probes */
    bool realign_stack;             /* the stack may be misaligned on entry */
    bool no_jump_tables, no_tail_calls, keeps_memcmp_calls;
    bool marks_branch_targets;              /* so that the CPU can refuse an indirect branch to anywhere else */
    bool signs_saved_return;                /* the return address is signed where it is saved on the stack */
    bool signs_any_return;                  /* it is signed in every case */
    bool signs_with_b_key;                  /* and not with the A key */
    bool calls_fentry;                      /* before its prologue, for a tracer */
    bool is_redirectable;                   /* its first instruction is long enough to be replaced by a short jump */
    uint8_t requests;                       /* of FeatureRequest */
    bool keeps_all_registers;               /* for its caller, but those of its results */
    bool rounds_products;                   /* llvm.fmuladd is not fused */
    bool refuses_estimates;                 /* of reciprocals, whatever the fast-math flags allow */
    uint8_t fast_math;                      /* the FastMath flags that each operation has, besides its own */
    uint8_t zeroed_registers;               /* of the ZERO_ bits; 0 for none */
    uint16_t nops_before, nops_after;       /* its entry, to be patched */
    Text patch_section;                     /* that lists such entries */
    Text entry_hook, exit_hook;             /* functions to call as it starts and ends; may be empty */
    Text inner_entry_hook, inner_exit_hook; /* a second pair, which run within the first */
    Text refused;                           /* an attribute that lathe cannot honour */
} FunctionOptions;

/* Whether a symbol comes from a DLL, or is offered by one. Numbered as in bitcode. */
#define STORAGE_NAMES "default dllimport dllexport"
typedef enum Storage { STORAGE_USUAL, STORAGE_IMPORTED, STORAGE_EXPORTED } Storage;

/* Which of the groups with one name the linker keeps. In the order of bitcode's numbers. */
#define COMDAT_SELECTION_NAMES "any exactmatch largest nodeduplicate samesize"
typedef enum ComdatSelection {
    COMDAT_ANY,
    COMDAT_EXACT_MATCH,
    COMDAT_LARGEST,
    COMDAT_NO_DEDUPLICATE,
    COMDAT_SAME_SIZE
} ComdatSelection;

/* A group of sections that the linker keeps or drops as one. */
typedef struct Comdat {
    Text name;
    bool is_defined;
    ComdatSelection selection;
} Comdat;

/* A function, a variable, an alias or an ifunc, whether defined or only declared. */
typedef struct Global {
    Text name, section;
    /* Such as "hot". Bitcode has that of a function in its body, so it is set when that is read. */
    Text section_prefix;
    uint8_t kind;       /* a GlobalKind */
    uint8_t linkage;    /* a Linkage */
    uint8_t visibility; /* a Visibility */
    uint8_t storage;    /* a Storage */
    uint8_t tls_model;  /* the TlsModel that the input asks for */
    bool is_defined;    /* has a body or an initializer, and lathe is to emit it */
    bool is_constant, is_dso_local, has_unnamed_address;
    bool is_far;            /* a variable that may lie beyond an instruction's reach */
    bool states_distance;   /* the input has set `is_far`, either way */
    bool is_dropped;        /* the optimizer has found that nothing needs it */
    bool is_filled_outside; /* externally_initialized: it may not start with its initializer */
    bool is_retained;       /* named by llvm.used */
    bool calls_startup;     /* it is main, on a platform with a `startup_routine` */
    bool is_intrinsic;      /* named llvm.* */
    bool is_excluded;       /* is for tools, and the linker leaves it out */
    bool is_associated;     /* the linker keeps it just when it keeps `associate` */
    bool is_absolute;       /* its address may be any number, null included */
    bool is_tagged;         /* the high bits of its address may hold a tag */
    bool has_type_hash;     /* like `section_prefix`, this and the next may be set only when the body is read */
    uint32_t type_hash;     /* for KCFI */
    Ref associate;          /* may be absent */
    uint16_t convention;    /* a Convention */
    uint16_t intrinsic;     /* see intrinsics.h; 0 for one that lathe does not know */
    uint16_t target_op;     /* for an intrinsic of the target */
    bool target_op_has_effect;
    uint32_t comdat;         /* an index into the module's, plus 1 */
    uint64_t alignment;      /* 0 where not given */
    SourceType *type;        /* of the value, or of the function */
    const Constant *address; /* the constant by which operands name it */
    const Constant *value;   /* the initializer, aliasee or resolver */
    const Constant *personality;
    const Constant *prefix, *prologue; /* data to put just before a function's entry, and just after it */
    const Constant *assembly;          /* that stands for an intrinsic of the target */
    GlobalId personality_cell;         /* the variable through which unwind tables name the personality */
    const AttributeList *attributes;
    const FunctionOptions *options;
    const char *refused;     /* a property that lathe cannot honour */
    const char *position;    /* in a textual input */
    MetadataId subprogram;   /* of a declaration, or of any function in text */
    uint32_t metadata_shift; /* that of the nodes which its body owns */
    uint64_t body_start;     /* as the reader counts */
    uint64_t body_size;      /* in bytes of bitcode, or what text of that length is worth */
} Global;

typedef struct ModuleFlag {
    Text key, text;
    int64_t number;
} ModuleFlag;

typedef struct NamedMetadata {
    Text name;
    IndexVector members; /* at least one */
} NamedMetadata;

typedef struct Module {
    Arena *arena;
    Text input; /* the bitcode or text that it was read from */
    Text triple, layout_string, source_name, assembly;
    DataLayout layout;
    SourceType *pointer; /* the type `ptr` */
    SourceType *segment_pointers[SEGMENT_COUNT];
    VECTOR(Global *) globals;
    Map global_ids;    /* by name, plus 1 */
    IndexVector order; /* the globals as the input defines them */
    VECTOR(Comdat) comdats;
    VECTOR(ModuleFlag) flags;
    VECTOR(NamedMetadata) named_metadata;
    TextVector producers, command_lines; /* that made the module: llvm.ident and llvm.commandline */
    TextVector linker_options;           /* llvm.linker.options */
    MetadataTable metadata;              /* text fills it only for debug information */
    VECTOR(DescribedGlobal) described;
    unsigned dwarf_version;       /* 0 without debug information */
    const uint32_t *file_numbers; /* in the line table, of each node that is a file */
    TextVector files;             /* their paths, from number 1 on */
    bool has_debug_frames;        /* no function needs to be unwound, so only debuggers are told how */
    /* For functions that do not say. */
    bool marks_branch_targets, signs_saved_return, signs_any_return, signs_with_b_key;

    bool has_shadow_stack;   /* the CPU may check returns against a second stack */
    bool has_tagged_globals; /* some function has WANTS_TAGGED_GLOBALS */
    bool checks_call_types;  /* KCFI */
    bool pads_thunk_calls;   /* a jump to another object's thunk is long enough to be replaced by what the thunk does */
    StackGuard guard;
    unsigned stack_alignment;
    unsigned body_alignment;     /* each function aligns the stack so, where that is more; may be 0 */
    uint64_t function_alignment; /* the least; may be 0 */
    uint64_t large_data_size;    /* above the small code model, larger variables may lie anywhere */
    Text trap_function;          /* for traps that name none; may be empty */
    unsigned small_data_size;    /* variables up to this size are addressed from the global pointer */
    FeatureSet features;         /* of all its functions together */
    CodeModel code_model;
    bool is_all_in_reach; /* the model is the small one, and no variable is far or tagged */
    bool is_pic, is_pie;
    bool is_in_memory; /* for a JIT */
    bool optimizes;
    bool has_remarks;           /* the optimizer tells the user of lines, even where no debug information is written */
    bool runs_optimizer;        /* -optimize-ir */
    bool allows_interposition;  /* another library may replace an exported function with one that does otherwise */
    bool traps_unreachable;     /* `unreachable` becomes a trap, and not nothing */
    bool keeps_library_calls;   /* -disable-simplify-libcalls */
    bool guarantees_tail_calls; /* -tailcallopt */
    bool runtime_uses_got;      /* calls to the runtime avoid the PLT */
    const struct Target *target;
    const struct Reader *reader; /* what the reader needs to read a body later */
} Module;

static inline Global *module_global(const Module *module, GlobalId id) { return module->globals.items[id]; }
static inline GlobalId id_of(const Global *global) { return global->address->ref.owner; }
static inline bool names_function(const Module *module, Ref ref) {
    return ref.kind == REF_GLOBAL && module_global(module, ref.owner)->type->shape == SHAPE_FUNCTION;
}
static inline bool has_local_linkage(const Global *global) { return global->linkage >= LINKAGE_INTERNAL; }
static inline bool has_weak_linkage(const Global *global) {
    return global->linkage == LINKAGE_EXTERN_WEAK ||
           (global->linkage >= LINKAGE_WEAK && global->linkage <= LINKAGE_LINKONCE_ODR);
}

static inline bool may_be_null(const Global *global) {
    return global->linkage == LINKAGE_EXTERN_WEAK || global->is_absolute;
}

/* Whether the symbol's address is certain to be within this executable or library. */
static inline bool is_near(const Global *global) {
    if (may_be_null(global) || global->is_tagged || global->kind == GLOBAL_IFUNC) return false;
    return global->is_dso_local || global->visibility != VISIBILITY_DEFAULT || has_local_linkage(global);
}

static inline bool is_far_away(const Module *module, const Global *global) {
    return global->is_far || module->code_model == CODE_MODEL_LARGE;
}

/* The target chooses how to get any address that is not direct. */
static inline SymbolAccess symbol_access(const Module *module, const Global *global) {
    return is_near(global) && !is_far_away(module, global) ? ACCESS_DIRECT : ACCESS_GOT;
}

static inline bool has_own_guard(const Module *module) { return module->guard.reg.size || module->guard.symbol.size; }

static inline bool may_be_unwound(const Global *function) {
    uint32_t flags = function->attributes->function.flags;
    return flags & ATTR_UWTABLE || !(flags & ATTR_NOUNWIND) || function->personality;
}

/* Whether the variable is addressed from the global pointer. */
static inline bool is_small_data(const Module *module, const Global *global) {
    if (global->kind != GLOBAL_VARIABLE || !global->type->sized) return false;
    if (!global->type->size || global->type->size > module->small_data_size) return false;
    return !global->is_constant && !global->tls_model && !global->section.size && !global->comdat &&
           global->linkage != LINKAGE_COMMON && !may_be_null(global);
}

/* In the JIT, this function gives the address of a thread-local from that of its symbol. */
#define THREAD_ADDRESS_NAME "lathe.thread_address"

/* Adds a global without a name. */
GlobalId add_global(Module *module);
/* Gives a global that name, or one like it that is not taken. */
void name_global(Module *module, GlobalId id, Text name);
/* Returns null where there is none. */
const Global *find_global(const Module *module, Text name);
const ModuleFlag *find_module_flag(const Module *module, const char *key);
const NamedMetadata *find_named_metadata(const Module *module, const char *name);
/* Where the strings of that named metadata are kept, or null if they are not. */
TextVector *recorded_strings(Module *module, Text name);
/* Notes the !associated of a global. The constant is null where the node is empty. */
void associate_global(Module *module, GlobalId id, const Constant *associate);
/* The number in a constant that is to be one of KCFI's hashes. Fails where it is null or no i32. */
uint32_t type_hash_in(Trap *trap, const Constant *constant);
/* Notes the !kcfi_type of a function. */
void set_type_hash(Trap *trap, Global *function, const Constant *hash);
/* Notes the !dbg of a global. */
void describe_global(Module *module, GlobalId id, MetadataId node);
/* The cheapest model that is right for the variable in this kind of output. */
TlsModel tls_model(const Module *module, const Global *global);
