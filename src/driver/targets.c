#include "driver/targets.h"

const Target *find_target(Text architecture) {
    for (const Target *const *target = known_targets; *target; target++)
        if (is_word_of((*target)->names, architecture)) return *target;
    return NULL;
}

const Target *find_platform(Text architecture, const char *system) {
    for (const Target *const *target = known_targets; *target; target++)
        if (is_word_of((*target)->names, architecture) && text_is(text_of((*target)->platform->system), system))
            return *target;
    return NULL;
}

#ifndef LATHE_HOST_SYSTEM
#define LATHE_HOST_SYSTEM NULL
#endif

const Target *host_target(void) { return find_platform(TEXT(LATHE_HOST_ARCHITECTURE), LATHE_HOST_SYSTEM); }

const Target *jit_target(void) {
    const Target *host = host_target();
    return host && host->platform->in_memory ? host->platform->in_memory : host;
}
