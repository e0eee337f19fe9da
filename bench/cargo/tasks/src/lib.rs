//! Passes messages along a chain of tasks, and bytes through a stream, on one thread.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;

async fn relay(seed: u64) -> u64 {
    let (first, mut receiver) = mpsc::channel::<u64>(8);
    for stage in 0..20 {
        let (sender, next) = mpsc::channel(8);
        let mut previous = std::mem::replace(&mut receiver, next);
        tokio::spawn(async move {
            while let Some(message) = previous.recv().await {
                sender.send(message.rotate_left(1) ^ stage).await.unwrap();
            }
        });
    }
    tokio::spawn(async move {
        for message in seed..seed + 5000 {
            first.send(message).await.unwrap();
        }
    });
    let mut sum = 0u64;
    while let Some(message) = receiver.recv().await {
        sum = sum.wrapping_add(message);
    }
    sum
}

async fn stream() -> u64 {
    let (mut writer, reader) = tokio::io::duplex(256);
    tokio::spawn(async move {
        for line in 0..20_000 {
            writer
                .write_all(format!("{line}\n").as_bytes())
                .await
                .unwrap();
        }
    });
    let mut lines = BufReader::new(reader).lines();
    let mut sum = 0;
    while let Some(line) = lines.next_line().await.unwrap() {
        sum += line.parse::<u64>().unwrap();
    }
    sum
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(seed: u64) -> u64 {
    let (relayed, streamed) = tokio::join!(relay(seed), stream());
    relayed ^ streamed
}
