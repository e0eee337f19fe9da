/* Leads from what lathe refuses back to the flag that the user gave clang, for the sake of messages. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct Arena;

/* Takes a flag of cc1's, with a space before a separate value. */
const char *name_as_typed(struct Arena *arena, const char *name);
/* The flag that asks for the construct which this error of lathe's names, or null. */
const char *flag_behind(const char *reason);
/* It follows the error, after this. */
#define FLAG_BEHIND_MARK "; clang makes that for "

#ifdef __cplusplus
}
#endif
