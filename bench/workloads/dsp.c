/* Four kernels of signal processing. KERNEL names the one to run. */
#include <stdint.h>
#include <stdio.h>

enum { SAMPLES = 4096, TAPS = 32, POINTS = 256, ROUNDS = 200 };

static int16_t input[SAMPLES + TAPS], output[SAMPLES], taps[POINTS];

__attribute__((noinline)) uint32_t fir(const int16_t *in, int count) {
    for (int i = 0; i < count; i++) {
        int32_t sum = 0;
        for (int tap = 0; tap < TAPS; tap++) sum += in[i + tap] * taps[tap];
        output[i] = (int16_t)(sum >> 15);
    }
    return (uint16_t)output[count / 2];
}

__attribute__((noinline)) uint32_t dot(const int16_t *in, int count) {
    int64_t sum = 0;
    for (int i = 0; i < count; i++) sum += (int64_t)in[i] * in[i + TAPS];
    return (uint32_t)(sum >> 8);
}

__attribute__((noinline)) uint32_t crc(const int16_t *in, int count) {
    static uint32_t table[256];
    for (uint32_t i = 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++) table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    uint32_t sum = ~0U;
    for (int i = 0; i < 2 * count; i++) sum = table[(sum ^ ((const uint8_t *)in)[i]) & 255] ^ sum >> 8;
    return ~sum;
}

/* Radix 2, in fixed point, with the taps as its twiddle factors. */
__attribute__((noinline)) uint32_t fft(const int16_t *in, int count) {
    int16_t *real = output, *imaginary = output + POINTS;
    for (uint32_t i = 0; i < POINTS; i++) {
        real[__builtin_bitreverse32(i) >> 24] = in[i];
        imaginary[i] = 0;
    }
    for (int half = 1; half < POINTS; half *= 2) {
        for (int start = 0; start < POINTS; start += 2 * half) {
            for (int i = 0; i < half; i++) {
                int low = start + i, high = low + half, turn = i * (POINTS / 2 / half);
                int x = (real[high] * taps[turn] - imaginary[high] * taps[turn + POINTS / 2]) >> 15;
                int y = (real[high] * taps[turn + POINTS / 2] + imaginary[high] * taps[turn]) >> 15;
                real[high] = (int16_t)((real[low] - x) >> 1);
                imaginary[high] = (int16_t)((imaginary[low] - y) >> 1);
                real[low] = (int16_t)((real[low] + x) >> 1);
                imaginary[low] = (int16_t)((imaginary[low] + y) >> 1);
            }
        }
    }
    return (uint16_t)real[count % POINTS];
}

int main(void) {
    uint32_t seed = 1, sum = 0;
    for (int i = 0; i < SAMPLES + TAPS; i++) {
        seed = seed * 1664525 + 1013904223;
        input[i] = (int16_t)((int32_t)seed >> 19);
        taps[i % POINTS] = (int16_t)((int16_t)(seed >> 8) >> 3);
    }
    for (int round = 0; round < ROUNDS; round++) sum = sum * 31 + KERNEL(input, SAMPLES - round);
    printf("%u\n", sum);
    return 0;
}
