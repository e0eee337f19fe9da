/* The symbols of a module's globals: which exist, what they are called, and where aliases lead. */
#pragma once
#include "machine/target.h"

/* A name that starts so is known only within its file, and is left out of the table of symbols. */
#define PRIVATE_PREFIX ".L"
/* In LLVM IR, a name that starts so is the symbol's name as it stands, and gets no prefix. */
#define VERBATIM_MARK "\1"

/* Whether the global is output at all. */
bool is_emitted(const Global *global);
static inline bool is_alias_or_ifunc(const Global *global) { return global->kind > GLOBAL_VARIABLE; }

Text symbol_name(Arena *arena, const Global *global);
uint64_t variable_alignment(const Global *global);

/* A shared library's linker takes every global symbol for preemptible. Where the module says that one is not,
 * references go to its "local alias", a private name for the same place. */
bool has_local_alias(const Module *module, const Global *global);

/* Checks that each alias leads to a definition, and makes each alias of an ifunc an ifunc with the same resolver. */
void settle_aliases(const Module *module);
/* The function or variable that an alias or an ifunc comes down to. Adds the distance from it to `*offset`. */
GlobalId resolve_alias(const Module *module, const Global *alias, int64_t *offset);
/* The same for any global, once the aliases are settled. */
GlobalId aliased_global(const Module *module, GlobalId id);
/* The function or variable whose section an associated global is linked to, plus 1; 0 where the module has none. */
uint32_t linked_global(const Module *module, const Global *global);
