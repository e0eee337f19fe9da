# Optimizes the compiler by a profile of its own running, and as a whole:
#
#   1. lathe-counting is lathe with the host's target alone, and a counter on each edge.
#   2. scripts/train runs it, which leaves the counts in training/counts.
#   3. The same files are compiled again by those counts, and linked into one object of machine code, WHOLE_OBJECT.
#
# That takes them out of LIBRARY_SOURCES and GENERATED_SOURCES. The other targets stay there, since they have no counts,
# and so do the API and the JIT, of which a static program must not link all.
find_program(LATHE_TRAINING_CLANG clang-22)
set(host ${CMAKE_SYSTEM_PROCESSOR})
if(NOT CMAKE_C_COMPILER_ID STREQUAL GNU OR CMAKE_C_COMPILER_VERSION VERSION_LESS 11 OR NOT LATHE_TRAINING_CLANG
   OR NOT host IN_LIST LATHE_TARGETS OR CMAKE_CROSSCOMPILING)
    message(STATUS "Building without a profile, which needs gcc 11, clang-22 and the host's target")
    return()
endif()

set(around_compiler "/src/(api/[^/]+|jit/[^/]+|driver/known_targets.c)$")
set(guided ${LIBRARY_SOURCES})
list(FILTER guided EXCLUDE REGEX "${around_compiler}|/src/target/[^/]+/[^/]+$")
list(APPEND guided ${SHARED_GENERATED_SOURCES} ${SOURCES_OF_${host}})
list(REMOVE_ITEM LIBRARY_SOURCES ${guided})
list(REMOVE_ITEM GENERATED_SOURCES ${guided})
set(uncounted ${LIBRARY_SOURCES})
list(FILTER uncounted INCLUDE REGEX ${around_compiler})

# gcc finds the counts of a file, and tells its static functions from others', by this name. So both builds need the same.
set(training ${PROJECT_BINARY_DIR}/training)
foreach(source ${guided})
    string(REGEX MATCH "[^/]+/[^/]+$" name ${source})
    string(REPLACE / - name ${name})
    set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS -dumpbase ${training}/counts/${name})
endforeach()

add_library(lathe_counted OBJECT EXCLUDE_FROM_ALL ${guided})
target_compile_options(lathe_counted PRIVATE -fprofile-generate -g0)
file(CONFIGURE OUTPUT ${GENERATED}/host/known_targets.def CONTENT "${KNOWN_TARGET_${host}}")
add_executable(lathe-counting EXCLUDE_FROM_ALL ${LATHE_SOURCES} ${uncounted})
target_include_directories(lathe-counting BEFORE PRIVATE ${GENERATED}/host)
target_compile_options(lathe-counting PRIVATE -O0)
target_link_libraries(lathe-counting PRIVATE lathe_counted lathe_support ${CMAKE_DL_LIBS} -fprofile-generate)
set_target_properties(lathe-counting PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${training})

add_custom_command(OUTPUT ${training}/done
                   COMMAND ${PROJECT_SOURCE_DIR}/scripts/train ${training} ${LATHE_TRAINING_CLANG}
                   COMMAND ${CMAKE_COMMAND} -E touch ${training}/done
                   DEPENDS lathe-counting scripts/train COMMENT "Training lathe on its own sources" VERBATIM)
add_custom_target(lathe_training DEPENDS ${training}/done)

# Unrolled and vectorized loops would only make the library larger.
set(by_counts -fprofile-use -fno-unroll-loops -fno-peel-loops -fno-tree-vectorize -Wno-error=missing-profile)
add_library(lathe_guided OBJECT EXCLUDE_FROM_ALL ${guided})
target_compile_options(lathe_guided PRIVATE ${by_counts} -flto)
add_dependencies(lathe_guided lathe_training)

separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_RELEASE}")
set(WHOLE_OBJECT ${PROJECT_BINARY_DIR}/lathe_whole.o)
add_custom_command(OUTPUT ${WHOLE_OBJECT}
                   COMMAND ${CMAKE_C_COMPILER} ${flags} ${by_counts} -fPIC -flto=auto -flinker-output=nolto-rel -r -nostdlib
                           $<TARGET_OBJECTS:lathe_guided> -o ${WHOLE_OBJECT}
                   DEPENDS lathe_guided $<TARGET_OBJECTS:lathe_guided> COMMENT "Optimizing the compiler as a whole"
                   COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(lathe_whole DEPENDS ${WHOLE_OBJECT})
