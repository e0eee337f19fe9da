/* Finds bitcode among a link's inputs. The linker would have LLVM generate its code. */
#pragma once
#include "../common/wrapper.h"

typedef enum LinkCommand { OF_DRIVER, OF_LINKER } LinkCommand;

/* Reports the first input that is bitcode, or that is an archive with such a member. False where the link must not
 * go on. */
bool check_link_inputs(Arena *arena, Words command, LinkCommand kind);
