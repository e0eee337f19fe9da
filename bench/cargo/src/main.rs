//! Prints the quantities in its own source, such as 12 ms, as JSON.

use serde::Serialize;

#[derive(Serialize)]
struct Quantity<'a> {
    amount: u32,
    unit: &'a str,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pattern = regex::Regex::new(r"(\d+) (\p{L}+)")?;
    for found in pattern.captures_iter(include_str!("main.rs")) {
        let (amount, unit) = (found[1].parse()?, &found[2]);
        println!("{}", serde_json::to_string(&Quantity { amount, unit })?);
    }
    Ok(())
}
