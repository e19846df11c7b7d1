//! Datetimes printed and read by FORMAT patterns.

use chrono::{NaiveDate, TimeDelta};
use esql_runtime::{Type, Value};
use esql_stdlib::{Cast, Clauses, Format};

use crate::casts::run;
use crate::{berlin, check};

#[test]
fn every_letter_prints() {
    let table = "
        TIMESTAMP '2024-03-09 00:05:06.789' | d/M/yy H k K h a m:sss S SS SSSSSSS | '9/3/24 0 24 0 12 AM 5:006 7 78 7890000'
        DATE '2024-03-09' | EEE EEEE e MMM MMMM G DDD F w W | 'Sat Saturday 7 Mar March AD 069 2 10 2'
        DATE '2024-12-30' | yyyy YYYY ww | '2024 2025 01'
        TIMESTAMP '2024-01-09 07:00:00' | Z ZZ ZZZ ZZZZ ZZZZZ ZZZU zzz | '+1 +01 +01:00 GMT+01:00 +0100 +01:00 CET'
        TIMESTAMP '2021-03-28 01:30:00' | I | '2021-03-28T01:30:00.000+01:00'
        TIMESTAMP '2021-03-28 03:30:00' | ZZZ zzzz | '+02:00 Central European Summer Time'
        GMTTIMESTAMP '2024-03-09 07:05:00' | IU T zzz | '2024-03-09T07:05:00.000Z 07:05:00.000+00:00 GMT'
        DATE '2024-03-09' | I | '2024-03-09'
        TIME '09:41:05' | MM T | '01 09:41:05.000+02:00'
        TIME '15:00:00' | h ''o''''clock'' – a | '3 o''clock – PM'
        DATE '2024-03-09' | yyyy n | BIP2521>3204 S22007
        DATE '2024-03-09' | ''yyyy | BIP2521>3204 S22007";
    check(table, |cells| run(&[cells[0], "CHARACTER", &format!("FORMAT '{}'", cells[1])]));
}

#[test]
fn every_letter_parses() {
    let table = "
        '20240309170506123' | TIMESTAMP | yyyyMMddHHmmssSSS | TIMESTAMP '2024-03-09 17:05:06.123'
        '9/3/52' | DATE | dd/MM/yy | DATE '2052-03-09'
        '530309' | DATE | yyMMdd | DATE '1953-03-09'
        '4 OCT 2021' | DATE | d MMMM yyyy | DATE '2021-10-04'
        '2005 01 Monday' | DATE | YYYY ww EEEE | DATE '2004-12-27'
        '2006 08 1 Mon' | DATE | yyyy MM W EEE | DATE '2006-07-31'
        '12:40 am' | TIME | hh:mm a | TIME '00:40:00'
        '17:40' | TIME | hh:mm | TIME '17:40:00'
        '2022-08-15' | TIMESTAMP | YYYY-MM-dd | TIMESTAMP '2022-08-15 00:30:15.123456'
        '2022-08-15 06:30:00' | TIMESTAMP | yyyy-MM-dd HH:mm:SS | TIMESTAMP '2022-08-15 06:30:00'
        '2024-03' | TIMESTAMP | I | TIMESTAMP '2024-03-01 00:00:00'
        '2024-03-09T17:05-05:00' | GMTTIMESTAMP | I | GMTTIMESTAMP '2024-03-09 22:05:00'
        '2024-03-09T17:05:06.5Z' | TIMESTAMP | IU | TIMESTAMP '2024-03-09 18:05:06.500'
        '2024-03-09+05:00' | DATE | I | DATE '2024-03-09'
        '10:00:00Z' | TIME | T | TIME '12:00:00'
        'Sat, 09 Mar 2024 07:05:00 EST' | GMTTIMESTAMP | EEE, dd MMM yyyy HH:mm:ss zzz | GMTTIMESTAMP '2024-03-09 12:05:00'
        '2024-07-01 09 Asia/Tokyo' | GMTTIMESTAMP | yyyy-MM-dd HH zzzz | GMTTIMESTAMP '2024-07-01 00:00:00'
        '30/02/2024' | DATE | dd/MM/yyyy | BIP2521>3204 S22007
        '01/02/2024 x' | DATE | dd/MM/yyyy | BIP2521>3204 S22007
        '01/02' | DATE | dd/MM/yyyy | BIP2521>3204 S22007";
    check(table, |cells| run(&[cells[0], cells[1], &format!("FORMAT '{}'", cells[2])]));
}

#[test]
fn what_a_pattern_prints_it_reads_back() {
    let (mut context, mut random) = (berlin(), fastrand::Rng::with_seed(1));
    let start = NaiveDate::from_ymd_opt(1960, 1, 1).unwrap().and_hms_opt(0, 0, 0).unwrap();
    for pattern in [
        "I",
        "yyMMddkkmmssSSS",
        "G yyyy DDD K:m:s.SSS a ZZZZ",
        "YYYY w EEEE TU",
        "yyyy MMM W e hh a mm ss SSSSSS zzzz",
        "F EEE MMMM y T",
    ] {
        let cast = |target| Cast { format: Some(Format::new(pattern)), ..Cast::to(target) };
        let (print, parse) = (cast(Type::Character), cast(Type::GmtTimestamp));
        for _ in 0..2000 {
            let moment = Value::GmtTimestamp(start + TimeDelta::milliseconds(random.i64(0..2_900_000_000_000)));
            let text = print.apply(&mut context, &[&moment], &Clauses::default()).unwrap();
            assert_eq!(parse.apply(&mut context, &[&text], &Clauses::default()).unwrap(), moment, "{text:?}");
        }
    }
}
