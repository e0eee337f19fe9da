/* The flags of llc's that lathe accepts without effect. */
#pragma once
#include <stdbool.h>

typedef struct TuningFlag {
    const char *name; /* null after the last */
    bool is_switch;   /* it needs no value, and then means "true" */
    const char
        *accepted; /* the values with spaces between them, N for any number, or another word in capitals for any */
} TuningFlag;

extern const TuningFlag tuning_flags[];
