/* The JIT: puts compiled modules into the running process, links them, and takes them out again.
 *
 * A JitCode is one module there. It goes through two steps:
 *
 *   placing  Its sections are patched and put into pages that it shares with other modules, where the code is
 *            executable for good. Its exports, the symbols that it defines for other modules, become known.
 *   linking  Its imports, the symbols that it takes from elsewhere, are found, and its constructors run.
 *
 * The code reaches every import through a word among its constants. So linking changes no code, and can wait until
 * the modules that it needs are there. No argument here may be null, unless its comment says so. */
#pragma once
#include "object/object.h"
#include "support/reentrant_lock.h"

typedef struct Jit Jit;
typedef struct JitCode JitCode;

/* Returns the address of a symbol, or null to leave it to the process. It may add modules. */
typedef void *JitResolver(void *data, const char *name);

/* What perf is told. */
typedef struct Profiling {
    bool writes_map;
    const char *dump_folder; /* null for no jitdump */
} Profiling;

bool host_has_jit(void);
/* `trap` gets the message of every failure. `lock` keeps other threads from the JIT while a first
 * call uses it. `resolver` and `data` may be null. Returns null where memory is lacking. */
Jit *new_jit(Trap *trap, ReentrantLock *lock, JitResolver *resolver, void *data);
/* Runs the destructors of all its code, and frees that too. */
void free_jit(Jit *jit);

/* Returns an empty one, or null where memory is lacking. */
JitCode *new_jit_code(Jit *jit);
/* Places an object that was compiled for OUTPUT_IN_MEMORY, which is spoiled by that. `name` is for messages. A failure
 * springs the trap, and the caller must then free the code. */
void load_jit_code(JitCode *code, const char *name, Object *object, const Profiling *profiling);
/* Makes the code a gate: a function of that name whose body can be replaced. `maker` may be null. Fails likewise. */
void load_jit_gate(JitCode *code, Text name, JitResolver *maker, void *data);
/* Before a module is compiled, makes a body of each function that has a gate, be it an alias or an ifunc. */
void offer_bodies(const Jit *jit, Module *module);
/* Frees it at once, and runs no destructors. No other module may be linked to it. */
void free_jit_code(JitCode *code);
/* Forgets its exports. Once no other module needs it, runs its destructors and frees it. */
void remove_jit_code(JitCode *code);

/* These three never spring the trap. On a failure they leave a message in it, and return false or null. */

/* Links the code with the modules that it needs, unless that is done or under way. */
bool link_jit_code(JitCode *code);
/* Links all modules as one program. From now on constructors are given these arguments. */
bool link_jit_program(Jit *jit, int count, char **arguments);
/* Returns the address of an export, once its module is linked. */
void *look_up_in_jit(Jit *jit, Text name);
