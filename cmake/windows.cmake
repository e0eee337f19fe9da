# What differs where lathe itself runs on Windows. It builds the libraries, lathe.exe and lathe-run.exe.

# Each file of a folder windows/ replaces the one of its name in the folder above.
file(GLOB own_sources CONFIGURE_DEPENDS src/support/windows/*.c)
list(TRANSFORM own_sources REPLACE "/windows/([^/]*)$" "/\\1" OUTPUT_VARIABLE replaced)
list(REMOVE_ITEM SUPPORT_SOURCES ${replaced} ${PROJECT_SOURCE_DIR}/src/support/leftovers.c)
list(APPEND SUPPORT_SOURCES ${own_sources})
list(FILTER LIBRARY_SOURCES EXCLUDE REGEX "/src/jit/(host|perf)\\.c$")
list(APPEND LIBRARY_SOURCES ${PROJECT_SOURCE_DIR}/src/jit/windows/host.c)

# MinGW has no <elf.h>. That of the machine which builds holds only numbers and layouts, so it serves.
find_file(LATHE_ELF_HEADER elf.h PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(READ ${LATHE_ELF_HEADER} elf_header)
string(REGEX REPLACE "#include <bits/[^>]*>" "" elf_header "${elf_header}")
file(CONFIGURE OUTPUT ${GENERATED}/elf.h CONTENT "${elf_header}" @ONLY)

# A trap's longjmp has nothing to unwind. Records keep the layouts that they have on Linux. Every function has unwind
# tables, as Windows requires, and no symbol has a visibility.
add_compile_definitions(LATHE_HOST_SYSTEM="windows-gnu" __USE_MINGW_SETJMP_NON_SEH)
add_compile_options(-mno-ms-bitfields -mcmodel=small -funwind-tables -Wno-attributes)
# Nothing needs a library of MinGW's beside it, and the stack is as large as on Linux.
add_link_options(-static LINKER:--stack,8388608)

# Only the API is in reach of users.
set(LOCALIZE --wildcard --keep-global-symbol=lathe_*)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/exports CONTENT "{ global: lathe_*; local: *; };\n")
set(EXPORT_OPTIONS LINKER:--version-script,${PROJECT_BINARY_DIR}/exports)
