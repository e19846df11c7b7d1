//! Servers that are killed while they work.

use std::time::{Duration, Instant};

use crate::{COPY, file_to_file, names, new_site, text};

pub fn wait_until(is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Set `ESQL_KILLS` for a longer run.
#[test]
fn no_record_is_lost_torn_or_repeated() {
    let kills = std::env::var("ESQL_KILLS").map_or(12, |count| count.parse().unwrap());
    for (input, output) in [("recordDetection=delimited", "recordDefinition=delimited"), ("", "")] {
        let (site, mut seed, mut count) = (new_site(), 7u64, 0);
        file_to_file(&site, &format!("{input} additionalInstances=1"), COPY, &format!("outputFilename=* {output}"));
        let content = |file| (0..300).map(|record| format!("{file}.{record}\n")).collect::<String>();
        for _ in 0..kills {
            while names(&site, "in").len() < 20 {
                site.write(&format!("in/{count}"), content(count));
                count += 1;
            }
            let _server = site.start();
            wait_until(|| names(&site, "in").len() < 20);
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            std::thread::sleep(Duration::from_micros((seed >> 33) % 10_000));
        }
        site.serve();
        assert_eq!(names(&site, "out").len(), count);
        (0..count).for_each(|file| assert_eq!(text(&site, &format!("out/{file}")).replace('\r', ""), content(file)));
    }
}
