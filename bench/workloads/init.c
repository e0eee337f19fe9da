/* The first program of the kernel that linux.py boots. It tries a file system, a second process, a fault in a system
 * call and a module. Then it prints a line, and restarts the machine, which ends qemu. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the step that failed, or null. */
static const char *try_kernel(void) {
    char text[8] = "";
    if (mount("none", "/tmp", "tmpfs", 0, NULL)) return "mount";
    int file = open("/tmp/note", O_RDWR | O_CREAT, 0600);
    if (!fork()) _exit(write(file, "written", 7) != 7);
    int status = 0;
    if (wait(&status) < 0 || status) return "the second process";
    if (pread(file, text, 7, 0) != 7 || strcmp(text, "written") != 0) return "reading";
    if (syscall(SYS_pread64, file, 1L, 7L, 0L) != -1 || errno != EFAULT) return "reading to a bad address";
    if (syscall(SYS_finit_module, open("/crc32test.ko", O_RDONLY), "", 0)) return "loading the module";
    return NULL;
}

int main(void) {
    const char *failed = try_kernel();
    if (failed)
        printf("init: %s failed: %s\n", failed, strerror(errno));
    else
        puts("init: all is well");
    fflush(stdout);
    sleep(1); /* for the serial port */
    return reboot(RB_AUTOBOOT);
}
