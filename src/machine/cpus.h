/* The CPUs of an instruction set, and their features. The instruction tables declare the features that lathe uses. */
#pragma once
#include "machine/passes.h"

typedef struct CpuModel {
    const char *default_cpu;
    /* False where the name is unknown. */
    bool (*cpu_features)(Text cpu, FeatureSet *features);
    /* Lets a function's other attributes take features away. May be null. */
    void (*settle_features)(const Attributes *attributes, FeatureSet *features);
} CpuModel;
