//! `workloads NAME ROUNDS` runs one workload, and prints its checksum.

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, name, rounds] = &arguments[..] else {
        panic!("usage: workloads numbers|records|tasks|text ROUNDS");
    };
    let work = match name.as_str() {
        "numbers" => numbers::run,
        "records" => records::run,
        "tasks" => tasks::run,
        "text" => text::run,
        _ => panic!("there is no workload '{name}'"),
    };
    let rounds: u64 = rounds.parse().expect("the rounds are a number");
    println!("{}", (0..rounds).map(work).fold(0, u64::wrapping_add));
}
