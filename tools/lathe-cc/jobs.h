/* Jobs: the commands that clang's driver would run. Word 0 of each is the program, so no flag has the place 0. */
#pragma once
#include "../common/driver_flags.h"

typedef VECTOR(Words) Jobs;

/* A copy of the driver's command, with one more flag before the user's. */
Words with_driver_flag(Arena *arena, Words command, const char *flag);
/* Asks the driver for the jobs, and prints its diagnostics. The jobs keep their temporary files in `folder`. False
 * where the driver has an error. */
bool plan_jobs(Arena *arena, Words command, const char *folder, Jobs *jobs);
/* The place of the output's path, or 0. */
uint32_t find_output(Words job);
/* The place of the flag by which a job asks for machine code, or 0 where it does not. */
uint32_t find_action(Words job);
