mod properties;
mod round_trip;
mod support;
