//! Writes records as JSON, and reads them back both typed and untyped.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, PartialEq)]
enum State {
    Open,
    Shipped { carrier: String, days: u8 },
    Refunded(f64),
}

#[derive(Serialize, Deserialize, PartialEq)]
struct Order {
    number: u64,
    customer: Option<String>,
    items: IndexMap<String, u32>,
    state: State,
}

fn make_order(number: u64) -> Order {
    let state = match number % 3 {
        0 => State::Open,
        1 => State::Shipped {
            carrier: "by \"air\"".into(),
            days: number as u8,
        },
        _ => State::Refunded(number as f64 / 8.0),
    };
    let items = (0..number % 6)
        .map(|i| (format!("item {}", number * i), i as u32))
        .collect();
    Order {
        number,
        customer: (number % 4 < 3).then(|| format!("customer {}", number % 97)),
        items,
        state,
    }
}

pub fn run(seed: u64) -> u64 {
    let orders: Vec<Order> = (seed..seed + 5000).map(make_order).collect();
    let json = serde_json::to_string(&orders).unwrap();
    assert!(serde_json::from_str::<Vec<Order>>(&json).unwrap() == orders);
    let untyped: serde_json::Value = serde_json::from_str(&json).unwrap();
    serde_json::to_string_pretty(&untyped).unwrap().len() as u64
}
