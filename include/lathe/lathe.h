/* Lathe: reads or builds LLVM IR, and compiles it to an object, to assembly, or into the running process.
 *
 * Threads. A context, with all that was made from it, is for one thread at a time. Contexts are independent.
 *
 * Errors. A function that fails returns null or false, and lathe_error says why. Nothing here prints or exits.
 * Once building a module has failed, every later call on that module fails with the same message, and null may be
 * passed on as any handle. So it is enough to check the call that verifies or compiles it.
 *
 * Memory. Types, values, blocks and variables live as long as their module. Text and arrays that are passed in are
 * copied, unless a function says otherwise. Text that is returned lasts until the next call on its context.
 *
 * Instructions, properties and attributes mean what LLVM's language reference says. */
#ifndef LATHE_LATHE_H
#define LATHE_LATHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct LatheContext LatheContext;
typedef struct LatheModule LatheModule;
typedef struct LatheType LatheType;
typedef struct LatheValue LatheValue;
typedef struct LatheBlock LatheBlock;
typedef struct LatheVariable LatheVariable;
typedef struct LatheJit LatheJit;
typedef struct LatheCode LatheCode;

/* ---- Contexts ---- */

/* As in "1.2.3". */
const char *lathe_version(void);
/* Null where memory is lacking. */
LatheContext *lathe_context_create(void);
/* Also frees the modules and JITs that it still has. Does nothing with null. */
void lathe_context_free(LatheContext *context);
/* For threads that share a context, as those do that make first calls into its JIT; see lathe_jit_declare. Each holds
 * the lock around its calls on the context and on all that was made from it. A thread may take it several times.
 * One that forks while it holds the lock holds it in the child too. */
void lathe_context_lock(LatheContext *context);
void lathe_context_unlock(LatheContext *context);
/* The last failure, as one line without a newline. Empty where there was none. */
const char *lathe_error(const LatheContext *context);
/* The last compilation's warnings, each a line. */
const char *lathe_warnings(const LatheContext *context);
/* What the options print-after and time-passes gathered in the last compilation. */
const char *lathe_report(const LatheContext *context);
/* Sets an option for later compilations. Names and values are those of the lathe program's flags, as in "O" and "0".
 * A switch takes "true", "false", or null for true. Each "mattr" and "print-after" adds to those before.
 * A context starts with O=2, filetype=obj, relocation-model=pic, j=1 and system-assembler=none. Until optimize-ir is
 * set, it holds for modules that are built, and not for those that are read. */
bool lathe_set_option(LatheContext *context, const char *name, const char *value);
/* The name of the option with that index, or null past the last. `*values` gets its choices between spaces, a word for
 * its value, or null for a switch, and `*help` a line about it. Either may be null. All three last for ever. */
const char *lathe_describe_option(unsigned index, const char **values, const char **help);

/* ---- Modules. `name` is for messages. ---- */

/* An empty module, to be built. */
LatheModule *lathe_module_create(LatheContext *context, const char *name);
/* Reads and verifies bitcode or text. Nothing can be added to such a module. */
LatheModule *lathe_module_parse(LatheContext *context, const char *name, const void *data, size_t size);
/* Only copies the input. It is read, and any fault is reported, when the module is verified or compiled. */
LatheModule *lathe_module_load(LatheContext *context, const char *name, const void *data, size_t size);
/* Like lathe_module_load, but from a file, which must not change while the module lives. "-" is standard input. */
LatheModule *lathe_module_open(LatheContext *context, const char *path);
/* Frees the module. Code that a JIT made of it stays. Does nothing with null. */
void lathe_module_free(LatheModule *module);
/* Checks types, operands and dominance, for the target that is named by the options or else by the module. */
bool lathe_verify(LatheModule *module);
/* A module that was built, as LLVM's text, even where it is unfinished or building it has failed. It is not checked.
 * One that was read gives its functions in lathe's own IR, whose form may change, and which cannot be read back. */
const char *lathe_print(LatheModule *module);
/* An object or assembly text, as the options say, followed by a NUL. `*size` gets its size, unless `size` is null.
 * The result lasts until the context next compiles, verifies or prints. The module can be compiled again. */
const void *lathe_compile(LatheModule *module, size_t *size);
/* The same into a file, which appears whole or not at all. "-" is standard output. */
bool lathe_compile_to_file(LatheModule *module, const char *path);

/* ---- Types. Two types of the same structure are the same. ---- */

typedef enum LatheFloat { LATHE_HALF, LATHE_BFLOAT, LATHE_FLOAT, LATHE_DOUBLE, LATHE_X86_FP80, LATHE_FP128 } LatheFloat;

/* Only for a function's result. */
LatheType *lathe_void_type(LatheModule *module);
/* From 1 to 131,072 bits. */
LatheType *lathe_int_type(LatheModule *module, unsigned bits);
LatheType *lathe_float_type(LatheModule *module, LatheFloat format);
LatheType *lathe_pointer_type(LatheModule *module);
/* Of integers, floats or pointers. */
LatheType *lathe_vector_type(LatheType *element, unsigned lanes);
LatheType *lathe_array_type(LatheType *element, uint64_t count);
/* Laid out as the target's C lays it out, or with `is_packed` without padding. */
LatheType *lathe_struct_type(LatheModule *module, LatheType *const *fields, size_t count, bool is_packed);
/* As in LLVM, a struct is passed as its members, which is not how C passes it. */
LatheType *lathe_function_type(LatheType *result, LatheType *const *parameters, size_t count, bool is_variadic);
/* A function of this type is declared, defined and called as the target's C does it, with structs by value. Its
 * parameters, arguments and result are values of the types given here. The module is then bound to the target that the
 * options name now, and cannot be compiled for another. */
LatheType *lathe_c_function_type(LatheType *result, LatheType *const *parameters, size_t count, bool is_variadic);
/* The integer type, with a sign for debuggers and for C's functions. Those need one for 8 and 16 bits. */
LatheType *lathe_c_int_type(LatheModule *module, unsigned bits, bool is_signed);
/* The pointer type, which a debugger follows to a value of `type`. */
LatheType *lathe_pointer_to(LatheType *type);
/* The same type, with a name for debuggers. `fields` is null, or names each field of a struct. */
LatheType *lathe_named_type(LatheType *type, const char *name, const char *const *fields, size_t count);
/* That of a function or a global is the pointer type. */
LatheType *lathe_type_of(LatheValue *value);

/* ---- Constants. Any function of their module may use them. ---- */

/* Truncated or sign-extended to an integer type; for a vector, in every lane. For the pointer type, an address. */
LatheValue *lathe_int(LatheType *type, int64_t value);
/* Rounded to a float or a double, or to each lane of them. Other formats take lathe_bytes. */
LatheValue *lathe_float(LatheType *type, double value);
/* A number, or an array or a vector of numbers, from its bytes in little-endian order. The elements of an array or a
 * vector have 1, 2, 4 or 8 bytes. `size` is exactly that of all the bits, in bytes. */
LatheValue *lathe_bytes(LatheType *type, const void *data, size_t size);
/* The address of a private, constant copy of the text, with its NUL. */
LatheValue *lathe_string(LatheModule *module, const char *text);
/* All zeros, of any type with a size. */
LatheValue *lathe_zero(LatheType *type);
/* Any value of the type. */
LatheValue *lathe_undefined(LatheType *type);
/* A struct, an array or a vector, from one constant for each member. */
LatheValue *lathe_aggregate(LatheType *type, LatheValue *const *members, size_t count);
/* A constant address, plus so many bytes. */
LatheValue *lathe_offset(LatheValue *address, int64_t bytes);
/* The size of the type on the target, as a 64-bit integer. */
LatheValue *lathe_size_of(LatheType *type);
/* For lathe_indirect_jump. */
LatheValue *lathe_block_address(LatheBlock *block);
/* Inline assembly with side effects, in LLVM's syntax. It can only be called. */
LatheValue *lathe_assembly(LatheModule *module, const char *text, const char *constraints);

/* ---- Globals. Each is a constant: its address. A name is unique; with null or "", the global is private. ---- */

/* A declaration, until it gets a block. One named "llvm.…" is that intrinsic. */
LatheValue *lathe_function(LatheModule *module, const char *name, LatheType *type);
/* A variable. It is a declaration, until it gets an initializer. */
LatheValue *lathe_global(LatheModule *module, const char *name, LatheType *type);
/* Another name for a constant address within a global of this module. */
LatheValue *lathe_alias(LatheModule *module, const char *name, LatheValue *address);
/* Null where the module has none of that name, which does not count as a failure to build it. */
LatheValue *lathe_find_global(LatheModule *module, const char *name);
/* A function or a variable of `helpers`, a module of the same context that was read. It is read once for all that
 * import from it, and may be freed before them. The module gets its own copy of a function or a constant, and of all
 * that this needs, so calls can be inlined. Other variables are only declared, and so is a function that needs a static
 * one. Like lathe_c_function_type, this binds the module to a target. */
LatheValue *lathe_import(LatheModule *module, LatheModule *helpers, const char *name);
/* `value` is a constant of the variable's type. */
bool lathe_set_initializer(LatheValue *global, LatheValue *value);
/* A function with a landing pad needs one. */
bool lathe_set_personality(LatheValue *function, LatheValue *personality);
/* Has a function without parameters run as the module is loaded, or with `is_destructor` as it goes. Lower priorities,
 * from 0 to 65,535, run earlier at the start and later at the end. */
bool lathe_add_constructor(LatheValue *function, unsigned priority, bool is_destructor);
/* Sets a property to a word or a number, as LLVM's text spells it.
 *   a global:                linkage, visibility, section, align, comdat, dso_local (true or false),
 *                            dll_storage (default, dllimport or dllexport)
 *   a variable:              constant (true or false), thread_local (generaldynamic, initialexec, …)
 *   a function or a call:    convention (ccc, fastcc, …)
 *   a call:                  tail (tail or musttail)
 *   an alloca or an access:  align
 *   a load or a store:       volatile (true or false), ordering (monotonic, acquire, …)
 *   an instruction:          flags (those that it can have, between spaces: nsw nuw, exact, inbounds, fast, nnan, …) */
bool lathe_set(LatheValue *value, const char *property, const char *setting);

enum { LATHE_OF_FUNCTION = -2, LATHE_OF_RESULT = -1 };

/* Adds an attribute to a function or a call: to a parameter, from 0, or to one of the above. It is spelled as in LLVM's
 * text: zeroext, align 8, "frame-pointer"="all". `type` is that of byval or elementtype, and otherwise null. */
bool lathe_add_attribute(LatheValue *value, int position, const char *attribute, LatheType *type);

/* ---- Bodies. An instruction goes at the end of its block, and blocks may be filled in any order. ---- */

/* Counted from 0. */
LatheValue *lathe_parameter(LatheValue *function, unsigned index);
/* The first block of a function is its entry, which nothing may jump to. */
LatheBlock *lathe_block(LatheValue *function);

/* A variable may be assigned any number of times, and becomes SSA values and phis by itself. It starts as zero. */
LatheVariable *lathe_variable(LatheValue *function, LatheType *type);
/* `value` has the variable's type. */
bool lathe_assign(LatheBlock *block, LatheVariable *variable, LatheValue *value);
/* What the variable holds at the present end of the block. */
LatheValue *lathe_read(LatheBlock *block, LatheVariable *variable);

/* A phi goes at the start of its block. */
LatheValue *lathe_phi(LatheBlock *block, LatheType *type);
/* Once for each block that leads to the phi's. */
bool lathe_add_input(LatheValue *phi, LatheValue *value, LatheBlock *from);

typedef enum LatheBinary {
    LATHE_ADD,
    LATHE_SUB,
    LATHE_MUL,
    LATHE_UDIV,
    LATHE_SDIV,
    LATHE_UREM,
    LATHE_SREM,
    LATHE_SHL,
    LATHE_LSHR,
    LATHE_ASHR,
    LATHE_AND,
    LATHE_OR,
    LATHE_XOR,
    LATHE_FADD,
    LATHE_FSUB,
    LATHE_FMUL,
    LATHE_FDIV,
    LATHE_FREM
} LatheBinary;

/* Those with F compare floats. Where an operand is a NaN, those with FU are true and those with FO are false. */
typedef enum LathePredicate {
    LATHE_FOEQ = 1,
    LATHE_FOGT,
    LATHE_FOGE,
    LATHE_FOLT,
    LATHE_FOLE,
    LATHE_FONE,
    LATHE_FORD,
    LATHE_FUNO,
    LATHE_FUEQ,
    LATHE_FUGT,
    LATHE_FUGE,
    LATHE_FULT,
    LATHE_FULE,
    LATHE_FUNE,
    LATHE_EQ = 32,
    LATHE_NE,
    LATHE_UGT,
    LATHE_UGE,
    LATHE_ULT,
    LATHE_ULE,
    LATHE_SGT,
    LATHE_SGE,
    LATHE_SLT,
    LATHE_SLE
} LathePredicate;

typedef enum LatheCast {
    LATHE_TRUNC,
    LATHE_ZEXT,
    LATHE_SEXT,
    LATHE_FPTOUI,
    LATHE_FPTOSI,
    LATHE_UITOFP,
    LATHE_SITOFP,
    LATHE_FPTRUNC,
    LATHE_FPEXT,
    LATHE_PTRTOINT,
    LATHE_INTTOPTR,
    LATHE_BITCAST
} LatheCast;

/* Both operands have one type, which the result has too. */
LatheValue *lathe_binary(LatheBlock *block, LatheBinary operation, LatheValue *left, LatheValue *right);
/* Gives an integer of one bit, or a vector of them. */
LatheValue *lathe_compare(LatheBlock *block, LathePredicate predicate, LatheValue *left, LatheValue *right);
/* A cast that widens or narrows must change the width. */
LatheValue *lathe_cast(LatheBlock *block, LatheCast cast, LatheValue *value, LatheType *type);
/* Flips the sign of a float. */
LatheValue *lathe_negate(LatheBlock *block, LatheValue *value);
/* Makes an undefined value some fixed one. */
LatheValue *lathe_freeze(LatheBlock *block, LatheValue *value);
/* The condition has one bit, or one for each lane. */
LatheValue *lathe_select(LatheBlock *block, LatheValue *condition, LatheValue *if_true, LatheValue *if_false);
/* One member of a struct or an array. */
LatheValue *lathe_extract_value(LatheBlock *block, LatheValue *aggregate, uint64_t index);
/* The aggregate with one member replaced. */
LatheValue *lathe_insert_value(LatheBlock *block, LatheValue *aggregate, LatheValue *member, uint64_t index);
/* One lane of a vector. */
LatheValue *lathe_extract_element(LatheBlock *block, LatheValue *vector, LatheValue *index);
/* The vector with one lane replaced. */
LatheValue *lathe_insert_element(LatheBlock *block, LatheValue *vector, LatheValue *element, LatheValue *index);
/* `mask` is a constant vector of 32-bit integers, which number the lanes of both operands. */
LatheValue *lathe_shuffle(LatheBlock *block, LatheValue *first, LatheValue *second, LatheValue *mask);

/* With a null count, one slot of the function's frame, from whichever block. Otherwise so many, as the block runs. */
LatheValue *lathe_alloca(LatheBlock *block, LatheType *type, LatheValue *count);
/* getelementptr: the first index steps over whole values of `type`, and the others into them. */
LatheValue *lathe_element_address(LatheBlock *block, LatheType *type, LatheValue *base, LatheValue *const *indices,
                                  size_t count);
/* Aligned as its type is, unless lathe_set says otherwise. */
LatheValue *lathe_load(LatheBlock *block, LatheType *type, LatheValue *address);
/* Aligned likewise. The result is only for lathe_set. */
LatheValue *lathe_store(LatheBlock *block, LatheValue *value, LatheValue *address);
/* Sequentially consistent. Gives a struct of the old value and a bit that says whether it was replaced. */
LatheValue *lathe_compare_exchange(LatheBlock *block, LatheValue *address, LatheValue *expected, LatheValue *wanted);
/* atomicrmw, sequentially consistent, with an operation such as "xchg", "add" or "umax". Gives the old value. */
LatheValue *lathe_atomic_update(LatheBlock *block, const char *operation, LatheValue *address, LatheValue *value);
/* "acquire", "release", "acq_rel" or "seq_cst". */
bool lathe_fence(LatheBlock *block, const char *ordering);
/* Takes the next argument from the va_list at that address. */
LatheValue *lathe_va_arg(LatheBlock *block, LatheType *type, LatheValue *list);

/* `type` is that of the function, and may be null where `callee` is one. A call of a void function still gives a
 * handle, for lathe_set and lathe_add_attribute. It has the convention of the function that it names. */
LatheValue *lathe_call(LatheBlock *block, LatheType *type, LatheValue *callee, LatheValue *const *arguments,
                       size_t count);
/* The first instruction of a block that an invoke unwinds to. It gives a struct of a pointer and a 32-bit selector.
 * A clause is a constant: a type's description to catch, or an array of them to filter by. */
LatheValue *lathe_landing_pad(LatheBlock *block, bool is_cleanup, LatheValue *const *clauses, size_t count);

/* ---- Each of these ends its block. ---- */

/* A call that goes on in `next`, or in `pad` where it unwinds. */
LatheValue *lathe_invoke(LatheBlock *block, LatheType *type, LatheValue *callee, LatheValue *const *arguments,
                         size_t count, LatheBlock *next, LatheBlock *pad);
/* callbr: inline assembly that goes on in the first of the blocks, or jumps to another. */
LatheValue *lathe_assembly_goto(LatheBlock *block, LatheType *type, LatheValue *assembly, LatheValue *const *arguments,
                                size_t count, LatheBlock *const *blocks, size_t block_count);
bool lathe_jump(LatheBlock *block, LatheBlock *to);
/* The condition has one bit. */
bool lathe_branch(LatheBlock *block, LatheValue *condition, LatheBlock *if_true, LatheBlock *if_false);
/* The cases are distinct constants of the value's type, each with its block. */
bool lathe_switch(LatheBlock *block, LatheValue *value, LatheBlock *otherwise, LatheValue *const *cases,
                  LatheBlock *const *blocks, size_t count);
/* The address is that of one of the blocks. */
bool lathe_indirect_jump(LatheBlock *block, LatheValue *address, LatheBlock *const *blocks, size_t count);
/* `value` is null in a void function. */
bool lathe_return(LatheBlock *block, LatheValue *value);
/* Goes on unwinding, with what a landing pad gave. */
bool lathe_resume(LatheBlock *block, LatheValue *exception);
/* Control never gets here. */
bool lathe_unreachable(LatheBlock *block);

/* How often the branch or the switch that ends the block takes each way, in proportion. A switch's default is first. */
bool lathe_set_weights(LatheBlock *block, const uint32_t *weights, size_t count);

/* ---- Names and source. None changes what the code does. ---- */

/* For lathe_print and for errors. Names need not be unique. A constant or a global stays as it is. */
bool lathe_name(LatheValue *value, const char *name);
bool lathe_name_block(LatheBlock *block, const char *name);
/* The function's instructions from now on come from this place, which debuggers and profilers show. Lines and columns
 * count from 1, and 0 is none. The first call also gives the place of the function itself. */
bool lathe_locate(LatheValue *function, const char *file, unsigned line, unsigned column);
/* These two enclose instructions, and the variables that a debugger shows only there. */
bool lathe_begin_scope(LatheValue *function);
bool lathe_end_scope(LatheValue *function);
/* Shows a variable in debuggers, from its next assignment on. Its function must have a place. `parameter` counts from
 * 1, and is 0 for a variable that is none. */
bool lathe_describe_variable(LatheVariable *variable, const char *name, unsigned parameter);
/* The same for what an alloca without a count holds, or a global variable of a module with places. */
bool lathe_describe_memory(LatheValue *address, const char *name, unsigned parameter);

/* ---- The JIT, for x86-64, AArch64 and RISC-V. No memory is ever writable and executable at once. ---- */

/* Gives the address of a symbol, or null to leave it to the process. It may add modules to the JIT. */
typedef void *LatheResolver(void *data, const char *name);

/* A symbol is sought in the JIT's modules, then by `resolver` unless that is null, then in the process, and last in
 * libgcc_s, libm and libatomic. */
LatheJit *lathe_jit_create(LatheContext *context, LatheResolver *resolver, void *data);
/* Removes all its code. Does nothing with null. */
void lathe_jit_free(LatheJit *jit);
/* Compiles the module for this process, at the context's present level, and for the host's CPU unless the options name
 * one. It fails where the JIT has a symbol that the module defines too, unless one of the two is weak or common. Code
 * that is linked from then on gets the definition that is neither, or else the earliest. */
LatheCode *lathe_jit_add(LatheJit *jit, LatheModule *module);
/* Finds the symbols that the code needs, and those that their modules need, and then runs their constructors by
 * priority. Until then a module may name what a later one defines. After a failure it may be tried again. Once done, it
 * does nothing. */
bool lathe_jit_link(LatheCode *code);
/* Links all the modules that are not yet linked as one program: constructors run by priority, and within a priority in
 * the order in which their modules were added. From now on constructors are given these arguments, which must outlive
 * the JIT, in place of the process's. */
bool lathe_jit_start(LatheJit *jit, int count, char **arguments);
/* The address of a function or a variable that is not private or internal. Links its module first.
 * That of a thread-local is the calling thread's. Any thread may run the code. */
void *lathe_jit_lookup(LatheJit *jit, const char *name);
/* Forgets the module's symbols. Once no other module needs it, runs its destructors and frees it. By then no thread may
 * be in its code. Its C++ thread-locals are destroyed in the calling thread, and dropped in others; it waits for a
 * thread that is destroying one. Does nothing with null. */
void lathe_jit_remove(LatheCode *code);
/* Makes `name` a replaceable function, whose address never changes. A module that is added later and defines it gives
 * it a new body when that module is linked, even while other threads call it. Calls that have begun end in the old
 * body. Removing a module takes its body back. The result is for lathe_jit_remove.
 *
 * A call that finds no body that links takes the context's lock, and calls `maker` with the name. That either adds a
 * module which defines the function and returns null, or returns a function of the same type to take this one call. It
 * must not unwind. Where `maker` is null or leaves nothing to call, the call cannot go on: it prints why and aborts. */
LatheCode *lathe_jit_declare(LatheJit *jit, const char *name, LatheResolver *maker, void *data);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
