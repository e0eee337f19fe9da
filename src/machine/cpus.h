/* The CPUs of an instruction set, and their features. The instruction tables declare the features that lathe uses. */
#pragma once
#include "machine/passes.h"
#include "settings/settings.h"

/* A line that makes an assembler take the instructions of any of these features, which have spaces between them. */
typedef struct AssemblerExtension {
    const char *features, *line;
} AssemblerExtension;

/* A target's CPU features, beyond those that its instruction tables declare. */
typedef struct FeatureSettings {
    SettingTable added;   /* every feature, as "+name" */
    SettingTable removed; /* those that are refused as "-name" */
    /* With a register's number after it, each makes the name of an honoured feature: one that reserves the register,
     * and one that makes callees preserve it. They may be null. */
    const char *reserving_prefix, *saving_prefix;
    /* What the start of an assembly file does not already permit, in the order in which to print it. */
    const AssemblerExtension *extensions;
    size_t extension_count;
} FeatureSettings;

typedef struct CpuModel {
    const char *default_cpu;
    /* False where the name is unknown. */
    bool (*cpu_features)(Text cpu, FeatureSet *features);
    /* For -mcpu=help: one row of the names, with spaces between them. Null after the last. */
    const char *(*list_cpus)(unsigned row);
    bool refuses_unknown_cpus;    /* since such a CPU may not run the code for the default one */
    FeatureSet required_features; /* a function that lacks one is refused */
    /* Lets a function's other attributes take features away. May be null. */
    void (*settle_features)(const Attributes *attributes, FeatureSet *features);
    const FeatureSettings *settings;
} CpuModel;
