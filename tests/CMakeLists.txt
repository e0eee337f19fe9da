# lathe, with one more target: -march=narrow computes in nothing but i32.
add_executable(lathe-narrow ../tools/lathe/main.c ../tools/lathe/command_line.c ${TARGET_LIST_SOURCES})
target_compile_definitions(lathe-narrow PRIVATE LATHE_TEST_TARGET)
target_link_libraries(lathe-narrow PRIVATE lathe_core)

add_executable(list-rows rows/list_rows.c)
target_link_libraries(list-rows PRIVATE lathe_core)

file(GLOB UNIT_TESTS CONFIGURE_DEPENDS unit/*.c)
foreach(source ${UNIT_TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE lathe_core cmocka)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
endforeach()
target_link_options(misuse_test PRIVATE -Wl,--wrap=malloc,--wrap=calloc)

foreach(name first filter tiny)
    add_executable(${name} ../examples/${name}.c)
    target_link_libraries(${name} PRIVATE lathe::shared)
endforeach()
