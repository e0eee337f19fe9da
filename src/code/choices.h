/* What the user asks of the output's form. All zeros is the plain object or assembly text. */
#pragma once
#include <stdbool.h>

typedef enum NameIndexChoice { NAME_INDEX_AS_MODULE_SAYS, NO_NAME_INDEX, DWARF_NAME_INDEX } NameIndexChoice;

typedef struct OutputChoices {
    /* Debug information. Each path may be null. */
    const char *split_dwarf_name;   /* splits it, and is where a debugger will look for the larger part */
    const char *split_dwarf_output; /* takes that part, which otherwise stays in the object */
    unsigned dwarf_version;         /* in place of the module's; or 0 */
    NameIndexChoice name_index;
    bool compresses_debug_sections, has_address_ranges, has_type_units;

    /* Tables for other tools. */
    const char *stack_usage_path; /* may be null */
    bool lists_stack_sizes, lists_significant_addresses;

    /* Code and data. */
    bool zeros_take_room;      /* variables that are zero go with the other data */
    bool uses_tls_descriptors; /* on a target that has both them and calls of __tls_get_addr */
    bool confines_branches;    /* see Encoder */
    bool prints_intel_syntax;
    bool reads_intel_syntax; /* in module-level assembly */
} OutputChoices;
