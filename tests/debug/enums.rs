//! The constructs of Rust that a debugger shows.
#![allow(dead_code)]

mod shapes {
    pub enum Shape {
        Empty,
        Circle(f32),
        Box { wide: u8, high: i64 },
    }

    pub struct Pair<T>(pub T, pub Option<T>);

    impl Shape {
        pub fn size(&self, scale: i64) -> i64 {
            match self {
                Shape::Box { wide, high } => {
                    let size = *wide as i64 * high * scale;
                    size + 1 /* stop */
                }
                _ => 0,
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Level {
    Low = -2,
    High = 7,
}

static GREETING: &str = "hello";

fn total(pair: shapes::Pair<u64>, numbers: &[i16]) -> u64 {
    let add = |x: u64| x + numbers[1] as u64;
    add(pair.0) + pair.1.unwrap_or(0) /* stop */
}

fn main() {
    let shape = shapes::Shape::Box { wide: 3, high: -4 };
    let others = (shapes::Shape::Empty, shapes::Shape::Circle(1.5));
    let niche: Option<char> = Some('x');
    let nothing: Option<char> = None;
    let result: Result<u32, Level> = Err(Level::Low);
    let tuple = (GREETING.len(), true, ());
    let sum = total(shapes::Pair(1 << 40, Some(2)), &[4, 5]);
    let size = shape.size(2);
    assert!(sum > 0 && size < 0 && niche != nothing); /* stop */
    assert!(result.is_err() && tuple.1 && others.1.size(1) == 0);
}
/* show: enums::GREETING.length; ptype shape; sizeof(others) */
