/* Threads that contend for counters of every size. */
#include "check.h"
#include <pthread.h>

enum { THREADS = 3, ROUNDS = 20000 };

static _Atomic unsigned char byte;
static _Atomic short half;
static _Atomic unsigned word;
static _Atomic __int128 wide;
static _Atomic double real;
static int lock;
static long guarded;

static void *contend(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        byte += 3;
        half -= 1;
        word ^= i * i;
        wide += (__int128)1 << 63;
        real += 0.5;
        while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) continue;
        guarded++;
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
    }
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, contend, NULL));
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_join(threads[i], NULL));
    CHECK(guarded == THREADS * ROUNDS && wide >> 63 == guarded && real * 2 == guarded);
    printf("%d %d %u\n", byte, half, word);
}
