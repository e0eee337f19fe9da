/* The short way: this process becomes clang, and the plugin compiles within it. */
#pragma once
#include "../common/wrapper.h"

/* The plugin's path, where it is installed and was built for that very clang. Otherwise null. */
const char *find_plugin(Arena *arena, const char *clang);
/* Returns only where the command is refused, which it has reported. */
void become_clang_with_plugin(Arena *arena, Words command, const char *plugin);
