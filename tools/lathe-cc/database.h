/* Entries of a compilation database, which -MJ and -gen-cdb-fragment-path ask for. */
#pragma once
#include "../common/wrapper.h"

/* Takes a command whose response files are expanded. */
bool asks_for_database(Words words);
/* Writes those that the driver's command asks for, if any. False once a failure is reported. */
bool write_database(Arena *arena, Words command, const char *folder);
