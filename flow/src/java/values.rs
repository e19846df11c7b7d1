//! ESQL's scalars as Java objects (IBM: "ESQL-to-Java data-type mapping table").

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use esql_runtime::{Type, Value};
use jni::Env;
use jni::objects::JObject;

use super::bridge::{self, Outcome, call, call_static, construct, text_from};
use crate::paths;

/// Calendar's YEAR, MONTH, DAY_OF_MONTH, HOUR_OF_DAY, MINUTE, SECOND and MILLISECOND.
const CALENDAR_FIELDS: [i32; 7] = [1, 2, 5, 11, 12, 13, 14];
const CALENDAR: &str = "java.util.Calendar";

/// The classes that a method may declare for a type. IBM's classes for dates and times are Calendars.
pub fn class_names(data_type: Type) -> &'static [&'static str] {
    match data_type {
        Type::Boolean => &["java.lang.Boolean"],
        Type::Integer => &["java.lang.Long"],
        Type::Float => &["java.lang.Double"],
        Type::Decimal => &["java.math.BigDecimal"],
        Type::Character => &["java.lang.String"],
        Type::Blob => &["byte[]"],
        Type::Bit => &["java.util.BitSet"],
        Type::Date => &[CALENDAR, "com.ibm.broker.plugin.MbDate"],
        Type::Time | Type::GmtTime => &[CALENDAR, "com.ibm.broker.plugin.MbTime"],
        Type::Timestamp | Type::GmtTimestamp => &[CALENDAR, "com.ibm.broker.plugin.MbTimestamp"],
        Type::Interval => &[],
    }
}

pub fn to_java<'l>(env: &mut Env<'l>, value: &Value, data_type: Type, class: &JObject) -> Outcome<JObject<'l>> {
    Ok(match paths::cast(value.clone(), data_type)? {
        Value::Null | Value::Interval(_) => JObject::null(),
        Value::Boolean(it) => call_static!(env, "java/lang/Boolean", "valueOf", "(Z)Ljava/lang/Boolean;", it)?.l()?,
        Value::Integer(it) => call_static!(env, "java/lang/Long", "valueOf", "(J)Ljava/lang/Long;", it)?.l()?,
        Value::Float(it) => call_static!(env, "java/lang/Double", "valueOf", "(D)Ljava/lang/Double;", it)?.l()?,
        Value::Decimal(number) => {
            let digits = env.new_string(number.to_string())?;
            construct!(env, "java/math/BigDecimal", "(Ljava/lang/String;)V", &digits)?
        }
        Value::Character(text) => env.new_string(text.as_str())?.into(),
        Value::Blob(bytes) => env.byte_array_from_slice(&bytes)?.into(),
        Value::Bit(bits) => {
            let pack = |eight: &[u8]| eight.iter().rev().fold(0, |byte, bit| byte << 1 | bit);
            let packed = env.byte_array_from_slice(&bits.chunks(8).map(pack).collect::<Vec<_>>())?;
            call_static!(env, "java/util/BitSet", "valueOf", "([B)Ljava/util/BitSet;", &packed)?.l()?
        }
        Value::Date(date) => calendar(env, class, date.and_time(NaiveTime::MIN), data_type)?,
        Value::Time(it) | Value::GmtTime(it) => calendar(env, class, NaiveDate::default().and_time(it), data_type)?,
        Value::Timestamp(time) | Value::GmtTimestamp(time) => calendar(env, class, time, data_type)?,
    })
}

/// `object` is null, or of one of the type's classes.
pub fn from_java(env: &mut Env, object: JObject, data_type: Type) -> Outcome<Value> {
    Ok(match data_type {
        _ if object.is_null() => Value::Null,
        Type::Boolean => call!(env, &object, "booleanValue", "()Z")?.z()?.into(),
        Type::Integer => call!(env, &object, "longValue", "()J")?.j()?.into(),
        Type::Float => Value::Float(call!(env, &object, "doubleValue", "()D")?.d()?),
        Type::Decimal => paths::cast(text_from!(env, &object, "toString").into(), Type::Decimal)?,
        Type::Character => bridge::text(env, object)?.into(),
        Type::Blob => bridge::bytes(env, object)?.into(),
        Type::Bit => {
            let count = call!(env, &object, "length", "()I")?.i()? as usize;
            let packed = call!(env, &object, "toByteArray", "()[B")?.l()?;
            let packed = bridge::bytes(env, packed)?;
            let bits = packed.iter().flat_map(|byte| (0..8).map(move |place| byte >> place & 1));
            Value::Bit(bits.take(count).collect::<Vec<_>>().into())
        }
        Type::Date => Value::Date(time_of(env, &object, data_type)?.date()),
        Type::Time => Value::Time(time_of(env, &object, data_type)?.time()),
        Type::GmtTime => Value::GmtTime(time_of(env, &object, data_type)?.time()),
        Type::Timestamp => Value::Timestamp(time_of(env, &object, data_type)?),
        Type::GmtTimestamp => Value::GmtTimestamp(time_of(env, &object, data_type)?),
        Type::Interval => Value::Null,
    })
}

fn calendar<'l>(env: &mut Env<'l>, class: &JObject, time: NaiveDateTime, data_type: Type) -> Outcome<JObject<'l>> {
    let calendar = match text_from!(env, class, "getName").as_deref() {
        Some(CALENDAR) => construct!(env, "java/util/GregorianCalendar", "()V")?,
        _ => call!(env, class, "newInstance", "()Ljava/lang/Object;")?.l()?,
    };
    set_zone(env, &calendar, data_type)?;
    let clock = [time.month0(), time.day(), time.hour(), time.minute(), time.second(), time.nanosecond() / 1_000_000];
    for (field, value) in CALENDAR_FIELDS.into_iter().zip([time.year()].into_iter().chain(clock.map(|it| it as i32))) {
        call!(env, &calendar, "set", "(II)V", field, value)?;
    }
    Ok(calendar)
}

fn time_of(env: &mut Env, calendar: &JObject, data_type: Type) -> Outcome<NaiveDateTime> {
    // Reading the time fixes it, so that the change of zone keeps the instant. The method's own object is left alone.
    let calendar = call!(env, calendar, "clone", "()Ljava/lang/Object;")?.l()?;
    call!(env, &calendar, "getTimeInMillis", "()J")?;
    set_zone(env, &calendar, data_type)?;
    let mut fields = [0; 7];
    for (value, field) in fields.iter_mut().zip(CALENDAR_FIELDS) {
        *value = call!(env, &calendar, "get", "(I)I", field)?.i()? as u32;
    }
    let [year, month, day, hour, minute, second, milli] = fields;
    let date = NaiveDate::from_ymd_opt(year as i32, month + 1, day).filter(|_| year <= 9999);
    let time = date.and_then(|date| date.and_hms_milli_opt(hour, minute, second, milli));
    Ok(time.ok_or_else(|| format!("ESQL has no date in the year {year}"))?)
}

fn set_zone(env: &mut Env, calendar: &JObject, data_type: Type) -> Outcome<()> {
    if matches!(data_type, Type::GmtTime | Type::GmtTimestamp) {
        let name = env.new_string("GMT")?;
        let zone =
            call_static!(env, "java/util/TimeZone", "getTimeZone", "(Ljava/lang/String;)Ljava/util/TimeZone;", &name)?;
        call!(env, calendar, "setTimeZone", "(Ljava/util/TimeZone;)V", &zone.l()?)?;
    }
    Ok(())
}
