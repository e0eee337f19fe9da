/* What the fuzzers of the library share. */
#pragma once
#include <lathe/lathe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Messages quote the input, so one that has these words is of no use. */
#define ALARM "internal error"

static inline bool has_alarm(const uint8_t *data, size_t size) { return memmem(data, size, ALARM, strlen(ALARM)); }

typedef enum Tier { TIER_FAST, TIER_OPTIMIZING, TIER_OPTIMIZE_IR } Tier;

/* A module must compile, or be refused for a fault of its own: lathe's checks of its passes must never object. */
static inline void compile_at(Tier tier, const void *data, size_t size) {
    LatheContext *context = lathe_context_create();
    lathe_set_option(context, "O", tier == TIER_FAST ? "0" : "2");
    if (tier == TIER_OPTIMIZE_IR) lathe_set_option(context, "optimize-ir", NULL);
    lathe_set_option(context, "verify-machineinstrs", NULL);
    bool compiles = lathe_compile(lathe_module_load(context, "input", data, size), NULL);
    const char *error = lathe_error(context);
    if (!compiles && (!*error || strstr(error, ALARM))) {
        fprintf(stderr, "%s\n", error);
        abort();
    }
    lathe_context_free(context);
}
