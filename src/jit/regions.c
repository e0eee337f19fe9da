/* Room for modules. A region is one mapping that many small modules share, or that a large one has to itself:
 *
 *     | code and constants of each module ... | variables of each module ... | the unwinder's table |
 *     |<-------------- sealed --------------->|<--------------- readable and writable ------------->|
 *
 * Room is taken from the front of each part, and is never used twice. So no CPU, debugger or emulator can hold stale
 * code for an address, and the table is sorted as it is filled. When a region is full it is closed. From then on each
 * page is given back as its last module goes, and the region with the last of all.
 *
 * Regions grow with the number of live modules. That keeps them few, which the kernel and the unwinder need, and keeps
 * small what one long-lived module holds on to. */
#include "jit/internal.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FEWEST_FRAMES = 256,
    MOST_FRAMES = 16384,
    BYTES_PER_FRAME = 1024, /* in each part */
    LARGEST_SHARE = 4,      /* a module that needs more than a region divided by this gets its own */
    MODULES_PER_FRAME = 4,  /* a new region has a frame for so many live modules */
};

static size_t page_of(const JitRegion *region, const uint8_t *place) {
    return (size_t)(place - region->pages.start) / page_size();
}

static void free_region(Jit *jit, JitRegion *region) {
    withdraw_frames(jit, region);
    withdraw_listing(region);
    unmap_pages(&region->pages);
    free(region);
}

/* Gives back each run of pages without a module, among those from `first` to `end`. */
static void discard_unused(const JitRegion *region, size_t first, size_t end) {
    for (size_t page = first; page < end; page++) {
        size_t start = page;
        while (page < end && !region->users[page]) page++;
        if (page > start)
            discard_pages(&region->pages, region->pages.start + start * page_size(), (page - start) * page_size());
    }
}

static void close_region(Jit *jit, JitRegion *region) {
    region->is_open = false;
    if (!region->module_count) {
        free_region(jit, region);
        return;
    }
    discard_unused(region, 0, page_of(region, region->ends[SEALED_PART]));
    discard_unused(region, page_of(region, region->ends[SEALED_PART]), page_of(region, region->ends[WRITABLE_PART]));
}

void close_regions(Jit *jit) {
    for (RegionKind kind = 0; kind < REGION_KINDS; kind++)
        if (jit->open_regions[kind]) close_region(jit, jit->open_regions[kind]);
}

static JitRegion *new_region(Jit *jit, const size_t sizes[PART_COUNT], uint32_t frames, Backing backing) {
    size_t sealed = align_up(sizes[SEALED_PART], page_size());
    size_t writable = align_up(sizes[WRITABLE_PART], page_size());
    Pages pages = {.sealed_size = sealed, .size = sealed + writable + align_up(frame_table_size(frames), page_size())};
    if (pages.size > INT32_MAX) fail(jit->trap, "a module of more than 2 GiB is not supported in the JIT");
    JitRegion *region = calloc(1, sizeof *region + (sealed + writable) / page_size() * sizeof *region->users);
    if (!region) fail(jit->trap, "out of memory");
    if (!map_pages(&pages, backing)) {
        int error = errno;
        free(region);
        fail(jit->trap, "cannot map memory for code: %s", error == ENOMEM ? "out of memory" : strerror(error));
    }
    region->pages = pages;
    region->next[SEALED_PART] = pages.start;
    region->next[WRITABLE_PART] = region->ends[SEALED_PART] = pages.start + sealed;
    region->ends[WRITABLE_PART] = pages.start + sealed + writable;
    region->frame_capacity = frames;
    return region;
}

static bool has_room(const JitRegion *region, const size_t sizes[PART_COUNT], uint32_t frames) {
    for (Part part = 0; part < PART_COUNT; part++)
        if (sizes[part] > (size_t)(region->ends[part] - region->next[part])) return false;
    return frames <= region->frame_capacity - region->frame_count;
}

static JitRegion *find_region(Jit *jit, const RoomRequest *request) {
    size_t sizes[PART_COUNT];
    for (Part part = 0; part < PART_COUNT; part++) sizes[part] = request->sizes[part] + request->alignments[part] - 1;
    JitRegion **open = &jit->open_regions[request->kind];
    if (*open && has_room(*open, sizes, request->frames)) return *open;

    uint32_t frames = (uint32_t)MIN(MAX(jit->module_count / MODULES_PER_FRAME, FEWEST_FRAMES), MOST_FRAMES);
    size_t usual = (size_t)frames * BYTES_PER_FRAME;
    bool is_large = MAX(sizes[SEALED_PART], sizes[WRITABLE_PART]) > usual / LARGEST_SHARE ||
                    request->frames > frames / LARGEST_SHARE;
    if (is_large) return new_region(jit, sizes, request->frames, ANONYMOUS);
    JitRegion *region =
        new_region(jit, (size_t[]){usual, usual}, frames, request->kind == PROFILED_CODE ? ANONYMOUS : QUICK_TO_WRITE);
    if (*open) close_region(jit, *open);
    region->is_open = true;
    *open = region;
    return region;
}

static void count_user(JitRegion *region, const Room *room, Part part, int change) {
    if (!room->sizes[part]) return;
    size_t first = page_of(region, room->starts[part]);
    size_t end = page_of(region, room->starts[part] + room->sizes[part] - 1) + 1;
    for (size_t page = first; page < end; page++) region->users[page] += (uint32_t)change;
    if (change < 0 && !region->is_open) discard_unused(region, first, end);
}

Room take_room(Jit *jit, const RoomRequest *request) {
    assert(request->sizes[SEALED_PART]);
    JitRegion *region = find_region(jit, request);
    Room room = {.region = region};
    for (Part part = 0; part < PART_COUNT; part++) {
        uint8_t *next = region->next[part];
        room.starts[part] = next + (-(uintptr_t)next & (request->alignments[part] - 1));
        room.sizes[part] = (uint32_t)request->sizes[part];
        region->next[part] = room.starts[part] + room.sizes[part];
        assert(region->next[part] <= region->ends[part]);
        count_user(region, &room, part, 1);
    }
    region->module_count++;
    jit->module_count++;
    return room;
}

void give_room(Jit *jit, const Room *room) {
    JitRegion *region = room->region;
    if (!region) return;
    region->module_count--;
    jit->module_count--;
    if (!region->module_count && !region->is_open) {
        free_region(jit, region);
        return;
    }
    for (Part part = 0; part < PART_COUNT; part++) count_user(region, room, part, -1);
}

void seal_room(const JitCode *code, const uint8_t *bytes) {
    const Room *room = &code->room;
    bool is_written = write_sealed(&room->region->pages, room->starts[SEALED_PART], bytes, room->sizes[SEALED_PART]);
    if (!is_written) fail(code->jit->trap, "cannot make memory executable: %s", strerror(errno));
}
