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

const Target *host_target(void) { return find_platform(TEXT(LATHE_HOST_ARCHITECTURE), NULL); }
