/* Which section each global goes to. */
#pragma once
#include "code/unit.h"

typedef enum Content {
    CONTENT_CODE,
    CONTENT_CONSTANT,
    CONTENT_STRING,             /* that may be merged with equal ones */
    CONTENT_RELOCATED_CONSTANT, /* holds addresses, which the loader writes */
    CONTENT_DATA,
    CONTENT_ZERO,
    CONTENT_THREAD_DATA,
    CONTENT_THREAD_ZERO,
    CONTENT_EXCEPTION_TABLE
} Content;

/* The priority of a constructor or a destructor that states none. Lower ones are constructed earlier. */
enum { DEFAULT_PRIORITY = 65535 };

/* content.c */

Content content_of(Trap *trap, const Module *module, const Global *global);
/* Whether the linker may merge the constant variable with equal ones, as one entry. */
bool is_mergeable_constant(Trap *trap, const Module *module, const Global *global);

/* The section that "#pragma clang section" names for one kind of content, or nothing. */
static inline Text pragma_section(const Global *global, const char *key) {
    return string_attribute(&global->attributes->function, key);
}

/* sections.c */

/* Runs once, before any unit is started. It completes `options`, and settles what depends on several globals. */
void plan_sections(const Module *module, OutputOptions *options);

/* The section of a function's code, or of a variable. */
SectionSpec section_of_global(Arena *arena, const OutputOptions *options, const Global *global, Content content);
/* The section for a table that serves the function, and that the linker drops with it. */
SectionSpec section_beside(Arena *arena, const OutputOptions *options, const Global *function, Content content);
/* The section in which module-level assembly starts. */
SectionSpec section_of_module_assembly(const Module *module);

/* Whether all of the module's functions are execute-only. The usual section for code, which assembly text may enter by
 * its name, must then be so too: one readable section makes the linker's whole segment readable. */
bool is_execute_only(const Module *module);

static inline bool same_section(const SectionSpec *a, const SectionSpec *b) {
    return text_equal(a->name, b->name) && a->comdat == b->comdat && a->linked_to == b->linked_to &&
           a->instance == b->instance;
}

/* A key for maps, which is equal just where same_section holds. For most sections it is the name. */
Text section_key(Arena *arena, const SectionSpec *spec);
