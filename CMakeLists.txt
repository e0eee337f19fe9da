cmake_minimum_required(VERSION 3.20)
project(lathe VERSION 0.2.0 LANGUAGES C DESCRIPTION "A fast compiler back end for LLVM IR, with a JIT")

# Within another project, as through FetchContent, only the libraries are built.
string(COMPARE EQUAL ${CMAKE_SOURCE_DIR} ${PROJECT_SOURCE_DIR} IS_TOP)
if(IS_TOP AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
option(LATHE_WERROR "Treat warnings as errors" OFF)
option(LATHE_TESTS "Build the tests, which need cmocka" OFF)
option(LATHE_FUZZERS "With the tests, build the fuzzers, which need clang" OFF)
option(LATHE_PROGRAMS "Build and install the programs, and install the libraries" ${IS_TOP})
option(LATHE_SOLVER "Build lathe-solve, which needs Z3" ${IS_TOP})
option(LATHE_STATIC "Link the programs statically, which halves their start-up time" ON)
set(ALL_TARGETS x86_64 aarch64 hexagon)
set(LATHE_TARGETS "${ALL_TARGETS}" CACHE STRING "The folders of src/target to build, with semicolons between them")
if(NOT LATHE_TARGETS)
    message(FATAL_ERROR "LATHE_TARGETS needs at least one of: ${ALL_TARGETS}")
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_EXPORT_COMPILE_COMMANDS ${IS_TOP})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(GENERATED ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${GENERATED})
add_compile_options(-Wall -Wextra $<$<BOOL:${LATHE_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE LATHE_VERSION="${PROJECT_VERSION}" LATHE_HOST_ARCHITECTURE="${CMAKE_SYSTEM_PROCESSOR}")
# Assertions are on in the tests' builds, and in those for debugging.
add_compile_definitions($<$<NOT:$<OR:$<BOOL:${LATHE_TESTS}>,$<CONFIG:Debug>>>:NDEBUG>)
include_directories(include src ${GENERATED})
include(GNUInstallDirs)
find_package(Threads REQUIRED)

file(GLOB SUPPORT_SOURCES CONFIGURE_DEPENDS src/support/*.c)
add_library(lathe_support OBJECT ${SUPPORT_SOURCES} src/ir/op.c)
target_link_libraries(lathe_support PUBLIC Threads::Threads)

file(GLOB GENERATOR_SOURCES CONFIGURE_DEPENDS gen/*.c)
list(REMOVE_ITEM GENERATOR_SOURCES ${PROJECT_SOURCE_DIR}/gen/main.c)
add_library(lathe_rules OBJECT ${GENERATOR_SOURCES})
target_include_directories(lathe_rules PUBLIC ${PROJECT_SOURCE_DIR})
add_executable(lathe-gen gen/main.c)
target_link_libraries(lathe-gen PRIVATE lathe_rules lathe_support)

# Runs the generator on tables and rules, and adds what it writes to GENERATED_SOURCES. RULE_SETS lists them for the prover.
function(generate prefix)
    cmake_parse_arguments(PARSE_ARGV 1 "" "" "FOLDER" "WRITES;FROM")
    get_filename_component(name ${_FOLDER} NAME)
    list(JOIN _FROM " " files)
    set(RULE_SETS "${RULE_SETS}{\"${name}\", \"${PROJECT_SOURCE_DIR}/${_FOLDER}\", \"${files} premises.rules\"},\n" PARENT_SCOPE)
    list(TRANSFORM _WRITES PREPEND ${GENERATED}/${prefix}_)
    list(TRANSFORM _FROM PREPEND ${_FOLDER}/)
    list(JOIN _FROM " " paths)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/tables/${name} CONTENT "${prefix} ${paths}\n") # for `make tables`
    list(TRANSFORM _FROM PREPEND ${PROJECT_SOURCE_DIR}/)
    add_custom_command(OUTPUT ${_WRITES} COMMAND lathe-gen ${prefix} ${GENERATED} ${_FROM} DEPENDS lathe-gen ${_FROM})
    set(GENERATED_SOURCES ${GENERATED_SOURCES} ${_WRITES} PARENT_SCOPE)
endfunction()

generate(generic FOLDER src/legalize FROM lower.rules WRITES rules.c)
generate(optimize FOLDER src/optimize FROM optimize.rules WRITES rules.c)
generate(combine FOLDER src/combine FROM combine.rules learned.rules WRITES rules.c)

file(GLOB LIBRARY_SOURCES CONFIGURE_DEPENDS src/*/*.c)
foreach(target ${LATHE_TARGETS})
    if(NOT target IN_LIST ALL_TARGETS)
        message(FATAL_ERROR "LATHE_TARGETS names '${target}', which is not among: ${ALL_TARGETS}")
    endif()
    include(src/target/${target}/target.cmake)
    file(GLOB sources CONFIGURE_DEPENDS src/target/${target}/*.c)
    list(APPEND LIBRARY_SOURCES ${sources})
endforeach()
file(CONFIGURE OUTPUT ${GENERATED}/known_targets.def CONTENT "${KNOWN_TARGETS}")
list(REMOVE_ITEM LIBRARY_SOURCES ${SUPPORT_SOURCES} ${PROJECT_SOURCE_DIR}/src/ir/op.c)
# The matchers are half of the library. They have no loops that padding would help, and no exception passes through them.
set_source_files_properties(${GENERATED_SOURCES} PROPERTIES COMPILE_OPTIONS "-Wno-override-init;-fno-asynchronous-unwind-tables;-falign-functions=1;$<$<C_COMPILER_ID:GNU>:-falign-jumps=1>")
# Code that takes little of a compilation's time is built for size. Much of it would be inlined builders.
file(GLOB SELDOM_RUN_SOURCES CONFIGURE_DEPENDS src/import/intrinsics_*.c src/legalize/vector*.c src/asm/*.c src/jit/perf.c src/jit/gates.c src/jit/threads.c
     src/driver/diagnostics.c src/driver/system_assembler.c src/*/verify.c src/*/print.c src/regalloc/check*.c src/optimize/*debug.c
     src/optimize/inline_unwind.c src/optimize/library.c src/optimize/tables.c src/optimize/rotate.c src/optimize/program.c
     src/optimize/vector*.c src/optimize/price.c src/optimize/loop_*.c src/optimize/remarks.c src/optimize/object_size.c src/optimize/small_switches.c src/optimize/float_pairs.c src/optimize/un*.c src/optimize/pack_tree.c)
list(APPEND SELDOM_RUN_SOURCES src/import/front_segments.c)
foreach(name atomic bitcast compare_bytes convert divide elements float inline_asm loops narrow shuffle widen)
    list(APPEND SELDOM_RUN_SOURCES src/legalize/${name}.c)
endforeach()
foreach(name cpus neon shuffle system vector_idioms vector_lower vector_strides)
    list(APPEND SELDOM_RUN_SOURCES src/target/aarch64/${name}.c)
endforeach()
set_property(SOURCE ${SELDOM_RUN_SOURCES} ${GENERATED}/generic_rules.c ${GENERATED}/combine_rules.c ${GENERATED}/optimize_rules.c
             APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
# No exception passes through a compilation either, only through the JIT. Debuggers find the frames in the debug information.
set(COMPILING_SOURCES ${LIBRARY_SOURCES})
list(FILTER COMPILING_SOURCES EXCLUDE REGEX "/src/(api|jit)/")
set_property(SOURCE ${COMPILING_SOURCES} APPEND PROPERTY COMPILE_OPTIONS -fno-asynchronous-unwind-tables)
add_library(lathe_objects OBJECT ${LIBRARY_SOURCES} ${GENERATED_SOURCES})
set(LIBRARY_OBJECTS $<TARGET_OBJECTS:lathe_objects> $<TARGET_OBJECTS:lathe_support>)
# For the project's own tools and tests: every name is in reach.
add_library(lathe_core STATIC EXCLUDE_FROM_ALL ${LIBRARY_OBJECTS})
target_link_libraries(lathe_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# For users: only the API is. The static library is one object, whose other names are made local.
add_custom_command(OUTPUT lathe.o
                   COMMAND ${CMAKE_LINKER} -r -o lathe.o ${LIBRARY_OBJECTS}
                   COMMAND ${CMAKE_OBJCOPY} --localize-hidden lathe.o
                   DEPENDS lathe_objects lathe_support ${LIBRARY_OBJECTS} COMMAND_EXPAND_LISTS)
add_library(lathe_static STATIC ${PROJECT_BINARY_DIR}/lathe.o)
add_library(lathe_shared SHARED ${LIBRARY_OBJECTS})
set_target_properties(lathe_static PROPERTIES EXPORT_NAME lathe)
set_target_properties(lathe_shared PROPERTIES EXPORT_NAME shared VERSION ${PROJECT_VERSION} SOVERSION 0)
foreach(library lathe_static lathe_shared)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME lathe LINKER_LANGUAGE C)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${library} PRIVATE ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})
endforeach()
add_library(lathe::lathe ALIAS lathe_static)
add_library(lathe::shared ALIAS lathe_shared)

find_program(LATHE_LLVM_CONFIG llvm-config-22)
if(LATHE_LLVM_CONFIG)
    execute_process(COMMAND ${LATHE_LLVM_CONFIG} --includedir OUTPUT_VARIABLE LLVM_HEADERS OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

if(LATHE_PROGRAMS)
    add_subdirectory(tools)
    include(cmake/install.cmake)
endif()

if(LATHE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
