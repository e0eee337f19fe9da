//! Numeric loops: a product of matrices, a blur, a sieve, a fractal and a sort.

use rayon::prelude::*;

const SIDE: usize = 192;

fn multiply(a: &[f32], b: &[f32]) -> Vec<f32> {
    let mut product = vec![0.0; SIDE * SIDE];
    for (row, factors) in product.chunks_mut(SIDE).zip(a.chunks(SIDE)) {
        for (factor, other) in factors.iter().zip(b.chunks(SIDE)) {
            for (sum, x) in row.iter_mut().zip(other) {
                *sum += factor * x;
            }
        }
    }
    product
}

fn blur(pixels: &[u8]) -> Vec<u8> {
    pixels
        .windows(3)
        .map(|w| ((w[0] as u16 + 2 * w[1] as u16 + w[2] as u16) / 4) as u8)
        .collect()
}

fn count_primes(limit: usize) -> usize {
    let mut is_prime = vec![true; limit];
    for number in (2..).take_while(|n| n * n < limit) {
        if is_prime[number] {
            (number * number..limit)
                .step_by(number)
                .for_each(|multiple| is_prime[multiple] = false);
        }
    }
    is_prime[2..].iter().filter(|&&prime| prime).count()
}

fn steps_to_escape(real: f64, imaginary: f64) -> u64 {
    let (mut x, mut y, mut steps) = (0.0, 0.0, 0);
    while x * x + y * y < 4.0 && steps < 100 {
        (x, y, steps) = (x * x - y * y + real, 2.0 * x * y + imaginary, steps + 1);
    }
    steps
}

pub fn run(seed: u64) -> u64 {
    let mut noise: Vec<u64> = (seed..seed + 200_000)
        .map(|i| (i * i).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20)
        .collect();
    let matrix: Vec<f32> = noise[..SIDE * SIDE]
        .iter()
        .map(|&n| (n % 16) as f32)
        .collect();
    let product = multiply(&matrix, &matrix)
        .iter()
        .map(|&x| x as u64)
        .sum::<u64>();
    let pixels = (0..20).fold(
        noise.iter().map(|&n| n as u8).collect(),
        |pixels: Vec<u8>, _| blur(&pixels),
    );
    let brightness = pixels.iter().map(|&p| p as u64).sum::<u64>();
    let row = |y| {
        (0..SIDE)
            .map(|x| steps_to_escape(x as f64 / 64.0 - 2.0, y as f64 / 64.0 - 1.5))
            .sum::<u64>()
    };
    let fractal: u64 = (0..SIDE).into_par_iter().map(row).sum();
    noise.sort_unstable();
    product + brightness + fractal + count_primes(1_000_000) as u64 + noise[1000]
}
