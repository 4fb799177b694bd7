/* Changes files by raw system calls, as a compiled program would. See generated.py for the steps.
   Usage: changer threads|processes STEP PATH OTHER ... ; the step "next" starts another worker. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define IS(name) !strcmp(step, name)

/* Opens the path's folder, and points `name` at the rest. */
static int folder_of(const char *path, const char **name) {
    const char *slash = strrchr(path, '/');
    char folder[4096];
    snprintf(folder, sizeof folder, "%.*s/.", slash ? (int)(slash - path) : 1, slash ? path : ".");
    *name = slash ? slash + 1 : path;
    return open(folder, O_PATH);
}

static void take(const char *step, const char *path, const char *other) {
    const char *name, *other_name;
    int folder = folder_of(path, &name), other_folder = folder_of(other, &other_name), file = -1, seen = -1;
    char link[64];
    if (IS("write")) file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (IS("creat")) file = creat(path, 0600);
    if (IS("append")) file = openat(folder, name, O_WRONLY | O_CREAT | O_APPEND, 0644);
    if (IS("patch")) file = open(path, O_RDWR);
    if (IS("fresh")) file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0640);
    if (IS("empty")) seen = open(path, O_RDONLY | O_TRUNC);
    if (IS("openat2")) {
        struct open_how how = {.flags = O_WRONLY | O_CREAT | O_TRUNC, .mode = 0644};
        file = syscall(SYS_openat2, folder, name, &how, sizeof how);
    }
    if (IS("reopen") && (seen = open(path, O_RDONLY)) >= 0) {
        snprintf(link, sizeof link, "/dev/fd/%d", seen);
        file = open(link, O_WRONLY | O_TRUNC);
    }
    if (IS("map") && (seen = open(path, O_RDWR)) >= 0 && !posix_fallocate(seen, 0, 1)) {
        char *bytes = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, seen, 0);
        /* Another worker may cut the file short. A read into the mapping then fails, where a store would crash. */
        int noise = open("/dev/urandom", O_RDONLY);
        if (bytes != MAP_FAILED && read(noise, bytes, 1) >= -1) munmap(bytes, 1);
        close(noise);
    }
    if (IS("unnamed") && (file = openat(folder, ".", O_TMPFILE | O_WRONLY, 0644)) >= 0) {
        snprintf(link, sizeof link, "/proc/self/fd/%d", file);
        linkat(AT_FDCWD, link, folder, name, AT_SYMLINK_FOLLOW);
    }
    if (IS("truncate")) truncate(path, 2);
    if (IS("unlink")) unlink(path);
    if (IS("unlinkat")) unlinkat(folder, name, 0);
    if (IS("rmdir")) unlinkat(folder, name, AT_REMOVEDIR);
    if (IS("mkdir")) mkdirat(folder, name, 0750);
    if (IS("mknod")) mknod(path, S_IFREG | 0644, 0);
    if (IS("symlink")) symlinkat(other, folder, name);
    if (IS("link")) linkat(folder, name, other_folder, other_name, 0);
    if (IS("rename")) rename(path, other);
    if (IS("keeping")) renameat2(folder, name, other_folder, other_name, RENAME_NOREPLACE);
    if (IS("exchange")) renameat2(folder, name, other_folder, other_name, RENAME_EXCHANGE);
    if (IS("chmod")) fchmodat(folder, name, strtol(other, NULL, 8), 0);
    if (IS("fchmod") && (seen = open(path, O_RDONLY)) >= 0) fchmod(seen, strtol(other, NULL, 8));
    if (file >= 0) dprintf(file, "%s %s\n", step, other);
    int handles[] = {folder, other_folder, file, seen};
    for (int each = 0; each < 4; each++) close(handles[each]);
}

static void *work(void *start) {
    for (char **words = start; *words && strcmp(*words, "next"); words += 3) take(words[0], words[1], words[2]);
    return NULL;
}

int main(int count, char **words) {
    pthread_t threads[16];
    int started = 0;
    for (int at = 2; at < count; at += 3) {
        if (strcmp(words[at], "next")) continue;
        if (!strcmp(words[1], "threads")) pthread_create(&threads[started++], NULL, work, words + at + 3);
        else if (!fork()) return work(words + at + 3) != NULL;
    }
    work(words + 2);
    while (started) pthread_join(threads[--started], NULL);
    while (wait(NULL) > 0) continue;
}
