/* Thread-locals. The C library makes room only for those of libraries that it loads itself. */
#include "jit/jit.h"

#include <dlfcn.h>
#include <stdlib.h>

/* The variables follow this, at their alignment. */
typedef struct Copy {
    Owned owned;
    ThreadBlock *block;
} Copy;

static void free_copy(void *data) {
    Copy *copy = data;
    pthread_mutex_lock(&copy->block->lock);
    disown(&copy->owned);
    pthread_mutex_unlock(&copy->block->lock);
    free(copy);
}

void start_thread_block(Trap *trap, ThreadBlock *block) {
    if (pthread_key_create(&block->key, free_copy))
        fail(trap, "too many modules have thread-locals: the process is out of thread keys");
    pthread_mutex_init(&block->lock, NULL);
}

void end_thread_block(ThreadBlock *block) {
    pthread_key_delete(block->key);
    for (Owned *copy = block->copies, *next; copy; copy = next) {
        next = copy->next;
        free_copy(copy);
    }
    pthread_mutex_destroy(&block->lock);
}

static size_t header_size(const ThreadBlock *block) { return align_up(sizeof(Copy), block->alignment); }

static Copy *new_copy(ThreadBlock *block) {
    Copy *copy = aligned_alloc(block->alignment, header_size(block) + align_up(block->size, block->alignment));
    if (!copy || pthread_setspecific(block->key, copy)) {
        free(copy);
        return NULL;
    }
    copy->block = block;
    memcpy((char *)copy + header_size(block), block->image, block->size);
    pthread_mutex_lock(&block->lock);
    own(&block->copies, &copy->owned);
    pthread_mutex_unlock(&block->lock);
    return copy;
}

void *thread_address(const ThreadVariable *variable) {
    if (!variable->block) return dlsym(RTLD_DEFAULT, variable->name);
    Copy *copy = pthread_getspecific(variable->block->key);
    if (!copy) copy = new_copy(variable->block);
    return copy ? (char *)copy + header_size(variable->block) + variable->offset : NULL;
}
