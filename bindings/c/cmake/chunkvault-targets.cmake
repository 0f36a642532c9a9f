# Defines chunkvault::shared and chunkvault::static, over a build of Cargo's or an installed copy.
if(MSVC)
    set(chunkvault_STATIC "${chunkvault_LIBRARY_DIR}/chunkvault_c.lib")
    set(chunkvault_IMPORTS "${chunkvault_LIBRARY_DIR}/chunkvault_c.dll.lib")
else()
    set(chunkvault_STATIC "${chunkvault_LIBRARY_DIR}/libchunkvault_c.a")
endif()
if(MINGW)
    set(chunkvault_IMPORTS "${chunkvault_LIBRARY_DIR}/libchunkvault_c.dll.a")
endif()
if(WIN32)
    set(chunkvault_SHARED "${chunkvault_RUNTIME_DIR}/chunkvault_c.dll")
    set(chunkvault_SYSTEM_LIBRARIES kernel32 ntdll userenv ws2_32 dbghelp)
else()
    set(chunkvault_SHARED "${chunkvault_LIBRARY_DIR}/libchunkvault_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
    set(chunkvault_SYSTEM_LIBRARIES pthread ${CMAKE_DL_LIBS} m)
endif()

if(NOT TARGET chunkvault::shared)
    add_library(chunkvault::shared SHARED IMPORTED GLOBAL)
    set_target_properties(chunkvault::shared PROPERTIES
        IMPORTED_LOCATION "${chunkvault_SHARED}"
        IMPORTED_IMPLIB "${chunkvault_IMPORTS}"
        IMPORTED_NO_SONAME TRUE
        INTERFACE_INCLUDE_DIRECTORIES "${chunkvault_INCLUDE_DIR}")
    add_library(chunkvault::static STATIC IMPORTED GLOBAL)
    set_target_properties(chunkvault::static PROPERTIES
        IMPORTED_LOCATION "${chunkvault_STATIC}"
        INTERFACE_LINK_LIBRARIES "${chunkvault_SYSTEM_LIBRARIES}"
        INTERFACE_INCLUDE_DIRECTORIES "${chunkvault_INCLUDE_DIR}")
endif()
