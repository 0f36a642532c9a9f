# A game's own project. The tests copy it out of the tree.
cmake_minimum_required(VERSION 3.20)
project(game LANGUAGES CXX)

if(CHUNKVAULT_SOURCE)
    add_subdirectory("${CHUNKVAULT_SOURCE}" chunkvault)
else()
    find_package(chunkvault 0.1 REQUIRED)
endif()

foreach(kind shared static)
    add_executable(game_${kind} game.cpp)
    target_link_libraries(game_${kind} PRIVATE chunkvault::${kind})
endforeach()
