// The header works from C++, and every call that returns a status refuses null arguments.

#include <cstdio>
#include <cstring>

#include "chunkvault.h"

template <typename... Arguments> static bool refuses(CvStatus (*call)(Arguments...)) {
    return call(Arguments{}...) == CV_STATUS_INVALID_INPUT && std::strstr(cv_last_error(), "is null");
}

// It takes no pointer.
static bool refuses(CvStatus (*call)(uint8_t)) { return call(255) == CV_STATUS_INVALID_INPUT; }

template <typename Result, typename... Arguments> static bool refuses(Result (*call)(Arguments...)) {
    call(Arguments{}...);
    return true;
}

int main() {
    int calls = 0, failures = 0;
#define CALL(name) calls++, failures += !refuses(name) && std::puts(#name " takes null");
#include "calls.inc"
    std::printf("%d calls were given null.\n", calls);
    return failures != 0 || calls < 50;
}
