//! As optimized.c, through Rust's iterators and closures.
use std::hint::black_box;

#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u64,
}

#[no_mangle]
#[inline(never)]
fn probe() {
    black_box(());
}

#[inline(always)]
fn widen(span: Span, by: u32) -> Span {
    let end = span.end + by as u64;
    probe();
    Span { start: span.start + 1, end }
}

#[inline(never)]
fn walk(count: u32) -> u64 {
    let mut span = Span { start: count, end: 1 << 40 };
    let mut odd = 0;
    for step in 0..count {
        span = widen(span, step);
        if step % 2 == 1 {
            odd += 1;
            probe();
        }
    }
    probe();
    span.end + span.start as u64 + odd
}

fn main() {
    let scale = black_box(3);
    let scaled = |count: u32| {
        let sum = walk(count * scale);
        probe();
        sum + 1
    };
    let total = scaled(0) + scaled(2);
    probe();
    black_box(total);
}
