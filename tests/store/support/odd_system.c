// Preloaded into the command, it makes Linux behave as the system that ODD_SYSTEM names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is(const char *system) { return strcmp(getenv("ODD_SYSTEM"), system) == 0; }
static int exists(const char *name) { return access(name, F_OK) == 0; }

static int fail(int number) {
    errno = number;
    return -1;
}

static int sync_by(const char *call, int file) {
    char link[64], path[PATH_MAX] = "";
    struct stat found;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) < 0 || fstat(file, &found) < 0) return -1;
    const char *name = S_ISDIR(found.st_mode) ? "folder" : strrchr(path, '/') + 1;

    if (is("no-folder-sync") && S_ISDIR(found.st_mode)) return fail(EINVAL);
    if (is("failing-folder-sync") && S_ISDIR(found.st_mode)) return fail(EIO);
    if (is("no-full-sync")) return fail(ENOTSUP);
    if (is("telling")) fprintf(stderr, "sync %s %s out\n", name, exists("out") ? "with" : "without");
    if (is("slow-log") && strcmp(name, "w-log") == 0 && exists("hold")) {
        close(creat("held", 0600));
        while (exists("hold")) usleep(1000);
    }
    return ((int (*)(int))dlsym(RTLD_NEXT, call))(file);
}

int fsync(int file) { return sync_by("fsync", file); }
int fdatasync(int file) { return sync_by("fdatasync", file); }

// redb takes its locks through this.
long syscall(long number, ...) {
    long a[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++) a[i] = va_arg(arguments, long);
    va_end(arguments);
    int is_range_lock = number == SYS_fcntl && (int)a[1] >= F_OFD_GETLK && (int)a[1] <= F_OFD_SETLKW;
    if (is_range_lock && is("no-range-locks")) return fail(EINVAL);
    return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
