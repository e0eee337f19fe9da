//! Compiles regular expressions, and searches a random log with them.

use rand::{rngs::StdRng, seq::SliceRandom, Rng, SeedableRng};
use regex::Regex;
use std::collections::HashMap;
use std::fmt::Write;

fn make_log(seed: u64) -> String {
    let mut random = StdRng::seed_from_u64(seed);
    let words = [
        "read",
        "wrote",
        "größe",
        "waited",
        "Error",
        "user@example.org",
        "retry",
    ];
    let mut log = String::new();
    for _ in 0..10_000 {
        let word = words.choose(&mut random).unwrap();
        let unit = ["ms", "kB", "µs"].choose(&mut random).unwrap();
        let (host, amount) = (random.gen::<u8>(), random.gen_range(1..5000));
        writeln!(log, "10.0.0.{host} {word} {amount} {unit}").unwrap();
    }
    log
}

pub fn run(seed: u64) -> u64 {
    let log = make_log(seed);
    let mut totals: HashMap<&str, u64> = HashMap::new();
    for found in Regex::new(r"(\d+) (\p{L}+)\n").unwrap().captures_iter(&log) {
        *totals.entry(found.get(2).unwrap().as_str()).or_default() +=
            found[1].parse::<u64>().unwrap();
    }
    let patterns = [r"[\w.]+@[\w.]+", r"(?i)error|retry", r"(\d{1,3}\.){3}2\d\d"];
    let matches: usize = patterns
        .iter()
        .map(|p| Regex::new(p).unwrap().find_iter(&log).count())
        .sum();
    totals["ms"] + 3 * totals["µs"] + matches as u64
}
