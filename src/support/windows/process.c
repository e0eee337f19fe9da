/* Starts other programs and waits for them, on Windows. Each temporary folder is listed while it lasts, so that Ctrl-C
 * leaves none behind. The console sends that to the children itself. */
#include "support/windows/win32.h"

#include "support/buffer.h"
#include "support/process.h"

#include <wchar.h>

typedef struct Folder {
    const char *path;
    wchar_t *wide; /* with room for the name of a file in it */
    struct Folder *next;
} Folder;

static SRWLOCK lock = SRWLOCK_INIT; /* guards the list */
static Folder *folders;

void hold_interrupts(void) { AcquireSRWLockExclusive(&lock); }
void release_interrupts(void) { ReleaseSRWLockExclusive(&lock); }

/* It holds only files. */
static void remove_with_files(const Folder *folder) {
    wchar_t *end = folder->wide + wcslen(folder->wide);
    WIN32_FIND_DATAW entry;
    wcscpy(end, L"\\*");
    HANDLE search = FindFirstFileW(folder->wide, &entry);
    for (bool has_entry = search != INVALID_HANDLE_VALUE; has_entry; has_entry = FindNextFileW(search, &entry)) {
        wcscpy(end + 1, entry.cFileName);
        DeleteFileW(folder->wide);
    }
    FindClose(search);
    *end = 0;
    RemoveDirectoryW(folder->wide);
}

/* Runs on a thread of its own. It keeps the lock, and leaves it to the system to end the process. */
static BOOL WINAPI clean_up(DWORD event) {
    (void)event;
    hold_interrupts();
    for (const Folder *folder = folders; folder; folder = folder->next) remove_with_files(folder);
    return FALSE;
}

void clean_up_on_signals(void) { SetConsoleCtrlHandler(clean_up, TRUE); }

/* As the C library reads it: backslashes are doubled before a quote, which is itself escaped unless it ends the word.
 */
static void put_quoted(Buffer *out, const char *word) {
    put_byte(out, '"');
    for (;; word++) {
        size_t backslashes = strspn(word, "\\");
        word += backslashes;
        if (!*word || *word == '"') backslashes = 2 * backslashes + (*word == '"');
        memset(buffer_extend(out, backslashes), '\\', backslashes);
        if (!*word) break;
        put_byte(out, (uint8_t)*word);
    }
    put_string(out, "\" ");
}

/* What a child has as one of its standard streams. */
static HANDLE open_stream(const wchar_t *path, DWORD stream) {
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    bool reads = stream == STD_INPUT_HANDLE;
    if (!path) return GetStdHandle(stream);
    return CreateFileW(path, reads ? GENERIC_READ : GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE, &inherited,
                       reads ? OPEN_EXISTING : CREATE_ALWAYS, 0, NULL);
}

static const wchar_t *widen_or_null(Arena *arena, const char *path) { return path ? widen(arena, path) : NULL; }

int run_program(Arena *arena, Words command, Surroundings surroundings) {
    Buffer line = {.arena = arena};
    FOR_EACH(word, command) put_quoted(&line, *word);
    put_byte(&line, 0);
    wchar_t *wide_line = widen(arena, (const char *)line.items);
    const wchar_t *folder = widen_or_null(arena, surroundings.folder);
    const wchar_t *input = widen_or_null(arena, surroundings.input);
    const wchar_t *output = widen_or_null(arena, surroundings.output);
    const wchar_t *errors = widen_or_null(arena, surroundings.errors);

    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = open_stream(input, STD_INPUT_HANDLE),
                          .hStdOutput = open_stream(output, STD_OUTPUT_HANDLE),
                          .hStdError = open_stream(errors, STD_ERROR_HANDLE)};
    PROCESS_INFORMATION child;
    bool is_started = CreateProcessW(NULL, wide_line, NULL, NULL, TRUE, 0, NULL, folder, &start, &child);
    char message[MESSAGE_SIZE];
    const char *reason = is_started ? NULL : describe_last_error(message, sizeof message);
    if (input) CloseHandle(start.hStdInput);
    if (output) CloseHandle(start.hStdOutput);
    if (errors) CloseHandle(start.hStdError);
    if (reason)
        fail(arena->trap, "cannot run '%s': %s%s", command.items[0], reason,
             surroundings.purpose ? surroundings.purpose : "");
    DWORD status = 1;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    return (int)status;
}

const char *make_temporary_folder(Arena *arena) {
    enum { UTF8_GROWTH = 3 };
    wchar_t wide_parent[MAX_PATH + 1] = L"";
    char parent[UTF8_GROWTH * MAX_PATH + 1] = "";
    GetTempPathW(MAX_PATH + 1, wide_parent);
    WideCharToMultiByte(CP_UTF8, 0, wide_parent, -1, parent, sizeof parent, NULL, NULL);
    Folder *folder = NEW(arena, Folder);
    for (unsigned attempt = 0;; attempt++) {
        folder->path = arena_format(arena, "%slathe-%lu-%u", parent, GetCurrentProcessId(), attempt).data;
        folder->wide = NEW_ARRAY(arena, wchar_t, strlen(folder->path) + MAX_PATH + 2);
        wcscpy(folder->wide, widen(arena, folder->path));
        hold_interrupts();
        bool is_made = CreateDirectoryW(folder->wide, NULL);
        folder->next = folders;
        if (is_made) folders = folder;
        release_interrupts();
        if (is_made) return folder->path;
        char reason[MESSAGE_SIZE];
        if (GetLastError() != ERROR_ALREADY_EXISTS)
            fail(arena->trap, "cannot make a temporary folder: %s", describe_last_error(reason, sizeof reason));
    }
}

void remove_folder(const char *path) {
    if (!path) return;
    hold_interrupts();
    Folder **link = &folders;
    while ((*link)->path != path) link = &(*link)->next;
    remove_with_files(*link);
    *link = (*link)->next;
    release_interrupts();
}
