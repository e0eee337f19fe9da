set(STATIC $<$<AND:$<BOOL:${LATHE_STATIC}>,$<PLATFORM_ID:Linux>>:-static-pie>)

add_executable(lathe ${LATHE_SOURCES})
target_link_libraries(lathe PRIVATE lathe_core ${STATIC})
# The library keeps its own names to itself, so this program has its own copy of what it needs of support/.
set(HOST_SERVICES ${SUPPORT_SOURCES})
list(FILTER HOST_SERVICES INCLUDE REGEX "/(libraries|system)\\.c$")
add_executable(lathe-run lathe-run/main.c lathe/command_line.c lathe/tuning_flags.c ${HOST_SERVICES})
target_link_libraries(lathe-run PRIVATE lathe_static)
install(TARGETS lathe lathe-run)
if(WIN32)
    return()
endif()

file(GLOB COMMON_SOURCES CONFIGURE_DEPENDS common/*.c)
add_library(lathe_wrappers STATIC EXCLUDE_FROM_ALL ${COMMON_SOURCES})
target_link_libraries(lathe_wrappers PUBLIC lathe_core)

# lathe-cc finds the plugin by a relative path, so that the prefix can be chosen when installing.
file(RELATIVE_PATH PLUGIN_FOLDER ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/lathe)
if(LATHE_LLVM_CONFIG)
    execute_process(COMMAND ${LATHE_LLVM_CONFIG} --bindir OUTPUT_VARIABLE LLVM_PROGRAMS OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(PLUGIN_CLANG ${LLVM_PROGRAMS}/clang)
endif()
file(GLOB CC_SOURCES CONFIGURE_DEPENDS lathe-cc/*.c)
foreach(name lathe-cc lathe-c++)
    add_executable(${name} ${CC_SOURCES})
    target_compile_definitions(${name} PRIVATE LATHE_FOR_CXX=$<STREQUAL:${name},lathe-c++>
                               LATHE_PLUGIN_FOLDER="${PLUGIN_FOLDER}" LATHE_PLUGIN_CLANG="${PLUGIN_CLANG}")
    target_link_libraries(${name} PRIVATE lathe_wrappers ${STATIC})
endforeach()

file(GLOB CARGO_SOURCES CONFIGURE_DEPENDS cargo-lathe/*.c)
add_executable(cargo-lathe ${CARGO_SOURCES})
target_link_libraries(cargo-lathe PRIVATE lathe_wrappers ${STATIC})
install(TARGETS lathe-cc lathe-c++ cargo-lathe)

if(LATHE_SOLVER)
    find_library(Z3_LIBRARY z3 REQUIRED)
    file(CONFIGURE OUTPUT ${GENERATED}/rule_sets.def CONTENT "${RULE_SETS}")
    file(GLOB SOLVER_SOURCES CONFIGURE_DEPENDS lathe-solve/*.c)
    add_executable(lathe-solve ${SOLVER_SOURCES})
    target_link_libraries(lathe-solve PRIVATE lathe_rules lathe_core ${Z3_LIBRARY})
endif()

# The plugin links no LLVM: it finds what it needs in the clang that loads it.
if(EXISTS ${LLVM_HEADERS}/llvm/Plugins/PassPlugin.h)
    enable_language(CXX)
    file(GLOB PLUGIN_SOURCES CONFIGURE_DEPENDS clang-plugin/*.c clang-plugin/*.cc)
    add_library(lathe-clang MODULE ${PLUGIN_SOURCES})
    set_target_properties(lathe-clang PROPERTIES PREFIX "" CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden
                          INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)
    # As a plain include folder, src would hide the C++ library's <debug/debug.h>.
    target_compile_options(lathe-clang PRIVATE -iquote${PROJECT_SOURCE_DIR}/src)
    target_include_directories(lathe-clang SYSTEM PRIVATE ${LLVM_HEADERS})
    target_link_libraries(lathe-clang PRIVATE lathe_wrappers)
    add_dependencies(lathe-cc lathe-clang)
    add_dependencies(lathe-c++ lathe-clang)
    install(TARGETS lathe-clang DESTINATION ${CMAKE_INSTALL_LIBDIR}/lathe)
endif()
