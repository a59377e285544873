/* A counting allocator, which tests/test_memory.py loads ahead of glibc's.
 *
 * The core checks for room by mapping so many bytes with no swap reserved. The main thread does
 * that before each job, which starts the count afresh. A check by a worker sets the job's bound, or
 * raises it. The count is of what the workers allocate and free. */

#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), __libc_free(void *);

/* The peak and the bound of the job that came nearest to its bound, and the greatest peak. */
long nearest[2], greatest;

static long held, bound;
static pthread_t main_thread;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void start(void) { main_thread = pthread_self(); }

static int is_worker(void) { return main_thread && pthread_self() != main_thread; }

static void *count(void *block, long sign) {
    if (!block || !is_worker()) return block;
    pthread_mutex_lock(&lock);
    held += sign * (long)(malloc_usable_size(block) + sizeof(size_t));
    if (bound && held > 0) {
        if ((double)held * nearest[1] >= (double)nearest[0] * bound)
            nearest[0] = held, nearest[1] = bound;
        if (held > greatest) greatest = held;
    }
    pthread_mutex_unlock(&lock);
    return block;
}

void *malloc(size_t size) { return count(__libc_malloc(size), 1); }
void *calloc(size_t items, size_t size) { return count(__libc_calloc(items, size), 1); }
void *realloc(void *block, size_t size) { return count(__libc_realloc(count(block, -1), size), 1); }
void free(void *block) { __libc_free(count(block, -1)); }

int posix_memalign(void **block, size_t alignment, size_t size) {
    return (*block = count(__libc_memalign(alignment, size), 1)) ? 0 : ENOMEM;
}

void *mmap64(void *at, size_t size, int protection, int flags, int file, off64_t offset) {
    if (flags & MAP_NORESERVE) {
        pthread_mutex_lock(&lock);
        if (!is_worker()) held = bound = 0;
        else if (held + (long)size > bound) bound = held + size;
        pthread_mutex_unlock(&lock);
    }
    return (void *)syscall(SYS_mmap, at, size, protection, flags, file, offset);
}

void *mmap(void *at, size_t size, int protection, int flags, int file, off_t offset) {
    return mmap64(at, size, protection, flags, file, offset);
}
