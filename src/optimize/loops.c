/* Does away with the innermost loops that need not be loops: those that do nothing, those that only fill or copy
 * memory, and short ones. A later run takes what that leaves, and outer loops that have become innermost. */
#include "optimize/loop.h"

bool simplify_loops(Optimizer *o) {
    LoopPass pass = start_loop_pass(o);
    bool has_changed = false;
    o->knows_escapes = false;
    FOR_EACH(header, pass.headers) {
        Loop loop;
        if (!survey_loop(&pass, *header, &loop)) continue;
        Bounds bounds = read_bounds(&loop);
        has_changed |=
            remove_dead_loop(&loop, &bounds) || replace_idioms(&loop, &bounds) || unroll_fully(&loop, &bounds);
    }
    finish_loop_pass(&pass);
    return has_changed;
}
