# Builds the library with Cargo. Add this folder with add_subdirectory, or install it for find_package
# and pkg-config.
cmake_minimum_required(VERSION 3.20)
project(chunkvault VERSION 0.1.0 DESCRIPTION "An embedded store for voxel worlds" LANGUAGES C)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CHUNKVAULT_PROFILE release CACHE STRING "Cargo's profile: release or dev")
set(CHUNKVAULT_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
set(CHUNKVAULT_CARGO_FLAGS "" CACHE STRING "A list of further arguments for cargo build")
find_program(CHUNKVAULT_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)

string(REGEX REPLACE "^dev$" debug profile_folder "${CHUNKVAULT_PROFILE}")
set(chunkvault_LIBRARY_DIR "${CHUNKVAULT_TARGET_DIR}/${profile_folder}")
set(chunkvault_RUNTIME_DIR "${chunkvault_LIBRARY_DIR}")
set(chunkvault_INCLUDE_DIR "${CMAKE_CURRENT_SOURCE_DIR}/include")
include(cmake/chunkvault-targets.cmake)

add_custom_target(chunkvault_cargo ALL
    COMMAND "${CHUNKVAULT_CARGO}" build --locked -p chunkvault-c --profile "${CHUNKVAULT_PROFILE}"
        --target-dir "${CHUNKVAULT_TARGET_DIR}" ${CHUNKVAULT_CARGO_FLAGS}
    BYPRODUCTS "${chunkvault_SHARED}" "${chunkvault_STATIC}" ${chunkvault_IMPORTS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    USES_TERMINAL VERBATIM)
add_dependencies(chunkvault::shared chunkvault_cargo)
add_dependencies(chunkvault::static chunkvault_cargo)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/chunkvault")
configure_package_config_file(cmake/chunkvault-config.cmake.in chunkvault-config.cmake
    INSTALL_DESTINATION "${package_folder}"
    PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR)
# A release only adds to the API.
write_basic_package_version_file(chunkvault-config-version.cmake COMPATIBILITY AnyNewerVersion)

file(RELATIVE_PATH include_from_pkgconfig "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM chunkvault_SYSTEM_LIBRARIES PREPEND -l OUTPUT_VARIABLE system_flags)
list(JOIN system_flags " " system_flags)
configure_file(cmake/chunkvault.pc.in chunkvault.pc @ONLY)

if(WIN32)
    install(PROGRAMS "${chunkvault_SHARED}" TYPE BIN)
else()
    install(PROGRAMS "${chunkvault_SHARED}" TYPE LIB)
endif()
install(FILES "${chunkvault_STATIC}" ${chunkvault_IMPORTS} TYPE LIB)
install(FILES include/chunkvault.h TYPE INCLUDE)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/chunkvault.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES cmake/chunkvault-targets.cmake
    "${CMAKE_CURRENT_BINARY_DIR}/chunkvault-config.cmake"
    "${CMAKE_CURRENT_BINARY_DIR}/chunkvault-config-version.cmake"
    DESTINATION "${package_folder}")
