//! Loops that a simple runtime makes quadratic, at n and at 10n: `cargo bench --bench scaling`.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use esql::{Domain, Module};

const N: usize = 100_000;

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/scaling");
    let mut programs: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    programs.sort();
    println!("{:<14} {:>10} {:>10} {:>6}", "loop", N, 10 * N, "ratio");
    for program in programs {
        let [small, large] = [N, 10 * N].map(|n| time(&program, n));
        let name = program.file_stem().unwrap().to_string_lossy();
        println!("{name:<14} {small:>10.0?} {large:>10.0?} {:>6.1}", large.div_duration_f64(small));
    }
}

fn time(program: &Path, n: usize) -> Duration {
    let module = Module::builder().path(program).external("n", &n.to_string()).compile().unwrap();
    let once = |_| {
        let start = Instant::now();
        module.runner().run(Domain::Blob, b"").unwrap();
        start.elapsed()
    };
    (0..3).map(once).min().unwrap()
}
