// Preloaded into the engine. Adds the two offsets in the file at OFFSET_PATH, in seconds, to the
// wall clock and to the uptime.
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    if (result != 0 || (clock != CLOCK_REALTIME && clock != CLOCK_BOOTTIME)) return result;
    int file = open(OFFSET_PATH, O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    char text[64] = {0};
    long wall_clock, uptime;
    if (read(file, text, sizeof text - 1) > 0 && sscanf(text, "%ld %ld", &wall_clock, &uptime) == 2)
        time->tv_sec += clock == CLOCK_REALTIME ? wall_clock : uptime;
    close(file);
    return 0;
}
