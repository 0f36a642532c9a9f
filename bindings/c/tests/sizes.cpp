// Prints the size of each of the header's structs, for the C# tests.

#include <cstdio>

#include "chunkvault.h"

int main() {
#define SIZE(name) std::printf(#name " %zu\n", sizeof(Cv##name));
#include "structs.inc"
}
