/* The commands that clang's driver would run. */
#pragma once
#include "../common/wrapper.h"

typedef VECTOR(Words) Jobs;

/* Asks the driver, and passes on what else it says. Its temporary files are in `folder`. False where it has an error.
 */
bool plan_jobs(Arena *arena, Words command, const char *folder, Jobs *jobs);
/* The place of the job's last word that is `flag`, or 0. */
uint32_t find_flag(Words job, const char *flag);
/* The place of the flag by which a job asks for machine code, or 0 where it does not. */
uint32_t find_action(Words job);
