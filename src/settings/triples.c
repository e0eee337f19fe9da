/* The parts of a triple that follow its architecture: a vendor, a system, an environment and an object format. Any may
 * be left out, so a part is known by its name and not by its place. */
#include "settings/settings.h"

static const Setting rows[] = {
    /* Linux keeps x86-64's stack guard beside the thread pointer, and musl has its own variadic calls on Hexagon. */
    {HONOURED, .names = "linux, musl"},

    /* No system: bare ELF. */
    {HARMLESS, .names = "unknown, none, elf"},
    /* These environments have the usual ABI on lathe's targets. */
    {HARMLESS,
     .names = "gnu, gnut64, gnueabi, gnueabit64, gnueabihf, gnueabihft64, eabi, eabihf, musleabi, musleabihf, llvm, "
              "mlibc"},
    /* Vendors that change nothing. */
    {HARMLESS, .names = "pc, amd, csr, fsl, ibm, img, intel, mesa, meta, mti, nvidia, oe, suse"},

    /* Other systems have their own stack guards, thread-locals, conventions or object formats. */
    {REFUSED, .names =
                  "apple, scei, sie, aix, amdhsa, amdpal, bridgeos, cheriotrtos, cuda, cygwin, darwin, dragonfly, "
                  "driverkit, elfiamcu, emscripten, freebsd, fuchsia, haiku, hermit, hurd, ios, kfreebsd, liteos, lv2, "
                  "macos, macosx, managarm, mesa3d, netbsd, nvcl, openbsd, ps4, ps5, rtems, serenity, "
                  "shadermodel, solaris, tvos, uefi, visionos, vulkan, wasi, wasip1, wasip2, wasip3, watchos, "
                  "xros, zos"},
};

/* In a triple for Windows, only these are known. */
static const Setting windows_rows[] = {
    {HONOURED, .names = "windows, win32, mingw32, gnu, gnullvm, msvc"},
    {HARMLESS, .names = "unknown, pc, w64, coff"},
};

static const SettingTable usual_parts = {rows, COUNT_OF(rows)};
static const SettingTable windows_parts = {windows_rows, COUNT_OF(windows_rows)};

/* As in linux5.10 and gnu2.28. */
static Text without_version(Text part) {
    while (part.size && (is_digit(part.data[part.size - 1]) || part.data[part.size - 1] == '.')) part.size--;
    return part;
}

/* Whether some part is among the words. */
static bool has_part(Text triple, const char *words) {
    while (triple.size) {
        Text part = text_split(&triple, '-');
        if (is_word_of(words, part) || is_word_of(words, without_version(part))) return true;
    }
    return false;
}

const char *system_of(Text triple) {
    if (!has_part(triple, "windows win32 mingw32")) return NULL;
    return has_part(triple, "mingw32 gnu gnullvm") ? "windows-gnu" : "windows-msvc";
}

Text refused_triple_part(Text triple) {
    const SettingTable *parts = system_of(triple) ? &windows_parts : &usual_parts;
    text_split(&triple, '-');
    for (bool is_second = true; triple.size; is_second = false) {
        Text part = text_split(&triple, '-');
        if (!part.size) continue;
        const Setting *row = find_setting(parts, part);
        if (!row) row = find_setting(parts, without_version(part));
        /* Distributions name themselves as the vendor, as in x86_64-alpine-linux-musl. */
        bool is_vendor = is_second && triple.size;
        if (!row && !is_vendor) return part;
        if (row && row->verdict == REFUSED) return part;
    }
    return (Text){0};
}

bool is_for_linux(Text triple) { return !triple.size || has_part(triple, "linux"); }
