// What the examples share: they stop at the first thing that is not as it should be.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "chunkvault.h"

#define EXPECT(holds)                                                              \
    do {                                                                           \
        if (!(holds)) {                                                            \
            fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #holds, cv_last_error()); \
            exit(1);                                                               \
        }                                                                          \
    } while (0)
#define CHECK(call) EXPECT((call) == CV_STATUS_OK)

static inline CvBytes bytes_of(const char *text) { return (CvBytes){(const uint8_t *)text, strlen(text)}; }

static inline bool equals(CvBytes bytes, const char *text) {
    return bytes.data && bytes.length == strlen(text) && memcmp(bytes.data, text, bytes.length) == 0;
}
