//! Compiles a module once and runs it from several threads: `cargo run --example embed`.

use esql::{Domain, Error, Module};

const ORDER: &str = include_str!("order-to-json/order.xml");

fn main() -> Result<(), Error> {
    let source = include_str!("order-to-json/order.esql");
    let module = Module::builder().text("order.esql", source).external("taxRate", "0.21").compile()?;

    std::thread::scope(|scope| {
        let threads = ["A-1", "A-2", "A-3"].map(|id| {
            let module = &module;
            scope.spawn(move || module.runner().run(Domain::Xmlnsc, ORDER.replace("A-1042", id)))
        });
        for thread in threads {
            for message in thread.join().expect("the thread does not panic")?.messages {
                println!("{}: {}", message.destination, String::from_utf8_lossy(&message.body));
            }
        }
        Ok(())
    })
}
