# Installs the libraries with what finds them, and describes the Debian package.
include(CMakePackageConfigHelpers)
set(PACKAGE_FOLDER ${CMAKE_INSTALL_LIBDIR}/cmake/lathe)

install(TARGETS lathe_static lathe_shared EXPORT lathe)
install(EXPORT lathe NAMESPACE lathe:: FILE lathe-config.cmake DESTINATION ${PACKAGE_FOLDER})
write_basic_package_version_file(lathe-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/lathe-config-version.cmake DESTINATION ${PACKAGE_FOLDER})
install(DIRECTORY include/lathe TYPE INCLUDE)

# The paths count from the file itself, so that the prefix can be chosen when installing.
file(RELATIVE_PATH HEADERS_FROM_LIBRARIES ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/lathe.pc.in lathe.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lathe.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES man/lathe.1 man/lathe-cc.1 man/lathe-c++.1 man/cargo-lathe.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES man/lathe.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The lathe project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.34), libgcc-s1")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, clang-22 | clang-19 | clang-16 | clang-15")
include(CPack)
