/* Making an object with the system's assembler, for assembly text that lathe's own cannot take. */
#pragma once
#include "support/process.h"

typedef struct AssemblerSettings {
    Words include_folders; /* where .include and .incbin look, in order, after the current folder */
    bool hides_warnings;   /* wins over the next */
    bool fails_on_warnings;
    bool compresses_debug_sections;
    const char *reason; /* why it is run, for the error where it cannot be */
} AssemblerSettings;

typedef struct Assembled {
    Text object;
    TextVector warnings; /* each is one line, without a place or a severity */
} Assembled;

/* `program` takes the flags of GNU as. A failure names its first complaint. */
Assembled run_assembler(Arena *arena, const char *program, const AssemblerSettings *settings,
                        const TextVector *assembly);
