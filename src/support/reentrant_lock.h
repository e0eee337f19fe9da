/* A lock that its holder may take again. A recursive mutex would know its holder by the kernel's number for the thread,
 * which a fork changes, so the child could neither take it nor give it back. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros, with its mutex initialized. */
typedef struct ReentrantLock {
    pthread_mutex_t mutex;
    atomic_uintptr_t holder; /* 0 for none */
    unsigned depth;
} ReentrantLock;

static inline bool holds_lock(ReentrantLock *lock) {
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == (uintptr_t)pthread_self();
}

static inline void take_lock(ReentrantLock *lock) {
    if (!holds_lock(lock)) {
        pthread_mutex_lock(&lock->mutex);
        atomic_store_explicit(&lock->holder, (uintptr_t)pthread_self(), memory_order_relaxed);
    }
    lock->depth++;
}

/* Does nothing on a thread that does not hold it. */
static inline void give_lock(ReentrantLock *lock) {
    if (!holds_lock(lock)) return;
    lock->depth--;
    if (lock->depth) return;
    atomic_store_explicit(&lock->holder, 0, memory_order_relaxed);
    pthread_mutex_unlock(&lock->mutex);
}
