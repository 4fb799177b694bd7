/* The calls of macOS for extended attributes and ACLs, with its signatures, on top of Linux.
   An ACL is a byte with a length and then that many bytes. It is kept in an attribute that is not listed. */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOFOLLOW 1
#define EXTENDED 0x100
#define HIDDEN "user.acl"
#define NEED(condition) if (!(condition)) abort()

ssize_t listxattr(const char *path, char *names, size_t size, int options) {
    NEED(options == NOFOLLOW);
    char all[4096];
    ssize_t total = syscall(SYS_llistxattr, path, all, sizeof all), shown = 0;
    for (char *name = all; name < all + total; name += strlen(name) + 1) {
        if (!strcmp(name, HIDDEN)) continue;
        NEED(!names || shown + strlen(name) < size);
        if (names) strcpy(names + shown, name);
        shown += strlen(name) + 1;
    }
    return total < 0 ? -1 : shown;
}

ssize_t getxattr(const char *path, const char *name, void *value, size_t size, uint32_t position, int options) {
    NEED(position == 0 && options == NOFOLLOW);
    return syscall(SYS_lgetxattr, path, name, value, size);
}

int setxattr(const char *path, const char *name, const void *value, size_t size, uint32_t position, int options) {
    NEED(position == 0 && options == NOFOLLOW);
    return syscall(SYS_lsetxattr, path, name, value, size, 0);
}

int removexattr(const char *path, const char *name, int options) {
    NEED(options == NOFOLLOW);
    return syscall(SYS_lremovexattr, path, name);
}

void *acl_init(int count) { return calloc(256, 1); }
int acl_free(void *acl) { free(acl); return 0; }
ssize_t acl_size(unsigned char *acl) { return acl[0] + 1; }
void *acl_copy_int(const unsigned char *buffer) { return memcpy(acl_init(0), buffer, buffer[0] + 1); }

ssize_t acl_copy_ext(void *buffer, unsigned char *acl, ssize_t size) {
    NEED(size >= acl_size(acl));
    memcpy(buffer, acl, acl_size(acl));
    return acl_size(acl);
}

void *acl_get_link_np(const char *path, int type) {
    NEED(type == EXTENDED);
    unsigned char buffer[256];
    if (syscall(SYS_lgetxattr, path, HIDDEN, buffer, sizeof buffer) >= 0) return acl_copy_int(buffer);
    errno = ENOENT;
    return NULL;
}

int acl_set_link_np(const char *path, int type, unsigned char *acl) {
    NEED(type == EXTENDED);
    if (!acl[0]) return syscall(SYS_lremovexattr, path, HIDDEN);
    return syscall(SYS_lsetxattr, path, HIDDEN, acl, acl_size(acl), 0);
}
