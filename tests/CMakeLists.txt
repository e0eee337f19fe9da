# lathe, for a target that computes in nothing but i32.
add_executable(lathe-narrow ${LATHE_SOURCES} differential/narrow_target.c)
target_link_libraries(lathe-narrow PRIVATE lathe_core)

add_executable(list-rows rows/list_rows.c rows/evex_options.c)
target_link_libraries(list-rows PRIVATE lathe_core)

add_executable(check-cpus settings/check_cpus.c)
target_link_libraries(check-cpus PRIVATE lathe_core)

if(TARGET lathe-solve)
    # The prover, with another main.
    add_executable(judge-meanings rows/judge_meanings.c $<FILTER:$<TARGET_OBJECTS:lathe-solve>,EXCLUDE,/main.c>)
    target_link_libraries(judge-meanings PRIVATE lathe_rules lathe_core ${Z3_LIBRARY})
    add_dependencies(judge-meanings lathe-solve)
endif()

file(GLOB UNIT_TESTS CONFIGURE_DEPENDS unit/*.c)
foreach(source ${UNIT_TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE lathe_core cmocka)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
endforeach()
target_link_options(misuse_test PRIVATE -Wl,--wrap=malloc,--wrap=calloc)

if(LATHE_FUZZERS)
    foreach(name module assembly souper)
        add_executable(${name}_fuzzer fuzz/${name}.c)
        target_link_libraries(${name}_fuzzer PRIVATE lathe_core -fsanitize=fuzzer)
    endforeach()
    target_sources(souper_fuzzer PRIVATE ../tools/lathe-solve/souper_read.c ../tools/lathe-solve/souper_text.c ../tools/lathe-solve/conversions.c)
endif()

foreach(name first filter tiny)
    add_executable(${name} ../examples/${name}.c)
    target_link_libraries(${name} PRIVATE lathe::shared)
endforeach()

add_executable(jit-live ../bench/jit/live.c)
target_link_libraries(jit-live PRIVATE lathe::lathe)

# The benchmark of the JIT, beside LLVM's.
find_library(LLVM_LIBRARY LLVM-22)
if(LLVM_LIBRARY AND EXISTS ${LLVM_HEADERS}/llvm-c/LLJIT.h)
    add_executable(jit-latency ../bench/jit/latency.c)
    target_include_directories(jit-latency SYSTEM PRIVATE ${LLVM_HEADERS})
    target_link_libraries(jit-latency PRIVATE lathe::lathe ${LLVM_LIBRARY})
endif()

include(tests.cmake)
