/* Reading and writing whole files, on Windows. A file is read into the arena, since one that is mapped could not be
 * replaced. A regular file is written under another name and then renamed, so that it appears whole, and is a new file
 * with the rights that its folder gives. The static functions that return a bool leave the reason for a failure as the
 * system's last error. */
#include "support/windows/win32.h"

#include "support/buffer.h"
#include "support/file.h"

#include <stdio.h>

enum { SHARED = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, LARGEST_TRANSFER = 1 << 30 };

/* Returns `done`, and keeps the last error. */
static bool close_after(HANDLE file, bool done) {
    DWORD error = GetLastError();
    if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
    SetLastError(error);
    return done;
}

static bool read_all(HANDLE file, Buffer *buffer) {
    enum { LEAST_READ = 64 << 10 };
    for (;;) {
        RESERVE(buffer->arena, *buffer, LEAST_READ);
        DWORD got = 0;
        DWORD room = MIN(buffer->capacity - buffer->count, LARGEST_TRANSFER);
        if (!ReadFile(file, buffer->items + buffer->count, room, &got, NULL))
            return GetLastError() == ERROR_BROKEN_PIPE;
        if (!got) return true;
        buffer->count += got;
    }
}

/* The room is taken before the file is opened, so that lack of memory seldom leaves that open. */
InputFile read_file(Arena *arena, const char *path) {
    enum { SPARE_ROOM = 128 << 10 };
    Buffer buffer = {.arena = arena};
    bool done;
    if (!strcmp(path, "-")) {
        done = read_all(GetStdHandle(STD_INPUT_HANDLE), &buffer);
    } else {
        const wchar_t *wide = widen(arena, path);
        WIN32_FILE_ATTRIBUTE_DATA status;
        if (GetFileAttributesExW(wide, GetFileExInfoStandard, &status))
            RESERVE(arena, buffer, ((size_t)status.nFileSizeHigh << 32 | status.nFileSizeLow) + SPARE_ROOM);
        HANDLE file = CreateFileW(wide, GENERIC_READ, SHARED, NULL, OPEN_EXISTING, 0, NULL);
        done = close_after(file, file != INVALID_HANDLE_VALUE && read_all(file, &buffer));
    }
    char reason[MESSAGE_SIZE];
    if (!done) fail(arena->trap, "cannot read the file: %s", describe_last_error(reason, sizeof reason));
    put_zeros(&buffer, INPUT_PADDING);
    return (InputFile){.contents = {(const char *)buffer.items, buffer.count - INPUT_PADDING}};
}

void close_file(InputFile *file) { *file = (InputFile){0}; }

static bool write_all(HANDLE file, Text contents) {
    while (contents.size) {
        DWORD written = 0;
        if (!WriteFile(file, contents.data, (DWORD)MIN(contents.size, LARGEST_TRANSFER), &written, NULL)) return false;
        contents = text_after(contents, written);
    }
    return true;
}

static bool write_by_renaming(Arena *arena, const char *path, Text contents) {
    const wchar_t *final = widen(arena, path);
    Text folder = text_of(path);
    while (folder.size && !strchr("/\\:", path[folder.size - 1])) folder.size--;
    for (unsigned attempt = 0;; attempt++) {
        Text name = arena_format(arena, "%.*s.lathe-%lu-%u.part", TEXT_ARG(folder), GetCurrentProcessId(), attempt);
        const wchar_t *partial = widen(arena, name.data);
        hold_interrupts();
        HANDLE file = CreateFileW(partial, GENERIC_WRITE, 0, NULL, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
        bool is_made = file != INVALID_HANDLE_VALUE;
        bool done = is_made && close_after(file, write_all(file, contents)) &&
                    MoveFileExW(partial, final, MOVEFILE_REPLACE_EXISTING);
        DWORD error = GetLastError();
        if (is_made && !done) DeleteFileW(partial);
        release_interrupts();
        SetLastError(error);
        if (is_made || error != ERROR_FILE_EXISTS) return done;
    }
}

/* A pipe or a device, such as NUL, is written as it is. */
static bool write_to_path(Arena *arena, const char *path, Text contents) {
    HANDLE old = CreateFileW(widen(arena, path), GENERIC_WRITE, SHARED, NULL, OPEN_EXISTING, 0, NULL);
    if (old != INVALID_HANDLE_VALUE && GetFileType(old) != FILE_TYPE_DISK)
        return close_after(old, write_all(old, contents));
    close_after(old, true);
    return write_by_renaming(arena, path, contents);
}

void write_file(Arena *arena, const char *path, const Text *chunks, size_t count) {
    Text contents = arena_join(arena, (TextVector){(Text *)chunks, (uint32_t)count, (uint32_t)count});
    bool done = !strcmp(path, "-") ? write_all(GetStdHandle(STD_OUTPUT_HANDLE), contents)
                                   : write_to_path(arena, path, contents);
    char reason[MESSAGE_SIZE];
    if (!done) fail(arena->trap, "cannot write '%s': %s", path, describe_last_error(reason, sizeof reason));
}
